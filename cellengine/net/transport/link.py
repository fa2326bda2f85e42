"""What a server or a client needs of a connection, whatever carries it."""

from typing import Protocol

from cellengine.net.protocol.messages import goodbye
from cellengine.net.transport.remote import Remote

LEFT, LOST = "left", "the connection was lost"
"""Why a link ended: the peer said goodbye, or nobody did."""
MESSAGE_COST = 64
"""What a waiting message counts for besides its bytes, so that a queue of tiny ones is bounded too."""
BURST_SECONDS = 5
"""How much of a rate may come at once, as it does from a link that has stalled."""


class Link(Protocol):
    """Reliable, ordered messages. No method blocks, and only one thread calls them."""

    ended: str | None
    """Why nothing more will arrive: LEFT, LOST, or the limit that the peer broke."""

    def receive(self) -> list[tuple[float, bytes]]:
        """What has arrived since the last call, each with the time at which it did."""

    def send(self, message: bytes) -> None: ...

    def close(self) -> None:
        """End the link after what was sent."""


class ServedLink(Link, Protocol):
    remote: Remote
    greeting: dict[str, str]
    """What the answer to its hello is to say as well, whichever answer that is."""
    answered: bool
    """Whether it has been admitted or closed."""

    @property
    def congested(self) -> bool:
        """Whether the client is too far behind to be sent more."""

    def admitted(self) -> None:
        """It no longer counts among the connections that wait."""


class JoinedLink(Link, Protocol):
    @property
    def round_trip(self) -> float:
        """Seconds, as a first guess."""

    def abandon(self) -> None:
        """End it with no goodbye, so that the server keeps the player's place."""


class TokenBucket:
    """A token bucket. What costs more than its `depth` takes a full one."""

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
