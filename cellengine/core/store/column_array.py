"""The array of a field whose writes need checking, or whose memory is a copy of the column."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.lib.array_utils import byte_bounds
from numpy.typing import NDArray

from cellengine.core.schema.color import CHANNELS, parse_color
from cellengine.core.schema.field import INTEGER_TYPES, Field
from cellengine.core.store.held_arrays import EVERYWHERE, HeldArray, Span
from cellengine.core.store.out_of_range import check_for_column
from cellengine.core.store.whole_numbers import GROWING, exact, stays_within

_WRITES_FIRST_ARGUMENT = {
    np.copyto: "dst",
    np.putmask: "a",
    np.place: "arr",
    np.put: "a",
    np.put_along_axis: "arr",
    np.fill_diagonal: "a",
}
_ALL: Any = slice(None)


def channels(packed: NDArray[np.uint32]) -> NDArray[np.uint8]:
    """Packed colours, seen with a last axis of r, g, b and a."""
    return packed[..., None].view(np.uint8)


def for_arithmetic(field: Field, values: NDArray[Any]) -> NDArray[Any]:
    """Wrap copied values of a field so that integer arithmetic on them does not overflow."""
    if field.type == "color" or (field.type in INTEGER_TYPES and field.type != "i64"):
        values = ColumnArray.of(channels(values) if field.type == "color" else values, field, None)
    return values


def _reading(name: str) -> Any:
    return lambda self, *args, **options: getattr(self._current(), name)(*_plain(args), **options)


def _rearranging(name: str) -> Any:
    def method(self: "ColumnArray", *args: Any, **options: Any) -> None:
        getattr(self._writable(), name)(*_plain(args), **options)
        self._written()

    return method


def _channel(number: int) -> Any:
    def read(self: "ColumnArray") -> Any:
        if not (
            self._field and self._field.type == "color" and self.shape[-1:] == (4,) and self.strides[-1] == 1
        ):
            raise AttributeError(f"only an array of colours has the channel {CHANNELS[number]}")
        return self[..., number] if self.ndim > 1 else self[number]

    def write(self: "ColumnArray", value: Any) -> None:
        read(self)
        if self._field and self._held is None and self.flags.writeable:
            name = CHANNELS[number]
            raise self._field.misfit(
                "these colours are a copy, so the world would not see the change",
                f"Choose the channel first: {self._field.path}.{name}[rows] = ...",
            )
        self[..., number] = value

    return property(read, write)


class ColumnArray(np.ndarray[Any, Any]):
    """An array that checks that writes fit its field, and syncs with the column around each use.

    Views share its HeldArray. Rows picked by a mask have none, but keep the exact arithmetic, which makes
    `hp[mask] -= 10` safe. All other results are ordinary arrays. Code that goes straight to the memory, such
    as a C extension, is not checked, and its writes are found at the next sync.
    """

    _field: Field | None = None
    _held: HeldArray | None = None
    _whole = False

    @classmethod
    def of(
        cls, values: NDArray[Any], field: Field | None, held: HeldArray | None, whole: bool = False
    ) -> Any:
        array = values.view(cls)
        array._field, array._held, array._whole = field, held, whole
        return array

    def __array_finalize__(self, source: Any) -> None:
        if type(source) is ColumnArray and self.base is not None:
            self._field, self._held = source._field, source._held

    def is_all_of(self, held: HeldArray) -> bool:
        return self._whole and self._held is held

    def _span(self, key: Any) -> Span:
        """The range of slots that covers the elements at `key`, so that only those rows are synced."""
        held = self._held
        assert held is not None
        if self._whole:
            row = key[0] if type(key) is tuple and key else key
            if (
                type(row) is bool
                or not isinstance(row, int | np.integer)
                or not -len(self) <= row < len(self)
            ):
                return EVERYWHERE
            return held.span(int(row) % len(self), int(row) % len(self) + 1)
        if not self.size:
            return 0, 0
        (start, stop), base = byte_bounds(self.view(np.ndarray)), byte_bounds(held.rows)[0]
        size = held.rows.nbytes // len(held.rows)
        return held.span((start - base) // size, -((base - stop) // size))

    def _current(self, key: Any = _ALL) -> NDArray[Any]:
        """The same memory as a plain array, up to date at `key`."""
        held = self._held
        if held is not None and held.arrays.copies and held.arrays.needs_sync:
            held.arrays.sync(self._span(key))
        return self.view(np.ndarray)

    def _writable(self, key: Any = _ALL) -> NDArray[Any]:
        if self._held is not None and (store := self._held.arrays.column.store).read_only:
            raise store.refusal()
        return self._current(key)

    def _written(self, key: Any = _ALL) -> None:
        held = self._held
        if (
            held is not None
            and (arrays := held.arrays).copies
            and (arrays.needs_sync or arrays.is_parent or held.optional)
        ):
            arrays.sync(self._span(key))

    def _rule(self) -> Field | None:
        """The field that each element must fit, if any. `min` and `max` apply only to the world's values."""
        field = self._field
        if field is None or not field.needs_checks:
            return None
        if field.type == "color":
            return field.channel if self.dtype == np.uint8 else None
        if self.dtype != field.dtype:
            return None
        return field.unbounded if self._held is None and field.bounded else field

    def _checked(self, rule: Field, values: Any) -> Any:
        if self._held is not None and rule is self._field:
            return check_for_column(self._held.arrays.column, values)
        return rule.check_array(values)

    def __getitem__(self, key: Any) -> Any:
        values = self._current(key)
        part = values[key if type(key) is int else _plain(key)]
        if type(part) is not np.ndarray:
            return _widened(part) if self._field is not None else part
        if self._held is not None and part.base is values.base:
            return ColumnArray.of(part, self._field, self._held)
        checked = part.dtype.kind in "iu" or (self._held is None and self._field is not None)
        return ColumnArray.of(part, self._field, None) if checked else part

    def __iter__(self) -> Iterator[Any]:
        if self.ndim != 1:
            return map(self.__getitem__, range(len(self)))
        return map(_widened, self._current()) if self._field is not None else iter(self._current())

    def __setitem__(self, key: Any, value: Any) -> None:
        key, value, rule = _plain(key), _plain(value), self._rule()
        if rule is not None:
            if isinstance(value, str) and self._field and self._field.type == "color":
                value = self._field.check_element(value)
            value = self._checked(rule, value)
        # A mask may be this very array, which numpy would read while it writes.
        self._writable(key)[_apart(key, self)] = value
        self._written(key)

    def _change(self, change: Callable[[NDArray[Any]], object], values: tuple[Any, ...]) -> None:
        """Let a numpy function write in place. With a rule, it works on a wider copy first."""
        target, rule = self._writable(), self._rule()
        if rule is None:
            change(target)
        else:
            real = target.dtype.kind == "f" or any(np.asarray(each).dtype.kind == "f" for each in values)
            huge = rule.type == "u64" or (rule.type == "i64" and (np.abs(target >> 1) >= 2**61).any())
            before = target.astype(np.float64 if real else object if huge else np.int64)
            change(after := before.copy())
            changed = after != before
            target[changed] = self._checked(rule, after[changed])
        self._written()

    @contextmanager
    def lend_memory(self) -> Iterator[NDArray[Any]]:
        """A plain array for a native function. What that writes is then checked, and reaches the world."""
        view, rule = self._current(), self._rule()
        if self._held is not None and self._held.arrays.column.store.read_only:
            view.flags.writeable = False
            yield view
            return
        # Native code keeps to the dtype's range by itself.
        before = view.copy() if rule and (rule.bounded or rule.type == "entity") else None
        try:
            yield view
        finally:
            if rule and before is not None and (changed := view != before).any():
                written, view[changed] = view[changed], before[changed]
                view[changed] = self._checked(rule, written)
            self._written()

    def __array_ufunc__(self, ufunc: Any, method: str, *given: Any, out: Any = (), **options: Any) -> Any:
        inputs = [each._current() if type(each) is ColumnArray else each for each in given]
        if options:
            options = {name: _plain(value) for name, value in options.items()}
        if method == "at" and type(given[0]) is ColumnArray:
            return given[0]._change(lambda target: ufunc.at(target, *inputs[1:]), tuple(inputs[2:]))
        grows = method == "__call__" and ufunc in GROWING
        if not out:
            if grows and self.dtype.kind in "iu" and self._field is not None:
                return exact(ufunc, inputs, options, stored=False)
            if ufunc in (np.equal, np.not_equal) and isinstance(inputs[-1], str):
                return self._compare_colors(ufunc, inputs[-1])
            return getattr(ufunc, method)(*inputs, **options)
        if len(out) == 1 and type(target := out[0]) is ColumnArray and (rule := target._rule()):
            if grows and not options and given[0] is target and _is_safe(ufunc, inputs, rule):
                ufunc(*inputs, out=target._writable())
                target._written()
                return target
            where = options.pop("where", True) if method == "__call__" else True
            unsafe = options.pop("casting", None) == "unsafe"
            with np.errstate(all=None if where is True else "ignore"):
                call = getattr(ufunc, method)
                result = exact(ufunc, inputs, options, stored=True) if grows else call(*inputs, **options)
            target._assign(np.trunc(result) if unsafe and target.dtype.kind != "f" else result, where)
            return target
        plain = tuple(each._writable() if type(each) is ColumnArray else each for each in out)
        results = getattr(ufunc, method)(*inputs, out=plain, **options)
        for each in out:
            if type(each) is ColumnArray:
                each._written()
        if len(out) == 1:
            return out[0]
        return tuple(made if each is None else each for each, made in zip(out, results, strict=True))

    def __iadd__(self, other: Any) -> Any:  # type: ignore[misc]
        return self if self._shift(np.add, other, 1) else super().__iadd__(other)

    def __isub__(self, other: Any) -> Any:  # type: ignore[misc]
        return self if self._shift(np.subtract, other, -1) else super().__isub__(other)

    def _shift(self, ufunc: Any, step: Any, sign: int) -> bool:
        """The fast path for `+= n` and `-= n` on a field's whole array. Returns False, with nothing changed,
        if it does not apply or the result might not fit.
        """
        held, field = self._held, self._field
        if type(step) is not int or not self._whole or held is None or field is None:
            return False
        arrays, rows = held.arrays, held.rows
        if (
            field.type not in INTEGER_TYPES
            or arrays.needs_sync
            or held.optional
            or arrays.column.store.read_only
        ):
            return False
        low, high = field.bounds
        if not (
            rows.size
            and 0 <= step <= high
            and low <= rows.item(rows.argmin()) + sign * step
            and rows.item(rows.argmax()) + sign * step <= high
        ):
            return False
        ufunc(rows, step, self.view(np.ndarray))
        return True

    def _assign(self, values: Any, where: Any = True) -> None:
        if where is True:
            self[...] = values
        else:
            mask = np.broadcast_to(where, self.shape)
            self[mask] = np.broadcast_to(values, self.shape)[mask]

    def _compare_colors(self, ufunc: Any, text: str) -> Any:
        if not (self._field and self._field.type == "color") or (color := parse_color(text)) is None:
            return ufunc(self._current(), text)
        same = (self._current() == np.array(color)).all(axis=-1)
        return same if ufunc is np.equal else ~same

    def __array_function__(self, function: Any, types: Any, args: Any, kwargs: Any) -> Any:
        plain, named = _plain(args), {name: _plain(value) for name, value in kwargs.items()}
        if (first := _WRITES_FIRST_ARGUMENT.get(function)) is not None:
            target = args[0] if args else kwargs[first]
            if type(target) is ColumnArray:
                named.pop(first, None)
                values = (*plain[1:], *named.values())
                return target._change(lambda array: function(array, *plain[1:], **named), values)
        elif type(out := kwargs.get("out")) is ColumnArray:
            del named["out"]
            out._assign(function(*plain, **named))
            return out
        # Numpy's own code gets the array itself, so that views stay views, and its writes are seen.
        result = super().__array_function__(function, types, args, kwargs)
        return result.view(np.ndarray) if type(result) is ColumnArray and result._held is None else result

    def fill(self, value: Any) -> None:
        self[...] = value

    def put(self, *args: Any, **options: Any) -> None:
        values = _plain((*args, *options.values()))
        self._change(lambda target: target.put(*_plain(args), **options), values)

    @property
    def flat(self) -> Any:
        return self._current().flat

    @flat.setter
    def flat(self, values: Any) -> None:
        self.put(np.arange(self.size), values)

    sort, partition = map(_rearranging, ("sort", "partition"))
    r, g, b, a = map(_channel, range(4))
    argmax, argmin, argsort, nonzero = map(_reading, ("argmax", "argmin", "argsort", "nonzero"))
    astype, copy, flatten, repeat, take = map(_reading, ("astype", "copy", "flatten", "repeat", "take"))
    compress, dot, searchsorted = map(_reading, ("compress", "dot", "searchsorted"))
    item, tobytes, tolist = map(_reading, ("item", "tobytes", "tolist"))
    __copy__, __deepcopy__, __reduce_ex__ = map(_reading, ("__copy__", "__deepcopy__", "__reduce_ex__"))
    __repr__, __str__ = map(_reading, ("__repr__", "__str__"))


