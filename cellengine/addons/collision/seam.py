"""Lets a broad phase see across the seam of a space that wraps, by giving it copies of what lies there."""

import math

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_2d
from cellengine.compiler.native.function import kernel
from cellengine.draw.scratch import Scratch


@kernel(inline=True)
def first_copy(low: float, high: float, period: float) -> tuple[float, bool]:
    """What to add to an interval so that it starts in the first period, and whether it then passes the end.

    One that does needs a second copy, a period back. Two intervals overlap on the circle if any copies do.
    """
    if not period > 0:
        return 0.0, False
    shift = -period * float(np.floor(low / period))
    return shift, high + shift >= period * (1 - 2.0**-30)


def across_seam(discs: Array, period: tuple[float, float], scratch: Scratch) -> Array:
    """Rows of x, y, radius and number, with copies that make every overlap across a seam a plain one."""
    out = scratch.array(4 * len(discs), discs.dtype, (4,))
    return out[: _copy_discs(discs, period, 4 * float(np.finfo(discs.dtype).eps), out)]


@kernel
def _copy_discs(discs: f32_2d, period: tuple[float, float], rounding: float, out: f32_2d) -> int:
    (width, height), count = period, 0
    for i in range(len(discs)):
        x, y, radius = 1.0 * discs[i, 0], 1.0 * discs[i, 1], 1.0 * discs[i, 2]
        radius += (radius + width + height) * rounding + (abs(x) + abs(y)) * 2.0**-50
        shift_x, twice_x = first_copy(x - radius, x + radius, width)
        shift_y, twice_y = first_copy(y - radius, y + radius, height)
        if 0 < width < 2 * radius or 0 < height < 2 * radius:  # Two copies may not include the nearest.
            x, y, radius, shift_x, shift_y, twice_x, twice_y = 0.0, 0.0, math.inf, 0.0, 0.0, False, False
        for down in range(1 + twice_y):
            for across in range(1 + twice_x):
                out[count, 0], out[count, 1] = x + shift_x - across * width, y + shift_y - down * height
                out[count, 2], out[count, 3] = radius, discs[i, 3]
                count += 1
    return count
