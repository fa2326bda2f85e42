"""Automatic migration: what carries over, and what is refused."""

import math

import numpy as np
import pytest

import cellengine
from cellengine import CellEngineError, CellEngineWarning


def typed(kind, **options):
    return {"type": kind, **options}


def enum(*values, **options):
    return typed("enum", values=values, **options)


@pytest.fixture
def carry(game_with, path):
    """Save values of the field c.v, and return them as a game with a new definition of it loads them."""

    def run(old, new, values, **settings):
        world = game_with({"c": {"v": old}}).new_world()
        ids = [world.spawn(c={"v": value}) for value in values]
        world.save(path)
        loaded = game_with({"c": {"v": new}}, **settings).load_world(path)
        found = [loaded.get(entity, "c").v for entity in ids]
        return [np.array(value).tolist() if hasattr(value, "shape") else value for value in found]

    return run


@pytest.mark.parametrize(
    ("old", "new", "values"),
    [
        (5, 9, [5.0, 1.0]),
        (typed("u8"), typed("i16"), [0, 255]),
        (typed("i64"), typed("u64"), [0, 2**63 - 1]),
        (typed("i64"), typed("i8"), [-128, 127]),
        (typed("i32"), typed("f64"), [-(2.0**31), 2.0**31 - 1]),
        (typed("i64"), 0, [-(2.0**63), 2.0**24]),
        (0, typed("f64"), [0.5, -0.0, math.inf, math.nan]),
        (typed("f64"), 0, [0.5, -0.0, -math.inf, math.nan]),
        (0, typed("i64"), [-(2**63), 3]),
        (False, typed("u8"), [1, 0]),
        (typed("u8"), False, [True, False]),
        (typed("f32", max=0.1), typed("f64", max=0.1), [0.1, 0.0625]),
        (0, typed("f64", min=-0.1, max=0.1), [-0.1, 0.1]),
        (typed("i32"), typed("i32", min=1, max=5), [1, 5]),
        (enum("a", "b"), enum("c", "b", "a"), ["a", "b"]),
        (enum("a", "b", "unused"), enum("a", "b"), ["b"]),
        (enum("a", "b"), "", ["a", "b"]),
        ("", enum("a", "b"), ["b"]),
        (typed("color"), typed("entity"), []),
    ],
)
def test_values_that_fit_are_kept_exactly(carry, old, new, values):
    assert repr(carry(old, new, values)) == repr(values)


@pytest.mark.parametrize(
    ("old", "new", "values", "message", "once_dropped"),
    [
        (typed("i16"), typed("u8", default=7), [1, 300, -1], r"2: 300 does not fit u8.*1 more", [1, 7, 7]),
        (typed("u64"), typed("i64"), [2**63], "does not fit i64", [0]),
        (typed("i64"), typed("u64"), [-1], "does not fit u64", [0]),
        (0, typed("i32"), [1.5, 2], "1.5 does not fit i32", [0, 2]),
        (0, typed("i64"), [2.0**63], "does not fit i64", [0]),
        (0, typed("i32"), [math.nan], "nan does not fit", [0]),
        (typed("u8"), False, [2, 1], "2 does not fit bool", [False, True]),
        (typed("f64"), 0, [1e300], "does not fit f32", [0.0]),
        (typed("f64"), 0, [0.1], "0.1 would be rounded as f32", [float(np.float32(0.1))]),
        (typed("i32"), 0, [2**24 + 1], "would be rounded", [2.0**24]),
        (typed("i64"), typed("f64"), [2**63 - 1], "would be rounded", [2.0**63]),
        (typed("i32", max=9), typed("i32", max=5), [9, 5], "9 does not fit i32 from .* to 5", [0, 5]),
        (0, typed("f32", min=0), [math.nan], "nan does not fit", [0.0]),
        (enum("a", "b"), enum("c", "a"), ["a", "b"], '2: "b" is no longer one of its values', ["a", "c"]),
        (0, "none", [1], "saved as f32, and is now str", ["none"]),
        (typed("i64"), typed("entity"), [1], "saved as i64, and is now entity", [0]),
        (typed("u8", shape=[3]), typed("u8", shape=[2]), [[1, 2, 3]], r"shape \[3\]", [[1, 2]]),
        (typed("u8"), typed("u8", shape=[2]), [1], r"shape \[\], and now has \[2\]", [[0, 0]]),
    ],
)
def test_a_loss_is_refused_unless_it_is_dropped(carry, old, new, values, message, once_dropped):
    with pytest.raises(CellEngineError, match=rf'a\.json: c\.v: .*{message}.*add "c\.v.* to dropped'):
        carry(old, new, values)
    count = sum(before != after for before, after in zip(values, once_dropped, strict=True))
    with pytest.warns(
        CellEngineWarning, match=rf"a\.json: .*replaced or rounded.*: {count} of c\.v"
    ) as caught:
        assert repr(carry(old, new, values, dropped=["c.v"])) == repr(once_dropped)
    assert len(caught) == 1


