"""One change of one control."""

from cellengine.core.schema.quick_dataclass import dataclass

EVENT = "!"
"""Starts the name of a command that emits an event. Its one value is the event's fields, as JSON text."""


@dataclass(frozen=True)
class Command:
    """A new value for one of a player's controls. Pass it to `world.input.send`, which checks it."""

    name: str
    """An action or axis from game.yaml, or "pointer"."""
    values: tuple[float, ...]
    """1 or 0 for an action; one or two numbers for an axis; x, y and an entity for the pointer."""
    player: int = 0
    """The player's number, from 0."""
    tick: int | None = None
    """The `world.tick` at which it takes effect. None means the next tick."""
