"""A cell's columns, and the bit that says which slots have the cell."""

import math
import weakref
from collections.abc import Callable, Mapping
from functools import cached_property
from typing import Any

from cellengine.core.errors import error, show
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.timed import companions_of, outdated_by
from cellengine.core.store.base import StoreBase, TableBase
from cellengine.core.store.buffers import Index, Slots
from cellengine.core.store.column import Column
from cellengine.core.store.held_arrays import HeldArrays, span_of
from cellengine.core.store.live_json import PendingJson
from cellengine.core.store.masks import CHUNK_BITS, Word
from cellengine.core.store.pages import expect_writes
from cellengine.core.store.row import Row, row_class
from cellengine.core.store.row_finder import row_finder

Values = Mapping[Column, Any]
"""Stored values by column. Each is one value for all slots, or an array with one per slot."""
_MANY = 256


class Table(TableBase[Column]):
    """One cell's columns, with methods to add the cell to slots and remove it. A resource's table has one
    row.
    """

    def __init__(self, cell: Cell, store: StoreBase, word: Word, json: PendingJson) -> None:
        TableBase.__init__(self, cell, store, word)
        self._json = json
        self.row_bytes, self.widest, self.has_json, texts = _facts_of(cell)
        for text in texts:  # Default texts have the same codes in every store.
            store.strings.code(text)

    @cached_property
    def columns(self) -> dict[str, Column]:  # type: ignore[override]
        """They are made on first use, as a world uses few of the standard cells."""
        return {name: _column_for(field)(field, self, self._json) for name, field in self.cell.fields.items()}

    @cached_property
    def defaults(self) -> dict[Column, Any]:
        return {column: column.default for column in self.columns.values()}

    @cached_property
    def row(self) -> type[Row]:
        """This cell's Row class. `row(slot, entity)` reads and writes that entity's fields."""
        return row_class(self)

    @cached_property
    def writers(self) -> dict[Column, Callable[[int, Any], Any]]:
        """The functions that `slot_writer` has made."""
        return {}

    @cached_property
    def row_of(self) -> Callable[[int], Row | None]:
        """A function from an id to that entity's Row, or to None if it is dead or lacks the cell."""
        return row_finder(self)

    def encode(self, fields: Mapping[str, Any], count: int | None = None) -> dict[Column, Any]:
        """Check values for one entity, or for `count` of them. `eid` is ignored, as it is in files."""
        if type(fields) is not dict and not isinstance(fields, Mapping):
            name = self.cell.name
            raise error(
                f"{name}={show(fields)} is not a dict of fields", f"Write {name}={{}} for its defaults."
            )
        values = {}
        for name, value in fields.items():
            column = self.columns.get(name)
            if column is None:
                if name != "eid":
                    raise self.cell.unknown_field(name)
            elif type(value) in column.plain_types and column.low <= value <= column.high:
                values[column] = value
            else:
                values[column] = column.encode(value) if count is None else column.encode_many(value, count)
        return values

    def attach_one(self, slot: int, values: Values) -> None:
        """Give a slot the cell. `values` must cover every column, to overwrite an earlier entity's."""
        if self.has_held_arrays:
            return self.attach(slice(slot, slot + 1), values)
        if not self.allocated:
            self.store.allocate(self)
        for column, value in values.items():
            column.cells[slot] = value
        self.word.cells[slot] |= self.bit
        self.word.marks[slot >> CHUNK_BITS] = 1
        if self.log:
            self.log.add_member(slot)
        self.version += 1
        self.store.version += 1

    def attach(self, index: Index, values: Values) -> None:
        if not self.allocated:
            self.store.allocate(self)
        held_arrays = self.held_arrays() if self.has_held_arrays else ()
        for arrays in held_arrays:
            arrays.make_room(index)
        if type(index) is slice and index.stop - index.start > _MANY:
            values = {
                column: value for column, value in values.items() if not _stays_empty(column, index, value)
            }
            for column in values:
                expect_writes(column.memory, index)
        for column, value in values.items():
            column.memory[index] = value
        self.word.data[index] |= self.bit
        self.word.touch(index)
        self.version += 1
        self.store.version += 1
        for arrays in held_arrays:
            if arrays.copies:
                arrays.pull(span_of(index))

    def rewind(self, version: int) -> None:
        """Set `version` back, after a restore that left the same entities with this cell."""
        for arrays in self.held_arrays() if self.has_held_arrays else ():
            for held in arrays.all:
                held.version = version if held.version == self.version else min(held.version, version)
        self.version, self._holders_version = version, -1

    def held_arrays(self) -> list[HeldArrays]:
        """The HeldArrays of the columns for which game code holds an array."""
        held_arrays = [column.arrays for column in self.columns.values() if column.arrays.all]
        if not held_arrays:
            self.has_held_arrays = False
        return held_arrays

    def detach_one(self, slot: int) -> None:
        self.word.cells[slot] &= ~self.bit
        self.word.marks[slot >> CHUNK_BITS] = 1
        if self.log:
            self.log.add_member(slot)
        self.version += 1
        self.store.version += 1

    def detach(self, index: Index) -> None:
        self.word.data[index] &= 255 ^ self.bit
        self.word.touch(index)
        self.version += 1
        self.store.version += 1


def _stays_empty(column: Column, index: Index, value: Any) -> bool:
    """Rows that are not written take no memory."""
    return column.field.polygon and value.ndim == 0 and not any(value.tobytes()) and column.is_unused(index)


_facts: "weakref.WeakKeyDictionary[Cell, tuple[int, int, bool, list[str]]]" = weakref.WeakKeyDictionary()


def _facts_of(cell: Cell) -> tuple[int, int, bool, list[str]]:
    """The bytes of one holder in all the columns and the widest, whether any is json, and default texts."""
    if (facts := _facts.get(cell)) is None:
        fields = cell.fields.values()
        widths = [field.dtype.itemsize * math.prod(field.shape) for field in fields]
        texts = _texts_in([field.default for field in fields if field.element.type == "str"])
        has_json = any(field.type == "json" for field in fields)
        # A polygon field is mostly unused, and then is not copied.
        widest = max(
            (each for each, field in zip(widths, fields, strict=True) if not field.polygon), default=0
        )
        facts = _facts[cell] = sum(widths), widest, has_json, list(dict.fromkeys(texts))
    return facts


def _texts_in(value: Any) -> list[str]:
    return [value] if isinstance(value, str) else [text for item in value for text in _texts_in(item)]


def _column_for(field: Field) -> type[Column]:
    if not field.item:
        return Column
    from cellengine.core.store.field_list import ListColumn

    return ListColumn


def restart_changed(table: Table, name: str, slots: Slots) -> None:
    """Reset a timed enum's `_ticks`, or `animation.finished`, where the state or the clip has changed.

    Call it before using the field `name` as an array. It does nothing for any other kind of field.
    """
    if (names := outdated_by(table.cell.fields, name)) and table.allocated and not table.store.read_only:
        state, counted = map(table.column, names)
        slots = slots.ravel()
        now = state.fetch(slots, None)
        if (changed := now != counted.fetch(slots, None)).any():
            if companions_of(table.cell.fields, name):  # Animate alone says what is playing.
                counted.put(slots[changed], now[changed])
            table.columns[name].put(slots[changed], 0)
