"""One field's values for every slot, and the conversions between what users write and what is stored."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import show
from cellengine.core.schema.color import parse_color, unpack_color
from cellengine.core.schema.field import FLOAT_TYPES, Field
from cellengine.core.schema.json_value import FrozenJson, freeze
from cellengine.core.store.base import ColumnBase, TableBase
from cellengine.core.store.buffers import Index, as_slots
from cellengine.core.store.column_array import up_to_date
from cellengine.core.store.held_arrays import HeldArrays, span_of
from cellengine.core.store.live_json import LiveJson, PendingJson


class PerEntity(list[Any]):
    """A list with a json value for each entity. A plain list might also be one value for all of them."""

    def __getitem__(self, key: Any) -> Any:
        return PerEntity(super().__getitem__(key)) if isinstance(key, slice) else super().__getitem__(key)


class Column(ColumnBase):
    """One field's values for all slots. Converts and checks writes, and syncs the arrays that game code
    holds.

    A json column holds a FrozenJson until the value is first read, and a LiveJson after that.
    """

    __slots__ = ("_json", "arrays", "checked", "high", "labelled", "low", "plain", "plain_types")
    low: float
    high: float

    def __init__(self, field: Field, table: TableBase["Column"], json: PendingJson) -> None:
        ColumnBase.__init__(self, field, table)
        self._json = json
        self.plain_types = field.plain_types
        """A value of one of these types, from `low` to `high`, is stored with no further check."""
        self.plain = bool(self.plain_types)
        self.low, self.high = field.plain_range if self.plain else (0, 0)
        self.checked = field.needs_checks
        self.labelled = field.type in ("enum", "str")
        self.default = field.default if self.plain else self.stored(field.default)
        self.arrays = HeldArrays(self)

    @property
    def data(self) -> NDArray[Any]:
        """`memory`, to write to. It has what game code has written to the arrays that it holds."""
        if self.log:
            self.log.add_all()
        return self.readable if self.arrays.copies else self.memory

    @property
    def readable(self) -> NDArray[Any]:
        """Like `data`, for code that only reads, so that an index need not look at the column again."""
        arrays = self.arrays
        if arrays.copies:
            arrays.push()
            arrays.stale = bool(arrays.copies)
        return self.memory

    def grow(self, capacity: int) -> None:
        self.reallocate(capacity)
        if self.arrays.all:
            self.arrays.moved()

    def fetch(self, index: Index, present: NDArray[np.bool_] | None, missing: Any = None) -> NDArray[Any]:
        """Like `load`, but first applies any writes that game code has made to the arrays that it holds."""
        if self.arrays.copies:
            self.arrays.push(span_of(index))
        return self.load(index, present, missing)

    def put(self, index: Index, stored: Any) -> None:
        """Write stored values to slots that have the cell, and update the arrays that game code holds."""
        arrays = self.arrays
        if arrays.copies:
            arrays.push(span_of(index))
        if arrays.is_parent:
            slots = as_slots(index)
            self.store.reparent(slots, np.array(np.broadcast_to(stored, len(slots))))
        else:
            self.memory[index] = stored
        if self.log:
            self.log.add_many(index)
        if arrays.copies:
            arrays.pull(span_of(index))

    def is_unused(self, index: Index) -> bool:
        """Whether it is a polygon field that none of a long run of slots has used. Copies then skip it."""
        return False

    def stored(self, checked: Any) -> Any:
        """The stored form of a checked value or element."""
        if self.field.type != "str":
            return self.field.stored(checked)
        return (
            self.store.strings.code(checked) if isinstance(checked, str) else tuple(map(self.stored, checked))
        )

    def encode(self, value: Any) -> Any:
        """The stored form of one entity's value. Raises MisfitError."""
        if type(value) in self.plain_types and self.low <= value <= self.high:
            return value
        return self.stored(self.field.check_quickly(value))

    def decode(self, stored: Any, place: Any = None) -> Any:
        """A stored element as game code reads it. A colour remembers its `place`, to write a channel back."""
        kind = self.field.type
        if kind == "enum":
            return self.field.values[stored]
        if kind == "str":
            text = self.store.strings.texts[stored]
            return self.field.refers.row(text) if self.field.refers else text
        return unpack_color(stored, (self.write_channel, place)) if kind == "color" else stored

    def read(self, slot: int) -> Any:
        """One entity's value, for a field without a shape."""
        value = self.cells[slot]
        if self.field.type != "json":
            return self.decode(value, (slot,))
        if self.store.read_only:
            return freeze(value).thaw()
        if isinstance(value, FrozenJson):
            value = self.cells[slot] = LiveJson(self, self._json, slot, value)
            value.thaw()
        return value.read()

    def write(self, slot: int, value: Any) -> None:
        """Check and store one entity's value."""
        store = self.store
        if store.read_only:
            raise store.refusal()
        if self.log:
            self.log.add(slot)
        if self.arrays.is_parent:
            self.put(slice(slot, slot + 1), self.encode(value))
        elif self.plain:
            self.cells[slot] = self.encode(value)
        elif self.field.type != "json" or not isinstance(value, list | dict | tuple):
            self.cells[slot] = self.encode(value)
            store.tidy()
        else:
            live = self.cells[slot]
            if isinstance(live, FrozenJson):
                live = LiveJson(self, self._json, slot, live)
            if value is not live.box[0]:
                live.assign(value)
                self.cells[slot] = live

    def write_channel(self, place: tuple[int, ...], channel: int, value: Any) -> None:
        """Check and store one channel of one colour."""
        if self.store.read_only:
            raise self.store.refusal()
        slot, shift, level = place[0], 8 * channel, self.field.channel.check_element(value)
        row = self.fetch(slice(slot, slot + 1), None).copy()
        at = (0, *place[1:])
        row[at] = row.item(at) & ~(255 << shift) | level << shift
        self.put(slice(slot, slot + 1), row)

    def encode_many(self, values: Any, count: int) -> Any:
        """Like `encode`, but `values` may also hold one value for each of `count` entities."""
        field, values = self.field, up_to_date(values)
        if not self.is_per_entity(values):
            return self.encode(values)
        if len(values) != count:
            raise field.misfit(
                f"{len(values)} values were given for {count} entities", "Give one for each, or one for all."
            )
        return self.encode_elements(values, (count, *field.shape))

    def is_per_entity(self, values: Any) -> bool:
        if self.field.type == "json":
            return isinstance(values, PerEntity) or (
                isinstance(values, np.ndarray) and values.dtype == object and values.ndim == 1
            )
        if isinstance(values, np.ndarray) and self.field.is_number and values.dtype != object and values.size:
            return values.ndim > len(self.field.shape)
        depth = 0
        while _is_sequence(values):
            if self.field.type == "color" and parse_color(values) is not None:
                break
            depth += 1
            if not len(values):
                return True
            values = values[0]
        return depth > len(self.field.shape)

    def encode_elements(self, values: Any, shape: tuple[int, ...]) -> NDArray[Any]:
        """Check nested sequences or an array of exactly `shape`, element by element."""
        field = self.field
        if 0 in shape:
            return np.empty(shape, field.dtype)
        if field.is_number or field.type == "color":
            numbers = _numbers(values, exact=field.type not in FLOAT_TYPES)
            if numbers is not None and field.is_number and numbers.shape == shape:
                return field.check_numbers(numbers)
            if numbers is not None and not field.is_number and (packed := _pack(numbers, shape)) is not None:
                return packed
        flat = values if len(shape) == 1 and len(values) == shape[0] else self._flatten(values, shape)
        flat = flat.tolist() if hasattr(flat, "tolist") else flat
        if field.type != "json" and set(map(type, flat)) == {str}:
            # Texts that are already in the string table were checked when they were added.
            known = self.store.strings.codes if field.type == "str" and not field.refers else {}
            codes = {
                text: known[text] if text in known else self.stored(field.check_element(text))
                for text in dict.fromkeys(flat)
            }
            stored = map(codes.__getitem__, flat)
        else:
            stored = map(self.stored, map(field.check_element, flat))
        return np.fromiter(stored, field.dtype, len(flat)).reshape(shape)

    def _flatten(self, values: Any, shape: tuple[int, ...]) -> list[Any]:
        if not shape:
            return [values]
        if not _is_sequence(values) or len(values) != shape[0]:
            raise self.field.misfit(f"{show(values)} has the wrong shape", f"Give a list of {shape[0]} here.")
        return [element for part in values for element in self._flatten(part, shape[1:])]


def _is_sequence(value: Any) -> bool:
    return (
        hasattr(value, "__len__")
        and hasattr(value, "__getitem__")
        and not isinstance(value, str | bytes | dict)
        and getattr(value, "ndim", 1) > 0
    )


def _numbers(values: Any, *, exact: bool) -> NDArray[Any] | None:
    """`values` as a numeric array, unless numpy would have to guess or round to make one."""
    try:
        array = np.asarray(values)
    except ValueError:
        return None
    rounded = exact and array.dtype.kind == "f" and not isinstance(values, np.ndarray)
    return array if array.dtype.kind in "biuf" and not rounded else None


def _pack(channels: NDArray[Any], shape: tuple[int, ...]) -> NDArray[Any] | None:
    if channels.dtype.kind not in "iu" or channels.shape not in ((*shape, 3), (*shape, 4)):
        return None
    if channels.min() < 0 or channels.max() > 255:
        return None
    rgba = np.full((*shape, 4), 255, np.uint8)
    rgba[..., : channels.shape[-1]] = channels
    return rgba.view(np.uint32)[..., 0]
