"""A change to one entity has the same outcome whether or not it takes the shortcut."""

import numpy as np
import pytest

from cellengine import CellEngineError


@pytest.fixture
def used(world):
    """A world with a free slot that an earlier owner left its values in."""
    world.spawn(transform={})
    world.despawn(world.spawn(transform={"x": 7, "y": 7}, health={"hp": 7, "armor": 7}, ai={"angry": True}))
    return world


@pytest.mark.parametrize(
    "cells",
    [
        {},
        {"transform": {"x": 0.1}, "health": {"hp": 3, "armor": 255}},
        {"transform": {"x": 1}, "ai": {"state": "chase"}},
        {"health": {"hp": 2.0}, "transform": {"eid": 9}},
        {"health": {}, "frozen": {}, "node": {"parent": 1}},
    ],
)
def test_one_spawn_equals_many_of_one(used, cells):
    before = used.snapshot()
    entity = used.spawn(**cells)
    expected = used.hash()
    used.restore(before)
    assert used.spawn_many(None, 1, **cells).tolist() == [entity]
    assert used.hash() == expected


@pytest.mark.parametrize(
    "cells", [{"health": {"hp": -1}}, {"health": {"hq": 1}}, {"health": 1}, {"helth": {}}]
)
def test_a_refused_spawn_leaves_nothing(used, cells):
    before, placed = used.hash(), used.query("transform")
    with pytest.raises(CellEngineError):
        used.spawn(transform={"x": 1.0}, **cells)
    assert (used.hash(), len(placed)) == (before, 1)
    assert used.cells_of(used.spawn()) == ()


@pytest.mark.parametrize("has_it", [False, True])
def test_one_add_equals_an_array_of_one_and_is_all_or_nothing(used, has_it):
    entity = used.spawn(**{"health": {"armor": 2}} if has_it else {})
    before, unchanged = used.snapshot(), used.hash()
    with pytest.raises(CellEngineError):
        used.add(entity, "health", hp=1, armor=256)
    assert used.hash() == unchanged
    used.add(entity, "health", hp=5)
    expected = used.hash()
    used.restore(before)
    used.add(np.array([entity]), "health", hp=5)
    assert used.hash() == expected != unchanged
