"""Cuts any polygon into convex ones, along vertical lines."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

from cellengine.addons.tilemap.tiled.outline import Pair
from cellengine.core.errors import error

_MOST_STEPS = 100_000
"""How many strips of its sides one polygon may come to, when it is cut at every corner and crossing."""
_TINY = 1e-9
_Edge = tuple[Pair, Pair]


def _turn(a: Pair, b: Pair, c: Pair) -> int:
    """1 if the way through three points bends clockwise on screen, -1 if the other way, and otherwise 0."""
    p, q, r, s = b[0] - a[0], b[1] - a[1], c[0] - b[0], c[1] - b[1]
    side, noise = p * s - q * r, _TINY * (abs(p) + abs(q)) * (abs(r) + abs(s))
    return (side > noise) - (side < -noise)


def hull(points: Iterable[Pair]) -> tuple[Pair, ...]:
    """The corners of the convex hull, clockwise on screen. Points in a line give its two ends."""
    ordered, corners = sorted(set(points)), list[Pair]()
    for half in (ordered, ordered[::-1]):
        chain: list[Pair] = []
        for point in half:
            while len(chain) > 1 and _turn(chain[-2], chain[-1], point) <= 0:
                chain.pop()
            chain.append(point)
        corners += chain[:-1]
    return tuple(corners or ordered)


def _height(edge: _Edge, x: float) -> float:
    (left, first), (right, last) = edge
    return last if x == right else first + (last - first) * (x - left) / (right - left)


def convex_parts(points: Sequence[Pair], most: int) -> list[tuple[Pair, ...]]:
    """Convex polygons of up to `most` corners that cover the same area. Where sides cross, a point is inside
    if it is behind an odd number of them, as Tiled fills it. Raises CellEngineError if that is too much work.
    """
    if len(whole := hull(points)) < 3:
        return [whole] if whole else []
    sides = pairwise([*points, points[0]])
    waiting = sorted(((min(a, b), max(a, b)) for a, b in sides if a[0] != b[0]), reverse=True)
    stops = sorted({x for x, _ in points}, reverse=True)
    active: list[_Edge] = []
    done: list[tuple[Pair, ...]] = []
    growing: dict[Pair, tuple[list[Pair], list[Pair]]] = {}
    left, steps = stops.pop(), 0
    while stops:
        active = [edge for edge in active if edge[1][0] > left]
        while waiting and waiting[-1][0][0] <= left:
            active.append(waiting.pop())
        if (steps := steps + len(active)) > _MOST_STEPS:
            raise error(
                "the polygon is too intricate to become colliders", "Draw it as several simpler ones."
            )
        right = _first_crossing(active, left, stops[-1])
        if right == stops[-1]:
            stops.pop()
        ends = sorted(((_height(edge, left), _height(edge, right)) for edge in active), key=sum)
        before, growing = growing, {}
        for (top, next_top), (bottom, next_bottom) in zip(ends[::2], ends[1::2], strict=True):
            upper, lower = before.pop((top, bottom), ([], []))
            if not _extends(upper, lower, (right, next_top), (right, next_bottom), most):
                done.append(hull(upper + lower))
                upper, lower = [(left, top), (right, next_top)], [(left, bottom), (right, next_bottom)]
            if (displaced := growing.get((next_top, next_bottom))) is not None:
                done.append(hull(displaced[0] + displaced[1]))
            growing[next_top, next_bottom] = upper, lower
        done += [hull(upper + lower) for upper, lower in before.values()]
        left = right
    done += [hull(upper + lower) for upper, lower in growing.values()]
    return [part for part in done if len(part) > 2]


def _first_crossing(edges: list[_Edge], left: float, right: float) -> float:
    """The least x after `left` at which two edges cross, or `right`."""
    span = right - left
    while True:
        ends = sorted(((_height(edge, left), _height(edge, right)) for edge in edges), key=sum)
        gaps = ((c - a, d - b) for (a, b), (c, d) in pairwise(ends))
        crossings = (left + (right - left) * one / (one - two) for one, two in gaps if one * two < 0)
        margin = _TINY * (span + abs(left))
        if not (inside := [x for x in crossings if left + margin < x < right - margin]):
            return right
        right = min(inside)


def _extends(upper: list[Pair], lower: list[Pair], top: Pair, bottom: Pair, most: int) -> bool:
    """Add the next strip to a part's upper and lower sides, if it stays convex and has room."""
    if not upper:
        return False
    above, below = _turn(upper[-2], upper[-1], top), _turn(lower[-2], lower[-1], bottom)
    corners = len(upper) + len(lower) + above - below - (upper[0] == lower[0]) - (top == bottom)
    if above < 0 or below > 0 or corners > most:
        return False
    upper[len(upper) - (not above) :], lower[len(lower) - (not below) :] = [top], [bottom]
    return True
