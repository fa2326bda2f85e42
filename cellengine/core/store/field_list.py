"""The column of a list field, and the lists through which game code uses it."""

import operator
import weakref
from collections.abc import Iterable, Iterator, MutableSequence, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import MisfitError
from cellengine.core.schema import lists
from cellengine.core.schema.color import parse_color
from cellengine.core.schema.field import Field
from cellengine.core.store.allocator import Ids
from cellengine.core.store.base import TableBase
from cellengine.core.store.buffers import Index, Slots
from cellengine.core.store.column import Column, PerEntity
from cellengine.core.store.live_json import PendingJson
from cellengine.core.store.row import absent

_LONG_RUN = 1024


class ListColumn(Column):
    """A list field's records. Game code never holds an array of them, so all their writes are checked."""

    def __init__(self, field: Field, table: TableBase[Column], json: PendingJson) -> None:
        self.item = field.element
        self._views: tuple[Any, Any, Any] = None, None, None
        self.bare = self.item.is_number and not self.item.shape
        """Whether an item is one number, which reads as it is stored."""
        self._handed_out: dict[int, weakref.ref[FieldList]] = {}
        self._period, self._most = (0, False), 64
        Column.__init__(self, field, table, json)

    def reallocate(self, capacity: int) -> None:
        super().reallocate(capacity)
        self.cells = self.bare_cells = self.memory
        self._views = None, None, None

    def views(self) -> tuple[Any, NDArray[Any], NDArray[Any]]:
        """`memory`, and its lengths and its items by slot."""
        if self._views[0] is not self.memory:
            records = self.memory.view(self.field.record)
            self._views = self.memory, records["length"], records["items"]
        return self._views

    def is_unused(self, index: Index) -> bool:
        long = self.field.polygon and type(index) is slice and index.stop - index.start > _LONG_RUN
        return long and not np.count_nonzero(self.views()[1][index])

    def stored_item(self, checked: Any) -> Any:
        if self.item.type != "str":
            return self.item.stored(checked)
        code = self.store.strings.code
        return code(checked) if isinstance(checked, str) else tuple(map(self.stored_item, checked))

    def encode_item(self, value: Any) -> Any:
        item = self.item
        if type(value) in item.plain_types and item.plain_range[0] <= value <= item.plain_range[1]:
            return value
        return self.stored_item(self.field.check_item(value))

    def stored(self, checked: Any) -> Any:
        return self._records([checked])[0]

    def _records(self, values: list[Any]) -> NDArray[Any]:
        records = np.zeros(len(values), self.field.record)
        lengths, items = records["length"], records["items"]
        for row, value in enumerate(values):
            if value:
                lengths[row] = len(value)
                items[row, : len(value)] = (
                    value if self.item.is_number else list(map(self.stored_item, value))
                )
        return records.view(self.field.dtype)

    def encode(self, value: Any) -> Any:
        return self.stored(self.field.check(value))

    def is_per_entity(self, values: Any) -> bool:
        """Whether this is a list of lists, rather than of items."""
        if isinstance(values, PerEntity | ListValues):
            return True
        for depth in range(2 + len(self.item.shape)):
            if not hasattr(values, "__getitem__") or isinstance(values, str | dict | np.generic):
                return False
            if not getattr(values, "ndim", 1):
                return False
            if not len(values):
                return depth > 0
            if depth and self.item.type == "color" and parse_color(values) is not None:
                return False
            values = values[0]
        return True

    def encode_elements(self, values: Any, shape: tuple[int, ...]) -> NDArray[Any]:
        field, item = self.field, self.item
        numbers = isinstance(values, np.ndarray) and values.ndim > 1 and item.is_number and not field.polygon
        if numbers and values.shape[2:] == item.shape and values.shape[1] <= field.capacity:
            items = item.check_elements(values).reshape(-1, *item.shape)
            return lists.join(np.full(len(values), values.shape[1]), items, field.capacity).view(field.dtype)
        return self._records(list(map(field.check, values)))

    def decoded(self, items: NDArray[Any]) -> list[Any]:
        """Stored items as game code reads them."""
        return self.field.read_items(self.store.strings.decode(items) if self.item.type == "str" else items)

    def decode(self, stored: Any, place: Any = None) -> Any:
        """One stored list, in checked form."""
        record = np.frombuffer(bytes(stored), self.field.record)[0]
        return tuple(self.decoded(record["items"][: record["length"]]))

    def _current(self, slot: int) -> "FieldList | None":
        """The entity's list, if game code has it.

        One that was read outside this tick's systems is not known to them, since compiled code could not
        detach it.
        """
        store = self.store
        if self._period != (period := (store.tick, store.busy)):
            self._period, self._handed_out = period, {}
        known = self._handed_out.get(store.allocator.cells[slot])
        return known() if known else None

    def read(self, slot: int) -> Any:
        found = self._current(slot)
        if found is None:
            entity = self.store.allocator.cells[slot]
            if len(self._handed_out) > self._most:
                self._handed_out = {key: each for key, each in self._handed_out.items() if each() is not None}
                self._most = 2 * len(self._handed_out) + 64
            self._handed_out[entity] = weakref.ref(found := FieldList(self, slot, entity))
        return found

    def write(self, slot: int, value: Any) -> None:
        """As with any attribute, a variable that has the old list keeps the old items."""
        if self.store.read_only:
            raise self.store.refusal()
        if value is None or value is not self._current(slot):
            checked = self.field.check(value)
            if (old := self._current(slot)) is not None:
                del self._handed_out[self.store.allocator.cells[slot]]
                old.detach()
            if self.log:
                self.log.add(slot)
            self.cells[slot] = self.stored(checked)
            self.store.tidy()


