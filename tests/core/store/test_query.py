"""Queries, and arrays over many entities."""

import math

import numpy as np
import pytest

from cellengine import NO_ENTITY, CellEngineError

WRITES = [
    "t.x += 10",
    "t.x = t.x[::-1] * 2",
    "t.x = 4",
    "t.x[t.x > 2] = 0",
    "t.x[t.x > 2] *= 3",
    "t.x[[0, 0, 5]] = [7, 8, 9]",
    "t.x[-1] = 9",
    "t.x[1:4] -= 1",
    "x = t.x; x += 1; x[0] = 50",
    "x = t.x[::2]; x[1] = 50; x *= 2",
    "x = t.x; t.x = 5; x += 1",
    "x = t.x.copy(); x += 1",
    "x = t.x[t.x > 1]; x += 1",
    "np.clip(t.x, 1, 3, out=t.x)",
    "t.x.clip(1, 3, out=t.x)",
    "np.cumsum(t.x, out=t.x)",
    "np.add.at(t.x, [1, 1], 1)",
    "np.copyto(t.x, 9, where=t.x < 2)",
    "np.putmask(t.x, t.x < 2, 9)",
    "t.x.fill(2)",
    "t.x *= -1; t.x.sort()",
]


@pytest.mark.parametrize("write", WRITES)
def test_writes_stick_as_on_a_plain_array(world, six, write):
    class Plain:
        x = property(lambda self: expected, lambda self, value: expected.__setitem__(slice(None), value))

    expected = np.arange(6, dtype=np.float32)
    exec(write, {"t": Plain(), "np": np})
    exec(write, {"t": world.query("transform", "health").transform, "np": np})
    assert [world.get(entity, "transform").x for entity in six] == expected.tolist()
    assert (world.query("transform", without="health").transform.x == -1).all()


def test_an_array_may_be_its_own_mask_or_index(world, six):
    query = world.query("ai", "health")
    query.ai.angry, query.health.armor = True, [1, 2, 3, 4, 5, 5]
    angry, armor = query.ai.angry, query.health.armor
    angry[angry] = False
    armor[armor] = 0
    assert (query.ai.angry.any(), query.health.armor.tolist()) == (False, [1, 0, 0, 0, 0, 0])


def test_add_may_be_given_views_of_what_it_writes(world, six):
    transform = world.query("transform", "health").transform
    world.add(transform.eid, "transform", x=transform.y, y=transform.x)
    assert (transform.x.tolist(), transform.y.tolist()) == ([0] * 6, list(range(6)))


def test_copies_share_nothing(world, six):
    ai = world.query("ai").ai
    states, bags = ai.state.copy(), ai.bag.copy()
    ai.state = "chase"
    bags[0]["items"].append(1)
    world.gather([six[0], None], "ai", "bag", default=[])[0]["items"].append(2)
    assert (states[0], ai.bag[0], ai.state.isin("chase").all()) == ("patrol", {"items": []}, True)


def test_writing_to_a_changed_query_uses_the_members_that_were_read(world, six):
    query = world.query(changed="health")
    query.mark_seen()
    world.scatter_add(six[:3], "health", "hp", [-1, -5, -5])
    query.health.hp += 1
    assert (list(query), world.gather(six[:4], "health", "hp").tolist()) == (six[1:3], [100, 96, 96, 100])


def test_a_held_array_does_not_undo_other_writes(world, six):
    hp = world.query("health").health.hp
    world.scatter_add([six[0]], "health", "hp", -30)
    hp += 1
    assert world.get(six[0], "health").hp == 71


def test_a_write_that_cannot_be_followed_raises(world, six):
    x = np.asarray(world.query("transform", "health").transform.x)
    try:
        x[0] = 9
    except ValueError as failure:
        assert "read-only" in str(failure)
    else:
        assert world.get(six[0], "transform").x == 9


def test_enums_and_text_go_by_name(world, six):
    ai = world.query("ai").ai
    ai.state[np.arange(6) % 2 == 1] = "chase"
    ai.label = np.where(ai.state == "chase", "hunter", ai.label)
    ai.label[:2] = ["a", "b"]
    assert list(ai.state) == ["patrol", "chase"] * 3
    assert ai.label.tolist() == ["a", "b", "nobody", "hunter", "nobody", "hunter"]
    assert (ai.label != "stranger").all() and ai.label.isin(["a", "hunter"]).sum() == 3
    assert (ai.state[1], world.get(six[3], "ai").label) == ("chase", "hunter")
    with pytest.raises(CellEngineError, match='Did you mean "chase"'):
        ai.state[0] = "chaser"


