"""Offsets, distances and places in a space that may wrap. Python and compiled systems share these kernels."""

import math

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_2d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.wrapping import shortest, wrapped

Space = tuple[float, float, float, float]
"""What `wrap_of` gives."""


@kernel
def measure(x: float, y: float, to_x: float, to_y: float, space: Space) -> tuple[float, float, float]:
    """The shortest offset from one point to another, and its length."""
    dx, dy = shortest(to_x - x, space[2]), shortest(to_y - y, space[3])
    return dx, dy, math.sqrt(dx * dx + dy * dy)


@kernel
def inside(x: float, y: float, space: Space) -> tuple[float, float]:
    return wrapped(x, space[0], space[2]), wrapped(y, space[1], space[3])


@kernel
def measure_many(points: f64_2d, space: Space) -> Array:
    out = np.empty((3, len(points)))
    for i in range(len(points)):
        out[0, i], out[1, i], out[2, i] = measure(
            points[i, 0], points[i, 1], points[i, 2], points[i, 3], space
        )
    return out


@kernel
def inside_many(points: f64_2d, space: Space) -> Array:
    out = np.empty((2, len(points)))
    for i in range(len(points)):
        out[0, i], out[1, i] = inside(points[i, 0], points[i, 1], space)
    return out
