"""What a character can stand on: floors, the corners of steps, one-way walls, and the ground ahead.

As in `solver.walls`, (sx, sy) is the body's offset from its start. Walls stand still where they end the tick.
Offsets, moves and normals are in the character's own axes, in which +y is down: see `downward`.
"""

from typing import Any, NamedTuple

from cellengine.addons.collision.convex import Convex, cast_convex, extent, rounded_box, separation, support
from cellengine.addons.collision.solver.records import NONE, Pair, Solids, outline, swept_box
from cellengine.addons.collision.solver.walls import SolverWalls, first_hit, gather, wall_outline
from cellengine.compiler.native.function import kernel, subroutine

SLACK = 4
"""So many skins are enough to get clear of a wall, or well into one."""


class Gait(NamedTuple):
    """A floor is what has a normal whose y is at most `-upright`. `rise` is the steepest one's gradient."""

    upright: float
    rise: float
    step: float
    down: float


class Surface(NamedTuple):
    """Something that a character meets: a solid's index, a tile or NONE, and the normal."""

    solid: int
    normal_x: float
    normal_y: float


NOTHING = Surface(NONE, 0.0, 0.0)


@kernel(inline=True)
def downward(body: Any) -> float:
    """What turns the world's y into a character's, and back. It is -1 if its gravity pulls towards -y."""
    return -1.0 if body.gravity_y < 0 else 1.0


@kernel(inline=True)
def sole(solid: Any, down: float) -> float:
    """How far down a solid reaches from its place."""
    return float(solid.bottom if down > 0 else -solid.top)


@kernel(inline=True)
def gradient(surface: Surface) -> float:
    return abs(surface.normal_x / surface.normal_y) if surface.normal_y < 0 else 0.0


@kernel(inline=True)
def body_bounds(solids: Solids, k: int) -> tuple[float, float, float]:
    """The left, right and bottom of all a body's parts, from its place."""
    body, down = solids[k], downward(solids[k])
    left, right, bottom = body.left, body.right, sole(body, down)
    while k != NONE:
        part = solids[k]
        x, y, k = part.x - body.x, part.y - body.y, part.next
        left, right, bottom = (
            min(left, x + part.left),
            max(right, x + part.right),
            max(bottom, down * y + sole(part, down)),
        )
    return left, right, bottom


@kernel(inline=True)
def _gap(walls: SolverWalls, solid: Any, wall: Any, sx: float, sy: float) -> float:
    x, y = solid.x + sx - wall.x - wall.dx, solid.y + sy - wall.y - wall.dy
    return separation(outline(walls.corners, solid), wall_outline(walls, wall), x, y)[0]


@subroutine
def is_in_a_wall(walls: SolverWalls, solids: Solids, k: int, sx: float, sy: float) -> bool:
    sy *= downward(solids[k])
    while k != NONE:
        solid = solids[k]
        for i in range(
            gather(walls, solids, k, swept_box(solid, sx, sy, 0.0, 0.0, 0.0), len(walls.near) - 1)
        ):
            if not walls.near[i].one_way and _gap(walls, solid, walls.near[i], sx, sy) < -SLACK * solid.skin:
                return True
        k = solid.next
    return False


@kernel(inline=True)
def contact_offset(walls: SolverWalls, body: Any, surface: Surface) -> Pair:
    """Where a body touches a surface, from its own place."""
    x, y = support(outline(walls.corners, body), -surface.normal_x, -surface.normal_y * downward(body))
    return x, y * downward(body)


@subroutine
def _is_a_join(walls: SolverWalls, solids: Solids, k: int, sx: float, sy: float, surface: Surface) -> bool:
    """Whether a round body has met the corner where a one-way wall that it is in joins the next."""
    body, sy = solids[k], sy * downward(solids[k])
    level = body.y + sy + contact_offset(walls, body, surface)[1] * downward(body)
    for i in range(gather(walls, solids, k, swept_box(body, sx, sy, 0.0, 0.0, 0.0), len(walls.near) - 1)):
        wall = walls.near[i]
        top = wall.y + wall.dy + extent(wall_outline(walls, wall), 0.0, 1.0)[0]
        if abs(top - level) < SLACK * body.skin and _gap(walls, body, wall, sx, sy) < -2 * body.skin:
            return True
    return False


