"""Tests between any two shapes. Each is a convex polygon in the world's axes, rounded by a radius.

A shape has no place of its own: a test takes (x, y), the place of `a` less that of `b`. Normals point from
`b` towards `a`. Circles and upright boxes have no corners stored, and two of them take the short way through
`geometry`.
"""

import math
from typing import NamedTuple

from cellengine.addons.collision.geometry import INF, cast, way_out
from cellengine.compiler.native.declared import f64_1d
from cellengine.compiler.native.function import kernel

HEADER = 2
"""A hull's record in a flat array is its count and its radius, and then each corner's x and y."""
_ROUNDING = 2.0**-44
_LEVEL = 2.0**-20
"""Corners that are level to within this fraction of a shape's depth make one face."""


class Convex(NamedTuple):
    """`count` corners from `corners[start]` on, in either winding. With none, a box of these half-sides."""

    corners: f64_1d
    start: int
    count: int  # type: ignore[assignment]
    half_x: float
    half_y: float
    radius: float


@kernel(inline=True)
def rounded_box(corners: f64_1d, half_x: float, half_y: float, radius: float) -> Convex:
    """A circle or an upright box. `corners` is any array of f64, and is not read."""
    return Convex(corners, 0, 0, half_x, half_y, radius)


@kernel(inline=True)
def convex_at(corners: f64_1d, at: int) -> Convex:
    """The hull whose record starts here."""
    return Convex(corners, at + HEADER, int(corners[at]), 0.0, 0.0, corners[at + 1])


@kernel(inline=True)
def corner_count(shape: Convex) -> int:
    return shape.count if shape.count else 4 if shape.half_x + shape.half_y > 0 else 1


@kernel(inline=True)
def corner(shape: Convex, k: int) -> tuple[float, float]:
    """One of the corners, without the radius."""
    if shape.count:
        return shape.corners[shape.start + 2 * k], shape.corners[shape.start + 2 * k + 1]
    return (shape.half_x if k < 2 else -shape.half_x), (shape.half_y if 0 < k < 3 else -shape.half_y)


@kernel(inline=True)
def _core_extent(shape: Convex, along_x: float, along_y: float) -> tuple[float, float]:
    if not shape.count:
        high = abs(along_x) * shape.half_x + abs(along_y) * shape.half_y
        return -high, high
    low, high = INF, -INF
    for k in range(shape.start, shape.start + 2 * shape.count, 2):
        depth = shape.corners[k] * along_x + shape.corners[k + 1] * along_y
        low, high = min(low, depth), max(high, depth)
    return low, high


@kernel(inline=True)
def extent(shape: Convex, along_x: float, along_y: float) -> tuple[float, float]:
    """From where to where a shape reaches along a direction of length 1."""
    low, high = _core_extent(shape, along_x, along_y)
    return low - shape.radius, high + shape.radius


@kernel(inline=True)
def bounds(shape: Convex) -> tuple[float, float, float, float]:
    """Its left, top, right and bottom."""
    (left, right), (top, bottom) = extent(shape, 1.0, 0.0), extent(shape, 0.0, 1.0)
    return left, top, right, bottom


@kernel(inline=True)
def support(shape: Convex, along_x: float, along_y: float) -> tuple[float, float]:
    """A point of the shape that is farthest along a direction of length 1."""
    best, best_x, best_y = -INF, 0.0, 0.0
    for k in range(corner_count(shape)):
        x, y = corner(shape, k)
        if x * along_x + y * along_y > best:
            best, best_x, best_y = x * along_x + y * along_y, x, y
    return best_x + shape.radius * along_x, best_y + shape.radius * along_y


@kernel(inline=True)
def _along(
    a: Convex, b: Convex, x: float, y: float, axis_x: float, axis_y: float
) -> tuple[float, float, float]:
    """The gap between two cores along an axis of any length but 0, and its direction from b to a."""
    length = math.sqrt(axis_x * axis_x + axis_y * axis_y)
    if not length > 0:
        return -INF, 1.0, 0.0
    axis_x, axis_y = axis_x / length, axis_y / length
    (low_a, high_a), (low_b, high_b) = _core_extent(a, axis_x, axis_y), _core_extent(b, axis_x, axis_y)
    apart = x * axis_x + y * axis_y
    ahead, behind = apart + (low_a - high_b), (low_b - high_a) - apart
    return (ahead, axis_x + 0.0, axis_y + 0.0) if ahead >= behind else (behind, 0.0 - axis_x, 0.0 - axis_y)


