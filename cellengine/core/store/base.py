"""The plain data of a store, a table and a column, which the rest of this package builds on.

A store owns tables, which own columns, and each part must read its owner's data with no call in between.
So the parts refer to these base classes, and no two files import each other.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Protocol, TypeVar

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.store.allocator import Allocator, Ids
from cellengine.core.store.buffers import BLOCK, Index, Slots, as_slots, grown, take
from cellengine.core.store.strings import Strings
from cellengine.core.store.write_log import WriteLog

ColumnT = TypeVar("ColumnT")


class SystemState(Protocol):
    """What tick systems keep on `self`, as far as the store and saves need it. See `WorldAttributes`."""

    def long_lived(self) -> Container[object]: ...
    def capture(self) -> Any: ...
    def restore(self, captured: Any) -> None: ...
    def install(self, saved: Any) -> None: ...


class Unsettled(Protocol):
    """Holds writes that game code made in place. `settle` checks them and applies them to the store."""

    def settle(self) -> None: ...


class Word:
    """One word of every slot's bitmask. Words are bytes, so matching 100,000 slots reads only 100 kB."""

    def __init__(self) -> None:
        self.data: NDArray[np.uint8] = np.empty(0, np.uint8)
        self.cells = self.data.data
        self.tables: list[Any] = []
        self.holders = cache(lambda bits: [table for table in self.tables if bits & table.bit])
        """Maps a slot's byte to the tables whose bits are set in it."""

    def grow(self, capacity: int, used: int) -> None:
        self.data = grown(self.data, capacity, used)
        self.cells = self.data.data


# From 30 attributes on, CPython gives an object without slots a dict of its own, which is slower to read.
@dataclass(slots=True, weakref_slot=True, eq=False, repr=False)
class StoreBase(ABC):
    """A `Store` without its tables."""

    cells: Mapping[str, Cell]
    seed: int
    tick: int = 0
    rolls: int = 0
    """How many numbers the world's own random stream has given."""
    attributes: SystemState | None = None
    """What the tick systems keep on `self`, once there are systems."""
    notes: dict[str, Any] = dataclasses.field(default_factory=dict)
    """What tools know of the entities, as immutable values. Snapshots keep it; saves do not."""
    tracks_origins: bool = False
    """Whether spawns of prefabs are written to `notes`."""
    allocator: Allocator = dataclasses.field(default_factory=Allocator)
    strings: Strings = dataclasses.field(default_factory=lambda: Strings([""]))
    words_in_use: list[Word] = dataclasses.field(default_factory=list)
    capacity: int = BLOCK
    """How many slots each array has room for."""
    extent: int = 1
    """Every slot from this one on is empty."""
    version: int = 0
    """Counts structural changes."""
    layout: int = 0
    """Counts reallocations of any array, so that code that caches addresses knows when to refresh them."""
    busy: bool = False
    """Whether game code is running. Arrays must not move and text codes must not change while it is."""
    read_only: bool = False
    """Whether a draw system is running."""
    interrupted_by: str = ""
    """The type of the exception that left a tick half done, until the state is replaced."""
    out_of_range: dict[Field, tuple[str, int]] = dataclasses.field(default_factory=dict)
    """Each field that an array write took out of range in this tick, with the first such file and line."""
    unsettled: dict[Unsettled, None] = dataclasses.field(default_factory=dict)
    """What the next `settle` must process: column copies that game code holds, and json values it has used.
    """
    reparent: Callable[[Slots, Ids], None] = dataclasses.field(init=False)
    """Writes `node.parent`, and keeps the hierarchy in step."""

    def refusal(self) -> CellEngineError:
        """The error for a write while the store is `read_only`."""
        return error("a draw system cannot change the world", "Do this in one of the game's tick systems.")

    def allocate(self, table: "TableBase[Any]") -> None:
        """Give a table its memory. It has none until it is first needed."""
        self.allocate_word(table.word)
        for column in table.columns.values():
            column.grow(self.capacity, 0)
        table.allocated = True
        self.layout += 1

    def allocate_word(self, word: Word) -> None:
        if not len(word.data):
            word.grow(self.capacity, 0)
            self.words_in_use.append(word)

    @abstractmethod
    def tidy(self) -> None:
        """Free the texts that no field holds any more, if there are many."""


class TableBase(Generic[ColumnT]):
    """Which slots have a cell. `version` counts the changes to that."""

    columns: dict[str, ColumnT]

    def __init__(self, cell: Cell, store: StoreBase, word: Word) -> None:
        self.cell, self.store, self.word = cell, store, word
        self.bit = 1 << len(word.tables)
        word.tables.append(self)
        self.allocated = False
        self.version = 0
        self.has_held_arrays = False
        """Whether game code may hold an array of one of its columns."""
        self.log: WriteLog | None = None
        """Where changes are reported, once an index listens to this cell."""

    def column(self, name: str) -> ColumnT:
        """The column of the field `name`. Raises UnknownFieldError."""
        if name not in self.columns:
            raise self.cell.unknown_field(name)
        return self.columns[name]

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


class ColumnBase:
    """A column's `memory`: a row per slot, or none until an entity gets the cell. Unused rows are garbage.

    `bare_cells` is the same memory in the form that is quickest to index from Python. `cells` is that too,
    except while game code holds copies of the column: then it keeps those in step at each access.
    """

    default: Any
    """The field's default, as it is stored."""

    def __init__(self, field: Field, table: TableBase[Any]) -> None:
        self.field, self.table, self.store = field, table, table.store
        self.memory: NDArray[Any] = np.empty((0, *field.shape), field.dtype)
        self.bare_cells: Any = self.memory
        self.cells: Any = self.memory
        self.log: WriteLog | None = None
        """The table's log, once an index listens to this field. Whoever writes `memory` must report to it."""

    def reallocate(self, capacity: int, used: int) -> None:
        """Move the first `used` rows to new memory."""
        self.memory = memory = grown(self.memory, capacity, used)
        indexed_as_array = self.field.shape or self.field.type == "json"
        self.cells = self.bare_cells = memory if indexed_as_array else memory.data

    def load(self, index: Index, present: NDArray[np.bool_] | None, missing: Any = None) -> NDArray[Any]:
        """Rows of `memory`. Those that are not `present` are `missing`, or else the default."""
        if present is None:
            return take(self.memory, index)
        values = np.empty((len(present), *self.field.shape), self.field.dtype)
        values[:] = self.default if missing is None else missing
        values[present] = self.memory[as_slots(index)[present]]
        return values
