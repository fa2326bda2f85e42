"""Tests of a body against the fixed colliders near it, in which a row of boxes counts as one wall."""

import math
from typing import NamedTuple

import numpy as np

from cellengine.addons.collision.bodies import Bodies, deflect
from cellengine.addons.collision.geometry import INF, cast, way_out
from cellengine.addons.collision.pairs import height_overlap
from cellengine.addons.collision.shapes import LOW, Shapes, joint_size, size
from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel

_ROUNDING = 2.0**-21
"""A few times what storing a place in 32 bits can move it by, as a part of its size."""
_LEGS = 3


class Walls(NamedTuple):
    """Body `i` has the fixed neighbours from `near[starts[i]]` up to `near[starts[i + 1]]`."""

    starts: i64_1d
    near: i64_1d


@kernel
def walls_of(pairs: i64_1d, count: int) -> Walls:
    """From ascending pairs of a body and a wall."""
    starts, near = np.zeros(count + 1, np.int64), np.empty(len(pairs), np.int64)
    for k, pair in enumerate(pairs):
        starts[(pair >> 32) + 1] += 1
        near[k] = pair & LOW
    for i in range(count):
        starts[i + 1] += starts[i]
    return Walls(starts, near)


@kernel(inline=True)
def _together(bodies: Bodies, a: int, b: int) -> bool:
    return bool(bodies.move[0, a] == bodies.move[0, b] and bodies.move[1, a] == bodies.move[1, b])


@kernel(inline=True)
def _joined(
    shapes: Shapes, bodies: Bodies, walls: Walls, i: int, wall: int, axis: int, slop: float
) -> tuple[float, float, float, float]:
    """The centre and half-sides of a wall, extended along one axis through the boxes that continue it."""
    place, own = bodies.place, size(shapes, bodies.row[wall])
    middle, half = place[axis, wall], own[axis]
    if shapes.box[bodies.row[wall]]:
        for k in range(walls.starts[i], walls.starts[i + 1]):
            other = walls.near[k]
            theirs, at = size(shapes, bodies.row[other]), place[axis, other]
            offset = abs(place[1 - axis, other] - place[1 - axis, wall])
            if offset + own[1 - axis] > theirs[1 - axis] + slop or other == wall:
                continue
            early, late = height_overlap(shapes, bodies.row[i], bodies.row[other])
            touching = abs(at - middle) <= half + theirs[axis] + slop
            if touching and early <= late == 1 and _together(bodies, wall, other):
                low, high = min(middle - half, at - theirs[axis]), max(middle + half, at + theirs[axis])
                middle, half = (low + high) / 2, (high - low) / 2
    return (place[0, wall], middle, own[0], half) if axis else (middle, place[1, wall], half, own[1])


@kernel(inline=True)
def _firmness(x: float, y: float, half_x: float, half_y: float, radius: float) -> float:
    """A score for choosing between walls: the depth, plus a little for a face over a corner."""
    depth = way_out(x, y, half_x, half_y, radius)[2]
    return float(depth + 0.01 * min(max(half_x - abs(x), half_y - abs(y), 0.0), 2 * depth))


def first_wall(
    shapes: Shapes,
    bodies: Bodies,
    walls: Walls,
    i: int,
    x: float,
    y: float,
    dx: float,
    dy: float,
    swept: bool,
) -> tuple[float, float, float, int]:
    """The fraction of a move from (x, y) at which a body runs into a wall, the normal, and the wall or -1.

    If `swept`, walls make their own moves meanwhile. What goes no deeper than rounding is only grazed.
    """
    best, soonest, firmest = (INF, 0.0, 0.0, -1), INF, -INF
    own_x, own_y, _ = size(shapes, bodies.row[i])
    for k in range(walls.starts[i], walls.starts[i + 1]):
        wall = walls.near[k]
        back_x, back_y = (bodies.move[0, wall], bodies.move[1, wall]) if swept else (0.0, 0.0)
        from_x, from_y, by_x, by_y = x + back_x, y + back_y, dx - back_x, dy - back_y
        half_x, half_y, radius = joint_size(shapes, bodies.row[i], bodies.row[wall])
        at_x, at_y = from_x - bodies.place[0, wall], from_y - bodies.place[1, wall]
        if abs(at_x) - abs(by_x) > half_x + radius or abs(at_y) - abs(by_y) > half_y + radius:
            continue
        touch = cast(at_x, at_y, by_x, by_y, half_x, half_y, radius)
        early, late = height_overlap(shapes, bodies.row[i], bodies.row[wall])
        if touch > min(soonest, 1.0) or not early <= (touch if swept else 1.0) <= late:
            continue
        slop = _ROUNDING * (abs(x) + abs(y) + abs(by_x) + abs(by_y) + half_x + half_y + radius)
        slop = min(slop, (min(half_x, half_y) + radius) / 4)
        core, trim = max(radius - slop, 0.0), max(slop - radius, 0.0)
        time, firmness, normal_x, normal_y = INF, -INF, 0.0, 0.0
        for axis in range(2):
            at_x, at_y, half_x, half_y = _joined(shapes, bodies, walls, i, wall, axis, slop)
            at_x, at_y, half_x, half_y = from_x - at_x, from_y - at_y, half_x + own_x, half_y + own_y
            when = cast(at_x, at_y, by_x, by_y, half_x - trim, half_y - trim, core)
            if when <= 1:
                entry = cast(at_x, at_y, by_x, by_y, half_x, half_y, radius)
                at_x, at_y = at_x + when * by_x, at_y + when * by_y
                firm = _firmness(at_x, at_y, half_x, half_y, radius)
                if _before(when, firm, time, firmness):
                    touch, time, firmness = entry, when, firm
                    normal_x, normal_y, _ = way_out(at_x, at_y, half_x, half_y, radius)
        inward = normal_x * by_x + normal_y * by_y < -1e-9 * math.sqrt(by_x * by_x + by_y * by_y)
        if not swept and bodies.carrier[i] >= 0 and _together(bodies, wall, bodies.carrier[i]):
            # It was met from the front, though it now stands beyond where the body was.
            inward &= normal_x * bodies.move[0, wall] + normal_y * bodies.move[1, wall] >= 0
        if inward and _before(time, firmness, soonest, firmest):
            best, soonest, firmest = (touch, normal_x, normal_y, wall), time, firmness
    return best