@kernel(inline=True)
def _side_count(shape: Convex) -> int:
    """How many sides differ in direction, as far as can be told without looking."""
    count = corner_count(shape)
    return count - 1 if count <= 2 else count if shape.count else 2


def _hull_separation(a: Convex, b: Convex, x: float, y: float, enough: float) -> tuple[float, float, float]:
    """No axis shows a wider gap than the true one, which lies across a side or between two corners.

    It stops at the first gap that is more than `enough`.
    """
    best, sides, radius = (-INF, 1.0, 0.0), _side_count(b), a.radius + b.radius
    for side in range(sides + _side_count(a)):
        owner, k = (b, side) if side < sides else (a, side - sides)
        first, second = corner(owner, k), corner(owner, k + 1 if k + 1 < corner_count(owner) else 0)
        found = _along(a, b, x, y, second[1] - first[1], first[0] - second[0])
        if found[0] > best[0]:
            best = found
            if best[0] - radius > enough:
                return best[0] - radius, best[1], best[2]
    first, second = corner(a, 0), corner(b, 0)
    scale = abs(x) + abs(y) + abs(first[0]) + abs(first[1]) + abs(second[0]) + abs(second[1])
    if -INF < best[0] < -scale * _LEVEL:  # The cores overlap, so the way out is across a side.
        return best[0] - radius, best[1], best[2]
    nearest, axis_x, axis_y = INF, 0.0, 0.0
    for i in range(corner_count(a)):
        a_x, a_y = corner(a, i)
        for j in range(corner_count(b)):
            b_x, b_y = corner(b, j)
            across, down = x + (a_x - b_x), y + (a_y - b_y)
            if across * across + down * down < nearest:
                nearest, axis_x, axis_y = across * across + down * down, across, down
    found = _along(a, b, x, y, axis_x, axis_y)
    # On a tie a side wins, since its direction is exact.
    if found[0] - abs(found[0]) * _ROUNDING > best[0]:
        best = found
    return (best[0] if best[0] > -INF else math.sqrt(nearest)) - radius, best[1], best[2]


@kernel(inline=True)
def separation(a: Convex, b: Convex, x: float, y: float) -> tuple[float, float, float]:
    """The distance between two shapes, and the normal. If they overlap, minus the shortest way out."""
    if a.count or b.count:
        return _hull_separation(a, b, x, y, INF)
    half_x, half_y, radius = a.half_x + b.half_x, a.half_y + b.half_y, a.radius + b.radius
    across, down = abs(x) - half_x, abs(y) - half_y
    gap = math.sqrt(across * across + down * down)
    if across > 0 and down > 0 and gap > 0:
        return gap - radius, math.copysign(across / gap, x), math.copysign(down / gap, y)
    normal_x, normal_y, depth = way_out(x, y, half_x, half_y, 0.0)
    return -depth - radius, normal_x, normal_y


@kernel(inline=True)
def touching_gap(a: Convex, b: Convex, x: float, y: float) -> float:
    """The greatest `separation` that may be only rounding, so that the two count as touching."""
    return (abs(x) + abs(y) + a.radius + b.radius + a.half_x + a.half_y + b.half_x + b.half_y) * _ROUNDING


@kernel(inline=True)
def hulls_touch(a: Convex, b: Convex, x: float, y: float) -> bool:
    """Whether `separation` is within `touching_gap`, found sooner. One of the two must have corners."""
    most = touching_gap(a, b, x, y)
    return _hull_separation(a, b, x, y, most)[0] <= most