def test_a_list_of_texts_that_the_store_holds_is_still_checked_against_the_field(world, six):
    ai = world.query("ai").ai
    ai.label[:3] = ["hunter", "nobody", "hunter"]
    ai.label[3:] = ["hunter", "new", "nobody"]
    assert ai.label.tolist() == ["hunter", "nobody", "hunter", "hunter", "new", "nobody"]
    for labels, wrong in (ai.state, ["chase", "hunter"]), (ai.label, ["new", "\ud800"]), (ai.label, 7):
        with pytest.raises(CellEngineError):
            labels[:2] = wrong


def test_colours_shapes_and_json(world, six):
    ai = world.query("ai").ai
    ai.tint = "#102030"
    ai.tint[1:, 3] = 7
    ai.slots[:, 1, 0] += 2
    ai.slots[2][0][1] = 9
    ai.bag[2]["items"].append("key")
    ai.bag[3] = [1]
    assert [world.get(entity, "ai").tint for entity in six[:2]] == ["#102030", "#10203007"]
    assert world.get(six[2], "ai").slots == [[0, 9], [2, 0]]
    assert list(ai.bag)[1:4] == [{"items": []}, {"items": ["key"]}, [1]]
    assert ai.eid.tolist() == six


def test_a_query_stays_current(world):
    query = world.query("transform", without=["frozen"])
    transform = query.transform
    assert (len(query), transform.x.shape) == (0, (0,))
    transform.x += 1
    ids = world.spawn_many(None, 100, transform={"x": np.arange(100)})
    world.add(ids[2:], "frozen")
    assert (query.ids.tolist(), transform.x.tolist()) == (ids[:2].tolist(), [0, 1])
    with pytest.raises(AttributeError, match='does not ask for the cell "velocity"'):
        query.velocity  # noqa: B018


def test_an_optional_cell_reads_defaults_and_ignores_writes_where_absent(world, six):
    query = world.query("health", optional=["velocity"])
    assert query.velocity.x.tolist() == [0] * 6
    world.add(six[4], "velocity", x=2)
    world.remove(six[4], "velocity")
    world.add(six[1], "velocity", x=5)
    query.velocity.x += 1
    assert query.velocity.x.tolist() == [0, 6, 0, 0, 0, 0]
    assert list(world.query("velocity")) == [six[1]]


def test_changed_sees_every_kind_of_writer(world, six):
    query = world.query(changed=["ai"])
    assert list(query) == six
    query.mark_seen()
    rows = [world.get(entity, "ai") for entity in six]
    rows[0].label, rows[0].cache = "nobody", 5
    world.get(six[0], "health").hp = 1
    assert list(query) == []
    rows[1].bag["items"].append(1)
    world.query("ai").ai.slots[2, 1, 1] = 3
    world.despawn(six[3])
    reborn = world.spawn(ai={})
    rows[4].label = "renamed"
    for n in range(3000):
        world.resource("score").holder = f"{n:0100}"
    assert list(query) == [six[1], six[2], reborn, six[4]]


def test_nan_is_no_change(world):
    world.spawn(transform={"x": math.nan})
    query = world.query(changed="transform")
    query.mark_seen()
    assert len(query) == 0


def test_gather_reads_through_entity_fields(world, six):
    ai = world.query("ai").ai
    ai.target = [six[5], six[5], six[0], NO_ENTITY, six[1], six[2]]
    with pytest.raises(CellEngineError, match=r"entity 0 is not alive.*default="):
        world.gather(ai.target, "transform", "x")
    world.remove(six[1], "transform")
    assert world.gather(ai.target, "transform", "x", default=-9).tolist() == [5, 5, 0, -9, -9, 2]
    assert world.gather(ai.target, "ai", "state", "chase").tolist()[2:4] == ["patrol", "chase"]
    assert world.gather([], "velocity", "x").shape == (0,)


def test_scatter_add_counts_repeats(world, six):
    boss, gone = six[0], six[1]
    world.despawn(gone)
    world.spawn(health={})
    world.scatter_add(
        [boss, boss, gone, NO_ENTITY, six[2]], "health", "hp", -np.array([10, 5, 1, 1, 2], np.float32)
    )
    world.scatter_add([boss] * 3, "transform", "x", 0.5)
    assert world.query("health").health.hp.tolist() == [85, 100, 98, 100, 100, 100]
    assert world.get(boss, "transform").x == 1.5
    with pytest.raises(CellEngineError, match=r"0\.5 is not a whole number"):
        world.scatter_add([boss], "health", "hp", 0.5)
