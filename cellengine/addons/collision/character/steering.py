"""Moves each character among the walls before the solver runs, and tells it what it touches afterwards.

Between the two it is a `block` body like any other, so the solver sees to crates and to other characters.
"""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.character.ground import (
    NOTHING,
    SLACK,
    Gait,
    Surface,
    body_bounds,
    downward,
    finds_ground,
    gradient,
    is_in_a_wall,
    probe,
    sole,
    sweep,
)
from cellengine.addons.collision.character.records import STRIDE, MoverColumns, Strides
from cellengine.addons.collision.character.walking import snap, walk
from cellengine.addons.collision.convex import cast_convex
from cellengine.addons.collision.shapes import Colliders
from cellengine.addons.collision.solver.escape import escape
from cellengine.addons.collision.solver.records import CONTACT, NONE, ContactRecords, outline
from cellengine.addons.collision.solver.scene import SolverScene
from cellengine.addons.collision.solver.walls import SLIDING, slide
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.hierarchy_kernels import PARENT
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import shortest

_SETTINGS = "max_slope_degrees", "step_height", "coyote_time", "jump_buffer"
_WITHOUT_COLLIDERS = Filter(frozenset({"character_mover"}), frozenset({"collider"}))
_NO_STRIDES, _NO_CONTACTS = np.empty(0, STRIDE), np.empty(0, CONTACT)
_LIP = 1 / 32
"""Every character steps over this part of its size, since floors placed by eye seldom meet exactly."""


class Characters:
    """Internal: the solver's steering for one world's characters."""

    cell = "character_mover"

    def __init__(self, store: Store) -> None:
        self._store, self._strides = store, _NO_STRIDES
        self._kept: tuple[int, MoverColumns] | None = None

    def _columns(self) -> MoverColumns:
        """They are kept until they move, unless a log or game code's arrays must hear of each use."""
        store, table = self._store, self._store.tables[self.cell]
        if not self._kept or self._kept[0] != store.layout or table.has_held_arrays or table.log:
            found, names = table.columns, MoverColumns._fields
            arrays = [found[name].readable if name in _SETTINGS else found[name].data for name in names]
            self._kept = store.layout, MoverColumns._make(arrays)
        return self._kept[1]

    def mark_solids(self, colliders: Colliders, solid: Array) -> None:
        """Make each character's collider solid. With none, and no solid child, its first child's will do."""
        table = self._store.tables[self.cell]
        solid |= table.word.data.take(colliders.ids & SLOT_MASK, mode="clip") & table.bit != 0
        bare = match_for(self._store, _WITHOUT_COLLIDERS).members()
        if bare.count:
            rows = colliders.children
            parents = self._store.hierarchy.links[colliders.ids[rows] & SLOT_MASK, PARENT]
            wanted = np.isin(parents, bare.slots) & ~np.isin(parents, parents[solid[rows]])
            solid[rows[wanted][np.unique(parents[wanted], return_index=True)[1]]] = True

    def before(self, scene: SolverScene) -> None:
        self._strides = _steer(scene, self._columns(), _NO_STRIDES, _NO_CONTACTS, self._store.allocator.ids)

    def after(self, scene: SolverScene, contacts: Array) -> None:
        if len(self._strides):
            _steer(scene, self._columns(), self._strides, contacts, self._store.allocator.ids)


@subroutine
def _gait(movers: MoverColumns, body: Any) -> Gait:
    degrees, step = 1.0 * movers.max_slope_degrees[body.slot], 1.0 * movers.step_height[body.slot]
    # A slope of just the greatest angle is a floor, and a step of just the greatest height can be climbed.
    upright = math.cos(math.radians(min(degrees if degrees > 0 else 0.0, 89.0) + 0.05))
    step = (min(step, 1024 * body.size) if step > 0 else 0.0) + _LIP * body.size + SLACK * body.skin
    return Gait(upright, math.sqrt(1 - upright * upright) / upright, step, downward(body))


@kernel(inline=True)
def _take_jump(movers: MoverColumns, slot: int, dt: float) -> float:
    """The speed of the jump that starts now, or 0."""
    if 0 < movers.jump[slot] < math.inf:
        movers.buffered_jump[slot], movers.buffer_left[slot] = movers.jump[slot], movers.jump_buffer[slot]
    speed = 1.0 * movers.buffered_jump[slot] if movers.on_floor[slot] or movers.coyote_left[slot] > 0 else 0.0
    movers.jump[slot], movers.jumped[slot] = 0, speed > 0
    if speed or not movers.buffer_left[slot] > dt / 2:
        movers.buffered_jump[slot] = movers.buffer_left[slot] = 0
    else:
        movers.buffer_left[slot] = max(movers.buffer_left[slot] - dt, 0.0)
    return speed


