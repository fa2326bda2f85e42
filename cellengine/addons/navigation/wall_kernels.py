"""Takes a `grid_mover` through its own move, by the solver's `slide` with tiles as the only walls."""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.convex import bounds, convex_at
from cellengine.addons.collision.solver import tiles as lattice
from cellengine.addons.collision.solver.bouncing import SHIVER, rebound
from cellengine.addons.collision.solver.escape import escape
from cellengine.addons.collision.solver.records import NONE, SOLID, TILE, Pair, Solids, set_size
from cellengine.addons.collision.solver.tiles import HALF_X, HALF_Y, HULL, SKIN, Tiles, burying_tile
from cellengine.addons.collision.solver.walls import (
    HALTING,
    SLIDING,
    UPRIGHT,
    WARY,
    SolverWalls,
    first_hit,
    only_tiles,
)
from cellengine.addons.collision.solver.walls import slide as slide_body
from cellengine.addons.navigation.terrain import Terrain, corner_offset, middle
from cellengine.addons.tilemap.question import Question
from cellengine.compiler.native.declared import bool_1d, f32_1d, f64_1d, f64_2d, i8_1d, i64_2d, u8_1d
from cellengine.compiler.native.function import kernel, subroutine

SLIDE, STOP, BOUNCE, DESPAWN = range(4)
_TILES_NEAR = 2000
"""The most solid tiles that one mover can be near."""
_SNUG = 1 / 16
"""A body only just fits a gap that is wider than itself by less than this part of half a tile."""


@kernel
def tiles_of(terrain: Terrain) -> Tiles:
    """A grid as the solver sees it."""
    layout, (x, y) = np.zeros(HULL + 14), middle(terrain, -1.0, -1.0)
    layout[lattice.X], layout[lattice.Y], layout[SKIN] = x, y, terrain.skin
    layout[lattice.WRAPS_X], layout[lattice.WRAPS_Y] = terrain.wraps
    if terrain.square:
        layout[lattice.COLUMN_X], layout[lattice.ROW_Y] = terrain.place[2:]
        layout[HALF_X], layout[HALF_Y] = terrain.place[2] / 2, terrain.place[3] / 2
        return Tiles(terrain.padded, layout)
    across, down = middle(terrain, 1.0, -1.0), middle(terrain, -1.0, 1.0)
    layout[lattice.COLUMN_X], layout[lattice.COLUMN_Y] = (across[0] - x) / 2, (across[1] - y) / 2
    layout[lattice.ROW_X], layout[lattice.ROW_Y] = (down[0] - x) / 2, (down[1] - y) / 2
    layout[lattice.ODD_COLUMN_Y] = middle(terrain, 0.0, -1.0)[1] - (y + across[1]) / 2
    layout[lattice.ODD_ROW_X] = middle(terrain, -1.0, 0.0)[0] - (x + down[0]) / 2
    layout[HULL] = 6
    for k in range(6):
        layout[HULL + 2 + 2 * k], layout[HULL + 3 + 2 * k] = corner_offset(terrain.layout, k)
    layout[HALF_X], layout[HALF_Y] = bounds(convex_at(layout, HULL))[2:]
    return Tiles(terrain.padded, layout)


@kernel(inline=True)
def new_body(count: int) -> Solids:
    """Room for a body of so many parts, which meets only tiles."""
    solids = np.zeros(count, SOLID)
    solids[0].tiled, solids[0].next = True, NONE
    return solids


@kernel(inline=True)
def _struck(walls: SolverWalls, solids: Solids, x: float, y: float, dx: float, dy: float) -> int:
    """The tile that a move runs into, or -1."""
    return int(TILE - first_hit(walls, solids, 0, x, y, dx, dy, 1.0, 0)[3])


