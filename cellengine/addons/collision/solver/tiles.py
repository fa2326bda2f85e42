"""Solid tiles as the solver sees them: one shape, repeated on a lattice."""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.collision.convex import convex_at, rounded_box, separation
from cellengine.addons.collision.solver.records import TILE, Box, NearWalls, Pair
from cellengine.compiler.native.declared import f64_1d, u8_2d
from cellengine.compiler.native.function import kernel, subroutine

BLOCKS, ONE_WAY = 3, 4
"""The bits of a tile that stop everything, and the one that stops only what comes down onto it."""
X, Y, COLUMN_X, COLUMN_Y, ROW_X, ROW_Y, ODD_COLUMN_Y, ODD_ROW_X, HALF_X, HALF_Y = range(10)
"""In `layout`: the centre of padded tile (0, 0), the steps to the next column and row, what is added in an
odd one, and half the size of the box round a tile.
"""
SKIN, WRAPS_X, WRAPS_Y, HULL = range(10, 14)
"""The overlap that counts as none, whether the tiles repeat, and a tile's hull. A count of 0 is a box."""
_FARTHEST = 2.0**40


class Tiles(NamedTuple):
    """`padded` has a border, which goes on for ever where the tiles do not repeat. It is empty if no grid."""

    padded: u8_2d
    layout: f64_1d


NO_TILES = Tiles(np.zeros((0, 0), np.uint8), np.zeros(HULL + 1))


@kernel(inline=True)
def _whole(value: float) -> int:
    return int(np.floor(min(max(value, -_FARTHEST), _FARTHEST)))


@kernel(inline=True)
def _fold(index: int, size: int, wraps: float) -> int:
    return (index - 1) % (size - 2) + 1 if wraps else min(max(index, 0), size - 1)


@kernel(inline=True)
def _index(tiles: Tiles, column: int, row: int) -> int:
    (height, width), layout = tiles.padded.shape, tiles.layout
    return int(_fold(row, height, layout[WRAPS_Y]) * width + _fold(column, width, layout[WRAPS_X]))


@kernel(inline=True)
def _centre(layout: f64_1d, column: int, row: int) -> Pair:
    return (
        layout[X] + column * layout[COLUMN_X] + row * layout[ROW_X] + (row & 1) * layout[ODD_ROW_X],
        layout[Y] + column * layout[COLUMN_Y] + row * layout[ROW_Y] + (column & 1) * layout[ODD_COLUMN_Y],
    )


@kernel(inline=True)
def _span(layout: f64_1d, box: Box) -> tuple[int, int, int, int]:
    """The first column and row of the tiles that a box may touch, and the last."""
    a, b, c, d = layout[COLUMN_X], layout[ROW_X], layout[COLUMN_Y], layout[ROW_Y]
    if not layout[HULL]:
        left, top, across, down = layout[X] - a / 2, layout[Y] - d / 2, 1 / a, 1 / d
        first = _whole((box[0] - left) * across), _whole((box[1] - top) * down)
        return first[0], first[1], _whole((box[2] - left) * across), _whole((box[3] - top) * down)
    x, y, area = (box[0] + box[2]) / 2 - layout[X], (box[1] + box[3]) / 2 - layout[Y], a * d - b * c
    wide = (box[2] - box[0]) / 2 + layout[HALF_X] + abs(layout[ODD_ROW_X])
    high = (box[3] - box[1]) / 2 + layout[HALF_Y] + abs(layout[ODD_COLUMN_Y])
    column, columns = (d * x - b * y) / area, (abs(d) * wide + abs(b) * high) / abs(area)
    row, rows = (a * y - c * x) / area, (abs(c) * wide + abs(a) * high) / abs(area)
    return _whole(column - columns) + 1, _whole(row - rows) + 1, _whole(column + columns), _whole(row + rows)


