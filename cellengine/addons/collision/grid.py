"""The spatial hash: finds which discs of one set overlap discs of another, or of the same.

A disc is a row of x, y, radius and its owner's number; a probe whose radius is NaN meets nothing.
Discs are split into levels by size, so that a huge one does not coarsen the cells of the rest, and each level
is sorted by the cell of its centres. Cells are numbered along their rows, so the neighbours in one row are
one run of memory. Where there would be far more cells than discs the numbers wrap round, and a pair may then
be found twice.
"""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from typing import Annotated, Any, NamedTuple, TypeAlias

import numpy as np

from cellengine.addons.collision.lanes import LANES, overlaps
from cellengine.addons.collision.shapes import LOW
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import f32_1d, f32_2d, i32_1d, i64_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.draw.scratch import Scratch

TINY = 1e-44
_FINEST = 2.0**-20
_FARTHEST = 2.0**60
_SLACK = 1 + 2.0**-30
_BATCH = 512
_LOWEST_BIT = sum(((bits & -bits).bit_length() - 1) << 2 * bits for bits in range(1, 16))
"""For each four-bit number, the position of its lowest set bit, packed two bits to an entry."""

Probe = tuple[float, float, float, int]
_DiscRecords: TypeAlias = Annotated[Array, np.dtype([("parts", np.float32, 4)]), 1]


class Level(NamedTuple):
    """Cell `c` has the discs from `starts[c]` up to `starts[c + 1]`, which lie end to end in a flat array.

    Bounds are in cells, are inclusive, and take in a margin of empty ones.
    """

    discs: f32_1d
    starts: u32_1d
    reach: float
    scale: float
    left: int
    top: int
    right: int
    bottom: int
    stride: int
    wrap: int
    exact_cells: bool
    """Whether cell numbers neither wrap nor suffer from rounding, so that two runs hold all neighbours."""


@cache
def _record(precision: Any) -> Any:
    return np.dtype([("parts", precision, 4)])


@cache
def rounding(precision: Any) -> float:
    """To allow for rounding, enlarge a disc by this fraction of its radius and coordinates, plus TINY."""
    return 4 * float(np.finfo(precision).eps)


def build(discs: Array, scratch: Scratch, probe: float = 0.0) -> list[Level]:
    """Levels, from the smallest discs up. `probe` is the usual radius of what will be looked for."""
    if not len(discs):
        return []
    least, most, *bounds = _extremes(discs.ravel())
    finest = max(probe, _FINEST)
    if most <= 2 * max(least, finest):
        return [_level(discs, scratch, probe, most, *bounds)]
    ordered = scratch.array(len(discs), discs.dtype, (4,))
    ends = _sort_by_size(discs.ravel(), max(least, finest), ordered.ravel()).tolist()
    parts = [ordered[start:stop] for start, stop in pairwise([0, *ends])]
    return [_level(part, scratch, probe, *_extremes(part.ravel())[1:]) for part in parts]


def _level(discs: Array, scratch: Scratch, probe: float, reach: float, *bounds: float) -> Level:
    count = len(discs)
    scale = 1 / (min(max(2 * (reach + probe), _FINEST), 1e300) * (_SLACK * _SLACK) * (_SLACK * _SLACK))
    left, top, right, bottom = _cells_round(*bounds, scale)
    stride, wrap = right - left + 1, -1
    size = stride * (bottom - top + 1)
    if size > 4 * count + 16384:
        # Rows that start a golden section of the table apart spread evenly over it.
        size = 1 << (2 * count + 64).bit_length()
        stride, wrap = int(size * 0.6180339887) | 1, size - 1
    # `overlaps` reads a little past the last disc.
    ordered, starts = (
        scratch.array(4 * (count + LANES), discs.dtype)[: 4 * count],
        scratch.array(size + 1, np.uint32),
    )
    exact_cells = wrap < 0 and max(-left, -top, right, bottom) < 2**19
    level = Level(ordered, starts, reach, scale, left, top, right, bottom, stride, wrap, exact_cells)
    starts.fill(0)
    flat, record = discs.ravel(), _record(discs.dtype)
    cells, order = scratch.array(count, np.uint32), scratch.array(count, np.uint32)
    _sort(flat, level, cells, order, np.frombuffer(flat, record), np.frombuffer(ordered, record))
    return level


