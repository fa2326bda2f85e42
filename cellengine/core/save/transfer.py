"""Exports part of a world as plain data, and imports it into a world again."""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

import numpy as np
import orjson

from cellengine.core.commands.structure import Structure
from cellengine.core.prefab.spawn import Overrides, SpawnPlan
from cellengine.core.save.migrate import migrate
from cellengine.core.save.reader import read_export
from cellengine.core.save.schema import MigrationStep, SaveSchema
from cellengine.core.save.snapshot import frozen
from cellengine.core.save.state import (
    SavedCell,
    SavedColumn,
    State,
    empty_rows,
    lasting_fields,
    stored_values,
    unpack,
)
from cellengine.core.save.writer import export_pieces
from cellengine.core.schema import lists
from cellengine.core.schema.field import Field
from cellengine.core.schema.json_ids import renumber_ids
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.core.store.buffers import Index, Slots
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table


def extract(store: Store, schema: SaveSchema, chosen: Slots, *, unused: bool = True) -> tuple[State, Ids]:
    """Copy the chosen entities and their descendants into a State. Also returns the chosen ones' ids in it.

    Its ids count from 1, in slot order. References to entities outside it become NO_ENTITY. Without `unused`,
    standard cells that none of them has are left out.
    """
    trees = _EntityGroups(store, [store.hierarchy.descendants(chosen)])
    return trees.state(schema, unused=unused), trees.numbers(0, store.allocator.ids[chosen])


def export(store: Store, schema: SaveSchema, chosen: Slots) -> dict[str, Any]:
    return _document(*extract(store, schema, chosen, unused=False))


def export_each(store: Store, schema: SaveSchema, roots: Slots) -> list[bytes]:
    """Export each root's tree separately, as JSON. A root that is below another is left out of the outer
    tree.

    The time for an export depends mostly on its number of columns. So all are written as one, which is then
    split.
    """
    if not len(roots):
        return []
    trees = _EntityGroups(store, _disjoint_trees(store, roots))
    chosen = trees.numbers(np.arange(len(roots)), store.allocator.ids[roots])
    document, starts = _document(trees.state(schema, unused=False), chosen), trees.starts
    cells = {name: _CellSplitter(cell, starts) for name, cell in document["cells"].items()}
    optional = set(filter(schema.implies, cells))
    texts = []
    for tree, (root, size) in enumerate(zip(chosen.tolist(), np.diff(starts).tolist(), strict=True)):
        own = {
            name: each.part(tree) for name, each in cells.items() if name not in optional or each.has(tree)
        }
        texts.append(
            orjson.dumps(document | {"chosen": [root], "entities": [*range(1, size + 1)], "cells": own})
        )
    return texts


def _disjoint_trees(store: Store, roots: Slots) -> list[Slots]:
    trees = [store.hierarchy.descendants(root) for root in roots[:, None]]
    if sum(map(len, trees)) > len(store.hierarchy.descendants(roots)):
        taken = np.zeros(store.capacity, np.bool_)
        for at in np.argsort(list(map(len, trees)), kind="stable").tolist():
            trees[at] = trees[at][~taken[trees[at]]]
            taken[trees[at]] = True
    return trees


def _document(state: State, chosen: Ids) -> dict[str, Any]:
    document: dict[str, Any] = orjson.loads(b"".join(export_pieces(state, chosen)))
    return document


class _EntityGroups:
    """Trees of living entities, each in slot order, joined into one list of rows."""

    def __init__(self, store: Store, trees: list[Slots]) -> None:
        sizes = list(map(len, trees))
        self._store, self._slots = store, np.concatenate(trees)
        self.starts: Ids = np.cumsum([0, *sizes])
        self._tree = np.repeat(np.arange(len(sizes)), sizes)
        self._keys, self._ids = self._tree * (SLOT_MASK + 1) + self._slots, store.allocator.ids[self._slots]

    def numbers(self, tree: Any, ids: Ids) -> Ids:
        """The place of each id in its tree, counting from 1, or NO_ENTITY if it is no member."""
        if not ids.size:
            return ids
        rows = np.searchsorted(self._keys, tree * (SLOT_MASK + 1) + (ids & SLOT_MASK))
        member = (self._ids.take(rows, mode="clip") == ids) & (self._tree.take(rows, mode="clip") == tree)
        return np.where(member, rows + 1 - self.starts[tree], 0)

    def state(self, schema: SaveSchema, *, unused: bool) -> State:
        """All the trees as one State. Ids number its rows from 1, but entity fields are numbered within each
        tree.
        """
        store, slots = self._store, self._slots
        holders = {name: table.has(slots).nonzero()[0] for name, table in store.tables.items()}
        cells = {
            name: self._rows(store.tables[name], holders[name])
            if len(holders.get(name, ()))
            else empty_rows(cell)
            for name, cell in schema.cells.items()
            if cell.kind != "event" and (unused or len(holders.get(name, ())) or not schema.implies(name))
        }
        ids = np.arange(len(slots) + 1)
        ids[0] = RETIRED
        return State(schema.name, schema.version, ids, cells, plugins=schema.plugins)

    def _rows(self, table: Table, rows: Ids) -> SavedCell:
        columns, slots = {}, self._slots[rows]
        for field in lasting_fields(table.cell):
            data = table.columns[field.name].data[slots]
            if field.type == "json":
                data = frozen(data)
                if field.ids:
                    data = renumber_ids(
                        data, field.ids, lambda at, ids: self.numbers(self._tree[rows[at]], ids)
                    )
            elif field.element.type == "entity":
                ids = field.elements_in(data)
                ids[...] = self.numbers(self._tree[rows].reshape(-1, *[1] * (ids.ndim - 1)), ids)
            columns[field.name] = unpack(field, data, self._store.strings)
        return SavedCell("cell", rows + 1, columns)


