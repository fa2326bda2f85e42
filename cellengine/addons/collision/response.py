"""Keeps solid colliders apart."""

import math

import numpy as np

from cellengine.addons.collision import grid
from cellengine.addons.collision.bodies import BOUNCE, FIXED, Bodies, deflect
from cellengine.addons.collision.geometry import INF, cast, gap_squared, way_out
from cellengine.addons.collision.pairs import discs_of, height_overlap, in_order
from cellengine.addons.collision.shapes import LOW, Colliders, Shapes, joint_size, size
from cellengine.addons.collision.solids import Solids
from cellengine.addons.collision.walls import Walls, brace, deepest_wall, first_wall, slide, walls_of
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_2d, f64_1d, f64_2d, i64_1d
from cellengine.compiler.native.function import kernel

_PASSES = 4
_QUEUE_PASSES = 16


def respond(colliders: Colliders, pairs: Array) -> tuple[Array, Array]:
    """Move and deflect the solids among some neighbours.

    Returns the rows of the bodies, and the fraction of its move at which each was stopped, or infinity.
    """
    solids = Solids(colliders, pairs)
    if not len(solids.pairs):
        return solids.rows, np.zeros(0)
    bodies = solids.read()
    stops = _resolve(colliders, bodies, solids.pairs, solids.numbers)
    solids.write(bodies)
    return solids.rows, stops


def _resolve(colliders: Colliders, bodies: Bodies, pairs: Array, numbers: Array) -> Array:
    """Sweep, then separate. Whatever moves a body is tested against the walls on its way."""
    shapes, count = colliders.shapes, len(bodies.row)
    a, b, walled, fixed = _split_pairs(bodies, pairs)
    walled.sort()
    walls, stops, carried = walls_of(walled, count), np.full(count, INF), np.zeros((2, count))
    velocity = bodies.velocity.copy()
    # A slide stays within the circle that has the whole move as its diameter, so it meets no new neighbour.
    for sliding in (False, True) if np.count_nonzero(bodies.move) else ():
        hits = np.full((count, 4), INF)
        _find_hits(shapes, bodies, walls, a, b, hits, sliding)
        stopped = (hits[:, 0] <= 1).nonzero()[0]
        if not len(stopped):
            break
        _stop(bodies, stopped[hits[stopped, 0].argsort(kind="stable")], hits, stops, carried, sliding)
    start = bodies.place.copy()
    bodies.place[:] += carried
    _separate(shapes, bodies, walls, a, b, start.copy())
    if len(fixed):
        _confine(colliders, bodies, start, numbers, fixed)
        _brace(shapes, bodies, walls, velocity)
    return stops


def _confine(colliders: Colliders, bodies: Bodies, start: Array, numbers: Array, fixed: Array) -> None:
    """Look for walls on the way of each body that was pushed, since they need not have been neighbours."""
    shapes, scratch = colliders.shapes, colliders.scratch
    probes = np.empty((len(bodies.row), 4), colliders.precision)
    probes = probes[: _enclose_pushes(shapes, bodies, start, grid.rounding(probes.dtype), probes)]
    if len(probes):
        levels = grid.build(discs_of(colliders, fixed), scratch, grid.usual_radius(probes))
        pairs = in_order(grid.meet(levels, probes, scratch), scratch)
        _retrace(
            shapes,
            bodies,
            walls_of(pairs[: _number_agreeing(shapes, pairs, numbers)], len(bodies.row)),
            start,
        )


@kernel
def _split_pairs(bodies: Bodies, pairs: i64_1d) -> tuple[Array, Array, Array, Array]:
    """The two halves of the pairs with no wall, the pairs of a body and a wall, and the walls' rows."""
    out, free, walled, walls = np.empty((4, max(len(pairs), len(bodies.row))), np.int64), 0, 0, 0
    for pair in pairs:
        a, b = pair >> 32, pair & LOW
        if bodies.response[a] != FIXED and bodies.response[b] != FIXED:
            out[0, free], out[1, free] = a, b
            free += 1
        elif bodies.response[a] != bodies.response[b]:
            out[2, walled] = b << 32 | a if bodies.response[a] == FIXED else pair
            walled += 1
    for i in range(len(bodies.row)):
        if bodies.response[i] == FIXED:
            out[3, walls] = bodies.row[i]
            walls += 1
    return out[0, :free], out[1, :free], out[2, :walled], out[3, :walls]


