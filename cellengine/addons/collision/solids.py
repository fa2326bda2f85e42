"""Reads the solids among some neighbours out of the store, and writes back what responses did to them."""

import math
from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.collision.bodies import FIXED, Bodies
from cellengine.addons.collision.shapes import LOW, Colliders, Shapes, code_of
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_1d, f64_2d, f64_3d, i64_1d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import Store


class _TwoFields(NamedTuple):
    """Two columns of a cell, which a slot has if `word[slot] & bit`."""

    word: u8_1d
    bit: int
    first: f32_1d
    second: f32_1d


def _two_fields(store: Store, cell: str, first: str, second: str, *, written: bool = False) -> _TwoFields:
    table = store.tables[cell]
    store.allocate_word(table.word)
    a, b = table.columns[first], table.columns[second]
    return _TwoFields(
        table.word.data, table.bit, *((a.data, b.data) if written else (a.readable, b.readable))
    )


class Solids:
    """`numbers` has each collider's index among the `bodies`, and `pairs` the pairs of those."""

    def __init__(self, colliders: Colliders, pairs: Array) -> None:
        self._colliders, store = colliders, colliders.store
        fixed, block, push, bounce = (
            code_of(store, "response", name) for name in ("fixed", "block", "push", "bounce")
        )
        self.numbers = colliders.scratch.array(len(colliders.ids), np.int64)
        responses, present = colliders.column("collider", "response"), colliders.stored.present
        self.pairs, self.rows, self._responses = _number_solids(
            pairs, responses, present.view(np.uint8), (fixed, block, push, bounce), self.numbers
        )

    def read(self) -> Bodies:
        colliders, store = self._colliders, self._colliders.store
        self._frames, fields = colliders.frames(self.rows), store.cells["rigid_body"].fields
        bodies, self._place, self._velocity = _read(
            colliders.shapes,
            colliders.ids,
            self.rows,
            self._responses,
            self._frames,
            _two_fields(store, "velocity", "x", "y"),
            _two_fields(store, "rigid_body", "mass", "restitution"),
            (float(fields["mass"].default), float(fields["restitution"].default)),
        )
        read: Bodies = bodies
        return read

    def write(self, bodies: Bodies) -> None:
        ids, store = self._colliders.ids, self._colliders.store
        for cell, now, before in (
            ("transform", bodies.place, self._place),
            ("velocity", bodies.velocity, self._velocity),
        ):
            _add_changes(
                _two_fields(store, cell, "x", "y", written=True), ids, self.rows, self._frames, now, before
            )


@kernel
def _number_solids(
    pairs: i64_1d, responses: u8_1d, present: u8_1d, codes: tuple[int, int, int, int], numbers: i64_1d
) -> tuple[Array, Array, Array]:
    """The pairs of two solids, by number, and the row and the response of each number."""
    kinds = np.full(256 if responses.itemsize == 1 else 65536, -1, np.int8)
    for kind, code in enumerate(codes):
        kinds[code] = kind
    # A push may carry a body to a wall that is no neighbour of anything yet.
    for row in range(len(numbers)):
        numbers[row] = (responses[row] == codes[FIXED]) & (present[row] != 0)
    solid, count, bodies = np.empty(len(pairs) + 1, np.int64), 0, 0
    for pair in pairs:
        solid[count] = pair
        count += kinds[responses[pair >> 32]] | kinds[responses[pair & LOW]] >= 0
    for pair in solid[:count]:
        numbers[pair >> 32] = numbers[pair & LOW] = 1
    rows = np.empty(len(numbers) + 1, np.int64)
    for row in range(len(numbers) if count else 0):
        rows[bodies] = row
        numbers[row], bodies = bodies, bodies + numbers[row]
    for k in range(count):
        solid[k] = numbers[solid[k] >> 32] << 32 | numbers[solid[k] & LOW]
    response = np.empty(bodies, np.int64)
    for i in range(bodies):
        response[i] = kinds[responses[rows[i]]]
    return solid[:count], rows[:bodies], response


@kernel(inline=True)
def _values(fields: _TwoFields, slot: int, defaults: tuple[float, float]) -> tuple[float, float]:
    return (
        (1.0 * fields.first[slot], 1.0 * fields.second[slot]) if fields.word[slot] & fields.bit else defaults
    )


@kernel
def _read(
    shapes: Shapes,
    ids: i64_1d,
    rows: i64_1d,
    responses: i64_1d,
    frames: tuple[i64_1d, f64_3d],
    velocities: _TwoFields,
    rigid_bodies: _TwoFields,
    defaults: tuple[float, float],
) -> Any:
    """The bodies, and copies of their places and velocities."""
    count, (children, matrix) = len(rows), frames
    place, velocity, move = np.empty((2, count)), np.empty((2, count)), np.zeros((2, count))
    inverse_mass, restitution = np.empty(count), np.empty(count)
    for i, row in enumerate(rows):
        place[0, i], place[1, i] = shapes.x[row], shapes.y[row]
        velocity[0, i], velocity[1, i] = _values(velocities, ids[row] & SLOT_MASK, (0.0, 0.0))
        mass, restitution[i] = _values(rigid_bodies, ids[row] & SLOT_MASK, defaults)
        inverse_mass[i] = 1 / min(mass if mass > 1e-30 else 1e-30, 1e30)
        if len(shapes.dx):
            move[0, i], move[1, i] = shapes.dx[row], shapes.dy[row]
    for k, i in enumerate(children):
        x, y = velocity[0, i], velocity[1, i]
        velocity[0, i] = matrix[k, 0, 0] * x + matrix[k, 0, 1] * y
        velocity[1, i] = matrix[k, 1, 0] * x + matrix[k, 1, 1] * y
    carrier = np.full(count, -1, np.int64)
    bodies = Bodies(rows, responses, inverse_mass, restitution, place, velocity, move, carrier)
    return bodies, place.copy(), velocity.copy()


@kernel
def _add_changes(
    fields: _TwoFields, ids: i64_1d, rows: i64_1d, frames: tuple[i64_1d, f64_3d], now: f64_2d, before: f64_2d
) -> None:
    """Add to each body's x and y how far they have changed, in its parent's axes."""
    (children, matrix), k = frames, 0
    for i, row in enumerate(rows):
        slot, x, y = ids[row] & SLOT_MASK, now[0, i] - before[0, i], now[1, i] - before[1, i]
        if k < len(children) and children[k] == i:
            a, b, c, d = matrix[k, 0, 0], matrix[k, 0, 1], matrix[k, 1, 0], matrix[k, 1, 1]
            area, k = a * d - b * c, k + 1
            x, y = d / area * x + -b / area * y, -c / area * x + a / area * y
        if (x != 0 or y != 0) and math.isfinite(x) and math.isfinite(y) and fields.word[slot] & fields.bit:
            fields.first[slot] += x
            fields.second[slot] += y