@subroutine
def _slip(walls: SolverWalls, solids: Solids, axis: int, at: Pair, move: Pair) -> tuple[float, float, int]:
    """Put a body into a gap that it only just fits, if its move along one axis was blocked beside one.

    Otherwise it would slide past, or come ever closer and never be level. Returns its offset, and the tile
    on the far side of the gap or -1.
    """
    body, layout, sign = solids[0], walls.tiles.layout, math.copysign(1.0, move[1 - axis])
    half, centre = (layout[HALF_X], layout[lattice.X]) if axis else (layout[HALF_Y], layout[lattice.Y])
    low = body.x + body.left if axis else body.y + body.top
    width = body.right - body.left if axis else body.bottom - body.top
    slack = 2 * half * np.ceil((width - body.skin) / (2 * half)) - width
    behind = sign * ((low if sign > 0 else low + width) - centre + half)
    shift = 2 * half * np.ceil((behind - body.skin) / (2 * half)) - behind
    if slack <= _SNUG * half and shift <= abs(move[0]) + abs(move[1]):
        along, over = (0.0, 1.0) if axis else (1.0, 0.0)
        aside, ahead = sign * shift - at[1 - axis], math.copysign(4 * body.skin, move[axis])
        x, y, beyond = at[0] + over * aside, at[1] + along * aside, sign * (slack + 4 * body.skin)
        level = _struck(walls, solids, at[0], at[1], over * aside, along * aside) < 0
        if level and _struck(walls, solids, x, y, along * ahead, over * ahead) < 0:
            x, y = x + along * ahead, y + over * ahead
            return x, y, _struck(walls, solids, x, y, over * beyond, along * beyond)
    return 0.0, 0.0, -1


@kernel(inline=True)
def _travel(walls: SolverWalls, solids: Solids, dx: float, dy: float, response: int) -> tuple[Any, ...]:
    """The offset at which body 0 ends, the normal of what stopped it, and the first such tile or -1."""
    halts, square = response in (STOP, DESPAWN), not walls.tiles.layout[HULL]
    manner = HALTING if halts else UPRIGHT if square else SLIDING
    sx, sy, hits = slide_body(walls, solids, 0, 0.0, 0.0, dx, dy, 1.0, manner + WARY)
    if hits < 0:
        buried = burying_tile(walls.tiles, solids[0].x, solids[0].y)
        if halts and buried >= 0:
            return 0.0, 0.0, 0.0, 0.0, buried
        sx, sy = escape(walls, solids, 0)
        sx, sy, hits = slide_body(walls, solids, 0, sx, sy, dx, dy, 1.0, manner)
    normal_x, normal_y, struck = 0.0, 0.0, TILE - walls.hits[0].wall if hits else -1
    for hit in walls.hits[: hits if square else min(hits, 1)]:
        normal_x, normal_y = normal_x or hit.normal_x, normal_y or hit.normal_y
    if response == SLIDE and square and dx and dy and bool(normal_x) != bool(normal_y):
        x, y, beyond = _slip(walls, solids, 1 if normal_y else 0, (sx, sy), (dx, dy))
        if beyond >= 0:
            return x, y, -math.copysign(abs(normal_y), dx), -math.copysign(abs(normal_x), dy), beyond
    return sx, sy, normal_x, normal_y, struck


@kernel(inline=True)
def _side(normal: float) -> np.int8:
    return np.int8((normal > 0.25) - (normal < -0.25))


@Question
def slide(
    terrain: Terrain, x: float, y: float, dx: float, dy: float, width: float, height: float, radius: float
) -> tuple[float, float, np.int8, np.int8]:
    """The new position and the normal. Raises ValueError unless all is finite, and no size is negative."""
    sized = 0 <= width < 1e100 and 0 <= height < 1e100 and 0 <= radius < 1e100
    if not (sized and abs(x) < 1e100 and abs(y) < 1e100 and abs(dx) < 1e100 and abs(dy) < 1e100):
        raise ValueError
    tiles, solids = tiles_of(terrain), new_body(1)
    solids[0].x, solids[0].y = x, y
    set_size(solids[0], width / 2, height / 2, radius, terrain.skin)
    columns, rows = (
        (width / 2 + radius) / tiles.layout[HALF_X] + 8,
        (height / 2 + radius) / tiles.layout[HALF_Y] + 8,
    )
    walls = only_tiles(tiles, tiles.layout, int(min(2 * columns * rows, 65536.0)))
    sx, sy, normal_x, normal_y, _ = _travel(walls, solids, dx, dy, SLIDE)
    return x + sx, y + sy, _side(normal_x), _side(normal_y)


@kernel(inline=True)
def _assemble(solids: Solids, walls: SolverWalls, parts: f64_2d, first: int, mover: Any) -> int:
    """Make body 0 of a mover's parts, which start at `first`. Returns the row after them."""
    count, skin = 0, walls.tiles.layout[SKIN]
    while first < len(parts) and parts[first, 0] == mover[0]:
        solid, part = solids[count], parts[first]
        solid.x, solid.y, solid.next = mover[1] + part[1], mover[2] + part[2], count + 1
        set_size(solid, part[3], part[4], part[5], skin)
        if part[6]:
            solid.hull = int(part[6])
            solid.left, solid.top, solid.right, solid.bottom = bounds(convex_at(walls.corners, solid.hull))
        count, first = count + 1, first + 1
    if not count:
        solids[0].x, solids[0].y, count = mover[1], mover[2], 1
        set_size(solids[0], mover[3], mover[4], mover[5], skin)
    solids[count - 1].next = NONE
    return first


