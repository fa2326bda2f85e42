"""Turns tiles into the columns of sprites: their pictures, frames, sizes, flips and offsets."""

import bisect
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import MAPS
from cellengine.addons.tilemap.tiled.model import TiledMap
from cellengine.addons.tilemap.tiled.pictures import MapPictures
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.assets import BaseAssets

Floats = NDArray[np.float64]
_SINE = math.sqrt(3) / 2
_TURNS = np.array([[[c, -s], [s, c]] for c, s in ((1, 0), (0.5, _SINE), (-0.5, _SINE), (-1, 0))])
"""By 0, 60, 120 and 180 degrees."""


@dataclass(frozen=True)
class Picture:
    """How one tile is drawn. `ends` has the millisecond at which each of its `frames` ends."""

    frames: tuple[str, ...]
    ends: tuple[int, ...]
    size: tuple[int, int]
    offset: tuple[int, int]
    keeps_aspect: bool
    layer_size: tuple[int, int]
    """The box that it fills in a tile layer."""
    alignment: tuple[float, float]
    """The point of its box that is at an object's position."""
    place_height: int
    """The height of a cell of its map's grid, in pixels."""
    hexagonal: bool

    def frame(self, milliseconds: int) -> str:
        if len(self.ends) == len(self.frames):
            milliseconds %= self.ends[-1]
        return self.frames[bisect.bisect_right(self.ends, milliseconds)]


def picture(tiled: TiledMap, file: str, index: int, local: int) -> Picture:
    """The Picture of tile `local` in the map's tileset number `index`. `file` is the map's name among the
    assets.
    """
    tileset = tiled.palette.tilesets[index]
    if fault := tileset.fault_of(local):
        raise CellEngineError(fault)
    region = tileset.region(local)
    assert region is not None
    steps = (tileset.tiles[local].frames if local in tileset.tiles else ()) or ((local, 0),)
    # As in Tiled, an animation stops at a frame with no duration.
    durations = list(itertools.takewhile(bool, (duration for _, duration in steps)))
    return Picture(
        tuple(f"{file}#{tiled.palette.name(index, frame)}" for frame, _ in steps[: len(durations) + 1]),
        tuple(itertools.accumulate(durations)),
        (region.width, region.height),
        tileset.offset,
        tileset.keeps_aspect,
        tiled.tile_size if tileset.grid_sized else (region.width, region.height),
        tileset.alignment or (0.5 if tiled.isometric else 0.0, 1.0),
        tiled.tile_size[1],
        tiled.hexagonal,
    )


def named_picture(assets: BaseAssets, name: str) -> Picture:
    """The Picture that a `tile_object.tile` value names. Raises CellEngineError."""
    return picture(*named_tile(assets, name))


def named_tile(assets: BaseAssets, name: str) -> tuple[TiledMap, str, int, int]:
    """The arguments of `picture` for such a value. Raises CellEngineError."""
    parts, part = assets.split(name, MAPS, "map") or (None, "")
    if not isinstance(parts, MapPictures):
        fix = 'Write "map.tmx#tileset/id". Other pictures go in a sprite.'
        raise error(f"{show(name)} is not a map's tile", fix, field="tile_object.tile")
    return parts.map, name[: -len(part) - 1], *parts.tile(part)


def table(pictures: Sequence[Picture], field: str) -> Floats:
    """A field of each picture, a row for each."""
    return np.array([getattr(each, field) for each in pictures], np.float64).reshape(len(pictures), -1)


def fit(
    pictures: Sequence[Picture], codes: NDArray[Any], corner: Floats, box: Floats, flips: NDArray[np.bool_]
) -> dict[str, Floats]:
    """The size, anchor and matrix that put each row's picture into a box, whose top left is at `corner`.

    `flips` has a column for each of a tile's FLAGS. The diagonal flip comes first, and keeps the box's
    bottom left corner where it is. A hexagon is turned last, about its middle.
    """
    size = table(pictures, "size")[codes]
    scale = box / size
    scale = np.where(table(pictures, "keeps_aspect")[codes], scale.min(1, keepdims=True), scale)
    hexagonal = table(pictures, "hexagonal")[codes] != 0
    turned = flips[:, 2:3] & ~hexagonal
    middle = corner + box / 2 + table(pictures, "offset")[codes] * scale + turned * np.diff(box) / 2
    signs = np.where(flips[:, :2], -1.0, 1.0)
    matrix = signs[:, :, None] * np.where(turned[:, :, None], np.eye(2)[::-1], np.eye(2))
    if (sixths := (flips[:, 2] + 2 * flips[:, 3]) * hexagonal[:, 0]).any():
        matrix = _TURNS[sixths] * signs[:, None, :] * hexagonal[:, :, None] + matrix * ~hexagonal[:, :, None]
    size *= scale
    # The matrix's inverse is its transpose.
    anchor = 0.5 - (matrix[:, 0] * middle[:, :1] + matrix[:, 1] * middle[:, 1:]) / size
    return dict(
        zip(("width", "height", "anchor_x", "anchor_y"), (*size.T, *anchor.T), strict=True), matrix=matrix
    )
