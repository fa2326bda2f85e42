"""A field of a cell: its type, and the one rule for which values fit it.

`Field.check_element` is the rule, and it writes every error message. Everything else derives from it:

- Files, events, network messages and migration steps turn what they read into Python values, and call it.
- Arrays, saves and migrations use `cast` and `out_of_range`, which are its two halves for a numeric array.
- Writes from Python skip it for a number within `plain_range`, and compiled writes for one within `bounds`.

tests/core/schema/test_fitting.py checks that they all agree.
"""

import dataclasses
import math
import numbers
import struct
from collections.abc import Iterable, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import MisfitError, Problem, show, suggest
from cellengine.core.schema import lists
from cellengine.core.schema.color import pack_color, parse_color, unpack_color
from cellengine.core.schema.json_value import MAX_DEPTH, freeze, is_text
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.schema.reference import FieldReference, unknown_row

NO_ENTITY = 0
"""The value of an entity field that refers to no entity. It is 0, so it is false in a condition."""

MAX_ID = 2**53 - 1
F32_LIMIT = 2.0**128 - 2.0**103
"""The smallest magnitude that rounds to infinity as an f32."""

INTEGER_TYPES = ("i8", "i16", "i32", "i64", "u8", "u16", "u32", "u64")
FLOAT_TYPES = ("f32", "f64")
ITEM_TYPES = ("bool", *INTEGER_TYPES, *FLOAT_TYPES, "enum", "str", "color", "entity")
"""What an array or a list can hold."""
TYPES = (*ITEM_TYPES, "json", "list")

_STORAGE = {"bool": "?", "str": "u4", "color": "u4", "entity": "i8", "json": "O"}
_EMPTY = {"str": "", "color": "#ffffff", "json": None, "list": ()}
_F32 = struct.Struct("f")