@kernel(inline=True)
def _leaving(bodies: Any, slot: int, normal: Pair, closing: float, went: Pair, dt: float) -> float:
    """The speed at which a mover bounces off a wall, after a move of only `went`."""
    (word, bit, restitution, gravity_x, gravity_y), (x, y) = bodies, normal
    if not word[slot] & bit:
        return closing
    lift, cut = -(gravity_x[slot] * x + gravity_y[slot] * y), closing * dt + went[0] * x + went[1] * y
    if not closing > SHIVER * dt * lift:
        return 0.0
    return max(rebound(closing, 1.0 * restitution[slot], lift, cut, dt / 2), 0.0)


@kernel
def meet(
    tiles: Tiles,
    dt: float,
    near: f64_2d,
    shapes: tuple[f64_2d, f64_1d],
    motions: tuple[f32_1d, f32_1d, f32_1d, f32_1d],
    movers: tuple[u8_1d, bool_1d, i8_1d, i8_1d],
    bodies: tuple[u8_1d, int, f32_1d, f32_1d, f32_1d],
    hits: i64_2d,
) -> int:
    """Move what `coast` left. `hits` gets a row of slot and tile for each new contact. Returns how many.

    `shapes` is what `mover_parts` gives.
    """
    (xs, ys, speeds_x, speeds_y), (responses, touching, normals_x, normals_y), count = motions, movers, 0
    walls, solids = only_tiles(tiles, shapes[1], _TILES_NEAR), new_body(len(shapes[0]) + 1)
    body, skin, part = solids[0], tiles.layout[SKIN], 0
    for i in range(len(near)):
        slot = int(near[i, 0])
        x, y, dx, dy = xs[slot] + near[i, 1], ys[slot] + near[i, 2], speeds_x[slot] * dt, speeds_y[slot] * dt
        part = _assemble(
            solids, walls, shapes[0], part, (near[i, 0], x, y, near[i, 3], near[i, 4], near[i, 5])
        )
        if not abs(body.x) + abs(body.y) + abs(dx) + abs(dy) + body.right + body.bottom < 1e100:
            touching[slot], normals_x[slot], normals_y[slot] = False, 0, 0
            continue
        response, radius = 1 * responses[slot], body.radius
        sx, sy, normal_x, normal_y, struck = _travel(walls, solids, dx, dy, response)
        xs[slot], ys[slot] = xs[slot] + sx, ys[slot] + sy
        side_x, side_y = _side(normal_x), _side(normal_y)
        turned = (side_x and side_x != normals_x[slot]) or (side_y and side_y != normals_y[slot])
        # One that had a way to go had left its last wall, unless it is only rolling round a corner.
        if tiles.layout[HULL]:
            came = -(sx * normal_x + sy * normal_y) > 2 * skin + radius
        else:
            came = -sx * side_x > 2 * skin + (radius if dy else 0.0)
            came = came or -sy * side_y > 2 * skin + (radius if dx else 0.0)
        if struck >= 0 and (turned or came or not touching[slot] or response == DESPAWN):
            hits[count, 0], hits[count, 1] = slot, struck
            count += 1
        touching[slot], normals_x[slot], normals_y[slot] = struck >= 0, side_x, side_y
        if struck >= 0 and response in (SLIDE, BOUNCE):
            vx, vy = 1.0 * speeds_x[slot], 1.0 * speeds_y[slot]
            for axis in range(1 if tiles.layout[HULL] else 2):
                x, y = (
                    (normal_x, normal_y)
                    if tiles.layout[HULL]
                    else (1.0 * side_x * axis, side_y * (1.0 - axis))
                )
                closing = -(vx * x + vy * y)
                if closing > 0:
                    out = _leaving(bodies, slot, (x, y), closing, (sx, sy), dt) if response == BOUNCE else 0.0
                    vx, vy = vx + (closing + out) * x, vy + (closing + out) * y
            speeds_x[slot], speeds_y[slot] = vx, vy
    return count
