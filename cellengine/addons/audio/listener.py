"""How loud a place in the world is in each ear, by where the cameras show it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError
from cellengine.draw.camera import Camera, fit
from cellengine.draw.plugin import scene_of, view_of

Numbers = NDArray[np.float64]
_WIDEST_PAN = 0.8
"""A sound in one ear alone is unpleasant on headphones."""


def ear_gains(world: Any, x: Numbers, y: Numbers, z: Numbers, reach: Numbers) -> Numbers:
    """Rows of left and right gains, which are 1 in the middle of the picture.

    An x or y that is NaN is the camera's. `reach` is in widths of the view, and above 0. On a split screen,
    a sound is as the nearest camera hears it.
    """
    view, best = view_of(world.game), np.zeros((len(x), 2))
    for camera in _listening_cameras(world):
        fitted = fit(camera, view, view.size)
        left, top, width, height = fitted.viewport
        at = np.where(np.isnan(x), camera.x, x), np.where(np.isnan(y), camera.y, y)
        with np.errstate(all="ignore"):
            across, down = fitted.to_screen(*view.project(*at, z))
            across, down = (across - (left + width // 2)) / width, (down - (top + height // 2)) / width
            # NaN and infinity are out of earshot.
            level = np.cos(np.fmin(np.hypot(across, down) / reach, 1) * (math.pi / 2)) ** 4
        angle = (np.fmax(np.fmin(2 * across, 1), -1) * _WIDEST_PAN + 1) * (math.pi / 4)
        gains = np.minimum(math.sqrt(2) * np.array([np.cos(angle), np.sin(angle)]), 1).T * level[:, None]
        louder = np.maximum(*gains.T) > np.maximum(*best.T)
        best = np.where(louder[:, None], gains, best)
    return best


def _listening_cameras(world: Any) -> list[Camera]:
    """The largest ones, which leaves out a minimap."""
    try:
        cameras = scene_of(world).cameras()
    except CellEngineError:  # Drawing reports it.
        cameras = []
    areas = [each.viewport[2] * each.viewport[3] for each in cameras]
    return [each for each, area in zip(cameras, areas, strict=True) if 2 * area > max(areas)] or [Camera()]
