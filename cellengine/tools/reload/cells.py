"""Removes and adds the cells that an edit has changed, in all live instances at once."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cellengine.core.prefab.renumbering import may_link, resolved
from cellengine.core.store.allocator import Ids
from cellengine.standard.api import World
from cellengine.tools.reload.set_aside import PrefabCell, SetAside
from cellengine.tools.reload.values import changes, follow_value


class _Addition(NamedTuple):
    grid: Ids
    node: int
    fields: Mapping[str, Any]


class CellEdits:
    """Collects what nodes have lost and gained. `apply` makes the changes, a cell at a time."""

    def __init__(self, world: World, aside: SetAside) -> None:
        self._world, self._aside = world, aside
        self._removed: dict[str, dict[int, PrefabCell]] = defaultdict(dict)
        self._added: dict[str, list[_Addition]] = defaultdict(list)

    def remove(self, name: str, ids: Ids, written: PrefabCell) -> None:
        self._removed[name].update(dict.fromkeys(ids.tolist(), written))

    def add(self, name: str, grid: Ids, node: int, fields: Mapping[str, Any]) -> None:
        """`grid` has a row of ids for each instance, and `node` is the column that gets the cell."""
        self._added[name].append(_Addition(grid, node, fields))

    def apply(self) -> None:
        for name, written in sorted(self._removed.items()):
            ids = np.array(list(written), np.int64)
            ids = ids[self._world.alive(ids)]
            from_prefab = ids[~self._aside.unmark(name, ids)]
            self._aside.take_cell(name, {entity: written[entity] for entity in from_prefab.tolist()})
        for name, additions in sorted(self._added.items()):
            self._add(name, additions)

    def _add(self, name: str, additions: list[_Addition]) -> None:
        world = self._world
        everyone = np.concatenate([addition.grid[:, addition.node] for addition in additions])
        owners = everyone[world.has(everyone, name)]
        self._aside.mark(name, owners)
        written = self._aside.return_cell(name, everyone[world.alive(everyone)])
        for owner in owners.tolist():
            written.pop(owner, None)
        cell = world.game.cells[name]
        for grid, node, fields in additions:
            ids = grid[:, node]
            rows = world.alive(ids) & ~world.has(ids, name)
            if written:
                self._follow(name, ids[world.has(ids, name)], written, fields)
                rows &= [entity not in written for entity in ids.tolist()]
            if rows.any():
                values = dict(fields)
                for field in filter(may_link, map(cell.field, fields)):
                    linked = resolved(field, fields[field.name], grid[rows])
                    values[field.name] = field.read_lists(linked) if field.item else linked
                world.add(ids[rows], name, **values)

    def _follow(
        self, name: str, ids: Ids, written: Mapping[int, PrefabCell], fields: Mapping[str, Any]
    ) -> None:
        """Update a cell that has come back, if its prefab now gives it other values."""
        table = self._world.store.table(name)
        groups: dict[PrefabCell, list[int]] = defaultdict(list)
        for entity in filter(written.__contains__, ids.tolist()):
            groups[written[entity]].append(entity)
        for before, back in groups.items():
            for field, old, new in changes(before.cell, before.fields, table.cell, fields):
                if not may_link(field):
                    follow_value(self._aside, table.columns[field.name], np.array(back), old, new)
