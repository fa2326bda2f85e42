"""Finds the pairs of bodies that may meet in a tick, and a plane between each two."""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.convex import cast_convex, separation
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.seam import first_copy
from cellengine.addons.collision.solver.records import (
    NEAR,
    NODE,
    ContactRecords,
    can_meet,
    outline,
    swept_box,
)
from cellengine.addons.collision.solver.scene import SolverScene
from cellengine.addons.collision.solver.sorting import in_key_order
from cellengine.addons.collision.solver.tree import NOWHERE, joined, plant, search, within
from cellengine.addons.collision.solver.wall_contacts import add_contact, within_budget
from cellengine.addons.collision.solver.walls import shrunk
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel, subroutine
from cellengine.core.store.wrapping import shortest

Plane = tuple[float, float, float, float, bool]
"""The gap at the start, the normal, the time of meeting, and whether it is firm."""
SLOP = 0.01
"""Bodies are level with each other to within this part of the smaller one's size."""
_MOST = 24
"""A body has at most about so many contacts with others that are not far smaller than itself."""
_CELLS = 2**19
_ENTRY = np.dtype([(name, np.float64) for name in ("left", "top", "right", "bottom")] + [("item", np.int64)])
"""A box in one strip. `item` is four times its solid's index, plus a bit for each seam that it is beyond."""


@kernel(inline=True)
def _circles(x: float, y: float, dx: float, dy: float, radius: float, slop: float) -> Plane:
    """The plane where they first touch, or else where they pass closest."""
    apart, part, time = math.sqrt(x * x + y * y), 0.0, 1.0
    toward, length = -(x * dx + y * dy), dx * dx + dy * dy
    if apart > radius + slop and toward > 0:
        room = length * radius * radius - (x * dy - y * dx) ** 2
        part = min((toward - math.sqrt(max(room, 0.0))) / length, 1.0)
        x, y, time = x + part * dx, y + part * dy, part if room >= 0 else 1.0
        apart = math.sqrt(x * x + y * y)
    scale = 1 / max(apart, 1e-300)
    x, y = x * scale, y * scale
    return apart - radius - part * (x * dx + y * dy), x, y, time, True


@kernel(inline=True)
def _boxes(x: float, y: float, dx: float, dy: float, half_x: float, half_y: float, slop: float) -> Plane:
    """Corner to corner, the choice of axis is what lets a box slide from the top of one onto the next."""
    sign_x, sign_y, gap_x, gap_y = (
        math.copysign(1.0, x),
        math.copysign(1.0, y),
        abs(x) - half_x,
        abs(y) - half_y,
    )
    end_x, end_y, across, firm = gap_x + sign_x * dx, gap_y + sign_y * dy, gap_x > gap_y, True
    if gap_x >= -slop and gap_y >= -slop:
        onto, beside = gap_y <= slop and end_x < -slop, gap_x <= slop and end_y < -slop
        if onto != beside:
            across = beside
        elif onto or end_x >= 0 or end_y >= 0 or gap_x <= slop or gap_y <= slop:
            across, firm = end_x > end_y, onto or min(gap_x, gap_y) > slop
        else:
            in_x, in_y = gap_x / (gap_x - end_x), gap_y / (gap_y - end_y)
            across = in_x > in_y
            firm = abs(y + in_x * dy) < half_y if across else abs(x + in_y * dx) < half_x
    gap, end = (gap_x, end_x) if across else (gap_y, end_y)
    time = gap / (gap - end) if gap > slop and end < 0 else 1.0
    if not firm:
        gap, across = max(gap_x, gap_y), gap_x > gap_y
    return gap, sign_x if across else 0.0, 0.0 if across else sign_y, time, firm


@subroutine
def _others(corners: Array, a: Any, b: Any, x: float, y: float, dx: float, dy: float, slop: float) -> Plane:
    ours, theirs = outline(corners, a), outline(corners, b)
    gap, normal_x, normal_y = separation(ours, theirs, x, y)
    if gap < -slop or gap + normal_x * dx + normal_y * dy >= 0:
        return gap, normal_x, normal_y, 1.0, True
    time = cast_convex(shrunk(ours, slop), theirs, x, y, dx, dy)[0]
    part = min(time, 1.0)
    gap, normal_x, normal_y = separation(ours, theirs, x + part * dx, y + part * dy)
    gap -= part * (normal_x * dx + normal_y * dy)
    return gap if time <= 1 or gap >= -slop else INF, normal_x, normal_y, part, True


