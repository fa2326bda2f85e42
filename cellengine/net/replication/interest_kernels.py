"""Finds what each client may have: by a grid over the families' places, then by owners and channels."""

import math

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_2d, i32_1d, i64_1d, i64_2d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.wrapping import wrapped
from cellengine.net.replication.families import (
    ALONE,
    AVATAR,
    LISTED,
    NOBODY,
    OWNER_ONLY,
    PLACED,
    PRIVATE,
    SOMEWHERE,
    Families,
)
from cellengine.net.replication.seats import (
    END,
    ENTITY,
    FOLLOW,
    HALF_DEPTH,
    HALF_HEIGHT,
    HALF_WIDTH,
    HYSTERESIS,
    PLAYER,
    RADIUS,
    SKIPPED,
    SPHERE,
    START,
)

_SIDE = 64
"""The grid has this many squares each way, and wraps round, so that it covers a world of any size."""
_FAR, INF = 2.0**60, math.inf


def _square(place: float, scale: float) -> int:
    scaled = place * scale
    return math.floor(min(max(scaled, -_FAR), _FAR)) if scaled == scaled else 0


def _scale(regions: Array) -> float:
    """Squares to a unit, such that a typical view is about six across."""
    total, count = 0.0, 0
    for client in range(len(regions)):
        reach = min(max(regions[client, HALF_WIDTH], regions[client, HALF_HEIGHT]), regions[client, RADIUS])
        if 1e-30 < reach < 1e30:
            total += math.log(reach)
            count += 1
    return 3 / math.exp(total / count) if count else 0.0


def _followed(families: Families, follow: int, player: int) -> int:
    """The slot at the centre of a view, or 0."""
    ids, flags, found = families.ids, families.flags, 0
    if follow > 0:
        slot = follow & SLOT_MASK
        if slot < len(ids) and ids[slot] == follow and (flags[slot] & PLACED or families.parent[slot]):
            found = slot
    elif follow == 0 and player >= 0:
        slot = families.first_owned[player]
        while slot:
            if flags[slot] & PLACED and (not found or flags[slot] & AVATAR > flags[found] & AVATAR):
                found = slot
            slot = families.next_owned[slot]
    return found


