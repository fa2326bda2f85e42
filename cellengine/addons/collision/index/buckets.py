"""A hashed grid of colliders' centres, which answers small queries and follows a move in constant time.

Each cell has a bucket of LANES colliders: their `centres`, all the x and then all the y, and their slots in
`members`. `fill` counts a cell's colliders. Those past the first LANES go in spare buckets, chained through
`older`, newest first. The few colliders that are much larger than a cell are listed in `large`.
"""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.state import (
    READY,
    STALE,
    UNSUITED,
    State,
    local,
    outline_of,
    part,
    reserve,
)
from cellengine.addons.collision.index.vectors import LANES, count_bits, lowest_bit
from cellengine.addons.collision.narrow import reach, widened
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import prefetch
from cellengine.core.store.buffers import BLOCK

_PER_CELL = 3.5
_MOST_LARGE = 2048
_SAMPLE = 33
_FARTHEST = 2.0**50


@kernel(inline=True)
def whole(at: float) -> int:
    return int(np.floor(min(max(at, -_FARTHEST), _FARTHEST)))


@kernel(inline=True)
def _reach_of(state: State, slot: int) -> float:
    across, down = reach(outline_of(state, slot))
    return float(max(across, down))


@kernel(inline=True)
def _put(state: State, place: int, slot: int, x: Any, y: Any) -> None:
    centres, at = part(state, "centres"), place + (place & -LANES)
    centres[at], centres[at + LANES] = x, y
    part(state, "members")[place], part(state, "grid_place")[slot] = slot, place


@kernel(inline=True)
def _locate(state: State, slot: int) -> tuple[int, float, float]:
    """A collider's cell, and its centre in units of cells."""
    x, y = part(state, "x")[slot] * state.scale, part(state, "y")[slot] * state.scale
    return (whole(y) * state.stride + whole(x)) & state.wrap, x, y


@kernel(inline=True)
def _claim(state: State, cell: int, held: int) -> int:
    """The place for one more in a cell that held so many."""
    bucket = cell
    if held >= LANES:
        older = part(state, "older")
        if held % LANES == 0:
            bucket = state.free_bucket or state.used_buckets
            state.used_buckets += not state.free_bucket
            state.free_bucket = older[bucket] if state.free_bucket else 0
            older[bucket], older[cell], part(state, "cell_of")[bucket] = older[cell], bucket, cell
        bucket = older[cell]
    return bucket * LANES + held % LANES


@kernel(inline=True)
def _remove(state: State, place: int, cell: int) -> None:
    """The cell's last collider takes the place."""
    fill, older, centres = part(state, "fill"), part(state, "older"), part(state, "centres")
    held = fill[cell] = fill[cell] - 1
    bucket = older[cell] if held >= LANES else cell
    last = bucket * LANES + held % LANES
    at = last + bucket * LANES
    _put(state, place, part(state, "members")[last], centres[at], centres[at + LANES])
    if held >= LANES and held % LANES == 0:
        older[cell], older[bucket], state.free_bucket = older[bucket], state.free_bucket, bucket


@subroutine
def _put_large(state: State, number: Any, slot: Any) -> None:
    """The top left corners of LANES are laid out as a bucket's centres are, and then the bottom right."""
    outline, corners, scale = outline_of(state, slot), part(state, "large_corners"), state.scale
    (x, y), (across, down), at = outline[:2], reach(outline), number + 3 * (number & -LANES)
    corners[at], corners[at + LANES] = (x - across) * scale, (y - down) * scale
    corners[at + 2 * LANES], corners[at + 3 * LANES] = (x + across) * scale, (y + down) * scale
    part(state, "large")[number], part(state, "grid_place")[slot] = slot, -1 - number


