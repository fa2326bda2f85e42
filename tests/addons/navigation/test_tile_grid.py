"""The grid follows its cells, whatever happens to them."""

import tracemalloc

import numpy as np
import pytest

from cellengine import CellEngineError

ISOMETRIC = "view: {projection: isometric, tile: [16, 8]}"
CHASE = {
    "game.yaml": "name: test\nstart: level\nsystems: [Chase, Drag, GridMovement]",
    "prefabs/level.yaml": {"cells": {"tile_grid": {"rows": "\n".join(["." * 12] * 12)}}},
    "systems/chase.py": """
        from cellengine import System

        class Chase(System):
            cells = ["transform", "velocity"]

            def update_all(self, transform, velocity):
                grid = self.world.grid
                grid.set_solid(*self.random(2) * 12, self.random() < 0.5)
                x, y = grid.flow(self.tick // 9 % 12, 6).direction(transform.x, transform.y)
                velocity.x, velocity.y = x * 20, y * 20

        class Drag(System):
            cells = ["velocity"]

            def update(self, velocity):
                velocity.x *= 0.9
    """,
}


def solid(grid):
    return sorted(map(tuple, np.argwhere(grid.solid)[:, ::-1].tolist()))


@pytest.mark.parametrize(("options", "size"), [((), (16, 8)), (("isometric", ISOMETRIC), (1, 1))])
def test_a_map_gives_the_tiles_and_their_place(map_game, options, size):
    world = map_game(*options).new_world()
    grid, walls = world.grid, world.tiles("walls")
    assert (solid(grid), grid.tile_size, grid.bounds) == ([(1, 1), (3, 2)], size, (0, 0, 4, 3))
    world.get(world.find("yard"), "transform").x = 100
    assert grid.to_world(1, 1) == walls.to_world(1, 1) and grid.solid_at(*walls.to_world(1, 1))
    cell = world.get(world.find("grid"), "tile_grid")
    cell.layers, cell.property = "walls", ""
    assert solid(grid) == [(1, 1), (2, 1)]
    cell.property = "word"
    with pytest.raises(CellEngineError, match="not true or false"):
        solid(grid)


def test_it_follows_tiles_edits_restores_and_loads(map_game, tmp_path):
    game = map_game()
    world = game.new_world()
    grid, start, digest = world.grid, world.snapshot(), world.hash()
    field, checksum = grid.flow(8, 4), grid.checksum
    assert field.distance(40, 4) == 32 and world.hash() == digest
    world.tiles("walls").set(1, 0, 2)
    assert field.distance(40, 4) == 64 and grid.checksum != checksum
    grid.set_solid([24, 56], 20, [True, False])
    assert field.distance(40, 4) == np.inf and solid(grid) == [(1, 0), (1, 1), (1, 2)]
    world.save(tmp_path / "a.json")
    loaded = game.load_world(tmp_path / "a.json")
    assert (solid(loaded.grid), loaded.grid.checksum) == (solid(grid), grid.checksum)
    world.restore(start)
    assert (field.distance(40, 4), grid.checksum) == (32, checksum)
    world.restore(loaded.snapshot())
    assert field.distance(40, 4) == np.inf
    grid.set_solid([24, 56], 20, [False, True])
    assert world.get(world.find("grid"), "tile_grid").edits == ""


def test_it_follows_the_text_and_the_entity(world_of):
    world = world_of(".#P")
    grid, entity = world.grid, world.find("grid")
    field = grid.flow(2.5, 0.5)
    assert np.array_equal(grid.find("P"), [[2.5], [0.5]]) and field.distance(0, 0) == np.inf
    world.query("tile_grid").tile_grid.solid = "x"
    assert field.distance(0, 0) == 2
    world.set_parent(entity, world.spawn(transform={"x": 1}))
    assert (field.distance(0, 0), field.distance(1, 0)) == (np.inf, 1)
    world.remove(entity, "transform")
    world.add(entity, "transform", x=-1)
    assert field.distance(0, 0) == 2
    world.despawn(entity)
    assert not grid and "absent" in repr(grid)
    with pytest.raises(CellEngineError, match="no entities with a tile_grid"):
        field.distance(0, 0)
    world.spawn(tile_grid={"rows": "é#", "solid": "é", "tile_size": 4})
    assert np.array_equal(grid.solid_tiles(), [[2], [2]])


def test_the_future_is_the_same_by_every_route(make_game, tmp_path, monkeypatch):
    def begin():
        world = make_game(CHASE).new_world()
        place = {"x": world.random(50) * 12, "y": world.random(50) * 12}
        world.spawn_many(None, 50, transform=place, velocity={}, collider={"radius": 0.3}, grid_mover={})
        world.step(30)
        return world

    world = begin()
    world.save(tmp_path / "a.json")
    middle = world.snapshot()
    world.step(30)
    expected, loaded = world.hash(), world.game.load_world(tmp_path / "a.json")
    world.restore(middle)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    for other in (world, loaded, begin()):
        other.step(30)
        assert other.hash() == expected


