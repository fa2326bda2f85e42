"""Reading and writing one entity's fields."""

import math

import numpy as np
import pytest

from cellengine import NO_ENTITY, CellEngineError, Color


@pytest.fixture
def entity(world):
    return world.spawn(transform={}, health={}, ai={})


def test_fields_read_as_python_values(world, entity):
    ai = world.get(entity, "ai")
    values = [ai.eid, ai.state, ai.target, ai.label, ai.angry, ai.cache, ai.slots[0][1], ai.tint]
    assert values == [entity, "patrol", NO_ENTITY, "nobody", False, 0, 0, (255, 255, 255, 255)]
    assert list(map(type, values)) == [int, str, int, str, bool, float, int, Color]
    assert repr(world.get(entity, "health")) == f"health(eid={entity}, hp=100, armor=0)"


@pytest.mark.parametrize(
    ("field", "value", "expected"),
    [
        ("transform.x", 0.1, float(np.float32(0.1))),
        ("transform.x", -math.inf, -math.inf),
        ("transform.x", np.int8(3), 3.0),
        ("health.hp", 7.0, 7),
        ("health.armor", np.float32(255), 255),
        ("ai.angry", np.True_, True),
        ("ai.target", None, NO_ENTITY),
        ("ai.state", np.str_("chase"), "chase"),
        ("ai.tint", "#f008", Color(255, 0, 0, 0x88)),
        ("ai.tint", [1, 2, 3], "#010203"),
        ("ai.slots", 3, [[3, 3], [3, 3]]),
        ("ai.slots", np.eye(2), [[1, 0], [0, 1]]),
        ("ai.bag", {"at": (1, np.float32(2))}, {"at": [1, 2.0]}),
    ],
)
def test_what_fits_is_stored(world, entity, field, value, expected):
    cell, name = field.split(".")
    setattr(world.get(entity, cell), name, value)
    assert getattr(world.get(entity, cell), name) == expected


@pytest.mark.parametrize(
    ("field", "value", "cause"),
    [
        ("transform.x", 1e39, "too large for f32"),
        ("transform.x", 10**400, "too large for f32"),
        ("transform.x", "1", "not a number"),
        ("transform.x", None, "not a number"),
        ("health.hp", 1.5, "not a whole number"),
        ("health.hp", math.nan, "not a whole number"),
        ("health.hp", -1, "holds 0 to 2147483647"),
        ("health.armor", 300, "holds 0 to 255"),
        ("ai.angry", 2, "not true or false"),
        ("ai.target", -1, "not an entity's id"),
        ("ai.state", "chace", 'Did you mean "chase"'),
        ("ai.label", 5, "not valid text"),
        ("ai.label", "\ud800", "not valid text"),
        ("ai.tint", "red", "not a colour"),
        ("ai.slots", [1, 2, 3], "shape"),
        ("ai.slots", [[1, 2], [3, -4]], "holds 0 to 65535"),
        ("ai.bag", {1: 2}, "must be text"),
        ("ai.bag", [math.nan], "cannot hold"),
    ],
)
def test_what_does_not_fit_raises_and_changes_nothing(world, entity, field, value, cause):
    cell, name = field.split(".")
    before = world.hash()
    for write in (
        lambda: setattr(world.get(entity, cell), name, value),
        lambda: world.add(entity, cell, **{name: value}),
        lambda: world.spawn(**{cell: {name: value}}),
    ):
        with pytest.raises(CellEngineError, match=cause) as caught:
            write()
        assert caught.value.problems[0].field == field
    assert world.hash() == before


def test_a_misspelt_field_raises_and_creates_nothing(world, entity):
    for holder in (world.get(entity, "transform"), world.query("transform").transform):
        with pytest.raises(CellEngineError, match=r'no field "scalex"\. Did you mean "scale_x"'):
            holder.scalex = 2
        assert not hasattr(holder, "scalex")
        with pytest.raises(AttributeError, match="read-only"):
            holder.eid = 2


def test_a_row_raises_once_its_cell_is_removed(world, entity):
    row = world.get(entity, "health")
    world.remove(entity, "health")
    with pytest.raises(CellEngineError, match='has no cell "health"'):
        row.hp += 1


def test_arrays_are_live_and_checked(world, entity):
    slots = world.get(entity, "ai").slots
    slots[0][-1] = 5
    slots[1, 0] = 6
    slots[1][1:] = [7]
    assert np.array_equal(world.get(entity, "ai").slots, [[0, 5], [6, 7]])
    with pytest.raises(CellEngineError, match="out of range"):
        slots[0][0] = -1
    with pytest.raises(IndexError, match=r"ai\.slots"):
        slots[2]
    with pytest.raises(ValueError, match="read-only"):
        np.asarray(slots)[0] = 1


def test_json_is_changed_in_place_and_never_shared(world):
    first, second = (world.get(entity, "ai") for entity in world.spawn_many(None, 2, ai={}))
    first.bag["items"].append(("sword", {"edge": 1}))
    second.bag["items"] += first.bag["items"]
    second.bag["items"][0][1]["edge"] = 2
    first.bag.setdefault("keys", []).extend("ab")
    assert first.bag == {"items": [["sword", {"edge": 1}]], "keys": ["a", "b"]}
    assert second.bag == {"items": [["sword", {"edge": 2}]]}
    with pytest.raises(CellEngineError, match="cannot hold"):
        first.bag["items"].append({1, 2})


def test_resources_and_cells_are_told_apart(world, entity):
    with pytest.raises(CellEngineError, match="is a resource, not a cell"):
        world.add(entity, "score")
    with pytest.raises(CellEngineError, match="is a cell, not a resource"):
        world.resource("health")
    with pytest.raises(CellEngineError, match='Did you mean "health"'):
        world.has(entity, "helth")
