"""Work that the server's thread wants done on the game's, and the share of that thread's time it may take."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeVar

T = TypeVar("T")
_MOST_SAVED, _MOST_AT_ONCE = 0.004, 0.05


class WorkQueue:
    """A queue whose jobs may take `share` of real time, or with None all that they need.

    A job cannot be cut short, so after a slow one the queue waits until its share has caught up.
    """

    def __init__(self, share: float | None, clock: Callable[[], float] = time.perf_counter) -> None:
        self._share, self._clock = share, clock
        self._waiting = deque[tuple[Callable[[], Any], Future[Any]]]()
        self._credit, self._counted = 0.0, clock()
        self._busy_at = -math.inf

    @property
    def idle_for(self) -> float:
        """Seconds since there was last anything to do."""
        return 0.0 if self._waiting else self._clock() - self._busy_at

    def submit(self, work: Callable[[], T]) -> "Future[T]":
        """Safe in any thread. Work whose future is cancelled in time never runs."""
        future: Future[T] = Future()
        self._waiting.append((work, future))
        return future

    def run(self, *, paused: bool) -> None:
        """Call between ticks. A paused game has no other use for its time."""
        now = self._clock()
        if paused or self._share is None:
            self._credit = _MOST_AT_ONCE
        else:
            self._credit = min(self._credit + (now - self._counted) * self._share, _MOST_SAVED)
        self._counted = now
        while self._waiting and self._credit > 0:
            _do(*self._waiting.popleft())
            self._busy_at = self._clock()
            self._credit, now = self._credit - (self._busy_at - now), self._busy_at


def _do(work: Callable[[], Any], future: "Future[Any]") -> None:
    if future.set_running_or_notify_cancel():
        try:
            future.set_result(work())
        except Exception as failure:
            future.set_exception(failure)
