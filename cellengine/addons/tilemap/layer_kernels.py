"""One tile of a layer: reading it, setting it, and where it lies in the world."""

from typing import NamedTuple

from cellengine.addons.tilemap import CHUNK
from cellengine.addons.tilemap.layout import LayerPlace, middle, tile_of
from cellengine.addons.tilemap.layout import whole_tile as whole_tile
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.declared import bool_1d, i64_1d, u32_2d
from cellengine.compiler.native.function import kernel

RECENT = 1024
"""How many of the latest changes `LayerTiles.changes` keeps."""


class LayerTiles(NamedTuple):
    """A layer's tiles, and what `set_tile` notes for whoever must follow them."""

    padded: u32_2d
    bounds: tuple[int, int, int, int]
    exists: bool_1d
    """For each number, whether it may be set."""
    unwritten: bool_1d
    """For each chunk, whether its cell is behind."""
    changes: i64_1d
    """A count, and then a ring of the indexes in `padded` that have changed."""


@kernel(inline=True)
def tile_at(layer: LayerTiles, x: int, y: int) -> int:
    """The number with its flips, or 0 outside the bounds."""
    left, top, width, height = layer.bounds
    return layer.padded[y - top, x - left] + 0 if left <= x < left + width and top <= y < top + height else 0


@kernel
def set_tile(layer: LayerTiles, x: int, y: int, number: int, flips: int) -> bool:
    """False, and no change, for a place outside the bounds or a number that is no tile."""
    left, top, width, height = layer.bounds
    known = 0 <= number < len(layer.exists) and layer.exists[number]
    if not (known and left <= x < left + width and top <= y < top + height):
        return False
    row, column, tile, across = y - top, x - left, number | flips if number else 0, layer.padded.shape[1]
    if layer.padded[row, column] != tile:
        layer.padded[row, column] = tile
        layer.unwritten[row // CHUNK * (across // CHUNK) + column // CHUNK] = True
        layer.changes[1 + layer.changes[0] % RECENT] = row * across + column
        layer.changes[0] += 1
    return True


@Question
def to_world(placed: LayerPlace, x: float, y: float) -> tuple[float, float]:
    return middle(placed, x, y)


@Question
def to_tile(placed: LayerPlace, x: float, y: float) -> tuple[int, int]:
    return tile_of(placed, x, y)
