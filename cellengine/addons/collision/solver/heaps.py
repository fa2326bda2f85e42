"""Brings heaps to rest. No number of passes gets all of a deep heap's impulses right, so it would creep.

Only islands in which one body leans on another at a slant are touched. Stacks of boxes are exact.
"""

import math

import numpy as np

from cellengine.addons.collision.solver.impulses import ALIGNED, along
from cellengine.addons.collision.solver.records import BLOCK, PUSH, ContactRecords, lift_of
from cellengine.addons.collision.solver.scene import SolverScene
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel

_SLOW = 0.25
"""An island is in a lull while its mean speed is below this part of what gravity gives in a tick."""
_RESISTANCE, _STIFFENING = 0.1, 0.4
"""The part of its weight with which a wedged body resists moving, and what each second of a lull adds."""
_LONGEST = 2.0
_PASSES = 4
_DEEP = 0.1
"""An island in which a body overlaps another by this part of its size gets longer to spread out."""


@kernel(inline=True)
def loosen(scene: SolverScene, contacts: ContactRecords, least: float) -> None:
    """For this tick, a `block` body gives way if it lies on another at a slant, with `least` of its weight.

    Nothing could push it back otherwise, so it would stir its heap for ever.
    """
    for contact in contacts:
        x, y = contact.normal_x, contact.normal_y
        if contact.b >= scene.first and contact.touched and max(abs(x), abs(y)) < ALIGNED:
            for side in range(2):
                body = scene.solids[scene.solids[contact.b if side else contact.a].body]
                lies = (1 - 2 * side) * lift_of(body, x, y) > least * body.weight
                if lies and body.kind == BLOCK and not body.steered:
                    body.kind, body.friction = PUSH, max(body.friction, 0.0)


@kernel(inline=True)
def even_out(rows: Array, moves: Array, close: Array, passes: int) -> None:
    """Lessen the overlaps that are left as if all masses were equal, which takes far fewer passes."""
    for _ in range(min(passes, _PASSES)):
        slanted = False
        for row in rows:
            a, b = row.a, row.b
            depth = -(along(row, moves) + row.bias) - (close[a >> 1] if b else 0.0)
            if depth > 0:
                share = 0.5 if 0 < row.share_a < 1 else row.share_a
                x, y = depth * row.x, depth * row.y
                moves[a], moves[a + 1] = moves[a] + share * x, moves[a + 1] + share * y
                moves[b], moves[b + 1] = moves[b] - (1 - share) * x, moves[b + 1] - (1 - share) * y
                slanted |= max(abs(row.x), abs(row.y)) < ALIGNED
        if not slanted:
            break


@kernel(inline=True)
def steady(
    scene: SolverScene, contacts: ContactRecords, rows: Array, moves: Array, velocities: Array, islands: Array
) -> None:
    """Change the vectors, given the rows of the bodies that touch, and set `lull` and `wedged`."""
    count, dt = len(islands), scene.dt
    touching, slanted = np.zeros(count, np.int32), np.zeros(count, np.bool_)
    excess, lulls, heaped = np.zeros(count), np.full(count, _LONGEST), np.zeros(count, np.bool_)
    squashed, grounded = np.zeros(count, np.bool_), np.zeros(count, np.bool_)
    bounced = np.zeros(count, np.bool_)
    for row in rows:
        contact = contacts[row.contact]
        squashed[islands[row.a >> 1]] |= (
            contact.gap + along(row, moves) < -_DEEP * scene.solids[contact.a].size
        )
        slant = (max(abs(row.x), abs(row.y)) < ALIGNED) & (row.b != 0)
        grounded[islands[row.a >> 1]] |= not row.b
        for i in row.a >> 1, row.b >> 1:
            bounced[i] |= contact.bounced
            touching[i], slanted[i] = touching[i] + 1, slanted[i] | slant
    for i in range(1, count):
        body, island = scene.solids[scene.first + i - 1], islands[i]
        moved = abs(moves[2 * i] - body.carry_x) + abs(moves[2 * i + 1] - body.carry_y)
        excess[island] += moved - _SLOW * body.weight * dt * dt
        lulls[island] = min(lulls[island], body.lull + (dt / 3 if squashed[island] else dt))
        heaped[island] |= slanted[i]
    for i in range(1, count):
        body, at = scene.solids[scene.first + i - 1], 2 * i
        body.lull = lulls[islands[i]] if excess[islands[i]] < 0 else 0.0
        stale = body.lull == _LONGEST and heaped[islands[i]]
        if (bounced[i] and not body.lull) or not (
            (slanted[i] or stale) and grounded[islands[i]] and body.weight and dt > 0
        ):
            continue
        x, y = moves[at] - body.carry_x, moves[at + 1] - body.carry_y
        vx, vy = velocities[at], velocities[at + 1]
        down_x, down_y = body.gravity_x / body.weight, body.gravity_y / body.weight
        # Speed that gravity gave, without the fall to pay for it, would be energy from nowhere.
        unpaid = max(vx * down_x + vy * down_y - max(x * down_x + y * down_y, 0.0) / dt, 0.0)
        vx, vy = vx - unpaid * down_x, vy - unpaid * down_y
        walking = (
            body.kind == BLOCK and abs(body.found_vx * down_y - body.found_vy * down_x) > body.weight * dt
        )
        body.wedged = (touching[i] > 1 or stale) and not walking
        if body.wedged:
            speed = math.sqrt(vx * vx + vy * vy)
            loss = (_RESISTANCE + _STIFFENING * body.lull) * body.weight * dt
            kept = 1 - loss / speed if speed > loss else 0.0
            vx, vy = kept * vx, kept * vy
            if squashed[islands[i]] and not stale:
                body.wedged = False
            elif not kept and abs(x) + abs(y) < 1.5 * loss * dt:
                moves[at], moves[at + 1] = body.carry_x, body.carry_y
        velocities[at], velocities[at + 1] = vx, vy
