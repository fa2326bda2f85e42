"""Moves the movers that have no wall near, most of them several at a time. `wall_kernels` moves the rest."""

import math
from typing import Any

import numpy as np

from cellengine.addons.collision.hulls import BOX_SHAPE
from cellengine.addons.navigation.terrain import Place
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import bool_1d, f32_1d, f64_2d, i8_1d, i32_2d, i64_1d, u8_1d, u8_2d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import lowest_bit, prefetch
from cellengine.core.store.allocator import SLOT_MASK, block_bits
from cellengine.core.store.buffers import BLOCK
from cellengine.core.store.hierarchy_kernels import CHILD, NEXT

_BLOCK = 512
_LINE = 16
"""The numbers of 32 bits in a cache line."""
_ROUNDING = 2.0**-19
"""Several times the error of finding a tile in 32 bits, as a part of the grid's farthest coordinate."""
_ZERO, _HALF = np.float32(0), np.float32(0.5)


def new_room() -> tuple[Array, Array]:
    """A flag for each slot of a block, and the same flags eight at a time."""
    flags = np.zeros(_BLOCK, np.uint8)
    return flags, flags.view(np.int64)


def _carries_a_mover(flags: Array, first: int, nodes: tuple[Array, int, Array]) -> bool:
    """Whether a mover has another among its ancestors, so that the order of their moves matters."""
    (linked, bit, parents), known = nodes, 0
    for start in range(0, len(flags), 4 * _BLOCK):
        stop, bits = min(start + 4 * _BLOCK, len(flags)), np.uint8(0)
        for i in range(start, stop):
            bits = np.uint8(bits | linked[first + i])
        for i in range(start, stop if bits & bit else start):
            parent = parents[first + i] & SLOT_MASK if flags[i] and linked[first + i] & bit else 0
            if parent and parent != known:
                known = parent
                while parent:
                    if 0 <= parent - first < len(flags) and flags[parent - first]:
                        return True
                    parent = parents[parent] & SLOT_MASK if linked[parent] & bit else 0
    return False


def _axis(corner: float, size: float, tiles: int, skin: float) -> tuple[Any, Any, Any, Any]:
    """Where the border starts, the tiles to a unit, the margin round a body, and the last tile."""
    margin = 2 * skin + (abs(corner) + size * tiles) * _ROUNDING
    scale = 1 / size if 1e-30 < size < 1e30 else math.nan
    return np.float32(corner - size), np.float32(scale), np.float32(margin), np.float32(tiles - 1)


@kernel(inline=True)
def _span(start: Any, end: Any, half: Any, axis: tuple[Any, Any, Any, Any]) -> tuple[Any, Any]:
    """The first tile that a move may touch on one axis, and how many more. Outside lies the border."""
    corner, scale, margin, last = axis
    reach = half + margin if half >= 0 else np.float32(math.nan)
    low, high = (min(end, start) - corner - reach) * scale, (max(end, start) - corner + reach) * scale
    low, high = low if low > 0 else _ZERO, high if high > 0 else _ZERO
    first = np.int32(min(low, last))
    return first, np.int32(np.int32(min(high, last)) - first)


@kernel(inline=True)
def _keep(chosen: Array, new: Array, column: Array) -> None:
    """Blended by bits, since LLVM would make a choice a masked store, which some processors do slowly."""
    source, target = new.view(np.int32), column.view(np.int32)
    for i in range(len(chosen)):
        target[i] ^= (target[i] ^ source[i]) & -np.int32(chosen[i])


@kernel(inline=True)
def _list_flagged(eights: Array, base: int, slots: Array, count: int) -> int:
    """Append the slots that a block's flags choose, given eight at a time. Returns the new count."""
    for start in range(0, _BLOCK, BLOCK):
        bits = block_bits(eights, start)
        while bits:
            slots[count] = base + start + lowest_bit(bits)
            count, bits = count + 1, bits & (bits - 1)
    return count


