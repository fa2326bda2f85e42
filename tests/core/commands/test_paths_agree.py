"""Any series of structural changes has one outcome, whichever of the fast paths applies it."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cellengine import Hooks

PREFABS = {
    "prefabs/rock.yaml": "cells: {health: {hp: 7}, transform: {x: 2}}",
    "prefabs/knight.yaml": "cells: {health: {}}\nchildren: [{name: hat}]",
}
POOLED = {
    "prefabs/rock.yaml": "pool: {limit: 3}\ncells: {health: {hp: 7}}",
    "prefabs/knight.yaml": "pool: {limit: 2, when_full: recycle}\nchildren: [{prefab: rock}]",
}
CELLS = st.sampled_from(
    [
        {},
        {"health": {"hp": 3}},
        {"health": {}, "frozen": {}},
        {"transform": {"y": 0.5}},
        {"node": {"name": "a"}},
    ]
)
WHICH = st.integers(0, 30)
CHANGES = st.lists(
    st.tuples(st.just("spawn"), st.sampled_from([None, "rock", "rock", "knight"]), CELLS)
    | st.tuples(st.sampled_from(["add", "remove", "despawn"]), WHICH, CELLS),
    max_size=25,
)


class Watching(Hooks):
    """Whatever a hook may see is left to Python."""

    def after_spawn(self, entities):
        pass

    def before_despawn(self, entities):
        pass

    def after_add(self, entities, cell):
        pass


def apply(world, changes, *, arrays):
    ids = [world.spawn()]
    for action, subject, cells in changes:
        if action == "spawn":
            ids += (
                world.spawn_many(subject, 1, **cells).tolist() if arrays else [world.spawn(subject, **cells)]
            )
            continue
        entity = np.array([ids[subject % len(ids)]]) if arrays else ids[subject % len(ids)]
        if action == "despawn":
            world.despawn(entity)
        for cell, fields in cells.items() if action != "despawn" else ():
            world.add(entity, cell, **fields) if action == "add" else world.remove(entity, cell)
    return ids, world.hash()


@pytest.mark.parametrize("prefabs", [PREFABS, POOLED], ids=["plain", "pooled"])
def test_shortcuts_single_ids_and_arrays_agree(game_with, prefabs):
    game = game_with("[]", "", **prefabs)
    worlds = [game.new_world() for _ in range(3)]
    worlds[1].hooks.add(Watching())
    empty = worlds[0].snapshot()

    @settings(max_examples=150)
    @given(CHANGES)
    def check(changes):
        for world in worlds:
            world.restore(empty)
        shortcut, single, arrays = (apply(world, changes, arrays=world is worlds[2]) for world in worlds)
        assert shortcut == single == arrays

    check()
