"""Lists in `found` the colliders of the grid that a query may touch.

Each function returns how many, and whether all are sure to touch it. A count of -1 declines a query that
would cost far more than its answers.
"""

from typing import Any

import numpy as np

from cellengine.addons.collision import narrow
from cellengine.addons.collision.index.buckets import whole
from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.state import State, part
from cellengine.addons.collision.index.vectors import (
    LANES,
    copy_chosen,
    count_bits,
    in_box,
    in_circles,
    other_than,
)
from cellengine.addons.collision.narrow import CIRCLE, Four
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import prefetch

_ROUNDING = 2.0**-20
"""A distance between f32s is right to within this fraction of their sizes."""


@kernel(inline=True)
def circles(state: State, x: float, y: float, radius: float) -> Four:
    """In units of cells: the centre, and the distances within which a collider may touch, and surely does."""
    scale, reach = state.scale, state.reach * (1.4143 if state.has_boxes else 1.0)
    x, y, outer = x * scale, y * scale, (radius + reach) * scale
    error = (abs(x) + abs(y) + (outer + 1)) * _ROUNDING
    return x, y, outer + error, (radius + state.least_radius) * scale - error


@kernel(inline=True)
def _narrowed(area: Four) -> Any:
    x, y, outer, inner = area
    return np.float32(x), np.float32(y), np.float32(outer * outer), np.float32(inner * abs(inner))


@kernel(inline=True)
def _test(state: State, bucket: int, held: int, circular: bool, area: Any, skipped: int) -> tuple[int, int]:
    """A bit for each of a bucket's colliders that may touch, and one for each of those that may not."""
    centres, at = part(state, "centres"), 2 * LANES * bucket
    near, sure = in_circles(centres, at, area) if circular else (in_box(centres, at, area), 0)
    near &= other_than(part(state, "members"), LANES * bucket, skipped) & (1 << held) - 1
    return near, near & ~sure


@kernel(inline=True)
def _cell_at(state: State, x: float, y: float) -> int:
    """Before wrapping, for a point that is not far out."""
    return int(int(np.floor(y)) * state.stride + int(np.floor(x)))


@kernel(inline=True)
def expect(state: State, x: float, y: float) -> None:
    """Start to bring the four cells round a point into the cache, for a later query."""
    x, y = x * state.scale - 0.5, y * state.scale - 0.5
    if abs(x) + abs(y) < 2.0**40:
        first = _cell_at(state, x, y)
        for row in (first, first + state.stride):
            cell = row & state.wrap
            prefetch(part(state, "fill"), cell)
            for step in (0, 1):
                prefetch(part(state, "centres"), 2 * LANES * (cell + step))
                prefetch(part(state, "members"), LANES * (cell + step))


@kernel(inline=True)
def fits_one_cell(area: Four) -> bool:
    """A larger circle too seldom does for the test to be foreseen."""
    x, y, outer, _ = area
    return outer < 0.125 and max(abs(x - np.floor(x) - 0.5), abs(y - np.floor(y) - 0.5)) + outer < 0.5


@kernel(inline=True)
def in_one_cell(state: State, area: Four, skipped: int) -> tuple[int, bool]:
    bucket, test, count, unsure = _cell_at(state, area[0], area[1]) & state.wrap, _narrowed(area), 0, 0
    held = part(state, "fill")[bucket]
    lanes = min(held, LANES)
    while held <= 8 * LANES:
        near, doubtful = _test(state, bucket, lanes, True, test, skipped)
        copy_chosen(part(state, "members"), LANES * bucket, near, part(state, "found"), count)
        count, unsure, held = count + count_bits(near), unsure | doubtful, held - lanes
        if not held:
            return count, not unsure
        bucket, lanes = part(state, "older")[bucket], (held - 1) % LANES + 1
    return -1, False


