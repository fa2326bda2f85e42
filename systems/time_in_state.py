"""Counts how long each timed enum field has had its value."""

from cellengine import System


class TimeInState(System):
    """Adds to the `_ticks` of every `"timed"` field. The engine restarts it when the field changes."""

    side = "shared"

    def __init__(self) -> None:
        self._step = round(self.dt * self.world.game.tick_rate)

    def update_all(self) -> None:
        if timed := self.world.schedule.timed_enums:
            timed.advance(self._step)
