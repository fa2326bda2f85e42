"""Trees of boxes, laid out depth first so that a search needs no stack.

A node's `skip` is the node after all those below it, and its `item` is NONE unless it is a leaf. Node 0
bounds all the trees that follow it, so one can be kept while another is built again behind it.
"""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.solver.records import NONE, Box, NearWalls, Nodes, Pair, Solids, swept_box
from cellengine.addons.collision.solver.sorting import in_key_order
from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel

NOWHERE = math.inf, math.inf, -math.inf, -math.inf
"""The box that adds nothing to one that it is `joined` to."""
_COPIES = 4
"""At most so many copies of a space that wraps are searched along each axis."""


@kernel(inline=True)
def _spread(bits: int) -> int:
    """Sixteen bits, with a zero before each."""
    bits = (bits | bits << 8) & 0x00FF00FF
    bits = (bits | bits << 4) & 0x0F0F0F0F
    bits = (bits | bits << 2) & 0x33333333
    return (bits | bits << 1) & 0x55555555


@kernel(inline=True)
def _enclose(node: Any, a: Any, b: Any) -> None:
    node.left, node.top = min(a.left, b.left), min(a.top, b.top)
    node.right, node.bottom = max(a.right, b.right), max(a.bottom, b.bottom)
    node.layer, node.mask, node.item = a.layer | b.layer, a.mask | b.mask, NONE


@kernel
def plant(nodes: Nodes, first: int, solids: Solids, items: i64_1d) -> int:
    """Build a tree of some solids' moves and margins, from node `first` on. Returns the node after it."""
    count, left, top, right, bottom = len(items), math.inf, math.inf, -math.inf, -math.inf
    for k in items:
        left, right = min(left, solids[k].x), max(right, solids[k].x)
        top, bottom = min(top, solids[k].y), max(bottom, solids[k].y)
    keys, scale = np.empty(count, np.int64), 65535 / max(right - left, bottom - top, 1e-300)
    for i, k in enumerate(items):
        column, row = int((solids[k].x - left) * scale), int((solids[k].y - top) * scale)
        keys[i] = _spread(column & 65535) | _spread(row & 65535) << 1
    order, stop, leaves = in_key_order(keys), first + max(2 * count - 1, 0), 0
    if count:
        nodes[first].skip = stop
    for at in range(first, stop):
        node = nodes[at]
        below = (node.skip - at + 1) // 2
        if below > 1:
            middle = at + below // 2 * 2
            nodes[at + 1].skip, nodes[middle].skip = middle, node.skip
        else:
            solid = solids[items[order[leaves]]]
            body = solids[solid.body]
            box = swept_box(solid, 0.0, 0.0, body.dx, body.dy, body.margin)
            node.left, node.top, node.right, node.bottom = box
            node.layer, node.mask, node.item = solid.layer, solid.mask, items[order[leaves]]
            leaves += 1
    for at in range(stop - 1, first - 1, -1):
        if nodes[at].skip > at + 1:
            _enclose(nodes[at], nodes[at + 1], nodes[nodes[at + 1].skip])
    if stop > 1:
        _enclose(nodes[0], nodes[1], nodes[first if count else 1])
    nodes[0].skip = stop if stop > 1 else 0
    return stop


@kernel(inline=True)
def joined(a: Box, b: Box) -> Box:
    return min(a[0], b[0]), min(a[1], b[1]), max(a[2], b[2]), max(a[3], b[3])


@kernel(inline=True)
def within(solids: Solids, items: i64_1d, bounds: Box, period: Pair) -> Any:
    """Those of some solids that a search inside some bounds might find, so that the rest need no tree."""
    kept, count = np.empty(len(items), np.int64), 0
    for k in items:
        body = solids[solids[k].body]
        left, top, right, bottom = swept_box(solids[k], 0.0, 0.0, body.dx, body.dy, body.margin)
        across = (left <= bounds[2]) & (bounds[0] <= right) | (period[0] > 0)
        down = (top <= bounds[3]) & (bounds[1] <= bottom) | (period[1] > 0)
        kept[count], count = k, count + (across & down)
    return kept[:count]


@kernel(inline=True)
def _copies(low: float, high: float, first: float, last: float, period: float) -> tuple[float, int]:
    """What to add to an interval to reach the first of its copies that meets another, and how many do."""
    if not period > 0:
        return 0.0, 1
    turns = float(np.ceil((first - high) / period))
    return turns * period, int(min(max(np.floor((last - low) / period) - turns + 1, 0.0), _COPIES))


@kernel(inline=True)
def search(nodes: Nodes, box: Box, layer: int, mask: int, period: Pair, found: NearWalls, limit: int) -> int:
    """List up to `limit` items that a box meets. Each x and y takes the item to the copy that is met."""
    root, count = nodes[0], 0
    if not root.skip:
        return 0
    first_x, columns = _copies(box[0], box[2], root.left, root.right, period[0])
    first_y, rows = _copies(box[1], box[3], root.top, root.bottom, period[1])
    for row in range(rows):
        for column in range(columns):
            x, y, at, stop = first_x + column * period[0], first_y + row * period[1], 1, root.skip
            left, top, right, bottom = box[0] + x, box[1] + y, box[2] + x, box[3] + y
            while at < stop and count < limit:
                node = nodes[at]
                meets = (
                    (node.left <= right) & (left <= node.right) & (node.top <= bottom) & (top <= node.bottom)
                )
                if meets & (node.layer & mask != 0) & (node.mask & layer != 0):
                    found[count].wall, found[count].x, found[count].y = node.item, -x, -y
                    count, at = count + (node.item != NONE), at + 1
                else:
                    at = node.skip
    return count
