"""Memory for per-slot arrays."""

import ctypes
import itertools
import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

BLOCK = 64
"""Every capacity is a multiple of this, so that a native loop can always load a whole block of slots."""

Slots = NDArray[np.int64]
Index = slice | Slots
"""A selection of slots. Consecutive slots are a slice, so that numpy makes views instead of copies."""

LINE, PAGE = 64, 4096
_BYTE = ctypes.c_char
stagger = itertools.cycle(range(0, PAGE * 5, LINE * 5))
"""Offsets into a page at which large arrays start, in turn."""


def zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line.

    Large allocations would all start at one offset into a page. A loop over many of them would then fight
    over one cache set, so each starts at another offset.
    """
    kind = np.dtype(dtype)
    if kind.hasobject:
        return np.empty(shape, kind)
    size = math.prod(shape) * kind.itemsize
    span = PAGE if size > 8 * PAGE else LINE
    raw = np.zeros(size + span, np.uint8)
    start = (next(stagger) - address(raw)) % span
    return np.ndarray(shape, kind, raw, start)


def grown(array: NDArray[Any], capacity: int, used: int) -> NDArray[Any]:
    """A longer array that keeps the first `used` rows."""
    longer = zeros((capacity, *array.shape[1:]), array.dtype)
    used = min(used, len(array))
    longer[:used] = array[:used]
    return longer


def lines(size: int) -> NDArray[np.uint8]:
    """At least this many bytes, not cleared, that start on a cache line."""
    raw = np.empty(size + LINE, np.uint8)
    return raw[-address(raw) % LINE :]


def room_for(room: NDArray[np.uint8], at: int, rows: NDArray[Any], first: int) -> NDArray[Any]:
    """Where to copy a column's `rows` from the slot `first` on, in the line of `room` at the byte `at`.

    They keep their place within the line, so they may take LINE bytes more. Some AMD processors copy 14 times
    more slowly to an address whose low bits are a little above the source's.
    """
    return np.ndarray(rows.shape, rows.dtype, room, at + first * rows.strides[0] % LINE)


def address(array: NDArray[Any]) -> int:
    try:
        # This is several times as fast as asking numpy.
        return ctypes.addressof(_BYTE.from_buffer(array))  # type: ignore[arg-type]
    except (BufferError, TypeError, ValueError):  # It is empty, read-only or not contiguous.
        return array.ctypes.data


def as_index(ascending: Slots) -> Index:
    """Distinct slots in ascending order, as a slice if they can be."""
    count = len(ascending)
    if count and ascending[-1] - ascending[0] == count - 1:
        return slice(int(ascending[0]), int(ascending[0]) + count)
    return ascending


def distinct(slots: Slots) -> Slots:
    """Each slot once, ascending."""
    if not np.count_nonzero(slots[1:] <= slots[:-1]):  # Quicker than `any` on a short array.
        return slots
    ordered = np.sort(slots)
    return ordered.compress(np.concatenate([[True], ordered[1:] != ordered[:-1]]))


def as_slots(index: Index) -> Slots:
    return np.arange(index.start, index.stop) if isinstance(index, slice) else index


def take(array: NDArray[Any], index: Index) -> NDArray[Any]:
    """`array[index]`, several times as fast where rows have a shape."""
    return array[index] if isinstance(index, slice) else array.take(index, axis=0)


def copy_rows(array: NDArray[Any], index: Index) -> NDArray[Any]:
    """Like `take`, but never a view."""
    return array[index].copy() if isinstance(index, slice) else array.take(index, axis=0)
