"""Many values of a list field, as an array of records: a `length`, and `items` with room for the capacity.

Every byte that no item uses is zero, so two records of one field hold equal lists if their bytes are equal.
"""

import itertools
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def items_offset(element: np.dtype[Any]) -> int:
    """How many bytes into a record its items start."""
    return max(4, element.itemsize)


@cache
def record_type(element: np.dtype[Any], capacity: int, shape: tuple[int, ...]) -> np.dtype[Any]:
    """A whole number of 64-bit words, with every part aligned. Gaps are fields, so that copies keep them."""
    parts: list[Any] = [("length", np.uint32)]
    if items_offset(element) == 8:
        parts.append(("gap", np.uint32))
    parts.append(("items", element, (capacity, *shape)))
    spare = -np.dtype(parts).itemsize % 8
    return np.dtype([*parts, ("spare", np.uint8, (spare,))] if spare else parts)


def _places(lengths: Array) -> tuple[Array, Array]:
    rows = np.arange(len(lengths)).repeat(lengths)
    return rows, np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows]


def split(records: Array) -> tuple[Array, Array]:
    """Each list's length, and the items of all the lists, one list after another."""
    lengths = records["length"].astype(np.int64)
    return lengths, records["items"][_places(lengths)]


def join(lengths: Array, items: Array, capacity: int) -> Array:
    """The reverse of `split`."""
    records = np.zeros(len(lengths), record_type(items.dtype, capacity, items.shape[1:]))
    records["length"], records["items"][_places(lengths)] = lengths, items
    return records


def capacity_of(records: Array) -> int:
    return int(records.dtype["items"].shape[0])


def converted(records: Array, convert: Callable[[Array], Array], capacity: int = 0) -> Array:
    """The same lists, with `convert(items)` in place of their items."""
    lengths, items = split(records)
    return join(lengths, convert(items), capacity or capacity_of(records))


def grouped(lengths: Array, items: list[Any]) -> list[list[Any]]:
    """A Python list for each length."""
    return [items[start:stop] for start, stop in itertools.pairwise([0, *lengths.cumsum().tolist()])]
