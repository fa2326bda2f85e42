"""The `Server` of one instance. Its host gives it connections and time."""

from collections.abc import Callable, Mapping
from typing import Any, NoReturn
from urllib.parse import urlsplit

from cellengine.core.errors import error
from cellengine.hosting.database import Departed, Redirected
from cellengine.hosting.names import is_single
from cellengine.hosting.options import EVERY_NETWORK
from cellengine.net.protocol.messages import write_object
from cellengine.net.server.clock import ServerClock
from cellengine.net.server.server import Server
from cellengine.net.server.session import Session
from cellengine.net.server.sessions import Sessions
from cellengine.standard.api import World


class InstanceServer(Server):
    start_transfer: Callable[[Session, str, str], bool]

    def __init__(self, world: World, name: str, clock: ServerClock) -> None:
        # Logins pass through the host's lobby, and never through this one.
        super().__init__(world, authenticate=lambda name, credentials: False)
        self.name = name
        if not is_single(world.game):
            self._sessions.greeting["instance"] = name
        self._clock.leader = clock
        self._sessions.guard.contain()

    def __repr__(self) -> str:
        state = "closed" if self._closed else f"{len(self.clients)} clients"
        return f"<Server of {self.world.game.name}, instance {self.name}, at tick {self.world.tick}: {state}>"

    @property
    def sessions(self) -> Sessions:
        return self._sessions

    def transfer(self, client: int, instance: str, *, at: str = "") -> bool:
        return self.start_transfer(self._session(client), instance, at)

    def tick(self) -> None:
        self._step()

    def shut_down(self, reason: str) -> None:
        super().close(reason)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise error("this server belongs to a host", "Call that method of the host instead.")

    connect_local = listen = step = run = stop = close = _refuse


def destination_of(event: Departed | Redirected) -> dict[str, str]:
    """A host that listens on every network runs all instances, so the client is to keep its own address."""
    address = "" if urlsplit(event.address).hostname in EVERY_NETWORK else event.address
    return {"instance": event.target, "address": address, "ticket": event.ticket}


def tell(session: Session, kind: int, content: Mapping[str, Any]) -> None:
    """A client that is away does not hear it."""
    if session.link is not None:
        session.link.send(write_object(kind, content))
