"""Native code that applies a compiled loop's records in order, as far as no Python has to take part."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.native.built_in import FAST_CALL_WITH_KEYWORDS
from cellengine.compiler.native.c_code import built_in, c_addresses
from cellengine.compiler.native.objects import DATA, SHAPE, Packed, count_of, item, places
from cellengine.compiler.native.raw_memory import call_c, copy_bytes, peek, poke, stack_words
from cellengine.compiler.programs import Site
from cellengine.core.commands.native_changes import (
    CELL,
    CONSTANTS,
    MASKS,
    STORE_RECORD,
    NativeChanges,
    can_add,
    can_despawn,
    can_spawn,
    is_current,
)
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import with_counted
from cellengine.core.schedule.record_words import positions_of
from cellengine.core.schedule.recorded_events import RecordedEvents
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.column import Column
from cellengine.core.store.native_fields import (
    KIND,
    KNOWN,
    REAL,
    SIZE,
    STORE,
    UNSIGNED,
    fill,
    has_cell,
    memory_of,
    real_word,
    slot_of,
    store_word,
)
from cellengine.core.store.native_structure import (
    CHANGE_WORDS,
    attach,
    begin,
    create,
    destroy,
    detach,
    finish,
    links_of,
)
from cellengine.core.store.table import Table

# The records, each a `Packed`.
_WORLD, _SITES = places(2)
"""A program."""
_ACTION, _PLAN, _FIELDS = places(3)
"""A site. Its plan is the record of a spawn, an add or a cell."""
_UNDESCRIBED, _IN_PYTHON, _SKIP, _SPAWN, _DESPAWN, _ADD, _REMOVE = range(7)
_POSITION = KIND + 1
"""A site's field is COLUMN, SIZE, KIND, and which word of a record has its value."""

_OUT_OF_DATE = -1
_BATCH = 256
"""Spawns get their fields so many at a time, a column after another."""


def load_record_code() -> int:
    return c_addresses(apply_records)[0]


def program_for(structure: Structure, sites: tuple[Site, ...]) -> "RecordProgram":
    changes: NativeChanges = structure.native.items[-1]
    if (program := changes.programs.get(id(sites))) is None:
        program = changes.programs[id(sites)] = RecordProgram(structure, sites)
    return program


class RecordProgram:
    """Applies the records of one loop's sites to one world. A site is described when it first occurs."""

    def __init__(self, structure: Structure, sites: tuple[Site, ...]) -> None:
        self._structure, self._store, self._sites = structure, structure.store, sites
        self._world: Packed = structure.native
        self.changes = np.array([site.action != "emit" for site in sites])
        """For each site, whether it changes structure."""
        self._events = [
            RecordedEvents(self._store, sites, name)
            for name in dict.fromkeys(site.cells[0] for site in sites if site.action == "emit")
        ]
        self.emits = bool(self._events)
        self._described = [Packed(_UNDESCRIBED if changes else _SKIP) for changes in self.changes]
        self._tables: dict[int, list[Table]] = {}
        """By the number of each site that is described, the tables that it gives rows."""
        self._run = self._bound()

    def _bound(self) -> Callable[[NDArray[np.int64], Ids, int], int]:
        if not self.changes.any():
            return lambda records, ids, start: len(records)
        program = Packed(self._world, Packed(*self._described))
        return built_in("apply_records", load_record_code(), FAST_CALL_WITH_KEYWORDS, program)  # type: ignore[no-any-return]

    def post_events(self, records: NDArray[np.int64]) -> None:
        """Post the recorded events, as one batch for each kind. They do not depend on the other records."""
        for events in self._events:
            events.post(records)

    def apply(self, records: NDArray[np.int64], ids: Ids, start: int) -> int:
        """Apply contiguous records from `start` on, and return the index of the first that Python must."""
        if len(ids) and (last := ids.item(-1) & SLOT_MASK) >= self._store.capacity:
            self._store.extend(last + 1)
        self._store.hierarchy.flat  # noqa: B018 - derives the links, which native code reads
        while True:
            stop = self._run(records, ids, start)
            if stop == _OUT_OF_DATE:
                if self._structure.native is self._world:
                    del self._structure.native
                return program_for(self._structure, self._sites).apply(records, ids, start)
            if stop == len(records) or not self._clear_the_way(records.item(stop, 0)):
                return stop
            start = stop

    def _clear_the_way(self, number: int) -> bool:
        """Do what native code lacked for a record of this site. False if there is nothing to do."""
        cleared = number not in self._tables
        if cleared:
            self._described[number], self._tables[number] = self._describe(self._sites[number])
            self._run = self._bound()
        for table in self._tables[number]:
            if not table.allocated:
                self._store.allocate(table)
                cleared = True
            elif table.has_held_arrays:
                for arrays in table.held_arrays():
                    arrays.push()  # It forgets those that nobody holds any more.
                if table.held_arrays():
                    return False
                cleared = True
        return cleared

    def _describe(self, site: Site) -> tuple[Packed, list[Table]]:
        changes: NativeChanges = self._world.items[-1]
        if site.action == "despawn":
            return Packed(_DESPAWN), []
        tables, positions = [self._store.tables[name] for name in site.cells], dict[Column, Any]()
        for table in tables:
            own = positions_of(site).items()
            given = {table.columns[field.name]: at for field, at in own if field.cell == table.cell.name}
            positions |= with_counted(table, given)
        if site.action == "spawn":
            action, plan = _SPAWN, changes.describe_spawn(site.prefab, site.cells, positions)
            tables += self._structure.plans[site.prefab].single
        elif site.action == "add":
            action, plan = _ADD, changes.adds[site.cells[0]]
        else:
            action, plan, tables = _REMOVE, changes.removes[site.cells[0]], []
        if plan is None or self._store.hierarchy.parents in positions:
            return Packed(_IN_PYTHON), []
        fields = (
            Packed(
                column, column.field.dtype.itemsize, REAL if column.field.dtype.kind == "f" else UNSIGNED, at
            )
            for column, at in positions.items()
        )
        return Packed(action, plan, Packed(*fields)), tables


