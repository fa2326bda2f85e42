"""A grid's tiles and their place in the world, and the kernels that ask about one tile.

A tile is its index in `Terrain.padded`, flattened. Columns and rows count from the grid's corner.
"""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.tilemap import layout
from cellengine.addons.tilemap.layout import LayerPlace, whole_tile
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, i64_1d, u8_1d, u8_2d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.core.store.random import GAMMA, LAST_SHIFT, ROUNDS
from cellengine.draw.arguments import FAR

Place = tuple[float, float, float, float]
"""The world x and y of the grid's corner, and a tile's width and height."""
SOLID, OUTSIDE, ONE_WAY = 1, 2, 4
"""What `Terrain.padded` holds, besides 0. ONE_WAY stops only what comes down onto its top."""
BLOCKS = SOLID | OUTSIDE
OPAQUE, BARRED, BORDER = 1, 2, 4
"""The bits of `Terrain.marks`: it blocks sight, no route passes through it, and it is outside the bounds."""
REVISION, COSTS, CHANGED, JOURNALED, CALLED, UNTIDY = range(6)
"""The words of `Terrain.counters`. Equal revisions mean equal walls and costs. COSTS is a hash of the costs,
and 0 if all are 1. CHANGED grows with any change of a tile. See `Editing` for the rest.
"""
AXIS, ODD, SIDE, STEPS, LENGTHS = 6, 7, 8, 9, 13
"""Places in `Terrain.layout`, which starts with the numbers of a `LayerPlace`. STEPS are the world x and y of
the lattice's two unit steps, and LENGTHS those of the two and of a diagonal. See `lattice.py`.
"""


class Terrain(NamedTuple):
    """`first` is the column and row of the top left tile, and `skin` the gap kept between mover and wall."""

    padded: u8_2d
    """What stops bodies. Its border is OUTSIDE, but 0 along an edge that is open or wraps."""
    place: Place
    first: tuple[int, int]
    skin: float
    counters: i64_1d
    square: int
    """1 if the tiles are upright rectangles. If not, only `layout` says where they are."""
    wraps: tuple[int, int]
    """1 if the columns, and if the rows, are taken modulo their number."""
    closed: int
    """1 if everything outside the bounds is solid."""
    marks: u8_1d
    costs: f64_1d
    """0 stands for 1, so that a grid without costs takes no memory for them."""
    layout: f64_1d


def mixed(key: int, number: int) -> int:
    """A 64-bit hash of two numbers."""
    bits = np.uint64(key) + np.uint64(number) * np.uint64(GAMMA)
    for shift, factor in ROUNDS:
        bits = (bits ^ bits >> shift) * np.uint64(factor)
    return int((bits ^ bits >> LAST_SHIFT).view(np.int64))


@kernel(inline=True)
def is_plain(terrain: Terrain) -> bool:
    """Whether a tile's neighbours are those beside it in `padded`."""
    return terrain.square > (terrain.wraps[0] | terrain.wraps[1])


def _placed(at: Array) -> LayerPlace:
    return LayerPlace((at[0], at[1], at[2], at[3]), (at[4], at[5]), (int(at[AXIS]), int(at[ODD]), at[SIDE]))


@subroutine
def _slanted_place(at: f64_1d, x: float, y: float) -> tuple[int, int]:
    return layout.tile_of(_placed(at), x, y)


@subroutine
def _slanted_middle(at: f64_1d, column: float, row: float) -> tuple[float, float]:
    return layout.middle(_placed(at), column, row)


def column_and_row(terrain: Terrain, x: float, y: float) -> tuple[int, int]:
    """Those that hold a position, whatever the bounds. Either is FAR if there is none."""
    if not terrain.square:
        return _slanted_place(terrain.layout, x, y)
    left, top, across, down = terrain.place
    return whole_tile(np.floor((x - left) / across)), whole_tile(np.floor((y - top) / down))


def middle(terrain: Terrain, column: float, row: float) -> tuple[float, float]:
    """The world position of a tile's centre."""
    if not terrain.square:
        return _slanted_middle(terrain.layout, column, row)
    left, top, across, down = terrain.place
    return (column + 0.5) * across + left, (row + 0.5) * down + top


@kernel(inline=True)
def wrap(terrain: Terrain, column: int, row: int) -> tuple[int, int]:
    height, width = terrain.padded.shape[0] - 2, terrain.padded.shape[1] - 2
    if terrain.wraps[0] and not 0 <= column < width and column != FAR:
        column %= width
    if terrain.wraps[1] and not 0 <= row < height and row != FAR:
        row %= height
    return column, row


