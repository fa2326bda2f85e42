"""A field's array acts the same with or without gaps, stays with its entities, and checks whole numbers."""

import copy
import textwrap

import numpy as np
import pytest

from cellengine import CellEngineError, native
from cellengine.core.store.held_arrays import is_field_array


@native
def count_up(values):
    for index in range(len(values)):
        values[index] = index


@pytest.mark.parametrize("field", ["transform.x", "health.hp"])
def test_a_users_compiled_function_writes_in_place(world, six, field):
    cell, name = field.split(".")
    count_up(getattr(world.query("transform", "health")[cell], name)[::-1])
    assert [getattr(world.get(entity, cell), name) for entity in six] == [5, 4, 3, 2, 1, 0]


def test_every_reader_sees_a_write_straight_to_memory(world, six):
    world.add(six, "collider")
    x = np.asarray(world.query("transform", "health").transform.x)
    x[2] = 500
    assert world.world_position(six[2]) == (500, 0, 0)
    x[3] = 900
    assert list(world.spatial.within(900, 0, 5)) == [six[3]]
    x[4] = 7
    snapshot = world.snapshot()
    x[4] = 8
    world.restore(snapshot)
    assert x.tolist() == [0, 1, 500, 900, 7, 5]


@pytest.mark.parametrize("gap", [False, True])
@pytest.mark.parametrize("method", ["update", "update_all"])
def test_a_system_may_reach_one_field_by_several_routes(make_game, method, gap):
    bodies = {
        "update": """
            if health.hp > 0:
                everyone = np.asarray(self.world.query("health").health.hp)
                everyone += 1
                health.hp *= 2
                SEEN.append(everyone.tolist())
        """,
        "update_all": """
            hp = health.hp
            for entity in self.eid:
                hp += 1
                self.world.get(entity, "health").hp *= 2
                SEEN.append(np.asarray(hp).tolist())
        """,
    }
    head = "import numpy as np\nfrom cellengine import System\nSEEN = []\nclass Hit(System):\n"
    head += f"    cells = ['health']\n    def seen(self): return SEEN\n    def {method}(self, health):"
    game = make_game(
        {
            "game.yaml": "{name: test, systems: [Hit]}",
            "cells/health.json": {"hp": {"type": "i32", "default": 1}},
            "systems/hit.py": head + textwrap.indent(textwrap.dedent(bodies[method]), " " * 8),
        }
    )
    world = game.new_world()
    for cells in [{"health": {}}, *[{}] * gap, {"health": {}}]:
        world.spawn(**cells)
    world.step()
    assert world.system("Hit").seen() == [[4, 2], [5, 6]]


def test_kept_columns_of_every_kind_stay_with_their_entities(world, six):
    ai = world.query("ai").ai
    state, label, bag, alpha, slots = ai.state, ai.label, ai.bag, ai.tint.a, np.asarray(ai.slots)[:, 1]
    world.despawn(six[0])
    newcomer = world.spawn(ai={})
    world.spawn_many(None, 200, ai={})
    state[:], label[:], bag[:], alpha[:], slots[:] = "chase", "kept", 1, 9, 5

    def fields(entity):
        row = world.get(entity, "ai")
        return row.state, row.label, row.bag, row.tint.a, row.slots[1].tolist()

    assert fields(newcomer) == ("patrol", "nobody", {"items": []}, 255, [0, 0])
    assert [*map(fields, six[1:])] == [("chase", "kept", 1, 9, [5, 5])] * 5


def test_a_kept_array_of_parents_still_refuses_a_cycle(world):
    first, second = world.spawn_many(None, 2, node={}).tolist()
    parents = world.query("node").node.parent
    parents[1] = first
    with pytest.raises(CellEngineError, match="its own ancestor"):
        parents[0] = second
    assert (parents.tolist(), world.children(first).tolist()) == ([0, first], [second])


