"""A player's side of a networked game."""

import secrets
import ssl
import time
from collections.abc import Callable
from functools import partial
from numbers import Real
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from cellengine.core.errors import error, printable, show, suggest
from cellengine.core.parsing.names import normal
from cellengine.core.schema.json_value import is_text
from cellengine.core.store import by_id
from cellengine.core.store.event_bus import EventBatch
from cellengine.net.client.loop import ClientLoop
from cellengine.net.client.new_address import follow_move
from cellengine.net.protocol.framing import varint
from cellengine.net.protocol.messages import COMMAND, Hello, Schema
from cellengine.net.replica.replica import PredictionStats
from cellengine.net.server.command_limits import text_fault
from cellengine.net.server.event_router import as_event_batch
from cellengine.net.transport import keys
from cellengine.net.transport.link import JoinedLink
from cellengine.net.travel.handshake import Handshake, OpenLink
from cellengine.net.travel.session import ClientSession

if TYPE_CHECKING:
    from cellengine.standard.api import Game

Dial = Callable[[bytes, float], tuple[JoinedLink, list[bytes]]]
"""Opens a link in this process, says a hello on it, and returns it with what was answered."""


class Client:
    """Got from `connect` or `connect_local`. Use it from one thread.

    `world` is its replica, which stays the same object in whichever instance the player is.
    """

    def __init__(
        self,
        game: "Game",
        schema: Schema,
        dial: Dial | str,
        clock: Callable[[], float],
        name: str,
        credentials: str,
        timeout: float = 10,
        *,
        open_link: OpenLink | None = None,
    ) -> None:
        """`dial` may be an address, for `open_link`."""
        if not all(isinstance(each, str) and is_text(each) for each in (name, credentials)):
            raise error("the name or the credentials are not text", "Pass a str for each.")
        self._schema, self._dial, self._clock, self._open_link = schema, dial, clock, open_link
        # It is made first, as compiling may take longer than a server waits for a client to read.
        self._session = ClientSession(game, schema, clock, open_link)
        self._replica, self.world = self._session.replica, self._session.world
        self._login = Hello(schema.hash, name, credentials, **_proof(name, credentials, dial))
        handshake = self._logging_in(_seconds(timeout)).finish()
        if handshake.challenge and self._login.key and isinstance(dial, str):
            self._dial, handshake = follow_move(handshake, self._login, partial(self._greet, timeout=timeout))
            self._login = Hello(schema.hash, name, **_proof(name, "", self._dial))
        self._session.settle(handshake)
        for command in schema.commands:
            self.world.store.event_bus.subscribe(game.cells[command], partial(self._send_commands, command))

    def __repr__(self) -> str:
        state = f"at the server's tick {self.server_tick}" if self.connected else self.reason
        where = self.world.game.name + (f" in {printable(self.instance)}" if self.instance else "")
        return f"<Client {self.id} of {where}, player {self.player}: {state}>"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def connected(self) -> bool:
        """As of the last `poll`."""
        return self.reason is None

    @property
    def reason(self) -> str | None:
        """Why it is not connected, safe to print."""
        return self._session.reason

    @property
    def id(self) -> int:
        return self._session.seat.client

    @property
    def player(self) -> int:
        return self._session.seat.player

    @property
    def name(self) -> str:
        return printable(self._session.seat.name)

    @property
    def instance(self) -> str | None:
        """The name of the instance that the player is in, or None on a server that has no instances."""
        return self._session.seat.instance or None

    @property
    def server_tick(self) -> int:
        return self._session.home.tick

    @property
    def bytes_received(self) -> int:
        """Of messages on all its connections, with handshakes. WebSocket, TLS and TCP add their own."""
        return self._session.traffic.received

    @property
    def bytes_sent(self) -> int:
        return self._session.traffic.sent

    @property
    def avatar(self) -> int:
        """The player's avatar in `world`, or NO_ENTITY."""
        avatar = self._session.traveller.avatar
        return avatar if self.world.alive(avatar) else 0

    @property
    def alpha(self) -> float:
        """How far the client's clock is past its last tick, for `world.draw`."""
        return self._replica.alpha

    @property
    def prediction(self) -> PredictionStats:
        """How well prediction is doing."""
        return self._replica.stats

    def entity(self, net_ids: Any) -> Any:
        """The entity in `world` for a `Server.net_id`, or NO_ENTITY. It takes arrays too."""
        ids = by_id.as_ids(net_ids)
        found = self._replica.receiver.entities_of(ids.ravel())
        return found.reshape(ids.shape) if by_id.is_many(net_ids) else int(found[0])

    def poll(self) -> int:
        """Apply the packets that have arrived, and return how many. A bad one ends the connection."""
        return self._session.poll() if self.connected else 0

    def step(self) -> None:
        """Poll, run the ticks that are due by the synchronised clock, and send their input."""
        self.poll()
        for frame in self._replica.step():
            self._session.send(self._schema.write_input(frame, self._net_id))

    def play(
        self, ticks: int | None = None, *, renderer: str = "gl", fullscreen: bool = False, vsync: bool = True
    ) -> None:
        """As `Loop.play`, and also until the connection ends. A lost one is resumed if the server allows."""
        ClientLoop(self).play(ticks, renderer=renderer, fullscreen=fullscreen, vsync=vsync)

    def command(self, name: str, /, **fields: Any) -> None:
        """Send the server one of `net.commands`; or several, if some fields are arrays."""
        if not isinstance(name, str) or name not in self._schema.commands:
            fix = suggest(name, self._schema.commands, "commands under net.commands in game.yaml")
            raise error(f"{show(name)} is not a command", fix)
        if self.reason is not None:
            raise error(f"the client is not connected: {self.reason}", "Check with connected first.")
        self._send_commands(name, as_event_batch(self.world, name, fields))

    def reconnect(self, *, timeout: float = 10) -> None:
        """Take the same place again on a new connection. Raises CellEngineError if that fails."""
        self._session.settle(self._resuming(_seconds(timeout)).finish())

    def close(self) -> None:
        """Leave the game. `world` stays as it was."""
        self._session.end("it was closed")
        getattr(self._link, "wait_closed", lambda: None)()

    @property
    def _link(self) -> JoinedLink:
        return self._session.home.link

    @property
    def _token(self) -> str:
        return self._session.seat.token

    def _resuming(self, timeout: float) -> Handshake:
        home = self._session.home
        return self._greet(
            Hello(self._schema.hash, token=self._token, instance=home.instance), home.address, timeout
        )

    def _logging_in(self, timeout: float) -> Handshake:
        return self._greet(self._login, "", timeout)

    def _greet(self, hello: Hello, address: str, timeout: float) -> Handshake:
        """With no address, it goes where the first login went."""
        if isinstance(self._dial, str):
            return Handshake(self._open_link, address or self._dial, hello, self._clock, timeout)
        return Handshake(None, "", hello, self._clock, timeout, self._dial(hello.write(), timeout))

    def _net_id(self, entity: int) -> int:
        return int(self._replica.receiver.net_ids(np.array([entity]))[0]) if entity else 0

    def _send_commands(self, name: str, batch: EventBatch) -> None:
        """The server would drop the client for what this raises for."""
        layout, most = self._schema.commands[name], self._schema.options.limits.message_bytes
        for field in layout.plain:
            if field.dtype.kind == "f" and not np.isfinite(batch.columns[field.name]).all():
                raise error(
                    "a command's numbers must be finite", "Leave out NaN and infinity.", field=field.path
                )
        head, messages = varint(COMMAND) + varint(self._schema.command_names.index(name)), []
        for row in range(len(batch)):
            stored = {key: column[row] for key, column in batch.columns.items()}
            links = b"".join(varint(self._net_id(entity)) for entity in layout.references(stored))
            messages.append(head + layout.write_plain(stored) + links)
            if len(messages[-1]) > most:
                cause = (
                    f'a "{name}" of {len(messages[-1]):,} bytes is more than the {most:,} that a server takes'
                )
                raise error(cause, "Send less, or raise net.limits.message_bytes.")
            if (fault := text_fault(self._schema, name, stored)) is not None:
                raise error(fault, f"Send less, or raise net.commands.{name}.text_length.")
        for message in messages:
            self._session.send(message)


