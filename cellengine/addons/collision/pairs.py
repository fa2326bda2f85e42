"""Finds the pairs of colliders that meet."""

import math
from collections.abc import Iterable

import numpy as np

from cellengine.addons.collision import grid
from cellengine.addons.collision.convex import cast_convex, corner, hulls_touch
from cellengine.addons.collision.geometry import INF, cast, gap_squared, slab
from cellengine.addons.collision.seam import across_seam
from cellengine.addons.collision.shapes import (
    LOW,
    Colliders,
    Shapes,
    StoredShapes,
    bounds_of,
    convex_of,
    is_hull,
    is_real,
    joint_size,
    offset,
    size,
)
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d, f64_1d, i64_1d, i64_2d, u8_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.draw.scratch import Scratch

SKIPPED, INDEXED, PROBING = range(3)
_KINDS = 64
_SOLID = 2**32
"""Added to the layer of a kind that is solid."""
_NO_FLAGS = np.zeros(0, np.bool_)
_BLOCK = 256
_MOST_LAPS = 64.0
_LARGEST = float(np.finfo(np.float32).max)


def overlapping(colliders: Colliders) -> Array:
    """Each pair of rows that overlap, once, in ascending order."""
    batches, exact = candidates(colliders)
    if not exact:
        # Long boxes have far more neighbours than overlaps, so those are never all held at once.
        batches = (batch[meeting_times(colliders.shapes, batch) <= 1] for batch in batches)
    return in_order(batches, colliders.scratch, 2 * len(colliders.ids))


def candidates(colliders: Colliders, solid: Array | None = None) -> tuple[Iterable[Array], bool]:
    """Batches of neighbours, and whether they are sure to overlap. Those of two `solid` may be left out."""
    shapes, scratch = colliders.stored, colliders.scratch
    roles, mixed = _roles(shapes, _NO_FLAGS if solid is None else solid, scratch)
    indexed, probing, plain = discs(colliders, roles)
    if any(shapes.period):
        indexed, probing, plain = (
            *(across_seam(each, shapes.period, scratch) for each in (indexed, probing)),
            False,
        )
    levels = grid.build(indexed, scratch, grid.usual_radius(probing) if len(probing) > len(indexed) else 0.0)
    batches = (grid.meet_each_other(levels, scratch), grid.meet(levels, probing, scratch))
    filtered = (
        batch[: _filter_pairs(batch, shapes.layer, shapes.mask, mixed)] for each in batches for batch in each
    )
    return filtered, plain


def in_order(batches: Iterable[Array], scratch: Scratch, expected: int = 0) -> Array:
    """All the pairs of some batches, each once, ascending."""
    pairs, count = scratch.array(expected, np.int64), 0
    for batch in batches:
        if count + len(batch) > len(pairs):
            pairs, earlier = scratch.array(2 * (count + len(batch)), np.int64), pairs[:count]
            pairs[:count] = earlier
        pairs[count : count + len(batch)] = batch
        count += len(batch)
    pairs[:count].sort()
    return pairs[: _drop_repeats(pairs[:count])]


def discs(colliders: Colliders, roles: Array) -> tuple[Array, Array, bool]:
    """Discs round the INDEXED rows and round the PROBING ones, and whether they are the colliders exactly."""
    out = colliders.scratch.array(len(roles), colliders.precision, (4,))
    plain = _enclose(colliders.stored, grid.rounding(out.dtype), out.ravel(), roles)
    if len(colliders.stored.hull_at):
        _enclose_hulls(colliders.shapes, grid.rounding(out.dtype), out.ravel())
    if np.count_nonzero(roles == INDEXED) == len(roles):
        return out, out[:0], plain
    chosen = colliders.scratch.array(len(roles) + 1, out.dtype, (4,))
    indexed, probing = _part(out.ravel(), roles, chosen.ravel())
    return chosen[:indexed], out[:probing], plain


def meeting_times(shapes: Shapes, pairs: Array) -> Array:
    """How far through their moves each pair first touches: 1 unless one is swept, and infinity for never."""
    times = np.empty(len(pairs))
    (_fill_any_times if len(shapes.hull_at) or any(shapes.period) else _fill_times)(shapes, pairs, times)
    return times


def as_ids(pairs: Array, ids: Array) -> Array:
    out = np.empty((len(pairs), 2), np.int64)
    _rows_to_ids(pairs, ids, out)
    return out