@kernel(inline=True)
def _plan(scene: SolverScene, movers: MoverColumns, k: int, stride: Any) -> None:
    walls, solids, dt, body = scene.walls, scene.solids, scene.dt, scene.solids[k]
    slot, gait, floor = body.slot, _gait(movers, body), NOTHING
    if gait.down * movers.floor_normal_y[slot] > 0:  # Its gravity has turned over.
        movers.on_floor[slot], movers.coyote_left[slot] = False, 0
    speed, stood = _take_jump(movers, slot, dt), movers.on_floor[slot]
    vy, sinking = -speed if speed else gait.down * body.vy, gait.down * body.carry_y
    dx, dy = body.vx * dt, vy * dt
    body.drops, movers.drop_through[slot] = movers.drop_through[slot], False
    if vy < 0 or body.drops:
        movers.coyote_left[slot] = 0
    if stood and vy < 0:
        vy += min(sinking, 0.0) / dt
    elif stood and dy >= 0:
        floor = Surface(0, 1.0 * movers.floor_normal_x[slot], gait.down * movers.floor_normal_y[slot])

    # First it goes where moving walls take it, and then it makes its own move among walls that stand still.
    x, y = escape(walls, solids, k)
    x, y, _ = slide(walls, solids, k, x, y, body.carry_x, body.carry_y, 0.0, SLIDING)
    at, ground, wall, ceiling = walk(walls, solids, k, (x, gait.down * y), (dx, dy), floor, gait)
    if floor.solid != NONE and ground.solid == NONE:
        if body.drops:
            dy, vy = max(dy, 2 * SLACK * body.skin), vy + max(sinking, 0.0) / dt
        at, ground, _, _ = walk(walls, solids, k, at, (0.0, dy), NOTHING, gait)

    stride.body, stride.own_x, stride.own_y, stride.vy = k, dx, dy, vy
    stride.floor, stride.floor_x, stride.floor_y = ground
    stride.wall, stride.wall_x, stride.wall_y = wall
    stride.ceiling, stride.ceiling_x, stride.ceiling_y = ceiling
    stride.vx = body.vx = 0.0 if wall.normal_x * body.vx < 0 else body.vx
    stopped = ground.solid != NONE or (ceiling.solid != NONE and vy < 0)
    body.dx, body.dy, body.vy = at[0], gait.down * at[1], 0.0 if stopped else gait.down * vy


@kernel(inline=True)
def _set_out(scene: SolverScene, movers: MoverColumns) -> Array:
    strides, count = np.empty(len(scene.solids) - scene.first, STRIDE), 0
    for k in range(scene.first, len(scene.solids) if scene.dt > 0 else 0):
        if scene.solids[k].steered and scene.solids[k].body == k:
            _plan(scene, movers, k, strides[count])
            count += 1
    return strides[:count]


@subroutine
def _meet_body(scene: SolverScene, movers: MoverColumns, stride: Any, other: Surface) -> None:
    body = scene.solids[stride.body]
    upright, held = _gait(movers, body).upright, SLACK * body.skin
    lifted = downward(body) * (body.plan_y - body.dy)
    if other.normal_y <= -upright:
        if stride.own_y >= 0 and (stride.floor == NONE or lifted > held):
            stride.floor, stride.floor_x, stride.floor_y = other
    elif other.normal_y >= upright:
        if stride.own_y < 0 and lifted < -held:
            stride.ceiling, stride.ceiling_x, stride.ceiling_y = other
    elif other.normal_x * stride.own_x < 0:
        stride.wall, stride.wall_x, stride.wall_y = other
        if (body.dx - body.plan_x) * stride.own_x < 0 and abs(body.dx - body.plan_x) > held:
            stride.vx = min(max(body.vx, min(stride.vx, 0.0)), max(stride.vx, 0.0))


