"""A system can visit its entities in a seeded random order."""

from collections import Counter

import pytest

from cellengine import CellEngineError

SOURCE = """
    from cellengine import System
    class Plain(System):
        cells, resources = ["place"], ["queue"]
        def update(self, place, queue):
            place.number = queue.taken
            queue.taken += 1
            if self.eid == 50:
                print()
    class Shuffled(Plain):
        order = "random"
    class Own(Plain):
        order: str = "random"
        def start(self):
            assert self.order
"""
CELLS = {
    "cells/place.json": {"number": {"type": "i64"}},
    "cells/queue.json": {"$kind": "resource", "taken": {"type": "i64"}},
}


def game_of(make_game, entry, source=SOURCE):
    return make_game({**CELLS, "game.yaml": f"name: t\nsystems: [{entry}]\ndraw: []", "systems/s.py": source})


def next_order(world):
    world.resource("queue").taken = 0
    world.step()
    return tuple(world.query("place").place.number.tolist())


def world_of(game, count, seed=0):
    world = game.new_world(seed=seed)
    world.spawn_many(None, count, place={})
    return world


def test_every_order_is_as_likely(make_game):
    world = world_of(game_of(make_game, "Shuffled"), 4)
    counts = Counter(next_order(world) for _ in range(1200))
    assert len(counts) == 24
    assert sum((count - 50) ** 2 / 50 for count in counts.values()) < 49.7  # Chi-squared, at 0.999.


def test_the_order_follows_the_seed_in_python_too_and_after_a_restore(make_game, monkeypatch):
    game = game_of(make_game, "{system: Plain, order: random}")
    world = world_of(game, 200)
    first, snapshot, second = next_order(world), world.snapshot(), next_order(world)
    assert sorted(first) == list(range(200)) and first != second
    world.restore(snapshot)
    assert (next_order(world), world.systems[0].mode) == (second, "compiled")
    assert next_order(world_of(game, 200, seed=2**64 - 1)) != first
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    assert next_order(world_of(game, 200)) == first


@pytest.mark.parametrize("entry", ["Plain", "Own", "{system: Shuffled, order: fixed}"])
def test_any_other_system_keeps_the_fixed_order(make_game, entry):
    assert next_order(world_of(game_of(make_game, entry), 20)) == tuple(range(20))


@pytest.mark.parametrize(
    ("entry", "old", "new", "message"),
    [
        ("Shuffled", '"random"', '"shuffle"', 'Write order = "random"'),
        ("Shuffled", "def update(", "def update_all(", "only an update with cells"),
        ("{system: Plain, order: sorted}", "", "", "random"),
    ],
)
def test_a_mistaken_order_is_refused(make_game, entry, old, new, message):
    with pytest.raises(CellEngineError, match=message):
        game_of(make_game, entry, SOURCE.replace(old, new))
