"""Migrates a running world's state to its edited game, as a save is migrated, and keeps transient fields."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from cellengine.core.attributes.frozen import Attributes
from cellengine.core.errors import CellEngineError, Problem, error, from_game_code
from cellengine.core.save.fit import fit
from cellengine.core.save.migrate import migrate
from cellengine.core.save.migrate_systems import only
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.snapshot import take_snapshot
from cellengine.core.save.state import (
    SavedCell,
    SavedColumn,
    State,
    block_rows,
    default_column,
    state_of,
)
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.standard.api import Game, World


def former_name(now: Cell | Field, before: Collection[str], today: Mapping[str, Any]) -> str | None:
    """What a cell or a field was called before the edit, if it was there."""
    names = (now.name, *(name for name in now.was if name not in today))
    return next((name for name in names if name in before), None)


def migrated(world: World, game: Game) -> State:
    """The world's state as `game` needs it. Raises CellEngineError with all that would be lost."""
    old = world.game
    if any(game.version < step.version <= old.version for step in old.migrations):
        cause = f"the running world has been migrated to version {old.version}, and cannot go back"
        raise error(cause, "Start the game again.", field="version")
    snapshot = take_snapshot(world.store, old.save_schema)

    def rows_of(name: str) -> SavedCell:
        cell = old.cells[name]
        return block_rows(cell, snapshot.data.blocks[name], snapshot, [*cell.fields.values()])

    cells = {name: old.cells[name] for name in snapshot.data.blocks if name in old.cells}
    return migrate_live(state_of(snapshot), game, cells, rows_of, running=True)


def migrate_live(
    state: State, game: Game, cells: Mapping[str, Cell], rows_of: Callable[[str], SavedCell], *, running: bool
) -> State:
    """Migrate the `running` world, or entities that were set aside, as a save is. Raises CellEngineError.

    `state` lacks transient fields. They are kept too: `rows_of` gives all fields for each of the old `cells`.
    """
    try:
        state = migrate(state, game.save_schema, game.migrations, running=running)
    except CellEngineError as failure:
        if from_game_code(failure):
            raise
        subject = "the running world " if running else "what is put back "
        raise CellEngineError(*(_reworded(each, game, subject) for each in failure.problems)) from None
    for name, rows in state.cells.items():
        cell = game.cells[name]
        was = cells.get(former_name(cell, cells, game.cells) or "")
        fields = [*was.fields.values(), *cell.fields.values()] if was and was.kind == rows.kind else []
        if was and any(field.transient for field in fields):
            _keep_transients(rows_of(was.name), cell, rows)
    return state


def split_attributes(
    live: Attributes, aside: Attributes | None, save_schema: SaveSchema
) -> tuple[Attributes, Attributes]:
    """The attributes for today's systems, and those to set aside until their system is listed again."""
    aside = aside or Attributes()
    both = Attributes(live.groups + aside.groups, live.initial | aside.initial)
    today = only(both, lambda key: key[0] in save_schema.systems)
    later = only(both, lambda key: key[0] not in save_schema.systems)
    initial = frozenset(key for key in both.initial if key[0] not in save_schema.systems)
    return today, replace(later, initial=initial)


def _reworded(problem: Problem, game: Game, subject: str) -> Problem:
    cell = game.cells.get((problem.field or "").partition(".")[0])
    own = cell.file if cell is not None and cell is not game.save_schema.standard.get(cell.name) else None
    cause = problem.cause.replace("the save ", subject).replace("was saved as", "was")
    fix = problem.fix.replace("a version after the save's", "a new version")
    return replace(problem, cause=cause, fix=fix, file=problem.file or own or None)


def _keep_transients(before: SavedCell, cell: Cell, rows: SavedCell) -> None:
    """Add to `rows` the fields that are or were transient. What no longer fits becomes the default."""
    had, before = np.isin(rows.ids, before.ids), before.only(np.isin(before.ids, rows.ids))
    for field in cell.fields.values() if had.any() else ():
        old = before.columns.get(former_name(field, before.columns, cell.fields) or "")
        if old and field.name not in rows.columns and (field.transient or old.field.transient):
            data = default_column(field, len(rows.ids)).copy()
            data[had] = fit(old, field, before.ids)[0]
            rows.columns[field.name] = SavedColumn(field, data)
