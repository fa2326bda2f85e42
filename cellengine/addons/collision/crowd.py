"""Leaves out the colliders of a large group that are far from anything they could hit, such as bullets."""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision.shapes import COLLIDERS, code_of
from cellengine.compiler.native.declared import bool_1d, f32_1d, i64_1d, u8_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import Slots
from cellengine.core.store.hierarchy_kernels import PARENT, TransformTree, compose_one
from cellengine.core.store.match import match_for
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import wraps
from cellengine.draw.scratch import Scratch

SMALLEST = 4096
"""With fewer colliders than this, the filtering costs more than it saves."""
EVERYONE = None, 0
_SAMPLE = 61
_SLACK, _TINY = np.float32(1e-5), np.float32(1e-30)
_ENDLESS = np.float32(np.inf)
"""The reach of a polygon or a capsule, which no column gives."""
_FIELDS = ("shape", "radius", "width", "height", "layer", "mask", "response", "swept")


class _CrowdRows(NamedTuple):
    """The store's own columns, from the first collider's slot to the last one's."""

    present: bool_1d
    x: f32_1d
    y: f32_1d
    speed_x: f32_1d
    speed_y: f32_1d
    shape: u8_1d
    radius: f32_1d
    width: f32_1d
    height: f32_1d
    layer: u32_1d
    mask: u32_1d
    response: u8_1d
    swept: bool_1d
    trigger: np.uint8
    box: np.uint8
    dt: np.float32


def without_crowd(store: Store, scratch: Scratch, dt: float) -> tuple[Slots | None, int]:
    """The slots of fewer colliders that have exactly the same neighbours, and the crowd's mask, or EVERYONE.

    That holds unless a solid in a layer of that mask comes from, or is put, more than its own size away.
    """
    members = match_for(store, COLLIDERS).members()
    first, stop = members.first, members.stop
    if members.count < SMALLEST or 16 * members.count < stop - first or wraps(store.cells):
        return EVERYONE
    moving, tables = "velocity" if store.table("velocity").allocated else "transform", store.tables
    places = [
        tables[cell].columns[axis].readable[first:stop] for cell in ("transform", moving) for axis in "xy"
    ]
    fields = [tables["collider"].columns[name].readable[first:stop] for name in _FIELDS]
    box, hierarchy = np.uint8(code_of(store, "shape", "box")), store.hierarchy
    trigger = np.uint8(code_of(store, "response", "trigger"))
    rows = _CrowdRows._make((members.window, *places, *fields, trigger, box, np.float32(abs(dt))))
    keep, nodes = scratch.array(stop - first + 7 & -8, np.bool_), hierarchy.nodes.holders().slots
    kept, mask = _mark_kept(rows, first, hierarchy.tree(), nodes, keep, keep.view(np.int64))
    if not 0 <= 2 * kept <= members.count:
        return EVERYONE
    return keep.nonzero()[0] + first, mask


@kernel(inline=True)
def _reach(rows: _CrowdRows, i: int, x: Any, y: Any) -> Any:
    """A radius that covers a collider and its move. Unused fields can only make it greater, or NaN."""
    sides, radius = abs(rows.width[i]) + abs(rows.height[i]), abs(rows.radius[i])
    move = (abs(rows.speed_x[i]) + abs(rows.speed_y[i])) * rows.dt
    size = sides if rows.shape[i] == rows.box else radius if rows.shape[i] < rows.box else _ENDLESS
    size = size + size if rows.response[i] != rows.trigger else size
    reach = size + (move if rows.swept[i] else np.float32(0))
    return reach + (reach + abs(x) + abs(y)) * _SLACK + _TINY


@kernel(inline=True)
def _is_outside(x: Any, y: Any, reach: Any, bounds: Any) -> Any:
    return (
        (x + reach < bounds[0]) | (y + reach < bounds[1]) | (x - reach > bounds[2]) | (y - reach > bounds[3])
    )


def _commonest(rows: _CrowdRows) -> tuple[Any, Any]:
    """The layer and mask of most of a sample, if most agree."""
    leader, lead = 0, 0
    for i in range(0, len(rows.present), len(rows.present) // _SAMPLE + 1):
        if rows.present[i]:
            leader = leader if lead else i
            lead += 1 if rows.layer[i] == rows.layer[leader] and rows.mask[i] == rows.mask[leader] else -1
    return np.uint32(rows.layer[leader]), np.uint32(rows.mask[leader])


def _place(rows: _CrowdRows, i: int, first: int, tree: TransformTree) -> tuple[float, float, float]:
    """A collider's x and y in the world, and its reach."""
    child = len(tree.links) > 0 and tree.links[first + i, PARENT] != 0
    x, y = compose_one(tree, first + i)[:2] if child else (1.0 * rows.x[i], 1.0 * rows.y[i])
    # A parent's scale may stretch a child's move.
    return x, y, math.inf if child and rows.swept[i] else 1.0 * _reach(rows, i, x, y)


def _bounds(rows: _CrowdRows, first: int, tree: TransformTree, flags: bool_1d, eights: i64_1d) -> Any:
    """The left, top, right and bottom of the flagged colliders. NaN if they have none."""
    left = top = math.inf
    right = bottom = -math.inf
    for eight in range(len(eights)):
        for i in range(8 * eight, 8 * eight + 8 if eights[eight] else 0):
            if flags[i]:
                x, y, reach = _place(rows, i, first, tree)
                if not reach + abs(x) + abs(y) < 1e38:
                    return math.nan, math.nan, math.nan, math.nan
                left, right = min(left, x - reach), max(right, x + reach)
                top, bottom = min(top, y - reach), max(bottom, y + reach)
    return left, top, right, bottom


@kernel
def _mark_kept(
    rows: _CrowdRows,
    first: int,
    tree: TransformTree,
    nodes: i64_1d,
    keep: bool_1d,
    eights: i64_1d,
) -> tuple[int, int]:
    """Set `keep`, except for triggers of the commonest kind outside the bounds of all they could hit.

    `nodes` has the slots that may have a parent. `eights` is `keep`, eight flags at a time. Returns how many
    are kept, or -1 if that kind can meet itself, and its mask.
    """
    (layer, mask), present = _commonest(rows), rows.present
    if layer & mask:
        return -1, 0
    keep[len(present) :] = False
    for i in range(len(present)):
        keep[i] = (rows.layer[i] & mask != 0) & (rows.mask[i] & layer != 0) & present[i]
    left, top, right, bottom = _bounds(rows, first, tree, keep, eights)
    bounds = np.float32(left), np.float32(top), np.float32(right), np.float32(bottom)
    for i in range(len(present)):
        x, y = rows.x[i], rows.y[i]
        away = _is_outside(x, y, _reach(rows, i, x, y), bounds)
        keep[i] = present[i] & ~(away & (rows.layer[i] == layer) & (rows.mask[i] == mask))
    for slot in nodes:
        i = slot - first
        if 0 <= i < len(present) and present[i] and rows.layer[i] == layer and rows.mask[i] == mask:
            place = _place(rows, i, first, tree)
            keep[i] = not _is_outside(place[0], place[1], place[2], bounds)
    count = np.uint32(0)
    for i in range(len(present)):
        keep[i] |= present[i] & (rows.response[i] != rows.trigger)
        count = np.uint32(count + keep[i])
    return int(count), int(mask)