def _roles(shapes: Shapes, solid: Array, scratch: Scratch) -> tuple[Array, bool]:
    """What to do with each row, and whether layers can still keep a pair apart.

    The commonest kinds that cannot meet one another, such as bullets, are left out of the hash and only look
    into it. However they crowd, no pair of them is ever considered.
    """
    kinds, table = scratch.array(len(shapes.x), np.uint8), np.zeros((_KINDS + 1, 3), np.int64)
    count = _classify(shapes.present, solid, shapes.layer, shapes.mask, kinds, table)
    return kinds, _assign_roles(table, count, kinds)


@kernel
def _assign_roles(table: i64_2d, count: int, kinds: u8_1d) -> bool:
    """Replace each row's kind by its role. Returns whether any two kinds cannot meet."""
    overflowed = mixed = table[_KINDS, 2] != 0
    roles = np.full(256, INDEXED, np.uint8)
    for kind in reversed(table[:count, 2].copy().argsort()):
        partners = probing = False
        for other in range(count):
            meets = table[kind, 0] & table[other, 1] != 0 and table[kind, 1] & table[other, 0] != 0
            meets = meets and not table[kind, 0] & table[other, 0] & _SOLID
            mixed, partners = mixed or not meets, partners or meets
            probing = probing or (meets and (other == kind or roles[other] == PROBING))
        roles[kind] = SKIPPED if not (overflowed or partners) else INDEXED if probing else PROBING
    if not mixed:
        kinds[:] = INDEXED
    for i in range(len(kinds) if mixed else 0):
        kinds[i] = roles[kinds[i]]
    return bool(mixed)


@kernel
def _classify(
    present: bool_1d, solid: bool_1d, layer: u32_1d, mask: u32_1d, kinds: u8_1d, table: i64_2d
) -> int:
    """Number and count the distinct pairs of layer and mask. Those beyond the table share its last row."""
    count = 0
    for start in range(0, len(kinds), _BLOCK):
        # Neighbours are mostly alike, and a whole block is tested for that in a few instructions.
        stop, differences, members = min(start + _BLOCK, len(kinds)), np.uint32(0), np.uint32(0)
        for i in range(start, stop):
            differences = np.uint32(differences | (layer[i] ^ layer[start]) | (mask[i] ^ mask[start]))
            members = np.uint32(members + present[i])
        for i in range(start, stop if len(solid) else start):
            differences = np.uint32(differences | (solid[i] != solid[start]))
        kind = 0
        for i in range(start, stop if differences else start + 1):
            weight = np.uint32(present[i]) if differences else members
            bits = layer[i] + _SOLID * (len(solid) > 0 and solid[i])
            if weight and (kind >= count or table[kind, 0] != bits or table[kind, 1] != mask[i]):
                kind = 0
                while kind < count and (table[kind, 0] != bits or table[kind, 1] != mask[i]):
                    kind += 1
                if kind == count < _KINDS:
                    table[kind, 0], table[kind, 1] = bits, mask[i]
                    count += 1
            table[kind, 2] += weight
            kinds[i] = kind
        for i in range(start, start if differences else stop):
            kinds[i] = kind
    return count


@kernel(inline=True)
def _write_disc(shapes: Shapes, i: int, rounding: float, out: Array, place: int) -> bool:
    """Write a row's bounding disc, with no branches. Returns whether it is larger than the collider."""
    sweeping, narrow = len(shapes.dx) > 0, out.itemsize == 4
    half_x, half_y, radius = size(shapes, i)
    dx, dy = (shapes.dx[i], shapes.dy[i]) if sweeping else (0.0, 0.0)
    x, y = shapes.x[i] - 0.5 * dx, shapes.y[i] - 0.5 * dy
    across, down = half_x + 0.5 * abs(dx), half_y + 0.5 * abs(dy)
    radius += math.sqrt(across * across + down * down)
    rounded = (np.float32(x) != x) | (np.float32(y) != y) | (np.float32(radius) != radius)
    inexact: bool = sweeping | shapes.box[i] | (narrow & rounded)
    radius += (radius + abs(x) + abs(y)) * rounding + grid.TINY if inexact else 0.0
    fits = not (narrow & (max(abs(x), abs(y)) > _LARGEST))
    x, y, radius = (x, y, radius) if fits else (0.0, 0.0, INF)
    out[4 * place], out[4 * place + 1], out[4 * place + 2], out[4 * place + 3] = x, y, radius, i
    return inexact


