"""Counts what one instance does, on its tick's thread, and hands out copies that other threads may keep."""

import bisect
import time
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Literal

from cellengine.hosting.database import events
from cellengine.hosting.monitoring.logs import logging_for

State = Literal["waiting", "running", "draining", "failed"]

_PUBLISH_SECONDS = 0.25
# A tick at 120, 60, 30, 20 and 10 Hz is a bound, so the share of ticks over budget can be read off.
_TICK_BOUNDS = (0.001, 0.002, 0.004, 0.0083, 0.0167, 0.025, 0.0333, 0.05, 0.1, 0.25, 1.0)
_DATABASE_BOUNDS = (0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1.0, 2.5, 5.0, 10.0, 30.0)


@dataclass(frozen=True)
class Durations:
    """`counts` has an entry for each bound, of those above the one before it, and a last for the rest."""

    bounds: tuple[float, ...]
    counts: tuple[int, ...]
    seconds: float


@dataclass(frozen=True, kw_only=True)
class InstanceStats:
    """An instance at one moment. It can be pickled, to cross from a process of its own."""

    name: str
    state: State
    database_up: bool
    players: int
    entities: int
    tick_rate: float
    ticks: Durations
    transfer_times: Durations
    checkpoint_times: Durations
    checkpoint_bytes: int
    unsaved_seconds: float
    """How long the oldest checkpoint that is not yet durable has waited."""
    transfers: Mapping[str, int]
    admissions: Mapping[str, int]
    leases_lost: int
    errors: Mapping[str, int]
    """How many have been contained, by kind."""


class _Histogram:
    def __init__(self, bounds: tuple[float, ...]) -> None:
        self._bounds, self._counts, self._seconds = bounds, [0] * (len(bounds) + 1), 0.0

    def add(self, seconds: float) -> None:
        self._counts[bisect.bisect_left(self._bounds, seconds)] += 1
        self._seconds += seconds

    def copy(self) -> Durations:
        return Durations(self._bounds, tuple(self._counts), self._seconds)


class InstanceMeter:
    """Call every method from the tick's thread. `publish` is called there too, so it must not wait."""

    def __init__(
        self,
        name: str,
        tick_rate: float,
        publish: Callable[[InstanceStats], object],
        clock: Callable[[], float] = time.perf_counter,
    ) -> None:
        self._name, self._tick_rate, self._publish, self._clock = name, tick_rate, publish, clock
        self._ticks = _Histogram(_TICK_BOUNDS)
        self._transfer_times, self._checkpoint_times = (
            _Histogram(_DATABASE_BOUNDS),
            _Histogram(_DATABASE_BOUNDS),
        )
        # Prometheus misses the first rise of a series that it never saw at zero.
        self._transfers, self._admissions = Counter(transferred=0), Counter(admitted=0)
        self.errors = Counter[str]()
        """Contained errors, by kind. The instance's server adds to it."""
        self._moving_since: dict[str, float] = {}
        self._writing_since: dict[int, float] = {}
        self._checkpoint_bytes = self._leases_lost = 0
        self._published: tuple[State, bool] | None = None
        self._published_at = 0.0

    def __repr__(self) -> str:
        return f"<Meter of {self._name!r}>"

    @contextmanager
    def tick(self) -> Iterator[None]:
        """Time one step, and mark what is logged during it as this instance's."""
        began = self._clock()
        try:
            with logging_for(self._name):
                yield
        finally:
            self._ticks.add(self._clock() - began)

    def transfer_began(self, player: str) -> None:
        self._moving_since[player] = self._clock()

    def checkpoint(self, number: int, size: int) -> None:
        """A save of `size` bytes has been handed to the agent, which gave it this number."""
        self._writing_since[number], self._checkpoint_bytes = self._clock(), size

    def follow(self, event: events.Event) -> None:
        match event:
            case events.Admitted():
                self._admissions["admitted"] += 1
            case events.Denied(reason=reason):
                self._admissions[reason.value] += 1
            case events.Transferred(player):
                self._transfers["transferred"] += 1
                if (began := self._moving_since.pop(player, None)) is not None:
                    self._transfer_times.add(self._clock() - began)
            case events.Refused(player, reason=reason):
                self._transfers[reason.value] += 1
                self._moving_since.pop(player, None)
            case events.Saved(number):
                for written in [each for each in self._writing_since if each <= number]:
                    self._checkpoint_times.add(self._clock() - self._writing_since.pop(written))
            case events.LeaseLost():
                self._leases_lost += 1
                self._moving_since.clear()
                self._writing_since.clear()

    def report(self, state: State, *, players: int = 0, entities: int = 0, database_up: bool = True) -> None:
        """The loop's heartbeat. It publishes a change of state at once, and else a few times a second."""
        now = self._clock()
        if (state, database_up) == self._published and now - self._published_at < _PUBLISH_SECONDS:
            return
        self._published, self._published_at = (state, database_up), now
        self._publish(
            InstanceStats(
                name=self._name,
                state=state,
                database_up=database_up,
                players=players,
                entities=entities,
                tick_rate=self._tick_rate,
                ticks=self._ticks.copy(),
                transfer_times=self._transfer_times.copy(),
                checkpoint_times=self._checkpoint_times.copy(),
                checkpoint_bytes=self._checkpoint_bytes,
                unsaved_seconds=now - next(iter(self._writing_since.values()), now),
                transfers=dict(self._transfers),
                admissions=dict(self._admissions),
                leases_lost=self._leases_lost,
                errors=dict(self.errors),
            )
        )