@kernel
def glide(
    padded: u8_2d,
    place: Place,
    skin: float,
    dt: float,
    flags: bool_1d,
    first: int,
    motions: tuple[f32_1d, f32_1d, f32_1d, f32_1d, f32_1d, bool_1d],
    colliders: tuple[u8_1d, int, u8_1d, f32_1d, f32_1d, f32_1d],
    nodes: tuple[u8_1d, int, i64_1d],
    links: i32_2d,
    rest: i64_1d,
    room: tuple[u8_1d, i64_1d],
) -> int:
    """Do as `coast` does, for the plain movers whose moves lie within four open tiles.

    `flags` says which slots from `first` on are movers, and every column must reach them all. `rest` gets the
    slots of the others, and the result is their number, or -1 if nothing was done. `room` is from `new_room`.
    """
    if _carries_a_mover(flags, first, nodes):
        return -1
    (xs, ys, speeds_x, speeds_y, speeds_z, touching), (stays, eights) = motions, room
    sized, shapes, radii, widths, heights = (
        colliders[0],
        colliders[2],
        colliders[3],
        colliders[4],
        colliders[5],
    )
    sized_bit, linked, linked_bit = np.uint8(colliders[1]), nodes[0], np.uint8(nodes[1])
    tiles, stride, count = padded.ravel(), np.int32(padded.shape[1]), 0
    across = _axis(place[0], place[2], padded.shape[1], skin)
    down = _axis(place[1], place[3], padded.shape[0], skin)
    to_x, to_y = np.empty(_BLOCK, np.float32), np.empty(_BLOCK, np.float32)
    upper, lower, steps = np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32), np.empty(_BLOCK, np.int32)
    blocked, moves = np.empty(_BLOCK, np.uint8), np.empty(_BLOCK, np.uint8)
    for start in range(0, len(flags), _BLOCK):
        size, base, used = min(_BLOCK, len(flags) - start), first + start, False
        for i in range(size):
            used |= flags[start + i]
        if not used:
            continue
        for i in range(size):
            slot = base + i
            to_x[i], to_y[i] = xs[slot] + speeds_x[slot] * dt, ys[slot] + speeds_y[slot] * dt
        for i in range(size):
            slot = base + i
            box, half_x, half_y, radius = (
                shapes[slot],
                widths[slot] * _HALF,
                heights[slot] * _HALF,
                radii[slot],
            )
            has_size = sized[slot] & sized_bit != 0
            half_x, half_y = half_x if box else radius, half_y if box else radius
            column, columns = _span(xs[slot], to_x[i], half_x if has_size else _ZERO, across)
            row, rows = _span(ys[slot], to_y[i], half_y if has_size else _ZERO, down)
            # A mask, since a choice would become a masked store. Tile 0 is of the border, so it blocks.
            small = np.int32(-np.int32((np.uint32(columns | rows) <= 1) & ~(has_size & (box > BOX_SHAPE))))
            upper[i] = np.int32(row * stride + column) & small
            lower[i], steps[i] = np.int32((row + rows) * stride + column) & small, columns & small
        for line in range(0, size, _LINE):
            # This loop needs none of the columns, so the next block's can arrive meanwhile.
            for values in xs, ys, speeds_x, speeds_y, speeds_z, radii, widths, heights:
                prefetch(values, base + _BLOCK + line)
            for i in range(line, min(line + _LINE, size)):
                above, below, step = upper[i], lower[i], steps[i]
                blocked[i] = tiles[above] | tiles[above + step] | tiles[below] | tiles[below + step]
        for i in range(size):
            slot = base + i
            plain = (linked[slot] & linked_bit == 0) & (speeds_z[slot] == 0) & ~touching[slot]
            moves[i] = flags[start + i] & plain & (blocked[i] == 0)
        for i in range(size if len(links) else 0):
            moves[i] &= links[base + i, CHILD] == 0
        _keep(moves[:size], to_x, xs[base:])
        _keep(moves[:size], to_y, ys[base:])
        for i in range(size):
            stays[i] = flags[start + i] ^ moves[i]
        stays[size:] = 0
        count = _list_flagged(eights, base, rest, count)
    return count


@kernel(inline=True)
def _is_clear(padded: Array, left: int, right: int, top: int, bottom: int) -> bool:
    """Whether no tile of a rectangle blocks. Both ends are in it."""
    if padded[top, left] | padded[top, right] | padded[bottom, left] | padded[bottom, right]:
        return False
    if (right - left) | (bottom - top) > 1:
        for row in range(top, bottom + 1):
            if padded[row, left : right + 1].any():
                return False
    return True


