"""The index's copies of polygons and capsules, and the exact tests of them.

To the rest of the index such a collider is the rounded box that encloses it. Its record in `corners` starts
at `hull_at`, and is relative to that box's centre. A slot keeps its room there, at `hull_home`, for reuse.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision import hulls, narrow
from cellengine.addons.collision.convex import (
    HEADER,
    Convex,
    bounds,
    cast_convex,
    convex_at,
    distance_to,
    hulls_touch,
    rounded_box,
)
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.hulls import POLYGON_SHAPE
from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.state import State, outline_of, part, reserve, state_at
from cellengine.addons.collision.narrow import CIRCLE, NEAREST, Four
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import prefetch
from cellengine.core.store.hierarchy_kernels import compose

_WELL_INSIDE = 0.999
_FAR = 1e100
"""From farther than this, a hull and its box are the same."""


class HullColumns(NamedTuple):
    """What a hull is made from, beside its ancestry. `stride` has the one number of `PointLists`."""

    transforms: Array
    x: Array
    y: Array
    shape: Array
    radius: Array
    height: Array
    numbers: Array
    stride: Array


@kernel(inline=True)
def _room_for(state: State, slot: int, size: int) -> int:
    reserve(state, "hull_home", len(part(state, "layer")))
    reserve(state, "hull_room", len(part(state, "layer")))
    if size > part(state, "hull_room")[slot]:
        used = state.corners_used
        if used + size > len(part(state, "corners")):
            kept = min(used, len(part(state, "corners")))
            reserve(state, "spare_corners", kept)
            for k in range(kept):
                part(state, "spare_corners")[k] = part(state, "corners")[k]
            reserve(state, "corners", used + size)
            for k in range(kept):
                part(state, "corners")[k] = part(state, "spare_corners")[k]
        part(state, "hull_home")[slot], part(state, "hull_room")[slot] = used, size
        state.corners_used = used + size
    return int(part(state, "hull_home")[slot])


@subroutine
def copy_hull(address: int, columns: HullColumns, above: Any) -> None:
    """Copy the collider in `hull_slot`. Its box goes in `hull_x` and the rest, with NaN if it has none."""
    state = state_at(address)
    slot, points = state.hull_slot, hulls.PointLists(columns.numbers, columns.stride[0])
    shape, state.hull_x = columns.shape[slot], math.nan
    if shape == POLYGON_SHAPE and hulls.fault_of(points, slot):
        state.unsound = slot
        return
    above.slots[0] = slot
    compose(
        above.links, above.marks, above.known, above.order, above.stack, above.slots[:1],
        columns.transforms, np.uint64(state.transform_bit), columns.x, columns.y, above.z,
        above.rotation, above.scale_x, above.scale_y, above.places, above.matrix,
    )  # fmt: skip
    matrix = above.matrix[0, 0, 0], above.matrix[0, 0, 1], above.matrix[0, 1, 0], above.matrix[0, 1, 1]
    at = _room_for(state, slot, hulls.record_size(points, slot, shape, matrix))
    corners = part(state, "corners")
    if hulls.write_hull(points, slot, shape, columns.radius[slot], columns.height[slot], matrix, corners, at):
        radius, corners[at + 1] = corners[at + 1], 0.0
        left, top, right, bottom = bounds(convex_at(corners, at))
        x, y, corners[at + 1] = 0.5 * (left + right), 0.5 * (top + bottom), radius
        for k in range(at + HEADER, at + HEADER + 2 * int(corners[at]), 2):
            corners[k], corners[k + 1] = corners[k] - x, corners[k + 1] - y
        state.hull_x, state.hull_y, state.hull_radius = x, y, radius
        state.hull_half_x, state.hull_half_y = max(right - x, x - left), max(bottom - y, y - top)
        part(state, "hull_at")[slot] = at


@kernel(inline=True)
def is_copied(state: State, slot: int) -> bool:
    """Whether a collider is a polygon or a capsule."""
    return bool(state.has_hulls and part(state, "hull_at")[slot])


@kernel(inline=True)
def _hull_of(state: State, slot: int) -> Convex:
    return convex_at(part(state, "corners"), part(state, "hull_at")[slot])


@kernel(inline=True)
def expect_hull(state: State, slot: int) -> None:
    """Start to bring a record into the cache, so that the waits for several overlap."""
    at = part(state, "hull_at")[slot]
    prefetch(part(state, "corners"), at)
    prefetch(part(state, "corners"), at + 8)


@kernel(inline=True)
def holds_centre(state: State, kind: int, asked: Four, slot: int) -> bool:
    """Whether the centre of a collider's box is well inside a query. A convex shape contains that point."""
    (a, b, c, d), x, y = asked, part(state, "x")[slot], part(state, "y")[slot]
    if kind == CIRCLE:
        return bool((a - x) ** 2 + (b - y) ** 2 < c * c * _WELL_INSIDE)
    return bool(a < x < c and b < y < d)


@subroutine
def hull_touches(state: State, kind: int, asked: Four, slot: int) -> bool:
    """`narrow.touches`, for a collider whose box has passed it."""
    a, b, c, d = asked
    (x, y, half_x, half_y, radius), hull = outline_of(state, slot), _hull_of(state, slot)
    if kind == CIRCLE:
        return bool(abs(a - x) + abs(b - y) > _FAR or distance_to(hull, a - x, b - y) <= c)
    # Only the part near the collider matters, and the whole may be infinite.
    reach = 2 * (half_x + half_y + radius)
    a, b, c, d = max(a, x - reach), max(b, y - reach), min(c, x + reach), min(d, y + reach)
    box = rounded_box(hull.corners, 0.5 * (c - a), 0.5 * (d - b), 0.0)
    return bool(hulls_touch(box, hull, 0.5 * (a + c) - x, 0.5 * (b + d) - y))


@subroutine
def _cast_ray(state: State, ray: Four, slot: int) -> Any:
    hull = _hull_of(state, slot)
    x, y = ray[0] - part(state, "x")[slot], ray[1] - part(state, "y")[slot]
    return cast_convex(rounded_box(hull.corners, 0.0, 0.0, 0.0), hull, x, y, ray[2] - ray[0], ray[3] - ray[1])


@subroutine
def _hull_score(state: State, kind: int, asked: Four, slot: int, least: float) -> float:
    if kind != NEAREST:
        return max(_cast_ray(state, asked, slot)[0], least)
    x, y = asked[0] - part(state, "x")[slot], asked[1] - part(state, "y")[slot]
    distance = max(distance_to(_hull_of(state, slot), x, y), least) if least < _FAR else least
    return distance if distance <= asked[2] else INF


@kernel(inline=True)
def score_of(state: State, kind: int, asked: Four, slot: int, best: float) -> float:
    """`narrow.score`, for any shape. One that is above `best` may be too low."""
    score = narrow.score(kind, asked, outline_of(state, slot))
    if state.has_hulls and score <= best and score < INF and is_copied(state, slot):
        return _hull_score(state, kind, asked, slot, score)
    return score


@kernel(inline=True)
def normal_of(state: State, ray: Four, fraction: float, slot: int) -> tuple[float, float]:
    """`narrow.normal`, for any shape."""
    if is_copied(state, slot):
        return _cast_ray(state, ray, slot)[1:]  # type: ignore[no-any-return]
    return narrow.normal(ray, fraction, outline_of(state, slot))
