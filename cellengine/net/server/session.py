"""One admitted client, as the server keeps it and as its users see it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

from cellengine.core.errors import show
from cellengine.net.protocol.messages import write_object
from cellengine.net.transport.link import ServedLink, TokenBucket


@dataclass(frozen=True)
class Seat:
    """`client` is never used again, also after a restart. `player` is, once its holder is wholly gone."""

    client: int
    player: int
    name: str


@dataclass(eq=False, slots=True)
class Session:
    """It outlives its link, which is None while the client may yet reconnect."""

    seat: Seat
    link: ServedLink | None = None
    token: bytes = b""
    """A digest of the one token that can resume it."""
    behind_since: float | None = None
    """When it last began to be skipped, for want of a link or of room in one."""
    reset: bool = True
    """Whether its next packet starts from nothing."""
    tick: int = 0
    """That of its last packet."""
    echo: tuple[int, int] | None = None
    avatar: int = 0
    """The entity that it was last told is its avatar."""
    budget: int | None = None
    events: list[bytes] = field(default_factory=list)
    debt: int = 0
    """Bytes of events in its last packet, which are set against the next one's budget."""
    inputs: int = 0
    """No more than this many of its commands wait in the world's input."""
    seen: int = -1
    latency: float = 0.0
    refused: int = 0
    buckets: dict[str, TokenBucket] = field(default_factory=dict)
    """For each kind of command that it has sent."""
    address: str = ""
    """The network that its seat is counted against, if any."""
    active_at: float = 0.0
    """When it joined, or last sent a command or changed a control."""
    role: Literal["playing", "leaving", "watching"] = "playing"
    """One that is leaving for another instance has a seat and no avatar. A watcher has neither."""

    def tell(self, kind: int, content: Mapping[str, Any]) -> None:
        """Send a control message. It is dropped if the client is disconnected."""
        if self.link is not None:
            self.link.send(write_object(kind, content))

    @property
    def label(self) -> str:
        """How an error report names the client."""
        return show(self.seat.name) if self.seat.name else f"client {self.seat.client}"


class Player:
    """A client in `Server.clients`."""

    def __init__(self, session: Session, avatars: Callable[[], dict[int, int]]) -> None:
        self._session, self._avatars = session, avatars
        self.id, self.player, self.name = session.seat.client, session.seat.player, session.seat.name

    @property
    def avatar(self) -> int:
        """The entity with `net_avatar` that the player owns, or NO_ENTITY."""
        return self._avatars().get(self.player, 0) if self._session.token else 0

    @property
    def connected(self) -> bool:
        """False while the server waits for it to reconnect, and once it has gone."""
        return self._session.link is not None

    @property
    def latency(self) -> float:
        """Seconds from a send until the client's answer to it came, when last measured."""
        return self._session.latency

    @property
    def refused(self) -> int:
        """How many of its commands were thrown away."""
        return self._session.refused

    def __repr__(self) -> str:
        state = "connected" if self.connected else "away"
        return f"<Player {self.player} {show(self.name)}: client {self.id}, {state}>"
