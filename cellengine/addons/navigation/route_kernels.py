"""The search from one tile: for a cheapest path, or for all that is within reach."""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.navigation.lattice import (
    ACROSS,
    DOWN,
    KIND,
    Size,
    Walker,
    beside,
    ends,
    exits,
    lattice_of,
    open_length,
    position_of,
    start_of,
    step_lengths,
    tile_steps,
    walker_of,
)
from cellengine.addons.navigation.terrain import COSTS, Terrain, cost_of, tile_of
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, i32_1d, i64_1d, u8_1d
from cellengine.compiler.native.function import kernel, subroutine

Entry = tuple[float, float, float]
"""A tile that waits in A*: the length that it promises, the length so far negated, and the tile."""


class Routes(NamedTuple):
    """What a search or a field of view writes to. Each has a number, so that nothing need be cleared."""

    terrain: Terrain
    seen: i32_1d
    """For each tile, the last search that reached it. Tile 0 has the latest number."""
    length: f64_1d
    way: u8_1d
    found: i32_1d
    """A list of tiles."""
    cheapest: i64_1d
    """The counter COSTS, and the bits of the least cost that the grid then had."""


def new_routes(terrain: Terrain, old: Routes | None) -> Routes:
    size, cheapest = terrain.padded.size, np.zeros(2, np.int64)
    if old and len(old.seen) == size:
        return old._replace(terrain=terrain, cheapest=cheapest)
    lists = np.zeros(size, np.int32), np.empty(size), np.empty(size, np.uint8), np.empty(size, np.int32)
    return Routes(terrain, *lists, cheapest)


def next_number(seen: Array) -> int:
    if seen[0] == 2**31 - 1:
        seen[:] = 0
    seen[0] += 1
    return int(seen[0])


@subroutine
def _least_cost(routes: Routes) -> float:
    terrain, known = routes.terrain, routes.cheapest
    if known[0] != terrain.counters[COSTS]:
        (height, width), least = terrain.padded.shape, math.inf
        for row in range(1, height - 1):
            for cost in terrain.costs[row * width + 1 : (row + 1) * width - 1]:
                least = min(least, cost or 1.0)
        known[0], known[1] = (
            terrain.counters[COSTS],
            np.float64(least if least < math.inf else 1).view(np.int64),
        )
    return float(np.int64(known[1]).view(np.float64))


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


@subroutine
def _search(routes: Routes, walker: Walker, start: int, goals: i64_1d, budget: float, lengths: Size) -> int:
    """A*. Returns the goal that it gets to, or 0.

    With no goals it lists the nodes within the budget in `routes.found`, and returns their number.
    """
    terrain, seen, length, way, found, _ = routes
    mark, weighted, count, allowed = next_number(seen), terrain.counters[COSTS] != 0, 0, walker.allowed
    goal = goals[0] if len(goals) else 0
    (goal_i, goal_j), slack = lattice_of(terrain, goal), 0.0
    least = (min(_least_cost(routes), cost_of(terrain, goal)) if weighted else 1.0) if goal else 0.0
    for other in goals[1:]:
        i, j = lattice_of(terrain, other)
        slack = max(slack, open_length(terrain, allowed, lengths, i - goal_i, j - goal_j))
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
        for each in goals:
            if tile == each:
                return tile
        if not goal:
            found[count], count = tile, count + 1
        if waiting + 8 > len(heap):
            heap = _doubled(heap)
        i, j = lattice_of(terrain, tile)
        legal, free = exits(terrain, walker, tile, i, j)
        for step in range(8):
            if not legal >> step & 1:
                continue
            to, cost = beside(terrain, tile, i, j, step), lengths[KIND[step]]
            there = (cost * cost_of(terrain, to) if weighted else cost) - behind
            if not (free >> step & 1 or to == goal) or there > budget:
                continue
            # The same steps in another order may round differently, which is no shorter way.
            if seen[to] != mark or there < length[to] * (1 - 1e-12):
                length[to], way[to], seen[to] = there, step, mark
                ahead = open_length(
                    terrain, allowed, lengths, i + ACROSS[step] - goal_i, j + DOWN[step] - goal_j
                )
                _rise(heap, waiting, (there + max(ahead - slack, 0.0) * least, -there, to))
                waiting += 1
    return count


def _before(routes: Routes, tile: int) -> int:
    return beside(routes.terrain, tile, *lattice_of(routes.terrain, tile), routes.way[tile] ^ 1)


@kernel
def route(
    routes: Routes, x: float, y: float, to_x: float, to_y: float, is_path: bool, diagonal: float, size: Size
) -> Array | None:
    """A row of x and y for each node of a path, or None if there is none.

    Unless `is_path`, `to_x` is a number of points, and the rows are the x, y and cost of the nodes in reach.
    One kernel does both, so that the search is compiled once.
    """
    terrain, walker = routes.terrain, walker_of(routes.terrain, diagonal, size)
    start = start_of(terrain, walker, x, y) if is_path or to_x >= 0 else 0
    goals = np.full(int(is_path), tile_of(terrain, to_x, to_y))
    if is_path and walker.large:
        goals = ends(terrain, walker, to_x, to_y).copy()
    if is_path and not (start and len(goals) and goals[0]):
        return None
    budget, lengths = (
        (math.inf, step_lengths(terrain)) if is_path else (to_x * (1 + 1e-9), tile_steps(terrain))
    )
    end = _search(routes, walker, start, goals, budget, lengths) if start else 0
    if not is_path:
        rows = np.empty((3, end))
        for i in range(end):
            rows[0, i], rows[1, i] = position_of(terrain, walker, routes.found[i])
            rows[2, i] = routes.length[routes.found[i]]
        return rows
    if not end:
        return None
    count = 1
    routes.found[0] = end
    while end != start:
        end = routes.found[count] = _before(routes, end)
        count += 1
    rows = np.empty((count, 2))
    for i in range(count):
        rows[i] = position_of(terrain, walker, routes.found[count - 1 - i])
    return rows
