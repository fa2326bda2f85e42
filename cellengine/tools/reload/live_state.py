"""Migrates a running world's state to its edited game, as a save is migrated, and keeps transient fields."""

from dataclasses import replace

import numpy as np

from cellengine.core.attributes.frozen import Attributes
from cellengine.core.errors import CellEngineError, Problem, error, from_game_code
from cellengine.core.save.fit import fit
from cellengine.core.save.migrate import migrate
from cellengine.core.save.migrate_systems import only
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.snapshot import frozen, take_snapshot
from cellengine.core.save.state import SavedCell, SavedColumn, State, default_column, state_of, unpack
from cellengine.core.schema.cell import Cell
from cellengine.core.store.table import Table
from cellengine.standard.api import Game, World
from cellengine.tools.reload.shelf import former_name


def migrated(world: World, game: Game) -> State:
    """The world is not changed. Raises CellEngineError with all that would be lost."""
    store, old = world.store, world.game
    if any(game.version < step.version <= old.version for step in old.migrations):
        cause = f"the running world has been migrated to version {old.version}, and cannot go back"
        raise error(cause, "Start the game again.", field="version")
    try:
        state = migrate(
            state_of(take_snapshot(store, old.save_schema)), game.save_schema, game.migrations, running=True
        )
    except CellEngineError as failure:
        if from_game_code(failure):
            raise
        raise CellEngineError(*(_about_the_world(each, game) for each in failure.problems)) from None
    tables = store.tables | store.resources
    for name, rows in state.cells.items():
        former = former_name(game.cells[name], tables, game.cells)
        if former is not None and tables[former].cell.kind == rows.kind:
            _keep_transients(tables[former], game.cells[name], rows)
    return state


def split_attributes(
    live: Attributes, aside: Attributes | None, save_schema: SaveSchema
) -> tuple[Attributes, Attributes]:
    """The attributes for today's systems, and those to set aside until their system is listed again."""
    aside = aside or Attributes()
    both = Attributes(live.groups + aside.groups, live.initial | aside.initial)
    today = only(both, lambda key: key[0] in save_schema.systems)
    later = only(both, lambda key: key[0] not in save_schema.systems)
    return today, replace(
        later, initial=frozenset(key for key in both.initial if key[0] not in save_schema.systems)
    )


def _about_the_world(problem: Problem, game: Game) -> Problem:
    cell = game.cells.get((problem.field or "").partition(".")[0])
    own = cell.file if cell is not None and cell is not game.save_schema.standard.get(cell.name) else None
    cause = problem.cause.replace("the save ", "the running world ").replace("was saved as", "was")
    fix = problem.fix.replace("a version after the save's", "a new version")
    return replace(problem, cause=cause, fix=fix, file=problem.file or own or None)


def _keep_transients(table: Table, cell: Cell, rows: SavedCell) -> None:
    """Add the fields that are or were transient. A value that no longer fits becomes the default."""
    store = table.store
    slots = store.allocator.slots(rows.ids)
    had = np.ones(len(slots), np.bool_) if cell.kind == "resource" else table.has(slots)
    for field in cell.fields.values():
        former = former_name(field, table.columns, cell.fields)
        if former is None or field.name in rows.columns or not had.any():
            continue
        old = table.columns[former]
        if field.transient or old.field.transient:
            stored = old.data[slots[had]]
            column = unpack(old.field, frozen(stored) if old.field.type == "json" else stored, store.strings)
            data = default_column(field, len(slots)).copy()
            data[had] = fit(column, field, rows.ids[had])[0]
            rows.columns[field.name] = SavedColumn(field, data)
