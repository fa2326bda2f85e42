"""Solid colliders, and what a contact does to their velocities."""

from typing import NamedTuple

from cellengine.compiler.native.declared import f64_1d, f64_2d, i64_1d
from cellengine.compiler.native.function import kernel

FIXED, BLOCK, PUSH, BOUNCE = range(4)


class Bodies(NamedTuple):
    """The solids that take part in a tick's responses: the fixed ones, and those with a solid neighbour.

    `row` is each one's row in `Shapes`. `place`, `velocity` and `move` have a row for x and a row for y.
    """

    row: i64_1d
    response: i64_1d
    inverse_mass: f64_1d
    restitution: f64_1d
    place: f64_2d
    velocity: f64_2d
    move: f64_2d
    carrier: i64_1d
    """For each body, the moving wall that has hit it and is pushing it along, or -1."""


@kernel(inline=True)
def deflect(bodies: Bodies, a: int, b: int, x: float, y: float) -> tuple[float, float]:
    """Change the velocities so that `a` and `b` stop approaching along (x, y), the normal from b to a.

    Returns the fraction of the overlap by which each should move apart.
    """
    first, second, velocity = bodies.response[a], bodies.response[b], bodies.velocity
    speed_a, speed_b = velocity[0, a] * x + velocity[1, a] * y, velocity[0, b] * x + velocity[1, b] * y
    share_a = bodies.inverse_mass[a] if first >= PUSH else 0.0
    share_b = bodies.inverse_mass[b] if second >= PUSH else 0.0
    change_a = change_b = 0.0
    if share_a + share_b > 0:
        share_a, share_b = share_a / (share_a + share_b), share_b / (share_a + share_b)
        closing = speed_b - speed_a
        if closing > 0:
            spring_a = bodies.restitution[a] if first == BOUNCE else 0.0
            spring = max(spring_a, bodies.restitution[b] if second == BOUNCE else 0.0)
            change_a, change_b = (1 + spring) * closing * share_a, -(1 + spring) * closing * share_b
    else:
        # Neither can be pushed, so each backs off in proportion to its speed towards the other.
        share_a = max(0.0, -speed_a) if first == BLOCK else 0.0
        share_b = max(0.0, speed_b) if second == BLOCK else 0.0
        walking = share_a + share_b
        if walking > 0:
            closing = min(max(0.0, speed_b - speed_a), walking)
            share_a, share_b = share_a / walking, share_b / walking
            change_a, change_b = closing * share_a, -closing * share_b
        elif first == BLOCK or second == BLOCK:
            share_a = 0.5 if first == second else 1.0 if first == BLOCK else 0.0
            share_b = 1 - share_a
    velocity[0, a] += change_a * x
    velocity[1, a] += change_a * y
    velocity[0, b] += change_b * x
    velocity[1, b] += change_b * y
    return share_a, share_b
