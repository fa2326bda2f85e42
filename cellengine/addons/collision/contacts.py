"""One tick of collision: who touches, what has changed since the last, and the responses."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cellengine.addons.collision.contact_points import contact_of
from cellengine.addons.collision.crowd import EVERYONE, without_crowd
from cellengine.addons.collision.distances import Space
from cellengine.addons.collision.packed import PackedField, remembers_solids
from cellengine.addons.collision.placed_hulls import NO_HULLS
from cellengine.addons.collision.shapes import LOW, Colliders, Shapes, code_of
from cellengine.addons.collision.triggers import trigger_contacts
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f64_1d, i64_1d, i64_2d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import wrap_of
from cellengine.draw.scratch import Scratch

if TYPE_CHECKING:
    from cellengine.addons.collision.character.steering import Characters
    from cellengine.addons.collision.solver.step import Outcome, Solver

Fields = dict[str, Array]
_NO_PAIRS = np.zeros(0, np.int64), np.zeros(0)
_NO_IDS: Any = (_NO_PAIRS[0],) * 2
_NO_DETAILS: Any = (_NO_PAIRS[1],) * 4
_PATIENCE = 3


class Contacts:
    """Runs the ticks of one world. The solver finds the contacts between solids, and a hash the rest."""

    def __init__(self, store: Store, scratch: Scratch) -> None:
        self._store, self._scratch = store, scratch
        self._pairs = PackedField(store, "pairs", ("<i8", 2))
        self._placed, self._wait = NO_HULLS, 0
        self._trigger = code_of(store, "response", "trigger")
        self._of_solids: Array | None = None
        """The contacts that were last written, if they were all between solids."""
        self.tiles: Callable[[], Any] = lambda: None
        """Gives the solid tiles, if there are any."""
        self.replica = False
        """Whether the world is a client's, whose entities are rewound without `contact_memory`."""

    @cached_property
    def _solver(self) -> "Solver":
        from cellengine.addons.collision.solver.step import Solver  # A game of triggers never needs it.

        return Solver(self._store, replica=self.replica)

    @cached_property
    def _characters(self) -> "Characters":
        from cellengine.addons.collision.character.steering import Characters

        return Characters(self._store)

    def collide(self, dt: float) -> tuple[Fields, Fields]:
        """Respond, and update `contact_memory`. Returns the fields of the enter and of the exit events."""
        store, scratch, before = self._store, self._scratch, self._pairs.read()
        scratch.reset()
        steering = self._characters if store.table("character_mover").holders().count else None
        few, mask = EVERYONE if steering else self._without_crowd(dt)
        colliders = Colliders(store, scratch, few, self._placed)
        self._placed = colliders.placed
        solid = self._find_solids(colliders, steering)
        rows, outcome = solid.nonzero()[0], None
        if len(rows) or remembers_solids(store):
            outcome = self._solver.step(colliders, rows, self.tiles() if len(rows) else None, steering, dt)
        if outcome and outcome.fast & mask:
            colliders = Colliders(store, scratch)
            solid = self._find_solids(colliders, steering)
            outcome.roster.row[:] = solid.nonzero()[0][rows.searchsorted(outcome.roster.row)]
        pairs, times = _NO_PAIRS
        if len(rows) < np.count_nonzero(colliders.stored.present):
            colliders.sweep(dt)
            if outcome:
                outcome.show(colliders)
            pairs, times = trigger_contacts(colliders, solid if len(rows) else None)
        return self._report(colliders, pairs, times, outcome, before)

    def _without_crowd(self, dt: float) -> tuple[Array | None, int]:
        """Where none was found, it is not looked for again at once. That changes only the time taken."""
        if self._wait:
            self._wait -= 1
            return EVERYONE
        found = without_crowd(self._store, self._scratch, dt)
        self._wait = _PATIENCE if found is EVERYONE else 0
        return found

    def _find_solids(self, colliders: Colliders, steering: "Characters | None") -> Array:
        responses = colliders.column("collider", "response")
        solid: Array = responses != self._trigger
        if steering:
            steering.mark_solids(colliders, solid)
        solid &= colliders.stored.present
        return solid

    def _report(
        self, colliders: Colliders, pairs: Array, times: Array, outcome: "Outcome | None", before: Array
    ) -> tuple[Fields, Fields]:
        """The events, given the contacts of triggers and what the solver did."""
        shapes, ids, only_solids, sources = colliders.shapes, colliders.ids, not len(pairs), pairs
        named, details, left = _NO_IDS, _NO_DETAILS, _NO_IDS
        if not (outcome and outcome.quiet and only_solids and before is self._of_solids):
            if outcome:
                pairs, times, sources = outcome.pairs(pairs, times)
            now, new, left = _compare(shapes, pairs, ids, before)
            self._pairs.write(now)
            self._of_solids = self._pairs.read() if only_solids else None
            if len(new):
                new, space = new.take(times.take(new).argsort(kind="stable")), wrap_of(self._store)
                sources = sources.take(new) if outcome else _NO_PAIRS[0]
                named, details = _describe_contacts(shapes, pairs, times, ids, new, sources, space)
                if outcome:
                    outcome.describe(sources, details, space)
        (a, b), (x, y, normal_x, normal_y) = named, details
        enters = {"a": a, "b": b, "x": x, "y": y, "normal_x": normal_x, "normal_y": normal_y}
        return enters, {"a": left[0], "b": left[1]}


@kernel(inline=True)
def _by_layer(shapes: Shapes, pair: int) -> tuple[int, int]:
    a, b = pair >> 32, pair & LOW
    return (b, a) if shapes.layer[b] < shapes.layer[a] else (a, b)


@kernel
def _describe_contacts(
    shapes: Shapes, pairs: i64_1d, times: f64_1d, ids: i64_1d, chosen: i64_1d, sources: i64_1d, space: Space
) -> tuple[Array, Array]:
    """For the chosen pairs, rows of their ids, the lower layer first, and rows of their points and normals.

    The point is on the smaller collider, and the normal is from b to a. Both are left to the solver
    for a pair that has one of its contacts among `sources`, which may be empty.
    """
    named, details = np.empty((2, len(chosen)), np.int64), np.empty((4, len(chosen)))
    for k, index in enumerate(chosen):
        a, b = _by_layer(shapes, pairs[index])
        named[0, k], named[1, k] = ids[a], ids[b]
        if not len(sources) or sources[k] < 0:
            found = contact_of(shapes, a, b, times[index], space)
            details[0, k], details[1, k], details[2, k], details[3, k] = found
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
