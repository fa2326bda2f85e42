"""The native loops of drawing. A column has a row for each sprite, or one row for all of them."""

import math

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import (
    f32_1d,
    f32_2d,
    f32_3d,
    f64_1d,
    f64_2d,
    f64_3d,
    i16_1d,
    i32_1d,
    i64_1d,
    u8_1d,
    u8_2d,
    u32_1d,
    u64_1d,
)
from cellengine.compiler.native.function import kernel

UNSEEN, SEEN, UNDECIDED = range(3)
_VECTOR = 32


@kernel(thorough=True)
def is_uniform(rows: u8_2d) -> bool:
    """Whether all the rows of a two-dimensional array of bytes are the same."""
    width, flat = rows.shape[1], rows.reshape(-1)
    # The inner loop has no exit, so that it is vectorised.
    for start in range(0, len(flat) - width, 2048):
        ahead = flat[start + width : start + width + 2048]
        behind, differs = flat[start:], False
        for i in range(len(ahead)):
            differs |= ahead[i] != behind[i]
        if differs:
            return False
    return True


@kernel(thorough=True)
def combine(x: f32_1d, y: f32_1d, z: f32_1d, a: float, b: float, c: float, out: f32_1d) -> None:
    """`a * x + b * y + c * z`, rounded once."""
    step_x, step_y, step_z = len(x) > 1, len(y) > 1, len(z) > 1
    for i in range(len(out)):
        out[i] = (
            a * (x[i] if step_x else x[0]) + b * (y[i] if step_y else y[0]) + c * (z[i] if step_z else z[0])
        )


def _largest(values: Array) -> float:
    """The greatest magnitude among float32s, or NaN. It compares their bits, since that is vectorised."""
    bits, top = values.reshape(-1).view(np.int32), np.int32(0)
    for i in range(len(bits)):
        top = max(top, np.int32(bits[i] & 0x7FFFFFFF))
    return np.float64(np.int32(top).view(np.float32))


def _classify(x: Array, y: Array, lens: tuple[float, ...], reach: float, verdicts: Array) -> int:
    """Classify rows by position, given that none extends over `reach` pixels. Returns how many are SEEN."""
    a, b, e, c, d, f, right, bottom = lens
    count, each_x, each_y = 0, len(x) > 1, len(y) > 1
    for i in range(len(verdicts)):
        u, v = x[i] if each_x else x[0], y[i] if each_y else y[0]
        across = abs(a * u + b * v + (e - right / 2)) - right / 2
        down = abs(c * u + d * v + (f - bottom / 2)) - bottom / 2
        seen = (across < 0) & (down < 0)
        verdicts[i] = SEEN if seen else UNDECIDED if (across <= reach) & (down <= reach) else UNSEEN
        count += seen
    return count


def _next_undecided(verdicts: Array, start: int) -> int:
    """The first such row from `start` on, or the number of rows. It passes over a vector at a time."""
    while start < len(verdicts):
        if start % _VECTOR == 0 and start + _VECTOR <= len(verdicts):
            bits = np.uint8(0)
            for i in range(_VECTOR):
                bits = np.uint8(bits | verdicts[start + i])
            if not bits & UNDECIDED:
                start += _VECTOR
                continue
        if verdicts[start] == UNDECIDED:
            break
        start += 1
    return start


@kernel(thorough=True)
def cull(
    x: f32_1d,
    y: f32_1d,
    z: f32_1d,
    matrix: f32_3d,
    texture: i32_1d,
    width: f32_1d,
    height: f32_1d,
    anchor_x: f32_1d,
    anchor_y: f32_1d,
    layer: i16_1d,
    sizes: f32_2d,
    lens: tuple[float, float, float, float, float, float, float, float],
    layers: tuple[int, int],
    verdicts: u8_1d,
    rows: i64_1d,
    total: int,
) -> int:
    """Count those of `total` rows that are finite, in `layers`, and in the viewport.

    A row is there if its position or bounding box is. Unless that is all of them, they are listed in `rows`.
    `lens` is the affine by rows, and then the viewport's width and height.
    """
    verdicts, rows = verdicts[:total], rows[:total]
    a, b, e, c, d, f, right, bottom = lens
    extent = (_largest(width) + _largest(sizes)) * (_largest(anchor_x) + 1)
    extent += (_largest(height) + _largest(sizes)) * (_largest(anchor_y) + 1)
    reach = extent * _largest(matrix) * max(abs(a) + abs(b), abs(c) + abs(d))
    everything = layers[0] <= -(2**15) and layers[1] >= 2**15 - 1
    count = 0
    if math.isfinite(reach + _largest(z)):
        count = _classify(x, y, lens, reach, verdicts)
    else:
        verdicts[:] = UNDECIDED
    i = _next_undecided(verdicts, 0) if count < total else total
    while i < total:
        number, m = texture[min(i, len(texture) - 1)], min(i, len(matrix) - 1)
        w, h = width[min(i, len(width) - 1)], height[min(i, len(height) - 1)]
        w, h = w if w else sizes[number, 0], h if h else sizes[number, 1]
        p, q, r, s = matrix[m, 0, 0] * w, matrix[m, 0, 1] * h, matrix[m, 1, 0] * w, matrix[m, 1, 1] * h
        u, v = 0.5 - anchor_x[min(i, len(anchor_x) - 1)], 0.5 - anchor_y[min(i, len(anchor_y) - 1)]
        mid_x, mid_y = x[min(i, len(x) - 1)] + p * u + q * v, y[min(i, len(y) - 1)] + r * u + s * v
        # Twice the distance between the middles of the box and the viewport, less the box's size.
        across = abs(2 * (a * mid_x + b * mid_y + e) - right) - abs(a * p + b * r) - abs(a * q + b * s)
        down = abs(2 * (c * mid_x + d * mid_y + f) - bottom) - abs(c * p + d * r) - abs(c * q + d * s)
        if across < right and down < bottom and math.isfinite(across + down + z[min(i, len(z) - 1)]):
            verdicts[i] = SEEN
            count += 1
        i = _next_undecided(verdicts, i + 1)
    if count == total and everything:
        return total
    count = 0
    for i in range(total):
        seen = verdicts[i] == SEEN
        if not everything:
            seen &= layers[0] <= layer[min(i, len(layer) - 1)] <= layers[1]
        rows[count] = i
        count += seen
    return count


