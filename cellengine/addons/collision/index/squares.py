"""A hash table for colliders that stand on the squares of a board, which says who is on one square.

An entry has its colliders' layers, folded into a byte, and the first of their slots, or 0. The
rest follow through `square_next`, in ascending order. The table exists while `square_room` is positive: that
is how far from a square's centre a query may reach, in squares.
"""

import numpy as np

from cellengine.addons.collision import narrow
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.index.hull_records import hull_touches, is_copied
from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.shortcuts import folded, square_at
from cellengine.addons.collision.index.state import State, local, outline_of, part, reserve
from cellengine.addons.collision.index.vectors import highest_bit, lowest_bit
from cellengine.addons.collision.narrow import CIRCLE, Four
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import BLOCK

_ROOM = 0.5 - 2.0**-10
_SAMPLE = 16
_LONGEST = 48
"""With more colliders than this in an entry, the grid does better."""


@kernel(inline=True)
def drop(state: State, try_below: float) -> None:
    """The next circle whose radius is less than `try_below` may build it again."""
    state.square_room, state.square_radius = -INF, try_below


@kernel(inline=True)
def _most_fit(state: State, radius: float) -> bool:
    """Whether a sample of the colliders could each ask about its own place."""
    present, blocks, taken, misfits = part(state, "present"), state.stop_block - state.first_block, 0, 0
    for block in range(state.first_block, state.stop_block, 1 + blocks // _SAMPLE):
        bits = present[block]
        for _ in range(1 + _SAMPLE // blocks):
            if bits:
                slot, bits, taken = BLOCK * block + lowest_bit(bits), bits & (bits - 1), taken + 1
                misfits += not square_at(state, part(state, "x")[slot], part(state, "y")[slot], radius)[1]
    return 8 * misfits <= taken


@subroutine
def build(state: State, x: float, y: float, radius: float) -> None:
    """Make the table if the colliders suit the smallest squares of which one, centred here, holds a query."""
    span = 1.01 * (radius + state.largest)
    drop(state, 0.5 * radius)
    if state.count <= _SAMPLE or not (span == 0 or 1e-30 < span < 1e30) or not abs(x) + abs(y) < 1e30:
        return
    size = np.int64(np.float64(4 * span).view(np.int64) >> 52 << 52).view(np.float64) if span else 1.0
    scale = state.square_scale = 1 / size
    state.square_x, state.square_y = np.floor(x * scale) - x * scale, np.floor(y * scale) - y * scale
    bits = min(highest_bit(3 * state.count) + 1, 30)
    state.square_shift, state.square_room = 32 - bits, _ROOM - state.largest * scale
    room, fits = state.square_room, _most_fit(state, radius)
    state.square_room = -INF
    if fits:
        _fill(state, 1 << bits)
        state.square_room, state.square_radius = room, 0.0


@kernel(inline=True)
def _fill(state: State, entries: int) -> None:
    reserve(state, "square_layers", entries + BLOCK)
    reserve(state, "square_first", entries + BLOCK)
    reserve(state, "square_next", len(part(state, "layer")))
    reserve(state, "square_of", len(part(state, "layer")))
    held, first, following = (
        part(state, "square_layers"),
        part(state, "square_first"),
        part(state, "square_next"),
    )
    xs, ys, layers, square_of = (
        part(state, "x"),
        part(state, "y"),
        part(state, "layer"),
        part(state, "square_of"),
    )
    for entry in range(entries):
        held[entry], first[entry] = 0, 0
    squares, own = local("i4", BLOCK), local("u1", BLOCK)
    for block in range(state.stop_block - 1, state.first_block - 1, -1):
        if not part(state, "present")[block]:
            continue
        base = BLOCK * block
        for lane in range(BLOCK):  # Each empty slot has a spare entry, which costs less than a branch.
            entry, layer = square_at(state, xs[base + lane], ys[base + lane], 0.0)[0], layers[base + lane]
            squares[lane], own[lane] = (entry if layer else entries + lane), folded(layer)
        for lane in range(BLOCK):
            square_of[base + lane] = squares[lane]
        for lane in range(BLOCK - 1, 0, -2):  # Two at a time: see `vectors`.
            a, b = squares[lane], squares[lane - 1]
            following[base + lane], first[a], held[a] = first[a], base + lane, held[a] | own[lane]
            following[base + lane - 1], first[b], held[b] = first[b], base + lane - 1, held[b] | own[lane - 1]


@kernel(inline=True)
def _relink(state: State, entry: int, slot: int, stays: bool) -> None:
    """Make an entry's list again, with or without a slot."""
    held, first, following = (
        part(state, "square_layers"),
        part(state, "square_first"),
        part(state, "square_next"),
    )
    other, last, layers, waiting = int(first[entry]), 0, 0, stays
    for _ in range(_LONGEST):
        if other == slot:
            other = following[slot]
        if waiting and not 0 < other < slot:
            following[slot], taken, waiting = other, slot, False
        else:
            taken, other = other, following[other]
        following[last] = taken
        if not taken:
            first[entry], held[entry] = following[0], folded(layers)
            return
        last, layers = taken, layers | part(state, "layer")[taken]
    drop(state, 0.0)


@subroutine
def update(state: State, slot: int, was_present: bool) -> None:
    """Follow a collider that has come, gone or changed."""
    x, y, half_x, half_y, radius = outline_of(state, slot)
    entry, before, present = (
        square_at(state, x, y, 0.0)[0],
        part(state, "square_of")[slot],
        part(state, "layer")[slot] != 0,
    )
    if was_present and not (present and entry == before):
        _relink(state, before, slot, False)
    if present and state.square_room > 0:
        _relink(state, entry, slot, True)
        part(state, "square_of")[slot] = entry
        state.square_room = min(
            state.square_room, _ROOM - (max(half_x, half_y) + radius) * state.square_scale
        )
        if 2 * state.count > 1 << 32 - state.square_shift and state.square_room > 0:
            drop(state, INF)


@kernel(inline=True)
def touching(state: State, asked: Four, mask: int, skipped: int) -> int:
    """List in `ordered` the colliders that touch a circle. Returns how many, or -1 to decline."""
    entry, fits = square_at(state, asked[0], asked[1], asked[2])
    if not fits:
        return -1
    if not part(state, "square_layers")[entry] & folded(mask):
        return 0
    slot, ordered, count = int(part(state, "square_first")[entry]), part(state, "ordered"), 0
    for _ in range(_LONGEST):
        wanted = (slot != skipped) & (part(state, "layer")[slot] & mask != 0)
        wanted &= narrow.touches(CIRCLE, asked, outline_of(state, slot))
        if state.has_hulls and wanted and is_copied(state, slot):
            wanted = hull_touches(state, CIRCLE, asked, slot)
        ordered[count], slot = slot, int(part(state, "square_next")[slot])
        count += wanted
        if not slot:
            return int(count)
    drop(state, 0.0)
    return -1
