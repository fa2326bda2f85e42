"""Puts sprites with footprints in order.

A long thing has no one depth: it can hide what is lower on the screen, and be hidden by what is higher. So
each sprite is drawn after those that it overlaps on screen and is in front of, which is a topological sort. A
grid over the screen finds the overlaps. Two sprites without footprints keep the order of their positions,
unless that would put one of them on the wrong side of a footprint.
"""

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_1d, f32_2d, f32_3d, i16_1d, i32_1d, i64_1d
from cellengine.compiler.native.function import kernel

LEFT, TOP, RIGHT, BOTTOM, X0, Y0, X1, Y1, Z, TALL, X, Y, WIDE = range(13)
"""A thing's box on screen, its box on the ground, its heights and position, and 1 if it has a footprint."""
THING, BIN, ENTRY, YIELDING = range(4)
"""A frame of the search: how far it has got, and the last frame that was entered by a tie that may break."""
WAITING, OPEN, DRAWN = range(3)
RATHER, SURELY = 1, 2
_TOUCHING = 1e-3
_MOST_BINS = 64


def _at(column: Array, row: int) -> float:
    return float(column[min(row, len(column) - 1)])


def _side(things: Array, a: int, b: int, low: int) -> int:
    """1 if `a` lies beyond `b` along an axis, -1 if before it, and 0 if they overlap."""
    beyond = things[a, low] >= things[b, low + 2] - _TOUCHING
    return int(beyond) - int(things[a, low + 2] <= things[b, low] + _TOUCHING)


def _sign(number: float) -> int:
    return int(number > 0) - int(number < 0)


def _is_on(things: Array, a: int, b: int) -> bool:
    return bool(
        things[a, Z] > things[b, Z] + _TOUCHING and things[a, Z] >= things[b, Z] + things[b, TALL] - _TOUCHING
    )


def _leaving(things: Array, a: int, b: int, across: float, down: float) -> float:
    """How far `a` must move towards the viewer, along x or y, to be clear of `b`."""
    least = np.inf
    if across:
        least = things[b, X1] - things[a, X0] if across > 0 else things[a, X1] - things[b, X0]
    if down:
        least = min(least, things[b, Y1] - things[a, Y0] if down > 0 else things[a, Y1] - things[b, Y0])
    return float(least)


def _in_front(things: Array, a: int, b: int, across: float, down: float) -> int:
    """SURELY or RATHER if `a` goes over `b`, and the negative if under. `across` and `down` are how far down
    the screen x and y lead.
    """
    by_position = RATHER if a > b else -RATHER
    if not (things[a, WIDE] or things[b, WIDE]):
        return by_position
    x, y = _side(things, a, b, X0), _side(things, a, b, Y0)
    above = int(_is_on(things, a, b)) - int(_is_on(things, b, a))
    if not (x or y):
        if above:
            return SURELY * above
        if things[a, X] == things[b, X] and things[a, Y] == things[b, Y]:
            return by_position
        nearer = _leaving(things, b, a, across, down) - _leaving(things, a, b, across, down)
        return SURELY * _sign(nearer) if abs(nearer) > _TOUCHING else by_position
    ahead = _sign(x * _sign(across) + y * _sign(down))
    if above and ahead != above and things[b if above > 0 else a, TALL]:
        return RATHER * above
    if ahead:
        return SURELY * ahead
    # Off a corner, where neither is behind the other. The gap between their nearest points decides.
    gap_x = things[a, X0] - things[b, X1] if x > 0 else things[a, X1] - things[b, X0] if x else 0.0
    gap_y = things[a, Y0] - things[b, Y1] if y > 0 else things[a, Y1] - things[b, Y0] if y else 0.0
    return RATHER * _sign(gap_x * across + gap_y * down) or by_position


def _overlap(things: Array, a: int, b: int) -> bool:
    return bool(
        things[a, LEFT] < things[b, RIGHT]
        and things[b, LEFT] < things[a, RIGHT]
        and things[a, TOP] < things[b, BOTTOM]
        and things[b, TOP] < things[a, BOTTOM]
    )


