"""Fields of view, by symmetric shadowcasting.

The lattice round the viewer is cut into four sectors, or six for hexagons. Each is scanned row by row,
outwards. An opaque tile is a piece of its row, one tile long. A clear tile is seen if the line to its centre
passes all those, so each of two sees the other or neither does. An opaque tile is seen if a line gets to any
part of it.
"""

import math

import numpy as np

from cellengine.addons.navigation.lattice import lattice_of, span, step_lengths, tile_at, to_lattice
from cellengine.addons.navigation.route_kernels import Routes, next_number
from cellengine.addons.navigation.terrain import (
    BORDER,
    OPAQUE,
    SIDE,
    Terrain,
    centre,
    is_plain,
    tile_of,
)
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, i32_1d, i64_2d
from cellengine.compiler.native.function import kernel, subroutine

Sector = tuple[int, int, int, int]
"""The step on the lattice from one row to the next, and that along a row."""
Beam = tuple[int, int, int, int]
"""The least and the greatest slope that is lit, each as a numerator and a denominator."""
_SECTORS = (
    *((1, 0, 0, 1), (-1, 0, 0, 1), (0, 1, 1, 0), (0, -1, 1, 0)),
    *((1, 0, -1, 1), (0, 1, -1, 0), (-1, 1, 0, -1), (-1, 0, 1, -1), (0, -1, 1, 0), (1, -1, 0, 1)),
)


def _sectors(terrain: Terrain) -> tuple[int, int, int]:
    """The range of _SECTORS that a layout has, and their least slope. The greatest is 1."""
    return (4, 10, 0) if terrain.layout[SIDE] else (0, 4, -1)


def _depth(terrain: Terrain, radius: float) -> int:
    """How many rows can be within a radius, or -1 for one that is negative or no number."""
    first, second, _ = step_lengths(terrain)
    rows = radius / min(first, second) * (1.16 if terrain.layout[SIDE] else 1 + 1e-6)
    return int(min(rows, terrain.padded.shape[0] + terrain.padded.shape[1])) if radius >= 0 else -1


@kernel(inline=True)
def _is_near(terrain: Terrain, i: int, j: int, radius: float) -> bool:
    first, second, _ = step_lengths(terrain)
    x, y = i * first, j * second
    return x * x + y * y + (x * y if terrain.layout[SIDE] else 0.0) <= radius * radius * (1 + 1e-6)


@kernel(inline=True)
def _past_halfway(terrain: Terrain, i: int, j: int) -> int:
    """By how many halves of a tile a move goes more than halfway round space."""
    (height, width), (x, y) = terrain.padded.shape, span(terrain, i, j)
    return int(max((abs(x) - width + 2) * terrain.wraps[0], (abs(y) - height + 2) * terrain.wraps[1]))


@subroutine
def _scan(
    routes: Routes,
    viewer: int,
    radius: float,
    sector: Sector,
    beam: Beam,
    depth: int,
    beams: i64_2d,
    count: int,
) -> int:
    """Add to the `count` tiles in `routes.found` those in a beam that are not there yet. Returns the count.

    `beams` has room for those of two rows.
    """
    terrain, seen, found = routes.terrain, routes.seen, routes.found
    marks, mark, plain, (i, j) = terrain.marks, seen[0], is_plain(terrain), lattice_of(terrain, viewer)
    (out_i, out_j, along_i, along_j), width, half = sector, terrain.padded.shape[1], len(beams) // 2
    beams[0], start, stop, along = beam, 0, 1, along_j * width + along_i
    for row in range(1, depth + 1):
        first = last = half - start
        line = viewer + row * (out_j * width + out_i)
        for at in range(start, stop):
            low, low_of, high, high_of = beams[at, 0], beams[at, 1], beams[at, 2], beams[at, 3]
            lit = False
            least = math.floor((2 * row * low + low_of) / (2 * low_of))
            for place in range(least, math.ceil((2 * row * high - high_of) / (2 * high_of)) + 1):
                u, v, beyond = row * out_i + place * along_i, row * out_j + place * along_j, 0
                tile = line + place * along
                if not plain:
                    beyond = _past_halfway(terrain, u, v)
                    tile = tile_at(terrain, i + u, j + v) if beyond < 4 else 0
                dark = marks[tile] & (OPAQUE | BORDER)
                shown = dark == OPAQUE or (
                    not dark and low * row <= place * low_of and place * high_of <= high * row
                )
                if shown and seen[tile] != mark and beyond <= 0 and _is_near(terrain, u, v, radius):
                    seen[tile], found[count], count = mark, tile, count + 1
                if dark:
                    if lit:
                        beams[last], last = (low, low_of, 2 * place - 1, 2 * row), last + 1
                    low, low_of = 2 * place + 1, 2 * row
                lit = not dark
            if lit:
                beams[last], last = (low, low_of, high, high_of), last + 1
        if first == last:
            break
        start, stop = first, last
    return count


