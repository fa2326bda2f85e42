"""A cell's columns, and the bit that says which slots have the cell."""

from collections.abc import Callable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error, show
from cellengine.core.schema.cell import Cell
from cellengine.core.store.buffers import Index, Slots, grown, take
from cellengine.core.store.column import Column
from cellengine.core.store.held_arrays import HeldArrays, span_of
from cellengine.core.store.row import Row, row_class, row_finder

if TYPE_CHECKING:
    from cellengine.core.store.store import Store

Values = Mapping[Column, Any]
"""Stored values for some of a table's columns: one for all slots, or an array with one for each."""


class Word:
    """One word of every slot's bitmask. Words are bytes, so matching 100,000 slots reads only 100 kB."""

    def __init__(self) -> None:
        self.data: NDArray[np.uint8] = np.empty(0, np.uint8)
        self.cells = self.data.data
        self.tables: list[Table] = []
        self.holders = cache(lambda bits: [table for table in self.tables if bits & table.bit])
        """From a slot's bits to the tables that they stand for."""

    def grow(self, capacity: int, used: int) -> None:
        self.data = grown(self.data, capacity, used)
        self.cells = self.data.data


class Table:
    """`version` counts changes to who has the cell. A resource's table has one row, and no bit."""

    def __init__(self, cell: Cell, store: "Store", word: Word) -> None:
        self.cell = cell
        self.store = store
        self.word = word
        self.bit = 1 << len(word.tables)
        word.tables.append(self)
        self.columns = {name: Column(field, self) for name, field in cell.fields.items()}
        self.defaults = {column: column.default for column in self.columns.values()}
        self.allocated = False
        self.version = 0
        self.has_held_arrays = False
        """Whether game code may hold an array of one of its columns."""

    @cached_property
    def row(self) -> type[Row]:
        """Call it with a slot and its id to read and write that entity's fields."""
        return row_class(self)

    @cached_property
    def row_of(self) -> Callable[[int], Row | None]:
        """Call it with an id to get that entity's row, or None if it is dead or lacks the cell."""
        return row_finder(self)

    def column(self, name: str) -> Column:
        """Raises UnknownFieldError."""
        if name not in self.columns:
            raise self.cell.unknown_field(name)
        return self.columns[name]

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

    def has_one(self, slot: int) -> bool:
        return self.allocated and self.word.cells[slot] & self.bit != 0

    def has(self, index: Index) -> NDArray[np.bool_]:
        if not self.allocated:
            return np.zeros(len(self.store.allocator.ids[index]), np.bool_)
        present: NDArray[np.bool_] = take(self.word.data, index) & self.bit != 0
        return present

    def slots(self) -> Slots:
        """Every slot that has the cell, ascending."""
        return self.has(slice(0, self.store.extent)).nonzero()[0]

    def attach_one(self, slot: int, values: Values) -> None:
        """Give a slot the cell. `values` covers every column, so nothing of an earlier owner is left."""
        if self.has_held_arrays:
            return self.attach(slice(slot, slot + 1), values)
        if not self.allocated:
            self.store.allocate(self)
        for column, value in values.items():
            column.cells[slot] = value
        self.word.cells[slot] |= self.bit
        self.version += 1
        self.store.version += 1

    def attach_plain(self, slot: int, fields: Any, base: Values | None) -> bool:
        """Give the cell to a slot that lacks it, with users' `fields` over `base` or else the defaults.

        False unless they are a dict of plain numbers that fit. Then only the unused row has been written.
        """
        columns, bits = self.columns, self.word.cells
        if (
            self.has_held_arrays
            or not self.allocated
            or type(fields) is not dict
            or (had := bits[slot]) & self.bit
        ):
            return False
        if len(fields) < len(columns):
            for column, value in (base or self.defaults).items():
                column.cells[slot] = value
        for name in fields:
            if name not in columns:
                return False
            column, value = columns[name], fields[name]
            if type(value) not in column.plain_types or not column.low <= value <= column.high:
                return False
            column.cells[slot] = value
        bits[slot] = had | self.bit
        self.version += 1
        self.store.version += 1
        return True

    def attach(self, index: Index, values: Values) -> None:
        if not self.allocated:
            self.store.allocate(self)
        held_arrays = self.held_arrays() if self.has_held_arrays else ()
        for arrays in held_arrays:
            arrays.make_room(index)
        for column, value in values.items():
            column.memory[index] = value
        self.word.data[index] |= self.bit
        self.version += 1
        self.store.version += 1
        for arrays in held_arrays:
            if arrays.copies:
                arrays.pull(span_of(index))

    def rewind(self, version: int) -> None:
        """Take back the count of a restore that left the same entities with this cell."""
        for arrays in self.held_arrays() if self.has_held_arrays else ():
            for held in arrays.all:
                held.version = version if held.version == self.version else min(held.version, version)
        self.version = version

    def held_arrays(self) -> list[HeldArrays]:
        """The arrays of those columns that have any."""
        held_arrays = [column.arrays for column in self.columns.values() if column.arrays.all]
        if not held_arrays:
            self.has_held_arrays = False
            self.store.tables_with_held_arrays.pop(self, None)
        return held_arrays

    def detach_one(self, slot: int) -> None:
        self.word.cells[slot] &= ~self.bit
        self.version += 1
        self.store.version += 1

    def detach(self, index: Index) -> None:
        self.word.data[index] &= 255 ^ self.bit
        self.version += 1
        self.store.version += 1