def test_a_longer_array_is_filled_with_its_default(carry):
    old, new = typed("u8", shape=[1, 2]), typed("i16", shape=[2, 3], default=[[-1, -2, -3], [-4, -5, -6]])
    assert carry(old, new, [[[1, 2]]]) == [[[1, 2, -3], [-4, -5, -6]]]


def test_dropping_one_enum_value_does_not_drop_another(carry):
    old, new = enum("a", "b", "c"), enum("z", "a")
    with pytest.warns(CellEngineWarning, match=r"2 of c\.v"):
        assert carry(old, new, ["a", "b", "b"], dropped=["c.v.b"]) == ["a", "z", "z"]
    with pytest.raises(CellEngineError, match=r'add "c\.v\.c" to dropped') as caught:
        carry(old, new, ["b", "c"], dropped=["c.v.b"])
    assert len(caught.value.problems) == 1


def test_a_field_that_became_transient_loads_as_its_default(carry):
    assert carry(0, typed("f32", default=4, transient=True), [1]) == [4]


def test_a_value_saved_out_of_range_is_refused_only_by_a_tighter_range(game_with, path):
    world = game_with({"c": {"v": typed("i16", min=0, max=10)}}).new_world()
    world.spawn(c={})
    world.query("c").c.v[:] = 50
    world.save(path)
    for new in (typed("i32", min=0, max=10), typed("i16", min=5, max=20)):
        assert game_with({"c": {"v": new}}).load_world(path).get(1, "c").v == 50
    with pytest.raises(CellEngineError, match=r"c\.v: entity 1: 50 does not fit"):
        game_with({"c": {"v": typed("i16", min=0, max=9)}}).load_world(path)


def test_new_and_renamed_fields_cells_and_resources(game_with, path):
    world = game_with({"life": {"points": 1, "kept": ""}, "score": {"$kind": "resource", "n": 0}}).new_world()
    entity = world.spawn(life={"points": 3, "kept": "yes"})
    world.resource("score").n = 12
    world.save(path)
    cells = {
        "health": {
            "$was": ["vigour", "life"],
            "armour": typed("json", default=["none"]),
            "kept": "",
            "hp": typed("i32", was=["points", "pts"]),
        },
        "tally": {"$kind": "resource", "$was": "score", "best": 99, "total": typed("f64", was="n")},
        "weather": {"$kind": "resource", "sky": "blue"},
        "shield": {"v": 1},
    }
    loaded = game_with(cells, version=4).load_world(path)
    health, tally = loaded.get(entity, "health"), loaded.resource("tally")
    assert (loaded.cells_of(entity), health.hp, health.kept, health.armour) == (
        ("health",),
        3,
        "yes",
        ["none"],
    )
    assert (tally.total, tally.best, loaded.resource("weather").sky) == (12, 99, "blue")


def test_all_losses_are_reported_at_once_and_only_real_ones(game_with, path):
    old = {
        "c": {"gone": 0, "big": 0},
        "idle": {"gone": 0},
        "unused": {"v": 0},
        "tag": {},
        "moved": {"v": 0},
        "score": {"$kind": "resource", "n": 0},
    }
    new = {"c": {"big": typed("u8")}, "idle": {}, "moved": {"$kind": "resource", "v": 4}}
    world = game_with(old).new_world()
    entity = world.spawn(c={"big": 999}, tag={}, moved={})
    world.save(path)
    before = path.read_bytes()
    with pytest.raises(CellEngineError) as caught:
        game_with(new).load_world(path)
    names = [problem.field for problem in caught.value.problems]
    assert names == ["c.gone", "c.big", "moved", "tag", "score"]
    with pytest.warns(CellEngineWarning, match=r"allows: 1 of c\.big\. "):
        loaded = game_with(new, dropped=names).load_world(path)
    assert (loaded.cells_of(entity), loaded.resource("moved").v, path.read_bytes()) == (("c",), 4, before)


WATCH = """
    from cellengine import System

    class Watch(System):
        changed = ["c"]

        def update(self, c):
            self.world.resource("runs").n += 1
"""
WATCHED = {"v": 0, "e": enum("a", "b", "old")}


