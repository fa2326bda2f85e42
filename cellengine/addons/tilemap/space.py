"""Where a map's pixels and tiles lie in the world, so that any view shows them as Tiled does."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap.layout import STAGGER_X, STAGGER_Y
from cellengine.addons.tilemap.tiled.model import TiledMap
from cellengine.draw.view import View


def from_pixels(view: View, pixels: NDArray[np.float64]) -> NDArray[np.float64]:
    """The world x and y that show at these pixels, which are the columns of `pixels`."""
    return np.array(view.unproject(pixels[0], pixels[1]))


def tile_axes(tiled: TiledMap, view: View) -> NDArray[np.float64]:
    """The matrix from grid coordinates to world units, relative to the layer."""
    return from_pixels(view, tiled.cell_axes)


def middles(tiled: TiledMap, columns: NDArray[Any], rows: NDArray[Any]) -> NDArray[np.float64]:
    """The x and y of tiles' middles, in pixels from their layer."""
    (a, b, c, d), (axis, odd, _), (left, top) = tiled.layout.axes, tiled.layout.stagger, tiled.layout.corner
    x = columns + 0.5 + ((rows & 1 == odd) / 2 if axis == STAGGER_Y else 0)
    y = rows + 0.5 + ((columns & 1 == odd) / 2 if axis == STAGGER_X else 0)
    return np.array([a * x + b * y + left, c * x + d * y + top])


def object_axes(tiled: TiledMap, view: View) -> NDArray[np.float64]:
    """The matrix from an object's position in Tiled to world units. Isometric maps measure both axes in tile
    heights.
    """
    if tiled.layout.stagger[0]:
        return from_pixels(view, np.eye(2))
    return tile_axes(tiled, view) / (tiled.tile_size[1] if tiled.isometric else np.array(tiled.tile_size))


def layer_position(view: View, x: float, y: float) -> dict[str, float]:
    """The transform fields for a layer's offset in pixels. The vertical part becomes z, if the view shows
    height.
    """
    (_, _, across), (_, _, down) = view.axes
    z = y / down if down else 0.0
    ground = view.unproject(x - across * z, 0.0 if down else y)
    return {"x": float(ground[0]) + 0.0, "y": float(ground[1]) + 0.0, "z": z + 0.0}
