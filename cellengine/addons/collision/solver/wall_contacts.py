"""Plans each body's move among the walls, and makes contacts of those that it hits or ends beside."""

from typing import Any

from cellengine.addons.collision.convex import separation
from cellengine.addons.collision.solver.escape import escape
from cellengine.addons.collision.solver.records import NONE, ContactRecords, Hits, Pair, outline, swept_box
from cellengine.addons.collision.solver.scene import SolverScene
from cellengine.addons.collision.solver.walls import FLOOR, SLIDING, WARY, gather, slide, wall_outline
from cellengine.compiler.native.function import kernel, subroutine

_PARALLEL, _TURNED = 0.99999, 0.99
_FEW = 8
"""Once the contacts are past their budget, a solid gets those of only so many colliders."""


@kernel(inline=True)
def add_contact(
    contacts: ContactRecords, count: int, a: int, b: int, plane: Any, time: float, firm: bool
) -> int:
    """`plane` is the gap and the normal. Once `contacts` is full, each overwrites its last."""
    contact = contacts[count]
    contact.a, contact.b, contact.time, contact.firm = a, b, time, firm
    contact.gap, contact.normal_x, contact.normal_y = plane
    contact.impulse = contact.grip = 0.0
    contact.touched = contact.touching = contact.bounced = False
    return min(count + 1, len(contacts) - 1)


@kernel(inline=True)
def within_budget(scene: SolverScene, contacts: ContactRecords, count: int) -> bool:
    return count < min(65536 + 8 * len(scene.solids), len(contacts) - 1)


@kernel(inline=True)
def _limit(scene: SolverScene, contacts: ContactRecords, count: int) -> int:
    return len(scene.walls.near) - 1 if within_budget(scene, contacts, count) else _FEW


@kernel(inline=True)
def _forget_move(scene: SolverScene, k: int) -> None:
    """Start a body where it was found."""
    body = scene.solids[k]
    body.dx, body.dy = body.dx - (body.found_x - body.x), body.dy - (body.found_y - body.y)
    while k != NONE:
        solid = scene.solids[k]
        solid.x, solid.y, k = solid.found_x, solid.found_y, solid.next


@kernel(inline=True)
def _plan(scene: SolverScene, k: int, only_tiles: bool) -> int:
    """Set a body's plan. Returns its number of hits."""
    walls, solids, body = scene.walls, scene.solids, scene.solids[k]
    tiles = only_tiles
    if body.on_grid and not only_tiles:
        count = gather(walls, solids, k, swept_box(body, 0.0, 0.0, body.dx, body.dy, body.margin), _FEW)
        tiles = count > 0 and walls.near[count - 1].wall < 0
        only_tiles = tiles and walls.near[0].wall < 0
    if body.on_grid and tiles:
        if body.guessed:
            _forget_move(scene, k)
        if only_tiles and not (body.carry_x or body.carry_y):
            body.plan_x, body.plan_y = body.found_x - body.x, body.found_y - body.y
            return 0  # GridMovement has done it.
    body.plan_x, body.plan_y, hits = slide(walls, solids, k, 0.0, 0.0, body.dx, body.dy, 0.0, SLIDING + WARY)
    if hits >= 0:
        return int(hits)
    sx, sy = escape(walls, solids, k)
    if body.guessed and abs(sx) + abs(sy) > body.size and (body.dx or body.dy):
        _forget_move(scene, k)
        sx, sy = escape(walls, solids, k)
    part = k
    while part != NONE:
        solid = solids[part]
        solid.x, solid.y, part = solid.x + sx, solid.y + sy, solid.next
    body.plan_x, body.plan_y, hits = slide(walls, solids, k, 0.0, 0.0, body.dx, body.dy, 0.0, SLIDING)
    return int(hits)


@kernel(inline=True)
def _way_in(hits: Hits, normal_x: float, normal_y: float, depth: float) -> Pair:
    """A move that goes so far against a normal, along a wall that was hit if that is in the way."""
    for hit in hits:
        sine = normal_y * hit.normal_x - normal_x * hit.normal_y
        if normal_x * hit.normal_x + normal_y * hit.normal_y > 0 and abs(sine) > 0.5:
            return hit.normal_y * depth / sine, -hit.normal_x * depth / sine
    return -normal_x * depth, -normal_y * depth


