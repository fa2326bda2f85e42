"""Once they have been called often, the methods for one entity run natively. Nothing else may change."""

import copy
import gc
import inspect
import math
import pickle
import sys
import weakref

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import CellEngineError, Hooks, World

NUMBERS = {
    name: {"type": name} for name in ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64", "f32", "f64")
}
FILES = {
    "game.yaml": "name: t\nsystems: [Greet]\ndraw: [Meddle]",
    "cells/unit.json": {
        **NUMBERS,
        "hp": {"type": "i32", "default": 5, "min": 0, "max": 10},
        "ratio": {"type": "f32", "default": 0.5, "min": 0.1, "max": 1},
        "flag": False,
        "state": {"type": "enum", "values": ["idle", "chase"], "timed": True},
        "label": "nobody",
        "target": {"type": "entity"},
        "tint": {"type": "color"},
        "slots": {"type": "u8", "shape": [3], "default": [1, 2, 3]},
        "bag": {"type": "json", "default": [7]},
    },
    "cells/guest.json": {},
    "cells/visits.json": {"$kind": "resource", "count": 0},
    "prefabs/rock.yaml": "cells: {unit: {hp: 7, label: rock}, transform: {x: 2}}",
    "prefabs/knight.yaml": "cells: {unit: {target: hat}}\nchildren: [{name: hat}, {prefab: rock}]",
    "prefabs/cart.yaml": "children: [{name: wheel, cells: {transform: {x: 1}}}]",
    "prefabs/spark.yaml": "pool: {limit: 2}\ncells: {transform: {}}",
    "systems/all.py": """
        from cellengine import System

        class Greet(System):
            cells = ["guest", "unit"]
            resources = ["visits"]

            def on_enter(self):
                self.visits.count += 1

            def on_exit(self):
                self.visits.count += 100

        class Meddle(System):
            def update(self):
                self.action()
    """,
}
VALUES = st.sampled_from(
    [
        *(
            0,
            1,
            -1,
            2,
            7,
            127,
            128,
            -129,
            255,
            256,
            2**31,
            -(2**31),
            2**53 + 1,
            2**63 - 1,
            -(2**63),
            2**63,
            2**64,
        ),
        *(0.1, -0.0, 1.0, 2.5, 3.4e38, 3.5e38, math.inf, math.nan, True, False, None),
        *(
            np.int64(3),
            np.float64(0.3),
            np.float32(0.7),
            "idle",
            "chase",
            "rock",
            "new",
            "#123456",
            [4, 5, 6],
        ),
    ]
)
NAMES = st.sampled_from([*FILES["cells/unit.json"], "state_ticks", "eid", "none"])
FIELDS = st.dictionaries(NAMES, VALUES, max_size=2)
CELLS = st.fixed_dictionaries(
    {},
    optional={
        "unit": FIELDS,
        "guest": st.just({}),
        "node": st.sampled_from([{"name": "rock"}, {"parent": 1}]),
    },
)
CELL = st.sampled_from(["unit", "unit", "guest", "node", "visits", "none", 3])
WHICH = st.integers(0, 20) | st.sampled_from([-1, 2**70, None, "1", 1.0])
CALLS = st.one_of(
    st.tuples(st.just("spawn"), st.sampled_from([None, "rock", "knight", "spark", "none"]), CELLS),
    st.tuples(st.just("add"), WHICH, CELL, FIELDS),
    st.tuples(st.sampled_from(["remove", "has"]), WHICH, CELL),
    st.tuples(st.sampled_from(["despawn", "alive"]), WHICH),
    st.tuples(st.just("write"), WHICH, NAMES, VALUES),
)


def warm(world):
    """Make the calls native, and give every cell its memory."""
    entity = world.spawn("rock", guest={}, node={})
    for _ in range(2001):
        world.get(entity, "unit")
    return entity


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


@pytest.fixture
def world(game):
    warm(world := game.new_world())
    return world


class InPython:
    """A world's methods as they are written."""

    def __init__(self, world):
        self.world = world

    def __getattr__(self, name):
        return getattr(World, name).__wrapped__.__get__(self.world)

    def get(self, entity, cell):
        row = World.get.__wrapped__(self.world, entity, cell)
        return self.world.store.table(cell).row(0, row.eid)


def outcomes(world, calls):
    ids = [world.spawn("rock") for _ in range(3)]
    for number, (action, subject, *rest) in enumerate(calls):
        if action != "spawn" and subject in range(21) and type(subject) is int:
            subject = (np.int64 if number % 3 == 2 else int)(ids[subject % len(ids)])
        try:
            if action == "spawn":
                ids.append(result := world.spawn(subject, **rest[0]))
            elif action == "add":
                result = world.add(subject, rest[0], **rest[1])
            elif action == "write":
                setattr(row := world.get(subject, "unit"), *rest)
                result = row, type(getattr(row, rest[0])), type(row.eid)
            else:
                result = getattr(world, action)(subject, *rest)
        except (CellEngineError, AttributeError) as failure:
            result = failure
        yield repr(result)


def test_native_calls_do_what_the_python_does(game):
    native, plain = game.new_world(), game.new_world()
    warm(native), warm(plain)
    start, queries = native.snapshot(), [each.query("unit", without=["guest"]) for each in (native, plain)]

    @settings(max_examples=250)
    @given(st.lists(CALLS, min_size=5, max_size=20))
    def check(calls):
        native.restore(start), plain.restore(start)
        for ours, expected in zip(outcomes(native, calls), outcomes(InPython(plain), calls), strict=True):
            assert ours == expected
            assert queries[0].ids.tolist() == queries[1].ids.tolist()
        assert all(native.children(each).tolist() == plain.children(each).tolist() for each in plain.query())
        assert (native.hash(), len(native)) == (plain.hash(), len(plain))

    check()


