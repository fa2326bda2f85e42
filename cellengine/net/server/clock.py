"""A server's clock. It counts steps until the server listens or runs, and then follows real time."""

import time
from collections.abc import Callable

_MOST_BEHIND = 0.25
_LONGEST_SLEEP = 0.05


class ServerClock:
    def __init__(self, tick_rate: float) -> None:
        self._tick_rate = tick_rate
        self.steps = 0
        self._origin: float | None = None
        self.stopping = False
        self.leader: ServerClock | None = None
        """The host's clock, if this server is one of a host's instances."""

    def now(self) -> float:
        """The time in seconds. Any thread may call it."""
        if self.leader is not None:
            return self.leader.now()
        return self.steps / self._tick_rate if self._origin is None else time.perf_counter() - self._origin

    def use_real_time(self) -> None:
        self._origin = time.perf_counter() - self.now()

    def run(self, step: Callable[[], object], ticks: float) -> None:
        """Call `step` at the tick rate. Ticks that are over a quarter of a second late are dropped."""
        self.use_real_time()
        due = time.perf_counter()
        try:
            while ticks > 0 and not self.stopping:
                if (early := due - time.perf_counter()) > 0:
                    time.sleep(min(early, _LONGEST_SLEEP))
                    continue
                step()
                ticks -= 1
                due = max(due + 1 / self._tick_rate, time.perf_counter() - _MOST_BEHIND)
        finally:
            self.stopping = False