def _spans(things: Array) -> Array:
    """For each thing, the first column and row of the grid that it is in, and then the last."""
    spans = np.empty((len(things), 4), np.int64)
    for axis in range(2):
        low, high, total = np.inf, -np.inf, 0.0
        for i in range(len(things)):
            low, high = min(low, things[i, axis + 2]), max(high, things[i, axis])
            total += things[i, axis + 2] - things[i, axis]
        side = max(total / len(things), (high - low) / _MOST_BINS, 1e-6)
        last = min(max((high - low) / side, 0.0), _MOST_BINS - 1.0)
        for i in range(len(things)):
            for end in range(axis, 4, 2):
                place = (things[i, end] - low) / side
                spans[i, end] = int(min(place, last)) if place > 0 else 0
    return spans


def _bin(spans: Array, thing: int, number: int) -> int:
    """One of the lists that a thing must look through, or -1 after the last. Each square of the grid has two:
    of things without footprints, and with.
    """
    columns = spans[thing, RIGHT] - spans[thing, LEFT] + 1
    row = spans[thing, TOP] + (number >> 1) // columns
    column = spans[thing, LEFT] + (number >> 1) % columns
    return int(2 * (row * _MOST_BINS + column) + (number & 1)) if row <= spans[thing, BOTTOM] else -1


def _binned(things: Array, spans: Array) -> tuple[Array, Array]:
    """Where each list starts, and the lists, each in the order of the things."""
    starts, entries = np.zeros(2 * _MOST_BINS**2 + 2, np.int64), np.empty(0, np.int32)
    for filling in range(2):
        for i in range(len(things)):
            for row in range(spans[i, TOP], spans[i, BOTTOM] + 1):
                for column in range(spans[i, LEFT], spans[i, RIGHT] + 1):
                    at = 2 * (row * _MOST_BINS + column) + int(things[i, WIDE]) + 2 - filling
                    if filling:
                        entries[starts[at]] = i
                    starts[at] += 1
        if not filling:
            for at in range(1, len(starts)):
                starts[at] += starts[at - 1]
            entries = np.empty(starts[len(starts) - 1], np.int32)
    return starts, entries


def _first_free(entries: Array, entry: int, end: int, states: Array, blocker: Array) -> int:
    """The first of these entries whose thing could be opened now, or `end`."""
    while entry < end and (states[entries[entry]] != WAITING or states[blocker[entries[entry]]] == OPEN):
        entry += 1
    return entry


def _sort(things: Array, across: float, down: float, rows: Array, ordered: Array) -> None:
    """A depth-first search. Where it meets a cycle, it gives up the last tie on it that is not sure."""
    spans = _spans(things)
    starts, entries = _binned(things, spans)
    undrawn, states = starts.copy(), np.zeros(len(things), np.uint8)
    # For each thing, its frame while it is open, and an open thing that it has been found to depend on.
    frame_of, blocker = np.zeros(len(things), np.int64), np.zeros(len(things), np.int64)
    stack, count = np.empty((len(things), 4), np.int64), 0
    # In a crowd, each would pass over the same blocked ones. So each list has a place before which none is
    # free. That holds until something that blocks others is closed, which begins a new era.
    free, free_in = starts.copy(), np.zeros(len(starts), np.int64)
    blocks, era = np.zeros(len(things), np.uint8), 0
    for i in range(len(things)):
        blocker[i] = i
    for root in range(len(things)):
        top, opening, yielding = -1, root if states[root] == WAITING else -1, 0
        while top >= 0 or opening >= 0:
            if opening >= 0:
                top += 1
                stack[top, THING], stack[top, BIN], stack[top, ENTRY], stack[top, YIELDING] = (
                    opening,
                    0,
                    0,
                    yielding,
                )
                states[opening], frame_of[opening], opening = OPEN, top, -1
            thing = stack[top, THING]
            at = _bin(spans, thing, stack[top, BIN])
            if at < 0:
                states[thing], ordered[count] = DRAWN, rows[thing]
                count, top, era = count + 1, top - 1, era + blocks[thing]
                continue
            end = starts[at + 1]
            while undrawn[at] < end and states[entries[undrawn[at]]] == DRAWN:
                undrawn[at] += 1
            entry, tie, other = max(stack[top, ENTRY], undrawn[at]), 0, 0
            if not (at & 1 or things[thing, WIDE]):
                first = free[at] if free_in[at] == era else undrawn[at]
                free[at], free_in[at] = _first_free(entries, first, end, states, blocker), era
                entry = max(entry, free[at])
            while entry < end and tie <= 0:
                other, entry = entries[entry] + 0, entry + 1
                if other >= thing and not (at & 1 or things[thing, WIDE]):
                    break
                if other != thing and states[other] != DRAWN and _overlap(things, thing, other):
                    tie = _in_front(things, thing, other, across, down)
            if tie <= 0:
                stack[top, BIN], stack[top, ENTRY] = stack[top, BIN] + 1, 0
                continue
            stack[top, ENTRY], met = entry, other if states[other] == OPEN else blocker[other]
            if states[met] != OPEN:
                opening, yielding = other, top + 1 if tie == RATHER else stack[top, YIELDING]
            elif tie == SURELY and stack[top, YIELDING] > frame_of[met]:
                broken, blocks[met] = stack[top, YIELDING], 1
                while top >= broken:
                    states[stack[top, THING]], blocker[stack[top, THING]] = WAITING, met
                    top, era = top - 1, era + blocks[stack[top, THING]]


