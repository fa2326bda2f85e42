"""The `Server` of one instance. Its host supplies its connections and its clock."""

from collections.abc import Callable
from typing import Any, NoReturn

from cellengine.addons.networking.plugin import instance_configs
from cellengine.core.errors import error
from cellengine.net.server.clock import ServerClock
from cellengine.net.server.server import Server
from cellengine.net.server.session import Session
from cellengine.net.server.sessions import Sessions
from cellengine.standard.api import World


class InstanceServer(Server):
    start_transfer: Callable[[Session, str, str], bool]

    def __init__(self, world: World, name: str, clock: ServerClock) -> None:
        # Logins go through the host's queue, never through this server's own.
        super().__init__(world, authenticate=lambda name, credentials: False)
        self.name = name
        if instance_configs(world.game):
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