class _CellSplitter:
    """Splits one cell of an export of many trees, by overwriting it with one tree's rows at a time."""

    def __init__(self, cell: dict[str, Any], starts: Ids) -> None:
        self._cell, self._ids, self._starts = cell, cell["ids"], starts.tolist()
        self._cuts = np.searchsorted(self._ids, starts, side="right").tolist()
        fields = cell["fields"].values() if self._ids else ()
        self._columns = [(field, field["data"]) for field in fields]
        self._outside = [(field, field["out_of_range"]) for field in fields if "out_of_range" in field]

    def has(self, tree: int) -> bool:
        return bool(self._cuts[tree] < self._cuts[tree + 1])

    def part(self, tree: int) -> dict[str, Any]:
        """The cell with only this tree's rows. It is valid until the next call."""
        if self._ids:
            rows, (start, end) = slice(*self._cuts[tree : tree + 2]), self._starts[tree : tree + 2]
            self._cell["ids"] = [each - start for each in self._ids[rows]]
            for field, data in self._columns:
                field["data"] = data[rows]
            for field, outside in self._outside:
                field["out_of_range"] = [each - start for each in outside if start < each <= end]
                if not field["out_of_range"]:
                    del field["out_of_range"]
        return self._cell


def import_(structure: Structure, schema: SaveSchema, steps: Sequence[MigrationStep], data: Any) -> Ids:
    """The new ids of the chosen entities. Raises CellEngineError before it changes anything."""
    store = structure.store
    if store.read_only:
        raise store.refusal()
    state, chosen = read_export(data, schema)
    plan = _ImportPlan(store, migrate(state, schema, steps))
    ids = store.allocator.reserve(plan.size)
    if plan.size:
        structure.submit(structure.apply_spawn, plan, ids, {})
    return plan.renumbered(chosen, ids)


class _ImportPlan(SpawnPlan):
    """A spawn plan for the entities of an imported state. Their texts enter the string table
    only in `build`.
    """

    def __init__(self, store: Store, state: State) -> None:
        self.store, self._state = store, state
        self.size, self.simple = len(state.entities), False
        self._rank = np.cumsum(state.slots > 0)

    def cells(self, added: Iterable[str]) -> set[frozenset[str]]:
        """Empty, which has each entity tested."""
        return set()

    def renumbered(self, old: Ids, new: Ids) -> Ids:
        ranks = self._rank.take(old & SLOT_MASK, mode="clip") * self._state.alive(old)
        ids: Ids = np.concatenate([[0], new])[ranks]
        return ids

    def _relinked(self, field: Field, old: SavedColumn, ids: Ids) -> SavedColumn:
        if field.ids:
            return SavedColumn(
                field, renumber_ids(old.data, field.ids, lambda _, some: self.renumbered(some, ids))
            )
        if field.element.type != "entity":
            return old
        renumber = partial(self.renumbered, new=ids)
        return SavedColumn(field, lists.converted(old.data, renumber) if field.item else renumber(old.data))

    def build(self, ids: Ids, overrides: Overrides) -> Index:
        index = self.store.create(ids)
        for name, rows in self._state.cells.items():
            if rows.kind == "cell" and len(rows.ids):
                table, owners = self.store.tables[name], self.renumbered(rows.ids, ids)
                columns = {
                    key: self._relinked(table.cell.fields[key], old, ids) for key, old in rows.columns.items()
                }
                table.attach(owners & SLOT_MASK, stored_values(table, SavedCell("cell", owners, columns)))
        return index
