"""The memory of a json column.

A numpy array of objects would fill every row with None, and hide its values from the garbage collector, which
could then never free a world whose values refer back to it.
"""

from collections import deque
from collections.abc import Sequence
from itertools import chain, repeat
from operator import getitem, setitem
from typing import Any

import numpy as np
from numpy.typing import NDArray

_PAGE_BITS = 8
_PAGE = 1 << _PAGE_BITS
_LAST = _PAGE - 1
_UNUSED = (None,) * _PAGE


class JsonRows:
    """Indexes like an array of objects, by a slot, a slice or an array of slots, but always gives copies.

    The rows are in lists of a fixed length, each made when one of its rows is first written.
    """

    __slots__ = ("_pages", "length")
    dtype, ndim, strides = np.dtype(object), 1, (8,)

    def __init__(self) -> None:
        self._pages: dict[int, list[Any]] = {}
        self.length = 0

    def __len__(self) -> int:
        return self.length

    @property
    def shape(self) -> tuple[int]:
        return (self.length,)

    @property
    def nbytes(self) -> int:
        return 8 * _PAGE * len(self._pages)

    def page(self, slot: int) -> Sequence[Any]:
        """The rows that are stored together with a slot's. Comparing them with a copy is very quick."""
        return self._pages.get(slot >> _PAGE_BITS, _UNUSED)

    def take(self, slots: NDArray[np.int64], axis: int = 0) -> NDArray[np.object_]:
        flat = slots.ravel()
        pages = map(self._pages.get, (flat >> _PAGE_BITS).tolist(), repeat(_UNUSED))
        values = map(getitem, pages, (flat & _LAST).tolist())
        return np.fromiter(values, object, len(flat)).reshape(slots.shape)

    def __getitem__(self, key: Any) -> Any:
        if type(key) is int:
            return self._pages.get(key >> _PAGE_BITS, _UNUSED)[key & _LAST]
        if isinstance(key, np.integer):
            return self[int(key)]
        if type(key) is not slice:
            return self.take(np.asarray(key, np.int64))
        parts = [self._pages.get(number, _UNUSED)[part] for number, part in self._parts(key)]
        return np.fromiter(chain.from_iterable(parts), object, sum(map(len, parts)))

    def __setitem__(self, key: Any, value: Any) -> None:
        if type(key) is int:
            self._page(key >> _PAGE_BITS)[key & _LAST] = value
        elif isinstance(key, np.integer):
            self[int(key)] = value
        elif type(key) is slice:
            values, done = _listed(value, (len(range(self.length)[key]),)), 0
            for number, part in self._parts(key):
                self._page(number)[part] = values[done : (done := done + part.stop - part.start)]
        else:
            slots = np.asarray(key, np.int64)
            numbers, places = (slots.ravel() >> _PAGE_BITS).tolist(), (slots.ravel() & _LAST).tolist()
            pages = {number: self._page(number) for number in set(numbers)}
            deque(map(setitem, map(pages.__getitem__, numbers), places, _listed(value, slots.shape)), 0)

    def _page(self, number: int) -> list[Any]:
        return self._pages.get(number) or self._pages.setdefault(number, list(_UNUSED))

    def _parts(self, rows: slice) -> list[tuple[int, slice]]:
        """The number of each page that these rows lie in, and their place in it."""
        start, stop, _ = rows.indices(self.length)
        return [
            (base >> _PAGE_BITS, slice(max(start - base, 0), min(stop - base, _PAGE)))
            for base in range(start & -_PAGE, stop if start < stop else 0, _PAGE)
        ]


def _listed(value: Any, shape: tuple[int, ...]) -> list[Any]:
    """One value for all or one for each, as a flat list."""
    values = np.empty(shape, object)
    values[...] = value
    listed: list[Any] = values.ravel().tolist()
    return listed
