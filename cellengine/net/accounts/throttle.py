"""Rate limits by address for logging in, claiming names and guessing passwords."""

import math
import time
from collections import deque
from collections.abc import Generator
from dataclasses import dataclass, field
from functools import lru_cache

from cellengine.net.transport.link import TokenBucket

_MOST_KEPT = 65_536
_FREE_FOR_A_NAME, _FREE_FOR_AN_ADDRESS = 3, 20
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 5.0
_FADE_SECONDS, _MOST_COUNTED = 60.0, 30


class RateLimiter:
    """A token bucket for each address. The empty address has no limit."""

    def __init__(self, rate: float, burst: float) -> None:
        self._bucket = lru_cache(_MOST_KEPT)(lambda address: TokenBucket(rate, time.perf_counter(), burst))

    def spend(self, address: str) -> bool:
        return not address or self._bucket(address).spend(time.perf_counter())


@dataclass
class _FailureCount:
    wrong: float = 0.0
    counted_at: float = 0.0
    tried_at: float = -math.inf
    line: deque[object] = field(default_factory=deque)

    def count(self, more: int = 0) -> int:
        """Add `more` failures and return the count. It decays, so typos at a busy address do not add up."""
        now = time.perf_counter()
        faded = self.wrong - (now - self.counted_at) / _FADE_SECONDS
        self.wrong, self.counted_at = min(max(max(faded, 0) + more, 0), _MOST_COUNTED), now
        return math.ceil(self.wrong)

    def turn(self, free: int) -> Generator[None, None, None]:
        self.line.append(place := object())
        try:
            while self.line[0] is not place or time.perf_counter() < self.tried_at + self._pause(free):
                yield
            self.tried_at = time.perf_counter()
        finally:
            self.line.remove(place)

    def _pause(self, free: int) -> float:
        over = self.count() - free
        return 0 if over < 0 else min(_FIRST_PAUSE * 2.0**over, _LONGEST_PAUSE)


class GuessThrottle:
    """Slows password guessing. After a few failures, guesses queue up, with a delay that doubles to a limit.

    All addresses that keep failing at one name share a queue, and an address that fails at many names has its
    own. Nobody else waits and no account is locked, so a stranger cannot keep the owner out.
    """

    def __init__(self) -> None:
        self._count = lru_cache(_MOST_KEPT)(lambda name, address: _FailureCount())

    def wait(self, name: str, address: str) -> Generator[None, None, None]:
        """Yield until a guess may be tried. It then counts as a failure, unless `forgive` is called."""
        pair, of_name, of_address = self._of(name, address)
        if of_address.count() >= _FREE_FOR_AN_ADDRESS:
            yield from of_address.turn(_FREE_FOR_AN_ADDRESS)
        if pair.count() >= _FREE_FOR_A_NAME:
            yield from of_name.turn(_FREE_FOR_A_NAME)
        for each in pair, of_name, of_address:
            each.count(1)

    def forgive(self, name: str, address: str) -> None:
        """Take back one failure only, so that a correct password does not erase an attacker's failures."""
        for each in self._of(name, address):
            each.count(-1)
            each.tried_at = -math.inf

    def _of(self, name: str, address: str) -> list[_FailureCount]:
        return [self._count(name, address), self._count(name, None), self._count(None, address)]
