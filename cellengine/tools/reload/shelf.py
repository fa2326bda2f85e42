"""Keeps what an edit takes out of a running world, until another edit puts it back.

An entity that is set aside is dead, but its slot is not handed out again. So it comes back under its own id,
and whatever held that id finds it. The shelf is among the store's notes: snapshots keep it, saves do not.
"""

import dataclasses
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellengine.core.errors import CellEngineError, from_game_code
from cellengine.core.save.fit import fit
from cellengine.core.save.migrate import migrate
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.snapshot import frozen
from cellengine.core.save.state import (
    NOBODY,
    SavedCell,
    SavedColumn,
    State,
    empty_rows,
    stored_values,
    unpack,
)
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.core.store.buffers import as_index
from cellengine.standard.api import World

_SHELF = "shelf"


def former_name(now: Cell | Field, before: Collection[str], today: Mapping[str, Any]) -> str | None:
    """What a cell or a field was called before the edit, if it was there."""
    names = (now.name, *(name for name in now.was if name not in today))
    return next((name for name in names if name in before), None)


@dataclass(frozen=True, eq=False)
class _Copy:
    """Entities in slot order, with every field of every cell as it was in `save_schema`."""

    save_schema: SaveSchema
    ids: Ids
    cells: Mapping[str, SavedCell]

    @classmethod
    def of(cls, world: World, slots: Ids) -> "_Copy":
        store, cells = world.store, {}
        for name, table in store.tables.items():
            if len(own := slots[table.has(slots)]):
                columns = {}
                for key, column in table.columns.items():
                    data = frozen(column.data[own]) if column.field.type == "json" else column.data[own]
                    columns[key] = unpack(column.field, data, store.strings)
                cells[name] = SavedCell("cell", store.allocator.ids[own], columns)
        return cls(world.game.save_schema, store.allocator.ids[slots], cells)

    def only(self, ids: Ids) -> "_Copy":
        cells = {name: rows.only(np.isin(rows.ids, ids)) for name, rows in self.cells.items()}
        return _Copy(self.save_schema, self.ids[np.isin(self.ids, ids)], cells)

    def parents(self) -> Ids:
        parents = np.zeros(len(self.ids), np.int64)
        if rows := self.cells.get("node"):
            parents[np.isin(self.ids, rows.ids)] = rows.columns["parent"].data
        return parents

    def migrated(self, world: World, wanted: str | None = None) -> dict[str, SavedCell]:
        """As today's game has them, with no parents. Raises CellEngineError if data would be lost."""
        game, then = world.game, self.save_schema
        # A step may read any cell. With none to run, a change to another is no reason to refuse this one.
        names = self.cells if wanted is None or then.version != game.version else {wanted} & self.cells.keys()
        cells = {name: empty_rows(cell) for name, cell in then.cells.items() if cell.kind != "event"}
        for name in names:
            rows = self.cells[name].only(np.arange(len(self.cells[name].ids)))
            lasting = {key: each for key, each in rows.columns.items() if not each.field.transient}
            if name == "node":
                lasting["parent"].data[:] = NO_ENTITY
            cells[name] = SavedCell("cell", rows.ids, lasting)
        slots = np.full(world.store.allocator.end, RETIRED)
        slots[self.ids & SLOT_MASK] = self.ids
        try:
            state = migrate(State(then.name, then.version, slots, cells), game.save_schema, game.migrations)
        except CellEngineError as failure:
            if from_game_code(failure):
                raise
            causes = (each.cause.replace("the save ", "what is put back ") for each in failure.problems)
            pairs = zip(failure.problems, causes, strict=True)
            raise CellEngineError(*(dataclasses.replace(each, cause=text) for each, text in pairs)) from None
        found = {}
        for name, rows in state.cells.items():
            if rows.kind == "cell" and (own := np.isin(rows.ids, self.ids)).any():
                found[name] = self._with_transients(rows.only(own), game.cells[name], game.cells)
        return found

    def _with_transients(self, rows: SavedCell, cell: Cell, today: Mapping[str, Cell]) -> SavedCell:
        before = self.cells.get(former_name(cell, self.cells, today) or "")
        if before and np.isin(rows.ids, before.ids).all():
            columns = before.only(np.isin(before.ids, rows.ids)).columns
            for key, field in cell.fields.items():
                if key not in rows.columns and (former := former_name(field, columns, cell.fields)):
                    rows.columns[key] = SavedColumn(field, fit(columns[former], field, rows.ids)[0])
        return rows


@dataclass(frozen=True, eq=False)
class WrittenCell:
    """How a prefab's node gave a cell: the `fields` that it set, over the defaults of `cell`."""

    cell: Cell
    fields: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class _TakenCell:
    """A cell that one edit took. `copy` is of all the entities of its nodes, whether they had it or not."""

    name: str
    copy: _Copy
    written: Mapping[int, WrittenCell]


