"""Answers one query in a space that wraps, by asking `search.answer` about each copy of it that may matter.

The index holds every collider's centre inside the space, so a query is moved by whole periods to meet them.
"""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.geometry import INF
from cellengine.addons.collision.index.linking import call_kernel, subroutine
from cellengine.addons.collision.index.search import bring_up_to_date
from cellengine.addons.collision.index.state import State, part, reserve, state_at
from cellengine.addons.collision.narrow import CIRCLE, NEAREST, RAY, RECTANGLE, Four, widened
from cellengine.compiler.native.function import kernel
from cellengine.core.store.wrapping import wrapped
from cellengine.core.store.write_log import ALL

MOST_LAPS = 1024
"""A ray that has gone round this often without a hit is taken to miss."""
_MOST_PERIODS = 8.0


@kernel(inline=True)
def _follow_size(state: State) -> None:
    left, top = part(state, "given_left")[0], part(state, "given_top")[0]
    width, height = part(state, "given_width")[0], part(state, "given_height")[0]
    if (left, top, width, height) != (
        state.space_left,
        state.space_top,
        state.space_width,
        state.space_height,
    ):
        state.space_left, state.space_top, state.space_width, state.space_height = left, top, width, height
        state.node_seen -= ALL


@kernel(inline=True)
def _laps(low: float, high: float, start: float, period: float, reach: float) -> tuple[int, int]:
    """The least and most periods to add to an interval for it to come within `reach` of the space."""
    if not period > 0:
        return 0, 0
    reach = widened(reach + (abs(start) + period) * 2.0**-40)
    most = min(2 + reach / period, _MOST_PERIODS)
    first, last = (start - reach - high) / period, (start + period + reach - low) / period
    return int(np.ceil(max(first, -most))), int(np.floor(min(last, most)))


@kernel(inline=True)
def _copies(state: State, bounds: Four) -> tuple[int, int, int, int]:
    left, right = _laps(bounds[0], bounds[2], state.space_left, state.space_width, state.largest)
    top, bottom = _laps(bounds[1], bounds[3], state.space_top, state.space_height, state.largest)
    return left, top, right, bottom


@kernel(inline=True)
def _ask_copy(address: int, kind: int, asked: Four, across: int, down: int, mask: int, ignore: int) -> int:
    state = state_at(address)
    (a, b, c, d), x, y = asked, across * state.space_width, down * state.space_height
    if kind in (RECTANGLE, RAY):
        c, d = c + x, d + y
    return int(
        call_kernel(state.plain_entry, address, kind, a + x, b + y, c, d, mask, ignore, math.nan, math.nan)
    )


@kernel(inline=True)
def _merge(state: State, kept: int, count: int) -> int:
    """Add the answer in `ordered` to those in `merged`, keeping them in order and each once."""
    old, new, out, i, j, total = part(state, "merged"), part(state, "ordered"), part(state, "found"), 0, 0, 0
    while i < kept or j < count:
        ours, theirs = (old[i] if i < kept else 2**31), (new[j] if j < count else 2**31)
        out[total] = min(ours, theirs)
        i, j, total = i + (ours <= theirs), j + (theirs <= ours), total + 1
    for k in range(total):
        old[k] = out[k]
    return total


@kernel(inline=True)
def _all_copies(address: int, kind: int, asked: Four, bounds: Four, mask: int, ignore: int) -> int:
    state, kept = state_at(address), 0
    left, top, right, bottom = _copies(state, bounds)
    if left == right and top == bottom:
        return _ask_copy(address, kind, asked, left, top, mask, ignore)
    reserve(state, "merged", len(part(state, "layer")))
    for down in range(top, bottom + 1):
        for across in range(left, right + 1):
            count = _ask_copy(address, kind, asked, across, down, mask, ignore)
            kept = _merge(state, kept, count) if count else kept
    for k in range(kept):
        part(state, "ordered")[k] = part(state, "merged")[k]
    return kept


