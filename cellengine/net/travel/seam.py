"""A neighbouring instance, which a client watches near a seam and shows in the same world."""

import math
from collections.abc import Callable

import numpy as np

from cellengine.addons.networking.plugin import net_config
from cellengine.addons.networking.wire_types import WireError
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.draw.plugin import scene_of
from cellengine.net.protocol.framing import MalformedError
from cellengine.net.protocol.messages import GOODBYE, WELCOME
from cellengine.net.protocol.packet import Packet
from cellengine.net.replica.clock import Clock
from cellengine.net.replica.interpolation import TransformHistory, interpolation_delay
from cellengine.net.replica.replica import MAX_LEAD, Replica
from cellengine.net.replication.receiver import Offset
from cellengine.net.travel.feed import Feed
from cellengine.net.travel.placing import move, topmost
from cellengine.standard.api import Game

LINGER = 3.0
"""For how many seconds a neighbour stays visible after it goes silent or is no longer offered."""


class Neighbour:
    """A feed that is only watched. Its entities are interpolated by its own clock."""

    def __init__(
        self,
        feed: Feed,
        game: Game,
        replica: Replica,
        clock: Callable[[], float],
        past: tuple[Clock, TransformHistory] | None = None,
    ) -> None:
        self.feed, self._replica, self._seconds = feed, replica, clock
        self._store, self._rate, self._delay = replica.world.store, game.tick_rate, interpolation_delay(game)
        span = MAX_LEAD * self._rate + self._delay
        self._clock, self._track = past or (
            Clock(self._rate, 0, self._delay),
            TransformHistory(replica.world, span),
        )
        """The history is in the neighbour's own coordinates, so it stays valid when the offset changes."""
        self._track.max_extrapolation = net_config(game).prediction.max_extrapolation * self._rate
        self.offset: Offset = (0.0, 0.0)
        self.open = True
        self.until = math.inf
        """The time at which it stops being shown."""
        self.successor: Feed | None = None
        """A newer feed from the same instance, which will replace this one."""
        self._showing = True
        self._moment = float(feed.tick)
        replica.neighbours.append(feed.receiver)

    def place(self, offset: Offset) -> None:
        self.feed.receiver.offset = self.offset = offset
        self.feed.maps.place(offset)
        if self._showing:
            with self._replica.rules.during("receiving"):
                self.feed.receiver.restore()
            self._show()

    def poll(self, *, expecting_avatar: bool) -> None:
        """Apply new packets.

        While `expecting_avatar`, stop at one that creates an entity: it may be a copy.
        """
        feed = self.feed
        if not self.open:
            return
        ended = feed.fetch()
        try:
            while feed.unread and self.open:
                if feed.unread[0][:1] >= bytes([WELCOME]):
                    if feed.unread.popleft()[0] == GOODBYE:
                        self.hang_up()
                    continue
                packet = feed.read(feed.unread[0])
                if expecting_avatar and feed.receiver.creates(packet.body):
                    return
                feed.unread.popleft()
                self._apply(packet)
                feed.answer()
        except (MalformedError, WireError):
            self.hang_up()
        if ended is not None:
            self.hang_up()

    def _apply(self, packet: Packet) -> None:
        feed, store = self.feed, self._store
        if packet.reset:
            self._clock = Clock(self._rate, 0, self._delay)
            self._track.forget()
            self._moment = packet.tick
        with self._replica.rules.during("receiving"):
            feed.receiver.restore()
            applied = feed.receiver.apply(packet.body)
        feed.has_entities |= not applied.partial
        self._clock.heard(self._seconds() * self._rate, packet.tick)
        moved = topmost(store, feed.receiver.entities & SLOT_MASK)
        move(store, moved, (-self.offset[0], -self.offset[1]))
        self._track.teleport(applied.teleported & SLOT_MASK)
        self._track.record(packet.tick)
        move(store, moved, self.offset)
        scene_of(self._replica.world).last_tick.teleport(applied.teleported & SLOT_MASK)
        feed.after_body(packet)
        self._show()

    def show(self, seconds: float) -> None:
        """Interpolate the neighbour's entities to the client's clock time `seconds`."""
        if self._showing and not self.feed.first:
            now = self._seconds() * self._rate
            self._moment = self._clock.view(0) + self._clock.due(now) - now + seconds * self._rate
            self._show()

    def _show(self) -> None:
        track, slots = self._track, self.feed.receiver.entities & SLOT_MASK
        if track and len(slots) and len(slots := slots[track.known(slots)]):
            columns = self._store.table("transform").columns
            shifts = dict(zip("xy", self.offset, strict=True))
            moved = np.isin(slots, topmost(self._store, slots))
            for name, values in zip(track.fields, track.at(self._moment, slots), strict=True):
                columns[name].data[slots] = values + moved * shifts.get(name, 0.0)

    def update_visibility(self) -> bool:
        """Remove whatever the successor now shows. Returns whether nothing is left to show."""
        if self.successor is not None and self.successor.has_entities:
            self.hang_up()
            self._end_entities()
        replaced = not self._showing and self.successor is not None and self.successor.has_maps
        return replaced or self._seconds() >= self.until

    def hang_up(self) -> None:
        if self.open:
            self.open, self.until = False, min(self.until, self._seconds() + LINGER)
            self.feed.link.close()

    def remove(self) -> None:
        self.hang_up()
        self._end_entities()
        self.feed.maps.clear()

    def _end_entities(self) -> None:
        if self._showing:
            self._showing = False
            self._replica.neighbours.remove(self.feed.receiver)
            with self._replica.rules.during("receiving"):
                self.feed.receiver.clear()
