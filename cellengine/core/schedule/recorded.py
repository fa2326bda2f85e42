"""Applies the structural changes that a native loop recorded.

The outcome is that of applying them one by one, in order. Usually they commute, and then all spawns, all
changes to each cell and all despawns are each done at once.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.programs import RECORD_HEAD, Recorded, Site
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import with_counted
from cellengine.core.hooks import CommandKind, RecordedCommands
from cellengine.core.schema.field import FLOAT_TYPES
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import distinct
from cellengine.core.store.column import Column
from cellengine.core.store.match import Filter, Match, match_for
from cellengine.core.store.table import Table

Records = NDArray[np.int64]
Groups = list[tuple[Site, Records]]
Values = dict[Table, dict[Column, Any]]
_PHASE = {"spawn": 0, "add": 1, "remove": 1, "despawn": 2}


def apply_recorded(structure: Structure, recorded: Recorded) -> None:
    if any(site.action == "emit" for site in recorded.sites):
        recorded = _post_events(structure, recorded)
    numbers = recorded.records[:, 0]
    used = np.bincount(numbers).nonzero()[0].tolist()
    groups = [(recorded.sites[number], recorded.records.compress(numbers == number, 0)) for number in used]
    if (
        _commute(groups)
        and not _names_a_later_spawn(recorded, groups)
        and _unseen(structure, recorded, groups)
    ):
        for site, records in sorted(groups, key=lambda group: _PHASE[group[0].action]):
            _apply(structure, site, records[:, 1], _values(structure, site, records), recorded.ids)
        return
    values = {number: _each(_values(structure, *group)) for number, group in zip(used, groups, strict=True)}
    for number, subject in recorded.records[:, :RECORD_HEAD].tolist():
        _apply(structure, recorded.sites[number], subject, next(values[number]), recorded.ids)


def _post_events(structure: Structure, recorded: Recorded) -> Recorded:
    """Post the recorded events, as one batch per kind, and return the remaining records. Events do not depend
    on those.
    """
    sites, store = recorded.sites, structure.store
    sent = [site.cells[0] if site.action == "emit" else None for site in sites]
    for event in filter(store.event_bus.has_readers, filter(None, dict.fromkeys(sent))):
        records = recorded.records[np.array([name == event for name in sent])[recorded.records[:, 0]]]
        table, values = store.events[event], {}
        for number in np.bincount(records[:, 0]).nonzero()[0].tolist():
            rows = records[:, 0] == number
            for column, given in _values(structure, sites[number], records[rows])[table].items():
                if column not in values:
                    values[column] = np.full(len(records), column.default, given.dtype)
                values[column][rows] = given
        store.event_bus.post(event, store.event_bus.batch(table, values, np.full(len(records), store.tick)))
    others = np.array([name is None for name in sent])[recorded.records[:, 0]]
    return Recorded(sites, recorded.records[others], recorded.ids)


def _commute(groups: Groups) -> bool:
    targets = defaultdict(list)
    for site, records in groups:
        unlinks = site.action == "remove" and site.cells == ("node",)
        if unlinks or any(field.path == "node.parent" for field in site.fields):
            return False
        if site.action in ("add", "remove"):
            targets[site.cells].append(records[:, 1])
    every = (np.concatenate(parts) for parts in targets.values() if len(parts) > 1)
    return all(len(distinct(entities)) == len(entities) for entities in every)


def _names_a_later_spawn(recorded: Recorded, groups: Groups) -> bool:
    """Whether a command is for an id that is only spawned after it, and so must do nothing."""
    ids, subjects = recorded.ids, recorded.records[:, 1]
    if not len(ids) or all(site.action == "spawn" or site.own for site, _ in groups):
        return False
    spawns = np.array([site.action == "spawn" for site in recorded.sites])[recorded.records[:, 0]]
    still_unborn = np.minimum.accumulate(np.where(spawns, subjects, len(ids))[::-1])[::-1]
    places = (ids & SLOT_MASK).searchsorted(subjects & SLOT_MASK)
    return bool((~spawns & (ids.take(places, mode="clip") == subjects) & (places >= still_unborn)).any())


def _unseen(structure: Structure, recorded: Recorded, groups: Groups) -> bool:
    """Whether no hook would notice that the commands were applied out of order."""
    observers, hooks = structure.observers, structure.hooks.structural
    leaving = [each.match for each in observers if each.leaving]
    if observers and _affect(structure, groups, [each.match for each in observers], leaving):
        return False
    if not hooks:
        return True
    kinds = {int(rows[0, 0]): CommandKind(site.action, site.prefab, site.cells) for site, rows in groups}
    commands = RecordedCommands(kinds, recorded.records[:, 0], recorded.records[:, 1], recorded.ids)
    for hook in reversed(hooks):
        if not hook.allows_bulk(commands):
            if hook.watched_cell is None:
                return False
            watched = [match_for(structure.store, Filter(frozenset([hook.watched_cell])))]
            if _affect(structure, groups, watched, watched):
                return False
    return True


def _affect(structure: Structure, groups: Groups, matches: list[Match], leaving: list[Match]) -> bool:
    """Whether any command may change which entities fit `matches`. Despawns are tested only against
    `leaving`.
    """
    store = structure.store
    for site, records in groups:
        if site.action == "spawn":
            nodes = structure.plans[site.prefab].cells(site.cells)
            if any(match.filter.accepts(cells) for match in matches for cells in nodes):
                return True
        elif site.action != "despawn":
            if any(site.cells[0] in match.filter.names for match in matches):
                return True
        elif leaving:
            slots = store.allocator.slots(records[:, 1])
            doomed = store.hierarchy.descendants(slots[slots > 0])
            if any(match.test(doomed).any() for match in leaving):
                return True
    return False


def _values(structure: Structure, site: Site, records: Records) -> Values:
    """The values that one call site recorded, as an array for each field that it sets."""
    tables = structure.store.events if site.action == "emit" else structure.store.tables
    values: Values = {tables[name]: {} for name in site.cells}
    for index, field in enumerate(site.fields, RECORD_HEAD):
        table, words = tables[field.cell], records[:, index]
        numbers = words.view(np.float64) if field.type in FLOAT_TYPES else words
        values[table][table.columns[field.name]] = numbers.astype(field.dtype)
    return {table: dict(with_counted(table, each)) for table, each in values.items()}


def _each(values: Values) -> Iterator[Values]:
    """Split the arrays from `_values` into the values of one record at a time."""
    columns = {
        table: {column: iter(array.tolist()) for column, array in arrays.items()}
        for table, arrays in values.items()
    }
    while True:
        yield {
            table: {column: next(each) for column, each in rest.items()} for table, rest in columns.items()
        }


def _apply(structure: Structure, site: Site, subjects: int | Ids, values: Values, reserved: Ids) -> None:
    if site.action == "spawn":
        plan = structure.plans[site.prefab]
        if isinstance(subjects, int) and plan.simple:
            structure.apply_spawn(plan, int(reserved[subjects]), values)
        else:
            structure.apply_spawn(
                plan, reserved[np.add.outer(subjects, np.arange(plan.size)).ravel()], values
            )
    elif site.action == "despawn":
        structure.apply_despawn(subjects)
    elif site.action == "add":
        structure.apply_add(subjects, *values.popitem())
    else:
        structure.apply_remove(subjects, *values)