@subroutine
def _list_if_large(state: State, slot: Any, size: Any) -> bool:
    """For a collider that reaches farther than any in the cells. Each query looks that much farther."""
    cells = size * state.scale
    if cells > 2 or (cells > 0.5 and size > state.usual_reach and state.large_count < _MOST_LARGE // 16):
        if state.large_count == _MOST_LARGE:
            state.grid = UNSUITED
        else:
            _put_large(state, state.large_count, slot)
            state.large_count += 1
        return True
    state.reach = size
    return False


@kernel(inline=True)
def update(state: State, slot: int, was_present: bool) -> None:
    """Follow a collider that has come, gone or changed."""
    state.grid_changes += 1
    if state.grid_changes > 8 * state.grid_room or state.count > state.grid_room:
        state.grid = STALE  # Another size of cell may suit by now.
    if state.grid != READY:
        return
    present, size = part(state, "layer")[slot] != 0, _reach_of(state, slot)
    cell, x, y = _locate(state, slot)
    if was_present:
        place = part(state, "grid_place")[slot]
        if place < 0:
            state.large_count -= 1
            _put_large(state, -1 - place, part(state, "large")[state.large_count])
        else:
            bucket = place // LANES
            before = bucket if bucket <= state.wrap else part(state, "cell_of")[bucket]
            if present and before == cell and size <= state.reach:
                _put(state, place, slot, x, y)
                return
            _remove(state, place, before)
    if present and not (size > state.reach and _list_if_large(state, slot, size)):
        held = part(state, "fill")[cell]
        part(state, "fill")[cell] = held + 1
        _put(state, _claim(state, cell, held), slot, x, y)


@kernel(inline=True)
def _low_bits(at: float) -> Any:
    """The low half of `whole`, in a way that vectorises."""
    return np.int32((np.floor(min(max(at, -_FARTHEST), _FARTHEST)) + 1.5 * 2.0**52).view(np.int64))


@kernel(inline=True)
def _without_large(state: State, base: int, bits: int) -> int:
    left = bits
    while left:
        lane, left = lowest_bit(left), left & (left - 1)
        size = _reach_of(state, base + lane)
        if size > state.reach and _list_if_large(state, base + lane, size):
            bits ^= 1 << lane
    return bits


@subroutine
def _fill(state: State, size: Any) -> float:
    """Put every collider in cells of this size. Returns how many others each found in its cell."""
    scale = state.scale = 1 / min(max(size, 1e-100), 1e100)
    alike = widened(state.largest) <= max(0.5 / scale, min(state.usual_reach, 2 / scale))
    state.grid, state.reach, state.large_count = READY, (widened(state.largest) if alike else 0.0), 0
    state.free_bucket, state.used_buckets = 0, state.wrap + 1
    fill, present, total = part(state, "fill"), part(state, "present"), 0
    for cell in range(state.wrap + 1):
        fill[cell] = 0
    xs, ys, stride, wrap = part(state, "x"), part(state, "y"), state.stride, state.wrap
    centres, members, grid_place = part(state, "centres"), part(state, "members"), part(state, "grid_place")
    across, down, cells = local("f4", BLOCK), local("f4", BLOCK), local("i4", BLOCK)
    for block in range(state.first_block, state.stop_block):
        base, bits = BLOCK * block, present[block]
        if not bits:
            continue
        for lane in range(BLOCK):
            x, y = xs[base + lane] * scale, ys[base + lane] * scale
            across[lane], down[lane] = x, y
            cells[lane] = np.int32(_low_bits(y) * stride + _low_bits(x)) & np.int32(wrap)
        left = bits = bits if alike else _without_large(state, base, bits)
        while left:
            lane, left = lowest_bit(left), left & (left - 1)
            cell = cells[lane]
            held = fill[cell]
            prefetch(centres, 2 * LANES * cell)
            prefetch(members, LANES * cell)
            fill[cell], total = held + 1, total + held
            grid_place[base + lane] = _claim(state, cell, held)
        while bits:
            lane, bits = lowest_bit(bits), bits & (bits - 1)
            place, x, y = grid_place[base + lane], across[lane], down[lane]
            at = place + (place & -LANES)
            centres[at], centres[at + LANES], members[place] = x, y, base + lane
    return float(total / state.count)


@kernel(inline=True)
def _insert_sorted(values: Any, count: int, value: float) -> None:
    while count and values[count - 1] > value:
        values[count] = values[count - 1]
        count -= 1
    values[count] = value


@kernel(inline=True)
def _estimate(state: State) -> float:
    """The size of cell that would suit evenly spread colliders. It comes from a sample, less its outliers."""
    xs, ys, sizes = local("f8", _SAMPLE), local("f8", _SAMPLE), local("f8", _SAMPLE)
    present, block, passed = part(state, "present"), state.first_block, 0
    for taken in range(_SAMPLE):
        rank = (2 * taken + 1) * state.count // (2 * _SAMPLE)
        while passed + count_bits(present[block]) <= rank:
            passed += count_bits(present[block])
            block += 1
        bits = present[block]
        for _ in range(rank - passed):
            bits &= bits - 1
        slot = BLOCK * block + lowest_bit(bits)
        _insert_sorted(xs, taken, part(state, "x")[slot])
        _insert_sorted(ys, taken, part(state, "y")[slot])
        _insert_sorted(sizes, taken, _reach_of(state, slot))
    low, high = _SAMPLE // 10, _SAMPLE - 1 - _SAMPLE // 10
    share = _PER_CELL / state.count
    whole = (_SAMPLE + 1) / (high - low)
    width, height = (xs[high] - xs[low]) * whole, (ys[high] - ys[low]) * whole
    state.usual_reach = sizes[high]
    size = max(math.sqrt(width) * math.sqrt(height * share), max(width, height) * share)
    return size if size > 0 else 1.0


@kernel(inline=True)
def _lay_out(state: State) -> None:
    """Rows are a golden section of the table apart. No square `widest` cells across uses a bucket twice."""
    cells = 64
    while 2 * cells < state.count:
        cells *= 2
    if cells != state.wrap + 1:
        state.wrap, state.stride = cells - 1, int(cells * 0.6180339887) | 1
        span, gap = 1, cells
        while True:
            start = span * state.stride & state.wrap
            gap = min(gap, start, cells - start)
            if gap <= span:
                break
            span += 1
        state.widest = span
    state.grid_room, state.grid_changes = state.count + state.count // 2 + 16, 0
    buckets = cells + state.grid_room // LANES + 1
    reserve(state, "fill", cells)
    reserve(state, "centres", 2 * LANES * buckets)
    reserve(state, "members", LANES * buckets)
    reserve(state, "older", buckets)
    reserve(state, "tested", buckets)
    reserve(state, "cell_of", buckets)
    reserve(state, "large", _MOST_LARGE)
    reserve(state, "large_corners", 4 * _MOST_LARGE)
    reserve(state, "grid_place", len(part(state, "layer")))


@subroutine
def build(state: State) -> None:
    """Clusters need smaller cells than the estimate. How much is sought only when crowding changes."""
    _lay_out(state)
    size = _estimate(state)
    # Cells much smaller than every query only add half-empty buckets to look in.
    smallest, state.least_asked = max(state.usual_reach, min(1.01 * state.least_asked, 3 * size)), math.inf
    crowding = _fill(state, max(size * (state.shrink or 1.0), smallest))
    if crowding > max(1.5 * _PER_CELL, 1.6 * state.crowding) or (
        state.shrink and 1.6 * crowding < state.crowding
    ):
        crowding = least = _fill(state, max(size, smallest))
        shrink, state.shrink = 1.0, 0.0
        for _ in range(10):
            if crowding <= _PER_CELL or size * shrink <= smallest:
                break
            shrink *= min(math.sqrt(0.5 * _PER_CELL / crowding), 0.7)
            crowding = _fill(state, max(size * shrink, smallest))
            if 1.5 * crowding < least:
                least, state.shrink = crowding, shrink
        state.crowding = _fill(state, max(size * (state.shrink or 1.0), smallest))
    elif not state.shrink:
        state.crowding = min(state.crowding, crowding)