@kernel(inline=True)
def _meet(scene: SolverScene, i: int, j: int, contacts: ContactRecords, count: int) -> int:
    solids, period = scene.solids, scene.walls.period
    a, b = solids[i], solids[j]
    first, second = solids[a.body], solids[b.body]
    x, y = shortest(a.x - b.x, period[0]), shortest(a.y - b.y, period[1])
    dx, dy = first.aim_x - second.aim_x, first.aim_y - second.aim_y
    slop = min(SLOP * min(a.size, b.size) + a.skin + b.skin, a.size / 2)
    if not (x or y):  # Bodies at one point part in all directions.
        turn = (a.number * 0x9E3779B1 + b.number * 0x85EBCA77) * 0xC2B2AE3D >> 20
        x, y = ((turn & 255) - 127.5) * slop / 256, ((turn >> 8 & 255) - 127.5) * slop / 256
    half_x, half_y, radius = a.half_x + b.half_x, a.half_y + b.half_y, a.radius + b.radius
    if a.hull or b.hull or (radius and half_x + half_y):
        plane = _others(scene.walls.corners, a, b, x, y, dx, dy, slop)
    elif radius:
        plane = _circles(x, y, dx, dy, radius, slop)
    else:
        plane = _boxes(x, y, dx, dy, half_x, half_y, slop)
    # Either may be stopped anywhere along its move.
    reach = abs(first.aim_x) + abs(first.aim_y) + abs(second.aim_x) + abs(second.aim_y)
    if plane[0] > (first.margin + second.margin + reach if plane[4] else slop):
        return count
    return int(add_contact(contacts, count, i, j, plane[:3], plane[3], plane[4]))


@kernel(inline=True)
def _cell(at: float, origin: float, scale: float) -> int:
    return int(min(max((at - origin) * scale + _CELLS, 0.0), 2.0 * _CELLS - 1))


@kernel(inline=True)
def _list_boxes(scene: SolverScene, items: Array) -> Array:
    """The box round each solid's planned move, and its copies across the seams."""
    period, count = scene.walls.period, 0
    boxes = np.empty(len(items) * (4 if period[0] or period[1] else 1), _ENTRY)
    for k in items:
        solid: Any = scene.solids[k]
        body: Any = scene.solids[solid.body]
        left, top, right, bottom = swept_box(solid, 0.0, 0.0, body.plan_x, body.plan_y, body.margin)
        (x, twice_x), (y, twice_y) = first_copy(left, right, period[0]), first_copy(top, bottom, period[1])
        for down in range(1 + twice_y):
            for across in range(1 + twice_x):
                box, shift_x, shift_y = boxes[count], x - across * period[0], y - down * period[1]
                box.left, box.top, box.right, box.bottom = (
                    left + shift_x,
                    top + shift_y,
                    right + shift_x,
                    bottom + shift_y,
                )
                box.item, count = 4 * k + 2 * down + across, count + 1
    return boxes[:count]


