"""One entity's value of a field that has a shape."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import show
from cellengine.core.store.column import Column


class FieldArray(Sequence[Any]):
    """Like a list of fixed length that lives in the column: elements read and write as fields do.

    `grid[1][2]` and `grid[1, 2]` are the same element. A slice, or an array of indices, gives a copy.
    """

    __slots__ = ("_column", "_path", "_slot")

    def __init__(self, column: Column, slot: Callable[[], int], path: tuple[int, ...] = ()) -> None:
        self._column, self._slot, self._path = column, slot, path

    @property
    def shape(self) -> tuple[int, ...]:
        return self._column.field.shape[len(self._path) :]

    def __len__(self) -> int:
        return self.shape[0]

    def _follow(self, key: Any) -> tuple[int, ...]:
        try:
            steps = tuple(map(operator.index, key if isinstance(key, tuple) else (key,)))
        except TypeError:
            raise TypeError(f"{self._column.field.path}: index {show(key)} is not a whole number") from None
        shape = self.shape
        if len(steps) > len(shape) or any(not -n <= i < n for i, n in zip(steps, shape, strict=False)):
            raise IndexError(f"{self._column.field.path}: index {key} is outside the shape {list(shape)}")
        return self._path + steps

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, slice):
            return self.tolist()[key]
        if type(key) is not int and hasattr(key, "__array__") and np.ndim(key):
            return np.asarray(self)[np.asarray(key)]
        column, path = self._column, self._follow(key)
        if len(path) < len(column.field.shape):
            return FieldArray(column, self._slot, path)
        slot = self._slot()
        return column.decode(column.cells[slot].item(path), (slot, *path))

    def __setitem__(self, key: Any, value: Any) -> None:
        column = self._column
        if column.store.read_only:
            raise column.store.refusal()
        slot = self._slot()
        place: Any = (*self._path, key) if isinstance(key, slice) else self._follow(key)
        stored = column.stored(column.field.check_nested(value, column.cells[slot][place].shape))
        column.cells[slot][place] = stored
        if column.arrays.copies:
            column.arrays.pull((slot, slot + 1))
        column.store.tidy()

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def tolist(self) -> list[Any]:
        return [item.tolist() if isinstance(item, FieldArray) else item for item in self]

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        field = self._column.field
        if field.is_number:
            array = np.array(self._column.cells[self._slot()][self._path], dtype or field.dtype)
        else:
            array = np.array(self.tolist(), dtype)
        # A copy that looked like a view would lose writes silently.
        array.flags.writeable = bool(copy)
        return array

    @contextmanager
    def lend_memory(self) -> Iterator[NDArray[Any]]:
        """Internal: the elements as a plain array, for a native function. Its writes are then checked."""
        column = self._column
        if not column.field.is_number:
            raise column.field.misfit("a native function takes only arrays of numbers", "Pass its elements.")
        view = column.cells[self._slot()][self._path].view()
        view.flags.writeable, before = not column.store.read_only, view.copy()
        try:
            yield view
        finally:
            if view.tobytes() != before.tobytes():
                written, view[...] = view.tolist(), before
                self[:] = written

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, FieldArray | list | tuple | np.ndarray):
            return NotImplemented
        return len(other) == len(self) and all(map(operator.eq, self, other))

    def __repr__(self) -> str:
        return repr(self.tolist())
