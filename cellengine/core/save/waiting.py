"""Brings the events that a save's systems had yet to read up to the game as it is today."""

import warnings

from cellengine.core.errors import CellEngineWarning, Problem
from cellengine.core.save.carry import Carrier
from cellengine.core.save.schema import SaveSchema
from cellengine.core.save.state import SavedCell, State


def carry_events(state: State, edition: SaveSchema, file: str | None) -> dict[str, dict[str, SavedCell]]:
    """Those that no longer fit are let go with a warning.

    Only the odd save holds any, so a refusal would first be met by a player, long after the change.
    """
    carried: dict[str, dict[str, SavedCell]] = {}
    for system, events in state.events.items():
        for name, rows in events.items():
            carrier = Carrier(edition, {})
            fitted = carrier.cells({name: rows})
            if not carrier.problems and all(event in edition.readers.get(system, ()) for event in fitted):
                carried.setdefault(system, {}).update(fitted)
            else:
                cause = f'{len(rows.ids):,} "{name}" events that {system} had yet to read were dropped'
                fix = "The event or that system has changed since the save."
                warnings.warn(str(Problem(cause, fix, file)), CellEngineWarning, stacklevel=5)
    return {system: events for system, events in carried.items() if events}