@pytest.mark.parametrize(
    ("cells", "cause"),
    [
        ({"tile_grid": {"rows": "..\n."}}, "row 2 has 1 tiles"),
        ({"tile_grid": {}}, "no tiles"),
        ({"tile_grid": {"rows": ".", "layers": "a"}}, "both"),
        ({"tile_grid": {"layers": "walls"}}, "no tile layer"),
        ({"tile_grid": {"rows": ".", "edits": "[[1], 2]"}}, "not a list of edits"),
        ({"tile_grid": {"rows": ".", "tile_size": 0}}, "do not run along"),
        ({"tile_grid": {"rows": "."}, "transform": {"rotation": 0.1}}, "do not run along"),
    ],
)
def test_a_bad_grid_says_why(game, cells, cause):
    world = game.new_world()
    world.spawn(**cells)
    with pytest.raises(CellEngineError, match=cause):
        world.step()


def test_bad_calls_change_nothing(world_of):
    world = world_of("...")
    before = world.hash()
    for x, y, cause in [
        ([0, 3], 0, "outside"),
        ("1", 0, "not a number"),
        ([0, 1], [0, 0, 0], "do not match"),
    ]:
        with pytest.raises(CellEngineError, match=cause):
            world.grid.set_solid(x, y)
    assert world.hash() == before


def test_check_finds_ragged_rows_and_a_missing_system(write_game, cli):
    folder = write_game({"prefabs/a.yaml": {"cells": {"tile_grid": {"rows": "..\n."}, "grid_mover": {}}}})
    result = cli("check", folder, "--json")
    assert result.status == 1
    found = result.json()
    assert "row 2" in found["problems"][0]["cause"] and "GridMovement" in found["warnings"][0]["fix"]


@pytest.mark.parametrize("layout", ["square", "hex_columns"])
@pytest.mark.parametrize("view", ["{}", "{projection: isometric, tile: [4, 2]}"])
def test_draw_grid_fills_exactly_the_solid_tiles(make_game, view, layout):
    game = make_game({"game.yaml": f"name: test\ndraw: [DrawGrid]\nview: {view}"})
    world = game.new_world()
    assert not len(world.draw())
    world.spawn(tile_grid={"rows": "#.\n.#\n#.", "tile_size": 20, "layout": layout})
    with game.open_renderer() as renderer:
        renderer.render(world.draw())
        pixels = renderer.pixels()
    corners = world.grid.corners * 0.7
    x, y = (axis[..., None] + corners[:, at] for at, axis in enumerate(world.grid.positions()))
    across, down = np.array(world.to_screen(x, y), int)
    assert np.array_equal(pixels[down, across, 0] > 0, world.grid.solid_at(x, y))


def test_single_edits_give_what_reading_the_cells_afresh_does(world_of):
    """The grid has several segments of the checksum, and `solid` is kept as well as dropped."""
    rng = np.random.default_rng(3)
    base = rng.random((300, 300)) < 0.2
    world, model, kept = world_of(base), base.copy(), []
    grid, checksums = world.grid, set()
    for step, (x, y) in enumerate(rng.choice([0, 1, 9, 10, 150, 231, 232, 299], (90, 2)).tolist()):
        model[y, x] ^= True
        grid.set_solid(x, y, model[y, x].item())
        checksums.add((grid.checksum, model.tobytes()))
        assert np.array_equal(grid.solid, model)
        kept += [(grid.solid[5:], model[5:].copy())] if step % 9 == 0 else []
    edits = [[x, y, int(model[y, x])] for y, x in np.argwhere(model != base).tolist()]
    assert world.get(world.find("grid"), "tile_grid").edits == str(edits).replace(" ", "")
    assert all(np.array_equal(*pair) for pair in kept)
    assert grid.checksum == world_of(model).grid.checksum and len(dict(checksums)) == len(checksums)


def test_a_small_grids_checksum_is_the_one_in_older_saves(world_of):
    assert world_of(".#\n..").grid.checksum == 26021538535943


def test_a_short_path_or_an_edit_takes_no_memory_by_the_grids_size(world_of):
    grid = world_of("\n".join(["." * 1000] * 1000)).grid

    def ask(x):
        grid.set_solid(x + 2, 500)
        assert len(grid.path(x, 500, x + 4, 500)) == 5 and grid.flow(x, 500).distance(x, 503) == 3
        assert grid.solid[500, x + 2] and grid.checksum

    ask(100)
    tracemalloc.start()
    ask(200)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 50_000


def test_edits_reach_saves_though_the_world_grows_or_is_restored_before_they_are_read(make_game, tmp_path):
    game = make_game({"prefabs/dot.yaml": "cells: {transform: {}}"})
    world = game.new_world()
    world.spawn(tile_grid={"rows": "....", "tile_size": 1})
    world.grid.set_solid(0.5, 0.5)
    world.spawn_many("dot", 5000)
    world.grid.set_solid(1.5, 0.5)
    snapshot = world.snapshot()
    world.grid.set_solid(2.5, 0.5)
    world.restore(snapshot)
    world.grid.set_solid(3.5, 0.5)
    world.save(tmp_path / "a.json")
    for each in world, game.load_world(tmp_path / "a.json"):
        assert each.grid.solid.tolist() == [[True, True, False, True]]
