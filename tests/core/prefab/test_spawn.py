"""Spawning prefabs, one at a time and in bulk."""

import numpy as np
import pytest

from cellengine import NO_ENTITY, CellEngineError

FILES = {
    "cells/aim.json": {
        "at": {"type": "entity"},
        "mode": {"type": "enum", "values": ["still", "track"]},
        "ammo": {"type": "u64", "shape": [2]},
        "notes": {"type": "json"},
    },
    "prefabs/turret.yaml": """
        cells: {transform: {y: 5}, aim: {at: barrel, notes: [1]}}
        children:
          - {name: barrel, cells: {transform: {x: 2}, aim: {at: .., mode: track}, sprite: {color: "#f00"}}}
          - {name: bolt, count: 3, offset: {transform: {x: 10}}, cells: {transform: {}}}
    """,
    "prefabs/rock.yaml": "cells: {transform: {x: 1, y: 2}, sprite: {texture: rock}}",
}


@pytest.fixture(scope="module")
def game(make_game):
    return make_game(FILES)


def test_each_instance_refers_to_its_own_nodes(game):
    world = game.new_world()
    for root, x in zip(
        world.spawn_many("turret", 3, transform={"x": [10, 20, 30]}), (10, 20, 30), strict=True
    ):
        barrel = world.find("barrel", under=root)
        assert (world.get(root, "aim").at, world.get(barrel, "aim").at) == (barrel, root)
        assert (world.get(barrel, "aim").mode, world.get(barrel, "sprite").color) == ("track", "#ff0000")
        assert (world.get(root, "aim").notes, world.get(barrel, "aim").notes) == ([1], None)
        assert world.world_position(world.find("bolt_2", under=root)) == (x + 20, 5, 0)
        assert world.get(root, "node").parent == NO_ENTITY


@pytest.mark.parametrize("prefab", [None, "rock", "turret"])
def test_spawn_many_equals_so_many_spawns(game, prefab):
    each = {
        "transform": {"x": np.array([0.1, 0.2, 0.3])},
        "aim": {"mode": ["track", "still", "track"], "ammo": [[1, 2**64 - 1], [3, 4.0], [5, 6]]},
        "sprite": {"color": ["#123", (1, 2, 3), "#456"], "texture": np.array(["a", "b", "a"])},
        "node": {"parent": [1, NO_ENTITY, 1]},
    }
    bulk, single = game.new_world(), game.new_world()
    for world in (bulk, single):
        world.despawn(world.spawn_many(None, 9)[1::2])
    ids = bulk.spawn_many(prefab, 3, **each, velocity={"y": 4})
    for n, entity in enumerate(ids):
        cells = {cell: {name: values[n] for name, values in fields.items()} for cell, fields in each.items()}
        assert single.spawn(prefab, **cells, velocity={"y": 4}) == entity
    assert bulk.hash() == single.hash()


def test_one_value_serves_all_even_where_it_is_a_list(game):
    world = game.new_world()
    world.spawn_many(None, 2, aim={"ammo": [7, 8], "notes": [1, 2]})
    world.spawn_many(None, 3, sprite={"color": (1, 2, 3)})
    world.spawn_many(None, 2, sprite={"color": np.array([[4, 5, 6], [7, 8, 9]])})
    aim = world.query("aim").aim
    assert (aim.ammo.tolist(), list(aim.notes)) == ([[7, 8]] * 2, [[1, 2]] * 2)
    assert world.query("sprite").sprite.color[:, 0].tolist() == [1, 1, 1, 4, 7]


@pytest.mark.parametrize(
    ("prefab", "count", "cells", "cause"),
    [
        ("turet", 2, {}, 'Did you mean "turret"'),
        ({"transform": {}}, 2, {}, "not a prefab's name"),
        (None, -1, {}, "not a number of entities"),
        (None, 2.0, {}, "not a number of entities"),
        (None, 2, {"transform": 3}, "not a dict"),
        (None, 2, {"transform": {"x": [1, 2, 3]}}, "3 values were given for 2"),
        (None, 2, {"transform": {"x": np.array([1, 1e39])}}, "too large"),
        (None, 2, {"transform": {"x": ["1", "2"]}}, "not a number"),
        (None, 2, {"transform": {"x": [[1], [2]]}}, "not a number"),
        (None, 2, {"sprite": {"layer": np.array([1, 1.5])}}, "not a whole number"),
        (None, 2, {"sprite": {"layer": np.array([1, 2**16])}}, "out of range"),
        (None, 2, {"aim": {"ammo": np.array([[1, 2], [3, -1]])}}, "out of range"),
        (None, 2, {"aim": {"ammo": np.full((2, 2), 2.0**64)}}, "out of range"),
        (None, 2, {"aim": {"ammo": [[1, 2], [3]]}}, "wrong shape"),
        (None, 2, {"aim": {"mode": ["still", "spin"]}}, "not one of its values"),
    ],
)
def test_a_mistake_spawns_nothing(game, prefab, count, cells, cause):
    world = game.new_world()
    with pytest.raises(CellEngineError, match=cause):
        world.spawn_many(prefab, count, **cells)
    assert world.hash() == game.new_world().hash()
