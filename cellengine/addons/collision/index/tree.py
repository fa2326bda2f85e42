"""A tree of bounding boxes, which answers any query about any colliders, though more slowly than the grid.

A node is WIDTH entries, and entry `e` bounds node `e + 1`. The entries from `first_leaf` on are colliders,
in their order along a Hilbert curve. Each entry has a box, the layers below it, and the least slot below it.
A change only ever widens those, so the tree is built again once queries have paid for that.
"""

import math
import sys
from typing import Any

from cellengine.addons.collision import narrow
from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.index.hilbert import sort_along_curve
from cellengine.addons.collision.index.hull_records import score_of
from cellengine.addons.collision.index.linking import subroutine
from cellengine.addons.collision.index.state import READY, STALE, State, local, outline_of, part, reserve
from cellengine.addons.collision.index.vectors import LANES, copy_chosen, count_bits, lowest_bit
from cellengine.addons.collision.narrow import NEAREST, RAY, SLACK, TINY, Four
from cellengine.compiler.native.function import kernel

WIDTH = LANES
_STACK = 96
_NO_SLOT = 2**31 - 1
_LARGEST = sys.float_info.max


@kernel(inline=True)
def _box(boxes: Any, entry: int) -> Four:
    return boxes[4 * entry], boxes[4 * entry + 1], boxes[4 * entry + 2], boxes[4 * entry + 3]


@kernel(inline=True)
def _set(state: State, entry: int, box: Four, layers: int, least: int) -> None:
    boxes = part(state, "boxes")
    boxes[4 * entry], boxes[4 * entry + 1], boxes[4 * entry + 2], boxes[4 * entry + 3] = box
    part(state, "entry_layers")[entry], part(state, "least")[entry] = layers, least


@kernel(inline=True)
def _set_leaf(state: State, entry: int, slot: int) -> None:
    outline = outline_of(state, slot)
    (x, y), (across, down) = outline[:2], narrow.reach(outline)
    across, down = across + abs(x) * SLACK + TINY, down + abs(y) * SLACK + TINY
    _set(state, entry, (x - across, y - down, x + across, y + down), part(state, "layer")[slot], slot)
    part(state, "tree_place")[slot] = entry


@kernel(inline=True)
def _widen_parent(state: State, entry: int) -> int:
    """Returns the parent."""
    parent, layers, least = entry // WIDTH - 1, part(state, "entry_layers"), part(state, "least")
    a, b = _box(part(state, "boxes"), parent), _box(part(state, "boxes"), entry)
    both = min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])
    _set(state, parent, both, layers[parent] | layers[entry], min(least[parent], least[entry]))
    return parent


