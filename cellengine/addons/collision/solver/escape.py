"""Takes a body out of the walls that it was put into, or that were put on it."""

from cellengine.addons.collision.convex import separation
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.solver.records import NONE, Pair, Solids, outline, swept_box
from cellengine.addons.collision.solver.tiles import burying_tile, nearest_open
from cellengine.addons.collision.solver.walls import (
    SLIDING,
    SolverWalls,
    first_hit,
    gather,
    slide,
    wall_outline,
)
from cellengine.compiler.native.function import subroutine

_PUSHES = 4
_THICKEST = 64
"""How many walls in a row a buried body is taken through."""
_MOST = 256
"""Only so many of the colliders that a body is in are looked at."""


@subroutine
def _deepest(walls: SolverWalls, solids: Solids, k: int, at: Pair, along: Pair) -> tuple[float, ...]:
    """How deep a body is in its worst wall, the way out, and how far `along` an axis would clear them all."""
    depth, out_x, out_y, clear = 0.0, 0.0, 0.0, 0.0
    while k != NONE:
        solid = solids[k]
        box = swept_box(solid, at[0], at[1], 0.0, 0.0, 0.0)
        for i in range(gather(walls, solids, k, box, min(_MOST, len(walls.near) - 1))):
            wall = walls.near[i]
            x, y = solid.x + at[0] - wall.x, solid.y + at[1] - wall.y
            gap, normal_x, normal_y = separation(
                outline(walls.corners, solid), wall_outline(walls, wall), x, y
            )
            if gap < -solid.skin and not wall.one_way:
                if -gap > depth:
                    depth, out_x, out_y = -gap, normal_x, normal_y
                sides = solid.half_x + wall.half_x if along[0] else solid.half_y + wall.half_y
                clear = max(clear, sides + solid.radius + wall.radius - along[0] * x - along[1] * y)
        k = solid.next
    return depth, out_x, out_y, clear


@subroutine
def escape(walls: SolverWalls, solids: Solids, k: int) -> Pair:
    """The shortest move that frees a body at its start. It crosses no other wall unless it must.

    A body that is only squeezed stays in the walls, if the way out is long.
    """
    body, start = solids[k], (0.0, 0.0)
    if body.tiled and len(walls.tiles.padded) and burying_tile(walls.tiles, body.x, body.y) >= 0:
        x, y = nearest_open(walls.tiles, body.x, body.y)
        start = x - body.x, y - body.y
    (sx, sy), first = start, 0.0
    for turn in range(_PUSHES + 1):
        depth, out_x, out_y, _ = _deepest(walls, solids, k, (sx, sy), (1.0, 0.0))
        if not depth:
            return sx, sy
        first = first or depth
        if turn < _PUSHES:
            sx, sy, _ = slide(walls, solids, k, sx, sy, depth * out_x, depth * out_y, 1.0, SLIDING)
    buried = first >= body.size
    shortest, forced = INF if buried else 2 * body.size, INF
    for side in range(4):
        sign = 2.0 * (side & 1) - 1
        along, far = (0.0, sign) if side < 2 else (sign, 0.0), 0.0
        for turn in range(_THICKEST if buried else 1):
            far += _deepest(walls, solids, k, (start[0] + far * along[0], start[1] + far * along[1]), along)[
                3
            ]
            dx, dy = far * along[0], far * along[1]
            if not _deepest(walls, solids, k, (start[0] + dx, start[1] + dy), along)[0]:
                free = not turn and first_hit(walls, solids, k, start[0], start[1], dx, dy, 1.0, 1)[3] == NONE
                if far < shortest if free else buried and shortest == INF and far < forced:
                    shortest, forced = far if free else shortest, far
                    sx, sy = start[0] + dx, start[1] + dy
                break
    return sx, sy