@kernel(inline=True)
def _step_onto_body(scene: SolverScene, stride: Any, gait: Gait) -> bool:
    """Take a character up onto the body that has held it back, if that is no higher than a step."""
    walls, solids, k, body = scene.walls, scene.solids, stride.body, scene.solids[stride.body]
    other, y, dx, near = solids[stride.wall], gait.down * body.dy, body.plan_x - body.dx, SLACK * body.skin
    other_x = shortest(other.x + solids[other.body].dx - body.x, walls.period[0])
    other_y = shortest(other.y + solids[other.body].dy - body.y, walls.period[1])
    lift = y + body_bounds(solids, k)[2] - (gait.down * other_y - sole(other, -gait.down)) + near
    if not (dx * stride.own_x > 0 and abs(dx) > near and near < lift <= gait.step + near):
        return False
    if sweep(walls, solids, k, (body.dx, y), 0.0, -lift)[0] < 1:
        return False
    x, y = body.dx + dx * sweep(walls, solids, k, (body.dx, y - lift), dx, 0.0)[0], y - lift
    fall, piece = sweep(walls, solids, k, (x, y), 0.0, lift)[0], k
    while piece != NONE:
        part, theirs = solids[piece], outline(walls.corners, other)
        across, down = part.x - body.x + x - other_x, part.y - body.y + gait.down * y - other_y
        fall = min(
            fall, cast_convex(outline(walls.corners, part), theirs, across, down, 0.0, gait.down * lift)[0]
        )
        piece = part.next
    body.dx, body.dy, stride.vx = x, gait.down * (y + fall * lift), body.found_vx
    stride.floor, stride.floor_x, stride.floor_y = stride.wall, 0.0, -1.0
    stride.wall, stride.wall_x, stride.wall_y = NOTHING
    return True


@kernel(inline=True)
def _keep_footing(scene: SolverScene, stride: Any, gait: Gait) -> None:
    """Put a character back on its floor, after other bodies have changed its move."""
    walls, solids, k, body = scene.walls, scene.solids, stride.body, scene.solids[stride.body]
    floor, at = Surface(stride.floor, stride.floor_x, stride.floor_y), (body.dx, gait.down * body.dy)
    dx, dy = body.plan_x - body.dx, body.plan_y - body.dy
    if floor.solid >= scene.first:
        if floor.normal_x * dx < 0 and stride.wall == NONE:  # It has no friction, and has slipped.
            dy = -dx * floor.normal_x / floor.normal_y
            part = sweep(walls, solids, k, at, dx, dy)[0]
            body.dx, body.dy = body.dx + part * dx, body.dy + gait.down * part * dy
    elif floor.solid != NONE and abs(dx) + abs(dy) > body.skin:
        at, floor = snap(walls, solids, k, at, gait.step, abs(dx), floor, gait)
        body.dx, body.dy = at[0], gait.down * at[1]
        stride.floor, stride.floor_x, stride.floor_y = floor


@kernel(inline=True)
def _ledge_ahead(scene: SolverScene, stride: Any, contacts: ContactRecords, gait: Gait) -> bool:
    walls, solids, k, body = scene.walls, scene.solids, stride.body, scene.solids[stride.body]
    (left, right, bottom), near = body_bounds(solids, k), SLACK * body.skin + _LIP * body.size
    x = body.x + body.dx + (right + near if stride.own_x > 0 else left - near)
    # A round body's front is clear of a slope that rises under it, so the line starts higher.
    lift, slack = outline(walls.corners, body).radius + near, right - left + near
    y, depth = body.y + body.dy + gait.down * (bottom - lift), lift + gait.step
    here = gradient(Surface(stride.floor, stride.floor_x, stride.floor_y))
    if finds_ground(walls, solids, k, (x, y), depth, slack, gait, here):
        return False
    for contact in contacts:
        if contact.b >= scene.first and k in (solids[contact.a].body, solids[contact.b].body):
            other = solids[contact.b if solids[contact.a].body == k else contact.a]
            across = shortest(x - other.x - solids[other.body].dx, walls.period[0])
            down = shortest(y - other.y - solids[other.body].dy, walls.period[1])
            if probe(outline(walls.corners, other), across, down, depth, slack, gait, here):
                return False
    # Uneven ground can look like a drop. Walking on by its own width shows whether it is one.
    move, floor = (
        (math.copysign(slack, stride.own_x), 0.0),
        Surface(stride.floor, stride.floor_x, stride.floor_y),
    )
    return walk(walls, solids, k, (body.dx, gait.down * body.dy), move, floor, gait).floor.solid == NONE


@kernel(inline=True)
def _entity(scene: SolverScene, ids: i64_1d, solid: int) -> int:
    return int(ids[scene.solids[solid].slot]) if solid >= 0 else 0