@kernel(inline=True)
def _room(depth: int) -> Array:
    """Two beams in a row have a shadow between them that is a tile wide, or more."""
    return np.empty((4 * depth + 8, 4), np.int64)


@kernel
def visible(routes: Routes, xs: f64_1d, ys: f64_1d, radii: f64_1d) -> Array:
    """The tiles that any of the viewers sees. The array is good until `routes` is next used."""
    terrain, mark, count = routes.terrain, next_number(routes.seen), 0
    first, stop, slope = _sectors(terrain)
    for each in range(len(xs)):
        viewer, depth = tile_of(terrain, xs[each], ys[each]), _depth(terrain, radii[each])
        if not viewer or depth < 0:
            continue
        if routes.seen[viewer] != mark:
            routes.seen[viewer], routes.found[count], count = mark, viewer, count + 1
        beams = _room(depth)
        for sector in range(first, stop):
            count = _scan(
                routes, viewer, radii[each], _SECTORS[sector], (slope, 1, 1, 1), depth, beams, count
            )
    return routes.found[:count]


@kernel
def as_plane(terrain: Terrain, tiles: i32_1d) -> Array:
    """Whether each tile is among these, by row and column."""
    height, width = terrain.padded.shape
    plane = np.zeros((height - 2, width - 2), np.bool_)
    for tile in tiles:
        row = np.uint32(tile) // np.uint32(width)
        plane[row - 1, tile - row * width - 1] = True
    return plane


@kernel
def as_positions(terrain: Terrain, tiles: i32_1d) -> tuple[Array, Array]:
    xs, ys = np.empty(len(tiles)), np.empty(len(tiles))
    for i in range(len(tiles)):
        xs[i], ys[i] = centre(terrain, tiles[i])
    return xs, ys


@subroutine
def _sees(routes: Routes, viewer: int, target: int, i: int, j: int, radius: float) -> bool:
    """Scan only the beams that meet a target, which is (i, j) from the viewer."""
    first, stop, slope = _sectors(routes.terrain)
    mark = next_number(routes.seen)
    for number in range(first, stop):
        out_i, out_j, along_i, along_j = sector = _SECTORS[number]
        sign = out_i * along_j - out_j * along_i
        row, place = sign * (i * along_j - j * along_i), sign * (out_i * j - out_j * i)
        if row > 0 and slope * row <= place <= row:
            beam = max(2 * place - 1, 2 * row * slope), 2 * row, min(2 * place + 1, 2 * row), 2 * row
            _scan(routes, viewer, radius, sector, beam, row, np.empty((8, 4), np.int64), 0)
    return bool(routes.seen[target] == mark)


@Question
def can_see(routes: Routes, x: float, y: float, to_x: float, to_y: float, radius: float) -> bool:
    terrain = routes.terrain
    viewer, target = tile_of(terrain, x, y), tile_of(terrain, to_x, to_y)
    if not (viewer and target and radius >= 0) or viewer == target:
        return bool(viewer and target and radius >= 0)
    (height, width), (i, j), (across, down) = terrain.padded.shape, lattice_of(terrain, viewer), terrain.wraps
    row, column = divmod(target, width)
    for v in range(-down, down + 1):
        for u in range(-across, across + 1):
            to_i, to_j = to_lattice(terrain, column - 1 + u * (width - 2), row - 1 + v * (height - 2))
            near = (
                _is_near(terrain, to_i - i, to_j - j, radius)
                and _past_halfway(terrain, to_i - i, to_j - j) <= 0
            )
            if near and _sees(routes, viewer, target, to_i - i, to_j - j, radius):
                return True
    return False
