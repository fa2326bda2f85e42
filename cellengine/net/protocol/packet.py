"""The one packet that a client gets at each send."""

from dataclasses import dataclass

from cellengine.net.protocol.framing import ByteReader, MalformedError, signed, sized, varint

RESET, ECHO, AVATAR, MAP, EVENTS = 1, 2, 4, 8, 16
_KNOWN = RESET | ECHO | AVATAR | MAP | EVENTS


@dataclass(slots=True)
class Packet:
    """One send to one client.

    `echo` is the tick of the client's newest input, and the server's tick when that arrived. `avatar` is a
    network id.
    """

    tick: int
    reset: bool = False
    echo: tuple[int, int] | None = None
    avatar: int | None = None
    map: bytes = b""
    events: bytes = b""
    body: bytes = b""

    def write(self, previous_tick: int) -> bytes:
        """Encode the packet. Ticks are sent as variable-length differences, so they never wrap."""
        flags, head = RESET * self.reset, signed(self.tick - (0 if self.reset else previous_tick))
        if self.echo is not None:
            flags |= ECHO
            head += signed(self.echo[0] - self.tick) + signed(self.echo[1] - self.tick)
        if self.avatar is not None:
            flags |= AVATAR
            head += varint(self.avatar)
        if self.map:
            flags |= MAP
            head += sized(self.map)
        if self.events:
            flags |= EVENTS
            head += sized(self.events)
        return varint(flags) + head + self.body


def read_packet(message: bytes, previous_tick: int) -> Packet:
    """Decode a packet. Raises MalformedError."""
    reader = ByteReader(message)
    if (flags := reader.byte()) & ~_KNOWN:
        raise MalformedError("a packet has an unknown flag")
    packet = Packet(reader.signed() + (0 if flags & RESET else previous_tick), bool(flags & RESET))
    if flags & ECHO:
        packet.echo = packet.tick + reader.signed(), packet.tick + reader.signed()
    if not all(0 <= tick < 2**53 for tick in (packet.tick, *(packet.echo or ()))):
        raise MalformedError("a tick is out of range")
    if flags & AVATAR:
        packet.avatar = reader.varint()
    if flags & MAP:
        packet.map = reader.sized()
    if flags & EVENTS:
        packet.events = reader.sized()
    packet.body = reader.take(reader.left)
    return packet