@kernel(inline=True)
def list_tiles(tiles: Tiles, box: Box, near: NearWalls, count: int) -> int:
    """Add the solid tiles that a box may touch to the first `count` of `near`. Returns the new count."""
    (height, width), layout, flat = tiles.padded.shape, tiles.layout, tiles.padded.ravel()
    left, top, right, bottom = _span(layout, box)
    for row in range(top, min(bottom, top + height + 64) + 1):
        line = _fold(row, height, layout[WRAPS_Y]) * width
        for column in range(left, min(right, left + width + 64) + 1):
            index = line + _fold(column, width, layout[WRAPS_X])
            if flat[index] & (BLOCKS | ONE_WAY) and count < len(near):
                wall = near[count]
                wall.x, wall.y = _centre(layout, column, row)
                wall.dx = wall.dy = wall.radius = 0.0
                wall.half_x, wall.half_y, wall.hull = (
                    layout[HALF_X],
                    layout[HALF_Y],
                    HULL * (layout[HULL] > 0),
                )
                wall.wall, wall.one_way = TILE - index, not flat[index] & BLOCKS
                count += 1
    return count


@kernel(inline=True)
def has_tiles(tiles: Tiles, box: Box, near: NearWalls) -> bool:
    """Whether `list_tiles` would find any. It may overwrite `near`."""
    (height, width), flat = tiles.padded.shape, tiles.padded.ravel()
    left, top, right, bottom = _span(tiles.layout, box)
    inside = (left > 0) & (top > 0) & (right < width - 1) & (bottom < height - 1)
    if not inside or (right - left | bottom - top) >> 1:
        return bool(list_tiles(tiles, box, near, 0) > 0)
    top, bottom = top * width, bottom * width
    found = flat[top + left] | flat[top + right] | flat[bottom + left] | flat[bottom + right]
    return bool(found & (BLOCKS | ONE_WAY))


def _tile_at(layout: f64_1d, x: float, y: float) -> tuple[int, int]:
    left, top, right, bottom = _span(layout, (x, y, x, y))
    best, found = math.inf, (left, top)
    for row in range(top, bottom + 1 if layout[HULL] else top):
        for column in range(left, right + 1):
            at_x, at_y = _centre(layout, column, row)
            apart = separation(
                rounded_box(layout, 0.0, 0.0, 0.0), convex_at(layout, HULL), x - at_x, y - at_y
            )[0]
            if apart < best:
                best, found = apart, (column, row)
    return found


@subroutine
def burying_tile(tiles: Tiles, x: float, y: float) -> int:
    """The index of the solid tile that a point is in, or -1."""
    column, row = _tile_at(tiles.layout, x, y)
    index = _index(tiles, column, row)
    return int(index) if tiles.padded.ravel()[index] & BLOCKS else -1


def nearest_open(tiles: Tiles, x: float, y: float) -> Pair:
    """The closest point in an open tile, or the same point if there is none."""
    (height, width), layout = tiles.padded.shape, tiles.layout
    column, row = _tile_at(layout, x, y)
    column = column if layout[WRAPS_X] else _fold(column, width, 0.0)
    row = row if layout[WRAPS_Y] else _fold(row, height, 0.0)
    wide = 0.0 if layout[HULL] else layout[HALF_X] - layout[SKIN]
    high = 0.0 if layout[HULL] else layout[HALF_Y] - layout[SKIN]
    best, found = math.inf, (x, y)
    for ring in range(max(height, width)):
        if (ring - 1) * min(layout[HALF_X], layout[HALF_Y]) > best:
            break
        for r in range(row - ring, row + ring + 1):
            for c in range(column - ring, column + ring + 1, 1 if abs(r - row) == ring else 2 * ring):
                if not tiles.padded.ravel()[_index(tiles, c, r)] & BLOCKS:
                    at_x, at_y = _centre(layout, c, r)
                    to_x, to_y = min(max(x, at_x - wide), at_x + wide), min(max(y, at_y - high), at_y + high)
                    gap = math.sqrt((to_x - x) * (to_x - x) + (to_y - y) * (to_y - y))
                    if gap < best:
                        best, found = gap, (to_x, to_y)
    return found
