"""Works out every body's move and velocity from its contacts.

Moves and velocities are solved apart, so that undoing an overlap, or being shoved by a wall that has no
velocity, gives a body no speed.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision.solver.body_contacts import SLOP
from cellengine.addons.collision.solver.bouncing import bounce, spring_of, wall_speed
from cellengine.addons.collision.solver.heaps import even_out, loosen, steady
from cellengine.addons.collision.solver.impulses import (
    A_RIDES,
    ALIGNED,
    B_RIDES,
    DRIFTS,
    JAMMING,
    ROW,
    SHOVING,
    along,
    brace,
    relax,
    warm_start,
)
from cellengine.addons.collision.solver.records import (
    BLOCK,
    BOUNCE,
    FIXED,
    NONE,
    PUSH,
    ContactRecords,
    lift_of,
    strayed_by,
)
from cellengine.addons.collision.solver.scene import SolverScene
from cellengine.addons.collision.solver.sorting import in_key_order
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel, subroutine

FRICTION = 0.6
"""That of a `push` body, if neither it nor what it lies on has its own."""
_EFFORT, _FEWEST, _MOST = 2000, 2, 32
"""So many rows are relaxed in all, within these numbers of passes. A heap that bears weight gets more."""
_LEANING, _STANDING = 0.1, 0.5
"""How much of a normal must oppose a body's gravity for there to be friction, and for it to be carried."""


class _Vectors(NamedTuple):
    """By vector: the values, how they began, those of a body at rest, and a distance that is next to none."""

    now: Array
    own: Array
    rest: Array
    close: Array


@kernel(inline=True)
def _vector(scene: SolverScene, k: int) -> int:
    return 0 if k < scene.first else 2 * (scene.solids[k].body - scene.first + 1)


@kernel(inline=True)
def _root(islands: Array, i: int) -> int:
    while islands[i] != i:
        islands[i] = islands[islands[i]]
        i = islands[i]
    return i


@kernel(inline=True)
def _in_order(scene: SolverScene, contacts: ContactRecords) -> tuple[Array, int]:
    """The firm contacts: the upright ones by their y, then the rest by x. And how many are upright."""
    solids, count, upright, low, high, unit = scene.solids, 0, 0, math.inf, -math.inf, math.inf
    chosen, places = np.empty(len(contacts), np.int64), np.empty(len(contacts))
    for i, contact in enumerate(contacts):
        if contact.firm:
            a, vertical = solids[contact.a], abs(contact.normal_y) >= abs(contact.normal_x)
            if contact.b >= scene.first:
                at = (a.y + solids[contact.b].y) / 2 if vertical else (a.x + solids[contact.b].x) / 2
            elif vertical:
                at = a.y + (a.top if contact.normal_y > 0 else a.bottom)
            else:
                at = a.x + (a.left if contact.normal_x > 0 else a.right)
            chosen[count], places[count], count, upright = (
                2 * i + 1 - vertical,
                at,
                count + 1,
                upright + vertical,
            )
            low, high, unit = min(low, at), max(high, at), min(unit, a.size / 2)
    keys, scale = np.empty(count, np.int64), 1 / max(unit, (high - low) * 2.0**-36)
    for i in range(count):
        keys[i] = int((places[i] - low) * scale) + (chosen[i] & 1) * (int((high - low) * scale) + 1)
    order = in_key_order(keys)
    for i in range(count):
        order[i] = chosen[order[i]] >> 1
    return order, upright


@kernel(inline=True)
def _friction(rider: Any, floor: float) -> float:
    if rider.friction >= 0:
        return float(min(rider.friction, floor) if floor >= 0 else rider.friction)
    return floor if floor >= 0 else FRICTION if rider.kind == PUSH else 0.0


