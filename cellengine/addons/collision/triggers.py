"""Finds the contacts in which at least one collider is a trigger, in memory that grows with their number."""

from collections.abc import Iterator

import numpy as np

from cellengine.addons.collision.pairs import candidates, in_order, meeting_times
from cellengine.addons.collision.shapes import LOW, Colliders
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, i32_1d, i64_1d
from cellengine.compiler.native.function import kernel

MOST = 2**20
"""Beyond this many contacts, and 16 more for each collider, those within a heap are thinned out."""
_KEPT = 16
"""A collider in a heap keeps at least so many contacts."""


def trigger_contacts(colliders: Colliders, solid: Array | None) -> tuple[Array, Array]:
    """The pairs of rows that touch, ascending, and when each met. `solid` has a flag for each row."""
    shapes, count = colliders.shapes, len(colliders.ids)
    room = [MOST + _KEPT * count]

    def touching() -> Iterator[Array]:
        for batch in candidates(colliders, solid)[0]:
            found = batch if solid is None else batch[: _with_a_trigger(batch, solid)]
            if room[0] < MOST:  # Long boxes have far more neighbours than contacts.
                found = found[meeting_times(shapes, found) <= 1]
            room[0] -= len(found)
            if room[0] < 0:
                return
            yield found

    def thinned() -> Iterator[Array]:
        degrees = np.zeros(count, np.int32)
        for batch in candidates(colliders, solid)[0]:
            found = batch if solid is None else batch[: _with_a_trigger(batch, solid)]
            found = found[: _thin(found, degrees, 0)]
            found = found[meeting_times(shapes, found) <= 1]
            yield found[: _thin(found, degrees, 1)]

    pairs = in_order(touching(), colliders.scratch, 2 * count)
    if room[0] < 0:
        pairs = in_order(thinned(), colliders.scratch)
    times = meeting_times(shapes, pairs)
    met = times <= 1
    return pairs[met], times[met]


@kernel
def _with_a_trigger(pairs: i64_1d, solid: bool_1d) -> int:
    """Move the pairs that are not of two solids to the front. Returns how many there are."""
    count = 0
    for pair in pairs:
        pairs[count] = pair
        count += not (solid[pair >> 32] & solid[pair & LOW])
    return count


@kernel
def _thin(pairs: i64_1d, degrees: i32_1d, counted: int) -> int:
    """Likewise for those in which either has few contacts so far. `counted` is added to both counts."""
    count = 0
    for pair in pairs:
        a, b = pair >> 32, pair & LOW
        if min(degrees[a], degrees[b]) < _KEPT:
            degrees[a] += counted
            degrees[b] += counted
            pairs[count], count = pair, count + 1
    return count