@subroutine
def _sweep(scene: SolverScene, items: Array, degrees: Array, contacts: ContactRecords, count: int) -> int:
    """Sweep and prune, in strips that are twice as high as the mean box. So most boxes are in one or two."""
    boxes, wide, high, middle = _list_boxes(scene, items), 0.0, 0.0, scene.solids[items[len(items) // 2]]
    for box in boxes:
        wide, high = wide + min(box.right - box.left, 64 * middle.size), high + (box.bottom - box.top)
    across, down, x, y = 8 * len(boxes) / wide, len(boxes) / high / 2, boxes[len(boxes) // 2].left, middle.y
    keys, sources = np.empty(3 * len(boxes) + 2, np.int64), np.empty(3 * len(boxes) + 2, np.int64)
    listed, least, most, highest = 0, 2 * _CELLS, 0, 2 * _CELLS
    for i, box in enumerate(boxes):
        column, first = _cell(box.left, x, across), _cell(box.top, y, down)
        least, most, highest = min(least, column), max(most, column), min(highest, first)
        for strip in range(first, min(_cell(box.bottom, y, down) + 1, first + len(keys) - listed)):
            keys[listed], sources[listed], listed = strip << 20 | column, i, listed + 1
    columns, places = most - least + 1, np.empty(listed + 1, np.int64)
    for i in range(listed):
        keys[i] = ((keys[i] >> 20) - highest) * columns + (keys[i] & 2 * _CELLS - 1) - least
    unsorted, entries = keys[:listed].copy(), np.empty(listed, _ENTRY)
    for i, at in enumerate(in_key_order(keys[:listed])):
        entries[i], places[i] = boxes[sources[at]], unsorted[at]
    places[listed], strip, start = 2**62, highest, 0
    for i in range(listed):
        if count == len(contacts) - 1:
            break
        ours, j, refused = entries[i], i + 1, 0
        if places[i] >= start + columns:
            strip, start = highest + places[i] // columns, places[i] // columns * columns
        # A pair is met in the strip where the lower of its two boxes starts.
        last, began = (
            start + min(_cell(ours.right, x, across), most) - least,
            _cell(ours.top, y, down) == strip,
        )
        while places[j] <= last and refused < _MOST:
            theirs, j = entries[j], j + 1
            meets = (theirs.top <= ours.bottom) & (ours.top <= theirs.bottom) & (theirs.left <= ours.right)
            if meets & (ours.item & theirs.item & 3 == 0) and (began or _cell(theirs.top, y, down) == strip):
                a, b = ours.item >> 2, theirs.item >> 2
                if degrees[a] | degrees[b] >= 16 and _crowded(ours, theirs, degrees[a], degrees[b]):
                    refused += degrees[a] >= _MOST
                elif can_meet(scene.solids[a], scene.solids[b]):
                    before, count = count, _meet(scene, a, b, contacts, count)
                    degrees[a] += count - before
                    degrees[b] += count - before
    return count


@kernel(inline=True)
def _crowded(ours: Any, theirs: Any, our_degree: int, their_degree: int) -> bool:
    own, other = (
        (ours.right - ours.left) * (ours.bottom - ours.top),
        (theirs.right - theirs.left) * (theirs.bottom - theirs.top),
    )
    return bool((our_degree >= _MOST and own < 4 * other) or (their_degree >= _MOST and other < 4 * own))


@subroutine
def meet_bodies(scene: SolverScene, contacts: ContactRecords, count: int) -> int:
    """Add the contacts between bodies to the first `count`. Returns the new count.

    Those that cannot meet their own kind may crowd without limit, so they search a tree that knows layers.
    """
    solids, layers, masks, mixing, apart = scene.solids, 0, 0, 0, 0
    items, degrees = np.empty(len(solids) - scene.first, np.int64), np.zeros(len(solids), np.int32)
    for k in range(scene.first, len(solids)):
        layers, masks = layers | solids[k].layer, masks | solids[k].mask
        if solids[k].layer & solids[k].mask:
            items[mixing], mixing = k, mixing + 1
    for k in range(scene.first, len(solids) if mixing < len(items) else 0):
        if not solids[k].layer & solids[k].mask and solids[k].layer & masks and solids[k].mask & layers:
            items[mixing + apart], apart = k, apart + 1
    if mixing > 1:
        count = _sweep(scene, items[:mixing], degrees, contacts, count)
    if apart:
        nodes, found = np.empty(2 * (mixing + apart), NODE), np.empty(mixing + apart + 1, NEAR)
        bounds = NOWHERE
        for a in items[mixing : mixing + apart]:
            body = solids[solids[a].body]
            bounds = joined(bounds, swept_box(solids[a], 0.0, 0.0, body.plan_x, body.plan_y, body.margin))
        plant(nodes, 1, solids, within(solids, items[: mixing + apart], bounds, scene.walls.period))
        for a in items[mixing : mixing + apart]:
            solid, body = solids[a], solids[solids[a].body]
            box = swept_box(solid, 0.0, 0.0, body.plan_x, body.plan_y, body.margin)
            limit = mixing + apart if within_budget(scene, contacts, count) else _MOST
            for i in range(search(nodes, box, solid.layer, solid.mask, scene.walls.period, found, limit)):
                b = 1 * found[i].wall
                if (solids[b].layer & solids[b].mask or a < b) and can_meet(solid, solids[b]):
                    count = _meet(scene, a, b, contacts, count)
    return count