@kernel
def pack_floats(bits: u32_1d, rows: i64_1d, shift: int, first: bool, packed: u64_1d) -> None:
    """Put numbers that sort as these float32s do into `packed`. The `first` key starts from each place."""
    for i in range(len(rows)):
        # -0.0 must tie with 0.0, and negative floats' bits sort backwards.
        size = np.int64(bits[rows[i]] & 0x7FFFFFFF)
        rank = 2**31 - size if bits[rows[i]] >> 31 else 2**31 + size
        packed[i] = (np.uint64(i) if first else packed[i]) | np.uint64(rank) << np.uint64(shift)


@kernel
def pack_integers(key: i16_1d, lowest: int, rows: i64_1d, shift: int, first: bool, packed: u64_1d) -> None:
    for i in range(len(rows)):
        rank = np.uint64(key[rows[i]] - lowest)
        packed[i] = (np.uint64(i) if first else packed[i]) | rank << np.uint64(shift)


@kernel
def unpack(packed: u64_1d, rows: i64_1d, place_bits: int) -> None:
    """Replace each packed number by the row at its place."""
    mask = np.uint64((1 << place_bits) - 1)
    for i in range(len(packed)):
        packed[i] = rows[packed[i] & mask]


@kernel
def snap(
    x: f32_1d,
    y: f32_1d,
    matrix: f32_3d,
    texture: i32_1d,
    width: f32_1d,
    height: f32_1d,
    anchor_x: f32_1d,
    anchor_y: f32_1d,
    sizes: f32_2d,
    lens: tuple[float, float, float, float],
    new_x: f32_1d,
    new_y: f32_1d,
) -> None:
    """Move each sprite so that `lens`, a matrix by rows, takes its top left corner to whole pixels."""
    a, b, c, d = lens
    for i in range(len(new_x)):
        number = texture[min(i, len(texture) - 1)]
        w, h = width[min(i, len(width) - 1)], height[min(i, len(height) - 1)]
        u = -anchor_x[min(i, len(anchor_x) - 1)] * (w if w else sizes[number, 0])
        v = -anchor_y[min(i, len(anchor_y) - 1)] * (h if h else sizes[number, 1])
        m = min(i, len(matrix) - 1)
        p, q = matrix[m, 0, 0] * u + matrix[m, 0, 1] * v, matrix[m, 1, 0] * u + matrix[m, 1, 1] * v
        r, s = x[min(i, len(x) - 1)], y[min(i, len(y) - 1)]
        # The position is rounded by itself, as the camera's is, or what a camera follows would shake.
        across = np.floor(a * r + b * s + 0.5) + np.floor(a * p + b * q + 0.5)
        down = np.floor(c * r + d * s + 0.5) + np.floor(c * p + d * q + 0.5)
        new_x[i] = (d * across - b * down) / (a * d - b * c) - p
        new_y[i] = (a * down - c * across) / (a * d - b * c) - q


@kernel
def next_quad(quads: f64_3d, x: f64_1d, y: f64_1d, rows: i64_1d, inside: f64_2d) -> None:
    """Step each point's row down to the next quad that holds it, or to -1. `inside` gets its (u, v)."""
    for point in range(len(rows)):
        row = rows[point] - 1
        while row >= 0:
            a, b, c, d = quads[row, 0, 0], quads[row, 0, 1], quads[row, 1, 0], quads[row, 1, 1]
            across, down, area = x[point] - quads[row, 0, 2], y[point] - quads[row, 1, 2], a * d - b * c
            if area:
                u, v = (d * across - b * down) / area, (a * down - c * across) / area
                if 0 <= u < 1 and 0 <= v < 1:
                    inside[point, 0], inside[point, 1] = u, v
                    break
            row -= 1
        rows[point] = row