def _is_safe(ufunc: Any, inputs: list[Any], rule: Field) -> bool:
    """Whether `+=` or `-=` can be left to numpy, in the array's own type."""
    other, (low, high) = inputs[-1], rule.bounds
    if type(other) is int:
        alike = 0 <= other <= high
    else:
        alike = type(other) is np.ndarray and other.dtype == rule.dtype
    return alike and stays_within(ufunc, inputs, low, high)


def _widened(element: Any) -> Any:
    """Widen a narrow or unsigned numpy scalar to a type whose arithmetic does not wrap round."""
    kind = type(element)
    return np.int64(element) if kind in _NARROW else int(element) if kind is np.uint64 else element


_NARROW = frozenset((np.int8, np.int16, np.int32, np.uint8, np.uint16, np.uint32))


def _plain(value: Any) -> Any:
    if type(value) is ColumnArray:
        return value._current()
    if type(value) is tuple:
        return tuple(map(_plain, value))
    return (
        list(map(_plain, value)) if type(value) is list and value and type(value[0]) is ColumnArray else value
    )


def _apart(key: Any, array: ColumnArray) -> Any:
    return key.copy() if type(key) is np.ndarray and np.may_share_memory(key, array.view(np.ndarray)) else key


def up_to_date(value: Any) -> Any:
    """`value`, or for a ColumnArray a plain view of it, for code that reads the memory directly."""
    return value._current() if type(value) is ColumnArray else value
