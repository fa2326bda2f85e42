"""A grid's tiles and their place in the world, read from cells into arrays that never change."""

import hashlib
import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.navigation import route_kernels
from cellengine.addons.navigation.text import check_size, check_source, code_points, read_edits, read_rows
from cellengine.core.errors import error, show
from cellengine.core.world.world import BaseWorld

Place = tuple[float, float, float, float]
"""The world x and y of the grid's corner, and a tile's width and height."""
OUTSIDE = 2


class Terrain:
    """A grid's solid tiles, which never change.

    `padded` is 1 where a tile is solid, with a border of OUTSIDE. `first` is the column and row of the top
    left tile.
    """

    def __init__(self, solid: NDArray[np.bool_], place: Place, first: tuple[int, int]) -> None:
        self.solid, self.place, self.first = solid, place, first
        solid.flags.writeable = False
        (height, width), (left, top, across, down) = solid.shape, place
        self.padded = np.full((height + 2, width + 2), OUTSIDE, np.uint8)
        self.padded[1:-1, 1:-1] = solid
        # The gap kept between a mover and a wall. It exceeds f32 rounding anywhere on the grid, up to an
        # eighth of a tile.
        extent, least = max(abs(left) + width * across, abs(top) + height * down), min(across, down)
        self.skin = min(max(least / 1024, extent / 2**22), least / 8)

    def same_as(self, other: "Terrain") -> bool:
        return (self.place, self.first) == (other.place, other.first) and np.array_equal(
            self.solid, other.solid
        )

    @cached_property
    def sums(self) -> NDArray[np.int32]:
        """A summed-area table of the padded tiles that block, which tests any rectangle in constant time."""
        sums = np.zeros(np.add(self.padded.shape, 1), np.int32)
        sums[1:, 1:] = (self.padded != 0).cumsum(1, np.int32).cumsum(0, np.int32)
        return sums

    @cached_property
    def steps(self) -> NDArray[np.uint8]:
        steps = np.zeros(self.padded.size, np.uint8)
        route_kernels.find_steps(self.padded, steps)
        return steps

    @cached_property
    def checksum(self) -> int:
        content = repr((self.place, self.first, self.solid.shape)).encode() + self.padded.tobytes()
        return int.from_bytes(hashlib.blake2b(content, digest_size=6).digest())

    def locate(self, points: NDArray[np.float64]) -> NDArray[np.int64]:
        """Each point's index in `padded`, flattened. It is 0 outside the bounds."""
        tiles = np.empty(points.shape[1], np.int64)
        route_kernels.locate(self.padded, self.place, points, tiles)
        return tiles

    def middles(self, columns: Any, rows: Any) -> tuple[Any, Any]:
        """The world positions of tiles' centres. Columns and rows count from the grid's corner."""
        left, top, across, down = self.place
        return (columns + 0.5) * across + left, (rows + 0.5) * down + top


class GridSource:
    """What a `tile_grid` entity describes now. `base` is the tiles before any `set_solid`."""

    def __init__(self, world: BaseWorld, entity: int) -> None:
        self.entity, self.entities = entity, [entity]
        self.characters: NDArray[np.uint32] | None = None
        cell = world.get(entity, "tile_grid")
        check_source(cell.rows, cell.layers)
        first = 0, 0
        if cell.layers.strip():
            self.base, place, first = self._read_layers(world, cell)
        else:
            self.characters = read_rows(cell.rows)
            self.base = np.isin(self.characters, code_points(cell.solid))
            at = world.transforms(entity)
            place = _upright(at.x.item(), at.y.item(), (at.matrix[0] * cell.tile_size).ravel().tolist())
        columns, rows, values = read_edits(cell.edits)
        columns, rows, solid = columns - first[0], rows - first[1], self.base.copy()
        kept = (columns >= 0) & (columns < solid.shape[1]) & (rows >= 0) & (rows < solid.shape[0])
        solid[rows[kept], columns[kept]] = values[kept]
        self.terrain = Terrain(solid, place, first)

    def _read_layers(self, world: BaseWorld, cell: Any) -> tuple[NDArray[np.bool_], Place, tuple[int, int]]:
        masks, layouts = [], []
        for name in map(str.strip, cell.layers.split(",")):
            layer = world.services.own("tile_layers").find(name)
            self.entities.append(layer.entity)
            left, top, width, height = layer.bounds
            check_size(height, width)
            xs, ys = layer.to_world(np.add([-0.5, 0.5, -0.5], left), np.add([-0.5, -0.5, 0.5], top))
            (x, right, below), (y, beside, lower) = xs.tolist(), ys.tolist()
            layouts.append((layer.bounds, _upright(x, y, [right - x, below - x, beside - y, lower - y])))
            if layouts[-1] != layouts[0]:
                cause = f"the layer {show(name)} does not lie exactly on the first"
                raise error(cause, "Give them the same size and offset.", field="tile_grid.layers")
            places = layer.coordinates()
            values = layer.property_at(*places, cell.property, False) if cell.property else layer.get(*places)
            if values.dtype == object and any(isinstance(each, str | dict | list) for each in values.flat):
                cause = f"the tiles' property {show(cell.property)} is not true or false"
                raise error(cause, "Give it the type bool in Tiled.", field="tile_grid.property")
            masks.append(values.astype(np.bool_))
        return np.logical_or.reduce(masks), layouts[0][1], (left, top)


def _upright(x: float, y: float, axes: list[float]) -> Place:
    across, slant_x, slant_y, down = axes
    sound = math.isfinite(x + y + across + down) and min(across, down) > 1e-9
    if not (sound and abs(slant_x) + abs(slant_y) < 1e-9 * min(across, down)):
        fix = "Do not rotate or flip it, give tiles a size, and show a map in the view that it was made for."
        raise error(
            "the grid's columns and rows do not run along the world's x and y", fix, field="tile_grid"
        )
    return x + 0.0, y + 0.0, across, down
