"""A character's own move among walls: along floors, up steps, down to the ground, and through the air."""

import math
from typing import NamedTuple

from cellengine.addons.collision.character.ground import (
    NOTHING,
    SLACK,
    Gait,
    Surface,
    contact_offset,
    gradient,
    is_floor,
    sole,
    sweep,
)
from cellengine.addons.collision.solver.records import NONE, Pair, Solids, outline
from cellengine.addons.collision.solver.walls import SolverWalls
from cellengine.compiler.native.function import subroutine

_TURNS = 12
"""The most walls that one stride can meet."""
_STRIDES = 64
"""A move along the ground is cut into at most so many strides, so that it follows every bump."""


class WalkOutcome(NamedTuple):
    """Where a move ends, as an offset from the body's start, and what it met."""

    at: Pair
    floor: Surface
    wall: Surface
    ceiling: Surface


@subroutine
def _step_up(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, dx: float, gait: Gait
) -> tuple[Pair, Surface]:
    """Lift the body, move it on and set it down. The floor is NOTHING if that leads nowhere."""
    body, (x, y) = solids[k], at
    near = SLACK * body.skin
    top = y - gait.step * sweep(walls, solids, k, at, 0.0, -gait.step)[0]
    # A short stride comes first, so that a long one cannot carry the body up two steps at once.
    dx = math.copysign(max(min(abs(dx), body.size / 2), near), dx)
    dx *= sweep(walls, solids, k, (x, top), dx, 0.0)[0]
    part, floor = sweep(walls, solids, k, (x + dx, top), 0.0, y - top + near)
    end = x + dx, top + part * (y - top + near)
    if abs(dx) < near / 2 or floor.solid == NONE or not is_floor(walls, solids, k, end, floor, gait):
        return at, NOTHING
    highest = max(gait.step, outline(walls.corners, body).radius * (1 - gait.upright))
    if y + sole(body, gait.down) - end[1] - contact_offset(walls, body, floor)[1] > highest + body.skin:
        return at, NOTHING
    return end, floor


@subroutine
def snap(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, depth: float, run: float, left: Surface, gait: Gait
) -> tuple[Pair, Surface]:
    """Set a body down on a floor that lies `depth` below, or as much further as a slope falls in `run`."""
    reach = depth + run * gait.rise
    part, floor = sweep(walls, solids, k, at, 0.0, reach)
    # A round body that rolls off a corner falls more steeply on the way than at either end.
    rolled = min(run * gait.rise, outline(walls.corners, solids[k]).radius)
    end, fall = (at[0], at[1] + part * reach), max(run * gradient(floor), run * gradient(left), rolled)
    if floor.solid != NONE and part * reach <= depth + fall and is_floor(walls, solids, k, end, floor, gait):
        return end, floor
    return at, NOTHING


@subroutine
def _move(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, move: Pair, floor: Surface, gait: Gait
) -> WalkOutcome:
    (x, y), (dx, dy), wall, ceiling = at, move, NOTHING, NOTHING
    falling, lowest, run, sliding = dy >= 0, y, 0.0, 0.0
    dy = dy if floor.solid == NONE else 0.0
    for _ in range(_TURNS):
        if not (dx or dy):
            break
        part, met = sweep(walls, solids, k, (x, y), dx, dy)
        x, y, run = x + part * dx, y + part * dy, run + abs(part * dx)
        dx, dy, walking = (1 - part) * dx, (1 - part) * dy, floor.solid != NONE
        if met.solid == NONE:
            break
        _, normal_x, normal_y = met
        if normal_y <= -gait.upright or (
            falling and not walking and is_floor(walls, solids, k, (x, y), met, gait)
        ):
            # Only the body's own move goes on along a floor: a slide down a wall ends there.
            dx = 0.0 if sliding else dx
            dy = -dx * normal_x / normal_y if normal_y <= -gait.upright else 0.0
            if falling:
                floor, lowest, run = met, y, 0.0
            if ceiling.normal_x * dx < 0:  # Wedged between the two.
                wall, dx, dy = ceiling, 0.0, 0.0
        elif normal_y >= gait.upright:
            ceiling = met
            dy = -dx * normal_x / normal_y if normal_x * dx < 0 else 0.0
        elif walking:
            (to_x, y), step = _step_up(walls, solids, k, (x, y), dx, gait)
            if step.solid == NONE:
                wall = met
                break
            dx, dy = math.copysign(max(abs(dx) - abs(to_x - x), 0.0), dx), 0.0
            x, floor, lowest, run = to_x, step, y, 0.0
        elif falling and normal_x * sliding < 0 and (normal_y < 0 or wall.normal_y < 0):
            # Caught between two steep walls, it must be able to jump out.
            return WalkOutcome((x, y), Surface(met.solid, 0.0, -1.0), wall, ceiling)
        else:
            # Pressing on a wall gains no height, however the wall leans.
            wall, dx = met, dx if dx * normal_x > 0 else 0.0
            into = dx * normal_x + dy * normal_y
            if into < 0:
                dx, dy, sliding = dx - into * normal_x, dy - into * normal_y, normal_x
            else:
                dx = -into / normal_x
    if floor.solid == NONE:
        return WalkOutcome((x, y), floor, wall, ceiling)
    (x, y), floor = snap(walls, solids, k, (x, y), max(lowest - y, 0.0) + gait.step, run, floor, gait)
    return WalkOutcome((x, y), floor, wall, ceiling)


@subroutine
def walk(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, move: Pair, floor: Surface, gait: Gait
) -> WalkOutcome:
    """Make a move. With a `floor` the body keeps to the ground, at one speed across on any slope."""
    (dx, dy), ceiling = move, NOTHING
    left = int(min(2 * abs(dx) / solids[k].size, _STRIDES - 1)) + 1
    while True:
        stride = dx if floor.solid == NONE else dx / left
        at, ground, wall, above = _move(walls, solids, k, at, (stride, dy), floor, gait)
        ceiling = ceiling if above.solid == NONE else above
        if stride == dx or wall.solid != NONE:
            return WalkOutcome(at, ground, wall, ceiling)
        dx, dy, floor, left = dx - stride, 0.0, ground, left - 1
