"""Carries the events of `net.messages` from one instance's world to another's."""

import hashlib
from functools import partial

import orjson

from cellengine.addons.networking.plugin import instance_configs, net_config
from cellengine.core.errors import CellEngineError, show
from cellengine.core.store.event_bus import EventBatch
from cellengine.hosting.database.client import DatabaseClient
from cellengine.hosting.database.events import Message, Reason, Undelivered
from cellengine.hosting.database.messages import LARGEST
from cellengine.hosting.log import log
from cellengine.hosting.names import name_today, settings_of
from cellengine.net.protocol.framing import ByteReader, MalformedError, sized
from cellengine.net.protocol.layout import MessageLayout
from cellengine.net.server.instance_server import InstanceServer

EVENT = b"E"
"""The first byte of an event message. The event's name, a digest of its layout and its values follow."""
_DIGEST_BYTES = 8


class MessageRouter:
    """Sends each event whose `to` field is set.

    It arrives with `to` empty, so that it is not sent on again.
    """

    def __init__(self, server: InstanceServer, db: DatabaseClient) -> None:
        self._name, self._world, self._db = server.name, server.world, db
        game = server.world.game
        self._layouts = {
            name: MessageLayout(
                field for key, field in game.cells[name].fields.items() if key not in ("to", "sender")
            )
            for name in net_config(game).session.messages
        }
        self._others = [
            name for name, each in instance_configs(game).items() if not each.on_demand and name != self._name
        ]
        self._outbox: list[tuple[str, str, bytes]] = []
        for name in self._layouts:
            self._world.store.event_bus.subscribe(game.cells[name], partial(self._collect, name))

    def _collect(self, name: str, batch: EventBatch) -> None:
        layout = self._layouts[name]
        head = EVENT + sized(name.encode()) + _digest(layout)
        for row, to in enumerate(map(str, batch.columns["to"])):
            if to:
                payload = head + layout.write_plain(
                    {key: column[row] for key, column in batch.columns.items()}
                )
                self._outbox += [
                    (target, name, payload)
                    for target in (self._others if to == "*" else [name_today(self._world.game, to)])
                ]

    def after_tick(self) -> None:
        outbox, self._outbox = self._outbox, []
        for target, name, payload in outbox:
            if (code := self._send(target, payload)) is not None:
                self._world.emit("message_undelivered", to=target, event=name, code=code)

    def _send(self, target: str, payload: bytes) -> str | None:
        """Queue a message. Returns the code for why it cannot be sent, or None."""
        try:
            settings_of(self._world.game, target)
        except CellEngineError:
            return Reason.UNKNOWN.value
        if len(payload) > LARGEST:
            return "too_large"
        return None if self._db.send(target, payload) else Reason.FULL.value

    def deliver(self, message: Message) -> None:
        """Emit a received event, unless its layout differs: during an upgrade, the sender may be another
        version.
        """
        reader = ByteReader(message.payload[1:])
        try:
            name = reader.text()
            if name not in self._layouts or reader.take(_DIGEST_BYTES) != _digest(self._layouts[name]):
                raise MalformedError(f"its event {show(name)} is not the same as this instance's")
            values = self._layouts[name].read(reader, lambda _, number: 0, finite=False)
            if "sender" in self._world.game.cells[name].fields:
                values["sender"] = message.sender
            self._world.emit(name, **values, to="")
        except (MalformedError, CellEngineError) as failure:
            log.error("A message from %s was dropped: %s", show(message.sender), failure)

    def bounce(self, event: Undelivered) -> None:
        if event.payload.startswith(EVENT):
            name = ByteReader(event.payload[1:]).text()
            self._world.emit("message_undelivered", to=event.target, event=name, code=event.reason.value)


def _digest(layout: MessageLayout) -> bytes:
    return hashlib.blake2b(orjson.dumps(layout.describe()), digest_size=_DIGEST_BYTES).digest()
