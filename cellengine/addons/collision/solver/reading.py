"""Fills in the records of the solids, with where each began its move, and wakes what they may reach."""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.shapes import LOW, Shapes, bounds_of, is_hull, size
from cellengine.addons.collision.solver.cells import (
    PLAIN,
    BodyCells,
    finite,
    frame_of,
    has,
    in_world,
    parent_of,
)
from cellengine.addons.collision.solver.records import (
    FIXED,
    NODE,
    NONE,
    ROUNDING,
    Box,
    Pair,
    Solids,
    set_size,
)
from cellengine.addons.collision.solver.scene import Roster, SolverScene
from cellengine.addons.collision.solver.tiles import SKIN
from cellengine.addons.collision.solver.tree import NOWHERE, joined, plant, search, within
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.wrapping import shortest

_SLIDE = 0
"""The response of a `grid_mover` that loses its speed into a tile."""


@kernel(inline=True)
def _read_shape(solid: Any, shapes: Shapes, row: int, least_skin: float) -> None:
    half_x, half_y, radius = size(shapes, row)
    x, y, thickness = shapes.x[row], shapes.y[row], min(half_x, half_y) + radius
    skin = ROUNDING * (abs(x) + abs(y) + half_x + half_y + radius) + 1e-12
    skin = max(min(skin, thickness / 4) if thickness else skin, least_skin)
    set_size(solid, half_x, half_y, radius, 0.0 if solid.kind == FIXED else skin)
    if is_hull(shapes, row):
        solid.hull = shapes.hull_at[row]
        solid.left, solid.top, solid.right, solid.bottom = bounds_of(shapes, row)
        solid.size = max(min(solid.right - solid.left, solid.bottom - solid.top) / 2, 2 * solid.skin)
    tall = shapes.z_height[row] > 0
    solid.z, solid.z_top = (
        (shapes.z[row], shapes.z[row] + shapes.z_height[row]) if tall else (-math.inf, math.inf)
    )
    solid.found_x, solid.found_y, solid.layer, solid.mask = x, y, shapes.layer[row], shapes.mask[row]


@kernel(inline=True)
def _read_body(solid: Any, cells: BodyCells, slot: int, frame: Any) -> None:
    owner, body = solid.slot, cells.rigid_body
    vx = vy = gravity_x = gravity_y = 0.0
    if has(cells.velocity, owner):
        vx, vy = in_world(frame, 1.0 * cells.velocity[2][owner], 1.0 * cells.velocity[3][owner])
    (mass, restitution, friction), holder = cells.defaults, owner if has(body, owner) else slot
    if has(body, holder):
        mass, restitution, friction = 1.0 * body[2][holder], 1.0 * body[3][holder], 1.0 * body[4][holder]
        gravity_x, gravity_y = in_world(frame, 1.0 * body[5][holder], 1.0 * body[6][holder])
    solid.vx, solid.vy, solid.found_vx, solid.found_vy = vx, vy, vx, vy
    solid.gravity_x, solid.gravity_y = gravity_x, gravity_y
    solid.weight = math.sqrt(gravity_x * gravity_x + gravity_y * gravity_y) if gravity_x else abs(gravity_y)
    solid.mass, solid.restitution = min(mass if mass > 1e-30 else 1e-30, 1e30), finite(restitution)
    solid.friction = 0.0 if solid.steered else finite(friction)


@kernel(inline=True)
def _near(move: Pair, x: float, y: float, reach: float) -> bool:
    return abs(move[0] - x) < reach and abs(move[1] - y) < reach


@kernel(inline=True)
def _move_wall(wall: Any, state: Any, moved: Pair, known: bool, dt: float) -> None:
    """A change of place is a move if it is short, or like the last, or by the velocity. Others are jumps."""
    reach = (wall.right - wall.left + wall.bottom - wall.top) / 2
    dx, dy = wall.vx * dt, wall.vy * dt
    if known:
        smooth = _near(moved, 0.0, 0.0, reach) or _near(moved, 1.0 * state.vx, 1.0 * state.vy, reach)
        dx, dy = moved if smooth or _near(moved, dx, dy, reach + 1e-3 * (abs(dx) + abs(dy))) else (0.0, 0.0)
    state.vx, state.vy = moved if known else (dx, dy)
    state.x, state.y, wall.dx, wall.dy = wall.found_x, wall.found_y, dx, dy
    wall.x, wall.y = wall.found_x - dx, wall.found_y - dy