@kernel(inline=True)
def in_four_cells(state: State, area: Four, skipped: int) -> tuple[int, bool]:
    """For `circles` of less than half a cell. It is the commonest query, and takes no branch."""
    fill, wrap, test = part(state, "fill"), state.wrap, _narrowed(area)
    first = _cell_at(state, area[0] - 0.5, area[1] - 0.5)
    a, b, c, d = (
        first & wrap,
        (first + 1) & wrap,
        (first + state.stride) & wrap,
        (first + state.stride + 1) & wrap,
    )
    in_a, unsure_a = _test(state, a, fill[a], True, test, skipped)
    in_b, unsure_b = _test(state, b, fill[b], True, test, skipped)
    in_c, unsure_c = _test(state, c, fill[c], True, test, skipped)
    in_d, unsure_d = _test(state, d, fill[d], True, test, skipped)
    if max(fill[a], fill[b], fill[c], fill[d]) > LANES:
        return -1, False
    members, found = part(state, "members"), part(state, "found")
    two = count_bits(in_a) + count_bits(in_b)
    copy_chosen(members, LANES * a, in_a, found, 0)
    copy_chosen(members, LANES * b, in_b, found, count_bits(in_a))
    copy_chosen(members, LANES * c, in_c, found, two)
    copy_chosen(members, LANES * d, in_d, found, two + count_bits(in_c))
    return two + count_bits(in_c) + count_bits(in_d), not unsure_a | unsure_b | unsure_c | unsure_d


@kernel(inline=True)
def _in_cells(
    state: State, bounds: Four, circular: bool, area: Any, skipped: int, most: Any
) -> tuple[int, bool]:
    """`most` is how many cells to look in, and how many colliders to list."""
    column, row = whole(bounds[0]), whole(bounds[1])
    columns, rows = whole(bounds[2]) - column + 1, whole(bounds[3]) - row + 1
    if max(columns, rows) > state.widest or columns * rows > most[0]:
        return -1, False
    fill, older, tested, wrap = part(state, "fill"), part(state, "older"), part(state, "tested"), state.wrap
    count = buckets = unsure = 0
    start = row * state.stride + column
    for _ in range(rows):
        for step in range(columns):
            bucket = (start + step) & wrap
            held = fill[bucket]
            lanes = min(held, LANES)
            while True:
                near, doubtful = _test(state, bucket, lanes, circular, area, skipped)
                tested[buckets] = bucket << LANES | near
                buckets, count, unsure, held = (
                    buckets + 1,
                    count + count_bits(near),
                    unsure | doubtful,
                    held - lanes,
                )
                if not held:
                    break
                if buckets > 128 + 4 * count or count > most[1]:
                    return -1, False
                bucket, lanes = older[bucket], (held - 1) % LANES + 1
        start += state.stride
        if buckets > 256 + 4 * count:
            return -1, False
    members, found, count = part(state, "members"), part(state, "found"), 0
    for number in range(buckets):
        bucket, near = tested[number] >> LANES, tested[number] % 2**LANES
        copy_chosen(members, LANES * bucket, near, found, count)
        count += count_bits(near)
    listed = _add_large(state, bounds, count) if state.large_count else count
    return listed, listed == count and not unsure


@subroutine
def _add_large(state: State, bounds: Any, count: Any) -> int:
    corners, endless = part(state, "large_corners"), np.float32(np.inf)
    before = -endless, -endless, np.float32(bounds[2]), np.float32(bounds[3])
    after = np.float32(bounds[0]), np.float32(bounds[1]), endless, endless
    for first in range(0, state.large_count, LANES):
        near = in_box(corners, 4 * first, before) & in_box(corners, 4 * first + 2 * LANES, after)
        if near:
            near &= (1 << min(state.large_count - first, LANES)) - 1
            copy_chosen(part(state, "large"), first, near, part(state, "found"), count)
            count += count_bits(near)
    return int(count)


@subroutine
def near_point(state: State, point: Any, radius: Any, skipped: Any, most: Any) -> tuple[int, bool]:
    x, y, outer, _ = area = circles(state, point[0], point[1], radius)
    if (abs(x) + abs(y)) * _ROUNDING > 0.25:  # So far out, an f32 cannot tell a circle from its surroundings.
        return in_bounds(state, narrow.bounds(CIRCLE, (point[0], point[1], radius, 0.0)), skipped, most)
    return _in_cells(
        state, (x - outer, y - outer, x + outer, y + outer), True, _narrowed(area), skipped, most
    )


@subroutine
def in_bounds(state: State, bounds: Any, skipped: Any, most: Any) -> tuple[int, bool]:
    scale, margin = state.scale, state.reach
    left, top = (bounds[0] - margin) * scale, (bounds[1] - margin) * scale
    right, bottom = (bounds[2] + margin) * scale, (bounds[3] + margin) * scale
    # Rounding keeps the order of numbers, so whatever is inside in 64 bits is inside in 32.
    box = np.float32(left), np.float32(top), np.float32(right), np.float32(bottom)
    return _in_cells(state, (left, top, right, bottom), False, box, skipped, most)