@subroutine
def build(state: State) -> None:
    room, first, leaves = state.count + state.count // 4 + WIDTH, 0, WIDTH
    while leaves < room:
        first, leaves = first + leaves, WIDTH * leaves
    end = first + -(-room // WIDTH) * WIDTH
    reserve(state, "boxes", 4 * end)
    reserve(state, "entry_layers", end)
    reserve(state, "least", end)
    reserve(state, "tree_place", len(part(state, "layer")))
    sort_along_curve(state)
    keys, stop = part(state, "keys"), first + state.count
    for entry in range(end):
        if first <= entry < stop:
            _set_leaf(state, entry, keys[entry - first] & 0xFFFFFFFF)
        else:
            _set(state, entry, (INF, INF, -INF, -INF), 0, _NO_SLOT)
    for entry in range(stop - 1, WIDTH - 1, -1):
        _widen_parent(state, entry)
    state.first_leaf, state.stop_leaf, state.leaf_room = first, stop, end
    state.tree, state.tree_worn, state.tree_debt = READY, 0, 0


@subroutine
def update(state: State, slot: Any, was_present: Any) -> None:
    """Follow a collider that has come, gone or changed."""
    entry = part(state, "tree_place")[slot] if was_present else state.stop_leaf
    state.tree_worn += 1
    # A tree that nobody asks is not worth keeping up.
    if entry == state.leaf_room or state.tree_worn > 4 * state.count + 64:
        state.tree = STALE
    elif part(state, "layer")[slot]:
        state.stop_leaf += not was_present
        _set_leaf(state, entry, slot)
        while entry >= WIDTH:
            entry = _widen_parent(state, entry)
    elif was_present:
        part(state, "entry_layers")[entry] = 0


@kernel(inline=True)
def _charge(state: State, nodes: int) -> None:
    if state.tree_worn:
        state.tree_debt += nodes
        if state.tree_debt > 6 * state.count + 256:
            state.tree = STALE


@subroutine
def gather(state: State, bounds: Any, mask: Any) -> int:
    """List in `found` the colliders of these layers that may reach into the bounds. Returns how many."""
    boxes, layers, least = part(state, "boxes"), part(state, "entry_layers"), part(state, "least")
    found, stack, first_leaf = part(state, "found"), local("i8", _STACK), state.first_leaf
    stack[0], height, count, nodes = 0, 1, 0, 0
    while height:
        height, nodes = height - 1, nodes + 1
        start = WIDTH * stack[height]
        bits = 0
        for lane in range(WIDTH):
            left, top, right, bottom = _box(boxes, start + lane)
            meets = (left <= bounds[2]) & (right >= bounds[0]) & (top <= bounds[3]) & (bottom >= bounds[1])
            bits |= int(meets & (layers[start + lane] & mask != 0)) << lane
        if start >= first_leaf:
            copy_chosen(least, start, bits, found, count)
            count += count_bits(bits)
        while bits and start < first_leaf:
            stack[height] = start + lowest_bit(bits) + 1
            height, bits = height + 1, bits & (bits - 1)
    _charge(state, nodes)
    return count


@kernel(inline=True)
def _inverse(step: float) -> float:
    return 1 / step if abs(step) > 1e-300 else 1e300


@kernel(inline=True)
def _least_score(kind: int, asked: Four, ray: tuple[float, float, float], box: Four) -> float:
    """No collider in the box has a lower score."""
    x, y = asked[:2]
    left, top, right, bottom = box[0] - x, box[1] - y, box[2] - x, box[3] - y
    if kind == NEAREST:
        across, down = max(left, -right, 0.0), max(top, -bottom, 0.0)
        return math.sqrt(across * across + down * down) * (1 - SLACK)
    per_x, per_y, margin = ray
    a, b = (left - margin) * per_x, (right + margin) * per_x
    c, d = (top - margin) * per_y, (bottom + margin) * per_y
    enters = max(min(a, b), min(c, d), 0.0)
    return enters if enters <= min(max(a, b), max(c, d)) else INF


@subroutine
def first(state: State, kind: Any, asked: Any, mask: Any, skipped: Any) -> tuple[float, int]:
    """The lowest score for NEAREST or a RAY, and the lowest slot that has it, or 0."""
    boxes, layers, least = part(state, "boxes"), part(state, "entry_layers"), part(state, "least")
    stack, scores, first_leaf = local("i8", _STACK), local("f8", _STACK), state.first_leaf
    ray = _inverse(asked[2] - asked[0]), _inverse(asked[3] - asked[1]), narrow.ray_margin(asked)
    best, winner = (min(asked[2], _LARGEST) if kind == NEAREST else 1.0), _NO_SLOT
    bounds, height, node, nodes = local("f8", WIDTH), 0, 0, 0
    while node >= 0:
        nearest, lowest, bits, nodes = 0, INF, 0, nodes + 1
        if kind == NEAREST:
            for lane in range(WIDTH):
                bounds[lane] = _least_score(NEAREST, asked, ray, _box(boxes, WIDTH * node + lane))
        else:
            for lane in range(WIDTH):
                bounds[lane] = _least_score(RAY, asked, ray, _box(boxes, WIDTH * node + lane))
        for lane in range(WIDTH):
            wanted = (bounds[lane] <= best) & (layers[WIDTH * node + lane] & mask != 0)
            bound = bounds[lane] if wanted else INF
            nearest, lowest = (lane if bound < lowest else nearest), min(lowest, bound)
            bits |= int(wanted) << lane
        while bits:  # The nearest goes on top.
            others = bits & ~(1 << nearest)
            lane = others.bit_length() - 1 if others else nearest
            stack[height], scores[height] = WIDTH * node + lane, bounds[lane]
            height, bits = height + 1, bits ^ 1 << lane
        node = -1
        while height and node < 0:
            height -= 1
            entry = stack[height]
            slot = least[entry]
            if scores[height] < best or (scores[height] == best and slot < winner):
                if entry < first_leaf:
                    node = entry + 1
                elif slot != skipped:
                    score = score_of(state, kind, asked, slot, best)
                    if score < best or (score == best and slot < winner):
                        best, winner = score, slot
    _charge(state, nodes)
    return best, (0 if winner == _NO_SLOT else winner)
