"""Takes cells from live instances and gives them, for all the nodes that an edit has changed at once."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from cellengine.core.prefab.renumbering import may_link
from cellengine.core.store.allocator import Ids
from cellengine.standard.api import World
from cellengine.tools.reload.shelf import Shelf, WrittenCell
from cellengine.tools.reload.values import changes, follow_value, resolved


class _Gift(NamedTuple):
    grid: Ids
    node: int
    fields: Mapping[str, Any]


class CellEdits:
    """Collects what nodes have lost and gained. `apply` makes the changes, a cell at a time."""

    def __init__(self, world: World, shelf: Shelf) -> None:
        self._world, self._shelf = world, shelf
        self._taken: dict[str, dict[int, WrittenCell]] = defaultdict(dict)
        self._given: dict[str, list[_Gift]] = defaultdict(list)

    def take(self, name: str, ids: Ids, written: WrittenCell) -> None:
        self._taken[name].update(dict.fromkeys(ids.tolist(), written))

    def give(self, name: str, grid: Ids, node: int, fields: Mapping[str, Any]) -> None:
        """To one column of a grid of instances."""
        self._given[name].append(_Gift(grid, node, fields))

    def apply(self) -> None:
        for name, written in sorted(self._taken.items()):
            ids = np.array(list(written), np.int64)
            ids = ids[self._world.alive(ids)]
            lent = ids[~self._shelf.unmark(name, ids)]
            self._shelf.take_cell(name, {entity: written[entity] for entity in lent.tolist()})
        for name, gifts in sorted(self._given.items()):
            self._give(name, gifts)

    def _give(self, name: str, gifts: list[_Gift]) -> None:
        world = self._world
        everyone = np.concatenate([gift.grid[:, gift.node] for gift in gifts])
        owners = everyone[world.has(everyone, name)]
        self._shelf.mark(name, owners)
        written = self._shelf.return_cell(name, everyone[world.alive(everyone)])
        for owner in owners.tolist():
            written.pop(owner, None)
        cell = world.game.cells[name]
        for grid, node, fields in gifts:
            ids = grid[:, node]
            rows = world.alive(ids) & ~world.has(ids, name)
            if written:
                self._follow(name, ids[world.has(ids, name)], written, fields)
                rows &= [entity not in written for entity in ids.tolist()]
            if rows.any():
                values = {
                    key: resolved(cell.fields[key], value, grid[rows])
                    if may_link(cell.fields[key])
                    else value
                    for key, value in fields.items()
                }
                world.add(ids[rows], name, **values)

    def _follow(
        self, name: str, ids: Ids, written: Mapping[int, WrittenCell], fields: Mapping[str, Any]
    ) -> None:
        """A cell may come back with other values in its prefab than it had."""
        table = self._world.store.table(name)
        groups: dict[WrittenCell, list[int]] = defaultdict(list)
        for entity in filter(written.__contains__, ids.tolist()):
            groups[written[entity]].append(entity)
        for before, back in groups.items():
            for field, old, new in changes(before.cell, before.fields, table.cell, fields):
                if not may_link(field):
                    follow_value(self._shelf, table.columns[field.name], np.array(back), old, new)
