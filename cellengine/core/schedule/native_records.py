"""Native code that applies a compiled loop's records in order, as far as no Python has to take part."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.native.built_in import FAST_CALL_WITH_KEYWORDS
from cellengine.compiler.native.c_code import built_in, c_addresses
from cellengine.compiler.native.objects import DATA, SHAPE, Packed, count_of, item, places
from cellengine.compiler.native.raw_memory import call_c, copy_bytes, peek, poke, put, stack_words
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
    REAL,
    SIZE,
    UNSIGNED,
    fill,
    has_cell,
    memory_of,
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
    living_slot,
    may_be_reserved,
)
from cellengine.core.store.table import Table

# The records, each a `Packed`.
_WORLD, _SITES = places(2)
"""A program."""
_ACTION, _ACTION_NOW, _PLAN, _FIELDS = places(4)
"""A site. Each call sets ACTION_NOW, which is IN_PYTHON for a spawn that is held up. Its plan is the record
of a spawn, an add or a cell."""
_IN_PYTHON, _SKIP, _SPAWN, _DESPAWN, _ADD, _REMOVE = range(6)
_POSITION = KIND + 1
"""A site's field is COLUMN, SIZE, KIND, and which word of a record has its value."""

_OUT_OF_DATE = -1
_BATCH = 256
"""So many records are sorted at a time, and their spawns then written a column after another."""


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
        self._described = [Packed(_IN_PYTHON if changes else _SKIP, 0) for changes in self.changes]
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
            return Packed(_DESPAWN, 0), []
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
            return Packed(_IN_PYTHON, 0), []
        fields = (
            Packed(
                column, column.field.dtype.itemsize, REAL if column.field.dtype.kind == "f" else UNSIGNED, at
            )
            for column, at in positions.items()
        )
        return Packed(action, 0, plan, Packed(*fields)), tables


# Native code


def _write_fields(site: int, slots: int, records: int, count: int) -> None:
    """Write to some slots the values in the records whose addresses are at `records`."""
    fields = peek(site, _FIELDS)
    for number in range(count_of(fields)):
        field = item(fields, number)
        memory, size, position = memory_of(field), peek(field, SIZE), peek(field, _POSITION)
        if size == 4 and peek(field, KIND) == REAL:
            for index in range(count):
                put(memory + 4 * peek(slots, index), np.float32(peek(peek(records, index), position, float)))
        elif size <= 8:
            for index in range(count):
                store_word(memory + size * peek(slots, index), size, peek(peek(records, index), position))
        else:
            for index in range(count):
                copy_bytes(memory + size * peek(slots, index), peek(records, index) + 8 * position, size)


def _spawn(change: int, sites: int, ids: int, waiting: int, count: int) -> None:
    """Apply the spawns whose records' addresses are at `waiting`, one site at a time."""
    entities, slots, records = stack_words(_BATCH), stack_words(_BATCH), stack_words(_BATCH)
    while count:
        number, taken, left = peek(peek(waiting, 0), 0), 0, 0
        for index in range(count):
            record = peek(waiting, index)
            poke(entities, taken, peek(ids, peek(record, 1)))
            poke(records, taken, record)
            poke(waiting, left, record)
            own = int(peek(record, 0) == number)
            taken, left = taken + own, left + 1 - own
        site, count = item(sites, number), left
        create(change, entities, slots, taken, peek(peek(site, _PLAN), MASKS))
        fill(peek(peek(site, _PLAN), CONSTANTS), slots, taken)
        _write_fields(site, slots, records, taken)


def _spawn_before(change: int, sites: int, ids: int, waiting: int, end: int, record: int) -> int:
    """`_spawn` for those from `waiting` up to `end` that precede a record. Returns where the rest start."""
    rest = waiting
    while rest < end and peek(rest, 0) < record:
        rest += 8
    _spawn(change, sites, ids, waiting, rest - waiting >> 3)
    return rest


def _add(change: int, site: int, record: int, slot: int) -> None:
    plan, pair = peek(site, _PLAN), stack_words(2)
    poke(pair, 0, slot)
    poke(pair, 1, record)
    if not has_cell(peek(plan, CELL), slot):
        fill(peek(plan, CONSTANTS), pair, 1)
    _write_fields(site, pair, pair + 8, 1)
    attach(change, peek(plan, CELL), slot)


def _alter(world: int, change: int, links: int, site: int, record: int, slot: int) -> bool:
    """Apply a despawn, an add or a remove to a living entity. False if Python must."""
    action = peek(site, _ACTION)
    if action == _DESPAWN:
        if not can_despawn(world, links, slot):
            return False
        destroy(change, slot)
    elif action == _ADD:
        if not can_add(world, peek(site, _PLAN), slot):
            return False
        _add(change, site, record, slot)
    elif has_cell(peek(site, _PLAN), slot):
        detach(change, peek(site, _PLAN), slot)
    return True


def _apply_batch(program: int, change: int, links: int, ids: int, first: int, stop: int, size: int) -> int:
    """Apply the records of `size` bytes between two addresses. Returns the address at which it stopped.

    A spawn commutes with every record that does not name its entity, so the spawns wait for each other.
    """
    world, sites = peek(program, _WORLD), peek(program, _SITES)
    spawns, others = stack_words(_BATCH), stack_words(_BATCH)
    record, spawns_end, others_end = first, spawns, others
    while record < stop:
        action = peek(item(sites, peek(record, 0)), _ACTION_NOW)
        if action < _SKIP:
            break
        poke(spawns_end, 0, record)
        poke(others_end, 0, record)
        spawns_end += 8 * int(action == _SPAWN)
        others_end += 8 * int(action > _SPAWN)
        record += size
    stop = record
    while others < others_end:
        record, others = peek(others, 0), others + 8
        slot = living_slot(change, peek(record, 1))
        if not slot and may_be_reserved(change, peek(record, 1)):
            spawns = _spawn_before(change, sites, ids, spawns, spawns_end, record)
            slot = living_slot(change, peek(record, 1))
        if slot and not _alter(world, change, links, item(sites, peek(record, 0)), record, slot):
            stop = record
            break
    _spawn_before(change, sites, ids, spawns, spawns_end, stop)
    return stop


def apply_records(program: int, arguments: int, count: int, keywords: int) -> int:
    """Takes the records, the reserved ids and an index. Returns the index at which it stopped."""
    world, sites, change = peek(program, _WORLD), peek(program, _SITES), stack_words(CHANGE_WORDS)
    if not is_current(world):
        return int(call_c("PyLong_FromLongLong", _OUT_OF_DATE))
    for number in range(count_of(sites)):
        site = item(sites, number)
        held_up = peek(site, _ACTION) == _SPAWN and not can_spawn(world, peek(site, _PLAN))
        poke(site, _ACTION_NOW, _IN_PYTHON if held_up else peek(site, _ACTION))
    records, ids, links = (
        peek(arguments, 0),
        peek(peek(arguments, 1), DATA),
        links_of(peek(world, STORE_RECORD)),
    )
    data, total, size = peek(records, DATA), peek(peek(records, SHAPE), 0), 8 * peek(peek(records, SHAPE), 1)
    index = call_c("PyLong_AsLongLong", peek(arguments, 2))
    begin(change, peek(world, STORE_RECORD))
    while index < total:
        stop = min(index + _BATCH, total)
        reached = _apply_batch(program, change, links, ids, data + size * index, data + size * stop, size)
        if reached < data + size * stop:
            while data + size * index < reached:
                index += 1
            break
        index = stop
    finish(change)
    return 0 if call_c("PyErr_Occurred") else int(call_c("PyLong_FromLongLong", index))
