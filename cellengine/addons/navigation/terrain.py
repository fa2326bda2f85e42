"""A grid's tiles and their place in the world, and the kernels that ask about one tile or change it.

A tile is its index in `Terrain.padded`, flattened.
"""

from typing import NamedTuple

import numpy as np

from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.layer_kernels import RECENT, whole_tile
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d, i64_2d, u8_1d, u8_2d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import peek
from cellengine.core.store.random import GAMMA, LAST_SHIFT, ROUNDS

Place = tuple[float, float, float, float]
"""The world x and y of the grid's corner, and a tile's width and height."""
OUTSIDE = NEITHER = 2
"""A tile of the border, and a layer's tile whose property is not true or false."""
REVISION, JOURNALED, CALLED, UNTIDY = range(4)
"""The words of `Terrain.counters`. Equal revisions mean equal tiles. See `Editing` for the rest."""
TILES, ACROSS, SOLIDITY, CHANGES, FOLLOWED = range(5)


class Terrain(NamedTuple):
    """`padded` is 1 where a tile is solid, with a border of OUTSIDE. `first` is the column and row of the top
    left tile, and `skin` the gap kept between a mover and a wall.
    """

    padded: u8_2d
    place: Place
    first: tuple[int, int]
    skin: float
    counters: i64_1d


class Editing(NamedTuple):
    """What changing a tile takes.

    `base` is the tiles before any `set_solid`. Since `tile_grid.edits` was last written, `set_solid` has been
    CALLED or not, and has changed the JOURNALED tiles, of which `journal` has the first. The grid is UNTIDY
    if that text is not just the tiles that differ from `base`.
    """

    terrain: Terrain
    base: u8_1d
    journal: i64_1d
    layers: i64_2d
    """For each layer: the address of its TILES, how many lie ACROSS, the address of each number's SOLIDITY,
    that of its CHANGES, and how many of those the grid has FOLLOWED.
    """


def new_terrain(padded: Array, place: Place, first: tuple[int, int], counters: Array) -> Terrain:
    (height, width), (left, top, across, down) = np.subtract(padded.shape, 2).tolist(), place
    # The skin exceeds f32 rounding anywhere on the grid, up to an eighth of a tile.
    extent, least = max(abs(left) + width * across, abs(top) + height * down), min(across, down)
    return Terrain(padded, place, first, min(max(least / 1024, extent / 2**22), least / 8), counters)


def mixed(key: int, number: int) -> int:
    """A 64-bit hash of two numbers."""
    bits = np.uint64(key) + np.uint64(number) * np.uint64(GAMMA)
    for shift, factor in ROUNDS:
        bits = (bits ^ bits >> shift) * np.uint64(factor)
    return int((bits ^ bits >> LAST_SHIFT).view(np.int64))


def tile_of(terrain: Terrain, x: float, y: float) -> int:
    """Tile 0, which no step reaches, stands for everywhere outside."""
    (height, width), place = terrain.padded.shape, terrain.place
    column, row = (x - place[0]) / place[2], (y - place[1]) / place[3]
    if not (0 <= column < width - 2 and 0 <= row < height - 2):
        return 0
    return int((int(row) + 1) * width + int(column) + 1)


def middle(terrain: Terrain, column: float, row: float) -> tuple[float, float]:
    """The world position of a tile's centre. Columns and rows count from the grid's corner."""
    left, top, across, down = terrain.place
    return (column + 0.5) * across + left, (row + 0.5) * down + top


@Question
def locate(terrain: Terrain, x: float, y: float) -> int:
    return tile_of(terrain, x, y)


@Question
def solid_at(terrain: Terrain, x: float, y: float) -> bool:
    return bool(terrain.padded.ravel()[tile_of(terrain, x, y)])


@Question
def to_tile(terrain: Terrain, x: float, y: float) -> tuple[int, int]:
    (left, top, across, down), (column, row) = terrain.place, terrain.first
    return whole_tile(np.floor((x - left) / across) + column), whole_tile(np.floor((y - top) / down) + row)


@Question
def to_world(terrain: Terrain, column: float, row: float) -> tuple[float, float]:
    return middle(terrain, column - terrain.first[0], row - terrain.first[1])


@kernel
def solid_tiles(terrain: Terrain) -> tuple[Array, Array]:
    (height, width), count = terrain.padded.shape, 0
    for tile in terrain.padded.ravel():
        count += tile == 1
    xs, ys, count = np.empty(count), np.empty(count), 0
    for row in range(height - 2):
        for column in range(width - 2):
            if terrain.padded[row + 1, column + 1]:
                xs[count], ys[count] = middle(terrain, column, row)
                count += 1
    return xs, ys


def _assign(padded: Array, counters: Array, tile: int, solid: bool) -> bool:
    """Whether that changed the tile."""
    if padded.ravel()[tile] == solid:
        return False
    padded.ravel()[tile] = solid
    counters[REVISION] ^= mixed(0, tile)
    return True


@kernel
def assign(padded: u8_2d, counters: i64_1d, tiles: i64_1d, solid: u8_1d) -> None:
    """Change tiles as the cells say, which is no edit."""
    for i in range(len(tiles)):
        _assign(padded, counters, tiles[i], solid[i] != 0)


@Question
def set_solid(editing: Editing, x: float, y: float, solid: float) -> bool:
    """False, and no change, for a position outside the grid."""
    tile, counters = tile_of(editing.terrain, x, y), editing.terrain.counters
    if not tile:
        return False
    counters[CALLED] = 1
    if _assign(editing.terrain.padded, counters, tile, solid != 0):
        if counters[JOURNALED] < len(editing.journal):
            editing.journal[counters[JOURNALED]] = tile
        counters[JOURNALED] += 1
    return True


@kernel(inline=False)
def follow_layers(editing: Editing) -> bool:
    """Take in the tiles that a compiled loop has set. False if that needs Python, as an edited tile does."""
    padded, counters, layers = editing.terrain.padded, editing.terrain.counters, editing.layers
    for layer in layers:
        count = peek(layer[CHANGES], 0)
        while layer[FOLLOWED] != count:
            at, solid = peek(layer[CHANGES], 1 + layer[FOLLOWED] % RECENT), 0
            tile = (at // layer[ACROSS] + 1) * padded.shape[1] + at % layer[ACROSS] + 1
            for each in layers:
                solid |= peek(
                    each[SOLIDITY] + (peek(each[TILES] + 4 * at, 0, np.uint32) & NUMBER), 0, np.uint8
                )
            if solid >= NEITHER or count - layer[FOLLOWED] > RECENT:
                return False
            if solid != editing.base[tile]:
                if counters[UNTIDY] or padded.ravel()[tile] != editing.base[tile]:
                    return False
                editing.base[tile] = solid
                _assign(padded, counters, tile, solid != 0)
            layer[FOLLOWED] += 1
    return True