# Native code


def _write_fields(site: int, slots: int, records: int, count: int) -> None:
    """Write to some slots the values in the records whose addresses are at `records`."""
    fields = peek(site, _FIELDS)
    for number in range(count_of(fields)):
        field = item(fields, number)
        memory, size, position = memory_of(field), peek(field, SIZE), peek(field, _POSITION)
        for index in range(count):
            record = peek(records, index)
            address = memory + size * peek(slots, index)
            if peek(field, KIND) == REAL:
                store_word(address, size, real_word(field, peek(record, position, float)))
            elif size <= 8:
                store_word(address, size, peek(record, position))
            else:
                copy_bytes(address, record + 8 * position, size)


def _finish_spawns(sites: int, ids: int, waiting: int, count: int) -> None:
    """Write the fields of the entities whose records' addresses are at `waiting`, one site at a time."""
    slots, records = stack_words(_BATCH), stack_words(_BATCH)
    while count:
        number, taken, left = peek(peek(waiting, 0), 0), 0, 0
        for index in range(count):
            record = peek(waiting, index)
            if peek(record, 0) == number:
                poke(slots, taken, peek(ids, peek(record, 1)) & SLOT_MASK)
                poke(records, taken, record)
                taken += 1
            else:
                poke(waiting, left, record)
                left += 1
        site, count = item(sites, number), left
        fill(peek(peek(site, _PLAN), CONSTANTS), slots, taken)
        _write_fields(site, slots, records, taken)


def _add(change: int, site: int, record: int, slot: int) -> None:
    plan, pair = peek(site, _PLAN), stack_words(2)
    poke(pair, 0, slot)
    poke(pair, 1, record)
    if not has_cell(peek(plan, CELL), slot):
        fill(peek(plan, CONSTANTS), pair, 1)
    _write_fields(site, pair, pair + 8, 1)
    attach(change, peek(plan, CELL), slot)


def apply_records(program: int, arguments: int, count: int, keywords: int) -> int:
    """Takes the records, the reserved ids and an index. Returns the index at which it stopped."""
    world, sites = peek(program, _WORLD), peek(program, _SITES)
    if not is_current(world):
        return int(call_c("PyLong_FromLongLong", _OUT_OF_DATE))
    array, ids, index = (
        peek(arguments, 0),
        peek(peek(arguments, 1), DATA),
        call_c("PyLong_AsLongLong", peek(arguments, 2)),
    )
    total, width = peek(peek(array, SHAPE), 0), peek(peek(array, SHAPE), 1)
    change, waiting, spawned, checked = stack_words(CHANGE_WORDS), stack_words(_BATCH), 0, 0
    links = links_of(peek(world, STORE_RECORD))
    begin(change, peek(world, STORE_RECORD))
    while index < total:
        record = peek(array, DATA) + 8 * width * index
        site = item(sites, peek(record, 0))
        action = peek(site, _ACTION)
        if action < _SKIP:
            break
        if spawned == _BATCH or (spawned and action == _ADD):
            _finish_spawns(sites, ids, waiting, spawned)
            spawned = 0
        slot = slot_of(peek(world, KNOWN), peek(world, STORE), peek(record, 1)) if action > _SPAWN else 0
        if action == _SPAWN:
            if site != checked and not can_spawn(world, peek(site, _PLAN)):
                break
            create(change, peek(ids, peek(record, 1)), peek(peek(site, _PLAN), MASKS))
            poke(waiting, spawned, record)
            spawned, checked = spawned + 1, site
        elif slot and action == _DESPAWN:
            if not can_despawn(world, links, slot):
                break
            destroy(change, slot)
        elif slot and action == _ADD:
            if not can_add(world, peek(site, _PLAN), slot):
                break
            _add(change, site, record, slot)
        elif slot and has_cell(peek(site, _PLAN), slot):
            detach(change, peek(site, _PLAN), slot)
        index += 1
    _finish_spawns(sites, ids, waiting, spawned)
    finish(change)
    return 0 if call_c("PyErr_Occurred") else int(call_c("PyLong_FromLongLong", index))