@kernel(inline=True)
def _report(scene: SolverScene, movers: MoverColumns, stride: Any, ids: i64_1d) -> None:
    body, dt, stands = scene.solids[stride.body], scene.dt, stride.floor != NONE
    slot, down = body.slot, downward(body)
    movers.landing_speed[slot] = max(stride.vy, 0.0) if stands and not movers.on_floor[slot] else 0.0
    movers.air_time[slot] = 0.0 if stands else movers.air_time[slot] + dt
    left = movers.coyote_left[slot] - (0.0 if movers.on_floor[slot] else dt)
    movers.coyote_left[slot] = movers.coyote_time[slot] if stands else left if left > dt / 2 else 0.0
    movers.on_floor[slot], movers.floor[slot] = stands, _entity(scene, ids, stride.floor)
    movers.on_wall[slot], movers.wall[slot] = stride.wall != NONE, _entity(scene, ids, stride.wall)
    movers.on_ceiling[slot], movers.ceiling[slot] = (
        stride.ceiling != NONE,
        _entity(scene, ids, stride.ceiling),
    )
    movers.floor_normal_x[slot], movers.floor_normal_y[slot] = stride.floor_x, down * stride.floor_y + 0.0
    movers.wall_normal_x[slot], movers.wall_normal_y[slot] = stride.wall_x, down * stride.wall_y + 0.0
    movers.ceiling_normal_x[slot], movers.ceiling_normal_y[slot] = (
        stride.ceiling_x,
        down * stride.ceiling_y + 0.0,
    )
    movers.floor_velocity_x[slot], movers.floor_velocity_y[slot] = body.carry_x / dt, body.carry_y / dt
    movers.crushed[slot] = is_in_a_wall(scene.walls, scene.solids, stride.body, body.dx, down * body.dy)


@kernel(inline=True)
def _arrive(
    scene: SolverScene, movers: MoverColumns, strides: Strides, contacts: ContactRecords, ids: i64_1d
) -> None:
    solids, first = scene.solids, scene.first
    # `met` has the contacts with other bodies, character by character.
    numbers, ends = np.full(len(solids) - first, len(strides), np.int64), np.zeros(len(strides) + 2, np.int64)
    for number, stride in enumerate(strides):
        numbers[stride.body - first] = number
    for contact in contacts:
        if contact.b >= first:
            ends[numbers[solids[contact.a].body - first] + 1] += 1
            ends[numbers[solids[contact.b].body - first] + 1] += 1
    for number in range(len(strides)):
        ends[number + 1] += ends[number]
    met = np.empty(ends[len(strides)], contacts.dtype)
    for contact in contacts:
        for side in range(2 if contact.b >= first else 0):
            number = numbers[solids[contact.b if side else contact.a].body - first]
            if number < len(strides):
                met[ends[number]] = contact
                ends[number] += 1

    for number, stride in enumerate(strides):
        body, own = solids[stride.body], met[ends[number - 1] if number else 0 : ends[number]]
        gait = _gait(movers, body)
        for contact in own:
            if contact.touching and contact.firm:
                x, y, ours = (
                    contact.normal_x,
                    gait.down * contact.normal_y,
                    solids[contact.a].body == stride.body,
                )
                other = Surface(1 * contact.b, x, y) if ours else Surface(1 * contact.a, 0.0 - x, 0.0 - y)
                _meet_body(scene, movers, stride, other)
        if not (stride.floor != NONE and stride.wall >= first and _step_onto_body(scene, stride, gait)):
            _keep_footing(scene, stride, gait)
        stopped = stride.floor != NONE or (stride.ceiling != NONE and stride.vy < 0)
        body.vx, body.vy = stride.vx, 0.0 if stopped else gait.down * stride.vy
        if stride.floor < first:
            body.support = solids[stride.floor].number if stride.floor >= 0 else NONE
            body.drift_x = body.drift_y = 0.0
        walking = stride.floor != NONE and stride.own_x != 0
        movers.ledge_ahead[body.slot] = walking and _ledge_ahead(scene, stride, own, gait)
        _report(scene, movers, stride, ids)


@kernel
def _steer(
    scene: SolverScene, movers: MoverColumns, strides: Strides, contacts: ContactRecords, ids: i64_1d
) -> Array:
    """Begin the characters' moves, or end those of `strides`. So what both call is compiled once."""
    if not len(strides):
        return _set_out(scene, movers)
    _arrive(scene, movers, strides, contacts, ids)
    return strides