def _proof(name: str, credentials: str, dial: Dial | str) -> dict[str, str]:
    """The parts of a hello by which a player who has no credentials is known again."""
    if not name:
        return {"guest": secrets.token_hex(16)}
    if credentials:
        return {}
    try:
        address = keys.address_of(dial) if isinstance(dial, str) else keys.IN_PROCESS
    except ValueError:
        return {}  # Dialling says what is wrong with it.
    return keys.sign(normal(name), address)


def _seconds(timeout: Any) -> float:
    if not (isinstance(timeout, Real) and 0 < float(timeout) <= 1e6):
        raise error(f"timeout is {show(timeout)}", "Give a number of seconds above 0.")
    return float(timeout)


def connect(
    game: "Game",
    url: str,
    name: str = "",
    credentials: str = "",
    *,
    tls: ssl.SSLContext | None = None,
    timeout: float = 10,
) -> Client:
    """Join the server at a ws:// or wss:// URL. It blocks until the server answers, in one of its ticks.

    A name with no credentials is proved by the user's key, which is made on first use. `tls` replaces the
    system's trusted certificates. Raises CellEngineError with the reason if it fails.
    """
    from cellengine.net.transport.dialer import DialedLink

    if not isinstance(url, str):
        raise error(f"{show(url)} is not a URL", "Write ws://host:port, or wss://host:port for TLS.")
    if tls is not None and not (isinstance(tls, ssl.SSLContext) and tls.protocol != ssl.PROTOCOL_TLS_SERVER):
        raise error(f"tls is {show(tls)}", "Pass one from ssl.create_default_context().")
    if tls is not None and not url.lower().startswith("wss:"):
        raise error(f"tls is given, and {show(url)} has no TLS", "Start the URL with wss://.")
    open_link = partial(DialedLink, tls=tls, timeout=_seconds(timeout))
    return Client(game, Schema(game), url, time.perf_counter, name, credentials, timeout, open_link=open_link)
