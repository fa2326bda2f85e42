"""One-way tiles, sight, costs and open edges, from text, maps and arrays, and as state of the world."""

import copy
import math

import numpy as np
import pytest

from cellengine import CellEngineError

LEGEND = {"solid": "#~", "one_way": "=", "opaque": "#*", "costs": {"*,": 3, "!": 0}}


def state(grid):
    one_way = grid.one_way_at(*grid.positions())
    return [
        each.tolist() for each in (grid.solid, one_way, grid.opaque, grid.costs, grid.explored)
    ], grid.checksum


def test_the_legend_says_what_stops_bodies_sight_and_routes(game):
    world = game.new_world()
    cell, grid = world.get(world.spawn(tile_grid={"rows": ".#~*=!,", **LEGEND}), "tile_grid"), world.grid
    (solid, one_way, opaque, costs, _), checksum = state(grid)
    assert (solid, one_way, opaque) == (
        [[0, 1, 1, 0, 0, 0, 0]],
        [[0, 0, 0, 0, 1, 0, 0]],
        [[0, 1, 0, 1, 0, 0, 0]],
    )
    assert costs == [[1, math.inf, math.inf, 3, 1, math.inf, 3]]
    assert grid.line_of_sight([2.1, 3.1], 0.5, [2.9, 3.9], 0.5).tolist() == [True, False]
    assert grid.ray([2.1, 3.1], 0.5, [2.9, 3.9], 0.5).tolist() == [0, math.inf]
    legend = cell.costs
    assert grid.checksum == checksum
    legend["."] = 2
    assert grid.cost_at(0, 0) == 2 and grid.checksum != checksum
    grid.set_solid([0, 1, 3], 0, [True, False, False])
    assert grid.opaque.tolist() == [[1, 0, 0, 1, 0, 0, 0]]


@pytest.mark.parametrize("edges", ["", "top", "left, bottom", "all"])
def test_rays_pass_open_edges_and_land_on_one_way_tiles(game, edges):
    rng, world = np.random.default_rng(len(edges)), game.new_world()
    tiles = rng.choice(list("......#="), (5, 6))
    world.spawn(tile_grid={"one_way": "=", "open_edges": edges})
    (grid := world.grid).set_tiles(tiles)
    start, end = rng.uniform(-1, 7, (2, 2, 150, 1)) * np.where(np.arange(150) < 30, 3, 1)[:, None]
    shares = np.linspace(0, 1, 4001)
    x, y = np.floor(start + (end - start) * shares).astype(int)
    sides = {"left": x < 0, "right": x > 5, "top": y < 0, "bottom": y > 4}
    kinds = np.where(np.any(list(sides.values()), 0), ".", tiles[y.clip(0, 4), x.clip(0, 5)])
    solid = np.any([kinds == "#", *(sides[name] for name in sides if name not in edges != "all")], 0)
    assert np.array_equal(grid.solid_at(x + 0.5, y + 0.5), solid)
    stops = solid | (kinds == "=") & (np.diff(y, prepend=y[:, :1]) > 0)
    expected = np.where(stops.any(1), shares[stops.argmax(1)], math.inf)
    assert np.allclose(grid.ray(*start, *end).ravel(), expected, atol=3e-4)
    assert np.array_equal(grid.line_of_sight(*start, *end).ravel(), ~solid.any(1))
    assert grid.path(0, 0, -1, 0) is None and grid.ray(1e140, 2, -1e140, 2) >= 0


