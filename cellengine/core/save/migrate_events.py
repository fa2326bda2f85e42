"""Brings the events that a save's systems had yet to read up to the game as it is today."""

import warnings

from cellengine.core.errors import CellEngineWarning, Problem
from cellengine.core.save.migrate_cells import CellMigration
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.state import SavedCell, State


def migrate_events(state: State, schema: SaveSchema, file: str | None) -> dict[str, dict[str, SavedCell]]:
    """The unread events, converted. Those that no longer fit are dropped with a warning.

    Few saves hold any, so an error would first be met by a player, long after the change was made.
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