def _reading(name: str) -> Any:
    return lambda self, *args: getattr(self.tolist(), name)(*map(_plain, args))


def _searching(name: str) -> Any:
    return lambda self, value, *args: getattr(self.tolist(), name)(self.as_item(value), *args)


def _changing(name: str) -> Any:
    def change(self: "FieldList", *args: Any, **options: Any) -> Any:
        values = self.tolist()
        result = getattr(values, name)(*args, **options)
        self.replace(values)
        return self if result is values else result

    return change


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, FieldList) else value


class FieldList(MutableSequence[Any]):
    """One entity's list. It acts as a Python list whose items are checked, and raises once the cell is gone.

    A change that does not fit, or that would pass the `capacity`, raises MisfitError and changes nothing.
    """

    __slots__ = ("__weakref__", "_column", "_entity", "_own", "_slot")

    def __init__(self, column: ListColumn, slot: int, entity: int) -> None:
        self._column, self._slot, self._entity = column, slot, entity
        self._own: list[Any] | None = None

    @property
    def capacity(self) -> int:
        """The most items that it can hold."""
        return self._column.field.capacity

    def _place(self, *, writing: bool = False) -> tuple[int, NDArray[Any], NDArray[Any]]:
        """The length, the column's lengths, and this list's room for items."""
        column, slot = self._column, self._slot
        store = column.store
        if slot and (store.allocator.cells[slot] != self._entity or not column.table.has_one(slot)):
            raise absent(column.table, self._entity)
        if writing and store.read_only:
            raise store.refusal()
        if writing and column.log:
            column.log.add(slot)
        _, lengths, items = column.views()
        return lengths.item(slot), lengths, items[slot]

    def detach(self) -> None:
        """Internal: keep the items that it has now, and leave the field."""
        self._own = self.tolist()

    def replace(self, values: list[Any]) -> None:
        """Internal: check and store all its items."""
        if self._own is not None:
            self._own = values
            return
        column = self._column
        self._place(writing=True)
        column.cells[self._slot] = column.encode(values)
        column.store.tidy()

    def as_item(self, value: Any) -> Any:
        """Internal: a value as the list would give it back, so that whatever was appended is found again."""
        item = self._column.item
        if item.shape or item.type == "f32":
            with suppress(MisfitError):
                return self._column.field.check_item(value)
            return value.tolist() if hasattr(value, "tolist") else value
        return value

    def tolist(self) -> list[Any]:
        """Its items as they are now, in a plain list."""
        if self._own is not None:
            return self._own.copy()
        length, _, items = self._place()
        return self._column.decoded(items[:length])

    def __len__(self) -> int:
        return self._place()[0] if self._own is None else len(self._own)

    def _position(self, index: Any, length: int) -> int:
        at = operator.index(index)
        if not -length <= at < length:
            raise IndexError(f"{self._column.field.path}: index {at} is outside a list of {length}")
        return at % length

    def __getitem__(self, index: Any) -> Any:
        if self._own is not None or isinstance(index, slice):
            return self.tolist()[index]
        length, _, items = self._place()
        return self._read(items, self._position(index, length))

    def _read(self, items: NDArray[Any], at: int) -> Any:
        return items.item(at) if self._column.bare else self._column.decoded(items[at : at + 1])[0]

    def __setitem__(self, index: Any, value: Any) -> None:
        if self._own is not None or isinstance(index, slice):
            value = list(value) if isinstance(index, slice) else value
            values = self.tolist()
            values[index] = value
            return self.replace(values)
        column, (length, _, items) = self._column, self._place(writing=True)
        at = self._position(index, length)
        items[at] = column.encode_item(value)
        column.store.tidy()

    def append(self, value: Any) -> None:
        if self._own is not None:
            return self._own.append(value)
        column, (length, lengths, items) = self._column, self._place(writing=True)
        if length == len(items):
            raise column.field.too_long(length + 1)
        items[length] = column.encode_item(value)
        lengths[self._slot] = length + 1
        column.store.tidy()

    def pop(self, index: int = -1) -> Any:
        if self._own is not None:
            return self._own.pop(index)
        length, lengths, items = self._place(writing=True)
        value = self._read(items, at := self._position(index, length))
        if at < length - 1:
            items[at : length - 1] = items[at + 1 : length]
        items[length - 1], lengths[self._slot] = 0, length - 1
        return value

    def extend(self, values: Iterable[Any]) -> None:
        more = list(values)
        self.replace(self.tolist() + more)

    def remove(self, value: Any) -> None:
        self.pop(self.index(value))

    def __iter__(self) -> Iterator[Any]:
        return self._walk(0, 1)

    def __reversed__(self) -> Iterator[Any]:
        return self._walk(len(self) - 1, -1)

    def _walk(self, at: int, step: int) -> Iterator[Any]:
        """Like a list's iterator, it sees the changes that are made on the way."""
        while at >= 0:
            if self._own is None:
                length, _, items = self._place()
            if at >= (length if self._own is None else len(self._own)):
                return
            yield self._read(items, at) if self._own is None else self._own[at]
            at += step

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, list | FieldList):
            return NotImplemented
        return self.tolist() == list(map(self.as_item, other))

    def __radd__(self, other: Any) -> Any:
        return other + self.tolist() if isinstance(other, list) else NotImplemented

    def __reduce__(self) -> Any:
        return list, (self.tolist(),)

    copy, __repr__, __add__, __mul__, __rmul__ = map(
        _reading, ("copy", "__repr__", "__add__", "__mul__", "__rmul__")
    )
    __lt__, __le__, __gt__, __ge__ = map(_reading, ("__lt__", "__le__", "__gt__", "__ge__"))
    index, count, __contains__ = map(_searching, ("index", "count", "__contains__"))
    insert, clear, sort, reverse = map(_changing, ("insert", "clear", "sort", "reverse"))
    __delitem__, __imul__ = map(_changing, ("__delitem__", "__imul__"))


