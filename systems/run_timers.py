"""The standard system that counts timers down."""

import math
from typing import Any

from cellengine import System

from .motion_rules import SLACK

_MOST = 2**32 - 1


class RunTimers(System):
    """Advances each timer. One that fires says so in its `fired`, and with a `timer_fired` event."""

    side = "shared"
    cells = ["event_timer"]

    def update(self, event_timer: Any) -> None:
        timer = event_timer
        timer.fired = 0
        if timer.repeat or timer.time + SLACK < timer.seconds:
            timer.finished = False
        if timer.paused or timer.finished:
            return
        timer.time += self.dt
        if timer.time + SLACK < timer.seconds:
            return
        if timer.repeat and timer.seconds > SLACK:
            timer.fired = max(1, min(math.floor((timer.time + SLACK) / timer.seconds), _MOST))
            timer.time = max(timer.time - timer.fired * timer.seconds, 0.0)
        else:
            timer.fired = 1
            timer.time = timer.seconds
            timer.finished = not timer.repeat
        self.emit("timer_fired", entity=self.eid, name=timer.name, times=timer.fired)