@kernel
def reorder(
    rows: i64_1d,
    layer: i16_1d,
    boxes: f32_2d,
    ground: tuple[f32_1d, f32_1d, f32_1d, f32_1d],
    view: tuple[float, float, float, float],
    outline: tuple[f32_1d, f32_1d, f32_3d, i32_1d, f32_1d, f32_1d, f32_1d, f32_1d],
    sizes: f32_2d,
    ordered: i64_1d,
) -> None:
    """Fill `ordered` with `rows`, which are sorted by position, in an order that suits the footprints.

    `ground` is x, y, z and the added depth. `view` is how far down the screen x and y lead, and then the x
    and y of one unit of depth.
    """
    screen_x, screen_y, matrix, texture, width, height, anchor_x, anchor_y = outline
    start = 0
    while start < len(rows):
        end, any_wide = start, False
        while end < len(rows) and _at(layer, rows[end]) == _at(layer, rows[start]):
            any_wide |= abs(boxes[rows[end], 0]) < np.inf
            ordered[end] = rows[end]
            end += 1
        things = np.empty((end - start if any_wide else 0, WIDE + 1))
        for i in range(len(things)):
            row = rows[start + i]
            number, m = texture[min(row, len(texture) - 1)], min(row, len(matrix) - 1)
            w, h = _at(width, row) or 1.0 * sizes[number, 0], _at(height, row) or 1.0 * sizes[number, 1]
            for axis in range(2):
                p, q = matrix[m, axis, 0] * w, matrix[m, axis, 1] * h
                middle = _at(screen_y, row) if axis else _at(screen_x, row)
                middle += p * (0.5 - _at(anchor_x, row)) + q * (0.5 - _at(anchor_y, row))
                things[i, axis], things[i, axis + 2] = (
                    middle - (abs(p) + abs(q)) / 2,
                    middle + (abs(p) + abs(q)) / 2,
                )
            x, y, depth = _at(ground[0], row), _at(ground[1], row), _at(ground[3], row)
            wide = abs(boxes[row, 0] + boxes[row, 1] + boxes[row, 2] + boxes[row, 3] + boxes[row, 4]) < np.inf
            for side in range(4):
                shift = depth * (view[3] if side & 1 else view[2])
                things[i, X0 + side] = (y if side & 1 else x) + (1.0 * boxes[row, side] if wide else shift)
            things[i, X], things[i, Y], things[i, Z] = x, y, _at(ground[2], row)
            things[i, TALL], things[i, WIDE] = 1.0 * boxes[row, 4] if wide else 0.0, 1.0 if wide else 0.0
        if any_wide:
            _sort(things, view[0], view[1], rows[start:end], ordered[start:end])
        start = end