@kernel
def look(
    families: Families,
    places: f64_2d,
    seats: i64_2d,
    regions: f64_2d,
    entries: i64_2d,
    seen: i32_1d,
    ends: i64_1d,
    space: tuple[float, float, float, float],
) -> bool:
    """Centre the views that follow an entity, and list the family heads in each view in `seen`.

    `ends` gets the end of each client's part of `seen`. Returns False if `seen` is too short. Where
    the `space` wraps, `places` are brought inside it, and views reach across the seam.
    """
    ids, role = families.ids, families.role
    scale, wraps = _scale(regions), space[2] + space[3] > 0
    for slot in range(len(ids) if wraps else 0):
        for axis in range(2):
            places[axis, slot] = wrapped(places[axis, slot], space[axis], space[2 + axis])
    squares = np.zeros(len(ids), np.int32)
    starts = np.zeros(_SIDE * _SIDE + 2, np.int32)
    for slot in range(len(ids)):
        if role[slot] == SOMEWHERE:
            column, row = _square(places[0, slot], scale), _square(places[1, slot], scale)
            squares[slot] = (row & _SIDE - 1) * _SIDE + (column & _SIDE - 1)
            starts[squares[slot] + 2] += 1
    for square in range(2, len(starts)):
        starts[square] += starts[square - 1]
    # The places are copied in the grid's order, so that a view reads them in a few runs.
    ordered, sorted_places = np.empty(starts[-1], np.int32), np.empty((3, starts[-1]))
    xs, ys, zs = sorted_places[0], sorted_places[1], sorted_places[2]
    for slot in range(len(ids)):
        if role[slot] == SOMEWHERE:
            at = starts[squares[slot] + 1]
            ordered[at], xs[at], ys[at], zs[at] = slot, places[0, slot], places[1, slot], places[2, slot]
            starts[squares[slot] + 1] += 1
    held = np.zeros(len(ids), np.int32)
    count = 0
    for client in range(len(seats)):
        ends[client] = count
        centre = _followed(families, seats[client, FOLLOW], seats[client, PLAYER])
        if centre:
            for axis in range(3):
                regions[client, axis] = places[axis, centre]
        if seats[client, SKIPPED]:
            continue
        if count + len(ordered) > len(seen):
            return False
        z = regions[client, 2]
        width, height = regions[client, HALF_WIDTH], regions[client, HALF_HEIGHT]
        depth, radius = regions[client, HALF_DEPTH], regions[client, RADIUS]
        margin, sphere = regions[client, HYSTERESIS], regions[client, SPHERE] != 0
        if margin:
            for entry in range(seats[client, START], seats[client, END]):
                slot = entries[entry, ENTITY] & SLOT_MASK
                if ids[slot] == entries[entry, ENTITY]:
                    held[slot] = client + 1
        reach_x, reach_y = min(width, radius) + margin, min(height, radius) + margin
        for copy in range(9 if wraps else 1):
            x, low_x, high_x = _copy(regions[client, 0], reach_x, copy % 3, space[0], space[2])
            y, low_y, high_y = _copy(regions[client, 1], reach_y, copy // 3, space[1], space[3])
            if low_x > high_x or low_y > high_y:
                continue
            left, columns = _cover(x, reach_x, scale)
            top, rows = _cover(y, reach_y, scale)
            for row in range(top, top + rows if len(ordered) else top):
                # A row of squares is one run of `ordered`, or two where it wraps round.
                base = (row & _SIDE - 1) * _SIDE
                for first, last in ((left, min(left + columns, _SIDE)), (0, max(left + columns - _SIDE, 0))):
                    for at in range(starts[base + first], starts[base + last]):
                        slot = ordered[at]
                        more = margin if margin and held[slot] == client + 1 else 0.0
                        dx, dy, dz = xs[at] - x, ys[at] - y, zs[at] - z
                        far = dx * dx + dy * dy + (dz * dz if sphere else 0.0)
                        seen[count] = slot
                        count += (
                            (not wraps or (low_x <= xs[at] < high_x and low_y <= ys[at] < high_y))
                            & (abs(dx) <= width + more)
                            & (abs(dy) <= height + more)
                            & ((abs(dz) <= depth + more) | (depth == math.inf))
                            & (far <= (radius + more) * (radius + more))
                        )
        ends[client] = count
    return True


def _copy(
    centre: float, reach: float, number: int, start: float, period: float
) -> tuple[float, float, float]:
    """Copy 0, 1 or 2 of a view's centre, and from where to where it is the nearest. That may be nowhere."""
    if not period > 0:
        return (centre, INF, -INF) if number else (centre, -INF, INF)
    centre, lap = wrapped(centre, start, period), (0.0, -1.0, 1.0)[number]
    moved = centre + lap * period
    if moved + reach < start or moved - reach > start + period:
        return moved, INF, -INF
    return moved, centre + (lap - 0.5) * period, centre + (lap + 0.5) * period


def _cover(centre: float, reach: float, scale: float) -> tuple[int, int]:
    """The first square that a view touches along one axis, and how many."""
    if not reach * scale < _SIDE:
        return 0, _SIDE
    # The margin allows for the rounding by which the exact test could differ.
    reach += (abs(centre) + reach) * 1e-12
    first = _square(centre - reach, scale)
    return first & _SIDE - 1, min(_square(centre + reach, scale) - first + 1, _SIDE)


def want(
    families: Families,
    heads: Array,
    player: int,
    channels: Array,
    marks: Array,
    mark: int,
    wanted: Array,
    count: int,
) -> int:
    """Append to `wanted` the members of these families that a client may have, and their ancestors.

    Each is marked, and listed once. Returns the new count.
    """
    flags, parent, member, gate = families.flags, families.parent, families.member, families.gate
    scope, owner, channel = families.scope, families.owner, families.channel
    for head in heads:
        if flags[head] & ALONE:
            if marks[head] != mark:
                marks[head], wanted[count], count = mark, head, count + 1
            continue
        slot = head
        while slot:
            allowed = flags[slot] & LISTED != 0
            if flags[slot] & PRIVATE:
                allowed = allowed and player >= 0 and owner[slot] == player
            check = gate[slot]
            while check and allowed:
                if scope[check] == NOBODY or (
                    scope[check] == OWNER_ONLY and (player < 0 or owner[check] != player)
                ):
                    allowed = False
                elif channel[check]:
                    allowed = False
                    for code in channels:
                        allowed |= code == channel[check]
                check = gate[parent[check]]
            above = slot if allowed else 0
            while marks[above] != mark:
                marks[above] = mark
                wanted[count] = above
                count += 1
                above = parent[above]
            slot = member[slot]
    return count
