"""Ends a tick: puts islands to sleep, writes moves and velocities to the world, and lists what touches."""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.convex import contact_point
from cellengine.addons.collision.distances import Space, inside
from cellengine.addons.collision.shapes import Shapes, size
from cellengine.addons.collision.solver.advance import SIDES, numbers_of
from cellengine.addons.collision.solver.cells import PLAIN, Vectors, frame_of, has, in_parent, parent_of
from cellengine.addons.collision.solver.records import (
    DROWSY,
    FIXED,
    NONE,
    PUSH,
    ROUNDING,
    TOUCH,
    ContactRecords,
    Touches,
    outline,
)
from cellengine.addons.collision.solver.scene import Roster, SolverScene
from cellengine.addons.collision.solver.sorting import in_key_order
from cellengine.addons.collision.solver.tree import search
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f64_1d, f64_2d, i64_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.hierarchy_kernels import TransformTree
from cellengine.core.store.wrapping import shortest

_CREEP, _ROLL = 0.25, 0.002
"""A calm body moves less than this part of one tick's fall from rest: if it has friction, and if not."""
_SHIVER = 1.5
"""What each second of a lull adds to that, for a body that is wedged in a heap."""
_RESTLESS, _STOPPING = 1, 2
_FAST = 2**32


@kernel(inline=True)
def _is_calm(scene: SolverScene, body: Any, state: Any) -> bool:
    rough = body.friction > 0 or (body.friction < 0 and body.kind == PUSH)
    part = _CREEP + _SHIVER * body.lull if body.wedged else _CREEP if rough else _ROLL
    most, dt = part * body.weight * scene.dt * scene.dt, scene.dt
    moved = abs(body.x + body.dx - state.x) + abs(body.y + body.dy - state.y)
    still = moved <= most + body.skin and (abs(body.vx) + abs(body.vy)) * dt <= most
    return bool(still and not (body.steered or body.guessed or body.carry_x or body.carry_y))


@kernel(inline=True)
def _remember(scene: SolverScene, roster: Roster, islands: i64_1d) -> int:
    """Update the states of those awake. Returns the layers of the fast ones, with _FAST if there are any.

    A fast solid came, went or was put farther than its size.
    """
    solids, moods, fast = scene.solids, np.zeros(len(islands), np.uint8), 0
    for k in range(scene.first, len(solids)):
        body, state = solids[k], roster.states[solids[k].number]
        if body.body == k:
            # What is left of a speed that contacts have cancelled is only rounding.
            tiny = 1e-7 * (abs(body.found_vx) + abs(body.found_vy) + body.weight * scene.dt)
            body.vx = body.vx if abs(body.vx) > tiny or body.vx == body.found_vx else 0.0
            body.vy = body.vy if abs(body.vy) > tiny or body.vy == body.found_vy else 0.0
            state.calm = min(state.calm + scene.dt, 2 * DROWSY) if _is_calm(scene, body, state) else 0.0
            mood = _RESTLESS * (state.calm < DROWSY) + _STOPPING * (state.vx != 0 or state.vy != 0)
            moods[islands[k - scene.first + 1]] |= mood
    for k in range(scene.first, len(solids)):
        solid, island = solids[k], islands[k - scene.first + 1]
        body, state = solids[solid.body], roster.states[solid.number]
        if not moods[island] & _RESTLESS:
            solid.x, solid.y = state.x, state.y
            body.dx = body.dy = body.vx = body.vy = body.drift_x = body.drift_y = 0.0
        # It sleeps only after a tick that began at rest, since that is the tick that will be repeated.
        state.island = NONE if moods[island] else solids[scene.first + island - 1].number
        state.x, state.y, state.vx, state.vy = solid.x + body.dx, solid.y + body.dy, body.vx, body.vy
        state.drift_x, state.drift_y, state.support = body.drift_x, body.drift_y, body.support
        state.calm, state.lull = roster.states[body.number].calm, int(np.ceil(1000 * body.lull))
        came = abs(solid.found_x - solid.x) + abs(solid.found_y - solid.y)
        put = abs(solid.found_x - state.x) + abs(solid.found_y - state.y)
        if max(abs(body.dx) + abs(body.dy), came, put) > solid.size - 2 * solid.skin:
            fast |= _FAST | solid.layer
    return fast


