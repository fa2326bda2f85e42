"""Finds lifetimes and timed fields that nothing counts."""

from collections.abc import Iterator

from cellengine.core.errors import Problem
from cellengine.core.game.data import GameData


def uncounted(data: GameData) -> Iterator[Problem]:
    listed = {entry.system for entry in data.config.every_system}
    for prefab in data.prefabs.values() if "Expire" not in listed else ():
        if any("time_to_live" in node for node in prefab.nodes):
            cause = "it will never run out, because the game does not run Expire"
            yield Problem(cause, 'Add Expire to "systems" in game.yaml.', prefab.file, field="time_to_live")
    for cell in data.cells.values() if "TimeInState" not in listed else ():
        for field in cell.fields.values():
            if field.timed:
                cause = f"{field.name}_ticks will stay 0, because the game does not run TimeInState"
                fix = 'Add TimeInState to the end of "systems" in game.yaml.'
                yield Problem(cause, fix, cell.file, field=field.path)
