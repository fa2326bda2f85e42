"""Works out the corners of polygons and capsules in the world's axes, as the records that `convex` reads."""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.collision.convex import HEADER
from cellengine.compiler.native.declared import f32_1d, f64_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.polygon import FAULTS, polygon_fault
from cellengine.core.store.store import Store

CIRCLE_SHAPE, BOX_SHAPE, POLYGON_SHAPE, CAPSULE_SHAPE = range(4)
"""How `collider.shape` is stored. A game cannot change the order of a standard enum."""
Matrix = tuple[float, float, float, float]

_STEPS = 16
"""Each end of a stretched capsule is half an ellipse, which is followed in this many steps."""
_QUARTER = (
    *(1.0, 0.9807852804032304, 0.9238795325112867, 0.8314696123025452, 0.7071067811865476),
    *(0.5555702330196023, 0.3826834323650898, 0.19509032201612833, 0.0),
)
"""Cosines, written out so that they are the same on every platform."""
_COSINES = (*_QUARTER, *(-each for each in _QUARTER[-2::-1]))
_EVEN = 1e-6


class PointLists(NamedTuple):
    """The column `collider.points` as one flat array. A slot has `stride` numbers: a length, then pairs."""

    numbers: f32_1d
    stride: int


def point_lists(store: Store) -> PointLists:
    column = store.table("collider").columns.get("points")
    if column is None or not column.field.polygon:  # The game's own field has that name.
        return PointLists(np.zeros(1, np.float32), 0)
    return PointLists(column.readable.view(np.float32), column.field.dtype.itemsize // 4)


def polygon_error(store: Store, points: PointLists, slot: int) -> CellEngineError:
    """For points that became unsound one at a time, or that were never given."""
    cause, fix = FAULTS[fault_of(points, slot)]
    return error(f"entity {store.allocator.ids[slot]}'s collider: {cause}", fix, field="collider.points")


@kernel(inline=True)
def point_count(points: PointLists, slot: int) -> int:
    return int(np.float32(points.numbers[slot * points.stride]).view(np.uint32))


@kernel(inline=True)
def fault_of(points: PointLists, slot: int) -> int:
    return polygon_fault(points.numbers, slot * points.stride + 1, point_count(points, slot))


@kernel(inline=True)
def _is_even(matrix: Matrix) -> bool:
    """Whether a matrix keeps circles round."""
    a, b, c, d = matrix
    return abs(a * a + c * c - b * b - d * d) + abs(a * b + c * d) <= (a * a + c * c) * _EVEN


@kernel(inline=True)
def record_size(points: PointLists, slot: int, shape: int, matrix: Matrix) -> int:
    """The most numbers that `write_hull` writes."""
    if shape == POLYGON_SHAPE:
        return HEADER + 2 * point_count(points, slot)
    return HEADER + (4 if _is_even(matrix) else 4 * (_STEPS + 1))


def write_hull(
    points: PointLists,
    slot: int,
    shape: int,
    radius: float,
    height: float,
    matrix: Matrix,
    out: f64_1d,
    at: int,
) -> bool:
    """Write the record of a sound polygon or of a capsule. Returns whether it has a finite size."""
    a, b, c, d = matrix
    if shape == POLYGON_SHAPE:
        count, first = point_count(points, slot), slot * points.stride + 1
        out[at], out[at + 1] = count, 0.0
        for k in range(count):
            x, y = 1.0 * points.numbers[first + 2 * k], 1.0 * points.numbers[first + 2 * k + 1]
            out[at + HEADER + 2 * k], out[at + HEADER + 2 * k + 1] = a * x + b * y, c * x + d * y
    elif not (radius >= 0 and height >= 0):
        return False
    else:
        half = max(0.5 * height - radius, 0.0)
        if _is_even(matrix) or radius == 0:
            out[at], out[at + 1] = 2, radius * math.sqrt(a * a + c * c)
            out[at + 2], out[at + 3], out[at + 4], out[at + 5] = b * half, d * half, -b * half, -d * half
        else:
            _write_stretched(radius, half, matrix, out, at)
    total = 0.0
    for k in range(at + 1, at + HEADER + 2 * int(out[at])):
        total += abs(out[k])
    return total < 1e38


@kernel(inline=True)
def _write_stretched(radius: float, half: float, matrix: Matrix, out: f64_1d, at: int) -> None:
    """A capsule with elliptical ends: a polygon, rounded by as much as the ellipse's sharpest bend allows."""
    a, b, c, d = matrix
    area, squares = a * d - b * c, a * a + b * b + c * c + d * d
    longest = math.sqrt(0.5 * (squares + math.sqrt(max(squares * squares - 4 * area * area, 0.0))))
    rounding = radius * area * area / (longest * longest * longest)
    out[at], out[at + 1] = 2 * (_STEPS + 1), rounding
    for k in range(_STEPS + 1):
        cos, sin = _COSINES[k], _COSINES[abs(k - _STEPS // 2)]
        normal_x, normal_y = d * cos - c * sin, a * sin - b * cos
        inward = rounding / math.copysign(math.sqrt(normal_x**2 + normal_y**2), area) if rounding > 0 else 0.0
        x = radius * (a * cos + b * sin) - inward * normal_x + b * half
        y = radius * (c * cos + d * sin) - inward * normal_y + d * half
        near, far = at + HEADER + 2 * k, at + HEADER + 2 * (k + _STEPS + 1)
        out[near], out[near + 1], out[far], out[far + 1] = x, y, -x, -y