def test_a_map_gives_them_by_properties(map_game):
    world = map_game().new_world()
    grid, cell, walls = world.grid, world.get(world.find("grid"), "tile_grid"), world.tiles("walls")
    assert not grid.solid_at(8, 99) and grid.solid_at(8, -1) and not grid.one_way_at(*grid.positions()).any()
    cell.cost_property, cell.opaque_property, cell.one_way_property = "cost", "dense", "ledge"
    walls.set([0, 1], 0, 3), walls.set(2, 0, 4)
    (solid, one_way, opaque, costs, _), _ = state(grid)
    assert (solid[0], one_way[0], opaque[0], opaque[1]) == ([0] * 4, [0, 0, 1, 0], [1, 1, 0, 0], [0] * 4)
    assert costs[:2] == [[4, 4, 2, 2], [2, math.inf, 2, 2]]
    grid.set_cost(8, 4, 9), grid.set_solid(40, 4), walls.set([0, 1, 2], 0, 0)
    assert grid.costs[0].tolist() == [9, 2, math.inf, 2] and state(copy.deepcopy(world).grid) == state(grid)
    cell.cost_property = "word"
    with pytest.raises(CellEngineError, match="not a cost"):
        state(grid)


def test_edits_are_state_however_they_are_interleaved(game, tmp_path):
    rng, world = np.random.default_rng(1), game.new_world()
    entity, grid = world.spawn(tile_grid=LEGEND), world.grid
    grid.set_tiles(rng.choice(list("..#~*="), (12, 12)))
    changes = [grid.set_solid, grid.set_one_way, grid.set_opaque, grid.set_cost, grid.explore]
    kept = [(world.snapshot(), state(grid), world.hash())]
    for turn in range(30):
        for _ in range(rng.choice([1, 3, 200])):
            rng.choice(changes)(*rng.uniform(0, 12, 2).tolist(), rng.integers(3).item())
        if turn % 5 == 0:
            snapshot, before, digest = kept[rng.integers(len(kept))]
            world.restore(snapshot)
            assert (state(grid), world.hash()) == (before, digest)
        elif turn % 5 == 1:
            world.save(tmp_path / "a.json")
            assert state(game.load_world(tmp_path / "a.json").grid) == state(grid)
        elif turn % 5 == 2:
            kept.append((world.snapshot(), state(grid), world.hash()))
        elif turn % 5 == 3:
            world.get(entity, "tile_grid").explored = ""
            assert not grid.explored.any()
    grid.set_solid(*grid.positions())
    world.despawn(entity)
    world.spawn(tile_grid={"rows": ".."})
    assert not grid.solid.any()


