"""Sorts colliders so that neighbours in the order are near each other, and of like size."""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.index.state import State, local, outline_of, part, reserve
from cellengine.addons.collision.index.vectors import lowest_bit
from cellengine.addons.collision.narrow import reach
from cellengine.compiler.native.function import kernel

_BITS = 14
_DIGIT = 1024
_SHORT_RUN = 24
_LOW = 2**32 - 1


def _step(turn: int, x: int, y: int) -> int:
    """Two bits of each axis give four of the distance along a Hilbert curve, and its next turn."""
    swap, flip, digits = turn >> 1, turn & 1, 0
    for shift in (1, 0):
        right, down = (each >> shift & 1 ^ flip for each in ((y, x) if swap else (x, y)))
        digits = digits << 2 | 3 * right ^ down
        if not down:
            swap, flip = swap ^ 1, flip ^ right
    return swap << 5 | flip << 4 | digits


_STEPS = np.array([_step(at >> 4, at >> 2 & 3, at & 3) for at in range(64)], np.uint8)


@kernel(inline=True)
def _along_curve(x: int, y: int) -> int:
    distance = step = 0
    for shift in range(_BITS - 2, -1, -2):
        step = _STEPS[step & 48 | (x >> shift & 3) << 2 | y >> shift & 3]
        distance = distance << 4 | step & 15
    return distance


@kernel(inline=True)
def _sort_by_digit(keys: Any, target: Any, shift: int) -> None:
    starts, total = local("i4", _DIGIT), 0
    for digit in range(_DIGIT):
        starts[digit] = 0
    for key in keys:
        starts[(key >> shift) % _DIGIT] += 1
    for digit in range(_DIGIT):
        starts[digit], total = total, total + starts[digit]
    for key in keys:
        digit = (key >> shift) % _DIGIT
        target[starts[digit]] = key
        starts[digit] += 1


@kernel(inline=True)
def _sort_run(state: State, keys: Any, spare: Any) -> bool:
    """Sort by a curve over just these colliders' bounds. Returns False if they are all at one point."""
    xs, ys = part(state, "x"), part(state, "y")
    left = top = INF
    right = bottom = -INF
    for key in keys:
        x, y = 0.5 * xs[key & _LOW], 0.5 * ys[key & _LOW]  # Halved, so that no difference overflows.
        left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    extent = max(right - left, bottom - top)
    if extent < 1e-300:
        return False
    scale, spacing = (2**_BITS - 1) / extent, 2 * (extent / math.sqrt(len(keys)))
    for number, key in enumerate(keys):
        outline = outline_of(state, key & _LOW)
        size = max(reach(outline))
        rank = int(size > 2 * spacing) + int(size > 8 * spacing) + int(size > 32 * spacing)
        place = _along_curve(int((0.5 * outline[0] - left) * scale), int((0.5 * outline[1] - top) * scale))
        spare[number] = (rank << 2 * _BITS | place) << 32 | key & _LOW
    source, target = spare, keys
    for shift in range(32, 62, 10):
        _sort_by_digit(source, target, shift)
        source, target = target, source
    return True


@kernel(inline=True)
def sort_along_curve(state: State) -> None:
    """Leave the slots in the low halves of `keys`.

    A far outlier squeezes the others into one step of the curve, so long runs of one key are sorted again.
    """
    reserve(state, "keys", state.count)
    reserve(state, "spare_keys", state.count)
    keys, spare, present, count = part(state, "keys"), part(state, "spare_keys"), part(state, "present"), 0
    for block in range(state.first_block, state.stop_block):
        bits = present[block]
        while bits:
            keys[count] = 64 * block + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    runs = part(state, "found")
    runs[0], runs[1], height = 0, count, 2
    while height:
        height -= 2
        start, stop = runs[height], runs[height + 1]
        if _sort_run(state, keys[start:stop], spare[start:stop]):
            for end in range(start + 1, stop + 1):
                if end == stop or keys[end] >> 32 != keys[start] >> 32:
                    if end - start > _SHORT_RUN:
                        runs[height], runs[height + 1], height = start, end, height + 2
                    start = end