def test_what_is_derived_from_an_array_is_ordinary(world, six):
    hp = world.query("health").health.hp
    assert all(map(is_field_array, [hp, hp[1:], np.asarray(hp)[::2], hp.reshape(2, 3).T]))
    for own in hp.copy(), hp + 0, hp.astype(int), np.sort(hp), copy.deepcopy(hp), hp[hp > 0], np.array(hp):
        own -= 500
        assert not is_field_array(own) and own[0] == -400
    assert hp.tolist() == [100] * 6


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        ("h.armor -= 10", "-5 is out of range"),
        ("h.armor += 251", "256 is out of range"),
        ("h.armor *= 60", "300 is out of range"),
        ("h.armor = h.armor - 10", "-5 is out of range"),
        ("h.armor[h.hp > 0] -= 10", "-5 is out of range"),
        ("h.armor[2] -= 10", "-5 is out of range"),
        ("h.armor[2:] -= 10", "-5 is out of range"),
        ("h.armor = 300", "300 is out of range"),
        ("np.subtract.at(h.armor, [1, 1], 3)", "-1 is out of range"),
        ("h.hp += 2**31 - 1", "out of range"),
        ("h.hp = h.hp / 3", "not a whole number"),
        ("h.hp *= 0.333", "not a whole number"),
        ("np.put(h.hp, [0], 0.5)", "not a whole number"),
        ("np.cumsum(h.armor * 20, out=h.armor)", "300 is out of range"),
        ("h.hp = np.nan", "not a whole number"),
        ("h.hp = '1'", "not a number"),
        ("ai.angry = 2", "not true or false"),
        ("ai.tint.a += 1", "256 is out of range"),
        ("ai.tint[h.hp > 0].a = 1", r"ai.tint.a\[rows\]"),
        ("world.scatter_add(h.eid, 'health', 'armor', -6)", "-1 is out of range"),
        ("world.scatter_add(h.eid[[0, 1, 1]], 'health', 'hp', -60)", "-20 is out of range"),
        ("world.scatter_add(h.eid, 'health', 'armor', 256)", "261 is out of range"),
        ("world.scatter_add(h.eid, 'health', 'hp', 2**63)", "out of range"),
        ("world.scatter_add(h.eid[[0, 0]], 'transform', 'x', 3e38)", "too large for f32"),
        ("world.scatter_add(h.eid, 'collider', 'radius', -1)", "out of range"),
        ("world.scatter(h.eid, 'health', 'armor', world.gather(h.eid, 'health', 'armor') - 6)", "-1 is out"),
    ],
)
def test_what_does_not_fit_raises_and_changes_nothing(world, six, write, cause):
    query = world.query("health", "ai")
    query.health.armor = 5
    world.add(six, "collider")
    before = world.hash()
    with pytest.raises(CellEngineError, match=cause):
        exec(write, {"h": query.health, "ai": query.ai, "np": np, "world": world})
    assert world.hash() == before


def game_that_writes(make_game, write, afterwards="pass"):
    source = f"""
        import numpy as np
        from cellengine import System
        class Write(System):
            cells = ["unit"]
            def update_all(self, unit):
                {write}
        class Afterwards(System):
            cells = ["unit"]
            def update_all(self, unit):
                {afterwards}
    """
    unit = {
        "hp": {"type": "i32", "default": 5, "min": 0},
        "heat": {"type": "f32", "max": 1},
        "foe": {"type": "entity"},
    }
    files = {
        "game.yaml": "name: t\nsystems: [Write, Afterwards]",
        "cells/unit.json": unit,
        "systems/s.py": source,
    }
    world = make_game(files).new_world()
    world.spawn_many(None, 3, unit={"hp": [5, 20, 30]})
    return world


@pytest.mark.parametrize(
    ("write", "cause"),
    [
        ("unit.hp -= 10", "unit.hp: .*-5 is out of range"),
        ("unit.hp = unit.hp - 10", "-5 is out of range"),
        ("unit.hp[unit.hp < 9] -= 10", "-5 is out of range"),
        ("np.copyto(unit.hp, -1)", "-1 is out of range"),
        ("unit.hp.fill(-1)", "-1 is out of range"),
        ("unit.heat += 2", "2.0 is out of range"),
        ("unit.foe[0] = -1", "not an entity's id"),
    ],
)
def test_a_value_left_outside_min_and_max_fails_the_tick_and_names_the_line(make_game, write, cause):
    world = game_that_writes(make_game, write)
    with pytest.raises(CellEngineError, match=rf"s\.py:6: .*{cause}"):
        world.step()
    assert world.interrupted


