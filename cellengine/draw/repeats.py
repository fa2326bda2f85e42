"""Where a camera sees copies of a space that wraps, so that what is on the seam shows on both sides."""

import math
from typing import NamedTuple

from cellengine.draw.camera import FittedCamera
from cellengine.draw.view import View

_MARGIN = 1e-5
"""What only touches the edge, such as a backdrop the size of the space, does not reach across it."""


class Repeat(NamedTuple):
    """One copy of the space: its shift, and a `lens` with which `cull` finds what shows of it."""

    x: float
    y: float
    lens: tuple[float, ...]
    whole: bool
    """Whether the camera scrolls into this copy. If not, only what overhangs into the space is wanted."""


def repeats(space: tuple[float, float, float, float], view: View, fitted: FittedCamera) -> list[Repeat]:
    """All but the space itself. Along an axis where the camera sees more than all of it, it shows once."""
    left, top, width, height = fitted.viewport
    xs, ys = view.unproject(*fitted.from_screen([left, left + width] * 2, [top] * 2 + [top + height] * 2))
    if not math.isfinite(xs.sum() + ys.sum()):
        return []
    low_x, high_x, across, scrolls_x = _window(float(xs.min()), float(xs.max()), space[0], space[2])
    low_y, high_y, down, scrolls_y = _window(float(ys.min()), float(ys.max()), space[1], space[3])
    (a, b, _), (c, d, _) = view.axes
    area, found = a * d - b * c, []
    for row in down:
        for column in across:
            x, y, whole = (
                column * space[2],
                row * space[3],
                (scrolls_x or not column) and (scrolls_y or not row),
            )
            lens = (
                d / area,
                -b / area,
                x - low_x,
                -c / area,
                a / area,
                y - low_y,
                high_x - low_x,
                high_y - low_y,
            )
            if row or column:
                found.append(Repeat(x, y, lens, whole))
    return found


def _window(low: float, high: float, start: float, period: float) -> tuple[float, float, range, bool]:
    """The stretch of one axis in which copies show, their numbers, and whether it is what the camera sees."""
    if not period:
        return low, high, range(1), True
    scrolls = high - low <= period * (1 + _MARGIN)
    if not scrolls:
        low, high = start + period * _MARGIN, start + period * (1 - _MARGIN)
    # A thing may overhang the space by half of it.
    first, last = math.ceil((low - start) / period - 1.5), math.floor((high - start) / period + 0.5)
    return low, high, range(first, last + 1), scrolls
