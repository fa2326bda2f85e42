"""Reads some rows of a cell's columns, with as little copying as can be."""

from collections.abc import Iterable, Iterator
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

Rows = NDArray[np.intp]

_BLOCK = 12_000
_FEW = 12


def few_for(world: Any, cell: str, names: Iterable[str]) -> int:
    """Up to how many entities a system should work on plain numbers. 0 if one of these fields is not f64.

    A game may give a standard field another type, with which arrays round in their own way.
    """
    return _FEW * all(world.game.cells[cell].fields[name].type == "f64" for name in names)


def take(column: Any, rows: Rows) -> Any:
    """Some rows of a column, for reading only. `rows` must ascend. Consecutive rows are not copied."""
    if len(rows) and rows[-1] - rows[0] == len(rows) - 1:
        return np.asarray(column)[rows[0] : rows[-1] + 1]
    return np.asarray(column).take(rows, 0)


def blocks(count: int) -> Iterator[slice]:
    """Parts small enough for numpy's temporary arrays to stay in the cache."""
    return (slice(start, start + _BLOCK) for start in range(0, count, _BLOCK))


class Columns:
    """Caches a cell's arrays for reading, because each fetch is a copy when the matches are scattered."""

    def __init__(self, cell: Any) -> None:
        self._cell = cell

    def __getattr__(self, name: str) -> Any:
        array = getattr(self._cell, name)
        labels = hasattr(array, "names")
        vars(self)[name] = (
            SimpleNamespace(codes=array.codes, names=array.names) if labels else np.asarray(array)
        )
        return vars(self)[name]


def groups(labels: Any, rows: Rows) -> Iterator[tuple[str, Any]]:
    """Group rows by their text. Yields each text with an index into `rows`, sorted by text, since codes
    depend on history.
    """
    codes, names = take(labels.codes, rows), labels.names
    if len(codes) and (codes == codes[0]).all():
        yield names[codes[0]], slice(None)
    elif len(codes):
        for code in sorted(np.flatnonzero(np.bincount(codes)).tolist(), key=names.__getitem__):
            yield names[code], np.flatnonzero(codes == code)
