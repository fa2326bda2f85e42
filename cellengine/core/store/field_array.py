"""One entity's value of a field that has a shape."""

import operator
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from cellengine.core.errors import show
from cellengine.core.schema.color import parse_color, unpack_color
from cellengine.core.store.column import Column
from cellengine.core.store.column_array import ColumnArray, channels
from cellengine.core.store.whole_numbers import GROWING, exact, stays_within

Part = tuple[tuple[int, ...], int, tuple[int, ...]]
"""A view into one entity's row: its shape, then its offset and strides in bytes."""

_WRITING = frozenset(("copyto", "putmask", "place", "put", "put_along_axis", "fill_diagonal"))
_VIEWING = frozenset(
    (
        *("reshape", "ravel", "transpose", "swapaxes", "squeeze", "diagonal"),
        *("moveaxis", "expand_dims", "flip", "fliplr", "flipud", "rot90"),
    )
)
_KEEPING_THE_TYPE = frozenset(
    (
        *("copy", "astype", "tobytes", "packbits", "unpackbits", "result_type", "save", "savez"),
        *("empty_like", "zeros_like", "ones_like", "full_like", "shape", "ndim", "size"),
        *("all", "any", "argmax", "argmin", "argwhere", "count_nonzero", "flatnonzero", "nonzero"),
    )
)
"""The functions and methods that are given the field's own type. All others get 64-bit numbers."""


class SequenceMask(np.ndarray[Any, Any]):
    """The mask that `==` or `!=` gives for two sequences. As a condition, it compares them as lists."""

    whole: bool | None = None

    def __bool__(self) -> bool:
        return super().__bool__() if self.whole is None else self.whole

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        if array is self:
            self.whole = None
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


