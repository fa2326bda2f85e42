"""Leaves out the colliders of a large group that are far from anything they could hit, such as bullets."""

import math
from collections import Counter

import numpy as np

from cellengine.addons.collision.shapes import Colliders, Shapes, StoredShapes
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d
from cellengine.compiler.native.function import kernel

SMALLEST = 4096
"""With fewer colliders than this, the filtering costs more than it saves."""
_SAMPLE = 61
_SLACK = 1e-5


def without_crowd(colliders: Colliders, dt: float) -> Colliders:
    """The same colliders, or fewer that have exactly the same neighbours."""
    shapes, count = colliders.stored, len(colliders.ids)
    if count < SMALLEST:
        return colliders
    sample = slice(None, None, count // _SAMPLE + 1)
    kinds = Counter(zip(shapes.layer[sample].tolist(), shapes.mask[sample].tolist(), strict=True))
    (((layer, mask), seen),) = kinds.most_common(1)
    swept = colliders.column("collider", "swept")
    # A parent's scale may stretch a child's move.
    if layer & mask or 2 * seen < kinds.total() or swept[colliders.children].any():
        return colliders
    moves = swept, colliders.column("velocity", "x"), colliders.column("velocity", "y"), abs(dt)
    keep = colliders.scratch.array(count, np.bool_)
    _mark_kept(shapes, moves, np.uint32(layer), np.uint32(mask), keep)
    if 2 * np.count_nonzero(keep) > count:
        return colliders
    responses, names = colliders.column("collider", "response"), colliders.store.cells["collider"].fields
    trigger, fixed = (names["response"].values.index(name) for name in ("trigger", "fixed"))
    kept = responses[keep]
    if ((kept != trigger) & (kept != fixed)).any():
        # A solid may be shoved as far as any wall.
        keep |= (responses == fixed) & shapes.present
        if 2 * np.count_nonzero(keep) > count:
            return colliders
    return Colliders(colliders.store, colliders.scratch, colliders.ids[keep.nonzero()[0]] & 0xFFFFFFFF)


@kernel(inline=True)
def _reach(shapes: Shapes, moves: tuple[Array, Array, Array, float], i: int) -> float:
    """A radius that covers a collider and its move. Unused fields can only make it greater, or NaN."""
    swept, speed_x, speed_y, dt = moves
    box, sides, radius = shapes.box[i], abs(shapes.width[i]) + abs(shapes.height[i]), abs(shapes.radius[i])
    move = (abs(speed_x[i]) + abs(speed_y[i])) * dt
    reach = (sides if box else radius) + (move if swept[i] else 0.0)
    return float(reach + (reach + abs(shapes.x[i]) + abs(shapes.y[i])) * _SLACK + 1e-30)


@kernel
def _mark_kept(
    shapes: StoredShapes,
    moves: tuple[bool_1d, f32_1d, f32_1d, float],
    layer: np.uint32,
    mask: np.uint32,
    keep: bool_1d,
) -> None:
    """Set `keep`, except for colliders of this layer and mask outside the bounds of all they could hit."""
    left = top = math.inf
    right = bottom = -math.inf
    for i in range(len(keep)):
        if (shapes.layer[i] & mask != 0) & (shapes.mask[i] & layer != 0) & shapes.present[i]:
            x, y, reach = shapes.x[i], shapes.y[i], _reach(shapes, moves, i)
            if not reach < math.inf:
                left, top, right, bottom = -math.inf, -math.inf, math.inf, math.inf
                break
            left, right = min(left, x - reach), max(right, x + reach)
            top, bottom = min(top, y - reach), max(bottom, y + reach)
    for i in range(len(keep)):
        x, y, reach = shapes.x[i], shapes.y[i], _reach(shapes, moves, i)
        away = (x + reach < left) | (x - reach > right) | (y + reach < top) | (y - reach > bottom)
        keep[i] = shapes.present[i] & ~(away & (shapes.layer[i] == layer) & (shapes.mask[i] == mask))