@kernel(inline=True)
def _list_touches(scene: SolverScene, roster: Roster, contacts: ContactRecords) -> tuple[Array, Array]:
    """Those of this tick's contacts, and those that are left between solids that are not active."""
    active, bits, count, left = roster.active, 0, 0, 0
    while (len(roster.states) + SIDES) >> bits:
        bits += 1
    stride = 1 << bits
    before: Any = np.empty(len(roster.touches), TOUCH)
    for touch in roster.touches:
        if not (active[touch.a] or active[touch.b if touch.b >= 0 else touch.a]):
            before[left], left = touch, left + 1
    keys, chosen = np.empty(len(contacts), np.int64), np.empty(len(contacts), np.int64)
    for i, contact in enumerate(contacts):
        a, b = numbers_of(scene, contact)
        keys[count], chosen[count], count = a * stride + b + SIDES, i, count + contact.touching
    unsorted, order = keys[:count].copy(), in_key_order(keys[:count])
    touches, sources = np.empty(count + left, TOUCH), np.empty(count + left, np.int64)
    old, listed, last = 0, 0, -1
    for step in range(count + 1):
        key = unsorted[order[step]] if step < count else 2**62
        while old < left and before[old].a * stride + before[old].b + SIDES < key:
            touches[listed], sources[listed] = before[old], NONE
            listed, old = listed + 1, old + 1
        if step < count:
            contact = contacts[chosen[order[step]]]
            if key != last:
                touches[listed].a, touches[listed].b = key >> bits, (key & stride - 1) - SIDES
                touches[listed].impulse, touches[listed].grip = contact.impulse, contact.grip
                sources[listed], listed, last = chosen[order[step]], listed + 1, key
            elif contact.impulse > touches[listed - 1].impulse:
                touches[listed - 1].impulse, touches[listed - 1].grip = contact.impulse, contact.grip
    return touches[:listed], sources[:listed]


@kernel
def conclude(
    scene: SolverScene, roster: Roster, contacts: ContactRecords, islands: i64_1d
) -> tuple[Any, ...]:
    """Returns the touches, the contact that each came from or NONE, and the layers of the fast bodies."""
    fast = _remember(scene, roster, islands)
    touches, sources = _list_touches(scene, roster, contacts)
    return touches, sources, fast


@kernel
def write(
    scene: SolverScene, roster: Roster, shapes: Shapes, tree: TransformTree, places: Vectors, speeds: Vectors
) -> None:
    """Put each body where its state says, in its parent's axes."""
    last_parent, frame = 0, PLAIN
    for number, state in enumerate(roster.states):
        if state.kind == FIXED or roster.leader[number] != number:
            continue
        slot, row, k = roster.owner[number], roster.row[number], roster.index[number]
        x = shortest(state.x - shapes.x[row], shapes.period[0])
        y = shortest(state.y - shapes.y[row], shapes.period[1])
        vx = vy = 0.0
        changed = (
            k == NONE
            or scene.solids[k].vx != scene.solids[k].found_vx
            or scene.solids[k].vy != scene.solids[k].found_vy
        )
        if k != NONE:
            vx, vy = scene.solids[k].vx, scene.solids[k].vy
        if parent_of(tree, slot):
            if parent_of(tree, slot) != last_parent:
                last_parent = parent_of(tree, slot)
                frame = frame_of(tree, last_parent)
            (x, y), (vx, vy) = in_parent(frame, x, y), in_parent(frame, vx, vy)
        if has(places, slot) and math.isfinite(x + y):
            places[2][slot] += x
            places[3][slot] += y
        if changed and has(speeds, slot):
            speeds[2][slot], speeds[3][slot] = vx, vy


@kernel
def place(
    scene: SolverScene, roster: Roster, swept: bool_1d, x: f64_1d, y: f64_1d, dx: f64_1d, dy: f64_1d
) -> None:
    """Write where each solid ended into its row, and its move if it is swept or fast."""
    for number, state in enumerate(roster.states):
        row, k = roster.row[number], roster.index[number]
        x[row], y[row] = state.x, state.y
        if len(dx) and state.kind != FIXED:
            dx[row] = dy[row] = 0.0
            if k != NONE:
                body = scene.solids[scene.solids[k].body]
                if swept[row] or abs(body.dx) + abs(body.dy) > body.size:
                    dx[row], dy[row] = body.dx, body.dy