@kernel(inline=True)
def distance_to(hull: Convex, x: float, y: float) -> float:
    """From a shape with corners to a point. It is 0 inside, and where it may be only rounding."""
    (from_x, from_y), least, inside = corner(hull, hull.count - 1), INF, False
    for k in range(hull.start, hull.start + 2 * hull.count, 2):
        to_x, to_y = hull.corners[k], hull.corners[k + 1]
        side_x, side_y, across, down = to_x - from_x, to_y - from_y, x - from_x, y - from_y
        part = (across * side_x + down * side_y) / max(side_x * side_x + side_y * side_y, 1e-300)
        part = min(max(part, 0.0), 1.0)
        least = min(least, (across - part * side_x) ** 2 + (down - part * side_y) ** 2)
        inside ^= ((from_y > y) != (to_y > y)) & ((side_x * down > side_y * across) == (side_y > 0))
        from_x, from_y = to_x, to_y
    gap = math.sqrt(least) - hull.radius
    noise = (abs(x) + abs(y) + abs(from_x) + abs(from_y) + hull.radius) * _ROUNDING
    return 0.0 if inside or gap <= noise else gap


def _cast_hull(a: Convex, b: Convex, x: float, y: float, dx: float, dy: float) -> tuple[float, float, float]:
    """Newton's method. The distance is convex in time, so no step passes the first touch."""
    time, came_x, came_y = 0.0, 0.0, 0.0
    for _ in range(96):
        at_x, at_y = x + time * dx, y + time * dy
        gap, normal_x, normal_y = _hull_separation(a, b, at_x, at_y, INF)
        closing = -(dx * normal_x + dy * normal_y)
        if gap <= touching_gap(a, b, abs(x) + abs(at_x), abs(y) + abs(at_y)):
            # At a sharp corner either side is as near, and the one that faces the move is meant.
            return (time, normal_x, normal_y) if closing > 0 or time == 0 else (time, came_x, came_y)
        if not (closing > 0 and time < 1):
            break
        time, came_x, came_y = min(time + gap / closing, 1.0), normal_x, normal_y
    return INF, 0.0, 0.0


@kernel(inline=True)
def cast_convex(a: Convex, b: Convex, x: float, y: float, dx: float, dy: float) -> tuple[float, float, float]:
    """The fraction of the move (dx, dy) after which `a` first touches `b`, and the normal there.

    It is 0 if they touch already, whichever way `a` moves, and infinity if they never do.
    """
    if a.count or b.count:
        return _cast_hull(a, b, x, y, dx, dy)
    half_x, half_y, radius = a.half_x + b.half_x, a.half_y + b.half_y, a.radius + b.radius
    time = cast(x, y, dx, dy, half_x, half_y, radius)
    if time > 1:
        return INF, 0.0, 0.0
    normal_x, normal_y, _ = way_out(x + time * dx, y + time * dy, half_x, half_y, radius)
    return time, normal_x, normal_y


@kernel(inline=True)
def _face(shape: Convex, normal_x: float, normal_y: float, sign: float) -> tuple[float, float]:
    """Across the normal, from where to where the corners lie that are farthest along `sign` times it."""
    low, high = _core_extent(shape, sign * normal_x, sign * normal_y)
    first, last, level = INF, -INF, high - (high - low) * _LEVEL - (abs(low) + abs(high)) * _ROUNDING
    for k in range(corner_count(shape)):
        x, y = corner(shape, k)
        if sign * (x * normal_x + y * normal_y) >= level:
            first, last = min(first, y * normal_x - x * normal_y), max(last, y * normal_x - x * normal_y)
    return first, last


def contact_point(
    a: Convex, b: Convex, x: float, y: float, normal_x: float, normal_y: float
) -> tuple[float, float]:
    """The point of `b`'s edge that faces `a`, from `b`'s place. Where two sides face, their common middle."""
    (first_a, last_a), (first, last) = _face(a, normal_x, normal_y, -1.0), _face(b, normal_x, normal_y, 1.0)
    shift = y * normal_x - x * normal_y
    across = min(max(0.5 * (max(first_a + shift, first) + min(last_a + shift, last)), first), last)
    depth = extent(b, normal_x, normal_y)[1]
    return depth * normal_x - across * normal_y, depth * normal_y + across * normal_x
