"""Rebounds, which keep a body's energy: at restitution 1, a ball comes back to the height it fell from."""

import math
from typing import Any

from cellengine.addons.collision.solver.impulses import A_RIDES, B_RIDES, along, apply
from cellengine.addons.collision.solver.records import BOUNCE, ContactRecords, lift_of
from cellengine.addons.collision.solver.scene import SolverScene
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel

SHIVER = 2.5
"""A body does not bounce if it is slower than so many ticks of its gravity would make it."""


@kernel(inline=True)
def rebound(closing: float, spring: float, lift: float, cut: float, lag: float) -> float:
    """The speed at which a body leaves a surface that has cut its move short by `cut`.

    `lift` is its gravity against the normal. Ticks make its velocity that of `lag` seconds before its place.
    """
    if not lift:
        return spring * closing
    speed = closing + lift * lag
    return spring * math.sqrt(max(speed * speed - 2 * lift * cut, 0.0)) + lift * lag


@kernel(inline=True)
def spring_of(scene: SolverScene, contact: Any) -> tuple[float, float]:
    """A contact's restitution or -1, and the speed below which that would only make a body shiver."""
    a = scene.solids[scene.solids[contact.a].body]
    b = scene.solids[scene.solids[contact.b].body] if contact.b >= scene.first else a
    spring = max(a.restitution if a.kind == BOUNCE else -1.0, b.restitution if b.kind == BOUNCE else -1.0)
    x, y = contact.normal_x, contact.normal_y
    return spring, SHIVER * scene.dt * max(abs(lift_of(a, x, y)), abs(lift_of(b, x, y)))


@kernel(inline=True)
def wall_speed(scene: SolverScene, contact: Any) -> float:
    if not 0 <= contact.b < scene.first:
        return 0.0
    wall = scene.solids[contact.b]
    return float(wall.vx * contact.normal_x + wall.vy * contact.normal_y)


@kernel(inline=True)
def _lag(body: Any, dt: float) -> float:
    """Half a tick if the body's last move included this tick's gravity, and less half a tick if not."""
    ahead = lift_of(body, body.found_x - body.x - body.vx * dt, body.found_y - body.y - body.vy * dt)
    fall = body.weight * body.weight * dt * dt
    return -dt / 2 if 0.5 * fall < ahead < 1.5 * fall else dt / 2


@kernel(inline=True)
def _bears(body: Any, moves: Array, at: int, x: float, y: float, dt: float) -> bool:
    """Whether a body that does not bounce has stood firm under a blow, since something is under it."""
    gave = (moves[at] - body.carry_x) * x + (moves[at + 1] - body.carry_y) * y
    slow = abs(body.vx * x + body.vy * y) <= SHIVER * dt * body.weight
    return bool(body.kind != BOUNCE and slow and abs(gave) <= 2 * body.skin + body.weight * dt * dt / 4)


@kernel(inline=True)
def _bounce_one(scene: SolverScene, contact: Any, row: Any, moves: Array, velocities: Array) -> None:
    solids, dt, wall, spring = scene.solids, scene.dt, contact.b < scene.first, spring_of(scene, contact)[0]
    a, x, y, closing = solids[solids[contact.a].body], row.x, row.y, _closing(scene, contact, row, velocities)
    b = a if wall else solids[solids[contact.b].body]
    if row.share_a == 1 or (row.flags & A_RIDES and b.weight and _bears(b, moves, row.b, x, y, dt)):
        ball, at, under = a, row.a, row.b
    elif row.share_b == 1 or (row.flags & B_RIDES and a.weight and _bears(a, moves, row.a, x, y, dt)):
        ball, at, under, x, y = b, row.b, row.a, -x, -y
    else:  # Gravity acts on both alike, and what lifts one lowers the other.
        apply(row, velocities, (1 + spring) * closing, 0.0)
        return
    # What gravity has just given a body underneath, its own floor is about to take away.
    lift, sinking = lift_of(ball, x, y), -(velocities[under] * x + velocities[under + 1] * y)
    closing += sinking if 0 < sinking <= SHIVER * dt * lift else 0.0
    cut = 0.0 if contact.bounced else (moves[at] - ball.dx) * x + (moves[at + 1] - ball.dy) * y
    push = closing + rebound(closing, spring, lift, cut, _lag(ball, dt))
    velocities[at], velocities[at + 1] = velocities[at] + push * x, velocities[at + 1] + push * y


@kernel(inline=True)
def _closing(scene: SolverScene, contact: Any, row: Any, velocities: Array) -> float:
    """A rider's velocity is already relative to its platform."""
    solids = scene.solids
    riding = not row.b and contact.b >= 0 and solids[contact.b].number == solids[contact.a].support
    return (0.0 if riding else wall_speed(scene, contact)) - along(row, velocities)


@kernel(inline=True)
def bounce(
    scene: SolverScene, contacts: ContactRecords, rows: Array, moves: Array, velocities: Array, passes: int
) -> None:
    """One pair at a time, which adds no energy. A light body between heavy ones takes many passes."""
    for _ in range(passes):
        bounced = False
        for row in rows:
            contact = contacts[row.contact]
            spring, least = spring_of(scene, contact)
            if spring > 0 and _closing(scene, contact, row, velocities) > least:
                _bounce_one(scene, contact, row, moves, velocities)
                contact.bounced = bounced = True
                row.impulse = row.grip = 0.0
        if not bounced:
            break
