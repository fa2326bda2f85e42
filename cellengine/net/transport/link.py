"""The interface that servers and clients need from a connection, whatever its transport."""

from typing import Protocol

from cellengine.net.protocol.messages import goodbye
from cellengine.net.transport.remote import Remote

LEFT, LOST = "left", "the connection was lost"
"""Why a link ended: the peer closed it, or it broke."""
MESSAGE_COST = 64
"""Bytes charged for each queued message on top of its length, so that many tiny ones are limited too."""
BURST_SECONDS = 5
"""How many seconds' worth of messages may arrive at once, as happens after a link stalls."""


class Link(Protocol):
    """A reliable, ordered stream of messages. No method blocks. Use it from one thread."""

    ended: str | None
    """Why nothing more will arrive: LEFT, LOST, or the limit that the peer broke. None while it is open."""

    def receive(self) -> list[tuple[float, bytes]]:
        """The messages that have arrived since the last call, each with its arrival time."""

    def send(self, message: bytes) -> None: ...

    def close(self) -> None:
        """Close the link once the queued messages have been sent."""


class ServedLink(Link, Protocol):
    remote: Remote
    greeting: dict[str, str]
    """Extra fields for the reply to this link's hello, whether that is a welcome, redirect or refusal."""
    answered: bool
    """Whether it has been admitted or closed."""

    @property
    def congested(self) -> bool:
        """Whether the client is too far behind to be sent more."""

    def admitted(self) -> None:
        """Stop counting this link among the connections that are waiting to log in."""


class JoinedLink(Link, Protocol):
    @property
    def round_trip(self) -> float:
        """A first estimate of the round trip, in seconds."""

    def abandon(self) -> None:
        """Drop the link without closing it properly, so that the server keeps the player's seat."""


class TokenBucket:
    """A rate limit. A cost above `depth` is allowed when the bucket is full, and empties it."""

    def __init__(self, rate: float, now: float, depth: float | None = None) -> None:
        self._rate, self._at = rate, now
        self._left = self._depth = max(rate * BURST_SECONDS, 1) if depth is None else depth

    @property
    def violation(self) -> str:
        return f"it sent more than {self._rate:g} messages a second"

    def spend(self, now: float, cost: float = 1) -> bool:
        self._left = min(self._left + max(now - self._at, 0) * self._rate, self._depth)
        self._at, cost = now, min(cost, self._depth)
        if enough := self._left >= cost:
            self._left -= cost
        return enough


def too_long(size: int) -> str:
    return f"it sent a message of more than {size:,} bytes"


def too_many(count: int) -> str:
    return f"more than {count:,} of its messages were waiting"


def refuse_link(link: ServedLink, code: str, reason: str) -> None:
    link.send(goodbye(code, reason, **link.greeting))
    link.close()
