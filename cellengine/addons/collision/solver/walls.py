"""Moves one body among walls, which are the fixed colliders and the solid tiles.

A body is given by its leader's index, and its place by an offset (sx, sy) from its start. `time` is how far
through their own moves the walls are: with 1, they stand still where they end. What goes no deeper than a
body's skin only grazes a wall, so nothing catches on the joins between walls.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision.convex import Convex, cast_convex, extent, separation
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.solver.records import (
    HIT,
    NEAR,
    NODE,
    NONE,
    Box,
    Hits,
    NearWalls,
    Nodes,
    Pair,
    Solids,
    can_meet,
    outline,
    swept_box,
)
from cellengine.addons.collision.solver.tiles import HALF_X, HALF_Y, Tiles, list_tiles
from cellengine.addons.collision.solver.tree import search
from cellengine.compiler.native.declared import f64_1d
from cellengine.compiler.native.function import kernel, subroutine

LEGS = 5
"""The most walls that one move can turn at."""
SLIDING, UPRIGHT, HALTING = range(3)
"""At a wall a move goes on along its surface, goes on along the axes that are still free, or ends."""
WARY = 4
"""Added to one of those, a body that starts in a wall does not move, and has -1 hits."""
FLOOR = -0.3
"""A one-way wall stops a body only where the y of its normal is below this."""
_STRIDE = 6
"""A long move is tested against the tiles in pieces of so many half tiles."""


class SolverWalls(NamedTuple):
    """`nodes` are the trees of the fixed solids. `near` and `hits` are room for results."""

    nodes: Nodes
    corners: f64_1d
    tiles: Tiles
    period: Pair
    near: NearWalls
    hits: Hits


@kernel(inline=True)
def only_tiles(tiles: Tiles, corners: f64_1d, room: int) -> SolverWalls:
    """Walls with no colliders, for bodies that are near at most `room` solid tiles."""
    return SolverWalls(
        np.zeros(1, NODE), corners, tiles, (0.0, 0.0), np.empty(room, NEAR), np.empty(LEGS, HIT)
    )


@subroutine
def gather(walls: SolverWalls, solids: Solids, k: int, box: Box, limit: int) -> int:
    """Fill `walls.near` with up to `limit` walls in a box that a solid can meet. Returns how many."""
    return int(_gather(walls, solids, k, box, limit))


@kernel(inline=True)
def _gather(walls: SolverWalls, solids: Solids, k: int, box: Box, limit: int) -> int:
    solid, near, count = solids[k], walls.near, 0
    for i in range(search(walls.nodes, box, solid.layer, solid.mask, walls.period, near, limit)):
        index, wall = near[i].wall, near[count]
        other = solids[index]
        if can_meet(solid, other):
            wall.x, wall.y, wall.dx, wall.dy = near[i].x + other.x, near[i].y + other.y, other.dx, other.dy
            wall.half_x, wall.half_y, wall.radius = other.half_x, other.half_y, other.radius
            wall.hull, wall.wall, wall.one_way = other.hull, index, other.one_way
            count += 1
    if solids[solid.body].tiled and len(walls.tiles.padded):
        count = list_tiles(walls.tiles, box, near, count)
    return count


@kernel(inline=True)
def wall_outline(walls: SolverWalls, wall: Any) -> Convex:
    return outline(walls.corners if wall.wall >= 0 else walls.tiles.layout, wall)


@kernel(inline=True)
def shrunk(shape: Convex, skin: float) -> Convex:
    """A shape less its skin."""
    trim = 0.0 if shape.count else max(skin - shape.radius, 0.0)
    half_x, half_y = shape.half_x - trim, shape.half_y - trim
    return Convex(shape.corners, shape.start, shape.count, half_x, half_y, shape.radius - skin + trim)


@kernel(inline=True)
def _hits_face(solid: Any, wall: Any, at: Pair, move: Pair, normal_x: float, normal_y: float) -> bool:
    """Whether a whole move stays in front of one flat side of a wall, which needs no cast."""
    aside, drift = (at[1], move[1]) if normal_x else (at[0], move[0])
    half = solid.half_y + wall.half_y if normal_x else solid.half_x + wall.half_x
    flat = (solid.hull | wall.hull == 0) & (normal_x * normal_y == 0)
    return bool(flat & (max(abs(aside), abs(aside + drift)) < half - 4 * solid.skin))


@kernel(inline=True)
def _strike(
    ours: Convex, theirs: Convex, at: Pair, move: Pair, skin: float, gap: float, closing: float
) -> Any:
    """When a move would take a shape through its skin, when it would touch, and the normal.

    `gap` is their separation at the start, and `closing` is how much of the move lies against its normal.
    """
    (x, y), (dx, dy) = at, move
    # The cast goes on past the move's end, to find a wall that it touches without going through the skin.
    length, soonest = 1 + 2 * skin / closing, gap / closing
    deep, normal_x, normal_y = cast_convex(shrunk(ours, skin), theirs, x, y, length * dx, length * dy)
    closing, deep = -(normal_x * dx + normal_y * dy), deep * length
    if not (deep < INF and closing > 0):
        return INF, INF, 0.0, 0.0
    touch = max(deep - skin / closing, soonest)
    if touch > 0 and normal_x and normal_y:  # On a curve, that was only an estimate.
        touch += min(separation(ours, theirs, x + touch * dx, y + touch * dy)[0], skin) / closing
    (low, high), (first, last) = extent(ours, -normal_y, normal_x), extent(theirs, -normal_y, normal_x)
    drift = dy * normal_x - dx * normal_y
    aside = y * normal_x - x * normal_y + deep * drift
    if min(aside + high - first, last - aside - low) < 1.5 * skin:
        # It only clips a corner, which may lie in the face of a wall that it meets at about the same time.
        deep += 0.5 * skin / max(abs(drift), 1e-9 * closing)
    return (deep if touch < 1 else INF), max(touch, 0.0), normal_x, normal_y


@kernel(inline=True)
def _cast(
    walls: SolverWalls, solids: Solids, k: int, at: Pair, move: Pair, time: float, passes: int, listed: int
) -> Any:
    """What `first_hit` gives, then the part that hits, whether the body starts in a wall, and how many of
    `walls.near` are all that it was tested against, or -1. Given that number as `listed`, it uses them again.
    """
    (sx, sy), (dx, dy), body, layout = at, move, solids[k], walls.tiles.layout
    best, soonest, nearest, embedded = (INF, 0.0, 0.0, NONE, k), INF, INF, False
    stride, strides, rest, count = 1.0, 1, 1 - time, listed
    if body.tiled and (abs(dx) > _STRIDE * layout[HALF_X] or abs(dy) > _STRIDE * layout[HALF_Y]):
        stride = min(_STRIDE / max(abs(dx) / layout[HALF_X], abs(dy) / layout[HALF_Y]), 1.0)
        strides = walls.tiles.padded.shape[0] + walls.tiles.padded.shape[1] + 64
    while k != NONE:
        solid = solids[k]
        ours, skin = outline(walls.corners, solid), solid.skin
        for step in range(strides):
            begun = step * stride
            if step and begun >= min(soonest, 1.0):
                break
            if listed < 0:
                part = min(stride, 1 - begun)
                box = swept_box(solid, sx + begun * dx, sy + begun * dy, part * dx, part * dy, skin)
                count = _gather(walls, solids, k, box, len(walls.near) - 1)
            for wall in walls.near[:count]:
                x, y = solid.x + sx - wall.x - time * wall.dx, solid.y + sy - wall.y - time * wall.dy
                by_x, by_y, theirs = dx - rest * wall.dx, dy - rest * wall.dy, wall_outline(walls, wall)
                gap, normal_x, normal_y = separation(ours, theirs, x, y)
                closing, embedded = -(normal_x * by_x + normal_y * by_y), embedded | (gap < -skin)
                if closing <= max(gap, 1e-9 * (abs(by_x) + abs(by_y))):
                    continue
                if (wall.one_way and body.drops) or (gap < -2 * skin and (passes or wall.one_way)):
                    continue
                if _hits_face(solid, wall, (x, y), (by_x, by_y), normal_x, normal_y):
                    deep, touch = max(gap + skin, 0.0) / closing, max(gap, 0.0) / closing
                else:
                    deep, touch, normal_x, normal_y = _strike(
                        ours, theirs, (x, y), (by_x, by_y), skin, gap, closing
                    )
                if deep <= soonest and deep < INF and not (wall.one_way and normal_y > FLOOR):
                    aside = abs((y + touch * by_y) * normal_x - (x + touch * by_x) * normal_y)
                    if deep < soonest or aside < nearest:
                        best, soonest, nearest = (touch, normal_x, normal_y, 1 * wall.wall, k), deep, aside
        k = solid.next
    return best + (embedded, count if strides == 1 and body.next == NONE else -1)  # noqa: RUF005


@subroutine
def first_hit(
    walls: SolverWalls,
    solids: Solids,
    k: int,
    sx: float,
    sy: float,
    dx: float,
    dy: float,
    time: float,
    passes: int,
) -> tuple[float, float, float, int]:
    """The fraction of a move at which a body runs into a wall or infinity, the normal, and the wall or NONE.

    Meanwhile the walls make the rest of their moves. With `passes`, those that it is in do not stop it.
    """
    found = _cast(walls, solids, k, (sx, sy), (dx, dy), time, passes, -1)
    return found[0], found[1], found[2], found[3]


@subroutine
def slide(
    walls: SolverWalls,
    solids: Solids,
    k: int,
    sx: float,
    sy: float,
    dx: float,
    dy: float,
    time: float,
    manner: int,
) -> tuple[float, float, int]:
    """Where a move ends, and how many of `walls.hits` it has filled. With UPRIGHT or HALTING, the normals in
    those are -1, 0 or 1 along each axis.
    """
    count, done, listed, wary, manner = 0, 0.0, -1, manner & WARY != 0, manner & ~WARY
    while count < LEGS and (dx or dy or time < 1 or wary):
        part, normal_x, normal_y, wall, piece, embedded, listed = _cast(
            walls, solids, k, (sx, sy), (dx, dy), time, 0, listed
        )
        if wary and embedded:
            return sx, sy, -1
        if wall == NONE:
            return sx + dx, sy + dy, count
        sx, sy, dx, dy = sx + part * dx, sy + part * dy, (1 - part) * dx, (1 - part) * dy
        time, done = time + part * (1 - time), done + part * (1 - done)
        if manner == SLIDING:
            closing = -(normal_x * dx + normal_y * dy)
            if wall >= 0:
                closing += (1 - time) * (normal_x * solids[wall].dx + normal_y * solids[wall].dy)
            x, y = dx + closing * normal_x, dy + closing * normal_y
            within = min(dx, 0.0) <= x <= max(dx, 0.0) and min(dy, 0.0) <= y <= max(dy, 0.0)
            dx, dy, listed = x, y, listed if within else -1
        else:
            normal_x = math.copysign(1.0, normal_x) if normal_x * dx < 0 else 0.0
            normal_y = math.copysign(1.0, normal_y) if normal_y * dy < 0 else 0.0
            dx, dy = (
                0.0 if normal_x or manner == HALTING else dx,
                0.0 if normal_y or manner == HALTING else dy,
            )
        hit = walls.hits[count]
        hit.normal_x, hit.normal_y, hit.time, hit.wall = normal_x, normal_y, done, wall
        hit.part, count, wary = piece, count + 1, False
        if listed == 1 and time == 1:  # It cannot meet that one again.
            return sx + dx, sy + dy, count
    return sx, sy, count
