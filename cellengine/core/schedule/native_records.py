"""Describes a compiled loop's sites to the native code that applies its records."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.native.objects import Packed
from cellengine.compiler.programs import Site
from cellengine.core.commands.native_batches import (
    ADD,
    DESPAWN,
    IN_PYTHON,
    NO_LINKS,
    NO_ROOM,
    OUT_OF_DATE,
    REMOVE,
    SKIP,
    SPAWN,
    SPAWN_LINKED,
    bound_to,
)
from cellengine.core.commands.native_changes import NativeChanges, make_ready
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import with_counted
from cellengine.core.schedule.record_words import positions_of
from cellengine.core.schedule.recorded_events import RecordedEvents
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.column import Column
from cellengine.core.store.native_fields import REAL, UNSIGNED
from cellengine.core.store.table import Table


class RecordProgram:
    """Applies the records of one loop's sites to one world. A site is described when it first occurs."""

    def __init__(self, structure: Structure, sites: tuple[Site, ...]) -> None:
        self._structure, self._store, self._sites = structure, structure.store, sites
        self.changes = np.array([site.action != "emit" for site in sites])
        """For each site, whether it changes structure."""
        self.events = [
            RecordedEvents(self._store, sites, name)
            for name in dict.fromkeys(site.cells[0] for site in sites if site.action == "emit")
        ]
        """Each posts one kind of event as a batch. Events do not depend on the other records."""
        self._start()

    def _start(self) -> None:
        self._world: Packed = self._structure.native
        self._described = [Packed(IN_PYTHON if changes else SKIP, 0) for changes in self.changes]
        self._tables: dict[int, list[Table]] = {}
        """By the number of each site that is described, the tables that it gives rows."""
        self._counters: dict[int, Callable[[Ids], None]] = {}
        """By the number of a site, what to tell of its spawns. See `Structure.counter_of`."""
        self._run = self._bound()

    def _bound(self) -> Callable[[NDArray[np.int64], Ids, int], int]:
        if not self.changes.any():
            return lambda records, ids, start: len(records)
        return bound_to("apply_records", Packed(self._world, Packed(*self._described)))

    def apply(self, records: NDArray[np.int64], ids: Ids, start: int) -> int:
        """Apply contiguous records from `start` on, and return the index of the first that Python must."""
        while (stop := self._run_and_count(records, ids, start)) != len(records):
            if stop == NO_ROOM:
                self._store.extend((ids.item(-1) & SLOT_MASK) + 1)
            elif stop == NO_LINKS:
                self._store.hierarchy.flat  # noqa: B018 - derives them
            elif stop == OUT_OF_DATE:
                if self._structure.native is self._world:
                    del self._structure.native
                self._start()
            elif not self._clear_the_way(records.item(start := stop, 0)):
                break
        return stop

    def _run_and_count(self, records: NDArray[np.int64], ids: Ids, start: int) -> int:
        stop = self._run(records, ids, start)
        if self._counters and stop > start:
            numbers, subjects = records[start:stop, 0], records[start:stop, 1]
            for number, count in self._counters.items():
                if len(places := subjects[numbers == number]):
                    count(ids.take(places))
        return stop

    def _clear_the_way(self, number: int) -> bool:
        """Do what native code lacked for a record of this site. False if there is nothing to do."""
        cleared = number not in self._tables
        if cleared:
            self._described[number], self._tables[number] = self._describe(number)
            self._run = self._bound()
        unready = [each for each in self._tables[number] if not each.allocated or each.has_held_arrays]
        return make_ready(unready) if unready else cleared

    def _describe(self, number: int) -> tuple[Packed, list[Table]]:
        site, structure = self._sites[number], self._structure
        changes: NativeChanges = self._world.items[-1]
        if site.action == "despawn":
            return Packed(DESPAWN, 0), []
        tables, positions = [self._store.tables[name] for name in site.cells], dict[Column, Any]()
        for table in tables:
            own = positions_of(site).items()
            given = {table.columns[field.name]: at for field, at in own if field.cell == table.cell.name}
            positions |= with_counted(table, given)
        parent = positions.get(self._store.hierarchy.parents, 0)
        if site.action == "spawn":
            prefab, counter = structure.plans[site.prefab], None
            action = SPAWN if prefab.simple and not parent else SPAWN_LINKED
            if action == SPAWN and structure.counter_of and len(structure.hooks.refuse_spawn) == 1:
                counter = structure.counter_of(prefab.prefab, site.cells)
            plan = changes.describe_spawn(site.prefab, site.cells, positions, admitted=counter is not None)
            if counter and plan is not None:
                self._counters[number] = counter
            tables += (part.table for part in prefab.parts)
        elif site.action == "add":
            action, plan = ADD, None if parent else changes.adds[site.cells[0]]
        else:
            action, plan, tables = REMOVE, changes.removes[site.cells[0]], []
        if plan is None:
            return Packed(IN_PYTHON, 0), []
        fields = (each for column, position in positions.items() for each in _elements(column, position))
        return Packed(action, 0, plan, Packed(*fields), parent), tables


def _elements(column: Column, position: int) -> Iterator[Packed]:
    size, count = column.field.dtype.itemsize, math.prod(column.field.shape)
    kind = REAL if column.field.dtype.kind == "f" else UNSIGNED
    return (Packed(column, size, kind, position + each, size * each, size * count) for each in range(count))
