"""A host's health and readiness, judged from the latest statistics of each of its instances."""

import time
from collections.abc import Callable
from typing import TYPE_CHECKING

from cellengine.app.closing import Closing
from cellengine.hosting.monitoring.meter import InstanceStats

if TYPE_CHECKING:
    from cellengine.hosting.monitoring.endpoints import Endpoints

_UNREADY_AFTER_SECONDS = 5.0
_UNHEALTHY_AFTER_SECONDS = 30.0


class Monitor(Closing):
    """Serves /healthz, /readyz and /metrics at `url`, unless `port` is None.

    Any thread or signal handler may call it. It takes no lock: each change is one operation on a dict or a
    set, and a scrape works on a copy, so a tick never waits for one.
    """

    def __init__(
        self, host: str = "127.0.0.1", port: int | None = None, clock: Callable[[], float] = time.perf_counter
    ) -> None:
        self._clock = clock
        self._latest: dict[str, tuple[float, InstanceStats]] = {}
        self._expected: set[str] = set()
        self._started = self._draining = False
        self._endpoints: Endpoints | None = None
        self.url: str | None = None
        if port is not None:
            from cellengine.hosting.monitoring import endpoints

            self._endpoints = endpoints.Endpoints(
                host, port, self.readings, healthz=self.why_unhealthy, readyz=self.why_unready
            )
            self.url = self._endpoints.url

    def close(self) -> None:
        if self._endpoints is not None:
            self._endpoints.close()
            self._endpoints = None

    def expect(self, *names: str) -> None:
        """Declare the instances that must be running for the host to be ready. It is unready until this call.

        Leave out on-demand instances, or the host would turn unready while each of them opens.
        """
        self._expected.update(names)
        self._started = True

    def publish(self, reading: InstanceStats) -> None:
        self._latest[reading.name] = self._clock(), reading

    def forget(self, name: str) -> None:
        self._expected.discard(name)
        self._latest.pop(name, None)

    def drain(self) -> None:
        self._draining = True

    def readings(self) -> list[InstanceStats]:
        return [reading for _, reading in self._latest.copy().values()]

    def why_unhealthy(self) -> list[str]:
        """The problems that a restart would cure.

        A database outage is not one: restarting would lose play.
        """
        now = self._clock()
        return [
            _silent(name, now - heard)
            for name, (heard, reading) in self._latest.copy().items()
            if now - heard > _UNHEALTHY_AFTER_SECONDS and reading.state != "failed"
        ]

    def why_unready(self) -> list[str]:
        if self._draining:
            return ["the host is draining"]
        if not self._started:
            return ["the host is starting"]
        return [cause for name in sorted(self._expected.copy()) if (cause := self._why_unready(name))]

    def _why_unready(self, name: str) -> str | None:
        if (latest := self._latest.get(name)) is None:
            return f"{name} is starting"
        heard, reading = latest
        if reading.state == "failed":
            return f"{name} has failed"
        if (silence := self._clock() - heard) > _UNREADY_AFTER_SECONDS:
            return _silent(name, silence)
        if not reading.database_up:
            return f"{name} cannot reach the database"
        if reading.state == "waiting":
            return f"{name} is waiting for its lease"
        return f"{name} is draining" if reading.state == "draining" else None


def _silent(name: str, seconds: float) -> str:
    return f"{name} has not ticked for {seconds:.0f} seconds"
