"""All of a world's simulation state."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, NoReturn

import numpy as np

from cellengine.core.errors import MisfitError, error
from cellengine.core.schema.cell import Cell, find_cell
from cellengine.core.store import random
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.base import StoreBase
from cellengine.core.store.baseline import Baseline
from cellengine.core.store.buffers import BLOCK, Index, as_index, take
from cellengine.core.store.column import Column
from cellengine.core.store.event_bus import EventBus
from cellengine.core.store.held_arrays import HeldArrays
from cellengine.core.store.hierarchy import Hierarchy
from cellengine.core.store.left_rows import WIDE, LeftRows
from cellengine.core.store.live_json import PendingJson
from cellengine.core.store.masks import CHUNK_BITS, Word
from cellengine.core.store.match import Filter, Match
from cellengine.core.store.strings import Strings
from cellengine.core.store.table import Table

_SPARE_TEXT = 256 * 1024


class _Closed:
    """Replaces the contents of a store after a hot reload. Any use raises, so stale queries and rows need no
    check of their own.
    """

    def _refuse(self, *_: object) -> NoReturn:
        raise error("this was taken from the world before a reload", "Ask the world for it again.")

    __getattr__ = __setattr__ = __getitem__ = __setitem__ = __call__ = __iter__ = __len__ = _refuse
    __bool__ = __index__ = __hash__ = __eq__ = __lt__ = __gt__ = __add__ = __radd__ = _refuse


@dataclass(slots=True, init=False, kw_only=True, eq=False, repr=False)
class Store(StoreBase):
    """A world's entities, cells, resources and waiting events.

    Its state is `tick`, `seed`, `rolls`, the ids, words, columns, resources, `baselines`, `event_bus` and
    `attributes`. Everything else is derived, so code that overwrites the whole state must call `replaced`.
    """

    words: list[Word]
    everyone: Table
    """A cell with no fields that every living entity has."""
    tables: dict[str, Table]
    resources: dict[str, Table]
    events: dict[str, Table]
    event_bus: EventBus
    hierarchy: Hierarchy
    json: PendingJson
    baselines: dict[str, Baseline]
    """For each system with a `changed` filter, the values that it last saw."""
    matches: dict[Filter, Match]
    _restored: tuple[int, int]
    _pinned: int
    _left_rows: list[LeftRows]
    _released_at: int
    _text_budget: int

    def __init__(self, cells: Mapping[str, Cell], seed: int = 0) -> None:
        StoreBase.__init__(self, cells, seed)
        self.words = [Word()]
        self.tables, self.resources, self.events = {}, {}, {}
        self.baselines, self.matches, self._restored = {}, {}, (0, 0)
        self.json, self.event_bus = PendingJson(self), EventBus(self)
        self.everyone = Table(Cell("", {}), self, self.words[0], self.json)
        for name in sorted(cells):
            self._add_table(cells[name])
        # Default texts are pinned: they keep their codes when the string table is rebuilt, and in every
        # world.
        self._pinned = len(self.strings.texts)
        self._text_budget = self.strings.weight + _SPARE_TEXT
        self._left_rows = [LeftRows(table) for table in self.tables.values() if table.widest >= WIDE]
        self._released_at = -1
        self.allocate(self.everyone)
        self.hierarchy = Hierarchy(self.table("node"), self.table("transform"))
        self.reparent = self.hierarchy.reparent

    def _add_table(self, cell: Cell) -> None:
        if cell.kind == "cell":
            if len(self.words[-1].tables) == 8:
                self.words.append(Word())
            self.tables[cell.name] = Table(cell, self, self.words[-1], self.json)
        elif cell.kind == "resource":
            table = self.resources[cell.name] = Table(cell, self, Word(), self.json)
            table.allocated = True
            for column in table.columns.values():
                column.grow(1)
                column.cells[0] = column.default
        else:
            self.events[cell.name] = Table(cell, self, Word(), self.json)

    def table(self, name: str) -> Table:
        """The table of a cell. Raises CellEngineError for an unknown name, a resource or an event."""
        try:
            return self.tables[name]
        except (KeyError, TypeError):
            pass
        return self.tables[find_cell(self.cells, name).name]

    def resource(self, name: str) -> Table:
        return self.resources[find_cell(self.cells, name, "resource").name]

    def event(self, name: str) -> Table:
        """An event's table. It has no rows, and only checks values."""
        return self.events[find_cell(self.cells, name, "event").name]

    def require_whole(self) -> None:
        """Raise CellEngineError if an exception has left a tick half done."""
        if self.interrupted_by:
            raise error(
                f"{self.interrupted_by} left tick {self.tick} half done, "
                "so this world cannot be stepped, saved, copied or hashed",
                "Go back with world.restore(snapshot) or History.restore(tick), or load a save.",
            )

    def random(self, count: int | None) -> Any:
        """The next number, or `count` numbers, of the world's own random stream."""
        if self.read_only:
            raise self.refusal()
        numbers, self.rolls = random.draw(random.derive(self.seed, 1), self.rolls, count)
        return numbers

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
                        column.grow(self.capacity)
            self.layout += 1
        if extent > self.extent:
            self.extent = extent

    @property
    def structure(self) -> int:
        """A number that is equal at two moments only if the same entities had the same cells."""
        version, structure = self._restored
        return structure if version == self.version else self.version

    def replaced(self, ids: Ids, living: int, structure: int | None = None) -> None:
        """Finish a restore or load: copy in an allocator's `ids[:end]`, and drop everything derived from the
        old state.

        Call `extend(len(ids))` before filling the columns, and `reset` or `clear` every word in use.
        When restoring an earlier state of this store, pass its `structure`, which lets held arrays skip a
        check.
        """
        same_structure = structure == self.structure
        holding = []
        for word in self.words_in_use:
            for table in word.tables:
                if table.allocated:
                    table.version += 1
                    if table.log:
                        table.log.add_all()
                    if table.has_held_arrays:
                        holding.append(table)
        self.allocator.reset(ids, living)
        self.extent = len(ids)
        self.version += 1
        self._restored = self.version, self.version if structure is None else structure
        self.hierarchy.forget()
        self.interrupted_by = ""
        self.out_of_range.clear()
        for table in holding:
            for arrays in table.held_arrays():
                arrays.replaced(same_structure)

    def settle(self) -> None:
        """Apply pending writes to held arrays and json values, before and after a system runs. May raise
        MisfitError.
        """
        for each in list(self.unsettled):
            each.settle()

    def refuse_out_of_range(self) -> None:
        """At the end of a tick, raise CellEngineError if an array write has left a value out of range."""
        while self.out_of_range:
            field, (file, line) = self.out_of_range.popitem()
            table = self.tables[field.cell]
            try:
                field.check_numbers(table.columns[field.name].readable[table.slots()])
            except MisfitError as failure:
                problem = failure.problems[0]
                cause = f"at the end of the tick, {problem.cause}"
                raise error(cause, problem.fix, file=file, line=line, field=problem.field) from None

    def share_with_native_code(self) -> None:
        """Sync held arrays before and after a compiled loop, which uses the columns directly."""
        for each in list(self.unsettled):
            if isinstance(each, HeldArrays):
                each.sync()

    def create_one(self, entity: int) -> int:
        """Create the entity of a reserved id, with no cells. Returns its slot."""
        slot = entity & SLOT_MASK
        if slot >= self.extent:
            self.extend(slot + 1)
        allocator, everyone = self.allocator, self.everyone
        allocator.cells[slot] = entity
        allocator.living += 1
        everyone.word.cells[slot] |= everyone.bit
        everyone.word.marks[slot >> CHUNK_BITS] = 1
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
        """Free every reserved id that has no entity. They count as dead, since fields may hold them."""
        self.extend(self.allocator.end)
        if len(entities := self.allocator.unborn()):
            self.allocator.free(as_index(entities & SLOT_MASK), entities)

    def destroy_one(self, slot: int) -> None:
        """Remove a living entity, which must not be linked into the hierarchy."""
        for word in self.words_in_use:
            if bits := word.cells[slot]:
                word.cells[slot], word.marks[slot >> CHUNK_BITS] = 0, 1
                for table in word.holders(bits):
                    table.version += 1
                    if table.log:
                        table.log.add_member(slot)
        allocator = self.allocator
        allocator.free_one(allocator.cells[slot])
        allocator.living -= 1
        self.version += 1

    def destroy(self, index: Index) -> None:
        """`destroy_one` for distinct slots, ascending."""
        for word in self.words_in_use:
            if bits := word.erase(index):
                for table in word.holders(bits):
                    table.version += 1
        entities = take(self.allocator.ids, index)
        self.allocator.living -= len(entities)
        self.allocator.free(index, entities)
        self.version += 1

    def close(self) -> None:
        """Invalidate the store after a reload, so that whatever still uses it raises CellEngineError."""
        closed: Any = _Closed()
        for table in (*self.tables.values(), *self.resources.values()):
            for arrays in table.held_arrays():
                arrays.close()
            for column in table.columns.values():
                column.memory = column.cells = column.bare_cells = closed
            table.columns = table.word = table.version = closed
        for slot in fields(self):
            setattr(self, slot.name, closed)

    def tidy(self) -> None:
        """Free the texts that no field holds any more, and the large rows that no entity has, once they take
        more memory than the rest.

        This changes the codes and moves columns, so the caller must hold neither. The threshold grows with
        the world, so the cost of the scan is amortised.
        """
        if self._left_rows and self._released_at != self.tick and not self.busy:
            self._released_at = self.tick
            for each in self._left_rows:
                each.release()
        if self.strings.weight <= self._text_budget or self.busy:
            return
        columns = list(self._text_columns())
        for column, _ in columns:
            column.arrays.push()  # A write that was left for later may add a text.
        used = np.zeros(len(self.strings.texts), np.bool_)
        used[: self._pinned] = True
        for column, index in columns:
            used[column.field.elements_in(column.readable)[index]] = True
        renumbered = np.cumsum(used) - 1
        for column, index in columns:
            codes = column.field.elements_in(column.data)
            codes[index] = renumbered[codes[index]]
        self.strings = Strings(self.strings.decode(used.nonzero()[0].astype(np.uint32)))
        self._text_budget = 2 * self.strings.weight + _SPARE_TEXT + 16 * self.extent

    def _text_columns(self) -> Iterator[tuple[Column, Index]]:
        for table in (*self.tables.values(), *self.resources.values()):
            columns = [column for column in table.columns.values() if column.field.element.type == "str"]
            if columns and table.allocated:
                index = table.holders().index
                yield from ((column, index) for column in columns)


def bit_number(cells: Mapping[str, Cell], name: str) -> int:
    """A cell's place in the bitmask of every store of these cells. Bit 0 says that a slot is alive."""
    return 1 + sum(other.kind == "cell" and other.name < name for other in cells.values())
