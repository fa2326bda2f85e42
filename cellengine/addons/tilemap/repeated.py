"""An image layer that repeats without end: each camera gets as many copies as cover what it sees."""

import functools
import math

import numpy as np

from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw import Camera, Run, StaticSprites, View
from cellengine.draw.assets import BaseAssets
from cellengine.draw.camera import FittedCamera
from cellengine.draw.static import StaticCall

_MOST = 1024
"""The most copies along one axis. A camera would see the end only when zoomed out until the
image is a speck.
"""


@dataclass(frozen=True)
class LayerImage:
    """An image layer's picture, as a cache key. `matrix` is the layer's transform, row by row."""

    texture: str
    size: tuple[int, int]
    color: tuple[int, ...]
    matrix: tuple[float, ...]
    view: View


@functools.lru_cache(64)
def copies(image: LayerImage, across: int, down: int) -> StaticSprites:
    matrix = np.reshape(image.matrix, (2, 2))
    pixels = matrix @ (np.mgrid[:across, :down].reshape(2, -1) * np.reshape(image.size, (2, 1)))
    x, y = image.view.unproject(pixels[0], pixels[1])
    return StaticSprites(
        x, y, texture=image.texture, color=image.color, anchor_x=0, anchor_y=0, matrix=matrix
    )


@dataclass(frozen=True, eq=False)
class RepeatedImage(StaticCall):
    image: LayerImage
    repeat: tuple[bool, bool]

    def run(self, view: View, assets: BaseAssets, camera: Camera, fitted: FittedCamera) -> Run | None:
        sides = np.reshape(self.image.matrix, (2, 2)) * self.image.size
        left, top, width, height = fitted.viewport
        seen = np.array(fitted.from_screen([left, left + width] * 2, [top] * 2 + [top + height] * 2))
        origin = np.array(view.project(*self.position)) + np.subtract(1, self.parallax) * fitted.centre
        if not (abs(np.linalg.det(sides)) > 1e-9 and np.isfinite(origin).all()):
            return None
        corners = np.linalg.solve(sides, seen - origin[:, None])
        first, counts = np.zeros(2), [1, 1]
        for axis in np.flatnonzero(self.repeat).tolist():
            # The count depends only on the visible span, so scrolling reuses the batch. The extra copies
            # allow for snapping.
            counts[axis] = min(math.ceil(np.ptp(corners[axis])) + 3, _MOST)
            first[axis] = math.floor(corners[axis].mean() - (counts[axis] - 1) / 2)
        shift = view.unproject(*(sides @ first))
        x, y, z = self.position
        position = x + float(shift[0]), y + float(shift[1]), z
        shown = StaticCall(
            copies(self.image, *counts), position, self.layer, self.parallax, self.opacity, self.blend
        )
        return shown.run(view, assets, camera, fitted)
