"""Takes each connection that comes to a host to the instance that it is for."""

import secrets
import ssl
import time
from collections.abc import Callable, Iterator, Mapping
from weakref import WeakValueDictionary

from cellengine.addons.networking.instances import kind_of
from cellengine.core.errors import error, show
from cellengine.hosting.instance import Instance
from cellengine.hosting.names import entry_of, instances_of
from cellengine.hosting.residents import Residents
from cellengine.net.accounts.claims import AccountStore
from cellengine.net.accounts.login import Hook
from cellengine.net.protocol.framing import ByteReader
from cellengine.net.protocol.messages import REDIRECT, Hello, RefusedError, Schema, read_object
from cellengine.net.server.lobby import Lobby
from cellengine.net.server.pace import Pace
from cellengine.net.server.session import Session
from cellengine.net.transport.link import JoinedLink, ServedLink
from cellengine.net.transport.listener import Listener
from cellengine.net.transport.local import Conditions, local_pair
from cellengine.standard.api import Game

_DRAINING = "closed", "the server takes no new players"
_DOORS: WeakValueDictionary[str, "Door"] = WeakValueDictionary()
"""The hosts of this process by address, for local clients."""


class Door:
    """`step` steps the host, for a local client that waits for its answer."""

    def __init__(
        self,
        game: Game,
        logins: Hook | AccountStore,
        instances: Mapping[str, Instance],
        pace: Pace,
        step: Callable[[], None],
    ) -> None:
        self.schema = Schema(game)
        self._entry, self._instances, self._pace, self._step = entry_of(game), instances, pace, step
        self._lobby = Lobby(self.schema, logins, self._admit, self._early, self._sessions)
        fastest = max(each.tick_rate for each in instances_of(game).values())
        self._message_rate = self.schema.options.limits.messages_a_second(fastest)
        self.listener: Listener | None = None
        self.address = f"local://{secrets.token_hex(8)}"
        _DOORS[self.address] = self

    def listen(self, host: str, port: int, tls: ssl.SSLContext | None, advertise: str | None) -> str:
        options = self.schema.options
        self.listener = Listener(host, port, tls, options, self._message_rate, self._pace.now, advertise)
        self.address = advertise or self.listener.url
        _DOORS[self.address] = self
        return self.listener.url

    def take_in(self) -> None:
        while self.listener is not None and self.listener.arrivals:
            self._lobby.enter(self.listener.arrivals.popleft())
        self._lobby.poll()
        if self._instances and all(each.leaving for each in self._instances.values()):
            self._lobby.refuse_logins(*_DRAINING)

    def flush(self) -> None:
        if self.listener is not None:
            self.listener.flush()

    def close(self, reason: str) -> None:
        for address in [address for address, door in _DOORS.items() if door is self]:
            del _DOORS[address]
        self._lobby.close(reason)
        if self.listener is not None:
            self.listener.close()

    @property
    def starting(self) -> bool:
        """Whether an instance that is always open has yet to hear from the store."""
        return any(each.agent.opening for name, each in self._instances.items() if kind_of(name) == name)

    def _early(self, hello: Hello) -> bool:
        """A login that was answered now could be refused, or be sent to the entry in place of its home."""
        if hello.ticket:
            return hello.instance in self._instances and self._instances[hello.instance].agent.opening
        if hello.token:
            return False
        return self.starting or ((gate := self._gate(hello)) is not None and gate.early(hello))

    def _sessions(self) -> Iterator[Session]:
        for each in self._instances.values():
            yield from () if each.term is None else each.term.server.members.sessions.values()

    def _gate(self, hello: Hello) -> Residents | None:
        """Any instance can find a player's own. One that still holds them, or else the entry, is quickest."""
        taking = {
            name: each.term.residents
            for name, each in self._instances.items()
            if each.term is not None and not each.leaving
        }
        name = hello.name or hello.guest_name()
        holder = next((each for each in taking.values() if each.holds(name)), None)
        return holder or taking.get(self._entry) or next(iter(taking.values()), None)

    def _admit(self, link: ServedLink, hello: Hello) -> None:
        terms = {name: each.term for name, each in self._instances.items() if each.term is not None}
        if hello.token:
            for members in (term.server.members for term in terms.values()):
                if (session := members.holder_of(hello.token)) is not None:
                    return members.welcome(link, session)
            raise RefusedError("token", "the token has been used, or has expired")
        if hello.ticket:
            if hello.instance not in terms:
                raise RefusedError("unavailable", "that instance is not open here")
            return terms[hello.instance].residents.redeem(link, hello.ticket)
        if (gate := self._gate(hello)) is None:
            if any(each.leaving for each in self._instances.values()):
                raise RefusedError(*_DRAINING)
            raise RefusedError("unavailable", "no instance is open here yet")
        return gate.log_in(link, hello)

    # Local clients

    def open_link(self, conditions: Conditions, seed: int) -> JoinedLink:
        served, joined = local_pair(self._pace.now, self.schema.options.limits, self._message_rate, seed)
        served.conditions = joined.conditions = conditions
        self._lobby.enter(served)
        return joined

    def dial(
        self, conditions: Conditions, seed: int, hello: bytes, timeout: float
    ) -> tuple[JoinedLink, list[bytes]]:
        """Say hello, and step until the answer comes. One who is sent on is followed to the next host."""
        link, deadline = self.open_link(conditions, seed), time.perf_counter() + timeout
        link.send(hello)
        while not (answers := [message for _, message in link.receive()]) and time.perf_counter() < deadline:
            self._step()
            # A login hook or the store may be at work on another thread.
            time.sleep(0.001)
        if not (answers and answers[0][0] == REDIRECT):
            return link, answers
        way = read_object(ByteReader(answers[0][1:]))
        again = Hello(self.schema.hash, ticket=way["ticket"], instance=way["instance"])
        return door_at(way["address"] or self.address).dial(conditions, seed, again.write(), timeout)


def door_at(address: str) -> Door:
    if (door := _DOORS.get(address)) is None:
        raise error(
            f"no host in this process has the address {show(address)}", "Join with cellengine.net.connect."
        )
    return door
