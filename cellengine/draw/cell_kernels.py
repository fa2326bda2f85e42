"""The native loops that read `transform` and `sprite` cells for a frame.

Entities are given as a `SlotList`. A survey says of each column, in two bits, whether they all have its
default, or another value that they share, or values that vary. Drawing then handles only what it must.
"""

import math
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.declared import (
    bool_1d,
    f32_1d,
    f32_2d,
    f32_3d,
    i16_1d,
    i32_1d,
    i64_1d,
    u8_1d,
    u32_1d,
)
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.maths.trigonometry import cos_sin

DEFAULT, SHARED, VARIED = range(3)
LACKING = -1
"""In place of a survey: an entity lacks the cell."""

SlotList = tuple[int, int, i64_1d]
"""The first slot, their number, and all of them. The array is empty where they are consecutive."""
TransformColumns = tuple[f32_1d, f32_1d, f32_1d, f32_1d, f32_1d, f32_1d]
SpriteColumns = tuple[u32_1d, f32_1d, f32_1d, u32_1d, f32_1d, f32_1d, i16_1d, bool_1d]
_STRETCH = 512


def _verdict(column: Array, default: Any, chosen: SlotList) -> int:
    first, count, slots = chosen
    value = column[first]
    for i in range(len(slots)):
        if column[slots[i]] != value:
            return VARIED
    # The inner loop has no exit, so that it is vectorised.
    for start in range(first, first if len(slots) else first + count, _STRETCH):
        part, differs = column[start : min(start + _STRETCH, first + count)], False
        for i in range(len(part)):
            differs |= part[i] != value
        if differs:
            return VARIED
    return DEFAULT if value == default else SHARED


def _all_have(word: Array, bit: int, chosen: SlotList) -> bool:
    first, count, slots = chosen
    common, part = np.uint8(bit), word[first : first if len(slots) else first + count]
    for i in range(len(slots)):
        common = np.uint8(common & word[slots[i]])
    for i in range(len(part)):
        common = np.uint8(common & part[i])
    return bool(common)


@kernel(thorough=True)
def survey_transforms(columns: TransformColumns, word: u8_1d, bit: int, chosen: SlotList) -> int:
    if not _all_have(word, bit, chosen):
        return LACKING
    x, y, z, rotation, scale_x, scale_y = columns
    place = _verdict(x, 0, chosen) | _verdict(y, 0, chosen) << 2 | _verdict(z, 0, chosen) << 4
    turn = max(_verdict(rotation, 0, chosen), _verdict(scale_x, 1, chosen), _verdict(scale_y, 1, chosen))
    return place | turn << 6  # The last three make one column, the matrix.


@kernel(thorough=True)
def survey_sprites(columns: SpriteColumns, word: u8_1d, bit: int, chosen: SlotList) -> int:
    if not _all_have(word, bit, chosen):
        return LACKING
    texture, width, height, color, anchor_x, anchor_y, layer, additive = columns
    return (
        _verdict(texture, 0, chosen)
        | _verdict(width, 0, chosen) << 2
        | _verdict(height, 0, chosen) << 4
        | _verdict(color, 0xFFFFFFFF, chosen) << 6
        | _verdict(anchor_x, 0.5, chosen) << 8
        | _verdict(anchor_y, 0.5, chosen) << 10
        | _verdict(layer, 0, chosen) << 12
        | _verdict(additive.view(np.uint8), 0, chosen) << 14
    )


@kernel(thorough=True)
def any_hidden(word: u8_1d, bit: int, visible: bool_1d, extent: int) -> bool:
    """Whether any holder of a cell has false in this column."""
    flags, found = visible.view(np.uint8), np.uint8(0)
    for slot in range(extent):
        found = np.uint8(found | word[slot] & np.uint8(flags[slot] - np.uint8(1)))
    return bool(found & bit)


@kernel(thorough=True)
def any_faded(word: u8_1d, bit: int, opacity: f32_1d, extent: int) -> bool:
    """Whether any holder of a cell has other than 1 in this column."""
    found = np.uint8(0)
    for slot in range(extent):
        found = np.uint8(found | word[slot] * np.uint8(opacity[slot] != 1))
    return bool(found & bit)