@kernel(inline=True)
def _drop_hidden(contacts: ContactRecords, first: int, stop: int, body: Any, radius: float) -> None:
    """Of a body's planes, keep one for each direction, and none for a corner that lies in another's face."""
    for i in range(first, stop):
        ours = contacts[i]
        for j in range(first, min(stop, first + 64) if ours.firm else first):
            theirs = contacts[j]
            if j != i and theirs.firm:
                cosine = ours.normal_x * theirs.normal_x + ours.normal_y * theirs.normal_y
                own = ours.gap + ours.normal_x * body.plan_x + ours.normal_y * body.plan_y
                other = theirs.gap + theirs.normal_x * body.plan_x + theirs.normal_y * body.plan_y
                if cosine > _PARALLEL:
                    ours.firm &= own < other - body.skin or (own <= other + body.skin and i < j)
                elif radius and own > other and cosine > 0:
                    ours.firm &= (own + radius) * cosine < other + radius - body.skin


@subroutine
def meet_walls(scene: SolverScene, k: int, only_tiles: bool, contacts: ContactRecords, count: int) -> int:
    """Plan a body's move, and add its contacts with walls to the first `count`. Returns the new count.

    `only_tiles` is whether its move is already known to pass near tiles and no other wall.
    """
    walls, solids, body, first, part = scene.walls, scene.solids, scene.solids[k], count, k
    hits = 0 if body.steered else _plan(scene, k, only_tiles)
    sx, sy, radius = body.plan_x, body.plan_y, 0.0
    for hit in walls.hits[:hits]:
        plane = -(hit.normal_x * sx + hit.normal_y * sy), hit.normal_x, hit.normal_y
        count = add_contact(contacts, count, hit.part, hit.wall, plane, hit.time, True)
    while part != NONE:
        solid = solids[part]
        ours, skin = outline(walls.corners, solid), solid.skin
        box, radius = swept_box(solid, sx, sy, 0.0, 0.0, body.margin), max(radius, ours.radius)
        for i in range(gather(walls, solids, part, box, _limit(scene, contacts, count))):
            wall = walls.near[i]
            x, y, theirs = (
                solid.x + sx - wall.x - wall.dx,
                solid.y + sy - wall.y - wall.dy,
                wall_outline(walls, wall),
            )
            gap, normal_x, normal_y = separation(ours, theirs, x, y)
            if gap > body.margin or (wall.one_way and (body.drops or normal_y > FLOOR or gap < -2 * skin)):
                continue
            # A wall is in the way only if the body could go into it, and not merely along it or back past it.
            by_x, by_y = _way_in(walls.hits[: min(hits, 1)], normal_x, normal_y, gap + 4 * skin)
            depth, out_x, out_y = separation(ours, theirs, x + by_x, y + by_y)
            clear, turned = depth - by_x * out_x - by_y * out_y, out_x * normal_x + out_y * normal_y < _TURNED
            if depth < -2 * skin and turned and clear >= -skin:
                # Corner to corner, as at the tip of a ramp, the face that it would go into is what counts.
                gap, normal_x, normal_y = clear, out_x, out_y
            at_start = gap - normal_x * sx - normal_y * sy
            firm = depth < -2 * skin and (gap <= skin or at_start >= -2 * skin)
            count = add_contact(contacts, count, part, wall.wall, (at_start, normal_x, normal_y), 1.0, firm)
        part = solid.next
    _drop_hidden(contacts, first, count, body, radius)
    return count


@subroutine
def meet_other_walls(scene: SolverScene, k: int, contacts: ContactRecords, count: int) -> int:
    """Add the contacts of one wall with the others that it touches, which only give events."""
    walls, solid = scene.walls, scene.solids[k]
    box = swept_box(solid, solid.dx, solid.dy, 0.0, 0.0, 0.0)
    for i in range(gather(walls, scene.solids, k, box, _limit(scene, contacts, count))):
        wall = walls.near[i]
        x, y = solid.x + solid.dx - wall.x - wall.dx, solid.y + solid.dy - wall.y - wall.dy
        plane = separation(outline(walls.corners, solid), wall_outline(walls, wall), x, y)
        if plane[0] <= 0:
            count = add_contact(contacts, count, k, wall.wall, plane, 1.0, False)
    return count