@kernel(inline=True)
def _before(time: float, firmness: float, other_time: float, other_firmness: float) -> bool:
    return firmness > other_firmness if abs(time - other_time) < 1e-12 else time < other_time


def deepest_wall(shapes: Shapes, bodies: Bodies, walls: Walls, i: int) -> tuple[float, float, float, int]:
    """How far a body is into the wall that it is farthest into, the way out, and that wall or -1."""
    best, firmest, x, y = (0.0, 0.0, 0.0, -1), 0.0, bodies.place[0, i], bodies.place[1, i]
    own_x, own_y, _ = size(shapes, bodies.row[i])
    for k in range(walls.starts[i], walls.starts[i + 1]):
        wall = walls.near[k]
        half_x, half_y, radius = joint_size(shapes, bodies.row[i], bodies.row[wall])
        depth = way_out(x - bodies.place[0, wall], y - bodies.place[1, wall], half_x, half_y, radius)[2]
        early, late = height_overlap(shapes, bodies.row[i], bodies.row[wall])
        if depth < 0 or not early <= late == 1:
            continue
        slop = _ROUNDING * (abs(x) + abs(y) + half_x + half_y + radius)
        for axis in range(2):
            at_x, at_y, half_x, half_y = _joined(shapes, bodies, walls, i, wall, axis, slop)
            at_x, at_y, half_x, half_y = x - at_x, y - at_y, half_x + own_x, half_y + own_y
            firmness = _firmness(at_x, at_y, half_x, half_y, radius)
            if firmness > firmest:
                normal_x, normal_y, depth = way_out(at_x, at_y, half_x, half_y, radius)
                best, firmest = (depth, normal_x, normal_y, wall), firmness
    return best


def slide(shapes: Shapes, bodies: Bodies, walls: Walls, i: int, x: float, y: float) -> None:
    """A body has been pushed from (x, y) to its place. Take it only as far as the walls allow."""
    dx, dy = bodies.place[0, i] - x, bodies.place[1, i] - y
    for _ in range(_LEGS):
        if dx == 0 and dy == 0:
            break
        time, normal_x, normal_y, wall = first_wall(shapes, bodies, walls, i, x, y, dx, dy, False)
        if wall < 0:
            x, y = x + dx, y + dy
            break
        deflect(bodies, i, wall, normal_x, normal_y)
        x, y, inward = x + time * dx, y + time * dy, dx * normal_x + dy * normal_y
        dx, dy = (1 - time) * (dx - inward * normal_x), (1 - time) * (dy - inward * normal_y)
    bodies.place[0, i], bodies.place[1, i] = x, y


def brace(shapes: Shapes, bodies: Bodies, walls: Walls, i: int) -> None:
    """Deflect a body from the walls that it rests on, so that a hit cannot send it through them next tick."""
    x, y = bodies.place[0, i], bodies.place[1, i]
    half_x, half_y, radius = size(shapes, bodies.row[i])
    reach = 0.01 * (half_x + half_y + radius) + 16 * _ROUNDING * (abs(x) + abs(y))
    for _ in range(2):
        dx, dy = bodies.velocity[0, i], bodies.velocity[1, i]
        if dx == 0 and dy == 0:
            break
        scale = reach / math.sqrt(dx * dx + dy * dy)
        _, normal_x, normal_y, wall = first_wall(
            shapes, bodies, walls, i, x, y, scale * dx, scale * dy, False
        )
        if wall < 0:
            break
        deflect(bodies, i, wall, normal_x, normal_y)
