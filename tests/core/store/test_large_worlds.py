"""In a large world, matches are brought up to date from what has changed. They must equal a full search."""

import pickle
import random

import numpy as np
import pytest

CELLS = [f"c{number}" for number in range(10)]
SYSTEMS = """
from cellengine import System

class Count(System):
    cells = ["c0", "c9"]

    def update(self, c0, c9):
        c9.visits += 1

class Notice(System):
    changed = ["c1"]

    def update(self, c1):
        c1.visits += 1
"""
QUERIES = [
    (["c0"], [], []),
    (["c0", "c9"], [], []),
    (["c1", "c2"], ["c9"], []),
    (["c2"], ["c3"], []),
    ([], ["c2"], []),
    ([], [], ["c0", "c1"]),
]


@pytest.fixture(scope="module")
def game(make_game):
    cell = {"n": {"type": "i32"}, "visits": {"type": "i32"}}
    files = {f"cells/{name}.json": cell for name in CELLS}
    return make_game({**files, "systems/s.py": SYSTEMS, "game.yaml": "name: test\nsystems: [Count, Notice]"})


@pytest.mark.parametrize("seed", range(2))
def test_matches_and_values_follow_every_change(game, seed):
    world, rng = game.new_world(), random.Random(seed)
    queries = [world.query(*cells, without=without, any_of=some) for cells, without, some in QUERIES]
    size = 120_000
    # The model, by slot. `seen` is the value of c1.n that Notice last saw, or -1.
    ids, seen = np.zeros(size, np.int64), np.full(size, -1)
    has, values, visits = (dict(zip(CELLS, np.zeros((10, size), kind), strict=True)) for kind in "?ii")
    state = [ids, seen, *has.values(), *values.values(), *visits.values()]
    kept = world.snapshot(), [each.copy() for each in state]

    def add(slots, cell):
        visits[cell][slots[~has[cell][slots]]] = 0
        has[cell][slots], values[cell][slots] = True, (n := rng.randrange(3))
        world.add(int(ids[slots[0]]) if len(slots) == 1 else ids[slots], cell, n=n)

    def spawn(count, cells):
        new = world.spawn_many(None, count) if count > 1 else np.array([world.spawn()])
        ids[new & 0xFFFFFFFF] = new
        for cell in cells:
            add(new & 0xFFFFFFFF, cell)

    for turn in range(150):
        if turn in (0, 20, 70):  # The world starts small, and grows twice.
            spawn({0: 5000, 20: 62_000, 70: 20_000}[turn], ["c2", "c3"])
        cell, action = rng.choice(["c0", "c1", "c2", "c3", "c9"]), rng.randrange(20)
        pool = (ids > 0).nonzero()[0]
        if rng.random() < 0.5 and (holders := has[rng.choice(["c0", "c1"])].nonzero()[0]).size:
            pool = holders
        count, start = min(rng.choice([1, 1, 1, 5, 400]), len(pool)), rng.randrange(len(pool))
        slots = pool[start : start + count] if turn % 2 else pool[rng.sample(range(len(pool)), count)]
        chosen = int(ids[slots[0]]) if len(slots) == 1 else ids[slots]
        if action < 9:
            add(slots, cell)
        elif action < 12:
            world.remove(chosen, cell)
            has[cell][slots] = False
        elif action < 15:
            world.despawn(chosen)
            ids[slots], seen[slots] = 0, -1
            for flags in has.values():
                flags[slots] = False
        elif action < 18:
            spawn(count, [cell, "c0"])
        elif action == 18 or turn < 25:
            kept = pickle.loads(pickle.dumps(world.snapshot())), [each.copy() for each in state]
        else:
            world.restore(kept[0])
            for array, old in zip(state, kept[1], strict=True):
                array[:] = old
            spawn(1, [])
        world.step()
        visits["c9"] += has["c0"] & has["c9"]
        visits["c1"] += has["c1"] & (seen != values["c1"] + 3 * visits["c1"])
        seen[:] = np.where(has["c1"], values["c1"] + 3 * visits["c1"], -1)
        for query, (cells, without, some) in zip(queries, QUERIES, strict=True):
            if rng.random() < 0.7:
                tests = [ids > 0, *(has[name] for name in cells), *(~has[name] for name in without)]
                fits = np.all(tests, axis=0) & (
                    np.any([has[name] for name in some], axis=0) if some else True
                )
                assert np.array_equal(query.ids, ids[fits])
                assert [each in query for each in ids[slots].tolist()] == fits[slots].tolist()
                for name in cells:
                    assert np.array_equal(query[name].eid, ids[fits])
                    assert np.array_equal(query[name].n, values[name][fits])
                    assert np.array_equal(query[name].visits, visits[name][fits])
    other = game.new_world()
    other.restore(world.snapshot())
    assert other.hash() == world.hash()
