"""The steps from tile to tile, and the search for one shortest path.

The first four of the eight steps are straight, and each is followed or preceded by its opposite, so
`step ^ 1` leads back.
"""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.navigation.terrain import OUTSIDE, Terrain, middle, tile_of
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, i32_1d, u8_1d
from cellengine.compiler.native.function import kernel

Entry = tuple[float, float, float]
"""A tile that waits in A*: the length that it promises, the length so far negated, and the tile."""
ACROSS = 1, -1, 0, 0, 1, -1, 1, -1
DOWN = 0, 0, 1, -1, 1, -1, -1, 1
KIND = 0, 0, 1, 1, 2, 2, 2, 2
"""Which of a tile's width, height and diagonal each step is as long as."""
STRAIGHT, ANY_STEP = 15, 255
"""A bit for each step that is allowed, without diagonals and with them."""


class Routes(NamedTuple):
    """What a search writes to. Each has a number, so that nothing need be cleared for the next."""

    terrain: Terrain
    seen: i32_1d
    """For each tile, the last search that reached it. Tile 0 has the latest number."""
    length: f64_1d
    way: u8_1d


def new_routes(terrain: Terrain, old: Routes | None) -> Routes:
    size = terrain.padded.size
    if old and len(old.seen) == size:
        return old._replace(terrain=terrain)
    return Routes(terrain, np.zeros(size, np.int32), np.empty(size), np.empty(size, np.uint8))


@kernel(inline=True)
def can_step(solid: Array, width: int, tile: int, step: int) -> bool:
    """Whether a step stays within the bounds and cuts no solid tile's corner."""
    beside, below = tile + ACROSS[step], DOWN[step] * width
    return bool(solid[beside + below] != OUTSIDE and (step < 4 or not (solid[beside] or solid[tile + below])))


def step_costs(terrain: Terrain) -> tuple[float, float, float]:
    across, down = terrain.place[2:]
    return across, down, math.sqrt(across * across + down * down)


def _doubled(rows: Array) -> Array:
    """The same rows, with room for as many again."""
    larger = np.empty((2 * len(rows), *rows.shape[1:]), rows.dtype)
    larger[: len(rows)] = rows
    return larger


@kernel(inline=True)
def _entry(heap: Array, at: int) -> Entry:
    return heap[at, 0], heap[at, 1], heap[at, 2]


@kernel(inline=True)
def _rise(heap: Array, at: int, entry: Entry) -> None:
    """Put an entry into a binary heap, at the free place `at` or above it."""
    while at and entry < _entry(heap, (at - 1) // 2):
        heap[at], at = _entry(heap, (at - 1) // 2), (at - 1) // 2
    heap[at] = entry


@kernel(inline=True)
def _pop(heap: Array, count: int) -> Entry:
    """Take the least entry, which leaves `count`. The gap sinks, and the last entry fills it."""
    least, at = _entry(heap, 0), 0
    while 2 * at + 1 < count:
        child = 2 * at + 1
        if child + 1 < count and _entry(heap, child + 1) < _entry(heap, child):
            child += 1
        heap[at], at = _entry(heap, child), child
    _rise(heap, at, _entry(heap, count))
    return least


def _walked_back(routes: Routes, start: int, goal: int) -> Array:
    """The middles of the tiles of the path that a search has found."""
    way, width, count, tile = routes.way, routes.terrain.padded.shape[1], 1, goal
    while tile != start:
        count, tile = count + 1, tile - DOWN[way[tile]] * width - ACROSS[way[tile]]
    points, tile = np.empty((count, 2)), goal
    for i in range(count - 1, -1, -1):
        points[i] = middle(routes.terrain, tile % width - 1, tile // width - 1)
        if i:
            tile -= DOWN[way[tile]] * width + ACROSS[way[tile]]
    return points


@kernel(thorough=True)
def path(routes: Routes, x: float, y: float, to_x: float, to_y: float, allowed: int) -> Array | None:
    """A*. Returns a row of x and y for each tile."""
    terrain, seen, length, way = routes
    solid, width, costs = terrain.padded.ravel(), terrain.padded.shape[1], step_costs(terrain)
    start, goal = tile_of(terrain, x, y), tile_of(terrain, to_x, to_y)
    if not (start and goal):
        return None
    if seen[0] == 2**31 - 1:
        seen[:] = 0
    seen[0] += 1
    saved = costs[0] + costs[1] - costs[2] if allowed > STRAIGHT else 0.0
    mark, goal_row, goal_column = seen[0], goal // width, goal % width
    # Of two that promise the same, the one that has come farther is tried first.
    heap = np.empty((256, 3))
    heap[0], waiting = (0.0, 0.0, start), 1
    length[start], seen[start] = 0.0, mark
    while waiting:
        waiting -= 1
        _, behind, number = _pop(heap, waiting)
        tile = int(number)
        if -behind > length[tile]:
            continue
        if tile == goal:
            return _walked_back(routes, start, goal)
        if waiting + 8 > len(heap):
            heap = _doubled(heap)
        row, column = tile // width, tile % width
        for step in range(8):
            to, there = tile + DOWN[step] * width + ACROSS[step], costs[KIND[step]] - behind
            if (
                not allowed >> step & 1
                or (solid[to] and to != goal)
                or not can_step(solid, width, tile, step)
            ):
                continue
            # The same steps in another order may round differently, which is no shorter way.
            if seen[to] != mark or there < length[to] * (1 - 1e-12):
                length[to], way[to], seen[to] = there, step, mark
                dx, dy = abs(column + ACROSS[step] - goal_column), abs(row + DOWN[step] - goal_row)
                ahead = dx * costs[0] + dy * costs[1] - min(dx, dy) * saved
                _rise(heap, waiting, (there + ahead, -there, to))
                waiting += 1
    return None