@kernel(inline=True)
def _share(a: Any, b: Any, x: float, y: float, flags: int) -> float:
    """The part of a change between two bodies that falls to the first."""
    if a.kind == BLOCK and b.kind == BLOCK:  # Each backs off in proportion to its move towards the other.
        ours = max(-((a.dx - a.carry_x) * x + (a.dy - a.carry_y) * y), 0.0)
        theirs = max((b.dx - b.carry_x) * x + (b.dy - b.carry_y) * y, 0.0)
        return float(ours / (ours + theirs)) if ours + theirs > 0 else 0.5
    if a.kind == BLOCK and not flags & A_RIDES:
        return 0.0
    return 1.0 if b.kind == BLOCK and not flags & B_RIDES else float(b.mass / (a.mass + b.mass))


@kernel(inline=True)
def _fill_row(scene: SolverScene, row: Any, contact: Any) -> None:
    """Set a row up for the moves."""
    solids, x, y, gap = scene.solids, contact.normal_x, contact.normal_y, contact.gap
    a, wall = solids[solids[contact.a].body], contact.b < scene.first
    b = solids[solids[contact.b].body] if contact.b >= 0 else a
    lift_a, lift_b = lift_of(a, x, y), 0.0 if wall else -lift_of(b, x, y)
    flags = A_RIDES * (lift_a > _STANDING * a.weight) + B_RIDES * (lift_b > _STANDING * b.weight)
    share, friction = 1.0 if wall else _share(a, b, x, y, flags), 0.0
    slip = a.carry_x * y - a.carry_y * x - (0.0 if wall else b.carry_x * y - b.carry_y * x)
    if lift_a > _LEANING * a.weight:
        friction = _friction(a, b.friction if contact.b >= 0 else -1.0)
    elif lift_b > _LEANING * b.weight:
        friction = _friction(b, a.friction)
    if not wall:
        flags |= SHOVING * (share == 0 or share == 1) | DRIFTS * (flags > 0 and BLOCK in (a.kind, b.kind))
        if (
            gap < 0 and max(abs(x), abs(y)) < ALIGNED
        ):  # A heap rests sooner if a little overlap is left alone.
            gap = min(gap + SLOP * min(a.size, b.size), 0.0)
    elif contact.b >= 0 and b.dx * x + b.dy * y > 0:
        flags |= SHOVING
    if flags & DRIFTS:
        slip += _belt(a, b, x, y, flags) * scene.dt
    row.x, row.y, row.share_a, row.share_b, row.bias, row.slip = x, y, share, 1 - share, gap, slip
    row.a, row.b, row.friction, row.flags = (
        _vector(scene, contact.a),
        _vector(scene, contact.b),
        friction,
        flags,
    )
    row.impulse, row.grip = contact.impulse, contact.grip


@kernel(inline=True)
def _belt(a: Any, b: Any, x: float, y: float, flags: int) -> float:
    """What takes the speed of a body that carries another out of their difference across the normal."""
    return float(b.vy * x - b.vx * y if flags & A_RIDES else a.vx * y - a.vy * x)


@subroutine
def _brace_all(rows: Array, upright: int, vectors: _Vectors, down: float) -> None:
    """Shoves first, then walls. The floor has the last word."""
    # A bit for each root and direction that has a row to start from.
    starts, bounds = 0, (vectors.own, vectors.rest)
    for i, row in enumerate(rows):
        if row.flags & SHOVING or not row.b:
            normal = (row.y if i < upright else row.x) * (1 if row.share_a else -1)
            bit = 1 << 2 * (i < upright) + (normal * down < 0)
            starts |= bit * (row.flags & SHOVING) | (0 if row.b else bit << 4)
    for turn in range(8):
        if starts >> turn & 1:
            axis, sign = turn >> 1 & 1, -down if turn & 1 else down
            part = rows[:upright] if axis else rows[upright:]
            brace(part, vectors.now, bounds, axis, sign, JAMMING if turn >= 4 else SHOVING, vectors.close)


