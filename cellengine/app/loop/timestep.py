"""The accumulator that turns frames of any length into whole ticks."""

import math

MAX_FRAME = 0.25
# A tick this nearly due is due. Without it 49 * (1 / 49) < 1, and a frame of one tick would run none.
_SLACK = 1e-6


class Timestep:
    """Time that has passed and has not been simulated yet, counted in ticks."""

    def __init__(self, tick_rate: float, max_frame: float) -> None:
        self.tick_rate = tick_rate
        # However low the tick rate, a frame as long as one tick is never cut short.
        self._max_frame = max(max_frame, 1 / tick_rate)
        self.fraction = 0.0

    def add(self, seconds: float, time_scale: float) -> int:
        """Add a frame of real time, and take out the whole ticks that are now due."""
        owed = self.fraction + min(seconds, self._max_frame) * time_scale * self.tick_rate
        due = math.floor(owed + _SLACK)
        self.fraction = max(owed - due, 0.0)
        return due
