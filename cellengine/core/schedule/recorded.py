"""Applies the structural changes that a native loop recorded.

The outcome is that of applying them one by one, in order. Native code does just that, up to the first one
that a hook may see or that changes a parent. The rest usually commute, and then all spawns, all changes
to each cell and all despawns are each done at once.
"""

from collections import defaultdict
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.programs import RECORD_HEAD, Recorded, Site
from cellengine.core.commands.structure import Structure
from cellengine.core.commands.timed_enums import with_counted
from cellengine.core.hooks import CommandKind, RecordedCommands
from cellengine.core.schedule.record_words import positions_of, stored_values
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
    sites, records, ids = recorded.sites, recorded.records, recorded.ids
    if (program := structure.record_programs.get(id(sites))) is None:
        from cellengine.core.schedule.native_records import RecordProgram  # Loads the compiler.

        program = structure.record_programs[id(sites)] = RecordProgram(structure, sites)
    for events in program.events:
        events.post(records)
    done = program.apply(records, ids, 0)
    if done == len(records):
        return
    records = records[done:]
    if program.events:
        records = records.compress(program.changes.take(records[:, 0]), 0)
    numbers, recorded = records[:, 0], Recorded(sites, records, ids)
    used = np.bincount(numbers).nonzero()[0].tolist()
    groups = [(sites[number], records.compress(numbers == number, 0)) for number in used]
    if (
        _commute(groups)
        and not _names_a_later_spawn(recorded, groups)
        and _unseen(structure, recorded, groups)
    ):
        for site, rows in sorted(groups, key=lambda group: _PHASE[group[0].action]):
            _apply(structure, site, rows[:, 1], _values(structure, site, rows), ids)
        return
    values = {number: _lists(_values(structure, *group)) for number, group in zip(used, groups, strict=True)}
    places, heads, done = _places_in_groups(numbers, used), records[:, :RECORD_HEAD].tolist(), 0
    while done < len(heads):
        (number, subject), place = heads[done], places[done]
        own = {
            table: {column: each[place] for column, each in lists.items()}
            for table, lists in values[number].items()
        }
        _apply(structure, sites[number], subject, own, ids)
        done = program.apply(records, ids, done + 1)


def _places_in_groups(numbers: Records, used: list[int]) -> list[int]:
    """For each record, how many of its site's came before it."""
    places = np.empty(len(numbers), np.int64)
    for number in used:
        own = (numbers == number).nonzero()[0]
        places[own] = np.arange(len(own))
    return places.tolist()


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
    tables = structure.store.tables
    values: Values = {tables[name]: {} for name in site.cells}
    for field, position in positions_of(site).items():
        table, stored = tables[field.cell], stored_values(field, records, position)
        values[table][table.columns[field.name]] = stored.astype(field.dtype)
    return {table: dict(with_counted(table, each)) for table, each in values.items()}


def _lists(values: Values) -> Values:
    return {
        table: {column: array.tolist() for column, array in arrays.items()}
        for table, arrays in values.items()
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
