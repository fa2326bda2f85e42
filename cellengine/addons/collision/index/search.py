"""Answers one query: chooses candidates by the cheapest means, tests them exactly, and orders the result."""

from typing import Any

import numpy as np

from cellengine.addons.collision import narrow
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.index import buckets, gathering, squares, tree
from cellengine.addons.collision.index.hull_records import (
    expect_hull,
    holds_centre,
    hull_touches,
    is_copied,
    normal_of,
    score_of,
)
from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.shortcuts import is_current
from cellengine.addons.collision.index.state import (
    READY,
    STALE,
    State,
    is_wanted,
    local,
    outline_of,
    part,
    state_at,
)
from cellengine.addons.collision.index.vectors import (
    LANES,
    bytes_with,
    copy_chosen,
    count_bits,
    lowest_bit,
    sort_lanes,
)
from cellengine.addons.collision.narrow import CIRCLE, NEAREST, RAY, RECTANGLE, Four
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import call_c
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.buffers import BLOCK

_ANY = 2**62
_CACHED_CELLS = 2048
_FEW_CELLS = 36
"""Beyond this many cells, the tree does better for a ray, or where it can pass over other layers."""


@subroutine
def _scan(state: State, bounds: Any, mask: Any) -> int:
    """List in `found`, in order, the colliders of these layers that may reach into the bounds."""
    found, present, layers, count = part(state, "found"), part(state, "present"), part(state, "layer"), 0
    xs, ys, radii, meets = part(state, "x"), part(state, "y"), part(state, "radius"), local("u1", BLOCK)
    half_xs, half_ys = part(state, "half_x"), part(state, "half_y")
    for block in range(state.first_block, state.stop_block):
        if present[block]:
            for lane in range(BLOCK):
                slot = BLOCK * block + lane
                x, y = xs[slot], ys[slot]
                across, down = narrow.reach((x, y, half_xs[slot], half_ys[slot], radii[slot]))
                inside = (x + across >= bounds[0]) & (y + down >= bounds[1])
                inside &= (x - across <= bounds[2]) & (y - down <= bounds[3])
                meets[lane] = inside & (layers[slot] & mask != 0)
            bits = bytes_with(meets, 0, 1)
            while bits:
                found[count] = BLOCK * block + lowest_bit(bits)
                count, bits = count + 1, bits & (bits - 1)
    return count


@kernel(inline=True)
def _has_grid(state: State) -> bool:
    state.grid_asked += 1
    if state.grid == STALE and state.grid_asked > state.grid_patience and not _is_tiny(state):
        buckets.build(state)
    return bool(state.grid == READY)


@kernel(inline=True)
def _has_tree(state: State) -> bool:
    state.tree_asked += 1
    if state.tree == STALE and state.tree_asked > state.tree_patience and not _is_tiny(state):
        tree.build(state)
    return bool(state.tree == READY)


@kernel(inline=True)
def _is_tiny(state: State) -> bool:
    return bool(not state.count or (state.count <= 16 and state.stop_block - state.first_block <= 2))


@kernel(inline=True)
def _keep_touching(state: State, kind: int, asked: Four, mask: int, skipped: int, listed: int) -> int:
    found, count = part(state, "found"), 0
    for start in range(0, listed, BLOCK):
        bits, length = 0, min(listed - start, BLOCK)
        for number in range(length):
            slot = found[start + number]
            wanted = is_wanted(state, slot, mask, skipped)
            bits |= int(narrow.touches(kind, asked, outline_of(state, slot)) & wanted) << number
        for number in range(0, length, LANES):
            chosen = (bits >> number) % 2**LANES
            copy_chosen(found, start + number, chosen, found, count)
            count += count_bits(chosen)
    return _keep_touching_hulls(state, kind, asked, count) if state.has_hulls else count


@subroutine
def _keep_touching_hulls(state: State, kind: int, asked: Four, listed: int) -> int:
    found, count = part(state, "found"), 0
    for number in range(listed):
        expect_hull(state, found[number])
    for number in range(listed):
        slot = found[count] = found[number]
        sure = holds_centre(state, kind, asked, slot) or not is_copied(state, slot)
        count += sure or hull_touches(state, kind, asked, slot)
    return count