@kernel
def _enclose(shapes: StoredShapes, rounding: float, out: f32_1d, roles: u8_1d) -> bool:
    """Write each row's disc, and mark invalid rows SKIPPED. Returns whether the discs are the colliders."""
    rough = 0
    for i in range(len(roles)):
        real, tall = is_real(shapes, i), shapes.z_height[i] != 0
        rough |= int(real & (_write_disc(shapes, i, rounding, out, i) | tall))
        roles[i] *= real
    return not rough


@kernel
def _enclose_hulls(shapes: Shapes, rounding: float, out: f32_1d) -> None:
    """Tighten the discs of polygons, which may lie far from their entities' places."""
    for i in range(len(shapes.hull_at)):
        if is_hull(shapes, i) and out[4 * i + 2] < INF:
            left, top, right, bottom = bounds_of(shapes, i)
            dx, dy = (shapes.dx[i], shapes.dy[i]) if len(shapes.dx) else (0.0, 0.0)
            x, y = shapes.x[i] + 0.5 * (left + right - dx), shapes.y[i] + 0.5 * (top + bottom - dy)
            hull, farthest = convex_of(shapes, i), 0.0
            for k in range(hull.count):
                across, down = corner(hull, k)
                farthest = max(farthest, (2 * across - left - right) ** 2 + (2 * down - top - bottom) ** 2)
            radius = hull.radius + 0.5 * (math.sqrt(farthest) + math.sqrt(dx * dx + dy * dy))
            if max(abs(x), abs(y)) < _LARGEST:
                out[4 * i], out[4 * i + 1] = x, y
                out[4 * i + 2] = radius + (radius + abs(x) + abs(y)) * rounding + grid.TINY


@kernel
def _part(discs: f32_1d, roles: u8_1d, indexed: f32_1d) -> tuple[int, int]:
    """Copy the INDEXED discs, and move the PROBING ones to the front. Returns the number of each."""
    copied = kept = 0
    for i, role in enumerate(roles):
        x, y, radius, row = discs[4 * i], discs[4 * i + 1], discs[4 * i + 2], discs[4 * i + 3]
        to, at = 4 * copied, 4 * kept
        indexed[to], indexed[to + 1], indexed[to + 2], indexed[to + 3] = x, y, radius, row
        discs[at], discs[at + 1], discs[at + 2], discs[at + 3] = x, y, radius, row
        copied, kept = copied + (role == INDEXED), kept + (role == PROBING)
    return copied, kept


@kernel(thorough=True)
def _filter_pairs(pairs: i64_1d, layer: u32_1d, mask: u32_1d, mixed: bool) -> int:
    """Put the lower row of each pair first, and keep those of two rows that accept each other."""
    count = alone = 0
    for k in range(len(pairs)):
        a, b = pairs[k] >> 32, pairs[k] & LOW
        pairs[k] = min(a, b) << 32 | max(a, b)
        alone += a == b
    if not (mixed or alone):
        return len(pairs)
    for k in range(len(pairs)):
        a, b = pairs[k] >> 32, pairs[k] & LOW
        keep = (a != b) & (layer[a] & mask[b] != 0) & (layer[b] & mask[a] != 0)
        pairs[count] = pairs[k]
        count += keep
    return count


@kernel
def _drop_repeats(pairs: i64_1d) -> int:
    repeats = 0
    for k in range(len(pairs) - 1):
        repeats += pairs[k] == pairs[k + 1]
    if not repeats:
        return len(pairs)
    count, last = 0, -1
    for k in range(len(pairs)):
        pair = pairs[count] = pairs[k]
        count += pair != last
        last = pair
    return count


@kernel(thorough=True)
def _rows_to_ids(pairs: i64_1d, ids: i64_1d, out: i64_2d) -> None:
    for k in range(len(pairs)):
        out[k, 0], out[k, 1] = ids[pairs[k] >> 32], ids[pairs[k] & LOW]


@kernel(inline=True)
def height_overlap(shapes: Shapes, a: int, b: int) -> tuple[float, float]:
    """The part of their moves, from 0 to 1, during which the heights of two colliders overlap."""
    if not (shapes.z_height[a] > 0 and shapes.z_height[b] > 0):
        return 0.0, 1.0
    dz = shapes.dz[a] - shapes.dz[b] if len(shapes.dz) else 0.0
    # Counted back from the end of the move, so that the end itself is judged exactly.
    late, early = slab(shapes.z[a] - shapes.z[b], -dz, -1.0 * shapes.z_height[a], 1.0 * shapes.z_height[b])
    return (max(1 - early, 0.0), min(1 - late, 1.0)) if late <= early else (1.0, 0.0)


