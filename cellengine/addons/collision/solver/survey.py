"""Compares every solid with what the world remembers of it, to find those that this tick must work on.

A body that is asleep and comes to a tick exactly as it came to the last would end it in the same way. So
anything that could change the outcome wakes it, whatever did the changing.
"""

from typing import Any

import numpy as np

from cellengine.addons.collision.convex import HEADER
from cellengine.addons.collision.shapes import LOW, Shapes, is_hull, is_real, size
from cellengine.addons.collision.solver.cells import BodyCells, carrier_from, has, parent_of
from cellengine.addons.collision.solver.records import (
    BLOCK,
    DROWSY,
    FIXED,
    NONE,
    STATE,
    TOUCH,
    States,
    Touches,
)
from cellengine.addons.collision.solver.scene import Roster
from cellengine.addons.collision.solver.sorting import in_key_order
from cellengine.addons.collision.solver.tiles import list_tiles
from cellengine.addons.collision.solver.walls import SolverWalls
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.core.store.hierarchy_kernels import CHILD

_ODD, _OTHER = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D


@kernel(inline=True)
def _mixed(hashed: int, first: int, second: int) -> int:
    hashed += (first ^ first >> 29) * _ODD + (second ^ second >> 31) * _OTHER
    return (hashed ^ hashed >> 32) * _ODD


@kernel(inline=True)
def _with(hashed: int, first: float, second: float) -> int:
    # All NaNs count as 0, since their bits differ from one processor to the next.
    first, second = first if first == first else 0.0, second if second == second else 0.0
    return _mixed(hashed, int(np.float64(first).view(np.int64)), int(np.float64(second).view(np.int64)))


@kernel(inline=True)
def _signature(shapes: Shapes, row: int, cells: BodyCells, slot: int, owner: int) -> int:
    """A hash of all that the solver reads about a solid, but for the tiles."""
    half_x, half_y, radius = size(shapes, row)
    hashed = _with(_with(owner, shapes.x[row], shapes.y[row]), half_x + radius, half_y - radius)
    flags = cells.collider[3][slot] + 2 * has(cells.grid_mover, owner)
    hashed = _mixed(hashed, shapes.layer[row] << 32 | shapes.mask[row], flags)
    if shapes.z_height[row] > 0:
        hashed = _with(hashed, shapes.z[row], shapes.z_height[row])
    if is_hull(shapes, row):
        at = shapes.hull_at[row]
        for k in range(at, at + HEADER + 2 * int(shapes.corners[at]), 2):
            hashed = _with(hashed, shapes.corners[k], shapes.corners[k + 1])
    if has(cells.velocity, owner):
        hashed = _with(hashed, cells.velocity[2][owner], cells.velocity[3][owner])
    body, holder = cells.rigid_body, owner if has(cells.rigid_body, owner) else slot
    if has(body, holder):
        hashed = _with(_with(hashed, body[2][holder], body[3][holder]), body[5][holder], body[6][holder])
        hashed = _with(hashed, body[4][holder], 0.0)
    return hashed


@subroutine
def _with_tiles(hashed: int, walls: SolverWalls, x: float, y: float, wide: float, high: float) -> int:
    for i in range(list_tiles(walls.tiles, (x - wide, y - high, x + wide, y + high), walls.near, 0)):
        hashed = _with(hashed + walls.near[i].one_way, walls.near[i].x, walls.near[i].y)
    return hashed


@subroutine
def _link_parts(roster: Roster, parts: Array) -> None:
    """Chain those of some solids that have the same owner. If one is active, so are the rest."""
    keys = np.empty(len(parts), np.int64)
    for i, number in enumerate(parts):
        keys[i] = roster.owner[number]
    last = NONE
    for i in in_key_order(keys):
        number = parts[i]
        if last != NONE and roster.owner[last] == roster.owner[number]:
            roster.next[last], roster.leader[number] = number, roster.leader[last]
            roster.active[roster.leader[last]] |= roster.active[number]
        last = number
    for number in parts:
        roster.active[number] = roster.active[roster.leader[number]]


@kernel(inline=True)
def _renumbered(numbers: Array, old: int) -> int:
    return int(numbers[old]) if 0 <= old < len(numbers) else NONE