@pytest.mark.parametrize(
    ("afterwards", "left"),
    [("unit.hp[unit.hp < 0] = 0", [0, 10, 20]), ("self.despawn(unit.eid[unit.hp <= 0])", [10, 20])],
)
def test_until_then_it_may_be_clamped_or_despawned(make_game, afterwards, left):
    world = game_that_writes(make_game, "unit.hp -= 10", afterwards)
    world.step()
    assert world.query("unit").unit.hp.tolist() == left


def test_whole_numbers_do_not_wrap_on_the_way(world, six):
    health = world.query("health").health
    health.armor = [0, 5, 10, 15, 200, 255]
    health.armor = np.clip(health.armor - 10, 0, 255)
    assert health.armor.tolist() == [0, 0, 0, 5, 190, 245]
    health.armor = health.armor * 3 // 4
    world.scatter_add(six, "health", "hp", -health.armor // 2)
    assert (health.armor.tolist(), health.hp.tolist()) == ([0, 0, 0, 3, 142, 183], [100, 100, 100, 98, 29, 8])


@pytest.mark.parametrize("kind", ["i64", "u64"])
def test_the_widest_types_are_exact_to_their_ends(make_game, kind):
    world = make_game({"cells/big.json": {"n": {"type": kind}}}).new_world()
    big, limits = world.query("big").big, np.iinfo(f"{kind[0]}8")
    entity = world.spawn(big={"n": limits.max - 2})
    big.n += 1
    world.scatter_add([entity], "big", "n", 1)
    for write in ("big.n += 1", "np.add.at(big.n, [0], 1)", "world.scatter_add([entity], 'big', 'n', 1)"):
        with pytest.raises(CellEngineError, match="out of range"):
            exec(write, {"big": big, "np": np, "world": world, "entity": entity})
    assert big.n[0] == limits.max
    big.n = limits.min + 1
    big.n += -1
    with pytest.raises(CellEngineError, match="out of range"):
        big.n -= 1
    assert big.n[0] == limits.min


VALUES = {
    "bool": [True, False],
    "i8": [-128, 127],
    "u64": [2**64 - 1, 1],
    "f32": [float("nan"), -0.0],
    "enum": ["b", "a"],
    "str": ["", "two"],
    "color": ["#01020304", "#fff"],
    "entity": [1, None],
    "json": [["sword"], [["bow"], None]],
}


@pytest.mark.parametrize("kind", VALUES)
def test_scattering_what_was_gathered_changes_nothing(make_game, kind):
    spec = {"type": kind, **({"values": ["a", "b"]} if kind == "enum" else {})}
    shapes = [[]] if kind == "json" else [[], [1], [3], [4], [2, 4]]
    fields = {f"f{at}": spec | ({"shape": shape} if shape else {}) for at, shape in enumerate(shapes)}
    world = make_game({"cells/thing.json": fields}).new_world()
    ids = np.array([world.spawn(thing=dict.fromkeys(fields, VALUES[kind][n % 2]), node={}) for n in range(4)])
    world.set_parent(ids[1], ids[0])
    before = world.hash()
    for cell, name in [*(("thing", name) for name in fields), ("node", "parent")]:
        for some in ids[:0], ids[1], ids[:2], ids[:3], ids, ids[[1, 0, 1]], ids.reshape(2, 2):
            world.scatter(some, cell, name, world.gather(some, cell, name))
            assert world.hash() == before
    world.scatter(ids[:2], "thing", "f0", world.gather(ids[:2], "thing", "f0")[::-1])
    assert world.hash() != before


def test_a_held_array_outlasts_restores_with_and_without_newcomers(world, six):
    hp, before = world.query("health").health.hp, world.snapshot()
    for _ in range(2):
        hp -= 1
        world.restore(before)
        assert hp.tolist() == [100] * 6
    world.despawn(six[0])
    newcomer = world.spawn(health={})
    later = world.snapshot()
    for snapshot in (before, before, later):
        world.restore(snapshot)
    hp[:] = 7
    assert [world.get(entity, "health").hp for entity in (newcomer, six[1])] == [100, 7]
