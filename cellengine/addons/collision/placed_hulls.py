"""Works out the corners of all polygons and capsules, except polygons that have not changed."""

import math
from typing import Annotated, Any, NamedTuple

import numpy as np

from cellengine.addons.collision import hulls
from cellengine.addons.collision.convex import HEADER, bounds, convex_at
from cellengine.addons.collision.hulls import POLYGON_SHAPE, Matrix, PointLists
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_1d, f64_1d, f64_3d, i64_1d, u8_1d
from cellengine.compiler.native.function import kernel

_SOURCE = np.dtype(
    [(name, np.float64) for name in ("a", "b", "c", "d", "width", "height")] + [("at", np.int64)]
)
"""A polygon's matrix, the size of the box round it, and where its record is. That is 0 if it has none."""


class PlacedHulls(NamedTuple):
    """The records, and what each was made from. `points` has a polygon's own points, laid out as `corners`.

    Nothing changes these arrays. A record is used again only if its sources are the same, bit for bit.
    """

    corners: f64_1d
    points: f32_1d
    sources: Annotated[Array, _SOURCE, 1]


NO_HULLS = PlacedHulls(np.zeros(0), np.zeros(0, np.float32), np.zeros(0, _SOURCE))


@kernel(inline=True)
def _changed_bits(first: float, second: float) -> int:
    return int(np.float64(first).view(np.int64) ^ np.float64(second).view(np.int64))


@kernel(inline=True)
def _is_unchanged(last: PlacedHulls, k: int, points: PointLists, slot: int, frame: Matrix) -> bool:
    """Whether the `k`th hull was this polygon."""
    count = hulls.point_count(points, slot)
    if k >= len(last.sources) or not last.sources[k].at or last.corners[last.sources[k].at] != count:
        return False
    source, first = last.sources[k], slot * points.stride + 1
    changed = _changed_bits(source.a, frame[0]) | _changed_bits(source.b, frame[1])
    changed |= _changed_bits(source.c, frame[2]) | _changed_bits(source.d, frame[3])
    at = source.at + HEADER
    for i in range(2 * count):
        now, then = np.float32(points.numbers[first + i]), np.float32(last.points[at + i])
        changed |= int(now.view(np.uint32) ^ then.view(np.uint32))
    return not changed


@kernel(inline=True)
def _frame(matrix: f64_3d, k: int) -> Matrix:
    return matrix[k, 0, 0], matrix[k, 0, 1], matrix[k, 1, 0], matrix[k, 1, 1]


@kernel
def place(
    rows: i64_1d,
    slots: i64_1d,
    kinds: u8_1d,
    points: PointLists,
    matrix: f64_3d,
    last: PlacedHulls,
    radius: f32_1d,
    width: f32_1d,
    height: f32_1d,
) -> tuple[Any, ...]:
    """The hulls, where each row's starts, and the slot of an unsound polygon or 0. Sizes are rewritten."""
    hull_at, same, used = np.zeros(len(kinds), np.int64), np.empty(len(rows), np.bool_), 1
    changed = len(rows) != len(last.sources)
    for k, row in enumerate(rows):
        polygon = kinds[row] == POLYGON_SHAPE
        same[k] = polygon and _is_unchanged(last, k, points, slots[k], _frame(matrix, k))
        if same[k]:
            width[row], height[row] = last.sources[k].width, last.sources[k].height
        elif polygon and hulls.fault_of(points, slots[k]):
            return last, hull_at, slots[k]
        hull_at[row], used = used, used + hulls.record_size(points, slots[k], kinds[row], _frame(matrix, k))
        changed |= not same[k]
    if not changed:
        return last, hull_at, 0
    corners, given, sources = np.zeros(used), np.empty(used, np.float32), np.empty(len(rows), _SOURCE)
    for k, row in enumerate(rows):
        frame, at, source, slot = _frame(matrix, k), hull_at[row], sources[k], slots[k]
        if same[k]:
            for i in range(hulls.record_size(points, slot, POLYGON_SHAPE, frame)):
                corners[at + i] = last.corners[last.sources[k].at + i]
        elif hulls.write_hull(points, slot, kinds[row], radius[row], height[row], frame, corners, at):
            left, top, right, bottom = bounds(convex_at(corners, at))
            # A little more, since these may be rounded to f32.
            width[row], height[row] = max(-left, right) * 2.000001, max(-top, bottom) * 2.000001
        else:
            hull_at[row], width[row] = 0, math.nan
        source.a, source.b, source.c, source.d = frame
        source.width, source.height = width[row], height[row]
        source.at = hull_at[row] if kinds[row] == POLYGON_SHAPE else 0
        for i in range(2 * hulls.point_count(points, slot) if source.at else 0):
            given[at + HEADER + i] = points.numbers[slot * points.stride + 1 + i]
    return PlacedHulls(corners, given, sources), hull_at, 0