def tile_in(terrain: Terrain, column: int, row: int) -> int:
    """Tile 0, which no step reaches, stands for everywhere outside."""
    (height, width), (column, row) = terrain.padded.shape, wrap(terrain, column, row)
    return (row + 1) * width + column + 1 if 0 <= column < width - 2 and 0 <= row < height - 2 else 0


def tile_or_border(terrain: Terrain, column: int, row: int) -> int:
    """Like `tile_in`, but outside it is the nearest tile of the border."""
    (height, width), (column, row) = terrain.padded.shape, wrap(terrain, column, row)
    return int(min(max(row + 1, 0), height - 1) * width + min(max(column + 1, 0), width - 1))


@kernel(inline=True)
def tile_of(terrain: Terrain, x: float, y: float) -> int:
    """The tile at a position, or 0."""
    (height, width), place = terrain.padded.shape, terrain.place
    column, row = (x - place[0]) / place[2], (y - place[1]) / place[3]
    if terrain.square and 0 <= column < width - 2 and 0 <= row < height - 2:
        return int((int(row) + 1) * width + int(column) + 1)
    return 0 if is_plain(terrain) else tile_in(terrain, *column_and_row(terrain, x, y))


@kernel(inline=True)
def _any_tile(terrain: Terrain, x: float, y: float) -> int:
    tile = tile_of(terrain, x, y)
    return tile if tile or terrain.closed else tile_or_border(terrain, *column_and_row(terrain, x, y))


def centre(terrain: Terrain, tile: int) -> tuple[float, float]:
    row, column = divmod(tile, terrain.padded.shape[1])
    return middle(terrain, column - 1, row - 1)


@kernel(inline=True)
def cost_of(terrain: Terrain, tile: int) -> float:
    """What a step onto a tile costs for each unit of its length. A route may end on a barred one."""
    cost = terrain.costs[tile]
    return float(cost) if cost and not terrain.marks[tile] & BARRED else 1.0


@Question
def locate(terrain: Terrain, x: float, y: float) -> int:
    return tile_of(terrain, x, y)


@Question
def solid_at(terrain: Terrain, x: float, y: float) -> bool:
    return bool(terrain.padded.ravel()[_any_tile(terrain, x, y)] & BLOCKS)


@Question
def one_way_at(terrain: Terrain, x: float, y: float) -> bool:
    return bool(terrain.padded.ravel()[tile_of(terrain, x, y)] & ONE_WAY)


@Question
def opaque_at(terrain: Terrain, x: float, y: float) -> bool:
    return bool(terrain.marks[_any_tile(terrain, x, y)] & OPAQUE)


@Question
def cost_at(terrain: Terrain, x: float, y: float) -> float:
    tile = tile_of(terrain, x, y)
    return math.inf if terrain.marks[tile] & BARRED else cost_of(terrain, tile)


@Question
def to_tile(terrain: Terrain, x: float, y: float) -> tuple[int, int]:
    column, row = wrap(terrain, *column_and_row(terrain, x, y))
    return column + (terrain.first[0] if column != FAR else 0), row + (terrain.first[1] if row != FAR else 0)


@Question
def to_world(terrain: Terrain, column: float, row: float) -> tuple[float, float]:
    return middle(terrain, column - terrain.first[0], row - terrain.first[1])


@kernel
def walls(terrain: Terrain, wall: int) -> tuple[Array, Array]:
    """The centres of the tiles that are SOLID, or ONE_WAY."""
    (height, width), count = terrain.padded.shape, 0
    for tile in terrain.padded.ravel():
        count += tile == wall
    xs, ys, count = np.empty(count), np.empty(count), 0
    for row in range(height - 2 if len(xs) else 0):
        for column in range(width - 2):
            if terrain.padded[row + 1, column + 1] == wall:
                xs[count], ys[count] = middle(terrain, column, row)
                count += 1
    return xs, ys


def corner_offset(at: Array, number: int) -> tuple[float, float]:
    """From a tile's centre to its corner 0 to 5, clockwise. `at` is a `Terrain.layout`.

    A tile with four sides has two of its corners twice.
    """
    ax, ay, bx, by, half = at[STEPS], at[STEPS + 1], at[STEPS + 2], at[STEPS + 3], 0.5 / (1 + at[SIDE])
    number = number if ax * by > ay * bx else (6 - number) % 6
    i = (half, -half, half - 1, -half, half, 1 - half)[number]
    j = (half, 1 - half, half, -half, half - 1, -half)[number]
    return i * ax + j * bx, i * ay + j * by
