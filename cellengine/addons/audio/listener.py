"""How loud a place in the world is in each ear, by where the cameras show it."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f64_2d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.maths.trigonometry import cos_sin
from cellengine.core.errors import CellEngineError
from cellengine.draw.camera import Camera, fit
from cellengine.draw.plugin import scene_of, view_of

LOUDEST, INAUDIBLE = 100.0, 1e-4
NO_LISTENERS = np.zeros((0, 10))
_WIDEST_PAN = 0.8
"""A sound in one ear alone is unpleasant on headphones."""


def listeners_of(world: Any) -> NDArray[np.float64]:
    """A row for each camera that listens. Those are the largest, which leaves out a minimap.

    Four numbers take x, y, z and 1 to widths of the view right of its middle, and four more to widths below
    it. The last two are the camera's x and y.
    """
    try:
        cameras = scene_of(world).cameras()
    except CellEngineError:  # Drawing reports it.
        cameras = []
    view, rows, areas = view_of(world.game), [], [each.viewport[2] * each.viewport[3] for each in cameras]
    large = [each for each, area in zip(cameras, areas, strict=True) if 2 * area > max(areas)]
    for camera in large or [Camera()]:
        fitted, row = fit(camera, view, view.size), list[float]()
        width, height = max(fitted.viewport[2], 1), fitted.viewport[3]
        for (a, b, offset), middle in zip(fitted.affine, (width // 2, height // 2), strict=True):
            row += [(a * u + b * v) / width for u, v in zip(*view.axes, strict=True)]
            row.append((offset - middle) / width)
        rows.append((*row, camera.x, camera.y))
    return np.array(rows)


def locate(listeners: Array, x: float, y: float, z: float, reach: float) -> tuple[float, float]:
    """The level from 0 to 1 at which the nearest listener hears a place, and how far to its right that is.

    An x or y that is NaN is the camera's. `reach` is in widths of the view, and above 0.
    """
    nearest, side = reach * reach, 0.0
    for at in listeners:
        u, v = at[8] if math.isnan(x) else x, at[9] if math.isnan(y) else y
        across, down = at[0] * u + at[1] * v + at[2] * z + at[3], at[4] * u + at[5] * v + at[6] * z + at[7]
        if across * across + down * down < nearest:
            nearest, side = across * across + down * down, across
    if not nearest < reach * reach:
        return 0.0, 0.0
    level = cos_sin(math.sqrt(nearest) / reach * (math.pi / 2))[0]
    return (level * level) * (level * level), side


def pan(side: float) -> tuple[float, float]:
    """The left and right gains for a side that `locate` gave. The greater is 1."""
    if not side:
        return 1.0, 1.0
    left, right = cos_sin((max(min(2 * side, 1.0), -1.0) * _WIDEST_PAN + 1) * (math.pi / 4))
    return min(math.sqrt(2) * left, 1.0), min(math.sqrt(2) * right, 1.0)


def within(value: float, most: float) -> float:
    """From 0 to `most`, whatever a server or an overflow has put in a field."""
    return min(float(value), most) if value > 0 else 0.0


@kernel
def ear_gains(listeners: f64_2d, sounds: f64_2d, placed: bool_1d) -> Array:
    """The left and right gain of each sound. `sounds` has rows of x, y, z, range and volume."""
    gains = np.empty((len(placed), 2))
    for i in range(len(placed)):
        level, side = 1.0, 0.0
        if placed[i]:
            level, side = locate(listeners, sounds[0, i], sounds[1, i], sounds[2, i], sounds[3, i])
        (left, right), level = pan(side), level * within(sounds[4, i], LOUDEST)
        gains[i] = left * level, right * level
    return gains