@dataclass(frozen=True, eq=False)
class Field:
    """One field of a cell, as its file defines it. Get it from `game.cells[cell].fields[name]`."""

    cell: str
    """The name of the cell that it belongs to."""
    name: str
    """Its name, which is a Python identifier."""
    type: str
    """One of bool, i8 to i64, u8 to u64, f32, f64, enum, str, color, entity, json and list."""
    default: Any = None
    """The value that a new cell starts with, as `check` returns it. Give None for the type's own default."""
    shape: tuple[int, ...] = ()
    """The lengths of a fixed-size array, or () for a single value."""
    values: tuple[str, ...] = ()
    """The names that an enum can hold."""
    min: float | None = None
    """The lowest number that it can hold, or None for that of its type."""
    max: float | None = None
    """The highest number that it can hold, or None for that of its type."""
    was: tuple[str, ...] = ()
    """Its former names, under which older saves hold it."""
    transient: bool = False
    """Whether saves and hashes leave it out."""
    doc: str = dataclasses.field(default="", repr=False)
    """Its "$doc"."""
    timed: bool = False
    """Whether the engine counts the ticks for which this enum has had its value."""
    ids: tuple[tuple[str, ...], ...] = ()
    """Internal: for json, the patterns of the places that hold entities' ids."""
    json_depth: int = dataclasses.field(default=MAX_DEPTH, repr=False)
    """Internal: how deep a json value may be."""
    polygon: bool = dataclasses.field(default=False, repr=False)
    """For a list of pairs, whether one that is assigned must be empty or the corners of a convex polygon."""
    item: "Field | None" = None
    """For a list, the type of its items, with their `shape`, `values`, `min` and `max`."""
    capacity: int = 0
    """For a list, the most items that it can hold."""
    refers: FieldReference | None = dataclasses.field(default=None, repr=False)
    """Internal: for text that names something, such as a row of a table, what it names."""
    since: str = dataclasses.field(default="", repr=False)
    """The release that added it to its cell. Hashes leave it out while all holders have its default."""

    def __post_init__(self) -> None:
        object.__setattr__(
            self, "default", self.check(self._empty() if self.default is None else self.default)
        )

    def _empty(self) -> Any:
        if self.type == "enum":
            return self.values[0]
        return _EMPTY[self.type] if self.type in _EMPTY else min(max(0, self.bounds[0]), self.bounds[1])

    @cached_property
    def path(self) -> str:
        """Internal: its dotted name, such as "health.hp"."""
        return f"{self.cell}.{self.name}"

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        """Internal: how one element is stored: an enum as its index, text as a code, a colour packed."""
        if self.item:  # Plain bytes, which code that copies and compares columns need not look into.
            return np.dtype((np.void, self.record.itemsize))
        if self.type == "enum":
            return np.min_scalar_type(len(self.values) - 1)
        return np.dtype(_STORAGE.get(self.type) or f"{self.type[0]}{int(self.type[1:]) // 8}")

    @property
    def element(self) -> "Field":
        """Internal: the field that says what its elements are: a list's `item`, and otherwise itself."""
        return self.item or self

    @cached_property
    def record(self) -> np.dtype[Any]:
        """Internal: for a list, the view of `dtype` that has a length and items."""
        return lists.record_type(self.element.dtype, self.capacity, self.element.shape)

    @cached_property
    def text_dtype(self) -> np.dtype[Any]:
        """Internal: `dtype`, but with text as text, as `stored` gives it and events hold it."""
        if self.element.type != "str":
            return self.dtype
        text = np.dtype(object)
        return lists.record_type(text, self.capacity, self.item.shape) if self.item else text

    @property
    def size(self) -> int:
        """Internal: how many elements it has room for."""
        return (self.capacity or 1) * math.prod(self.element.shape)

    def elements_in(self, stored: NDArray[Any]) -> NDArray[Any]:
        """Internal: stored rows, viewed as `element`s. For a list that includes unused room, which is 0."""
        return stored.view(self.record)["items"] if self.item else stored

    @cached_property
    def bounded(self) -> bool:
        """Internal: whether it has a `min` or a `max`."""
        return self.min is not None or self.max is not None

    @cached_property
    def bounds(self) -> tuple[Any, Any]:
        """Internal: the lowest and highest value of a number, bool or entity, within `min` and `max`."""
        if self.type in FLOAT_TYPES:
            low = -math.inf if self.min is None else self._round(self.min)
            return low, math.inf if self.max is None else self._round(self.max)
        if self.type in ("bool", "entity"):
            return 0, 1 if self.type == "bool" else MAX_ID
        limits = np.iinfo(self.dtype)
        return (
            limits.min if self.min is None else max(limits.min, math.ceil(self.min)),
            limits.max if self.max is None else min(limits.max, math.floor(self.max)),
        )

    @property
    def written_bounds(self) -> tuple[Any, Any]:
        """Internal: `bounds` for a message, with `min` and `max` as the cell's file has them."""
        low, high = self.bounds
        return low if self.min is None else self.min, high if self.max is None else self.max

    @cached_property
    def unbounded(self) -> "Field":
        """Internal: this number field with no range but that of the type in which it is stored."""
        return Field(self.cell, self.name, "i64" if self.type == "entity" else self.type)

    @cached_property
    def plain_range(self) -> tuple[Any, Any]:
        """Internal: a range in which every number of the field's kind can be stored with no check."""
        low, high = self.bounds
        if self.type not in FLOAT_TYPES:
            return low, high
        largest = float(np.finfo(self.dtype).max)
        return max(low, -largest), min(high, largest)

    @cached_property
    def plain_types(self) -> tuple[Any, ...]:
        """Internal: the Python types to which `plain_range` applies. Empty unless it holds one number."""
        if self.shape or not self.is_number:
            return ()
        return (float, int) if self.type in FLOAT_TYPES else (int, bool)

    @cached_property
    def is_number(self) -> bool:
        """Internal: whether an element is stored as it is: a number, a bool or an id."""
        return self.type not in ("enum", "str", "color", "json", "list")

    @cached_property
    def needs_checks(self) -> bool:
        """Internal: whether numpy could wrap, truncate or overstep a bound in an array of this field."""
        return self.bounded or self.type in (*INTEGER_TYPES, "entity", "color")

    @cached_property
    def channel(self) -> "Field":
        """Internal: for a colour, the field that checks one of its channels."""
        return _Channel(self.cell, self.name, "u8")

    @cached_property
    def codes(self) -> dict[str, int]:
        """Internal: an enum's stored index for each name."""
        return {name: code for code, name in enumerate(self.values)}

    def check(self, value: Any) -> Any:
        """Internal: return `value` in *checked* form, or raise MisfitError if it does not fit.

        That is a bool, an int, a float rounded to the type, an enum's name, a str, a Color, an id or a
        FrozenJson. With a `shape` it is nested tuples of those, and a single element fills the whole array.
        A list is a tuple of its items.
        """
        return self.check_nested(value, self.shape) if self.shape else self.check_element(value)

    def check_quickly(self, value: Any) -> Any:
        """Internal: `check` for a value that goes straight to `stored`. An array of numbers stays one."""
        if self.shape and self.is_number:
            if type(value) in (int, float, bool):
                return np.full(self.shape, self.check_element(value), self.dtype)
            if getattr(value, "shape", None) == self.shape:
                return self.check_elements(np.array(value))
        return self.check(value)

    def check_nested(self, value: Any, shape: tuple[int, ...]) -> Any:
        """Internal: like `check`, for a part of an array that has this shape."""
        if not shape:
            return self.check_element(value)
        single = isinstance(value, str) or not hasattr(value, "__len__") or getattr(value, "ndim", 1) == 0
        if single or (self.type == "color" and parse_color(value) is not None):
            return (self.check_nested(value, shape[1:]),) * shape[0]
        if len(value) != shape[0] or isinstance(value, dict | set):
            raise self.misfit(
                f"{show(value)} does not have the shape {list(self.shape)}",
                f"Give a list of {shape[0]}, or one value for all.",
            )
        return tuple(self.check_nested(item, shape[1:]) for item in value)

    def check_element(self, value: Any) -> Any:
        """Internal: like `check`, for one element of an array."""
        kind = self.type
        if kind in FLOAT_TYPES:
            return self._check_float(value)
        if kind == "enum":
            if isinstance(value, str) and value in self.codes:
                return self.values[self.codes[value]]
            raise self.misfit(
                f"{show(value)} is not one of its values", suggest(value, self.values, "values")
            )
        if kind == "str":
            if self.refers and value is None:
                return ""
            if self.refers and isinstance(value, str) and not self.refers.allows(value):
                raise self.misfit(*unknown_row(self.refers.table, value, self.refers.keys or ()))
            if isinstance(value, str) and is_text(value):
                return str.__str__(value)
            raise self.misfit(f"{show(value)} is not valid text", "Give a str that UTF-8 can encode.")
        if kind == "color":
            if (color := parse_color(value)) is not None:
                return color
            raise self.misfit(
                f"{show(value)} is not a colour",
                'Write "#rrggbb" or "#rrggbbaa", or 3 or 4 whole numbers from 0 to 255.',
            )
        if kind == "json":
            try:
                return freeze(value, self.json_depth)
            except MisfitError as failure:
                raise self.misfit(failure.problems[0].cause, failure.problems[0].fix) from None
        return self._check_list(value) if self.item else self._check_whole(value)

    def _check_list(self, value: Any) -> tuple[Any, ...]:
        listed = isinstance(value, Iterable) and getattr(value, "ndim", 1) > 0
        if not listed or isinstance(value, str | Mapping | set | frozenset):
            raise self.misfit(f"{show(value)} is not a list", "Give a list, or [] for an empty one.")
        items = value.tolist() if hasattr(value, "tolist") else list(value)
        if self.polygon and items:
            return self._check_polygon(items)
        if len(items) > self.capacity:
            raise self.too_long(len(items))
        return tuple(map(self.check_item if self.element.shape else self.element.check_element, items))

    def _check_polygon(self, items: list[Any]) -> tuple[Any, ...]:
        from cellengine.core.schema.polygon import FAULTS, polygon_fault

        points = tuple(map(self.check_item, items[: self.capacity + 2]))
        closed = len(points) > 1 and points[0] == self.check_item(items[-1])
        if len(items) - closed > self.capacity:
            cause = f"the polygon has {len(items) - closed:,} corners, and the most is {self.capacity:,}"
            roomier = f'{{"{self.name}": {{"capacity": {len(items)}}}}}'
            raise self.misfit(cause, f"Use fewer, or write {roomier} in cells/{self.cell}.json.")
        points = points[: len(items) - closed]
        if fault := polygon_fault([number for point in points for number in point], 0, len(points)):
            raise self.misfit(*FAULTS[fault])
        return points

    def check_item(self, value: Any) -> Any:
        """Internal: `check` for one of a list's items. A single value does not stand for a pair."""
        item, parts = self.element, [value]
        for length in item.shape:
            for part in parts:
                single = isinstance(part, str) or not hasattr(part, "__len__") or not getattr(part, "ndim", 1)
                if single or len(part) != length or (item.type == "color" and parse_color(part) is not None):
                    cause = f"{show(value)} does not have the shape of an item, {list(item.shape)}"
                    raise self.misfit(cause, f"Give a tuple or a list of {length}.")
            parts = [each for part in parts for each in part]
        return item.check(value)

    def too_long(self, length: int) -> MisfitError:
        """Internal: the error for a list that would pass its capacity."""
        return self.misfit(
            f"the list is full: it holds at most {self.capacity:,} items, and this would make {length:,}",
            'Check its length first, or raise its "capacity".',
        )

    def read_items(self, stored: NDArray[Any]) -> list[Any]:
        """Internal: a list's stored items, with text as text, in checked form."""
        item = self.element
        if item.type == "enum":
            stored = np.array(item.values, object)[stored]
        elif item.type == "color":
            stored = np.frompyfunc(unpack_color, 1, 1)(stored)
        elif item.refers:
            stored = item.refers.rows(stored)
        values: list[Any] = stored.tolist()
        return list(map(_as_tuples, values)) if item.shape else values

    def read_lists(self, rows: NDArray[Any]) -> list[list[Any]]:
        """Internal: rows of `text_dtype` as plain lists."""
        lengths, items = lists.split(rows if rows.dtype.names else rows.view(self.record))
        return lists.grouped(lengths, self.read_items(items))

    def as_records(self, values: Iterable[Any], *, names: bool) -> NDArray[Any]:
        """Internal: checked lists as records. Text stays text, and with `names` so does an enum."""
        item, rows = self.element, list(values)
        named = item.type == "str" or (names and item.type == "enum")
        items = [each if named else item.stored(each) for row in rows for each in row]
        flat = np.array(items, object if named else item.dtype).reshape(len(items), *item.shape)
        return lists.join(np.array(list(map(len, rows)), np.int64), flat, self.capacity)

    def _round(self, number: float) -> float:
        rounded = float(number)
        if self.type == "f64":
            return rounded
        if F32_LIMIT <= abs(rounded) < math.inf:
            raise OverflowError
        return float(_F32.unpack(_F32.pack(rounded))[0])

    def _check_float(self, value: Any) -> float:
        if type(value) not in (float, int):
            value = self._number(value)
        try:
            rounded = self._round(value)
        except OverflowError:
            raise self.misfit(
                f"{show(value)} is too large for {self.type}", "Keep it smaller, or use a wider type."
            ) from None
        if self.bounded and not self.bounds[0] <= rounded <= self.bounds[1]:
            raise self._range_error(value)
        # Processors disagree on the sign and payload of a computed NaN, so only one is ever written.
        return rounded if rounded == rounded else math.nan

    def _check_whole(self, value: Any) -> int:
        if value is None and self.type == "entity":
            return NO_ENTITY
        number = value if type(value) is int else self._number(value)
        if isinstance(number, float) and not number.is_integer():
            raise self.misfit(
                f"{show(number)} is not a whole number, and the field is {self.type}",
                "Round it, or make the field f32.",
            )
        if not self.bounds[0] <= number <= self.bounds[1]:
            raise self._range_error(number)
        return bool(number) if self.type == "bool" else int(number)

    def _number(self, value: Any) -> float:
        if isinstance(value, np.ndarray) and value.ndim == 0:
            value = value[()]
        if isinstance(value, numbers.Integral | np.bool_):
            return int(value)
        if isinstance(value, numbers.Real | Decimal):
            return float(value)
        wanted = {"bool": "true or false", "entity": "an entity's id"}.get(self.type, "a number")
        raise self.misfit(f"{show(value)} is not {wanted}", f"Give {wanted}.")

    def _range_error(self, value: Any) -> MisfitError:
        if self.type == "bool":
            return self.misfit(f"{show(value)} is not true or false", "Give true or false.")
        if self.type == "entity":
            return self.misfit(f"{show(value)} is not an entity's id", "Use NO_ENTITY for none.")
        low, high = self.written_bounds
        return self.misfit(
            f"{show(value)} is out of range: this {self.type} field holds {low} to {high}",
            f"Clamp the value, or widen the field's {'min, max or type' if self.bounded else 'type'}.",
        )

    def misfit(self, cause: str, fix: str) -> MisfitError:
        """Internal: an error that names this field."""
        return MisfitError(Problem(cause, fix, field=self.path))

    def stored(self, checked: Any) -> Any:
        """Internal: a checked value as a column holds it. Text stays text: only a store knows its code."""
        if self.item:
            records = self.as_records([checked], names=False)
            return (records if self.item.type == "str" else records.view(self.dtype))[0]
        if checked is self.default and self.shape and self.is_number:
            return self._default_array
        if self.type not in ("enum", "color"):
            return freeze(checked) if self.ids else checked
        if type(checked) is tuple:
            return tuple(map(self.stored, checked))
        return self.codes[checked] if self.type == "enum" else pack_color(checked)

    @cached_property
    def _default_array(self) -> NDArray[Any]:
        array = np.array(self.default, self.dtype)
        array.flags.writeable = False
        return array

    def check_elements(self, values: Any) -> Any:
        """Internal: `check_array` with exactly the results of `check_element`, for large ints and NaN too."""
        if isinstance(values, list | tuple):
            try:
                array = np.asarray(values)
            except ValueError:
                raise self.misfit(
                    f"{show(values)} has rows of different lengths", "Make them equal."
                ) from None
            # In a list that also holds a float, numpy rounds a large int.
            rounded = array.dtype.kind == "f" and self.type in ("i64", "u64", "entity")
            values = np.asarray(values, object) if rounded or array.dtype.kind not in "biuf" else array
        checked = self.check_array(values)
        if self.type in FLOAT_TYPES and (nans := np.isnan(checked)).any():
            return np.where(nans, self.dtype.type("nan"), checked)
        return checked

    def check_array(self, values: Any) -> Any:
        """Internal: `check_element` over one value, or an array or lists, for a field that `is_number`."""
        if type(values) in (int, float, bool):
            return self.check_element(values)
        array = np.asarray(values)
        if array.dtype.kind in "biuf":
            return self.check_numbers(array)
        elements = map(self.check_element, np.asarray(values, object).flat)
        return np.fromiter(elements, self.dtype, array.size).reshape(array.shape)

    def check_numbers(self, values: NDArray[Any]) -> NDArray[Any]:
        """Internal: `check_array` for an array that is known to be numeric."""
        if values.dtype == self.dtype and not self.bounded and self.type != "entity":
            return values
        if values.size and (values.dtype.kind != "f" or self.type in FLOAT_TYPES):
            flat, (low, high) = values.ravel(), self.plain_range
            # These find NaN too, and take far less time than `min` and `max` on a short array.
            if low <= flat.item(flat.argmin()) and flat.item(flat.argmax()) <= high:
                rounds_twice = self.type == "f32" and values.dtype.kind != "f"
                return (values.astype(np.float64) if rounds_twice else values).astype(self.dtype, copy=False)
        result, wrong = self.cast(values)
        for suspect in values[wrong | self.out_of_range(result)]:
            self.check_element(suspect.item())
        return result

    def cast(self, values: NDArray[Any]) -> tuple[NDArray[Any], NDArray[np.bool_]]:
        """Internal: a numeric array in the field's dtype, and a mask of what that dtype cannot hold."""
        if values.dtype == self.dtype:
            return values, np.zeros(values.shape, np.bool_)
        with np.errstate(all="ignore"):
            if self.type in FLOAT_TYPES:
                result = values.astype(np.float64, copy=False).astype(self.dtype)
                wrong = np.isinf(result)
                return result, wrong & np.isfinite(values) if wrong.any() else wrong
            result = values.astype(self.dtype)
            wrong = result != values
            if values.dtype.kind == "f" and self.dtype.itemsize == 8:
                # Some processors clamp in a cast, and the clamped maximum compares equal to the float just
                # past it.
                wrong |= values >= float(np.iinfo(self.dtype).max)
        return result, wrong

    def out_of_range(self, stored: NDArray[Any]) -> NDArray[np.bool_]:
        """Internal: a mask of the stored elements that lie outside `min` and `max`, or cannot be ids."""
        if not self.bounded and self.type != "entity":
            return np.zeros(stored.shape, np.bool_)
        inside: NDArray[np.bool_] = (stored >= self.bounds[0]) & (stored <= self.bounds[1])
        return ~inside


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if type(value) is list else value


class _Channel(Field):
    """One channel of a colour. It drops a fraction, so that `color.a = 255 * fade` works."""

    def check_element(self, value: Any) -> Any:
        number = self._number(value)
        return super().check_element(math.trunc(number) if abs(number) < math.inf else number)

    def check_numbers(self, values: NDArray[Any]) -> NDArray[Any]:
        if values.dtype.kind == "f" and values.size and values.min() > -1 and values.max() < 256:
            return values.astype(np.uint8)
        return super().check_numbers(np.trunc(values) if values.dtype.kind == "f" else values)