@kernel
def _number_agreeing(shapes: Shapes, pairs: i64_1d, numbers: i64_1d) -> int:
    """Keep the pairs of rows that accept each other, as pairs of bodies. Returns how many."""
    count = 0
    for pair in pairs:
        a, b = pair >> 32, pair & LOW
        if shapes.layer[a] & shapes.mask[b] and shapes.layer[b] & shapes.mask[a]:
            pairs[count] = numbers[a] << 32 | numbers[b]
            count += 1
    return count


@kernel
def _enclose_pushes(shapes: Shapes, bodies: Bodies, start: f64_2d, rounding: float, out: f32_2d) -> int:
    """A disc for each body that has left `start`, round wherever sliding that far could take it."""
    count = 0
    for i in range(len(bodies.row)):
        x, y = start[0, i], start[1, i]
        dx, dy = bodies.place[0, i] - x, bodies.place[1, i] - y
        if bodies.response[i] != FIXED and (dx != 0 or dy != 0):
            half_x, half_y, radius = size(shapes, bodies.row[i])
            radius += math.sqrt(half_x * half_x + half_y * half_y) + math.sqrt(dx * dx + dy * dy)
            radius += (radius + abs(x) + abs(y)) * rounding + grid.TINY
            out[count, 0], out[count, 1], out[count, 2], out[count, 3] = x, y, radius, bodies.row[i]
            count += math.isfinite(out[count, 0] + out[count, 1] + out[count, 2])
    return count


@kernel
def _retrace(shapes: Shapes, bodies: Bodies, walls: Walls, start: f64_2d) -> None:
    """Move each body again from `start` to its place, sliding along the walls on the way."""
    for i in range(len(bodies.row)):
        if walls.starts[i] < walls.starts[i + 1]:
            slide(shapes, bodies, walls, i, start[0, i], start[1, i])


@kernel
def _brace(shapes: Shapes, bodies: Bodies, walls: Walls, before: f64_2d) -> None:
    """Deflect from its walls each body whose velocity is no longer what it was `before`."""
    for i in range(len(bodies.row)):
        knocked = bodies.velocity[0, i] != before[0, i] or bodies.velocity[1, i] != before[1, i]
        if knocked and walls.starts[i] < walls.starts[i + 1]:
            brace(shapes, bodies, walls, i)


@kernel
def _find_hits(
    shapes: Shapes, bodies: Bodies, walls: Walls, first: i64_1d, second: i64_1d, hits: f64_2d, sliding: bool
) -> None:
    """For each body the fraction of its move at which a solid stops it, the normal, and that solid."""
    place, move = bodies.place, bodies.move
    for i in range(len(hits)):
        if walls.starts[i] < walls.starts[i + 1]:
            dx, dy = move[0, i], move[1, i]
            x, y = place[0, i] - dx, place[1, i] - dy
            # By the time of a slide, walls have made their moves.
            time, x, y, wall = first_wall(shapes, bodies, walls, i, x, y, dx, dy, not sliding)
            hits[i, 0], hits[i, 1], hits[i, 2], hits[i, 3] = time, x, y, wall
    # After the first pass, one that has stopped is in the way of those behind it, and so on down a queue.
    for turn in range(_QUEUE_PASSES):
        changed = turn == 0
        for step in range(len(first)):
            k = len(first) - 1 - step if turn % 2 else step
            a, b, since = first[k], second[k], 0.0
            dx, dy = move[0, a] - move[0, b], move[1, a] - move[1, b]
            x, y = place[0, a] - place[0, b] - dx, place[1, a] - place[1, b] - dy
            if turn:
                if hits[a, 0] == hits[b, 0]:
                    continue
                since, going, sign = (
                    (hits[b, 0], a, 1.0) if hits[b, 0] < hits[a, 0] else (hits[a, 0], b, -1.0)
                )
                x, y = x + since * dx, y + since * dy
                dx, dy = sign * (1 - since) * move[0, going], sign * (1 - since) * move[1, going]
            if dx == 0 and dy == 0:
                continue
            half_x, half_y, radius = joint_size(shapes, bodies.row[a], bodies.row[b])
            early, late = height_overlap(shapes, bodies.row[a], bodies.row[b])
            part = cast(x, y, dx, dy, half_x, half_y, radius)
            time = since + part * (1 - since)
            if not early <= time <= late:
                continue
            x, y, _ = way_out(x + part * dx, y + part * dy, half_x, half_y, radius)
            if x * dx + y * dy < -1e-9 * math.sqrt(dx * dx + dy * dy):
                for i, other, sign in ((a, b, 1.0), (b, a, -1.0)):
                    if sign * (x * move[0, i] + y * move[1, i]) < 0 and time < hits[i, 0]:
                        hits[i, 0], hits[i, 1], hits[i, 2], hits[i, 3] = time, sign * x, sign * y, other
                        changed = True
        if not changed:
            break


