"""All of a world's simulation state."""

from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.cell import Cell, find_cell
from cellengine.core.store import random
from cellengine.core.store.allocator import SLOT_MASK, Allocator, Ids
from cellengine.core.store.buffers import BLOCK, Index, as_index, take
from cellengine.core.store.closed import Closed
from cellengine.core.store.column import Column
from cellengine.core.store.event_bus import EventBus
from cellengine.core.store.held_arrays import HeldArrays
from cellengine.core.store.hierarchy import Hierarchy
from cellengine.core.store.live_json import PendingJson
from cellengine.core.store.out_of_range import OutOfRange
from cellengine.core.store.strings import Strings
from cellengine.core.store.table import Table, Word

if TYPE_CHECKING:
    from cellengine.core.store.baseline import Baseline
    from cellengine.core.store.match import Filter, Match

_SPARE_TEXT = 256 * 1024


class SystemState(Protocol):
    """What tick systems keep on `self`, as far as the store and saves need it. See `WorldAttributes`."""

    def long_lived(self) -> Container[object]: ...
    def capture(self) -> Any: ...
    def restore(self, captured: Any) -> None: ...
    def install(self, saved: Any) -> None: ...


class Store:
    """The state is `tick`, `seed`, `rolls`, the ids, words, columns, resources, `baselines`, `event_bus` and
    `attributes`.

    Everything else is derived from those. Code that overwrites them wholesale must call `replaced`.
    """

    # From 30 attributes on, CPython gives an object without slots a dict of its own, which is slower to read.
    __slots__ = (
        *(
            "cells",
            "tick",
            "seed",
            "rolls",
            "baselines",
            "attributes",
            "notes",
            "tracks_origins",
            "allocator",
        ),
        *(
            "capacity",
            "extent",
            "version",
            "layout",
            "busy",
            "read_only",
            "interrupted_by",
            "matches",
            "json",
        ),
        *(
            "tables_with_held_arrays",
            "unsettled",
            "strings",
            "words",
            "everyone",
            "tables",
            "resources",
            "events",
            "event_bus",
        ),
        *("hierarchy", "out_of_range", "_pinned", "_restored", "_text_budget", "words_in_use", "__weakref__"),
    )

    def __init__(self, cells: Mapping[str, Cell], seed: int = 0) -> None:
        self.cells = cells
        self.tick = 0
        self.seed = seed
        self.rolls = 0
        """How many numbers the world's own random stream has given."""
        self.baselines: dict[str, Baseline] = {}
        """For each system with a `changed` filter, what it last saw."""
        self.attributes: SystemState | None = None
        """What the tick systems keep on `self`, once there are systems."""
        self.notes: dict[str, Any] = {}
        """What tools know of the entities, as values that never change. Snapshots keep it; saves do not."""
        self.tracks_origins = False
        """Whether spawns of prefabs are written to `notes`."""

        self.allocator = Allocator()
        self.capacity = BLOCK
        self.extent = 1
        """No slot from here on holds anything."""
        self.version = 0
        """Counts structural changes."""
        self._restored = 0, 0
        self.layout = 0
        """Counts the times that any array moved, for those who keep addresses."""
        self.busy = False
        """Whether game code is running, so that arrays must not move and codes must not change."""
        self.read_only = False
        self.interrupted_by = ""
        """The type of the exception that left a tick half done, until the state is replaced."""
        self.matches: dict[Filter, Match] = {}
        self.out_of_range: OutOfRange = {}
        self.json = PendingJson(self)
        self.tables_with_held_arrays: dict[Table, None] = {}
        """Those whose `lent` is true."""
        self.unsettled: dict[HeldArrays | PendingJson, None] = {}
        """What `settle` has to see to: copies that game code holds, and json values that it has used."""

        self.strings = Strings([""])
        self.words = [Word()]
        self.everyone = Table(Cell("", {}), self, self.words[0])
        self.tables: dict[str, Table] = {}
        self.resources: dict[str, Table] = {}
        self.events: dict[str, Table] = {}
        self.event_bus = EventBus(self)
        for name in sorted(cells):
            self._add_table(cells[name])
        # The defaults keep their codes in every later table of strings, and in every world of the game.
        self._pinned = len(self.strings.texts)
        self._text_budget = self.strings.weight + _SPARE_TEXT
        self.words_in_use: list[Word] = []
        self.allocate(self.everyone)
        self.hierarchy = Hierarchy(self)

    def _add_table(self, cell: Cell) -> None:
        if cell.kind == "cell":
            if len(self.words[-1].tables) == 8:
                self.words.append(Word())
            self.tables[cell.name] = Table(cell, self, self.words[-1])
        elif cell.kind == "resource":
            table = self.resources[cell.name] = Table(cell, self, Word())
            table.allocated = True
            for column in table.columns.values():
                column.grow(1, 0)
                column.cells[0] = column.default
        else:
            self.events[cell.name] = Table(cell, self, Word())

    def table(self, name: str) -> Table:
        """Raises CellEngineError unless entities can have this cell."""
        try:
            return self.tables[name]
        except (KeyError, TypeError):
            pass
        return self.tables[find_cell(self.cells, name).name]

    def resource(self, name: str) -> Table:
        return self.resources[find_cell(self.cells, name, "resource").name]

    def event(self, name: str) -> Table:
        """It never has rows, and only checks values."""
        return self.events[find_cell(self.cells, name, "event").name]

    def refusal(self) -> CellEngineError:
        return error("a draw system cannot change the world", "Do this in one of the game's tick systems.")

    def require_whole(self) -> None:
        """Raises CellEngineError if the state is that of a tick half done."""
        if self.interrupted_by:
            raise error(
                f"{self.interrupted_by} left tick {self.tick} half done, "
                "so this world cannot be stepped, saved, copied or hashed",
                "Go back with world.restore(snapshot) or History.restore(tick), or load a save.",
            )

    def random(self, count: int | None) -> Any:
        """From the world's own stream."""
        if self.read_only:
            raise self.refusal()
        numbers, self.rolls = random.draw(random.derive(self.seed, 1), self.rolls, count)
        return numbers

    def allocate(self, table: Table) -> None:
        """Give a table its memory, which it has none of until it is first needed."""
        self.allocate_word(table.word)
        for column in table.columns.values():
            column.grow(self.capacity, 0)
        table.allocated = True
        self.layout += 1

    def allocate_word(self, word: Word) -> None:
        if not len(word.data):
            word.grow(self.capacity, 0)
            self.words_in_use.append(word)

    def extend(self, extent: int) -> None:
        """Make room for every slot below `extent`."""
        if extent > self.capacity:
            self.capacity = -(-max(extent, 2 * self.capacity) // BLOCK) * BLOCK
            self.allocator.grow(self.capacity)
            for word in self.words_in_use:
                word.grow(self.capacity, self.extent)
            for table in self.tables.values():
                if table.allocated:
                    for column in table.columns.values():
                        column.grow(self.capacity, self.extent)
            self.layout += 1
        if extent > self.extent:
            self.extent = extent

    @property
    def structure(self) -> int:
        """Equal at two moments only if the same entities had the same cells."""
        version, structure = self._restored
        return structure if version == self.version else self.version

    def replaced(self, ids: Ids, living: int, structure: int | None = None) -> None:
        """Finish overwriting the state: adopt an allocator's `ids[:end]`, and forget all that was derived.

        Call `extend(len(ids))` before filling words and columns. Bits beyond those slots are cleared here.
        If the state is an earlier one of this store, its `structure` may spare each held array a check.
        """
        same_structure = structure == self.structure
        for word in self.words_in_use:
            word.data[len(ids) : self.extent] = 0
            for table in word.tables:
                table.version += 1
        self.allocator.reset(ids, living)
        self.extent = len(ids)
        self.version += 1
        self._restored = self.version, self.version if structure is None else structure
        self.hierarchy.forget()
        self.interrupted_by = ""
        self.out_of_range.clear()
        for table in list(self.tables_with_held_arrays):
            for arrays in table.held_arrays():
                arrays.replaced(same_structure)

    def settle(self) -> None:
        """Around a system's run, take in what was written to arrays and json. May raise MisfitError."""
        for each in list(self.unsettled):
            each.settle()

    def share_with_native_code(self) -> None:
        """Before and after a compiled loop, which uses the columns by their addresses."""
        for each in list(self.unsettled):
            if isinstance(each, HeldArrays):
                each.sync()

    def create_one(self, entity: int) -> int:
        """Bring a reserved id to life, with no cells. Returns its slot."""
        slot = entity & SLOT_MASK
        if slot >= self.extent:
            self.extend(slot + 1)
        allocator, everyone = self.allocator, self.everyone
        allocator.cells[slot] = entity
        allocator.living += 1
        everyone.word.cells[slot] |= everyone.bit
        everyone.version += 1
        self.version += 1
        return slot

    def create(self, entities: Ids) -> Index:
        """`create_one` for ids in ascending order of slot."""
        first, last = int(entities[0]) & SLOT_MASK, int(entities[-1]) & SLOT_MASK
        index = slice(first, last + 1) if last - first == len(entities) - 1 else entities & SLOT_MASK
        self.extend(last + 1)
        self.allocator.ids[index] = entities
        self.allocator.living += len(entities)
        self.everyone.attach(index, {})
        return index

    def cancel_reservations(self) -> None:
        """Give up every id that was never born. They count as dead, since fields may already hold them."""
        self.extend(self.allocator.end)
        if len(entities := self.allocator.unborn()):
            self.allocator.free(as_index(entities & SLOT_MASK), entities)

    def destroy_one(self, slot: int) -> None:
        """Remove a living entity, which must not be linked into the hierarchy."""
        for word in self.words_in_use:
            if bits := word.cells[slot]:
                word.cells[slot] = 0
                for table in word.holders(bits):
                    table.version += 1
        allocator = self.allocator
        allocator.free_one(allocator.cells[slot])
        allocator.living -= 1
        self.version += 1

    def destroy(self, index: Index) -> None:
        """`destroy_one` for distinct slots, ascending."""
        for word in self.words_in_use:
            if bits := int(np.bitwise_or.reduce(take(word.data, index))):
                word.data[index] = 0
                for table in word.holders(bits):
                    table.version += 1
        entities = take(self.allocator.ids, index)
        self.allocator.living -= len(entities)
        self.allocator.free(index, entities)
        self.version += 1

    def close(self) -> None:
        """Give up the contents, after a reload. Whatever still uses this store raises CellEngineError."""
        closed: Any = Closed()
        for table in (*self.tables.values(), *self.resources.values()):
            for arrays in table.held_arrays():
                arrays.close()
            for column in table.columns.values():
                column.memory = column.cells = column.bare_cells = closed
            table.columns = table.word = table.version = closed
        for name in set(Store.__slots__) - {"__weakref__"}:
            setattr(self, name, closed)

    def tidy(self) -> None:
        """Drop texts that no field holds any more, once they outweigh the rest.

        The caller must hold no codes of its own. The budget grows with the world, so the scan is amortised.
        """
        if self.strings.weight <= self._text_budget or self.busy:
            return
        used = np.zeros(len(self.strings.texts), np.bool_)
        used[: self._pinned] = True
        columns = list(self._text_columns())
        for column, index in columns:
            used[column.data[index]] = True
        renumbered = np.cumsum(used) - 1
        for column, index in columns:
            column.data[index] = renumbered[column.data[index]]
        self.strings = Strings(self.strings.decode(used.nonzero()[0].astype(np.uint32)))
        self._text_budget = 2 * self.strings.weight + _SPARE_TEXT + 16 * self.extent

    def _text_columns(self) -> Iterator[tuple[Column, Index]]:
        for table in (*self.tables.values(), *self.resources.values()):
            columns = [column for column in table.columns.values() if column.field.type == "str"]
            if columns and table.allocated:
                index = slice(0, 1) if table.cell.kind == "resource" else table.slots()
                yield from ((column, index) for column in columns)


def bit_number(cells: Mapping[str, Cell], name: str) -> int:
    """A cell's place in the bitmask of every store of these cells. Bit 0 says that a slot is alive."""
    return 1 + sum(other.kind == "cell" and other.name < name for other in cells.values())