@kernel(inline=True)
def _catches_up(state: Any, moved: Pair, dx: float, dy: float, rounding: float) -> bool:
    """Whether a body has not moved, or has made up for such ticks, as when Movement does not run in each."""
    ticks = np.floor((moved[0] * dx + moved[1] * dy) / (dx * dx + dy * dy + 1e-300) + 0.5)
    fits = 0 <= ticks <= state.waited + 1 and _near(moved, ticks * dx, ticks * dy, (ticks + 1) * rounding)
    state.waited = min(state.waited + 1, 100) if fits and not ticks and (dx or dy) else 0
    return bool(fits)


@kernel(inline=True)
def _moved_early(body: Any, moved: Pair, floor: Pair, dt: float) -> Pair:
    """The move that a game's own Movement has given a steered body, which is to make that move itself."""
    dx, dy = body.vx * dt, body.vy * dt
    rounding = 2 * ROUNDING * (abs(body.found_x) + abs(body.found_y) + abs(dx) + abs(dy))
    if _near(moved, 0.0, 0.0, rounding) or _near(moved, floor[0], floor[1], rounding):
        return 0.0, 0.0
    for case in range(4):  # Before Forces or after, and with its parent or not.
        x, y = dx - (case & 1) * body.gravity_x * dt * dt, dy - (case & 1) * body.gravity_y * dt * dt
        if _near(moved, x + (case >> 1) * floor[0], y + (case >> 1) * floor[1], rounding):
            return moved[0] - (case >> 1) * floor[0], moved[1] - (case >> 1) * floor[1]
    return 0.0, 0.0


@kernel(inline=True)
def _move_body(
    body: Any, state: Any, moved: Pair, known: bool, floor: Pair, normal: Pair, dt: float, rewound: bool
) -> None:
    """A body came the way that its velocity says, unless its last place shows that it came another.

    A world that is `rewound` without its memory cannot rely on that place. A steered body has yet to move.
    `normal` is that of the tiles that GridMovement has stopped it at.
    """
    dx, dy = (0.0, 0.0) if body.steered else (body.vx * dt, body.vy * dt)
    early = _moved_early(body, moved, floor, dt) if body.steered and known else (0.0, 0.0)
    moved = moved[0] - early[0], moved[1] - early[1]
    rounding = ROUNDING * (abs(body.found_x) + abs(body.found_y) + abs(dx) + abs(dy)) + 1e-30
    # Its parent, or a system, may have carried it already.
    slack = (abs(floor[0]) + abs(floor[1])) / 16
    taken = known and slack > 0 and _near(moved, dx + floor[0], dy + floor[1], slack)
    body.guessed = not (known and (body.steered or _near(moved, dx, dy, rounding)))
    late = body.guessed and _catches_up(state, moved, dx, dy, rounding)
    state.waited *= body.guessed
    if taken or (body.guessed and known and not rewound):
        reach, last_x, last_y = 1.99 * body.size + 8 * rounding, state.vx * dt, state.vy * dt
        smooth = taken or _near(moved, dx, dy, reach) or _near(moved, last_x, last_y, reach)
        smooth |= late
        if body.tiled:  # A tile may have cut its move short, or turned it round.
            smooth |= _near(moved, 0.0, 0.0, reach + max(abs(dx), abs(dy), abs(last_x), abs(last_y)))
            # Its speed into that tile is lost, so only the direction can be checked.
            blocked_x, blocked_y = moved[0] * normal[0] < 0, moved[1] * normal[1] < 0
            expected = moved[0] if blocked_x else dx, moved[1] if blocked_y else dy
            smooth |= _near(moved, expected[0], expected[1], reach) and _near(moved, dx, dy, 8 * reach)
        if smooth:
            (dx, dy), body.guessed = moved, False
    if not body.guessed:
        body.carry_x = state.drift_x * dt + (0.0 if taken else floor[0])
        body.carry_y = state.drift_y * dt + (0.0 if taken else floor[1])
        body.support = state.support
    body.x, body.y = body.found_x - dx - early[0], body.found_y - dy - early[1]
    if body.steered:  # All that it has come so far is its parent's doing.
        body.carry_x, body.carry_y, dx, dy = body.carry_x + dx, body.carry_y + dy, 0.0, 0.0
    body.dx = dx + body.carry_x + (body.vx * dt if body.steered else 0.0)
    body.dy = dy + body.carry_y + (body.vy * dt if body.steered else 0.0)
    body.margin = 0.05 * body.size + 4 * body.skin + min(body.weight * dt * dt, body.size)


@kernel(inline=True)
def _press(body: Any, movers: Any, dt: float) -> None:
    """Give back the weight that GridMovement has taken from a body on tiles, since friction needs it."""
    if movers[2][body.slot] == _SLIDE and not body.steered:
        if movers[3][body.slot] * body.gravity_x < 0 and not body.vx:
            body.vx, body.dx = body.gravity_x * dt, body.dx + body.gravity_x * dt * dt
        if movers[4][body.slot] * body.gravity_y < 0 and not body.vy:
            body.vy, body.dy = body.gravity_y * dt, body.dy + body.gravity_y * dt * dt


