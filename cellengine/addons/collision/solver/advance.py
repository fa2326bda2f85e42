"""The heart of a tick: plans moves, finds contacts, solves them, and sees that no body has crossed a wall."""

from typing import Any

import numpy as np

from cellengine.addons.collision.solver.body_contacts import meet_bodies
from cellengine.addons.collision.solver.records import (
    BOUNCE,
    NONE,
    ContactRecords,
    Touches,
    strayed_by,
    swept_box,
)
from cellengine.addons.collision.solver.scene import Roster, SolverScene
from cellengine.addons.collision.solver.solve import solve
from cellengine.addons.collision.solver.tiles import has_tiles
from cellengine.addons.collision.solver.tree import search
from cellengine.addons.collision.solver.wall_contacts import meet_other_walls, meet_walls
from cellengine.addons.collision.solver.walls import SLIDING, slide
from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel

FULL, STRAYED = -1, -2
SIDES = 4
"""The sides of a tile, which stand for a solid's number from -SIDES up."""
_NO_WALLS, _ONLY_TILES, _ANY_WALLS = range(3)


@kernel(inline=True)
def numbers_of(scene: SolverScene, contact: Any) -> tuple[int, int]:
    """The `a` and `b` of a contact's TOUCH."""
    a = 1 * scene.solids[contact.a].number
    if contact.b < 0:
        upright = abs(contact.normal_y) >= abs(contact.normal_x)
        return a, -1 - 2 * upright - ((contact.normal_y if upright else contact.normal_x) < 0)
    return min(a, scene.solids[contact.b].number), max(a, scene.solids[contact.b].number)


@kernel(inline=True)
def _recall(scene: SolverScene, touches: Touches, solids: int, contacts: ContactRecords) -> None:
    """Give each contact the impulses that it ended the last tick with."""
    starts = np.zeros(solids + 1, np.int32)
    for touch in touches:
        starts[touch.a + 1] += 1
    for number in range(solids):
        starts[number + 1] += starts[number]
    for contact in contacts:
        a, b = numbers_of(scene, contact)
        at, left = 1 * starts[a], starts[a + 1] - starts[a]
        while left > 1:
            half = left >> 1
            at, left = at + half * (touches[at + half].b <= b), left - half
        if left and touches[at].b == b:
            contact.impulse, contact.grip, contact.touched = touches[at].impulse, touches[at].grip, True


@kernel(inline=True)
def _walls_near(scene: SolverScene, body: Any, sx: float, sy: float, dx: float, dy: float) -> int:
    """What is within a body's margin of a move from (sx, sy), if that is quick to see."""
    walls, box = scene.walls, swept_box(body, sx, sy, dx, dy, body.margin)
    if body.next != NONE or search(walls.nodes, box, body.layer, body.mask, walls.period, walls.near, 1):
        return _ANY_WALLS
    if not body.tiled:
        return _NO_WALLS
    if abs(dx) + abs(dy) > 16 * body.size:  # Only so many tiles of a long move are listed.
        return _ANY_WALLS
    return _ONLY_TILES if has_tiles(walls.tiles, box, walls.near) else _NO_WALLS


@kernel(inline=True)
def _confine(scene: SolverScene, k: int) -> None:
    """Take a body from where it planned to go to where it has been pushed, as far as the walls allow."""
    walls, body = scene.walls, scene.solids[k]
    sx, sy, dx, dy = body.plan_x, body.plan_y, body.dx - body.plan_x, body.dy - body.plan_y
    if not (dx or dy) or (body.in_the_open and _walls_near(scene, body, sx, sy, dx, dy) == _NO_WALLS):
        return
    body.dx, body.dy, hits = slide(walls, scene.solids, k, sx, sy, dx, dy, 1.0, SLIDING)
    for hit in walls.hits[:hits]:
        closing = -(body.vx * hit.normal_x + body.vy * hit.normal_y)
        if closing > 0:
            closing *= 1 + (body.restitution if body.kind == BOUNCE and not body.weight else 0.0)
            body.vx, body.vy = body.vx + closing * hit.normal_x, body.vy + closing * hit.normal_y


@kernel
def advance(
    scene: SolverScene, roster: Roster, contacts: ContactRecords, islands: i64_1d, may_retry: bool
) -> int:
    """Returns the number of contacts. After FULL or STRAYED, call it again with more room or more bodies."""
    solids, count, fall = scene.solids, 0, scene.dt * scene.dt
    for number in scene.changed:
        count = meet_other_walls(scene, roster.index[number], contacts, count)
    for k in range(scene.first, len(solids)):
        body = solids[k]
        if body.body == k:
            near = _walls_near(scene, body, 0.0, 0.0, body.dx, body.dy)
            body.plan_x, body.plan_y, body.in_the_open = body.dx, body.dy, near == _NO_WALLS
            if not body.in_the_open:
                count = meet_walls(scene, k, near == _ONLY_TILES, contacts, count)
            body.aim_x, body.aim_y = body.plan_x, body.plan_y
            if body.support != NONE and body.plan_x == body.dx and body.plan_y == body.dy:
                body.aim_x, body.aim_y = body.dx - body.gravity_x * fall, body.dy - body.gravity_y * fall
    count = meet_bodies(scene, contacts, count)
    if count == len(contacts) - 1:
        return FULL
    _recall(scene, roster.touches, len(roster.states), contacts[:count])
    if not solve(scene, contacts[:count], islands, may_retry):
        return STRAYED
    for k in range(scene.first, len(solids)):
        body = solids[k]
        if body.body == k and strayed_by(body, body.dx, body.dy) > (
            body.margin if body.in_the_open else -1.0
        ):
            _confine(scene, k)
    return int(count)
