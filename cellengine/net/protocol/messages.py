"""The handshake, and the messages that a client sends. docs/protocol.md describes the bytes."""

import hashlib
import math
import re
import secrets
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any

import orjson

from cellengine.addons.input.command import Command
from cellengine.addons.input.plugin import input_map
from cellengine.addons.networking.plugin import instance_configs, is_networked, net_config
from cellengine.core.errors import error
from cellengine.net.protocol.framing import ByteReader, MalformedError, varint
from cellengine.net.protocol.layout import MessageLayout
from cellengine.net.protocol.map_format import groups_of
from cellengine.net.replication.layout import schema_hash
from cellengine.net.server.seats import max_players
from cellengine.net.transport.link import ServedLink

if TYPE_CHECKING:
    from cellengine.addons.input.own_input import InputFrame
    from cellengine.standard.api import Game

VERSION = 1
INPUT, COMMAND, SEEN, UNREACHED = 1, 2, 3, 4
HELLO = WELCOME = 0x80
GOODBYE = 0x81
REDIRECT, STAY, WATCH, UNWATCH, LEAVING, WATCHING = range(0x82, 0x88)
NAME_LENGTH = 64

_GUEST = re.compile("guest-[0-9a-f]{16}")
_F32 = struct.Struct("<f")
_AXES = {"axis": struct.Struct("<d"), "direction": struct.Struct("<2d"), "pointer": struct.Struct("<2d")}


class Schema:
    """What both sides derive from a game. Everything is numbered in the order of its names."""

    def __init__(self, game: "Game") -> None:
        if not is_networked(game):
            fix = "Add net: {replicate: {transform: [x, y]}} to game.yaml."
            raise error(f"{game.name} is not a networked game", fix, file=str(game.folder / "game.yaml"))
        net = net_config(game)
        self.net, self.options = net, net.session
        self.events = {
            name: MessageLayout(game.cells[name].fields.values()) for name in sorted(self.options.events)
        }
        self.commands = {
            name: MessageLayout(each for each in game.cells[name].fields.values() if each.name != "player")
            for name in sorted(self.options.commands)
        }
        self.event_names, self.command_names = list(self.events), list(self.commands)
        self.controls = sorted(declared.controls.items()) if (declared := input_map(game)) else []
        self._control_numbers = {name: number for number, (name, _) in enumerate(self.controls)}
        self.groups = groups_of(game.cells)
        layouts = [self.events, self.commands, {str(at): each.layout for at, each in enumerate(self.groups)}]
        described = [{name: layout.describe() for name, layout in each.items()} for each in layouts]
        # One hash serves all instances, since a client does not know in which its login will land.
        rates = {name: float(each.tick_rate) for name, each in sorted(instance_configs(game).items())}
        agreed = [game.name, rates or float(game.tick_rate), schema_hash(net).hex(), self.controls, described]
        self.hash = hashlib.blake2b(orjson.dumps(agreed), digest_size=16).hexdigest()
        limits = self.options.limits
        self.seats_per_address = limits.clients_per_address or max(2, min(max_players(game) // 2, 16))

    def write_input(self, frame: "InputFrame", net_id: Callable[[int], int]) -> bytes:
        parts = [varint(INPUT), varint(frame.tick), _F32.pack(frame.tick - frame.view)]
        for command in frame.commands:
            number, values = self._control_numbers[command.name], command.values
            kind = self.controls[number][1]
            parts.append(varint(number))
            parts.append(varint(int(values[0])) if kind == "action" else _AXES[kind].pack(*values[:2]))
            if kind == "pointer":
                parts.append(varint(net_id(int(values[2]))))
        return b"".join(parts)

    def read_input(
        self, reader: ByteReader, player: int, entity: Callable[[int], int]
    ) -> tuple[int, float, list[Command]]:
        """The tick, the tick that was on the screen, and the commands. `Input.send` checks their ranges."""
        tick, (behind,) = reader.varint(), reader.unpack(_F32)
        if not math.isfinite(behind):
            raise MalformedError("the tick in view is not a finite number")
        commands: list[Command] = []
        while reader.left:
            if len(commands) > 4 * len(self.controls):
                raise MalformedError("one tick has too many commands")
            name, kind = self.controls[reader.index(len(self.controls), "control")]
            values = (reader.index(2, "level"),) if kind == "action" else reader.unpack(_AXES[kind])
            if not all(map(math.isfinite, values)):
                raise MalformedError(f"{name} is not a finite number")
            if kind == "pointer":
                values = (*values, entity(reader.varint()))
            commands.append(Command(name, values, player, tick))
        return tick, tick - behind, commands


@dataclass(frozen=True)
class Hello:
    """A name comes with `credentials`, or with a `key` and its `signature` of the `address`.

    A `token`, or a `ticket` for an `instance`, stands in for all those. `guest` is a guest's own secret.
    """

    schema: str
    name: str = ""
    credentials: str = field(default="", repr=False)
    token: str = field(default="", repr=False)
    ticket: str = field(default="", repr=False)
    instance: str = ""
    key: str = ""
    address: str = ""
    signature: str = field(default="", repr=False)
    guest: str = field(default="", repr=False)
    previous: str = ""
    challenge: str = ""

    @property
    def move(self) -> tuple[str, ...]:
        """What is signed as well in answer to the `challenge` of a server that was last at `previous`."""
        return (self.previous, self.challenge, self.schema) if self.challenge else ()

    def guest_name(self) -> str:
        """The same for the same secret, so that a guest can come back under it and nobody else can."""
        secret = self.guest or secrets.token_hex(16)
        return f"guest-{hashlib.sha256(secret.encode()).hexdigest()[:16]}"

    def write(self) -> bytes:
        return bytes([HELLO]) + varint(VERSION) + orjson.dumps({k: v for k, v in vars(self).items() if v})


def is_guest(name: str) -> bool:
    return _GUEST.fullmatch(name) is not None


class RefusedError(Exception):
    """Its arguments are a code for programs and a reason for people."""


def read_hello(message: bytes) -> Hello:
    """Raises MalformedError or RefusedError. The version comes first, so that any version can read it."""
    reader = ByteReader(message)
    if reader.byte() != HELLO:
        raise MalformedError("the first message is not a hello")
    if (version := reader.varint()) != VERSION:
        raise RefusedError("version", f"the server speaks protocol {VERSION}, and the client {version}")
    given = read_object(reader)
    texts = [given.get(each.name, "") for each in fields(Hello)]
    if not all(isinstance(text, str) for text in texts):
        raise MalformedError("a hello holds only texts")
    return Hello(*texts)


def write_object(kind: int, content: Mapping[str, Any]) -> bytes:
    return bytes([kind]) + orjson.dumps(content)


def goodbye(code: str, reason: str, **more: str) -> bytes:
    return write_object(GOODBYE, {"code": code, "reason": reason, **more})


def refuse_link(link: ServedLink, code: str, reason: str) -> None:
    link.send(goodbye(code, reason, **link.greeting))
    link.close()


def read_object(reader: ByteReader) -> dict[str, Any]:
    try:
        content = orjson.loads(reader.take(reader.left))
    except orjson.JSONDecodeError:
        content = None
    if not isinstance(content, dict):
        raise MalformedError("a message is not a JSON object")
    return content
