"""Runs the `start` hooks for a loaded world, if they set up something that its save does not hold.

They run on today's level. If that has been edited, the ids that they keep may belong to other entities in the
save. To find which attributes hold ids, `start` runs again in a trial world whose ids are all marked.
"""

import operator
from collections.abc import Callable, Mapping
from itertools import chain
from typing import Any

import numpy as np

from cellengine.core.attributes.sets import attributes_of
from cellengine.core.plugin.code import is_game_code
from cellengine.core.save.state import State
from cellengine.core.schedule.system import BaseSystem
from cellengine.core.services import SavedByReference
from cellengine.core.store.allocator import GENERATION, RETIRED, SLOT_MASK
from cellengine.core.store.held_arrays import is_field_array
from cellengine.core.store.row import Row, table_of
from cellengine.core.world.world import BaseWorld

_MARK = 0x1ACE5 * GENERATION
"""Added to the ids of a trial world, so that no other number is mistaken for one."""


def rerun_start(
    world: BaseWorld, state: State, start: Callable[[BaseWorld], None], blank: Callable[[], BaseWorld]
) -> None:
    """Run `start` on `world` if the save needs it, and correct the ids that systems kept to those in `state`.

    `world` and `blank()` are empty worlds with the save's seed.
    """
    if not world.schedule.needs_start(state.attributes):
        return
    start(world)
    store = world.store
    moved = _moved(_names_in(world), _names_saved(state))
    if not moved:
        return
    trial, end = blank(), store.allocator.end
    trial.store.extend(end)
    trial.store.replaced(np.concatenate([[RETIRED], -(np.arange(1, end) + _MARK)]), 0)
    try:
        start(trial)
    except (OverflowError, ValueError):  # It keeps ids in too narrow a type to be told in this way.
        return
    for runner, other in zip(world.schedule.runners, trial.schedule.runners, strict=True):
        marked = attributes_of(other.system)
        for name, value in attributes_of(runner.system).items():
            if (corrected := _corrected(value, marked.get(name), moved, world)) is not value:
                setattr(runner.system, name, corrected)


def _names_in(world: BaseWorld) -> dict[int, tuple[str, int]]:
    """Each named entity's name and parent."""
    nodes = world.query("node").node
    rows = zip(nodes.eid.tolist(), nodes.name.tolist(), nodes.parent.tolist(), strict=True)
    return {entity: (name, parent) for entity, name, parent in rows}


def _names_saved(state: State) -> dict[int, tuple[str, int]]:
    rows = state.cells.get("node")
    if rows is None or not {"name", "parent"} <= rows.columns.keys():
        return {}
    columns = (rows.columns[name].data.tolist() for name in ("name", "parent"))
    return {entity: (name, parent) for entity, name, parent in zip(rows.ids.tolist(), *columns, strict=True)}


def _paths(nodes: Mapping[int, tuple[str, int]]) -> dict[int, tuple[str, ...]]:
    """For each entity, its own name and those of its nearest ancestors."""
    paths = {}
    for entity in nodes:
        names, above = list[str](), entity
        while above in nodes and len(names) < 8:
            name, above = nodes[above]
            names.append(name)
        paths[entity] = tuple(names)
    return paths


def _moved(new: Mapping[int, tuple[str, int]], saved: Mapping[int, tuple[str, int]]) -> dict[int, int]:
    """Map each new-world id whose entity has a different id in the save to that id, or to 0 if the save lacks
    it.
    """
    by_path, by_name = dict[tuple[str, ...], list[int]](), dict[str, list[int]]()
    for entity, path in _paths(saved).items():
        by_path.setdefault(path, []).append(entity)
        by_name.setdefault(path[0], []).append(entity)
    names, moved = {name for name, _ in new.values() if name}, {}
    for entity, path in _paths(new).items():
        found = by_path.get(path) or by_name.get(path[0], [])
        if not path[0] or entity in found:
            continue
        # Consider only first-generation ids: an entity with a later one was spawned after the original
        # `start`.
        if len(first := [each for each in found if each <= SLOT_MASK]) == 1:
            moved[entity] = first[0]
        elif entity in saved and saved[entity][0] in names:
            moved[entity] = 0
    return moved


def _corrected(value: Any, marked: Any, moved: Mapping[int, int], world: BaseWorld, depth: int = 0) -> Any:
    """`value` with its ids remapped, in place where possible. `marked` is the same attribute in the trial
    world.
    """
    kind = type(value)

    def inner(item: Any, other: Any) -> Any:
        return _corrected(item, other, moved, world, depth + 1)

    if isinstance(value, int | np.integer) and isinstance(marked, int | np.integer):
        return kind(moved[int(value)]) if int(marked) - int(value) == _MARK and int(value) in moved else value
    if depth > 8 or value is marked:
        return value
    if isinstance(value, Row) and isinstance(marked, Row):
        entity = inner(value.eid, marked.eid)
        table: Any = table_of(value)
        return table.row(entity & SLOT_MASK, entity) if entity and entity != value.eid else value
    if isinstance(value, SavedByReference) and isinstance(marked, SavedByReference):
        tag, entity = value.saved_as()
        if type(entity) is not int:
            return value
        return world.schedule.attributes.references.resolve(tag, inner(entity, marked.saved_as()[1]))
    if isinstance(value, np.ndarray) and isinstance(marked, np.ndarray):
        if value.shape != marked.shape or value.dtype.kind != "i" or is_field_array(value):
            return value
        places = np.flatnonzero((marked - value == _MARK) & np.isin(value, list(moved)))
        if len(places):
            value = np.array(value)
            value.flat[places] = [moved[entity] for entity in value.flat[places].tolist()]
        return value
    if isinstance(value, set) and isinstance(marked, set):
        members = {
            inner(item, item + _MARK) if type(item) is int and item + _MARK in marked else item
            for item in value
        }
        return value if members == value else kind(members)
    if isinstance(value, list | tuple | dict) and isinstance(marked, list | tuple | dict):
        if len(value) != len(marked) or isinstance(value, dict) != isinstance(marked, dict):
            return value
        if isinstance(value, dict) and isinstance(marked, dict):
            pairs = [inner(*pair) for pair in zip(value.items(), marked.items(), strict=True)]
            if any(map(operator.is_not, chain(*pairs), chain(*value.items()))):
                value.clear()
                value.update(dict(pairs))
            return value
        items = list(map(inner, value, marked))
        if all(map(operator.is_, items, value)):
            return value
        if isinstance(value, list):
            value[:] = items
            return value
        return tuple.__new__(kind, items)
    if kind is type(marked) and is_game_code(kind) and not isinstance(value, BaseSystem):
        marked_items = attributes_of(marked)
        for name, item in attributes_of(value).items():
            if (corrected := inner(item, marked_items.get(name))) is not item:
                object.__setattr__(value, name, corrected)
    return value
