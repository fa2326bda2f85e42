"""One tick of collision: who touches, what has changed since the last, and the responses."""

import base64
from typing import Any

import numpy as np

from cellengine.addons.collision.crowd import without_crowd
from cellengine.addons.collision.geometry import way_out
from cellengine.addons.collision.pairs import meeting_times, neighbours
from cellengine.addons.collision.response import respond
from cellengine.addons.collision.shapes import LOW, Colliders, Shapes, joint_size, size
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f64_1d, f64_2d, i64_1d, i64_2d
from cellengine.compiler.native.function import kernel
from cellengine.core.errors import error
from cellengine.core.store.allocator import SLOT_MASK


def collide(colliders: Colliders, dt: float, memory: Any) -> tuple[dict[str, Array], dict[str, Array]]:
    """Respond, and update the `contact_memory` resource. Returns the fields of the enter and exit events."""
    before = _decode_contacts(memory.pairs)
    colliders = without_crowd(colliders, dt)
    colliders.sweep(dt)
    shapes = colliders.shapes
    pairs = neighbours(colliders)
    times = meeting_times(shapes, pairs)
    rows, stops = respond(colliders, pairs)
    limit: Any = 1
    if (stops < 1).any():
        # What lay beyond the wall that stopped a collider was never reached.
        reached = np.ones(len(shapes.x))
        reached[rows] = np.minimum(stops + 1e-9, 1)
        limit = np.minimum(reached[pairs >> 32], reached[pairs & LOW])
    touching = (times <= limit).nonzero()[0]
    pairs, times = pairs[touching], times[touching]

    now, details = np.empty((len(pairs), 2), np.int64), np.empty((4, len(pairs)))
    _describe_contacts(shapes, pairs, times, colliders.ids, now, details)
    entered, left = np.ones(len(now), np.bool_), np.ones(len(before), np.bool_)
    _mark_continuing(now, before, entered, left)
    memory.pairs = base64.b64encode(now.astype("<i8", copy=False).tobytes()).decode() if len(now) else None

    new = entered.nonzero()[0]
    new = new[times[new].argsort(kind="stable")]
    x, y, normal_x, normal_y = details.take(new, 1)
    enters = {"a": now[new, 0], "b": now[new, 1], "x": x, "y": y, "normal_x": normal_x, "normal_y": normal_y}
    return enters, {"a": before[:, 0][left], "b": before[:, 1][left]}


def _decode_contacts(text: Any) -> Array:
    """Contacts are kept as base64, which costs a hundredth of what a list of numbers would."""
    try:
        packed = base64.b64decode("" if text is None else text, validate=True)
        return np.frombuffer(packed, "<i8").astype(np.int64).reshape(-1, 2)
    except (TypeError, ValueError):
        fix = "Set it to null, and every contact begins again."
        raise error("this is not what Collide wrote", fix, field="contact_memory.pairs") from None


@kernel
def _describe_contacts(
    shapes: Shapes, pairs: i64_1d, times: f64_1d, ids: i64_1d, named: i64_2d, details: f64_2d
) -> None:
    """Fill `named` with each pair's ids, the lower layer first, and `details` with its point and normal.

    The point is on the smaller collider, and the normal is from b to a.
    """
    for k in range(len(pairs)):
        a, b = pairs[k] >> 32, pairs[k] & LOW
        if shapes.layer[b] < shapes.layer[a]:
            a, b = b, a
        ax, ay, bx, by, rest = shapes.x[a], shapes.y[a], shapes.x[b], shapes.y[b], 1 - times[k]
        if rest > 0:
            ax, ay = ax - rest * shapes.dx[a], ay - rest * shapes.dy[a]
            bx, by = bx - rest * shapes.dx[b], by - rest * shapes.dy[b]
        half_x, half_y, radius = joint_size(shapes, a, b)
        normal_x, normal_y, _ = way_out(ax - bx, ay - by, half_x, half_y, radius)
        of_a, of_b = size(shapes, a), size(shapes, b)
        if of_b[0] + of_b[1] + of_b[2] <= of_a[0] + of_a[1] + of_a[2]:
            x, y, sign, (half_x, half_y, radius) = bx, by, 1.0, of_b
        else:
            x, y, sign, (half_x, half_y, radius) = ax, ay, -1.0, of_a
        named[k, 0], named[k, 1] = ids[a], ids[b]
        details[0, k] = x + sign * (normal_x * radius + np.sign(normal_x) * half_x)
        details[1, k] = y + sign * (normal_y * radius + np.sign(normal_y) * half_y)
        details[2, k], details[3, k] = normal_x, normal_y


@kernel
def _mark_continuing(now: i64_2d, before: i64_2d, entered: bool_1d, left: bool_1d) -> None:
    """Clear `entered` and `left` for the contacts that are in both lists. Each list is sorted by slots."""
    i = j = 0
    while i < len(now) and j < len(before):
        a, b, c, d = now[i, 0], now[i, 1], before[j, 0], before[j, 1]
        if (a == c and b == d) or (a == d and b == c):
            entered[i] = left[j] = False
        a, b, c, d = a & SLOT_MASK, b & SLOT_MASK, c & SLOT_MASK, d & SLOT_MASK
        ours, theirs = min(a, b) << 32 | max(a, b), min(c, d) << 32 | max(c, d)
        i += ours <= theirs
        j += theirs <= ours