class FieldArray(NDArrayOperatorsMixin, Sequence[Any]):
    """A numpy array that lives in the column. Its elements read and write as fields do.

    A slice is another FieldArray. It holds no memory: each use finds the entity's row again, so it follows
    growth and restores, and raises once the cell is gone. Arithmetic is numpy's, on 64-bit numbers.
    """

    __slots__ = ("_column", "_part", "_slot")

    def __init__(self, column: Column, slot: Callable[[], int], part: Part | None = None) -> None:
        self._column, self._slot, self._part = column, slot, part

    @property
    def shape(self) -> tuple[int, ...]:
        return self._part[0] if self._part else self._column.field.shape

    @property
    def dtype(self) -> np.dtype[Any]:
        column = self._column
        return column.field.dtype if column.field.is_number else np.asarray(self).dtype

    @property
    def T(self) -> Any:
        return self.select(np.transpose)

    @property
    def flat(self) -> Any:
        return self.select(np.ravel)

    def __len__(self) -> int:
        return self.shape[0]

    def _within(self, row: NDArray[Any]) -> NDArray[Any]:
        part = self._part
        return row if part is None else np.ndarray(part[0], row.dtype, row, part[1], part[2])

    def _stored(self) -> NDArray[Any]:
        """The column's own memory, valid until the world next changes."""
        return self._within(self._column.cells[self._slot()])

    def _decoded(self, stored: NDArray[Any]) -> NDArray[Any]:
        """A copy of stored elements for numpy to work on: 64-bit numbers, names, or colours' channels."""
        field = self._column.field
        if field.type == "str":
            texts = self._column.store.strings.decode(stored)
            return field.refers.rows(texts) if field.refers else texts
        if field.type == "enum":
            return np.array(field.values, object).take(stored)
        if field.type == "color":
            return channels(stored.copy()).astype(np.int64)
        if field.type in ("bool", "u64"):
            return stored.copy()
        return stored.astype(np.float64 if stored.dtype.kind == "f" else np.int64)

    def operand(self, *, wide: bool = True) -> NDArray[Any]:
        """Internal: the values, read-only, since a write through numpy's view of them would be lost."""
        values = self._decoded(self._stored()) if wide else np.array(self)
        values.flags.writeable = False
        return values

    def select(self, make: Callable[[NDArray[Any]], Any], *, writable: bool = False) -> Any:
        """Internal: what `make` selects: a FieldArray if that is a view, and otherwise values.

        Copies are read-only unless `writable` is set, as it is for a mask, whose `-=` stores the copy again.
        """
        column, row = self._column, self._column.cells[self._slot()]
        found = make(self._within(row))
        if not found.ndim:
            return unpack_color(found.item()) if column.field.type == "color" else column.decode(found.item())
        if found.size and np.may_share_memory(found, row):
            offset = found.__array_interface__["data"][0] - row.__array_interface__["data"][0]
            return FieldArray(column, self._slot, (found.shape, offset, found.strides))
        if not found.size and found.base is row.base:
            return FieldArray(column, self._slot, (found.shape, 0, found.strides))
        values = self._decoded(found)
        values.flags.writeable = writable
        return values

    def _outside(self, key: Any, failure: IndexError) -> IndexError:
        path = self._column.field.path
        return IndexError(f"{path}: index {show(key)} does not fit the shape {list(self.shape)}: {failure}")

    def _element(self, key: Any) -> tuple[int, ...] | None:
        """`key` as a whole number for each axis that it names, or None if it is any other index."""
        if type(key) is int:
            return (key,)
        steps = key if type(key) is tuple else (key,)
        for step in steps:
            if not isinstance(step, int | np.integer):
                return None
        return tuple(map(operator.index, steps))

    def _is_number_at(self, key: Any) -> bool:
        """A quick test for the usual index: one or two ints, which name one number of the whole field."""
        field = self._column.field
        if type(key) is int:
            return len(field.shape) == 1 and self._part is None and field.is_number
        pair = (
            type(key) is tuple and len(key) == 2 == len(field.shape) and type(key[0]) is type(key[1]) is int
        )
        return pair and self._part is None and field.is_number

    def __getitem__(self, key: Any) -> Any:
        column = self._column
        if self._is_number_at(key):
            try:
                return column.cells[self._slot()].item(key)
            except IndexError:
                pass
        steps = self._element(key)
        try:
            if steps is None:
                return self.select(operator.itemgetter(_operands(key)), writable=True)
            slot = self._slot()
            row = column.cells[slot]
            stored = row if self._part is None else self._within(row)
            if len(steps) < stored.ndim:
                inner = stored[steps]
                return FieldArray(
                    column, self._slot, (inner.shape, self._offset(stored, steps), inner.strides)
                )
            value = stored[steps].item()
        except IndexError as failure:
            raise self._outside(key, failure) from None
        if column.field.type != "color":
            return value if column.field.is_number else column.decode(value)
        place = np.unravel_index(self._offset(stored, steps) // row.itemsize, row.shape)
        return column.decode(value, (slot, *map(int, place)))

    def _offset(self, stored: NDArray[Any], steps: tuple[int, ...]) -> int:
        offset = self._part[1] if self._part else 0
        for step, length, stride in zip(steps, stored.shape, stored.strides, strict=False):
            offset += step % length * stride
        return offset

    def __setitem__(self, key: Any, value: Any) -> None:
        column, steps = self._column, self._element(key)
        if column.store.read_only:
            raise column.store.refusal()
        if steps is not None and len(steps) == len(self.shape):
            encoded = column.field.check_element(value)
            encoded = encoded if column.field.is_number else column.stored(encoded)
        else:
            encoded = self._encoded(value)
        slot = self._slot()
        stored, where = self._within(column.cells[slot]), _operands(key) if steps is None else steps
        try:
            stored[where] = encoded
        except IndexError as failure:
            raise self._outside(key, failure) from None
        except (ValueError, TypeError):
            shape = list(stored[where].shape)
            cause = f"{show(value)} does not have the shape {shape}"
            raise column.field.misfit(cause, "Give a value for each element, or one for all.") from None
        if column.arrays.copies:
            column.arrays.pull((slot, slot + 1))
        if column.labelled:
            column.store.tidy()

    def _encoded(self, value: Any) -> Any:
        """One value, or any array of them, checked and in stored form."""
        column, field = self._column, self._column.field
        if field.is_number:
            return field.check_elements(value)
        shape, first = [], value
        while (
            hasattr(first, "__len__")
            and getattr(first, "ndim", 1) > 0
            and not isinstance(first, str | dict | set)
        ):
            if field.type == "color" and parse_color(first) is not None:
                break
            shape.append(len(first))
            first = first[0] if len(first) else ""
        return (
            column.encode_elements(value, tuple(shape))
            if shape
            else column.stored(field.check_element(value))
        )

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __contains__(self, value: object) -> bool:
        if len(self.shape) == 1:
            return value in self.tolist()
        equal = self == value
        return any(row == value for row in self) if isinstance(equal, SequenceMask) else bool(np.any(equal))

    def tolist(self) -> list[Any]:
        stored = self._stored()
        if self._column.field.type == "color":
            stored = np.frompyfunc(unpack_color, 1, 1)(stored)
        elif self._column.labelled:
            stored = self._decoded(stored)
        values: list[Any] = stored.tolist()
        return values

    def fill(self, value: Any) -> None:
        self[...] = value

    def sort(self, *args: Any, **options: Any) -> None:
        self.change(lambda copy: copy.sort(*args, **options))

    def partition(self, *args: Any, **options: Any) -> None:
        self.change(lambda copy: copy.partition(*args, **options))

    def put(self, *args: Any, **options: Any) -> None:
        self.change(lambda copy: copy.put(*_operands(args), **options))

    def change(self, change: Callable[[NDArray[Any]], object]) -> None:
        """Internal: let numpy write to a copy in which nothing wraps, then check and store that."""
        field, stored = self._column.field, self._stored()
        whole = field.is_number and stored.dtype.kind in "iu"
        change(copy := ColumnArray.of(stored.copy(), field, None) if whole else self._decoded(stored))
        self[...] = np.asarray(copy)

    def __getattr__(self, name: str) -> Any:
        """The rest of numpy's attributes and methods."""
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"an array field has no attribute {name!r}")
        if name in _VIEWING:
            return lambda *args, **options: self.select(operator.methodcaller(name, *args, **options))
        if name in ("ndim", "size"):
            return getattr(self._stored(), name)
        if not callable(getattr(np.ndarray, name)):
            return getattr(self.operand(wide=False), name)
        return lambda *args, **options: _call(name, getattr(np.ndarray, name), (self, *args), options)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> NDArray[Any]:
        stored = self._stored()
        array = np.array(stored if self._column.field.is_number else self.tolist(), dtype)
        # A copy that looked like a view would lose writes silently.
        array.flags.writeable = bool(copy)
        return array

    def __copy__(self) -> NDArray[Any]:
        return np.array(self)

    def __deepcopy__(self, memo: Any) -> NDArray[Any]:
        return np.array(self)

    def __reduce__(self) -> Any:
        return np.array(self).__reduce__()

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, out: Any = (), **options: Any) -> Any:
        inputs, options = list(_operands(given)), {name: _operands(each) for name, each in options.items()}
        if method == "at" and isinstance(target := given[0], FieldArray):
            return target.change(lambda copy: ufunc.at(copy, *inputs[1:]))
        if not any(isinstance(each, FieldArray) for each in out):
            return getattr(ufunc, method)(*inputs, **options, **({"out": out} if out else {}))
        where = options.pop("where", True) if method == "__call__" else True
        unsafe = options.pop("casting", None) == "unsafe"
        with nullcontext() if where is True else np.errstate(all="ignore"):
            if method == "__call__" and ufunc in GROWING and self._may_wrap(ufunc, given):
                results = exact(ufunc, inputs, options, stored=True)
            else:
                results = getattr(ufunc, method)(*inputs, **options)
        results = results if len(out) > 1 else (results,)
        for each, result in zip(out, results, strict=True):
            if each is not None:
                result = np.trunc(result) if unsafe and each.dtype.kind in "iu" else result
                mask = ... if where is True else np.broadcast_to(where, each.shape)
                each[mask] = result if where is True else np.broadcast_to(result, each.shape)[mask]
        made = tuple(result if each is None else each for each, result in zip(out, results, strict=True))
        return made if len(out) > 1 else made[0]

    def __iadd__(self, other: Any) -> Any:
        return self._shift(np.add, other)

    def __isub__(self, other: Any) -> Any:
        return self._shift(np.subtract, other)

    def _shift(self, ufunc: Any, other: Any) -> Any:
        """`+=` or `-=`. Whole numbers that surely stay in range are not widened first."""
        field, stored = self._column.field, self._stored()
        if (
            field.is_number
            and stored.dtype.kind in "iu"
            and stays_within(ufunc, [stored, other], *field.bounds)
        ):
            self[...] = ufunc(stored, np.asarray(other).astype(stored.dtype))
        elif stored.dtype.kind == "f":
            self[...] = ufunc(self._decoded(stored), other)
        else:
            ufunc(self, other, out=self)
        return self

    def _may_wrap(self, ufunc: Any, given: tuple[Any, ...]) -> bool:
        """Whether a result that passes 64 bits might wrap round to one that fits this field."""
        dtype = self._column.field.dtype
        if given[0] is not self:
            return True
        if dtype.kind == "f":
            return False
        small = type(given[-1]) is int and abs(given[-1]) < 2**31
        return dtype.itemsize == 8 or not (ufunc in (np.add, np.subtract) or (ufunc is np.multiply and small))

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        name = function.__name__
        if args and isinstance(first := args[0], FieldArray):
            if name in _VIEWING:
                return first.select(lambda stored: function(stored, *args[1:], **kwargs))
            if name in _WRITING:
                return first.change(lambda copy: _call(name, function, (copy, *args[1:]), kwargs))
        return _call(name, function, args, kwargs)

    @contextmanager
    def lend_memory(self) -> Iterator[NDArray[Any]]:
        """Internal: the elements as a plain array, for a native function. Its writes are then checked."""
        column = self._column
        if not column.field.is_number:
            raise column.field.misfit("a native function takes only arrays of numbers", "Pass its elements.")
        view = self._stored().view()
        view.flags.writeable, before = not column.store.read_only, view.copy()
        try:
            yield view
        finally:
            if view.tobytes() != before.tobytes():
                written, view[...] = view.copy(), before
                self[...] = written

    def _compare(self, other: Any, *, differ: bool) -> Any:
        if not isinstance(other, FieldArray | list | tuple | str | int | float | np.ndarray | np.generic):
            return NotImplemented
        field = self._column.field
        try:
            if field.type == "color":
                ours, theirs = self._stored(), self._encoded(other)
            else:
                exact_already = field.is_number and field.type != "f32"
                ours = self._stored() if exact_already else self.operand()
                theirs = _operands(other) if field.is_number else np.asarray(other, object)
            mask = ours != theirs if differ else ours == theirs
        except ValueError:  # Nothing of that shape or kind can be equal.
            return differ
        if not np.ndim(theirs):
            return mask
        result = mask.view(SequenceMask)
        alike = np.shape(theirs) == ours.shape and not (mask if differ else ~mask).any()
        result.whole = alike != differ
        return result

    def __eq__(self, other: object) -> Any:
        return self._compare(other, differ=False)

    def __ne__(self, other: object) -> Any:
        return self._compare(other, differ=True)

    def __repr__(self) -> str:
        return repr(self.tolist())


def _operands(value: Any, wide: bool = True) -> Any:
    """`value`, with plain arrays in place of the FieldArrays in it."""
    if isinstance(value, FieldArray):
        return value.operand(wide=wide)
    if type(value) in (tuple, list) and any(isinstance(each, FieldArray | tuple | list) for each in value):
        return type(value)(_operands(each, wide) for each in value)
    return value


def _call(name: str, function: Any, args: Any, options: dict[str, Any]) -> Any:
    """Call one of numpy's functions or methods, some of whose arguments are FieldArrays."""
    wide, options = name not in _KEEPING_THE_TYPE, dict(options)
    out = options.pop("out") if isinstance(options.get("out"), FieldArray) else None
    result = function(*_operands(args, wide), **{key: _operands(each, wide) for key, each in options.items()})
    if out is None:
        return result
    out[...] = result
    return out