class ListValues(Sequence[Any]):
    """A list field over many entities, as a sequence of their live lists.

    An entity that is dead or lacks the cell reads as the default, and ignores writes.
    """

    def __init__(self, column: ListColumn, ids: Ids) -> None:
        self._column, self._ids = column, ids

    def _slots(self, ids: Ids) -> Slots:
        slots = self._column.store.allocator.slots(ids)
        having: Slots = slots * self._column.table.has(slots)
        return having

    def _records(self) -> NDArray[Any]:
        slots = self._slots(self._ids)
        return self._column.fetch(slots, slots > 0)

    @property
    def lengths(self) -> NDArray[np.int64]:
        """Each list's length, in a read-only array."""
        lengths: NDArray[np.int64] = (
            self._records().view(self._column.field.record)["length"].astype(np.int64)
        )
        lengths.flags.writeable = False
        return lengths

    def __len__(self) -> int:
        return len(self._ids)

    def __getitem__(self, key: Any) -> Any:
        column, ids = self._column, self._ids[key]
        if ids.ndim:
            return ListValues(column, ids)
        slot = column.store.allocator.slot(int(ids))
        return column.read(slot) if column.table.has_one(slot) else list(column.field.default)

    def __setitem__(self, key: Any, value: Iterable[Any]) -> None:
        column, ids = self._column, self._ids[key]
        if column.store.read_only:
            raise column.store.refusal()
        slots = self._slots(np.ravel(ids))
        if ids.ndim:
            stored = np.broadcast_to(column.encode_many(value, len(slots)), slots.shape)
            column.put(slots[slots > 0], stored[slots > 0])
            column.store.tidy()
        elif slots[0]:
            column.write(int(slots[0]), value)

    def tolist(self) -> list[Any]:
        """The lists as they are now, sharing nothing with the world."""
        field, strings = self._column.field, self._column.store.strings
        return PerEntity(field.read_lists(strings.with_texts(field, self._records())))

    copy = tolist

    def __repr__(self) -> str:
        return f"ListValues({self.tolist()!r})"