@kernel(inline=True)
def _best_copy(address: int, kind: int, asked: Four, mask: int, ignore: int) -> tuple[float, int]:
    """The lowest score and its slot. The normal of a ray's hit is left in the state."""
    state, (a, b, c, d) = state_at(address), asked
    winner = _ask_copy(address, kind, asked, 0, 0, mask, ignore)
    best, normal = (state.score if winner else INF), (state.normal_x, state.normal_y)
    if kind == NEAREST:
        c = min(c, best)
    bounds = (min(a, c), min(b, d), max(a, c), max(b, d)) if kind == RAY else (a - c, b - c, a + c, b + c)
    left, top, right, bottom = _copies(state, bounds)
    for down in range(top, bottom + 1):
        for across in range(left, right + 1):
            slot = _ask_copy(address, kind, (a, b, c, d), across, down, mask, ignore) if across or down else 0
            if slot and (state.score < best or (state.score == best and slot < winner)):
                best, winner, normal = state.score, slot, (state.normal_x, state.normal_y)
    state.normal_x, state.normal_y = normal
    return best, winner


@kernel(inline=True)
def _inside(state: State, x: float, y: float) -> tuple[float, float]:
    return wrapped(x, state.space_left, state.space_width), wrapped(y, state.space_top, state.space_height)


@kernel(inline=True)
def _ray(address: int, ray: Four, mask: int, ignore: int) -> int:
    """A long ray goes in pieces, none longer than the space."""
    state, (x, y, to_x, to_y) = state_at(address), ray
    dx, dy, width, height = to_x - x, to_y - y, state.space_width, state.space_height
    laps = max(abs(dx) / width if width > 0 else 0.0, abs(dy) / height if height > 0 else 0.0)
    pieces, winner = max(np.ceil(laps), 1.0), 0
    for piece in range(int(min(pieces, MOST_LAPS))):
        from_x, from_y = _inside(state, x + dx * piece / pieces, y + dy * piece / pieces)
        asked = from_x, from_y, from_x + dx / pieces, from_y + dy / pieces
        score, winner = _best_copy(address, RAY, asked, mask, ignore)
        if winner:
            fraction = (piece + score) / pieces
            to_x, to_y = x + fraction * dx, y + fraction * dy
            break
    state.hit_x, state.hit_y = _inside(state, to_x, to_y)
    state.hit_distance = np.sqrt((to_x - x) ** 2 + (to_y - y) ** 2)
    return winner


@kernel(inline=True)
def _span(a: float, b: float, start: float, period: float) -> tuple[float, float]:
    """An interval that starts in the space. One that goes all the way round is the space itself."""
    low, high = min(a, b), max(a, b)
    if not period > 0:
        return low, high
    if high - low >= period:
        return start, start + period
    moved = wrapped(low, start, period)
    return moved, high + (moved - low)


@subroutine
def answer(
    address: int, kind: Any, a: Any, b: Any, c: Any, d: Any, mask: Any, ignore: Any, next_x: Any, next_y: Any
) -> int:
    """As `search.answer`."""
    state = state_at(address)
    _follow_size(state)
    bring_up_to_date(state, mask)
    if kind == RECTANGLE:
        if a == a and b == b and c == c and d == d:
            (a, c), (b, d) = (
                _span(a, c, state.space_left, state.space_width),
                _span(b, d, state.space_top, state.space_height),
            )
            if abs(a) * (state.space_width > 0) != INF and abs(b) * (state.space_height > 0) != INF:
                return _all_copies(address, kind, (a, b, c, d), (a, b, c, d), mask, ignore)
    elif kind == RAY:
        if abs(c - a) + abs(d - b) < INF:
            return _ray(address, (a, b, c, d), mask, ignore)
    elif abs(a) + abs(b) < INF and c >= 0:
        a, b = _inside(state, a, b)
        if kind == CIRCLE:
            return _all_copies(address, kind, (a, b, c, d), (a - c, b - c, a + c, b + c), mask, ignore)
        return _best_copy(address, kind, (a, b, c, d), mask, ignore)[1]
    return _ask_copy(address, kind, (a, b, c, d), 0, 0, mask, ignore)
