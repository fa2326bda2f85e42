"""Shares out impulses among contacts, for moves and for velocities alike.

A vector is a body's move or velocity: two numbers in a flat array, where vector 0 stands for all walls. A row
is a contact between two vectors, and its impulses are counted as the change in their difference.
"""

from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import kernel, subroutine

ROW = np.dtype(
    [
        (name, np.float64)
        for name in ["x", "y", "share_a", "share_b", "bias", "slip", "friction", "impulse", "grip"]
    ]
    + [(name, np.int32) for name in ("a", "b", "contact", "flags")]
)
"""Along the normal (x, y), `a - b + bias` may not be negative. Across it, friction works for `a - b + slip`
to be 0. `a` and `b` are the places of the vectors.
"""
ALIGNED = 0.9999
"""A normal lies along an axis if this much of it does."""
SHOVING, JAMMING = 1, 2
"""What holds bodies up in `brace`: those that cannot be pushed back, or walls."""
A_RIDES, B_RIDES, DRIFTS = 4, 8, 16
"""Flags of a row, beside SHOVING. A body that drifts goes along with the body under it, without friction."""


@kernel(inline=True)
def along(row: Any, vectors: Array) -> float:
    a, b = row.a, row.b
    return float((vectors[a] - vectors[b]) * row.x + (vectors[a + 1] - vectors[b + 1]) * row.y)


@kernel(inline=True)
def apply(row: Any, vectors: Array, push: float, grip: float) -> None:
    a, b, x, y = row.a, row.b, row.x * push - row.y * grip, row.y * push + row.x * grip
    share_a, share_b = row.share_a, row.share_b
    vectors[a], vectors[a + 1] = vectors[a] + share_a * x, vectors[a + 1] + share_a * y
    vectors[b], vectors[b + 1] = vectors[b] - share_b * x, vectors[b + 1] - share_b * y


@subroutine
def warm_start(
    rows: Array, vectors: Array, velocities: Array, masses: Array, islands: Array, scale: float
) -> None:
    """Apply the rows' impulses, which are last tick's, as far as that takes energy out of each island."""
    change, sums = np.zeros(len(vectors)), np.zeros(len(vectors))
    for row in rows:
        apply(row, change, row.impulse, row.grip)
    for i in range(2, len(vectors), 2):
        x, y, island = change[i], change[i + 1], 2 * islands[i >> 1]
        sums[island] -= masses[i >> 1] * (velocities[i] * x + velocities[i + 1] * y)
        sums[island + 1] += masses[i >> 1] * (x * x + y * y)
    for i in range(0, len(vectors), 2):
        sums[i] = scale * min(sums[i] / sums[i + 1], 1.0) if sums[i] > 0 else 0.0
    for i in range(2, len(vectors), 2):
        part = sums[2 * islands[i >> 1]]
        vectors[i], vectors[i + 1] = vectors[i] + part * change[i], vectors[i + 1] + part * change[i + 1]
    for row in rows:
        part = sums[2 * islands[row.a >> 1]]
        row.impulse, row.grip = part * row.impulse, part * row.grip


@kernel(inline=True)
def _relax_once(rows: Array, vectors: Array, rough: bool) -> float:
    """Returns the greatest change. Friction is left out unless `rough`."""
    worst = 0.0
    for row in rows:
        a, b, x, y, share_a, share_b = row.a, row.b, row.x, row.y, row.share_a, row.share_b
        a_x, a_y, b_x, b_y = vectors[a], vectors[a + 1], vectors[b], vectors[b + 1]
        push = max(row.impulse - row.bias - ((a_x - b_x) * x + (a_y - b_y) * y), 0.0)
        more, row.impulse = push - row.impulse, push
        by_x, by_y, change = x * more, y * more, abs(more)
        if rough:
            limit = row.friction * push
            grip = min(max(row.grip - row.slip - ((a_y - b_y) * x - (a_x - b_x) * y), -limit), limit)
            drag, row.grip = grip - row.grip, grip
            by_x, by_y, change = by_x - y * drag, by_y + x * drag, change + abs(drag)
        vectors[a], vectors[a + 1] = a_x + share_a * by_x, a_y + share_a * by_y
        vectors[b], vectors[b + 1] = b_x - share_b * by_x, b_y - share_b * by_y
        worst = max(worst, change)
    return worst


@subroutine
def relax(rows: Array, vectors: Array, passes: int, enough: float) -> None:
    """Projected Gauss-Seidel. It stops early after a pass in which no impulse changes by `enough`."""
    rough = False
    for row in rows:
        if row.friction or row.grip:
            rough = True
            break
    for _ in range(passes):
        if (_relax_once(rows, vectors, True) if rough else _relax_once(rows, vectors, False)) < enough:
            break


@subroutine
def brace(rows: Array, vectors: Array, bounds: Any, axis: int, sign: float, root: int, close: Array) -> None:
    """Shock propagation: from a root outwards, each body gives way wholly to the one that holds it.

    This is what keeps a stack or a queue exact at any height and mass. `rows` lie mostly along the axis, in
    ascending order on it, and bodies are moved in the direction `sign`. `bounds` has the vectors before any
    impulse, and those of bodies at rest. Only a contact along the axis moves a body past rest, so a heap
    gains no energy. `close` is how near each body must be to be held.
    """
    (own, rest), held = bounds, np.zeros(len(vectors) >> 1, np.bool_)
    held[0] = root == JAMMING
    for step in range(len(rows)):
        row = rows[step if sign > 0 else len(rows) - 1 - step]
        normal = sign * (row.y if axis else row.x)
        lower, upper, share = (row.b, row.a, row.share_a) if normal > 0 else (row.a, row.b, row.share_b)
        if not upper or not (held[lower >> 1] or (root == SHOVING and share == 1 and row.flags & SHOVING)):
            continue
        if root == SHOVING and not share:
            continue
        at, normal = upper + axis, abs(normal)
        now, short = sign * vectors[at], -(along(row, vectors) + row.bias) / normal
        if short > 0:
            to = now + short if normal > ALIGNED else min(now + short, max(now, sign * rest[at]))
            row.impulse = max(row.impulse, 1e-30)
        elif (
            row.impulse > 0 and not held[upper >> 1]
        ):  # It was pushed too far, by an impulse that is out of date.
            to = max(
                now + short,
                min(now, sign * own[at]),
                -np.inf if normal > ALIGNED else min(now, sign * rest[at]),
            )
        else:
            to = now
        vectors[at] = sign * to
        held[upper >> 1] |= short - (to - now) >= -close[upper >> 1]
