"""The exact test of one collider against one query. The index only chooses which colliders to test.

A query is a kind and four numbers. An outline is a collider's x, y, half-width, half-height and radius.
"""

import math

from cellengine.addons.collision.geometry import INF, cast, gap_squared, way_out
from cellengine.compiler.native.function import kernel

CIRCLE, RECTANGLE, NEAREST, RAY = range(4)
"""The numbers are x, y and radius; left, top, right and bottom; x, y and radius; and the ray's two ends."""

Four = tuple[float, float, float, float]
Outline = tuple[float, float, float, float, float]

SLACK, TINY = 2.0**-40, 1e-150
"""Bounds are widened by this fraction and this amount, which cover the tests' rounding and underflow."""
_HUGE = 1e150
"""The square of a length beyond this may overflow, and then it touches everything."""


@kernel(inline=True)
def is_answerable(kind: int, asked: Four) -> bool:
    a, b, c, d = asked
    if kind == RECTANGLE:
        return a <= c and b <= d
    return abs(a) < INF and abs(b) < INF and (abs(c) < INF and abs(d) < INF if kind == RAY else c >= 0)


@kernel(inline=True)
def touches(kind: int, asked: Four, outline: Outline) -> bool:
    """Whether a collider overlaps a CIRCLE or a RECTANGLE."""
    a, b, c, d = asked
    x, y, half_x, half_y, radius = outline
    if kind == CIRCLE:
        return gap_squared(a - x, b - y, half_x, half_y) <= (radius + c) ** 2
    return gap_squared(max(a - x, x - c, 0.0), max(b - y, y - d, 0.0), half_x, half_y) <= radius * radius


@kernel(inline=True)
def score(kind: int, asked: Four, outline: Outline) -> float:
    """A collider's distance for NEAREST, or the fraction of a RAY before it. Infinity is a miss."""
    a, b, c, d = asked
    x, y, half_x, half_y, radius = outline
    if kind == NEAREST:
        distance = max(math.sqrt(gap_squared(a - x, b - y, half_x, half_y)) - radius, 0.0)
        return distance if distance <= c else INF
    return cast(a - x, b - y, c - a, d - b, half_x, half_y, radius)


@kernel(inline=True)
def normal(ray: Four, fraction: float, outline: Outline) -> tuple[float, float]:
    """The direction of a collider's surface where a ray struck it."""
    a, b, c, d = ray
    x, y, half_x, half_y, radius = outline
    return way_out(a - x + fraction * (c - a), b - y + fraction * (d - b), half_x, half_y, radius)[:2]


@kernel(inline=True)
def widened(length: float) -> float:
    return length * (1 + SLACK) if length < _HUGE else INF


@kernel(inline=True)
def reach(outline: Outline) -> tuple[float, float]:
    """How far from its centre, along x and along y, a collider can pass a test."""
    _, _, half_x, half_y, radius = outline
    return widened(half_x + radius), widened(half_y + radius)


@kernel(inline=True)
def bounds(kind: int, asked: Four) -> Four:
    """A left, top, right and bottom. A collider whose `reach` stays outside them cannot pass the test."""
    a, b, c, d = asked
    if kind == RECTANGLE:
        return _below(a), _below(b), -_below(-c), -_below(-d)
    if kind == RAY:
        margin = ray_margin(asked)
        return min(a, c) - margin, min(b, d) - margin, max(a, c) + margin, max(b, d) + margin
    margin = widened(c) + (abs(a) + abs(b)) * SLACK + TINY
    return a - margin, b - margin, a + margin, b + margin


@kernel(inline=True)
def _below(edge: float) -> float:
    return edge - min(abs(edge), 1e308) * SLACK - TINY


@kernel(inline=True)
def ray_margin(ray: Four) -> float:
    """How far from a ray a hit may lie. `cast` takes fourth powers, so at extreme scales, anywhere."""
    a, b, c, d = ray
    size = abs(a) + abs(b) + abs(c) + abs(d)
    return size * SLACK + TINY if size == 0 or 1e-40 < size < 1e60 else INF