@kernel
def read(
    scene: SolverScene, roster: Roster, numbers: i64_1d, shapes: Shapes, ids: i64_1d, cells: BodyCells
) -> None:
    """Walls come before the bodies that they carry, and a leader before its parts."""
    solids, period, dt, last_parent, frame = scene.solids, scene.walls.period, scene.dt, 0, PLAIN
    for number in numbers:
        k, row, state, owner = (
            roster.index[number],
            roster.row[number],
            roster.states[number],
            roster.owner[number],
        )
        solid, slot, following = solids[k], ids[row] & LOW, roster.next[number]
        solid.number, solid.row, solid.slot, solid.kind = number, row, owner, state.kind
        solid.body, solid.support = roster.index[roster.leader[number]], NONE
        solid.next = NONE if following == NONE else roster.index[following]
        solid.steered, solid.drops = state.kind != FIXED and has(cells.steered, owner), False
        solid.one_way, on_grid = cells.collider[3][slot], state.kind != FIXED and has(cells.grid_mover, owner)
        solid.tiled = (on_grid or solid.steered) and len(scene.walls.tiles.padded) > 0
        solid.on_grid = on_grid and solid.tiled and owner == slot and following == NONE
        solid.lull, solid.wedged = state.lull / 1000, False
        solid.carry_x = solid.carry_y = solid.drift_x = solid.drift_y = solid.margin = 0.0
        _read_shape(solid, shapes, row, scene.walls.tiles.layout[SKIN] if solid.tiled else 0.0)
        if parent_of(cells.tree, owner) != last_parent:
            last_parent = parent_of(cells.tree, owner)
            frame = frame_of(cells.tree, last_parent)
        _read_body(solid, cells, slot, frame)
        moved = shortest(solid.found_x - state.x, period[0]), shortest(solid.found_y - state.y, period[1])
        if state.kind == FIXED:
            _move_wall(solid, state, moved, roster.known[number], dt)
        elif solid.body == k:
            floor = roster.index[state.support] if state.support != NONE else NONE
            carry = (solids[floor].dx, solids[floor].dy) if 0 <= floor < scene.first else (0.0, 0.0)
            movers = cells.grid_mover
            normal = (1.0 * movers[3][owner], 1.0 * movers[4][owner]) if on_grid else (0.0, 0.0)
            _move_body(solid, state, moved, roster.known[number], carry, normal, dt, cells.replica)
            if on_grid:
                _press(solid, cells.grid_mover, dt)
        else:
            body = solids[solid.body]
            solid.x, solid.y = (
                solid.found_x - (body.found_x - body.x),
                solid.found_y - (body.found_y - body.y),
            )


@kernel
def renumber(solids: Solids, numbers: i64_1d) -> None:
    """Bring up to date the records of the first solids, which have been kept from an earlier tick."""
    for k, number in enumerate(numbers):
        solids[k].number = number


@kernel(inline=True)
def _resting_box(shapes: Shapes, row: int, state: Any) -> Box:
    half_x, half_y, radius = size(shapes, row)
    wide, high = half_x + radius, half_y + radius
    return state.x - wide, state.y - high, state.x + wide, state.y + high


@kernel
def wake(scene: SolverScene, roster: Roster, shapes: Shapes) -> Array:
    """Give an index to all of each island that an active solid may reach, and return their numbers."""
    solids, states, changed = scene.solids, roster.states, len(scene.changed)
    items, woken = np.empty(changed + len(solids) - scene.first, np.int64), np.zeros(len(states), np.bool_)
    for i in range(len(items)):
        items[i] = roster.index[scene.changed[i]] if i < changed else scene.first + i - changed
    nodes, numbers, count = np.empty(2 * len(items) + 1, NODE), np.empty(len(states), np.int64), 0
    bounds = NOWHERE
    for number in range(len(states)):
        if roster.index[number] == NONE:
            bounds = joined(bounds, _resting_box(shapes, roster.row[number], states[number]))
    plant(nodes, 1, solids, within(solids, items, bounds, shapes.period))
    for number in range(len(states)):
        state, row = states[number], roster.row[number]
        if roster.index[number] == NONE and not woken[state.island]:
            box = _resting_box(shapes, row, state)
            if search(nodes, box, shapes.layer[row], shapes.mask[row], shapes.period, scene.walls.near, 1):
                woken[state.island] = True
                count = 1
    listed, count = len(states) * count, 0
    for number in range(listed):
        if roster.index[number] == NONE and woken[states[number].island]:
            numbers[count], roster.index[number], roster.active[number] = number, len(solids) + count, True
            count += 1
    return numbers[:count]