@kernel(inline=True)
def _box_time(shapes: Shapes, a: int, b: int, x: float, y: float) -> float:
    """When two circles or boxes that end so far apart first touch."""
    half_x, half_y, radius = joint_size(shapes, a, b)
    first, last = height_overlap(shapes, a, b)
    time = 1.0 if first <= last == 1 and gap_squared(x, y, half_x, half_y) <= radius * radius else INF
    if len(shapes.dx) and first <= last:
        dx, dy, span = shapes.dx[a] - shapes.dx[b], shapes.dy[a] - shapes.dy[b], last - first
        if dx != 0 or dy != 0 or span < 1:
            x, y = x - (1 - first) * dx, y - (1 - first) * dy
            part = cast(x, y, span * dx, span * dy, half_x, half_y, radius)
            if part <= 1:
                time = min(time, first + span * part)
    return time


def _time(shapes: Shapes, a: int, b: int, x: float, y: float) -> float:
    """`_box_time`, for any shapes."""
    if not (is_hull(shapes, a) or is_hull(shapes, b)):
        return _box_time(shapes, a, b, x, y)
    ours, theirs, (first, last) = convex_of(shapes, a), convex_of(shapes, b), height_overlap(shapes, a, b)
    touch = first <= last == 1 and hulls_touch(ours, theirs, x, y)
    time = 1.0 if touch else INF
    if len(shapes.dx) and first <= last:
        dx, dy, span = shapes.dx[a] - shapes.dx[b], shapes.dy[a] - shapes.dy[b], last - first
        if dx != 0 or dy != 0 or span < 1:
            x, y = x - (1 - first) * dx, y - (1 - first) * dy
            part = cast_convex(ours, theirs, x, y, span * dx, span * dy)[0]
            if part <= 1:
                time = min(time, first + span * part)
    return time


@kernel(inline=True)
def _passed(apart: float, move: float, low: float, high: float, period: float) -> tuple[int, int]:
    """The first and last number of periods to add to an offset, for two bounds to overlap during a move."""
    if not period > 0:
        return 0, 0
    first, last = (min(move, 0.0) - apart - high) / period, (max(move, 0.0) - apart - low) / period
    return int(np.ceil(max(first - 1e-9, -_MOST_LAPS))), int(np.floor(min(last + 1e-9, _MOST_LAPS)))


def meeting(shapes: Shapes, a: int, b: int) -> tuple[float, float, float]:
    """When two colliders first touch, and the final `offset` from the copy of `b` that is met."""
    (x, y), (width, height) = offset(shapes, a, b), shapes.period
    best = _time(shapes, a, b, x, y), x, y
    dx, dy = (shapes.dx[a] - shapes.dx[b], shapes.dy[a] - shapes.dy[b]) if len(shapes.dx) else (0.0, 0.0)
    if width + height > 0 and (dx != 0 or dy != 0):
        ours, theirs = bounds_of(shapes, a), bounds_of(shapes, b)
        left, right = _passed(x, dx, ours[0] - theirs[2], ours[2] - theirs[0], width)
        top, bottom = _passed(y, dy, ours[1] - theirs[3], ours[3] - theirs[1], height)
        for down in range(top, bottom + 1):
            for across in range(left, right + 1):
                at_x, at_y = x + across * width, y + down * height
                time = _time(shapes, a, b, at_x, at_y) if across or down else INF
                if time < best[0]:
                    best = time, at_x, at_y
    return best


@kernel
def _fill_times(shapes: Shapes, pairs: i64_1d, times: f64_1d) -> None:
    for k in range(len(pairs)):
        a, b = pairs[k] >> 32, pairs[k] & LOW
        times[k] = _box_time(shapes, a, b, shapes.x[a] - shapes.x[b], shapes.y[a] - shapes.y[b])


@kernel
def _fill_any_times(shapes: Shapes, pairs: i64_1d, times: f64_1d) -> None:
    for k in range(len(pairs)):
        times[k] = meeting(shapes, pairs[k] >> 32, pairs[k] & LOW)[0]