@kernel
def coast(
    padded: u8_2d,
    place: Place,
    skin: float,
    lattice: tuple[int, int],
    dt: float,
    slots: i64_1d,
    transforms: tuple[u8_1d, int, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d],
    velocities: tuple[f32_1d, f32_1d, f32_1d],
    colliders: tuple[u8_1d, int, u8_1d, f32_1d, f32_1d, f32_1d],
    movers: tuple[u8_1d, bool_1d, i8_1d, i8_1d],
    nodes: tuple[u8_1d, int, i64_1d],
    links: i32_2d,
    near: f64_2d,
) -> tuple[int, int, bool]:
    """Move the entities that have no wall near, which with no tiles is all. It calls nothing, to stay quick.

    Each tuple is a cell's columns, after its word and bit if an entity may lack it. `near` gets a row for
    each of the others: its slot, its parent's place, and its size. `lattice` is whether the tiles are upright
    rectangles, and whether they repeat. Returns how many rows, a slot that has a rotated or scaled ancestor
    or 0, and whether any may have another shape than its size says.
    """
    placed, placed_bit, xs, ys, zs, turns, scales_x, scales_y = transforms
    (speeds_x, speeds_y, speeds_z), (_, touching, normals_x, normals_y) = velocities, movers
    sized, sized_bit, shapes, radii, widths, heights = colliders
    linked, linked_bit, parents = nodes
    count, known, from_x, from_y, left, top, any_shaped = 0, 0, 0.0, 0.0, place[0], place[1], False
    across, down = 1 / place[2], 1 / place[3]
    width, height = padded.shape[1] + 1.0, padded.shape[0] + 1.0 if len(padded) else 0.0
    edge = 1.0 * lattice[1] if lattice[0] else math.inf
    for i in range(len(slots)):
        slot = slots[i]
        parent = parents[slot] & SLOT_MASK if linked[slot] & linked_bit else 0
        if parent != known and height:
            known, from_x, from_y = parent, 0.0, 0.0
            while parent:
                if placed[parent] & placed_bit:
                    if turns[parent] != 0 or scales_x[parent] != 1 or scales_y[parent] != 1:
                        return count, slots[i], False
                    from_x, from_y = from_x + xs[parent], from_y + ys[parent]
                parent = parents[parent] & SLOT_MASK if linked[parent] & linked_bit else 0
            left, top = place[0] - from_x, place[1] - from_y
        half_x = half_y = radius = 0.0
        shaped, child = False, 1 * links[slot, CHILD] if len(links) else 0
        while child and not shaped:
            shaped, child = sized[child] & sized_bit != 0 or links[child, CHILD] != 0, 1 * links[child, NEXT]
        if sized[slot] & sized_bit:
            shaped |= shapes[slot] > BOX_SHAPE
            if shapes[slot]:
                half_x, half_y = widths[slot] * 0.5, heights[slot] * 0.5
            else:
                radius = radii[slot] * 1.0
        if speeds_z[slot]:
            zs[slot] += speeds_z[slot] * dt
        x, y = xs[slot] + speeds_x[slot] * dt, ys[slot] + speeds_y[slot] * dt
        wide, high = half_x + radius + 2 * skin, half_y + radius + 2 * skin
        x0, x1 = (min(x, xs[slot]) - left - wide) * across + 1, (max(x, xs[slot]) - left + wide) * across + 2
        y0, y1 = (min(y, ys[slot]) - top - high) * down + 1, (max(y, ys[slot]) - top + high) * down + 2
        if edge <= x0 <= x1 < width - edge and edge <= y0 <= y1 < height - edge and not shaped:
            clear = _is_clear(padded, int(x0), int(x1) - 1, int(y0), int(y1) - 1)
        else:
            clear = not height
        if clear:
            xs[slot], ys[slot] = x, y
            if touching[slot]:
                touching[slot], normals_x[slot], normals_y[slot] = False, 0, 0
        else:
            near[count, 0], near[count, 1], near[count, 2] = slots[i], from_x, from_y
            near[count, 3], near[count, 4], near[count, 5] = half_x, half_y, radius
            count, any_shaped = count + 1, any_shaped or shaped
    return count, 0, any_shaped
