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
from cellengine.compiler.native.declared import f64_1d, i64_1d, i64_2d
from cellengine.compiler.native.function import kernel
from cellengine.core.errors import error
from cellengine.core.schema.json_value import FrozenJson
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import Store
from cellengine.draw.scratch import Scratch

Fields = dict[str, Array]


class Contacts:
    """Runs the ticks of one world. It keeps the contacts that it last wrote, to spare decoding them."""

    def __init__(self, store: Store, scratch: Scratch) -> None:
        self._store, self._scratch = store, scratch
        self._written: tuple[FrozenJson | None, Array] = None, _decode_contacts(None)

    def collide(self, dt: float) -> tuple[Fields, Fields]:
        """Respond, and update `contact_memory`. Returns the fields of the enter and of the exit events."""
        store, scratch = self._store, self._scratch
        memory = store.resources["contact_memory"].columns["pairs"]
        written, before = self._written
        if memory.cells[0] is not written:
            before = _decode_contacts(memory.read(0))
        scratch.reset()
        colliders = Colliders(store, scratch, without_crowd(store, scratch, dt))
        colliders.sweep(dt)
        shapes, pairs = colliders.shapes, neighbours(colliders)
        times = meeting_times(shapes, pairs)
        count = _keep_touching(pairs, times, *respond(colliders, pairs), len(shapes.x))
        now, new, left = _compare(shapes, pairs[:count], colliders.ids, before)
        text = b'"%b"' % base64.b64encode(now.astype("<i8", copy=False).data) if count else b"null"
        memory.cells[0] = written = FrozenJson(text)
        self._written = written, now

        new = new.take(times.take(new).argsort(kind="stable"))
        (a, b), (x, y, normal_x, normal_y) = _describe_contacts(shapes, pairs, times, colliders.ids, new)
        enters = {"a": a, "b": b, "x": x, "y": y, "normal_x": normal_x, "normal_y": normal_y}
        return enters, {"a": left[0], "b": left[1]}


def _decode_contacts(text: Any) -> Array:
    """Contacts are kept as base64, which costs a hundredth of what a list of numbers would."""
    try:
        packed = base64.b64decode("" if text is None else text, validate=True)
        return np.frombuffer(packed, "<i8").astype(np.int64).reshape(-1, 2)
    except (TypeError, ValueError):
        fix = "Set it to null, and every contact begins again."
        raise error("this is not what Collide wrote", fix, field="contact_memory.pairs") from None


@kernel
def _keep_touching(pairs: i64_1d, times: f64_1d, rows: i64_1d, stops: f64_1d, colliders: int) -> int:
    """Move the pairs that touch, and their times, to the front. Returns how many there are."""
    stopped, count = False, 0
    for stop in stops:
        stopped |= stop < 1
    # What lay beyond the wall that stopped a collider was never reached.
    reached = np.ones(colliders if stopped else 0)
    for i in range(len(rows) if stopped else 0):
        reached[rows[i]] = min(stops[i] + 1e-9, 1.0)
    for k, pair in enumerate(pairs):
        time, limit = times[k], min(reached[pair >> 32], reached[pair & LOW]) if stopped else 1.0
        pairs[count], times[count] = pair, time
        count += time <= limit
    return count


@kernel(inline=True)
def _by_layer(shapes: Shapes, pair: int) -> tuple[int, int]:
    a, b = pair >> 32, pair & LOW
    return (b, a) if shapes.layer[b] < shapes.layer[a] else (a, b)


@kernel
def _describe_contacts(
    shapes: Shapes, pairs: i64_1d, times: f64_1d, ids: i64_1d, chosen: i64_1d
) -> tuple[Array, Array]:
    """For the chosen pairs, rows of their ids, the lower layer first, and rows of their points and normals.

    The point is on the smaller collider, and the normal is from b to a.
    """
    named, details = np.empty((2, len(chosen)), np.int64), np.empty((4, len(chosen)))
    for k, index in enumerate(chosen):
        a, b = _by_layer(shapes, pairs[index])
        ax, ay, bx, by, rest = shapes.x[a], shapes.y[a], shapes.x[b], shapes.y[b], 1 - times[index]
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
        named[0, k], named[1, k] = ids[a], ids[b]
        details[0, k] = x + sign * (normal_x * radius + np.sign(normal_x) * half_x)
        details[1, k] = y + sign * (normal_y * radius + np.sign(normal_y) * half_y)
        details[2, k], details[3, k] = normal_x, normal_y
    return named, details


@kernel
def _compare(shapes: Shapes, pairs: i64_1d, ids: i64_1d, before: i64_2d) -> tuple[Array, Array, Array]:
    """The contacts' ids, the indexes of the new ones, and two rows of the ids of those that ended.

    Each list of contacts is sorted by slots.
    """
    now = np.empty((len(pairs), 2), np.int64)
    for k, pair in enumerate(pairs):
        a, b = _by_layer(shapes, pair)
        now[k, 0], now[k, 1] = ids[a], ids[b]
    entered, left = np.ones(len(now), np.bool_), np.ones(len(before), np.bool_)
    i = j = 0
    while i < len(now) and j < len(before):
        a, b, c, d = now[i, 0], now[i, 1], before[j, 0], before[j, 1]
        differ = ~((a == c) & (b == d) | (a == d) & (b == c))
        entered[i], left[j] = entered[i] & differ, left[j] & differ
        a, b, c, d = a & SLOT_MASK, b & SLOT_MASK, c & SLOT_MASK, d & SLOT_MASK
        ours, theirs = min(a, b) << 32 | max(a, b), min(c, d) << 32 | max(c, d)
        i += ours <= theirs
        j += theirs <= ours
    gone = left.nonzero()[0]
    ended = np.empty((2, len(gone)), np.int64)
    for k, row in enumerate(gone):
        ended[0, k], ended[1, k] = before[row, 0], before[row, 1]
    return now, entered.nonzero()[0], ended
