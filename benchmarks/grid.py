"""The tile grid's kernels, beside the least that numpy could do for the same entities, and beside tcod."""

import itertools
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import tcod.constants
import tcod.map
import tcod.path
from numpy.typing import NDArray

import cellengine
from benchmarks.harness import GAMES, Row, Timed, race, require

SIDE, TILE, COUNT = 64, 32, 50_000


def rows() -> Iterator[Row]:
    yield from _crowd()
    yield from _sight()
    yield from _routes()


def _dungeon(width: int, height: int) -> tuple[cellengine.TileGrid, NDArray[np.bool_]]:
    solid = np.kron(np.random.default_rng(1).random((height // 2, width // 2)) < 0.12, np.ones((2, 2), bool))
    solid[:2, :2] = solid[-2:, -2:] = False
    grid = cellengine.load(GAMES / "walls").new_world().grid
    grid.set_tiles(solid)
    return grid, solid


def _sight() -> Iterator[Row]:
    grid, solid = _dungeon(80, 50)
    clear, viewers = ~solid, np.random.default_rng(2).choice(np.argwhere(~solid), 1000).tolist()

    def ours() -> list[NDArray[np.bool_]]:
        return [grid.field_of_view(column, row, 11.99) for row, column in viewers]

    def theirs() -> list[NDArray[np.bool_]]:
        symmetric = tcod.constants.FOV_SYMMETRIC_SHADOWCAST
        return [tcod.map.compute_fov(clear, (row, column), 12, True, symmetric) for row, column in viewers]

    # tcod's slopes have 32 bits, so it differs where a line grazes a corner.
    require(np.not_equal(ours(), theirs()).sum() < 0.005 * np.sum(ours()), "tcod sees the same")
    time, peer = race(Timed(ours), Timed(theirs))
    yield Row("1,000 fields of view of radius 12, 80 x 50 tiles", time, peer, "tcod", "ms")


def _routes() -> Iterator[Row]:
    grid, solid = _dungeon(256, 256)
    costs = np.where(solid, 0, np.random.default_rng(3).integers(1, 5, solid.shape)).astype(np.int32)
    grid.set_cost(*grid.positions(), costs)
    goals = itertools.cycle(np.argwhere(~solid)[:100].tolist())  # More than are cached.
    x, y = grid.positions()
    graph = tcod.path.SimpleGraph(cost=costs, cardinal=1, diagonal=0)

    def field() -> NDArray[np.float64]:
        return grid.flow(*next(goals)[::-1], diagonal=False).distance(x, y)  # type: ignore[no-any-return]

    def their_field() -> Any:
        distances = tcod.path.maxarray(solid.shape, np.int32)
        distances[0, 0] = 0
        return tcod.path.dijkstra2d(distances, costs, 1, 0, out=distances)

    def path() -> NDArray[np.float64]:
        return grid.path(0, 0, 255, 255, diagonal=False)  # type: ignore[no-any-return]

    def their_path() -> Any:
        finder = tcod.path.Pathfinder(graph)
        finder.add_root((0, 0))
        return finder.path_to((255, 255))

    least = their_field()[255, 255]
    require(
        grid.cost_at(*path()[1:].T).sum() == least == costs[*their_path()[1:].T].sum(), "paths are as cheap"
    )
    require(grid.flow(255, 255, diagonal=False).distance(0, 0) == least, "the field agrees")
    for name, pair in {
        "a whole flow field": (field, their_field),
        "a path across": (path, their_path),
    }.items():
        ours, peer = race(*(Timed(run, 3) for run in pair))
        yield Row(f"{name}, 256 x 256 tiles with costs", ours, peer, "tcod", "ms")


def _crowd() -> Iterator[Row]:
    rng = np.random.default_rng(1)
    solid = np.kron(rng.random((SIDE // 2, SIDE // 2)) < 0.12, np.ones((2, 2), bool))
    world = cellengine.load(GAMES / "walls").new_world()
    text = "\n".join(map("".join, np.where(solid, "#", ".").tolist()))
    world.spawn(tile_grid={"rows": text, "tile_size": TILE})
    grid = world.grid
    x, y = rng.choice(np.transpose(grid.find(".")), COUNT).T + rng.uniform(-12, 12, (2, COUNT))
    angle = rng.uniform(0, 2 * np.pi, COUNT)
    world.spawn_many(
        None,
        COUNT,
        transform={"x": x, "y": y},
        velocity={"x": 400 * np.cos(angle), "y": 400 * np.sin(angle)},
        collider={"radius": 2},
        grid_mover={"response": "bounce"},
    )
    at = world.query("transform", "grid_mover").transform
    field = grid.flow(x[0], y[0])
    cases: dict[str, Callable[[], object]] = {
        "GridMovement, bouncing": world.step,
        "flow field directions": lambda: field.direction(at.x, at.y),
        "lines of sight to one point": lambda: grid.line_of_sight(at.x, at.y, x[0], y[0]),
    }
    look_up = Timed(lambda: solid[(at.y / TILE).astype(int), (at.x / TILE).astype(int)], 3)
    for name, run in cases.items():
        ours, peer = race(Timed(run, 3), look_up)
        yield Row(f"{name}, {COUNT:,} entities", ours, peer, "numpy looking up their tiles", "ms")
    require(not grid.solid_at(at.x, at.y).any(), "nothing is in a wall")
