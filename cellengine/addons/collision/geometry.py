"""Tests of a point against a rounded box at the origin.

A circle is such a box with no sides, and a box is one with no radius. Two of them overlap where the offset
between their centres lies in the box whose half-sides and radius are the sums of theirs.
"""

import math

from cellengine.compiler.native.function import kernel

INF = math.inf


@kernel(inline=True)
def gap_squared(x: float, y: float, half_x: float, half_y: float) -> float:
    """From the box without its radius."""
    across, down = max(abs(x) - half_x, 0.0), max(abs(y) - half_y, 0.0)
    return across * across + down * down


@kernel(inline=True)
def slab(start: float, step: float, low: float, high: float) -> tuple[float, float]:
    """The first and last `t` at which `start + t * step` is between two bounds."""
    if step == 0:
        return (-INF, INF) if low <= start <= high else (INF, -INF)
    first, second = (low - start) / step, (high - start) / step
    return min(first, second), max(first, second)


@kernel(inline=True)
def _enter_box(x: float, y: float, dx: float, dy: float, half_x: float, half_y: float) -> float:
    in_x, out_x = slab(x, dx, -half_x, half_x)
    in_y, out_y = slab(y, dy, -half_y, half_y)
    time = max(in_x, in_y, 0.0)
    return time if time <= min(out_x, out_y) else INF


@kernel(inline=True)
def _enter_circle(x: float, y: float, dx: float, dy: float, radius: float) -> float:
    # The cross product keeps its precision from afar, where the usual discriminant cancels.
    length, toward, cross = dx * dx + dy * dy, -(x * dx + y * dy), x * dy - y * dx
    room = length * radius * radius - cross * cross
    return max((toward - math.sqrt(room)) / length, 0.0) if toward > 0 and room >= 0 else INF


@kernel(inline=True)
def cast(x: float, y: float, dx: float, dy: float, half_x: float, half_y: float, radius: float) -> float:
    """The fraction of the move (dx, dy) after which the point is first inside, or infinity."""
    if gap_squared(x, y, half_x, half_y) <= radius * radius:
        return 0.0
    if half_x == 0 and half_y == 0:
        time = _enter_circle(x, y, dx, dy, radius)
    else:
        time = _enter_box(x, y, dx, dy, half_x + radius, half_y + radius)
        at_x, at_y = x + time * dx, y + time * dy
        if time <= 1 and radius > 0 and abs(at_x) > half_x and abs(at_y) > half_y:
            # Whatever comes in beside a corner meets that corner's arc, or nothing.
            corner_x, corner_y = math.copysign(half_x, at_x), math.copysign(half_y, at_y)
            time = _enter_circle(x - corner_x, y - corner_y, dx, dy, radius)
    return float(time) if time <= 1 else INF


@kernel(inline=True)
def way_out(x: float, y: float, half_x: float, half_y: float, radius: float) -> tuple[float, float, float]:
    """The direction of the shortest way out, and its length, which is negative outside."""
    across, down = abs(x) - half_x, abs(y) - half_y
    if across > 0 and down > 0 and radius > 0:
        gap = math.sqrt(across * across + down * down)
        return math.copysign(across / gap, x), math.copysign(down / gap, y), radius - gap
    if across >= down:
        return (-1.0 if x < 0 else 1.0), 0.0, radius - across
    return 0.0, (-1.0 if y < 0 else 1.0), radius - down
