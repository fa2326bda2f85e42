"""The plain data of a store, a table and a column, which the rest of this package builds on.

A store owns tables, which own columns, and each part must read its owner's data with no call in between.
So the parts refer to these base classes, and no two files import each other.
"""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any, Generic, Protocol, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.store.allocator import Allocator, Ids
from cellengine.core.store.buffers import BLOCK, PAGE, Index, Slots, as_slots, distinct, take, zeros
from cellengine.core.store.json_rows import JsonRows
from cellengine.core.store.masks import Selection, Word
from cellengine.core.store.members import NO_MEMBERS, ONLY_ROW, Members
from cellengine.core.store.pages import expect_writes, sparse_zeros
from cellengine.core.store.parameters import NO_PARAMETERS, WorldParameters
from cellengine.core.store.strings import Strings
from cellengine.core.store.write_log import WriteLog

ColumnT = TypeVar("ColumnT")
_SHORT = 2**17


class SystemState(Protocol):
    """What tick systems keep on `self`, as far as the store and saves need it. See `WorldAttributes`."""

    def long_lived(self) -> Container[object]: ...
    def capture(self) -> Any: ...
    def restore(self, captured: Any) -> None: ...
    def install(self, saved: Any) -> None: ...


class Unsettled(Protocol):
    """Holds writes that game code made in place. `settle` checks them and applies them to the store."""

    def settle(self) -> None: ...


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
    parameters: WorldParameters = NO_PARAMETERS
    """What the systems were set up with. Only the world changes it, as it must then set them up again."""
    world: Callable[[], Any] | None = None
    """A weak reference to the world that uses this store."""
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
            column.grow(self.capacity)
        table.allocated = True
        self.layout += 1

    def allocate_word(self, word: Word) -> None:
        if not len(word.data):
            word.grow(self.capacity, 0)
            self.words_in_use.append(word)

    @abstractmethod
    def tidy(self) -> None:
        """Free the texts and rows that are no longer used, if there are many."""


class TableBase(Generic[ColumnT]):
    """Which slots have a cell. `version` counts the changes to that."""

    __slots__ = ("__dict__", "__weakref__", "allocated", "has_held_arrays", "log", "version")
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
        self.last_holders = ONLY_ROW if cell.kind == "resource" else NO_MEMBERS
        """What `holders` last gave."""
        self._holders_version = -1
        self._selection: Selection | None = None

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

    def holders(self) -> Members:
        """The slots that have the cell. Snapshots share the set, so do not ask it for `ids`."""
        if self._holders_version != self.version and self.allocated and self.cell.kind == "cell":
            self._selection = self._selection or Selection([self])
            self.last_holders, self._holders_version = self._selection.find(self.store.extent), self.version
        return self.last_holders

    def resident_bytes(self) -> int:
        """About the memory that the columns take: the pages in which the holders' rows lie."""
        total, slots = 0, self.holders().slots
        for column in self.columns.values():
            memory = cast(ColumnBase, column).memory
            width = memory.strides[0]
            total += min(memory.nbytes, len(distinct(slots * width // PAGE)) * max(width, PAGE))
        return total

    def slots(self) -> Slots:
        """Every slot that has the cell, ascending, as a new array."""
        return self.holders().new_slots()


class ColumnBase:
    """A column's `memory`: a row per slot, or none until an entity gets the cell. Unused rows are garbage.
    They may be read, but should not be written, since a row takes no memory until then. See `pages.py`.

    `bare_cells` is the same memory in the form that is quickest to index from Python. `cells` is that too,
    except while game code holds copies of the column: then it keeps those in step at each access.
    """

    __slots__ = (
        "__dict__",
        "__weakref__",
        "bare_cells",
        "cells",
        "default",
        "field",
        "log",
        "memory",
        "store",
        "table",
    )
    default: Any
    """The field's default, as it is stored."""

    def __init__(self, field: Field, table: TableBase[Any]) -> None:
        self.field, self.table, self.store = field, table, table.store
        rows: Any = JsonRows() if field.type == "json" else _no_rows(field.shape, field.dtype)
        self.memory: NDArray[Any] = rows
        self.bare_cells: Any = self.memory
        self.cells: Any = self.memory
        self.log: WriteLog | None = None
        """The table's log, once an index listens to this field. Whoever writes `memory` must report to it."""

    def reallocate(self, capacity: int) -> None:
        """Move the holders' rows to new memory."""
        old: Any = self.memory
        if isinstance(old, JsonRows):
            old.length = capacity
            return
        holders = self.table.holders() if len(old) else NO_MEMBERS
        # The C library's memory needs no system calls, and will do for a short column that is well filled.
        filled = 5 * holders.count >= 2 * capacity and capacity * old.strides[0] <= _SHORT
        memory = (zeros if filled else sparse_zeros)((capacity, *old.shape[1:]), old.dtype)
        if holders.count:
            index = holders.rows(old.strides[0])
            # A cell that most entities have is likely to fill the new rows too.
            expect_writes(memory, slice(0, 2 * holders.count) if 4 * holders.count > 3 * len(old) else index)
            memory[index] = take(old, index)
        self.memory = memory
        self.cells = self.bare_cells = memory if self.field.shape else memory.data

    def load(self, index: Index, present: NDArray[np.bool_] | None, missing: Any = None) -> NDArray[Any]:
        """Rows of `memory`. Those that are not `present` are `missing`, or else the default."""
        if present is None:
            return take(self.memory, index)
        values = np.empty((len(present), *self.field.shape), self.field.dtype)
        values[:] = self.default if missing is None else missing
        values[present] = self.memory[as_slots(index)[present]]
        return values


@cache
def _no_rows(shape: tuple[int, ...], dtype: np.dtype[Any]) -> NDArray[Any]:
    """The memory of every column of this form that has none yet. It has the strides that it will have."""
    return np.empty((1, *shape), dtype)[:0]