@kernel
def _stop(
    bodies: Bodies, stopped: i64_1d, hits: f64_2d, stops: f64_1d, carried: f64_2d, sliding: bool
) -> None:
    """Take bodies back to what they hit, and the first time, slide them on from there."""
    place, move = bodies.place, bodies.move
    for i in stopped:
        time, x, y, other = hits[i, 0], hits[i, 1], hits[i, 2], int(hits[i, 3])
        deflect(bodies, i, other, x, y)
        rest_x, rest_y = (1 - time) * move[0, i], (1 - time) * move[1, i]
        move[0, i] = move[1, i] = 0.0
        if not sliding:
            inward = rest_x * x + rest_y * y
            if inward < 0:
                stops[i] = time
            if bodies.response[i] != BOUNCE:
                move[0, i], move[1, i] = rest_x - inward * x, rest_y - inward * y
            if bodies.response[other] == FIXED:
                onward = (1 - time) * max(move[0, other] * x + move[1, other] * y, 0.0)
                carried[0, i], carried[1, i] = onward * x, onward * y
                bodies.carrier[i] = other if onward > 0 else -1
        place[0, i] += move[0, i] - rest_x
        place[1, i] += move[1, i] - rest_y


@kernel
def _separate(
    shapes: Shapes, bodies: Bodies, walls: Walls, first: i64_1d, second: i64_1d, last: f64_2d
) -> None:
    """Push overlapping bodies apart, and then out of walls, in each of several passes.

    `last` is where each body was when it was last tested against the walls.
    """
    place = bodies.place
    for _ in range(_PASSES):
        for k in range(len(first)):
            a, b = first[k], second[k]
            x, y = place[0, a] - place[0, b], place[1, a] - place[1, b]
            half_x, half_y, radius = joint_size(shapes, bodies.row[a], bodies.row[b])
            early, late = height_overlap(shapes, bodies.row[a], bodies.row[b])
            if early <= late == 1 and gap_squared(x, y, half_x, half_y) <= radius * radius:
                x, y, depth = way_out(x, y, half_x, half_y, radius)
                if depth > 0:
                    share_a, share_b = deflect(bodies, a, b, x, y)
                    place[0, a] += share_a * depth * x
                    place[1, a] += share_a * depth * y
                    place[0, b] -= share_b * depth * x
                    place[1, b] -= share_b * depth * y
        for i in range(len(bodies.row)):
            for attempt in range(3 if walls.starts[i] < walls.starts[i + 1] else 0):
                if attempt:
                    depth, x, y, wall = deepest_wall(shapes, bodies, walls, i)
                    if wall < 0:
                        break
                    deflect(bodies, i, wall, x, y)
                    place[0, i] += depth * x
                    place[1, i] += depth * y
                slide(shapes, bodies, walls, i, last[0, i], last[1, i])
                last[0, i], last[1, i] = place[0, i], place[1, i]