@kernel
def without_far_walls(scene: SolverScene, roster: Roster, shapes: Shapes) -> Array:
    """Which rows are present, if the walls that no trigger can touch are left out."""
    walls, present = scene.walls, shapes.present.copy()
    for row in roster.row:
        present[row] = False
    triggers = present.nonzero()[0]
    for number, row in enumerate(roster.row):
        present[row] = not 0 <= roster.index[number] < scene.first
    for row in triggers:
        (half_x, half_y, radius), x, y = size(shapes, row), shapes.x[row], shapes.y[row]
        dx, dy = (shapes.dx[row], shapes.dy[row]) if len(shapes.dx) else (0.0, 0.0)
        radius += ROUNDING * (abs(x) + abs(y) + half_x + half_y + radius)
        wide, high = half_x + radius + abs(dx), half_y + radius + abs(dy)
        box, layer, mask = (x - wide, y - high, x + wide, y + high), shapes.layer[row], shapes.mask[row]
        for i in range(search(walls.nodes, box, layer, mask, walls.period, walls.near, len(walls.near) - 1)):
            present[roster.row[scene.solids[walls.near[i].wall].number]] = True
    return present


@kernel
def merge_pairs(
    touches: Touches, sources: i64_1d, rows: i64_1d, contacts: ContactRecords, others: i64_1d, when: f64_1d
) -> tuple[Array, ...]:
    """The touches between colliders, in order among other pairs of rows, their times and their contacts."""
    most, count, taken = len(touches) + len(others), 0, 0
    pairs, kept, times = np.empty(most, np.int64), np.empty(most, np.int64), np.empty(most)
    for i in range(len(touches) + 1):
        pair = rows[touches[i].a] << 32 | rows[max(touches[i].b, 0)] if i < len(touches) else 2**63 - 1
        if i < len(touches) and touches[i].b < 0:
            continue
        while taken < len(others) and others[taken] < pair:
            pairs[count], times[count], kept[count] = others[taken], when[taken], NONE
            count, taken = count + 1, taken + 1
        if i < len(touches):
            pairs[count], kept[count] = pair, sources[i]
            times[count], count = 1.0 if sources[i] == NONE else contacts[sources[i]].time, count + 1
    return pairs[:count], times[:count], kept[:count]


@kernel
def describe(
    scene: SolverScene, contacts: ContactRecords, sources: i64_1d, details: f64_2d, space: Space
) -> None:
    """Write the point and the normal of each contact that is not NONE, as the event has them."""
    for i, source in enumerate(sources):
        if source == NONE:
            continue
        contact, solids, period = contacts[source], scene.solids, scene.walls.period
        a, b, normal_x, normal_y = solids[contact.a], solids[contact.b], contact.normal_x, contact.normal_y
        forward = a.layer < b.layer or (a.layer == b.layer and a.number < b.number)
        details[2, i], details[3, i] = (normal_x, normal_y) if forward else (0.0 - normal_x, 0.0 - normal_y)
        if a.right - a.left + a.bottom - a.top < b.right - b.left + b.bottom - b.top:
            a, b, normal_x, normal_y = b, a, -normal_x, -normal_y
        (ax, ay), (bx, by) = _when_met(scene, a, contact.time), _when_met(scene, b, contact.time)
        ours, theirs = outline(scene.walls.corners, a), outline(scene.walls.corners, b)
        x, y = shortest(ax - bx, period[0]), shortest(ay - by, period[1])
        x, y = contact_point(ours, theirs, x, y, normal_x, normal_y)
        details[0, i], details[1, i] = inside(bx + x, by + y, space)


@kernel(inline=True)
def _when_met(scene: SolverScene, solid: Any, time: float) -> tuple[float, float]:
    if time < 1:
        return solid.x + time * (solid.found_x - solid.x), solid.y + time * (solid.found_y - solid.y)
    return solid.x + scene.solids[solid.body].dx, solid.y + scene.solids[solid.body].dy