class Shelf:
    """A copy of an old world's shelf, for the world that takes its place. `close` gives it to that world."""

    def __init__(self, old: World, world: World) -> None:
        self._world = world
        entities, cells, marks, tiles = old.store.notes.get(_SHELF, ((), (), {}, {}))
        self._entities: list[_Copy] = list(entities)
        self._cells: list[_TakenCell] = list(cells)
        self._marks: dict[Hashable, set[int]] = {key: set(ids.tolist()) for key, ids in marks.items()}
        self.tiles: dict[int, Any] = dict(tiles)
        """For each tile layer, the game's changes that its map hides at present."""

    def close(self) -> None:
        """What belongs to entities that the game has despawned is dropped."""
        cells = [
            dataclasses.replace(each, copy=each.copy.only(ids))
            for each in self._cells
            if len(ids := each.copy.ids[self.exists(each.copy.ids)])
        ]
        marked = ((key, np.array(list(ids), np.int64)) for key, ids in self._marks.items())
        marks = {key: kept for key, ids in marked if len(kept := ids[self.exists(ids)])}
        tiles = {layer: each for layer, each in self.tiles.items() if self.exists(np.array([layer]))[0]}
        self._world.store.notes[_SHELF] = tuple(self._entities), tuple(cells), marks, tiles

    def exists(self, ids: Ids) -> Any:
        """Whether each is alive or set aside. A resource's row counts as NO_ENTITY's, which is always."""
        slots = self._world.store.allocator.ids.take(ids & SLOT_MASK, mode="clip")
        return (slots == ids) | (slots == RETIRED)

    # Entities

    def set_aside(self, ids: Ids) -> None:
        """Despawn entities and all that is below them, with their `on_exit` hooks, and keep their data."""
        if len(ids := ids[self._world.alive(ids)]):
            self._world.structure.submit(self._apply_set_aside, ids)

    def _apply_set_aside(self, ids: Ids) -> None:
        world, store = self._world, self._world.store
        copy = _Copy.of(world, store.hierarchy.descendants(np.unique(ids & SLOT_MASK)))
        world.structure.apply_despawn(ids)
        # A hook may have moved some to safety.
        copy = copy.only(copy.ids[~world.alive(copy.ids)])
        store.allocator.retire(copy.ids & SLOT_MASK)
        self._entities.append(copy)

    def bring_back(self, absent: Ids) -> Ids:
        """All but `absent` and what is below them. No hook runs. Returns the slots of those that came.

        One whose parent the game has despawned meanwhile has died with it.
        """
        world, store = self._world, self._world.store
        ids = np.concatenate([NOBODY, *(each.ids for each in self._entities)])
        parents = np.concatenate([NOBODY, *(each.parents() for each in self._entities)])
        rooted = world.alive(parents) | (parents == NO_ENTITY)
        kept, back = _reached(ids, parents, rooted), ~np.isin(ids, absent)
        back[back] = _reached(ids[back], parents[back], rooted[back])
        if not kept.all():
            dead = ids[~kept][(ids[~kept] & SLOT_MASK).argsort()]
            store.allocator.free(dead & SLOT_MASK, dead)
        for each in self._entities:
            if len((copy := each.only(ids[back])).ids):
                cells = copy.migrated(world)
                store.create(copy.ids)
                for name, rows in cells.items():
                    table = store.tables[name]
                    table.attach(as_index(rows.ids & SLOT_MASK), stored_values(table, rows))
        slots, nodes = ids[back] & SLOT_MASK, store.hierarchy.nodes
        if (linked := nodes.has(slots)).any():
            store.hierarchy.parents.data[slots[linked]] = parents[back][linked]
            store.hierarchy.adopt(np.sort(slots[linked]))
        copies = (each.only(ids[kept & ~back]) for each in self._entities)
        self._entities = [copy for copy in copies if len(copy.ids)]
        return np.sort(slots)

    # Cells

    def take_cell(self, name: str, written: Mapping[int, WrittenCell]) -> None:
        """Remove a cell from the living entities in `written`, and keep what it held."""
        if written:
            copy = _Copy.of(self._world, np.sort(np.array(list(written)) & SLOT_MASK))
            self._cells.append(_TakenCell(name, copy, written))
            self._world.remove(copy.ids, name)

    def return_cell(self, name: str, ids: Ids) -> dict[int, WrittenCell]:
        """Give the cell back to those of `ids` that had it when it was taken, and have not got it since.

        The result also has those whose nodes lost it after the game had removed it.
        """
        world, today, written = self._world, self._world.game.cells, dict[int, WrittenCell]()
        for at, each in enumerate(self._cells):
            if former_name(today[name], [each.name], today) and len(
                own := np.intersect1d(each.copy.ids, ids)
            ):
                self._cells[at] = dataclasses.replace(
                    each, copy=each.copy.only(np.setdiff1d(each.copy.ids, own))
                )
                written |= {entity: each.written[entity] for entity in own.tolist()}
                lacking = each.copy.only(own[~world.has(own, name)])
                if rows := lacking.migrated(world, each.name).get(name):
                    table, structure = world.store.tables[name], world.structure
                    structure.submit(structure.apply_add, rows.ids, table, stored_values(table, rows))
        return written

    # Coincidences

    def mark(self, key: Hashable, ids: Ids) -> None:
        """Note that the game had made the change `key` in these entities before the files did."""
        if len(ids):
            self._marks.setdefault(key, set()).update(ids.tolist())

    def unmark(self, key: Hashable, ids: Ids) -> Any:
        """Which of `ids` were marked. Undoing the change in the files must not undo it in those."""
        if not (marked := self._marks.get(key)):
            return np.zeros(len(ids), np.bool_)
        found = np.array([entity in marked for entity in ids.tolist()], np.bool_)
        marked.difference_update(ids.tolist())
        return found


def _reached(ids: Ids, parents: Ids, rooted: Any) -> Any:
    """Which of `ids` are `rooted`, or below one that is."""
    while (wider := rooted | np.isin(parents, ids[rooted])).sum() > rooted.sum():
        rooted = wider
    return rooted
