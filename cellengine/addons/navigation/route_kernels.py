"""The native loops that find ways through a grid.

A tile is its index in `Terrain.padded`, flattened. The first four of the eight steps are straight, and each
is followed or preceded by its opposite, so `step ^ 1` leads back.
"""

import math
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, f64_2d, i32_1d, i64_1d, u8_1d, u8_2d
from cellengine.compiler.native.function import kernel

Place = tuple[float, float, float, float]
Entry = tuple[float, float, float]
"""A tile that waits in A*: the length that it promises, the length so far negated, and the tile."""
ACROSS = np.array([1, -1, 0, 0, 1, -1, 1, -1])
DOWN = np.array([0, 0, 1, -1, 1, -1, -1, 1])
KIND = np.array([0, 0, 1, 1, 2, 2, 2, 2])
"""Which of a tile's width, height and diagonal each step is as long as."""
ARRIVED, LOST = 8, 9


@kernel
def find_steps(padded: u8_2d, steps: u8_1d) -> None:
    """A bit for each step that stays within the bounds and cuts no solid tile's corner."""
    height, width = padded.shape
    for row in range(1, height - 1):
        for column in range(1, width - 1):
            bits = 0
            for step in range(8):
                x, y = column + ACROSS[step], row + DOWN[step]
                if padded[y, x] != 2 and (step < 4 or not (padded[row, x] or padded[y, column])):
                    bits |= 1 << step
            steps[row * width + column] = bits


def _tile(x: float, y: float, place: Place, height: int, width: int) -> int:
    """Tile 0, which no step reaches, stands for everywhere outside."""
    column, row = (x - place[0]) / place[2], (y - place[1]) / place[3]
    if not (0 <= column < width - 2 and 0 <= row < height - 2):
        return 0
    return (int(row) + 1) * width + int(column) + 1


@kernel
def locate(padded: u8_2d, place: Place, points: f64_2d, tiles: i64_1d) -> None:
    height, width = padded.shape
    for i in range(len(tiles)):
        tiles[i] = _tile(points[0, i], points[1, i], place, height, width)


@kernel(thorough=True)
def flood(
    padded: u8_2d,
    steps: u8_1d,
    allowed: int,
    place: Place,
    goals: i64_1d,
    length: f64_1d,
    way: u8_1d,
    goal: i32_1d,
) -> None:
    """Dijkstra's search from all goals at once. A solid tile is reached but, unless a goal, never left.

    Steps have only three lengths, and a plain queue for each stays sorted by itself, so no heap is needed.
    """
    solid, width = padded.ravel(), padded.shape[1]
    costs = np.array([place[2], place[3], math.sqrt(place[2] * place[2] + place[3] * place[3])])
    queues, keys = np.empty((3, len(solid) + 1), np.int32), np.empty((3, len(solid) + 1))
    heads, tails = np.zeros(3, np.int64), np.zeros(3, np.int64)
    for i in range(len(goals)):
        if goals[i] and length[goals[i]]:
            length[goals[i]], way[goals[i]], goal[goals[i]] = 0.0, ARRIVED, i
            queues[0, tails[0]], keys[0, tails[0]] = goals[i], 0.0
            tails[0] += 1
    while True:
        best, here = -1, np.inf
        for kind in range(3):
            if heads[kind] < tails[kind] and keys[kind, heads[kind]] < here:
                best, here = kind, keys[kind, heads[kind]]
        if best < 0:
            return
        tile = queues[best, heads[best]]
        heads[best] += 1
        if here > length[tile]:
            continue
        bits = steps[tile] & allowed
        for step in range(8):
            to, kind = tile + DOWN[step] * width + ACROSS[step], KIND[step]
            if bits >> step & 1 and here + costs[kind] < length[to]:
                length[to], way[to], goal[to] = here + costs[kind], step ^ 1, goal[tile]
                if not solid[to]:
                    queues[kind, tails[kind]], keys[kind, tails[kind]] = to, length[to]
                    tails[kind] += 1


@kernel
def steer(padded: u8_2d, place: Place, way: u8_1d, goal: i32_1d, goals: f64_2d, points: f64_2d) -> None:
    """Replace each point with the unit vector to the middle of its next tile, or in the last to the goal."""
    height, width = padded.shape
    for i in range(points.shape[1]):
        x, y = points[0, i], points[1, i]
        tile = _tile(x, y, place, height, width)
        step, dx, dy = way[tile], 0.0, 0.0
        if step == ARRIVED:
            dx, dy = goals[0, goal[tile]] - x, goals[1, goal[tile]] - y
        elif step != LOST:
            dx = (int((x - place[0]) / place[2]) + ACROSS[step] + 0.5) * place[2] + place[0] - x
            dy = (int((y - place[1]) / place[3]) + DOWN[step] + 0.5) * place[3] + place[1] - y
        size = math.sqrt(dx * dx + dy * dy)
        scale = 1 / size if size else 0.0
        points[0, i], points[1, i] = dx * scale, dy * scale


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


@kernel
def search(padded: u8_2d, steps: u8_1d, allowed: int, place: Place, starts: i64_1d, goals: i64_1d) -> Any:
    """A* for each pair. Returns the tiles of all paths, each from its goal back, and where each path ends."""
    solid, width = padded.ravel(), padded.shape[1]
    diagonal = math.sqrt(place[2] * place[2] + place[3] * place[3])
    costs = np.array([place[2], place[3], diagonal])
    saved = place[2] + place[3] - diagonal if allowed > 15 else 0.0
    length, way = np.empty(len(solid)), np.empty(len(solid), np.uint8)
    # The last pair that reached each tile, so that nothing need be cleared between pairs.
    seen = np.zeros(len(solid), np.int32)
    tiles, count, ends = np.empty(256, np.int64), 0, np.empty(len(starts), np.int64)
    heap = np.empty((256, 3))
    for i in range(len(starts)):
        start, goal, mark = starts[i], goals[i], i + 1
        goal_row, goal_column = goal // width, goal % width
        # Of two that promise the same, the one that has come farther is tried first.
        heap[0], waiting = (0.0, 0.0, start), 1
        length[start], seen[start] = 0.0, mark
        while start and goal and waiting:
            waiting -= 1
            _, behind, number = _pop(heap, waiting)
            tile = int(number)
            if -behind > length[tile]:
                continue
            if tile == goal:
                while True:
                    if count == len(tiles):
                        tiles = _doubled(tiles)
                    tiles[count], count = tile, count + 1
                    if tile == start:
                        break
                    tile -= DOWN[way[tile]] * width + ACROSS[way[tile]]
                break
            if waiting + 8 > len(heap):
                heap = _doubled(heap)
            bits, row, column = steps[tile] & allowed, tile // width, tile % width
            for step in range(8):
                to, there = tile + DOWN[step] * width + ACROSS[step], costs[KIND[step]] - behind
                if not bits >> step & 1 or (solid[to] and to != goal):
                    continue
                # The same steps in another order may round differently, which is no shorter way.
                if seen[to] != mark or there < length[to] * (1 - 1e-12):
                    length[to], way[to], seen[to] = there, step, mark
                    dx, dy = abs(column + ACROSS[step] - goal_column), abs(row + DOWN[step] - goal_row)
                    ahead = dx * place[2] + dy * place[3] - min(dx, dy) * saved
                    _rise(heap, waiting, (there + ahead, -there, to))
                    waiting += 1
        ends[i] = count
    return tiles[:count], ends