@kernel
def usual_radius(probes: f32_2d) -> float:
    """The largest radius in a sample of the probes, ignoring any that is over twice the median."""
    radii, count = np.empty(64), 0
    for i in range(0, len(probes), len(probes) // 64 + 1):
        radii[count] = probes[i, 2]
        count += probes[i, 2] >= 0
    radii[:count].sort()
    last = count - 1
    while last > count // 2 and radii[last] / 2 > radii[count // 2]:
        last -= 1
    return radii[last] * 1.01 if count else 0.0


def meet(levels: list[Level], probes: Array, scratch: Scratch) -> Iterator[Array]:
    """Batches of `probe's number << 32 | disc's number`. Each is good until the next is asked for."""
    for level in levels if len(probes) else ():
        yield from _batches(level, probes.ravel(), scratch, own=False)


def meet_each_other(levels: list[Level], scratch: Scratch) -> Iterator[Array]:
    """Like `meet`, among the discs themselves. A pair comes either way round, and a disc may meet itself."""
    for rank, level in enumerate(levels):
        yield from _batches(level, level.discs, scratch, own=True)
        yield from meet(levels[rank + 1 :], level.discs, scratch)


def _batches(level: Level, probes: Array, scratch: Scratch, *, own: bool) -> Iterator[Array]:
    near = scratch.array(3 * (len(level.discs) // 4) + _BATCH + 16, np.int64)
    found = scratch.array(len(level.discs) // 4 + 32768, np.int64)
    cells, done = scratch.array(_BATCH // 4, np.int32), 0
    while 4 * done < len(probes):
        done, count = _join(level, probes, done, own, cells, near, found)
        yield found[:count]


@kernel(thorough=True)
def _extremes(discs: f32_1d) -> tuple[float, ...]:
    """The least and greatest radius, and the left, top, right and bottom of the centres."""
    least = left = top = math.inf
    most = right = bottom = -math.inf
    for i in range(len(discs) // 4):
        x, y, radius, _ = _disc(discs, i)
        least, left, top = min(least, radius), min(left, x), min(top, y)
        most, right, bottom = max(most, radius), max(right, x), max(bottom, y)
    return least, most, left, top, right, bottom


@kernel
def _sort_by_size(discs: f32_1d, smallest: float, ordered: f32_1d) -> Array:
    """Copy the discs in groups, each for radii up to twice the last one's. Returns where each group ends."""
    ranks, places = np.empty(len(discs) // 4, np.uint8), np.zeros(257, np.int64)
    for i in range(len(ranks)):
        # The exponent of the float just below.
        exponent = int(np.float64(discs[4 * i + 2] / smallest).view(np.int64) - 1 >> 52) - 1023
        ranks[i] = min(max(exponent, 0), 255)
    for each in ranks:
        places[each + 1] += 1
    ends, groups = np.empty(256, np.int64), 0
    for rank in range(256):
        ends[groups] = places[rank] + places[rank + 1]
        places[rank + 1], groups = ends[groups], groups + (places[rank + 1] > 0)
    for i, each in enumerate(ranks):
        at = 4 * places[each]
        places[each] += 1
        ordered[at], ordered[at + 1], ordered[at + 2], ordered[at + 3] = _four(discs, 4 * i)
    return ends[:groups]


@kernel(inline=True)
def _cell(at: float, scale: float) -> int:
    return int(np.floor(min(max(at * scale, -_FARTHEST), _FARTHEST)))


@kernel
def _cells_round(left: float, top: float, right: float, bottom: float, scale: float) -> tuple[int, ...]:
    return _cell(left, scale) - 2, _cell(top, scale) - 2, _cell(right, scale) + 2, _cell(bottom, scale) + 2


@kernel(inline=True)
def _four(array: Array, i: int) -> tuple[Any, Any, Any, Any]:
    return array[i], array[i + 1], array[i + 2], array[i + 3]


@kernel(inline=True)
def _claim(starts: Array, cell: int) -> Any:
    place = starts[cell] = starts[cell] - 1
    return place


@kernel
def _sort(
    discs: f32_1d, level: Level, cells: u32_1d, order: u32_1d, whole: _DiscRecords, ordered: _DiscRecords
) -> None:
    """`whole` and `ordered` are the discs before and after, as records that are copied in one piece."""
    starts = level.starts
    for i in range(len(cells)):
        column, row = _cell(discs[4 * i], level.scale), _cell(discs[4 * i + 1], level.scale)
        cells[i] = ((row - level.top) * level.stride + column - level.left) & level.wrap
    # Four are read before any is written, and each loop has one step that misses the cache: see `_join`.
    fours = len(cells) // 4 * 4
    for i in range(0, fours, 4):
        a, b, c, d = _four(cells, i)
        starts[a] += 1
        starts[b] += 1
        starts[c] += 1
        starts[d] += 1
    for i in range(fours, len(cells)):
        starts[cells[i]] += 1
    total = 0
    for cell in range(len(starts)):
        total += starts[cell]
        starts[cell] = total
    for i in range(0, fours, 4):
        a, b, c, d = _four(cells, i)
        places = _claim(starts, a), _claim(starts, b), _claim(starts, c), _claim(starts, d)
        cells[i], cells[i + 1], cells[i + 2], cells[i + 3] = places
    for i in range(fours, len(cells)):
        cells[i] = _claim(starts, cells[i])
    for i in range(len(cells)):
        order[cells[i]] = i
    for i in range(len(cells)):
        ordered[i] = whole[order[i]]


@kernel(inline=True)
def _disc(discs: Array, i: int) -> tuple[float, float, float, float]:
    x, y, radius, number = _four(discs, 4 * i)
    return 1.0 * x, 1.0 * y, 1.0 * radius, 1.0 * number


@kernel(inline=True)
def _test(discs: Array, first: int, stop: int, probe: Probe, near: Array, listed: int) -> int:
    """Test a run of discs, LANES at a time, and list each as `probe << 36 | first disc << 4 | hits`."""
    x, y, radius, number = probe
    at = first
    while True:
        bits = overlaps(discs, at, x, y, radius) & (1 << min(stop - at, LANES)) - 1
        near[listed] = number << 36 | at << 4 | bits
        listed += 1
        at += LANES
        if at >= stop:
            return listed


@kernel(inline=True)
def _test_any(level: Level, probe: Probe, own: int, near: Array, listed: int) -> int:
    """`_test` for all that is near a probe of any size. `own` is its place among these discs, or -1."""
    discs, starts, scale, before, seen = level.discs, level.starts, level.scale, listed, 0
    x, y, radius, _ = probe
    reach, total, size = (radius + level.reach) * _SLACK, len(discs) // 4, len(starts) - 1
    left, right = max(_cell(x - reach, scale), level.left), min(_cell(x + reach, scale), level.right)
    top = max(_cell(y if own >= 0 else y - reach, scale), level.top)
    bottom = min(_cell(y + reach, scale), level.bottom)
    if left > right or top > bottom:
        return listed
    if bottom - top <= total + 2 and right - left < size:
        for row in range(top, bottom + 1):
            mine = own >= 0 and row == top
            column = _cell(x, scale) if mine else left
            cell = ((row - level.top) * level.stride + column - level.left) & level.wrap
            end = cell + right - column + 1
            first = own + 1 if mine else starts[cell]
            stop, wrapped = starts[min(end, size)], starts[max(end - size, 0)]
            seen += stop - first + wrapped
            if seen > total:
                break
            listed = _test(discs, first, stop, probe, near, listed)
            if wrapped:
                listed = _test(discs, 0, wrapped, probe, near, listed)
        if seen <= total:
            return listed
    return int(_test(discs, 0, total, probe, near, before))


@kernel(inline=True)
def _keep(near: Array, kept: int, entry: int) -> int:
    near[kept] = entry
    return kept + (entry & 15 != 0)


@kernel(inline=True)
def _compact_hits(near: Array, listed: int) -> int:
    """Move the entries that still have a hit to the front, and return how many there are."""
    kept = 0
    for ahead in range(4):
        near[listed + ahead] = 0
    for k in range(0, listed, 4):
        a, b, c, d = _four(near, k)
        kept = _keep(near, _keep(near, _keep(near, _keep(near, kept, a), b), c), d)
    return kept


@kernel(inline=True)
def _locate(level: Level, probes: Array, own: bool, cells: Array) -> None:
    """The cell where each probe's two runs start, or -1 if two runs will not do. This loop vectorises."""
    left, top, scale = float(level.left), float(level.top), level.scale
    columns, rows = float(level.right - level.left - 1), float(level.bottom - level.top - 1)
    for i in range(len(probes) // 4):
        x, y, radius = probes[4 * i], probes[4 * i + 1], probes[4 * i + 2]
        reach = 0.0 if own else (radius + level.reach) * _SLACK
        column = min(max(np.floor((x - reach) * scale) - left, 0.0), columns)
        row = min(max(np.floor((y - reach) * scale) - top, 0.0), rows)
        cell = row * level.stride + column if reach * scale < 0.5 / _SLACK else -1.0
        cells[i] = np.int32((cell if radius >= 0 else 0.0) if level.exact_cells else -1.0)


@kernel
def _join(
    level: Level, probes: f32_1d, i: int, own: bool, cells: i32_1d, near: i64_1d, found: i64_1d
) -> tuple[int, int]:
    """Go on from probe `i` until `found` may fill. Returns the next probe, and how many were found.

    Hits are first listed and then turned into pairs, with hardly a branch that depends on the data: with
    about one disc to a cell, mispredicted branches would otherwise be most of the cost. No store's address
    waits for a long calculation either, since on some processors later loads would wait too.
    """
    discs, starts, count = level.discs, level.starts, 0
    # From a cell, the first run ends 2 cells on. The second is in the next row, and is 3 cells among its own.
    below, beyond = (level.stride - 1 if own else level.stride), level.stride + 2
    while 4 * i < len(probes) and count + len(discs) // 4 + 8 + LANES * _BATCH <= len(found):
        listed, base, last = 0, i, min(i + len(cells), len(probes) // 4)
        _locate(level, probes[4 * i : 4 * last], own, cells)
        while i < last and listed < _BATCH:
            x, y, radius, _ = _disc(probes, i)
            probe, cell = (x, y, radius, i - base), cells[i - base]
            if cell >= 0:
                first = i + 1 if own else starts[cell]
                listed = _test(discs, first, starts[cell + 2], probe, near, listed)
                first, stop = starts[cell + below], starts[cell + beyond]
                listed = _test(discs, first, stop, probe, near, listed)
            elif radius >= 0:
                listed = _test_any(level, probe, i if own else -1, near, listed)
            i += 1
        listed = _compact_hits(near, listed)
        while listed:
            # Each round writes out the lowest hit of every entry, and keeps the entries that have more.
            for k in range(listed):
                entry = near[k]
                a, b = base + (entry >> 36), (entry >> 4 & LOW) + (_LOWEST_BIT >> 2 * (entry & 15) & 3)
                numbers = np.int64(probes[4 * a + 3]), np.int64(discs[4 * b + 3])
                found[count + k] = numbers[0] << 32 | numbers[1]
                near[k] = entry & (entry - 1)
            count, listed = count + listed, _compact_hits(near, listed)
    return i, count