@kernel(inline=True)
def _order(state: State, count: int) -> None:
    """Sort `found` into `ordered`."""
    if count <= LANES:
        sort_lanes(part(state, "found"), count, part(state, "ordered"), LANES)
    else:
        _order_many(state, count)


@subroutine
def _order_many(state: State, count: Any) -> None:
    found, ordered = part(state, "found"), part(state, "ordered")
    if count <= 16:
        sort_lanes(found, count, ordered, 16)
    elif count <= 32:
        sort_lanes(found, count, ordered, 32)
    elif count <= 64:
        sort_lanes(found, count, ordered, 64)
    else:
        _order_by_bits(state, count)


@kernel(inline=True)
def _order_by_bits(state: State, count: int) -> None:
    """`marks` has a bit for each slot, and `marked_words` one for each of its words. Both end as zeros."""
    marks, words, ordered = part(state, "marks"), part(state, "marked_words"), part(state, "ordered")
    for slot in part(state, "found")[:count]:
        marks[slot // BLOCK] |= 1 << slot % BLOCK
        words[slot // BLOCK**2] |= 1 << slot // BLOCK % BLOCK
    count = 0
    for group in range(state.first_block // BLOCK, (state.stop_block - 1) // BLOCK + 1):
        blocks, words[group] = words[group], 0
        while blocks:
            block, blocks = BLOCK * group + lowest_bit(blocks), blocks & (blocks - 1)
            bits, marks[block] = marks[block], 0
            while bits:
                ordered[count] = BLOCK * block + lowest_bit(bits)
                count, bits = count + 1, bits & (bits - 1)


@kernel(inline=True)
def _all(state: State, kind: int, asked: Four, mask: int, skipped: int) -> int:
    bounds, listed, sure, selective = narrow.bounds(kind, asked), -1, False, state.layers & ~mask
    if _has_grid(state):
        most = (_FEW_CELLS if selective else _ANY), _ANY
        if kind == CIRCLE:
            listed, sure = gathering.near_point(state, asked[:2], asked[2], skipped, most)
        else:
            listed, sure = gathering.in_bounds(state, bounds, skipped, most)
    elif state.grid == STALE:
        listed = _scan(state, bounds, mask)
    if listed < 0:
        by_tree = state.stop_block - state.first_block > 8 and _has_tree(state)
        listed = tree.gather(state, bounds, mask) if by_tree else _scan(state, bounds, mask)
    count = listed if sure and not selective else _keep_touching(state, kind, asked, mask, skipped, listed)
    _order(state, count)
    return count


@kernel(inline=True)
def _best(state: State, kind: int, asked: Four, mask: int, skipped: int, listed: int) -> tuple[float, int]:
    best, winner = INF, 0
    for slot in part(state, "found")[:listed]:
        score = score_of(state, kind, asked, slot, best)
        better = (score < best) | ((score == best) & (slot < winner))
        better &= is_wanted(state, slot, mask, skipped)
        best, winner = (score if better else best), (slot if better else winner)
    return best, winner


@subroutine
def _first(state: State, kind: Any, asked: Any, mask: Any, skipped: Any) -> tuple[float, int]:
    """The lowest score, and the lowest slot that has it, or 0. In the grid, NEAREST looks ever wider."""
    if not (kind == NEAREST and mask == state.distant_mask and state.tree == READY) and _has_grid(state):
        x, y, farthest = asked[:3]
        radius = min(max(0.499 / state.scale - state.reach, 0.25 / state.scale), farthest)
        most = (_FEW_CELLS if kind == RAY or state.layers & ~mask else 4 * _FEW_CELLS), 8 * _FEW_CELLS
        while True:
            if kind == RAY:
                listed, _ = gathering.in_bounds(state, narrow.bounds(RAY, asked), skipped, most)
            else:
                listed, _ = gathering.near_point(state, (x, y), radius, skipped, most)
            if listed < 0:
                break
            best, winner = _best(state, kind, asked, mask, skipped, listed)
            if kind == RAY or best <= radius or radius >= farthest:
                return best, winner
            radius = min(best, 2 * radius, farthest)
    if (kind == NEAREST or narrow.ray_margin(asked) < INF) and _has_tree(state):
        best, winner = tree.first(state, kind, asked, mask, skipped)
        if kind == NEAREST:  # If this one was far, the next with its mask probably is.
            state.distant_mask = mask if best * state.scale > 2 else 0
        return best, winner
    return _best(state, kind, asked, mask, skipped, _scan(state, narrow.bounds(kind, asked), mask))


@kernel(inline=True)
def _describe_hit(state: State, ray: Four, fraction: float, slot: int) -> None:
    x, y, to_x, to_y = ray
    state.normal_x = state.normal_y = 0.0
    if slot:
        to_x, to_y = x + fraction * (to_x - x), y + fraction * (to_y - y)
        state.normal_x, state.normal_y = normal_of(state, ray, fraction, slot)
    state.hit_x, state.hit_y = to_x, to_y
    state.hit_distance = np.sqrt((to_x - x) ** 2 + (to_y - y) ** 2)


@kernel(inline=True)
def _in_order(a: float, b: float) -> tuple[float, float]:
    return (b, a) if b < a else (a, b)


@subroutine
def _answer_any(state: State, kind: Any, asked: Any, mask: Any, skipped: Any) -> int:
    if kind == RECTANGLE:
        (left, right), (top, bottom) = _in_order(asked[0], asked[2]), _in_order(asked[1], asked[3])
        asked = left, top, right, bottom
    answerable = narrow.is_answerable(kind, asked) and state.layers & mask != 0
    if kind <= RECTANGLE:
        return _all(state, kind, asked, mask, skipped) if answerable else 0
    score, slot = _first(state, kind, asked, mask, skipped) if answerable else (INF, 0)
    state.score = score
    if kind == RAY:
        _describe_hit(state, asked, score, slot)
    return slot


@kernel(inline=True)
def _small_circle(state: State, asked: Four, mask: int, skipped: int) -> int:
    """The quick way for a circle of less than half a cell. Returns -1 for any other."""
    area = gathering.circles(state, asked[0], asked[1], asked[2])
    if not area[2] < 0.5:
        return -1
    if gathering.fits_one_cell(area):
        count, sure = gathering.in_one_cell(state, area, skipped)
        if count == 0:
            return 0
    else:
        count, sure = gathering.in_four_cells(state, area, skipped)
    if count >= 0:
        if not sure or state.layers & ~mask:
            count = _keep_touching(state, CIRCLE, asked, mask, skipped, count)
        _order(state, count)
    return count


@kernel(inline=True)
def bring_up_to_date(state: State, mask: int) -> None:
    """Raises if there is no room, or if `unsound` has a slot for `SpatialIndex.recover` to look at."""
    if not is_current(state, mask) and (call_c(state.sync_code, state.sync_frame) or state.unsound):
        raise MemoryError


@subroutine
def answer(
    address: int, kind: Any, a: Any, b: Any, c: Any, d: Any, mask: Any, ignore: Any, next_x: Any, next_y: Any
) -> int:
    """For a CIRCLE or a RECTANGLE, the number of slots in `ordered`. Otherwise one slot, or 0.

    (next_x, next_y) is a guess at where the next query will be, or NaN.
    """
    state = state_at(address)
    bring_up_to_date(state, mask)
    ids, skipped = part(state, "ids"), ignore & SLOT_MASK
    if skipped >= len(ids) or ids[skipped] != ignore:
        skipped = 0
    if (kind == CIRCLE) & (c >= 0):
        if c < state.square_radius:
            squares.build(state, a, b, c)
        if state.square_room > 0:
            count = squares.touching(state, (a, b, c, d), mask, skipped)
            if count >= 0:
                return count
    if state.wrap >= _CACHED_CELLS:
        gathering.expect(state, next_x, next_y)
    state.least_asked = min(state.least_asked, c if kind == CIRCLE else 0.0)
    if (kind == CIRCLE) & (state.grid == READY) & (state.large_count == 0) & (c >= 0):
        count = _small_circle(state, (a, b, c, d), mask, skipped)
        if count >= 0:
            state.grid_asked += 1
            return count
    return _answer_any(state, kind, (a, b, c, d), mask, skipped)
