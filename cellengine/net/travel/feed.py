"""One connection to one instance, with the entities and maps that it has added to the client's world."""

import contextlib
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellengine.addons.networking.session_options import has_place
from cellengine.core.errors import CellEngineError
from cellengine.net.maps.receiver import MapReceiver
from cellengine.net.protocol.framing import ByteReader, MalformedError, varint
from cellengine.net.protocol.layout import Resolve
from cellengine.net.protocol.messages import SEEN
from cellengine.net.protocol.packet import Packet, read_packet
from cellengine.net.protocol.schema import Schema
from cellengine.net.replication.receiver import Receiver
from cellengine.net.transport.link import JoinedLink
from cellengine.standard.api import World

_ANSWER_SECONDS = 0.2


@dataclass
class Traffic:
    """Bytes over all of a client's connections."""

    received: int = 0
    sent: int = 0


class Feed:
    """The stream from one instance. Call `connect` before use. `instance` is empty for a plain server."""

    link: JoinedLink

    def __init__(self, world: World, schema: Schema, clock: Callable[[], float], traffic: Traffic) -> None:
        self._world, self._schema, self._clock, self._traffic = world, schema, clock, traffic
        self.receiver = Receiver(world.structure, schema.net, world.game.prefabs)
        self.maps = MapReceiver(world, schema.groups)
        self.instance = self.address = ""
        self.unread: deque[bytes] = deque()
        self.tick = 0
        self.first = True
        """Whether no packet has been applied since `connect`."""
        self.has_entities = self.has_maps = False
        """Whether everything in view has arrived, so that an older feed from this instance can be dropped."""
        self._answer_at = -np.inf

    def connect(self, link: JoinedLink, address: str, instance: str, answers: list[bytes]) -> None:
        self.link, self.address, self.instance, self.unread = link, address, instance, deque(answers)
        self.first, self._answer_at = True, -np.inf

    def fetch(self) -> str | None:
        """Append new messages to `unread`. Returns why the link has ended, or None if it is open."""
        ended, arrived = self.link.ended, [message for _, message in self.link.receive()]
        self._traffic.received += sum(map(len, arrived))
        self.unread += arrived
        return ended

    def send(self, message: bytes) -> None:
        self._traffic.sent += len(message)
        self.link.send(message)

    def answer(self) -> None:
        """Acknowledge the last packet that was applied. The server measures latency from this."""
        if self._clock() >= self._answer_at:
            self._answer_at = self._clock() + _ANSWER_SECONDS
            self.send(varint(SEEN) + varint(self.tick))

    def read(self, message: bytes) -> Packet:
        """Decode and validate a packet without applying it. Raises MalformedError."""
        packet = read_packet(message, self.tick)
        if self.first and not packet.reset:
            raise MalformedError("the first packet does not start from nothing")
        self._read_events(packet.events, lambda _, net_id: 0)
        return packet

    def after_body(self, packet: Packet) -> None:
        """Apply a packet's map data and events, once its body has been applied."""
        if packet.reset:
            self.maps.reset()
        if packet.map:
            self.maps.take(packet.map)
        self.has_maps |= not packet.map
        offset = self.receiver.offset
        for name, fields in self._read_events(packet.events, lambda _, net_id: self.entity(net_id)):
            if offset is None:
                self._world.emit(name, **fields)
            elif self._schema.options.events[name] == "near":
                self._emit_moved(name, fields, offset)
        self.tick, self.first = packet.tick, False

    def entity(self, net_id: int) -> int:
        return int(self.receiver.entities_of(np.array([net_id]))[0])

    def _emit_moved(self, name: str, fields: dict[str, Any], offset: tuple[float, float]) -> None:
        if has_place(cell := self._world.game.cells[name]):
            for axis, amount in zip("xy", offset, strict=True):
                field, value = cell.fields[axis], fields[axis] + amount
                fields[axis] = value if field.dtype.kind == "f" else round(value)
        # The shifted position may not fit the field, for example if that is unsigned.
        with contextlib.suppress(CellEngineError):
            self._world.emit(name, **fields)

    def _read_events(self, data: bytes, resolve: Resolve) -> list[tuple[str, dict[str, Any]]]:
        reader, names, events = ByteReader(data), self._schema.event_names, []
        while reader.left:
            name = names[reader.index(len(names), "event")]
            events.append((name, self._schema.events[name].read(reader, resolve, finite=False)))
        return events