@kernel(inline=True)
def _has_sunk_past(wall: Any, body: Any) -> bool:
    """Whether a one-way wall is under a body's feet only because it has made its move first."""
    return bool(wall.one_way and wall.dy > 0 and body.y + body.bottom > wall.y + wall.top + SLACK * body.skin)


@subroutine
def sweep(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, dx: float, dy: float
) -> tuple[float, Surface]:
    """How much of a move a body can make, from 0 to 1, and what stops it."""
    body, (sx, sy), down = solids[k], at, downward(solids[k])
    drops, part, met = body.drops, 1.0, NOTHING
    for _ in range(2):
        part, normal_x, normal_y, wall = first_hit(walls, solids, k, sx, down * sy, dx, down * dy, 1.0, 0)
        part, met = min(part, 1.0), Surface(wall, normal_x, down * normal_y)
        if normal_x and normal_y:
            passes = _is_a_join(walls, solids, k, sx + part * dx, sy + part * dy, met)
        else:
            passes = wall >= 0 and _has_sunk_past(solids[wall], body)
        if not passes:
            break
        body.drops = 1
    body.drops = drops
    return part, met


@subroutine
def probe(shape: Convex, x: float, y: float, depth: float, slack: float, gait: Gait, here: float) -> bool:
    """Whether a line down from (x, y), measured from a shape's place in the world's axes, finds ground.

    The ground may lie `depth` down, and further by `slack` times its gradient, or by the gradient `here`.
    """
    point, reach = rounded_box(shape.corners, 0.0, 0.0, 0.0), depth + slack * gait.rise
    part, normal_x, normal_y = cast_convex(point, shape, x, y, 0.0, gait.down * reach)
    if part == 0:
        return True
    normal_y *= gait.down
    slope = max(gradient(Surface(NONE, normal_x, normal_y)), here)
    return normal_y <= -gait.upright and part * reach <= depth + slack * slope


@subroutine
def finds_ground(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, depth: float, slack: float, gait: Gait, here: float
) -> bool:
    """`probe` for all walls, from a point in the world."""
    (x, y), skin = at, solids[k].skin
    end = y + gait.down * (depth + slack * gait.rise)
    box = x - skin, min(y, end) - skin, x + skin, max(y, end) + skin
    for i in range(gather(walls, solids, k, box, len(walls.near) - 1)):
        wall = walls.near[i]
        shape = wall_outline(walls, wall)
        if probe(shape, x - wall.x - wall.dx, y - wall.y - wall.dy, depth, slack, gait, here):
            return True
    return False


@subroutine
def is_floor(walls: SolverWalls, solids: Solids, k: int, at: Pair, surface: Surface, gait: Gait) -> bool:
    """A round body also stands on the corner of a floor that is at most a step above its lowest point."""
    if surface.normal_y <= -gait.upright:
        return True
    body = solids[k]
    (x, y), near = contact_offset(walls, body, surface), SLACK * body.skin
    low = sole(body, gait.down) - y <= gait.step
    if not (surface.normal_y < 0 and outline(walls.corners, body).radius and low):
        return False
    # Just past a corner there is open air above a floor. Just past a point on a slope there is the slope.
    x, y = body.x + at[0] + x + (near if surface.normal_x < 0 else -near), body.y + gait.down * (at[1] + y)
    above = near * (1 + gait.rise)
    for i in range(gather(walls, solids, k, (x - near, y - above, x + near, y + above), len(walls.near) - 1)):
        wall = walls.near[i]
        if wall.wall == surface.solid:
            point, shape = rounded_box(walls.corners, 0.0, 0.0, 0.0), wall_outline(walls, wall)
            from_x, from_y = x - wall.x - wall.dx, y - gait.down * above - wall.y - wall.dy
            part, _, normal_y = cast_convex(point, shape, from_x, from_y, 0.0, 2 * gait.down * above)
            return 0 < part <= 1 and gait.down * normal_y <= -gait.upright
    return False
