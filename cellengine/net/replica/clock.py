"""Tells a client which tick to predict and which to show, from how long messages take each way.

Times are in ticks. An offset is what to add to the local time to get a tick of the server's.
"""

import statistics
from collections import deque

MARGIN = 1.5
"""How many ticks early input should arrive. The half keeps a lockstep client away from a tick boundary."""
_WINDOW = 3.0
_LEAP = 0.25
"""A clock that is wrong by more seconds than this jumps. A smaller error is corrected gradually."""
_WIDEST = 0.1
"""The largest safety margin for jitter, in seconds, beyond the delays that were measured."""
_CONVINCING = 4
_GENTLY, _BRISKLY = 0.1, 0.5


class Delays:
    """Recent delays in one direction. Each includes the unknown offset between the two clocks."""

    def __init__(self, rate: float) -> None:
        self._rate = rate
        self._samples: deque[tuple[float, float]] = deque()
        self._outliers: list[tuple[float, float]] = []
        self._middle = self.worst = 0.0
        """`worst` is a delay that hardly any message exceeds."""

    def __bool__(self) -> bool:
        return bool(self._samples)

    def add(self, now: float, delay: float) -> None:
        samples, leap = self._samples, _LEAP * self._rate + 1
        if samples and abs(delay - self._middle) > leap:
            # One outlier is a stall. Several in a row mean a new route, or a server that paused.
            if self._outliers and (self._outliers[-1][1] > self._middle) != (delay > self._middle):
                self._outliers.clear()
            self._outliers.append((now, delay))
            if len(self._outliers) < _CONVINCING:
                return
            samples.clear()
            samples.extend(self._outliers[-2:])
        else:
            samples.append((now, delay))
        self._outliers.clear()
        while samples[0][0] < now - _WINDOW * self._rate and len(samples) > _CONVINCING:
            samples.popleft()
        ordered = sorted(delay for _, delay in samples)
        self._middle, high = statistics.median(ordered), ordered[len(ordered) * 19 // 20]
        self.worst = high + min(high - self._middle, _WIDEST * self._rate)


class Clock:
    """A client's estimate of the server's time.

    `round_trip` is a guess to use until the server has answered. `delay` is the interpolation delay.
    """

    def __init__(self, rate: float, round_trip: float, delay: float) -> None:
        self._rate, self._round_trip, self._delay = rate, round_trip, delay
        self._up, self._down = Delays(rate), Delays(rate)
        self._sent: deque[tuple[int, float]] = deque(maxlen=1024)
        self._newest: tuple[float, int] | None = None
        self._ahead = self._behind = 0.0
        self._read_at: float | None = None
        self._guessing = True

    def heard(self, now: float, tick: int) -> None:
        """Record a packet from `tick`. Of several that arrive together, only the last is a fair sample."""
        self._newest = now, tick

    def sent(self, now: float, tick: int) -> None:
        self._sent.append((tick, now))

    def echoed(self, now: float, tick: int, arrived: int) -> None:
        """Record that the input for `tick` reached the server just before it ran tick `arrived`."""
        while self._sent and self._sent[0][0] <= tick:
            if (sent := self._sent.popleft())[0] == tick:
                self._up.add(now, arrived - sent[1])

    def due(self, now: float) -> float:
        """The latest tick that should have been predicted by now. Call `heard` at least once first."""
        if self._newest:
            (when, tick), self._newest = self._newest, None
            self._down.add(when, when - tick)
        ahead = (self._up.worst if self._up else self._round_trip - self._down.worst) + MARGIN
        behind = -self._down.worst - self._delay
        if self._read_at is None:
            self._ahead, self._behind = ahead, behind
        else:
            elapsed = max(now - self._read_at, 0)
            # Catch up faster than falling back: late input costs a correction, early input only delay.
            pace = _BRISKLY if ahead > self._ahead else _GENTLY
            self._ahead = self._toward(self._ahead, ahead, pace * elapsed)
            self._behind = self._toward(self._behind, behind, _GENTLY * elapsed)
        if self._guessing and self._up:
            self._guessing, self._ahead = False, max(ahead, self._ahead)
        self._read_at = now
        return now + self._ahead

    def view(self, tick: int) -> float:
        """The server tick at which to show remote entities once `tick` has been predicted."""
        return tick - self._ahead + self._behind

    def _toward(self, value: float, target: float, most: float) -> float:
        if abs(target - value) > _LEAP * self._rate + 1:
            return target
        return value + min(max(target - value, -most), most)
