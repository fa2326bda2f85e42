"""Brings a saved state up to the game as it is today: first by the game's steps, then automatically."""

import dataclasses
import warnings
from collections.abc import Mapping, Sequence

import numpy as np

from cellengine.core import limits
from cellengine.core.errors import (
    CellEngineError,
    CellEngineWarning,
    Problem,
    blame_game_code,
    error,
    printable,
    show,
)
from cellengine.core.save.digest import form, form_of
from cellengine.core.save.migrate_cells import CellMigration
from cellengine.core.save.migrate_systems import (
    apply_renames,
    drop_attributes,
    drop_parameters,
    guess_renames,
)
from cellengine.core.save.old_save import OldSave
from cellengine.core.save.parser import REPAIR
from cellengine.core.save.schema import MigrationStep, SaveSchema
from cellengine.core.save.state import SavedCell, SavedColumn, State, empty_rows, lasting_fields
from cellengine.core.schema import lists
from cellengine.core.schema.cell import Cell
from cellengine.core.store.allocator import SLOT_MASK


def migrate(
    state: State,
    schema: SaveSchema,
    steps: Sequence[MigrationStep],
    file: str | None = None,
    *,
    running: bool = False,
) -> State:
    """Migrate a state to today's game. Raises CellEngineError that lists everything that would be lost.

    `state` is changed, and must not be used again. If it comes from a `running` world, system attributes that
    today's code does not use are kept.
    """
    schema.require_plugins(state.plugins, "save")
    if gone := [
        name for plugin, names in state.plugins.items() if plugin not in schema.plugins for name in names
    ]:
        schema = dataclasses.replace(schema, dropped=schema.dropped.union(gone))
    state.plugins = schema.plugins
    apply_renames(state, schema)
    check_parents(state)
    if due := [step for step in steps if state.version < step.version <= schema.version]:
        _list_standard_cells(state, schema)
    saved = {name: SavedCell(rows.kind, rows.ids, dict(rows.columns)) for name, rows in state.cells.items()}
    for step in due:
        _run(step, OldSave(state, schema))
    guess_renames(state, schema, file)
    for early_step in schema.early_steps:
        early_step(state)
    migration = CellMigration(schema, saved)
    cells = migration.cells(state.cells)
    migration.problems += drop_attributes(state, schema, running=running)
    drop_parameters(state, schema)
    if migration.problems:
        raise CellEngineError(*migration.problems[: limits.FILE_PROBLEMS])
    seen = {
        key: {name: rows.only(state.alive(rows.ids)) for name, rows in watched.items()}
        for key, watched in state.seen.items()
        if set(watched) == set(schema.watched.get(key, ()))
        and all(
            name in cells and _untouched(saved[name].columns, cells[name], schema.cells[name])
            for name in watched
        )
        and all(_fits(rows, schema.cells[name]) for name, rows in watched.items())
        and state.alive(next(iter(watched.values())).ids).any()
    }
    state = dataclasses.replace(
        state, version=schema.version, cells=cells, seen=seen, events=_migrate_events(state, schema, file)
    )
    if "node" in cells and ("node" not in saved or cells["node"].columns != saved["node"].columns):
        check_parents(state)
    for plugin_step in schema.plugin_steps:
        plugin_step(state)
    if migration.altered:
        counts = ", ".join(f"{count:,} of {path}" for path, count in migration.altered.items())
        cause = f"saved values that no longer fit were replaced or rounded, as dropped allows: {counts}"
        fix = "To keep them, convert them in a step in migrations/."
        warnings.warn(str(Problem(cause, fix, file)), CellEngineWarning, stacklevel=4)
    return state


def _migrate_events(state: State, schema: SaveSchema, file: str | None) -> dict[str, dict[str, SavedCell]]:
    """Migrate the unread events. Any that no longer fit are dropped with a warning.

    This is not an error because few saves hold unread events, so a player would meet it before the developer
    did.
    """
    carried: dict[str, dict[str, SavedCell]] = {}
    for system, events in state.events.items():
        for name, rows in events.items():
            migration = CellMigration(schema, {})
            fitted = migration.cells({name: rows})
            if not migration.problems and all(event in schema.readers.get(system, ()) for event in fitted):
                carried.setdefault(system, {}).update(fitted)
            else:
                cause = f'{len(rows.ids):,} "{name}" events that {system} had yet to read were dropped'
                fix = "The event or that system has changed since the save."
                warnings.warn(str(Problem(cause, fix, file)), CellEngineWarning, stacklevel=5)
    return {system: events for system, events in carried.items() if events}


def _list_standard_cells(state: State, schema: SaveSchema) -> None:
    """Add the standard cells that the file left out because nobody had them, for steps to use."""
    for name, cell in schema.standard.items():
        if cell.kind == "cell" and state.cells.keys().isdisjoint((name, *schema.cells[name].was)):
            state.cells[name] = empty_rows(cell)


def _run(step: MigrationStep, save: OldSave) -> None:
    function = step.load()
    try:
        result = function(save)
    except SystemExit:
        raise error("the step calls sys.exit()", "Use return to end it early.", file=step.file) from None
    except Exception as failure:
        blame_game_code(failure, printable(f"in the migration step {step.file}"))
        raise
    if result is not None and result is not save:
        raise error(f"migrate() returned {show(result)}", "Change the save in place.", file=step.file)
    save.finish()


def _untouched(before: Mapping[str, SavedColumn], rows: SavedCell, cell: Cell) -> bool:
    """Whether migration left a cell's columns just as they were saved, and added none."""
    fields = {field.name: form_of(field) for field in lasting_fields(cell)}
    return fields == {name: form(column) for name, column in before.items()} and rows.columns == before


def _fits(seen: SavedCell, cell: Cell) -> bool:
    """Whether every enum value that a system last saw still exists, and every list still has room."""
    for field in lasting_fields(cell):
        elements = seen.columns[field.name].data
        if field.item:
            lengths, elements = lists.split(elements)
            if lengths.max(initial=0) > field.capacity:
                return False
        if field.element.type == "enum" and not set(elements.flat) <= field.element.codes.keys():
            return False
    return True


def check_parents(state: State) -> None:
    """Raises CellEngineError unless each parent is alive and no entity is its own ancestor."""
    rows = state.cells.get("node")
    if rows is None or "parent" not in rows.columns or form(rows.columns["parent"]) != ("entity", ()):
        return
    parents = rows.columns["parent"].data
    if (dead := ~state.alive(parents) & (parents != 0)).any():
        cause = f"entity {rows.ids[dead.argmax()]}: its parent, {parents[dead.argmax()]}, does not exist"
        raise error(cause, REPAIR, field="node.parent")
    above = np.zeros(len(state.slots), np.int64)
    above[rows.ids & SLOT_MASK] = parents & SLOT_MASK
    # Pointer jumping: each round doubles the distance climbed, so a slot that never passes a root leads to a
    # cycle.
    for _ in range(len(above).bit_length()):
        if not above.any():
            return
        above = above[above]
    if above.any():
        raise error(f"entity {state.slots[above.max()]} is its own ancestor", REPAIR, field="node.parent")