def test_a_loop_of_edits_writes_their_text_once(world_of):
    world = world_of(np.zeros((50, 50), bool))
    before, grid = len(world.store.strings.texts), world.grid
    for at in range(2000):
        grid.set_solid(at % 50, at // 50)
        assert grid.solid[at // 50, at % 50]
    assert world.get(world.find("grid"), "tile_grid").edits.count("[") == 2001
    assert len(world.store.strings.texts) == before + 1
    for size in (10**6, 3 * 10**6):  # Texts are renumbered while an edit is unwritten.
        grid.set_solid(0, 0, size > 10**6), grid.set_cost(0, 0, size // 10)
        world.get(world.find("grid"), "tile_grid").one_way = "x" * size
        grid.set_solid(1, 0, size > 10**6)
        assert world.hash() == copy.deepcopy(world).hash() and grid.solid[0, :2].all() == (size > 10**6)


def test_arrays_build_a_grid_and_change_a_region(game):
    world, walls = game.new_world(), np.ones((3, 4), bool)
    (grid := world.grid).set_tiles(walls, tile_size=2, costs=np.arange(12).reshape(3, 4))
    grid.set_solid(3, 3, False), grid.set_solid(7, 1, False), grid.explore(3, 3)
    grid.set_tiles([[1, 0], [2, 0]], at=(1, 1), legend=".#+", opaque=[[0, 1], [1, 0]])
    assert ["".join(row) for row in grid.characters] == ["####", "##.#", "#+.#"]
    assert grid.costs[1:, 1:3].tolist() == [[math.inf, 1], [1, 1]] and grid.cost_at(7, 1) == 3
    assert grid.opaque[1:, 1:3].tolist() == [[0, 1], [1, 0]] and np.array_equal(grid.find("+"), [[3], [5]])
    grid.set_tiles(["..", "#."], opaque=[[1, 0], [1, 0]])
    assert state(grid)[0] == [
        [[0, 0], [1, 0]],
        [[0, 0]] * 2,
        [[1, 0]] * 2,
        [[1, 1], [math.inf, 1]],
        [[0, 0]] * 2,
    ]
    before = world.hash()
    for tiles, options, cause in [
        ([[2]], {}, "2 is not a tile"),
        ([["ab"]], {}, "not a tile"),
        ([True], {}, "shape"),
        ([[0], [0, 1]], {}, "not all as long"),
        (walls, {"at": (0, 0)}, "do not fit"),
        (walls, {"costs": -1}, "-1 is not a cost"),
        (walls, {"opaque": [1]}, "shape"),
        (walls, {"tile_size": 1e300}, "tile_size"),
    ]:
        with pytest.raises(CellEngineError, match=cause):
            grid.set_tiles(tiles, **options)
    with pytest.raises(CellEngineError, match="nan is not a cost"):
        grid.set_cost([0, 1], 0, [2, math.nan])
    assert world.hash() == before


@pytest.mark.parametrize(
    ("before", "middle"),
    [
        ("pass", 0.5),
        ("self.spawn('cave', transform={'x': 7}, tile_grid={'costs': {'.': 2}})", 9),
        ("self.world.switch_scene('cave')", 2),
        ("self.world.switch_scene('empty')", 0.5),
    ],
)
def test_a_system_can_use_the_grid_that_it_has_just_built(make_game, before, middle):
    system = f"""
        from cellengine import System

        class Dig(System):
            def update_all(self):
                {before}
                grid = self.world.grid
                grid.set_tiles([[False, True, True]])
                grid.set_tiles([[False]], at=(1, 0))
                x, y = grid.find(".")
                grid.explore(x[0], y[0])
                self.spawn(None, velocity=dict(x=x[0]))
    """
    prefabs = {"prefabs/cave.yaml": "cells: {tile_grid: {tile_size: 4}}", "prefabs/empty.yaml": "cells: {}"}
    world = make_game(
        {"game.yaml": "name: t\nsystems: [Dig]", "systems/dig.py": system, **prefabs}
    ).new_world()
    world.step()
    assert world.grid.solid.tolist() == [[0, 0, 1]] and world.grid.explored.all()
    assert world.query("velocity").velocity.x.tolist() == [middle] == [world.grid.to_world(0, 0)[0]]


@pytest.mark.parametrize(
    ("fields", "cause"),
    [
        ({"open_edges": "up"}, "not a list of edges"),
        ({"costs": {".": "slow"}}, "has the cost"),
        ({"costs": [1]}, "not a mapping"),
        ({"explored": "[0,0,1,[99999999999],[1]]"}, "not what the grid wrote"),
        ({"cost_edits": "[0,0,1,[1],[-5]]"}, "not what the grid wrote"),
        ({"opaque_edits": "7"}, "not what the grid wrote"),
    ],
)
def test_a_bad_field_says_why(game, fields, cause):
    world = game.new_world()
    world.spawn(tile_grid={"rows": ".", **fields})
    with pytest.raises(CellEngineError, match=cause):
        world.grid.solid_at(0, 0)


@pytest.mark.parametrize("at", [None, (0, 0)])
def test_a_wall_that_was_given_no_cost_can_be_dug_through(world_of, at):
    grid = world_of(".#.\n...").grid
    grid.set_cost(1.5, 1.5, 0)
    grid.set_tiles(grid.solid, at, costs=grid.costs)
    assert grid.path(0.5, 0.5, 2.5, 0.5) is None
    grid.set_solid(1.5, 0.5, False)
    assert len(grid.path(0.5, 0.5, 2.5, 0.5)) == 3 and grid.costs[:, 1].tolist() == [1, float("inf")]