@kernel(inline=True)
def _to_velocities(
    scene: SolverScene, contacts: ContactRecords, rows: Array, upright: int, moves: _Vectors
) -> Any:
    """Keep the rows of bodies that now touch, and set them up for velocities. Returns both counts anew."""
    solids, count, kept_upright, rate = scene.solids, 0, 0, 1 / scene.dt if scene.dt > 0 else 0.0
    for i in range(len(rows)):
        row = rows[i]
        contact, gap = contacts[row.contact], along(row, moves.now) + row.bias
        a = solids[solids[contact.a].body]
        close = max(moves.close[row.a >> 1], moves.close[row.b >> 1])
        pressed = row.impulse > 0 and gap <= close
        contact.touching = pressed or gap <= (close if contact.touched else a.skin)
        if not pressed:
            # One that is about to bounce, or that GridMovement is about to stop, keeps its speed.
            if gap > close or contact.b < 0 or not (row.b or a.weight):
                continue
            if a.kind == BOUNCE or solids[solids[contact.b].body].kind == BOUNCE:
                b = solids[solids[contact.b].body]
                if (b.vx - a.vx) * row.x + (b.vy - a.vy) * row.y > spring_of(scene, contact)[1]:
                    continue
        row.bias, row.slip = 0.0 if pressed else max(gap - a.skin, 0.0) * rate, 0.0
        if row.flags & DRIFTS:
            row.slip = _belt(a, solids[solids[contact.b].body], row.x, row.y, row.flags)
        if not row.b and not row.flags & A_RIDES:  # A rider's velocity is relative to what it stands on.
            row.bias -= wall_speed(scene, contact)
        row.impulse, row.grip = contact.impulse, contact.grip
        if count < i:
            rows[count] = row
        count, kept_upright = count + 1, kept_upright + (i < upright)
    return count, kept_upright


@kernel(inline=True)
def _find_supports(scene: SolverScene, contacts: ContactRecords, rows: Array, down: float) -> None:
    """From the bottom up, note what will carry each body in the next tick. A moving wall comes first."""
    solids = scene.solids
    for step in range(len(rows)):
        row = rows[len(rows) - 1 - step if down > 0 else step]
        contact = contacts[row.contact]
        if not row.flags & (A_RIDES | B_RIDES) or contact.b < 0 or contact.bounced or not contact.touching:
            continue
        rider, floor = solids[solids[contact.a].body], solids[solids[contact.b].body]
        if not row.flags & A_RIDES:
            rider, floor = floor, rider
        if floor.kind == FIXED:
            if rider.support == NONE or floor.dx or floor.dy:
                rider.support = floor.number
            continue
        if rider.support == NONE:
            rider.support = floor.support
        rider.drift_x, rider.drift_y = floor.drift_x, floor.drift_y
        if row.flags & DRIFTS:
            x, y = rider.gravity_y / rider.weight, -rider.gravity_x / rider.weight
            speed = floor.vx * x + floor.vy * y
            rider.drift_x, rider.drift_y = rider.drift_x + speed * x, rider.drift_y + speed * y


@kernel(inline=True)
def _strayed(scene: SolverScene, moves: Array) -> bool:
    """Whether any body has been pushed beyond its neighbours. The margin of each such is then widened."""
    strayed = False
    for k in range(scene.first, len(scene.solids)):
        body, at = scene.solids[k], 2 * (k - scene.first + 1)
        if body.body == k:
            far = strayed_by(body, moves[at], moves[at + 1])
            if far > 2 * body.margin:
                body.margin, strayed = 1.25 * far, True
    return strayed


