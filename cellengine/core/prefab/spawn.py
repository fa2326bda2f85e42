"""Turns a prefab into array writes."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error, show, suggest
from cellengine.core.prefab.origins import Origins
from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.renumbering import relinked, resolved
from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.schema.json_ids import LinkedJson
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Index
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table, Values

Overrides = Mapping[Table, Values]
"""Cells and fields that a spawn gives the root, on top of the prefab's."""

_NOTHING = Prefab("", ({},))


@dataclass(frozen=True)
class _PlannedCell:
    """One cell of a tree. Arrays have a row for each of `nodes`; `links` holds a node's index, or -1."""

    table: Table
    nodes: NDArray[np.int64]
    values: Values
    links: Mapping[Column, NDArray[np.int64]]
    linked: list[tuple[int, Column, Any]]
    """Each json value or list that refers to nodes, with the node and column that hold it."""


class SpawnPlan:
    """A prefab converted to one store's stored values, ready to spawn. Each instance takes `size` ids, root
    first.
    """

    def __init__(self, store: Store, prefab: Prefab, origins: Origins | None = None) -> None:
        self.store, self.prefab = store, prefab
        self._origins, self._template = origins, Template(prefab, store.cells)
        self.has_origin = origins is not None
        self.strings = store.strings
        self.size = len(prefab.nodes)
        self.root_cells = frozenset(prefab.nodes[0])
        self._child_cells = set(map(frozenset, prefab.nodes[1:]))
        self.parts = list(_parts(store, prefab))
        self.simple = self.size == 1 and not any(part.links or part.linked for part in self.parts)
        self.single: Overrides = {
            part.table: part.table.defaults
            | {
                column: column.encode(prefab.nodes[0][part.table.cell.name][column.field.name])
                for column in part.values
            }
            for part in (self.parts if self.simple else ())
        }
        """For a `simple` plan, every field of the one entity."""

    def cells(self, added: Iterable[str]) -> set[frozenset[str]]:
        """The distinct sets of cells among an instance's entities, with the cells in `added` given to the
        root.
        """
        return {self.root_cells.union(added), *self._child_cells}

    def _merged(self, overrides: Overrides) -> Overrides:
        if not overrides:
            return self.single
        merged = dict(self.single)
        for table, values in overrides.items():
            merged[table] = {**merged.get(table, table.defaults), **values}
        return merged

    def build_one(self, entity: int, overrides: Overrides) -> int:
        """Like `build`, for one id and a `simple` plan. Cells that its slot already has are kept."""
        slot, own = self.store.create_one(entity), self.single
        for table in overrides:
            table.attach_one(slot, {**own.get(table, table.defaults), **overrides[table]})
        for table in own:
            if table not in overrides and not table.has_one(slot):
                table.attach_one(slot, own[table])
        if self.store.tracks_origins and self._origins:
            self._origins.note_spawn(self._template, entity)
        return slot

    def build(self, ids: Ids, overrides: Overrides) -> Index:
        """Create the entities of reserved ids, without linking the hierarchy. Returns their slots."""
        index = self.store.create(ids)
        if self.store.tracks_origins and self._origins:
            self._origins.note_spawn(self._template, ids)
        if self.simple:
            for table, values in self._merged(overrides).items():
                table.attach(index, values)
            return index
        grid = ids.reshape(-1, self.size)
        slots = grid & SLOT_MASK
        for part in self.parts:
            values = {**part.table.defaults, **part.values}
            for column, targets in part.links.items():
                values[column] = np.where(targets < 0, values[column], grid[:, targets])
            part.table.attach(slots[:, part.nodes], values)
            for node, column, value in part.linked:
                column.put(slots[:, node], resolved(column.field, value, grid))
        for table, values in overrides.items():
            inherited = table.cell.name in self.root_cells
            table.attach(slots[:, 0], values if inherited else {**table.defaults, **values})
        return index


def _parts(store: Store, prefab: Prefab) -> Iterator[_PlannedCell]:
    nodes_with: dict[str, list[int]] = {}
    for index, cells in enumerate(prefab.nodes):
        for name in cells:
            nodes_with.setdefault(name, []).append(index)
    for name, nodes in nodes_with.items():
        table = store.table(name)
        rows = [prefab.nodes[node][name] for node in nodes]
        values: dict[Column, Any] = {}
        links, linked = {}, []
        for column in map(table.column, dict.fromkeys(field for row in rows for field in row)):
            field = column.field
            given = [row.get(field.name, field.default) for row in rows]
            if field.item and field.item.type == "entity":
                unlinked = [relinked(each, {}) for each in given]
                pairs = zip(nodes, given, unlinked, strict=True)
                linked += [(node, column, each) for node, each, plain in pairs if each != plain]
                given = unlinked
            if field.type == "entity":
                elements = np.array(given, object)
                targets = np.frompyfunc(lambda item: item.node if isinstance(item, NodeLink) else -1, 1, 1)(
                    elements
                )
                if (targets >= 0).any():
                    links[column] = targets.astype(np.int64)
                values[column] = np.where(targets >= 0, NO_ENTITY, elements).astype(np.int64)
            else:
                values[column] = np.array(list(map(column.stored, given)), field.dtype)
                if field.ids:
                    linked += [
                        (node, column, each)
                        for node, each in zip(nodes, given, strict=True)
                        if isinstance(each, LinkedJson)
                    ]
        yield _PlannedCell(table, np.array(nodes), values, links, linked)


class SpawnPlans:
    """A store's plans, each made when it is first needed."""

    def __init__(self, store: Store, prefabs: Mapping[str, Prefab]) -> None:
        self._store, self._prefabs = store, prefabs
        self._plans: dict[str | None, SpawnPlan] = {}
        self.origins = Origins(store)

    def __getitem__(self, name: str | None) -> SpawnPlan:
        try:
            if (plan := self._plans[name]).strings is self._store.strings:
                return plan
        except (KeyError, TypeError):
            pass
        origins = None if name is None else self.origins
        plan = self._plans[name] = SpawnPlan(self._store, find_prefab(self._prefabs, name), origins)
        return plan


def find_prefab(prefabs: Mapping[str, Prefab], name: str | None) -> Prefab:
    """The prefab of this name, or an empty one for None. Raises CellEngineError if it is unknown."""
    if name is None:
        return _NOTHING
    if not isinstance(name, str):
        raise error(f"{show(name)} is not a prefab's name", "Pass cells as keywords: spawn(transform={...}).")
    if name not in prefabs:
        cause = f"prefab {show(name)} is not in the game's prefabs folder or among the standard ones"
        raise error(cause, suggest(name, prefabs, "prefabs"))
    return prefabs[name]
