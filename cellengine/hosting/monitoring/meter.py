"""Collects one instance's statistics on the tick's thread, and publishes copies for other threads."""

import bisect
import copy
import math
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from cellengine.hosting.database import events

State = Literal["waiting", "running", "draining", "failed"]

_PUBLISH_SECONDS = 0.25
# The tick times at 120, 60, 30, 20 and 10 Hz are bounds, to show the share of ticks over budget.
_TICK_BOUNDS = (0.001, 0.002, 0.004, 0.0083, 0.0167, 0.025, 0.0333, 0.05, 0.1, 0.25, 1.0)
_DATABASE_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)


class Histogram:
    """Durations in seconds. `counts` has one bucket for each upper bound, and a last one for the rest."""

    def __init__(self, bounds: tuple[float, ...]) -> None:
        self.bounds, self.counts, self.seconds = bounds, [0] * (len(bounds) + 1), 0.0

    def add(self, seconds: float) -> None:
        self.counts[bisect.bisect_left(self.bounds, seconds)] += 1
        self.seconds += seconds


@dataclass
class InstanceStats:
    """An instance's statistics. They can be pickled, so a child process can send them to its supervisor."""

    name: str
    tick_rate: float
    state: State = "waiting"
    database_up: bool = True
    players: int = 0
    entities: int = 0
    ticks: Histogram = field(default_factory=lambda: Histogram(_TICK_BOUNDS))
    transfer_times: Histogram = field(default_factory=lambda: Histogram(_DATABASE_BOUNDS))
    checkpoint_times: Histogram = field(default_factory=lambda: Histogram(_DATABASE_BOUNDS))
    checkpoint_bytes: int = 0
    unsaved_seconds: float = 0.0
    """The age of the oldest checkpoint that is not yet durable."""
    leases_lost: int = 0
    # Prometheus misses the first rise of a series that it never saw at zero.
    transfers: Counter[str] = field(default_factory=lambda: Counter(transferred=0))
    admissions: Counter[str] = field(default_factory=lambda: Counter(admitted=0))
    errors: Counter[str] = field(default_factory=Counter)
    """Contained errors, by kind. The instance's server adds to it."""


class InstanceMeter:
    """Measures an instance.

    Use it from the tick's thread. `publish` is called there, so it must not block.
    """

    def __init__(
        self,
        name: str,
        tick_rate: float,
        publish: Callable[[InstanceStats], object],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self.stats, self._publish, self._clock = InstanceStats(name, tick_rate), publish, clock
        self._moving_since: dict[str, float] = {}
        self._writing_since: dict[int, float] = {}
        self._published_at = -math.inf

    @contextmanager
    def tick(self) -> Iterator[None]:
        """Time one tick."""
        began = self._clock()
        try:
            yield
        finally:
            self.stats.ticks.add(self._clock() - began)

    def transfer_began(self, player: str) -> None:
        self._moving_since[player] = self._clock()

    def checkpoint(self, number: int, size: int) -> None:
        """Record that save `number`, of `size` bytes, has been queued for writing."""
        self._writing_since[number], self.stats.checkpoint_bytes = self._clock(), size

    def follow(self, event: events.Event) -> None:
        match event:
            case events.Admitted():
                self.stats.admissions["admitted"] += 1
            case events.Denied(reason=reason):
                self.stats.admissions[reason.value] += 1
            case events.Transferred(player):
                self.stats.transfers["transferred"] += 1
                if (began := self._moving_since.pop(player, None)) is not None:
                    self.stats.transfer_times.add(self._clock() - began)
            case events.Refused(player, reason=reason):
                self.stats.transfers[reason.value] += 1
                self._moving_since.pop(player, None)
            case events.Saved(number):
                for written in [each for each in self._writing_since if each <= number]:
                    self.stats.checkpoint_times.add(self._clock() - self._writing_since.pop(written))
            case events.LeaseLost():
                self.stats.leases_lost += 1
                self._moving_since.clear()
                self._writing_since.clear()

    def report(self, state: State, *, players: int = 0, entities: int = 0, database_up: bool = True) -> None:
        """The host loop's heartbeat.

        It publishes at once on a change of state, or else a few times a second.
        """
        now, stats = self._clock(), self.stats
        changed = (state, database_up) != (stats.state, stats.database_up)
        if changed or now - self._published_at >= _PUBLISH_SECONDS:
            self._published_at, stats.state, stats.database_up = now, state, database_up
            stats.players, stats.entities = players, entities
            stats.unsaved_seconds = now - next(iter(self._writing_since.values()), now)
            self._publish(copy.deepcopy(stats))