@kernel(thorough=True)
def renumber(codes: u32_1d, chosen: SlotList, numbers: i32_1d, out: i32_1d, used: i32_1d) -> int:
    """Number the distinct codes from 0 as they come, list them in `used`, and return how many there are.

    `numbers` has a -1 for each code, and is left so.
    """
    first, count, slots = chosen
    distinct = 0
    for i in range(count):
        code = codes[slots[i] if len(slots) else first + i]
        if numbers[code] < 0:
            numbers[code], used[distinct] = distinct, code
            distinct += 1
        out[i] = numbers[code]
    for i in range(distinct):
        numbers[used[i]] = -1
    return distinct


@kernel
def matrices(columns: TransformColumns, chosen: SlotList, out: f32_3d) -> None:
    """Scale, then rotate, for as many of the entities as `out` has rows."""
    first, _, slots = chosen
    for i in range(len(out)):
        slot = slots[i] if len(slots) else first + i
        angle, across, down = np.float64(columns[3][slot]), columns[4][slot], columns[5][slot]
        cos, sin = cos_sin(angle) if angle else (1.0, 0.0)
        out[i, 0, 0], out[i, 0, 1] = cos * across, -sin * down
        out[i, 1, 0], out[i, 1, 1] = sin * across, cos * down


@kernel(thorough=True)
def copy_transforms(columns: TransformColumns, out: f32_2d) -> None:
    """Fill each row of `out` with the start of a column."""
    for row, column in enumerate(columns):
        out[row] = column[: out.shape[1]]


@kernel
def drop_jumps(before: f32_2d, now: TransformColumns, distance: float, steady: bool_1d) -> None:
    """Clear `steady` for the rows that have moved farther than `distance`."""
    for i in range(len(steady)):
        across, down, up = now[0][i] - before[0, i], now[1][i] - before[1, i], now[2][i] - before[2, i]
        steady[i] &= across**2 + down**2 + up**2 <= distance**2


def _differs(before: Array, now: Array) -> bool:
    """Whether `now` starts with anything but `before`."""
    for start in range(0, len(before), _STRETCH):
        old, new, found = before[start : start + _STRETCH], now[start:], False
        for i in range(len(old)):
            found |= old[i] != new[i]
        if found:
            return True
    return False


def _blend(before: Array, now: Array, steady: Array, alpha: float, out: Array) -> None:
    """`alpha` of the way from `before` to `now`, or `now` for a row that is not steady or not finite."""
    everyone = len(steady) == 1 and steady[0]
    for i in range(len(before)):
        step = np.float64(now[i]) - before[i]
        out[i] = before[i] + step * alpha if (everyone or steady[i]) & (abs(step) < np.inf) else now[i]


def _blend_angle(before: Array, now: Array, steady: Array, alpha: float, out: Array) -> None:
    """Like `_blend`, the short way round."""
    for i in range(len(before)):
        step = np.float64(now[i]) - before[i]
        step -= 2 * math.pi * np.rint(step / (2 * math.pi))
        moves = steady[min(i, len(steady) - 1)] & (abs(step) < np.inf)
        out[i] = now[i] - step * (1 - alpha) if moves else now[i]


def _keep_flips(before: Array, now: Array, out: Array) -> None:
    """A scale that changes its sign is a flip, which takes no time."""
    for i in range(len(before)):
        if before[i] * now[i] < 0:
            out[i] = now[i]


@kernel(thorough=True)
def blend(before: f32_2d, now: TransformColumns, steady: bool_1d, alpha: float, out: f32_2d) -> int:
    """Interpolate each column that has changed into its row of `out`. Returns a bit for each of those."""
    changed, known = 0, before.shape[1]
    for row, column in enumerate(now):
        if _differs(before[row], column):
            changed |= 1 << row
            if row == 3:
                _blend_angle(before[row], column, steady, alpha, out[row])
            else:
                _blend(before[row], column, steady, alpha, out[row])
            if row > 3:
                _keep_flips(before[row], column, out[row])
            out[row, known:] = column[known : out.shape[1]]
    return changed