@pytest.mark.parametrize(
    ("cell", "step", "systems", "runs"),
    [
        (WATCHED, "save['c']['v']", ["Watch"], 0),
        ({"e": enum("old", "b", "a"), "v": 5}, "pass", ["Watch"], 0),
        (WATCHED, "save.despawn(1)", ["Watch"], 1),
        (WATCHED, "save['c']['v'] += 1", ["Watch"], 2),
        ({**WATCHED, "v": typed("f64")}, "pass", ["Watch"], 2),
        ({**WATCHED, "w": 0}, "pass", ["Watch"], 2),
        (WATCHED, "pass", [], 0),
    ],
)
def test_a_changed_system_sees_everything_again_once_its_cell_is_migrated(
    game_with, path, cell, step, systems, runs
):
    files, counter = {"systems/watch.py": WATCH}, {"$kind": "resource", "n": 0}
    world = game_with({"c": WATCHED, "runs": counter}, files=files, systems=["Watch"]).new_world()
    world.spawn_many(None, 2, c={"e": "b"})
    world.step()
    world.save(path)
    game = game_with({"c": cell, "runs": counter}, {"2": step}, files, systems=systems, version=2)
    loaded = game.load_world(path)
    loaded.save(path)
    assert (b"Watch" in path.read_bytes()) == (bool(systems) and not runs)
    loaded.step()
    assert loaded.resource("runs").n == 2 + runs


def test_a_removed_enum_value_that_only_a_system_remembers(game_with, path):
    files, counter = {"systems/watch.py": WATCH}, {"$kind": "resource", "n": 0}
    world = game_with({"c": WATCHED, "runs": counter}, files=files, systems=["Watch"]).new_world()
    entity = world.spawn(c={"e": "old"})
    world.step()
    world.get(entity, "c").e = "a"
    world.save(path)
    game = game_with({"c": {"v": 0, "e": enum("a")}, "runs": counter}, files=files, systems=["Watch"])
    loaded = game.load_world(path)
    loaded.step()
    assert loaded.resource("runs").n == 2


def test_a_range_is_quoted_as_it_was_written(carry):
    with pytest.raises(CellEngineError, match=r"0\.5 does not fit f32 from -inf to 0\.1\. "):
        carry(0, typed("f32", max=0.1), [0.5])


def test_an_enum_value_in_another_normal_form(carry):
    assert carry(enum("a", "e\u0301"), enum("a", "\xe9"), ["e\u0301", "a"]) == ["\xe9", "a"]


@pytest.mark.parametrize(("dropped", "value"), [(["c.b"], 1), (["c.a"], 2), (["c.a", "c.b"], 1)])
def test_a_field_renamed_onto_one_that_was_removed(game_with, path, dropped, value):
    world = game_with({"c": {"a": 1, "b": 2}}).new_world()
    world.spawn(c={})
    world.save(path)
    new = {"c": {"b": typed("f32", was="a")}}
    with pytest.raises(CellEngineError, match=r'holds both "a" and "b".*saved "a", add "c\.b"'):
        game_with(new).load_world(path)
    assert game_with(new, dropped=dropped).load_world(path).get(1, "c").b == value


def test_a_cell_renamed_onto_one_that_was_removed(game_with, path):
    world, new = game_with({"a": {"v": 1}, "b": {"v": 2}}).new_world(), {"b": {"$was": "a", "v": 0}}
    world.spawn(a={})
    world.save(path)
    assert game_with(new).load_world(path).get(1, "b").v == 1
    world.spawn(b={})
    world.save(path)
    with pytest.raises(CellEngineError, match='holds both "a" and "b"'):
        game_with(new).load_world(path)
    assert game_with(new, dropped=["b"]).load_world(path).query("b").b.v.tolist() == [1]


@pytest.mark.parametrize("was", ["test", ["first", "test"]])
def test_a_renamed_game(game_with, path, was):
    world = game_with({}).new_world()
    data = world.export(world.spawn(transform={"x": 3}))
    world.save(path)
    with pytest.raises(CellEngineError, match=r"another game.*give the old name as was"):
        game_with({}, name="new").load_world(path)
    loaded = game_with({}, name="new", was=was).load_world(path)
    loaded.import_(data)
    loaded.save(path)
    assert game_with({}, name="new").load_world(path).query("transform").transform.x.tolist() == [3, 3]


def test_cells_with_spaces_and_hyphens_in_their_names(game_with, path):
    system = """
        from cellengine import System

        class Grow(System):
            cells = ["my cell", "hit-box"]

            def update(self, my_cell, box):
                my_cell.v += box.w
    """
    files = {"systems/grow.py": system, "prefabs/p.yaml": "cells: {my cell: {v: 1}, hit-box: {w: 2}}"}
    game = game_with({"my cell": {"v": 0}, "hit-box": {"w": 0}}, files=files, systems=["Grow"], start="p")
    world = game.new_world()
    world.step(2)
    assert (world.systems[0].mode, world.query("my cell")["my cell"].v.tolist()) == ("compiled", [5])
    world.save(path)
    assert game.load_world(path).hash() == world.hash()
    world.save_prefab(1, game.folder / "prefabs/p.yaml")
    assert cellengine.load(game.folder).new_world().get(1, "my cell").v == 5
    renamed = game_with({"mine": {"$was": "my cell", "v": 0}}, dropped="hit-box")
    assert renamed.load_world(path).get(1, "mine").v == 5