def test_the_ordinary_calls_run_no_python(game):
    world, called = game.only().new_world(), []
    warm(world)

    def play():
        entity = world.spawn(None, transform={"x": 1.5})
        world.add(np.int64(entity), "transform", y=2)
        world.get(entity, "transform").x += 1
        row = world.get(1, "unit")
        row.state, row.label, row.flag = row.state, row.label, not row.flag
        assert world.has(entity, "transform") and not world.has(entity, "unit") and world.alive(entity)
        world.remove(entity, "transform")
        world.despawn(entity)
        world.despawn(world.spawn("cart"))

    for _ in range(3):
        called.clear()
        sys.setprofile(
            lambda frame, event, _: called.append(frame.f_code.co_name) if event == "call" else None
        )
        try:
            play()
        finally:
            sys.setprofile(None)
    assert set(called) <= {"play", "flush", "drain", "after_changes"}  # The pool hears of each round's end.


def test_rows_stay_apart_and_go_stale(world):
    ids = [world.spawn("rock", unit={"hp": hp}) for hp in range(3)]
    rows = [world.get(each, "unit") for each in ids]
    world.spawn_many("rock", 5000)  # The columns move.
    assert [(row.eid, row.hp) for row in rows] == list(zip(ids, range(3), strict=True))
    assert {rows[0], world.get(ids[0], "unit"), InPython(world).get(ids[0], "unit")} == {rows[0]}
    world.despawn(ids[0])
    world.spawn("rock")
    world.remove(ids[1], "unit")
    for row, cause in zip(rows, ["is not alive", "has no cell"], strict=False):
        with pytest.raises(CellEngineError, match=cause):
            row.hp = 1
        with pytest.raises(CellEngineError, match=cause):
            assert row.hp
    with pytest.raises(CellEngineError, match='Did you mean "label"'):
        assert rows[2].lable
    with pytest.raises(AttributeError):
        del rows[2].hp
    with pytest.raises(CellEngineError, match="cannot be copied"):
        copy.copy(rows[2])


def test_held_arrays_stay_in_step(world):
    ids = [world.spawn(unit={"hp": 1}) if number % 2 else world.spawn() for number in range(6)]
    held = world.query("unit").unit.hp
    held[1] = 9
    assert world.get(ids[1], "unit").hp == 9
    world.get(ids[3], "unit").hp = 4
    world.despawn(ids[5])
    world.spawn(unit={"hp": 8})
    assert held.tolist() == [7, 9, 4, 1]


def test_indexes_hear_of_native_changes(world):
    def near():
        return world.spatial.within(50, 0, 1).tolist()

    first = world.spawn(transform={}, collider={})
    for _ in range(3):
        assert near() == []
        second = world.spawn(transform={"x": 50}, collider={})
        assert near() == [second]
        world.get(first, "transform").x = 50
        assert near() == [first, second]
        world.despawn(second)
        world.add(first, "transform", x=0)


def test_a_draw_system_changes_nothing(world):
    row, before = world.get(1, "unit"), world.hash()
    for action in (lambda: setattr(row, "hp", 1), world.spawn, lambda: world.despawn(1)):
        world.system("Meddle").action = action
        with pytest.raises(CellEngineError, match="a draw system cannot change"):
            world.draw()
    assert world.hash() == before


def test_a_hook_that_is_added_later_is_told(world):
    class Count(Hooks):
        seen = ()

        def after_spawn(self, entities):
            self.seen += tuple(entities)

    world.spawn(), world.spawn()
    world.hooks.add(count := Count())
    ids = tuple(world.spawn() for _ in range(3))
    world.hooks.remove(count)
    world.spawn(), world.spawn()
    assert count.seen == ids


def test_nothing_leaks(game):
    warm(world := game.new_world())
    value, entity = 1234.5, world.spawn_many("rock", 300).item(-1)

    def play():
        for _ in range(300):
            rows = world.get(entity, "unit"), world.get(np.int64(entity), "unit")
            rows[0].f64, rows[1].label = value, rows[0].label
            assert rows[0].state == "idle" and not hasattr(rows[0], "none")
            world.despawn(world.spawn("rock", unit={"f64": value}))
            world.add(entity, "unit", f32=value)
        return sys.getrefcount(value), sys.getrefcount(entity)

    play()
    counts, blocks = play(), sys.getallocatedblocks()
    assert play() == counts and sys.getallocatedblocks() < blocks + 100
    world.store.notes["row"] = world.get(entity, "unit")
    store = weakref.ref(world.store)
    del play
    world = None
    gc.collect()
    assert store() is None


def test_they_are_still_methods(world):
    class Doubling(World):
        def get(self, entity, cell):
            return super().get(2 * entity, cell)

    other, second = object.__new__(Doubling), world.spawn("rock")
    vars(other).update(vars(world))
    assert other.get(1, "unit").eid == second == World.get(world, cell="unit", entity=2).eid
    assert list(inspect.signature(world.get).parameters) == ["entity", "cell"]
    assert "one entity's fields" in world.get.__doc__ and world.get.__name__ == "get"
    assert pickle.loads(pickle.dumps(World.get)) is World.get
    for misuse in (
        World.get,
        World.spawn,
        World.alive,
        lambda: world.add(1),
        lambda: world.spawn(None, None),
    ):
        with pytest.raises(TypeError):
            misuse()
    with pytest.raises(AttributeError):
        World.has(object(), 1, "unit")
