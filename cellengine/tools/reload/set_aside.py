"""Keeps what an edit takes out of a running world, until another edit puts it back.

An entity that is set aside is dead, but its slot is not handed out again. So it comes back under its own id,
and whatever held that id finds it. This is kept in the store's notes: snapshots have it, saves do not.
"""

import dataclasses
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.snapshot import frozen
from cellengine.core.save.state import (
    NOBODY,
    SavedCell,
    State,
    empty_rows,
    stored_values,
    unpack,
)
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.allocator import RETIRED, SLOT_MASK, Ids
from cellengine.core.store.buffers import as_index
from cellengine.standard.api import World
from cellengine.tools.reload.live_state import former_name, migrate_live

_NOTE = "set_aside"


@dataclass(frozen=True, eq=False)
class _EntityCopy:
    """Entities in slot order, with every field of every cell as it was in `save_schema`."""

    save_schema: SaveSchema
    ids: Ids
    cells: Mapping[str, SavedCell]

    @classmethod
    def of(cls, world: World, slots: Ids) -> "_EntityCopy":
        store, cells = world.store, {}
        for name, table in store.tables.items():
            if len(own := slots[table.has(slots)]):
                columns = {}
                for key, column in table.columns.items():
                    data = frozen(column.data[own]) if column.field.type == "json" else column.data[own]
                    columns[key] = unpack(column.field, data, store.strings)
                cells[name] = SavedCell("cell", store.allocator.ids[own], columns)
        return cls(world.game.save_schema, store.allocator.ids[slots], cells)

    def only(self, ids: Ids) -> "_EntityCopy":
        cells = {name: rows.only(np.isin(rows.ids, ids)) for name, rows in self.cells.items()}
        return _EntityCopy(self.save_schema, self.ids[np.isin(self.ids, ids)], cells)

    def parents(self) -> Ids:
        parents = np.zeros(len(self.ids), np.int64)
        if rows := self.cells.get("node"):
            parents[np.isin(self.ids, rows.ids)] = rows.columns["parent"].data
        return parents

    def migrated(self, world: World, wanted: str | None = None) -> dict[str, SavedCell]:
        """As today's game has them, with no parents. Raises CellEngineError if data would be lost."""
        game, then = world.game, self.save_schema
        # A migration step may read any cell. With no step to run, only the wanted cell needs to fit.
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
        state, known = (
            State(then.name, then.version, slots, cells),
            {name: then.cells[name] for name in names},
        )
        state = migrate_live(state, game, known, self.cells.__getitem__, running=False)
        found = {name: rows.only(np.isin(rows.ids, self.ids)) for name, rows in state.cells.items()}
        return {name: rows for name, rows in found.items() if rows.kind == "cell" and len(rows.ids)}


@dataclass(frozen=True, eq=False)
class PrefabCell:
    """How a prefab's node gave a cell: the `fields` that it set, over the defaults of `cell`."""

    cell: Cell
    fields: Mapping[str, Any]


@dataclass(frozen=True, eq=False)
class _TakenCell:
    """A cell that one edit took. `copy` is of all the entities of its nodes, whether they had it or not."""

    name: str
    copy: _EntityCopy
    written: Mapping[int, PrefabCell]


class SetAside:
    """A copy of what the old world had set aside. `close` gives it to the reloaded world."""

    def __init__(self, old: World, world: World) -> None:
        self._world = world
        entities, cells, marks, tiles = old.store.notes.get(_NOTE, ((), (), {}, {}))
        self._entities: list[_EntityCopy] = list(entities)
        self._cells: list[_TakenCell] = list(cells)
        self._marks: dict[Hashable, set[int]] = {key: set(ids.tolist()) for key, ids in marks.items()}
        self.tiles: dict[int, Any] = dict(tiles)
        """For each tile layer, the game's changes that its map hides at present."""

    def close(self) -> None:
        """Store it in the world's notes, without what belongs to entities that the game has despawned."""
        cells = [
            dataclasses.replace(each, copy=each.copy.only(ids))
            for each in self._cells
            if len(ids := each.copy.ids[self.exists(each.copy.ids)])
        ]
        marked = ((key, np.array(list(ids), np.int64)) for key, ids in self._marks.items())
        marks = {key: kept for key, ids in marked if len(kept := ids[self.exists(ids)])}
        tiles = {layer: each for layer, each in self.tiles.items() if self.exists(np.array([layer]))[0]}
        self._world.store.notes[_NOTE] = tuple(self._entities), tuple(cells), marks, tiles

    def exists(self, ids: Ids) -> Any:
        """Whether each is alive or set aside. It is true for NO_ENTITY, which stands for a resource."""
        slots = self._world.store.allocator.ids.take(ids & SLOT_MASK, mode="clip")
        return (slots == ids) | (slots == RETIRED)

    # Entities

    def remove_entities(self, ids: Ids) -> None:
        """Despawn entities and all that is below them, with their `on_exit` hooks, and keep their data."""
        if len(ids := ids[self._world.alive(ids)]):
            self._world.structure.submit(self._apply_removal, ids)

    def _apply_removal(self, ids: Ids) -> None:
        world, store = self._world, self._world.store
        copy = _EntityCopy.of(world, store.hierarchy.descendants(np.unique(ids & SLOT_MASK)))
        world.structure.apply_despawn(ids)
        # A hook may have given some another parent, so that they live on.
        copy = copy.only(copy.ids[~world.alive(copy.ids)])
        store.allocator.retire(copy.ids & SLOT_MASK)
        self._entities.append(copy)

    def bring_back(self, absent: Ids) -> Ids:
        """Bring back all but `absent` and what is below them, and return their slots. No hook runs.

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

    def take_cell(self, name: str, written: Mapping[int, PrefabCell]) -> None:
        """Remove a cell from the living entities in `written`, and keep what it held."""
        if written:
            copy = _EntityCopy.of(self._world, np.sort(np.array(list(written)) & SLOT_MASK))
            self._cells.append(_TakenCell(name, copy, written))
            self._world.remove(copy.ids, name)

    def return_cell(self, name: str, ids: Ids) -> dict[int, PrefabCell]:
        """Give the cell back to those of `ids` that had it when it was taken, and have not got it since.

        The result also has those whose nodes lost it after the game had removed it.
        """
        world, today, written = self._world, self._world.game.cells, dict[int, PrefabCell]()
        for at, each in enumerate(self._cells):
            own = np.intersect1d(each.copy.ids, ids)
            if len(own) and former_name(today[name], [each.name], today):
                rest = each.copy.only(np.setdiff1d(each.copy.ids, own))
                self._cells[at] = dataclasses.replace(each, copy=rest)
                written |= {entity: each.written[entity] for entity in own.tolist()}
                lacking = each.copy.only(own[~world.has(own, name)])
                if rows := lacking.migrated(world, each.name).get(name):
                    table, structure = world.store.tables[name], world.structure
                    structure.submit(structure.apply_add, rows.ids, table, stored_values(table, rows))
        return written

    # Changes that the game made before the files did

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