@kernel
def survey(
    shapes: Shapes,
    ids: i64_1d,
    rows: i64_1d,
    cells: BodyCells,
    walls: SolverWalls,
    before: States,
    touched: Touches,
    dt: float,
) -> tuple[Any, ...]:
    """Take stock of the solids in some rows.

    Returns the roster, the numbers of the solids in the order of their indexes, those of the changed walls,
    how many walls have never changed and how many there are, a hash of the former, and whether the same
    solids are there as before.
    """
    states, lists = np.empty(len(rows), STATE), np.empty((7, len(rows)), np.int64)
    flags, numbers = np.empty((2, len(rows)), np.bool_), np.full(len(before), NONE, np.int64)
    # An island is named after one of its members. `woken` is by the old numbers.
    parts, changed, woken = lists[5], lists[6], np.zeros(len(before) + 1, np.bool_)
    count = old = linked = kept = last_parent = carrier = 0
    for row in rows:
        if not is_real(shapes, row):
            continue
        entity, state = ids[row], states[count]
        slot, kind = entity & LOW, 1 * cells.kinds[cells.collider[2][entity & LOW]]
        owner, parent = slot, parent_of(cells.tree, slot)
        if parent and not has(cells.velocity, slot):
            if parent != last_parent:
                last_parent, carrier = parent, carrier_from(cells, parent)
            owner = carrier or slot
        # A replica leaves what it does not own to the server.
        kind = FIXED if has(cells.remote, owner) else BLOCK if kind == NONE else kind
        while old < len(before) and before[old].id & LOW < slot:
            old += 1
        known = old < len(before) and before[old].id == entity and before[old].kind == kind
        if known:
            states[count], numbers[old] = before[old], count
            kept += 1
        else:
            state.id, state.kind, state.x, state.y = entity, kind, shapes.x[row], shapes.y[row]
            state.vx = state.vy = state.drift_x = state.drift_y = state.calm = 0.0
            state.support = state.island = NONE
            state.signature = state.lull = state.waited = 0
        drowsy = state.calm + 2 * abs(dt) >= DROWSY
        signature = _signature(shapes, row, cells, slot, owner) if drowsy or kind == FIXED else 0
        if kind != FIXED and drowsy and has(cells.grid_mover, owner) and len(walls.tiles.padded):
            half_x, half_y, radius = size(shapes, row)
            wide, high = 1.25 * (half_x + radius), 1.25 * (half_y + radius)
            signature = _with_tiles(signature, walls, state.x, state.y, wide + high / 8, high + wide / 8)
        active = not known or state.signature != signature or (kind != FIXED and state.island == NONE)
        state.signature = signature
        lists[0, count], lists[1, count], lists[3, count], lists[4, count] = row, owner, count, NONE
        flags[0, count], flags[1, count] = known, active
        if kind != FIXED and (owner != slot or (len(cells.tree.links) and cells.tree.links[slot, CHILD])):
            parts[linked], linked = count, linked + 1
        count += 1
    same, touches = kept == count == len(before), np.empty(len(touched), TOUCH)
    known, active = flags[0][:count], flags[1][:count]
    row_of, owners, index = lists[0][:count], lists[1][:count], lists[2][:count]
    roster = Roster(states[:count], touches, row_of, owners, index, lists[3], lists[4], known, active)
    if linked:
        _link_parts(roster, parts[:linked])

    # What has changed or gone wakes its own island, and a wall or what has gone wakes those that it touched.
    stirred = not same
    for old in range(len(before)):
        if numbers[old] == NONE or active[numbers[old]]:
            woken[min(max(before[old].island + 1, 0), len(before))] = True
            stirred |= before[old].kind == FIXED
    kept = 0
    for touch in touched if stirred else touched[:0]:
        a, b = _renumbered(numbers, touch.a), _renumbered(numbers, touch.b)
        if a == NONE or (active[a] and states[a].kind == FIXED):
            woken[before[touch.b].island + 1 if touch.b >= 0 else 0] = True
        if touch.b >= 0 and (b == NONE or (active[b] and states[b].kind == FIXED)):
            woken[before[touch.a].island + 1] = True
        touches[kept] = touch
        touches[kept].a, touches[kept].b = a, b if touch.b >= 0 else touch.b
        kept += a != NONE and (b != NONE or touch.b < 0)

    order, still, moved, stirring, key = np.empty(count, np.int64), 0, 0, 0, 0
    for number in range(count):
        state = states[number]
        index[number] = NONE
        if state.kind != FIXED:
            if state.island != NONE and woken[state.island + 1]:
                active[number], state.island, state.calm, state.lull = True, NONE, 0.0, 0
            state.island, state.support = (
                _renumbered(numbers, state.island),
                _renumbered(numbers, state.support),
            )
            continue
        if active[number]:
            changed[stirring], stirring = number, stirring + 1
            if known[number] or has(cells.velocity, owners[number]):
                state.calm = 1.0
        if state.calm:
            parts[moved], moved = number, moved + 1
        else:
            hull = shapes.hull_at[row_of[number]] if len(shapes.hull_at) else 0
            order[still], index[number], still = number, still, still + 1
            key = _mixed(key, state.signature, hull)
    for i in range(moved):
        order[still + i], index[parts[i]] = parts[i], still + i
    listed = still + moved
    for number in range(count):
        if active[number] and states[number].kind != FIXED:
            order[listed], index[number], listed = number, listed, listed + 1
    left = touches[:kept] if stirred else touched
    roster = Roster(states[:count], left, row_of, owners, index, lists[3], lists[4], known, active)
    return roster, order[:listed], changed[:stirring], still, still + moved, key, same