@subroutine
def solve(scene: SolverScene, contacts: ContactRecords, islands: Array, may_retry: bool) -> bool:
    """Set moves, velocities and supports, and for each vector one that stands for its island.

    With `may_retry`, it instead returns False if some body needs the contacts of a wider margin.
    """
    solids, count, dt = scene.solids, len(scene.solids) - scene.first + 1, scene.dt
    room, masses, close = np.zeros((6, 2 * count)), np.zeros(count), np.zeros(count)
    moves = _Vectors(room[0], room[1], room[2], close)
    speeds = _Vectors(room[3], room[4], room[5], np.zeros(count))
    enough, down, springy, blocks, heavy, islands[0] = math.inf, 0.0, False, False, False, 0
    for i in range(1, count):
        body = solids[scene.first + i - 1]
        islands[i] = body.body - scene.first + 1
        if islands[i] == i:
            moves.now[2 * i] = moves.own[2 * i] = body.dx
            moves.now[2 * i + 1] = moves.own[2 * i + 1] = body.dy
            speeds.now[2 * i] = speeds.own[2 * i] = body.vx
            speeds.now[2 * i + 1] = speeds.own[2 * i + 1] = body.vy
            moves.rest[2 * i], moves.rest[2 * i + 1], masses[i] = body.carry_x, body.carry_y, body.mass
            close[i] = 2 * body.skin + SLOP * body.size + min(body.weight * dt * dt / 4, body.size / 8)
            blocks, heavy = blocks | (body.kind == BLOCK and body.weight > 0), heavy | (body.weight > 0)
            speeds.close[i] = close[i] / dt if dt > 0 else 0.0
            enough, down, springy = (
                min(enough, body.size * 1e-6),
                down + body.gravity_y,
                springy or body.kind == BOUNCE,
            )
    if blocks:
        loosen(scene, contacts, _STANDING)
    order, upright = _in_order(scene, contacts)
    rows: Any = np.empty(len(order), ROW)
    down, heaped = -1.0 if down < 0 else 1.0, False
    for i, index in enumerate(order):
        row = rows[i]
        _fill_row(scene, row, contacts[index])
        row.contact = index
        if row.b:
            a, b = _root(islands, row.a >> 1), _root(islands, row.b >> 1)
            islands[max(a, b)], heaped = min(a, b), heaped | (max(abs(row.x), abs(row.y)) < ALIGNED)
    for i in range(count):
        islands[i] = islands[islands[i]]

    warm_start(rows, moves.now, speeds.own, masses, islands, dt)
    piled = heaped & heavy
    passes = _EFFORT * (1 + 5 * piled) // (len(rows) + 1)
    passes = min(passes + 3 * _FEWEST if piled else max(passes, _FEWEST), _MOST)
    relax(rows, moves.now, passes, enough)
    _brace_all(rows, upright, moves, down)
    if heaped:
        even_out(rows, moves.now, close, passes if heavy else (passes + 1) // 3)
    if may_retry and _strayed(scene, moves.now):
        return False
    for contact in contacts:
        if not contact.firm:
            a, b = _vector(scene, contact.a), _vector(scene, contact.b)
            x, y = moves.now[a] - moves.now[b], moves.now[a + 1] - moves.now[b + 1]
            gap = contact.gap + x * contact.normal_x + y * contact.normal_y
            contact.touching = gap <= (close[a >> 1] if contact.touched else solids[contact.a].skin)
    kept, upright = _to_velocities(scene, contacts, rows, upright, moves)
    rows = rows[:kept]
    if springy:
        bounce(scene, contacts, rows, moves.now, speeds.now, 2 * passes)
        speeds.own[:] = speeds.now
    warm_start(rows, speeds.now, speeds.own, masses, islands, 1.0)
    relax(rows, speeds.now, passes, enough / dt if dt > 0 else 0.0)
    _brace_all(rows, upright, speeds, down)
    if piled:
        steady(scene, contacts, rows, moves.now, speeds.now, islands)

    for contact in contacts:
        contact.impulse = contact.grip = 0.0
    for row in rows:
        contact = contacts[row.contact]
        if not (row.b and row.flags & SHOVING):  # A shove into a jam would grow without limit.
            contact.impulse, contact.grip = min(row.impulse, 1e30), min(max(row.grip, -1e30), 1e30)
        contact.touching |= row.impulse > 0
    for i in range(1, count):
        body = solids[scene.first + i - 1]
        body.dx, body.dy, body.support = moves.now[2 * i], moves.now[2 * i + 1], NONE
        body.vx, body.vy, body.lull = speeds.now[2 * i], speeds.now[2 * i + 1], body.lull * piled
    if heavy:
        _find_supports(scene, contacts, rows[upright:], down)
        _find_supports(scene, contacts, rows[:upright], down)
    return True
