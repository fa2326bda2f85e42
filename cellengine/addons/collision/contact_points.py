"""Where two colliders meet, for `contact_enter`."""

import numpy as np

from cellengine.addons.collision.convex import contact_point, separation
from cellengine.addons.collision.distances import Space, inside
from cellengine.addons.collision.geometry import way_out
from cellengine.addons.collision.pairs import meeting
from cellengine.addons.collision.shapes import Shapes, bounds_of, convex_of, is_hull, joint_size, size
from cellengine.compiler.native.function import kernel


@kernel(inline=True)
def _girth(shapes: Shapes, i: int) -> float:
    left, top, right, bottom = bounds_of(shapes, i)
    return (right - left) + (bottom - top)


@kernel(inline=True)
def contact_of(
    shapes: Shapes, a: int, b: int, time: float, space: Space
) -> tuple[float, float, float, float]:
    """A point on the edge of the smaller, and the normal from b to a, at `time` through their moves."""
    ax, ay, bx, by, rest = shapes.x[a], shapes.y[a], shapes.x[b], shapes.y[b], 1 - time
    if space[2] + space[3] > 0:
        _, x, y = meeting(shapes, a, b)
        bx, by = ax - x, ay - y
    if rest > 0 and len(shapes.dx):
        ax, ay = ax - rest * shapes.dx[a], ay - rest * shapes.dy[a]
        bx, by = bx - rest * shapes.dx[b], by - rest * shapes.dy[b]
    if is_hull(shapes, a) or is_hull(shapes, b):
        x, y, normal_x, normal_y = _hull_contact(shapes, a, b, (ax, ay, bx, by))
    else:
        half_x, half_y, radius = joint_size(shapes, a, b)
        normal_x, normal_y, _ = way_out(ax - bx, ay - by, half_x, half_y, radius)
        of_a, of_b = size(shapes, a), size(shapes, b)
        if of_b[0] + of_b[1] + of_b[2] <= of_a[0] + of_a[1] + of_a[2]:
            x, y, sign, (half_x, half_y, radius) = bx, by, 1.0, of_b
        else:
            x, y, sign, (half_x, half_y, radius) = ax, ay, -1.0, of_a
        x += sign * (normal_x * radius + np.sign(normal_x) * half_x)
        y += sign * (normal_y * radius + np.sign(normal_y) * half_y)
    x, y = inside(x, y, space)
    return x, y, normal_x, normal_y


def _hull_contact(
    shapes: Shapes, a: int, b: int, places: tuple[float, float, float, float]
) -> tuple[float, float, float, float]:
    (ax, ay, bx, by), ours, theirs = places, convex_of(shapes, a), convex_of(shapes, b)
    _, normal_x, normal_y = separation(ours, theirs, ax - bx, ay - by)
    if _girth(shapes, b) <= _girth(shapes, a):
        x, y = contact_point(ours, theirs, ax - bx, ay - by, normal_x, normal_y)
        return bx + x, by + y, normal_x, normal_y
    x, y = contact_point(theirs, ours, bx - ax, by - ay, -normal_x, -normal_y)
    return ax + x, ay + y, normal_x, normal_y
