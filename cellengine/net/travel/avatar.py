"""Keeps a player's avatar on screen, as the same entity, while it is between two servers."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.draw.plugin import scene_of
from cellengine.net.replication.receiver import Offset, Receiver
from cellengine.net.travel.placing import move
from cellengine.standard.api import World

_NOBODY: Ids = np.zeros(0, np.int64)
_WALKS_ON = 1.0
"""For how many seconds an avatar is still predicted at a seam, with no server to confirm it."""
_SHORTEST_GLIDE, _LONGEST_GLIDE = 0.2, 3.0


class TravellingAvatar:
    """The client's avatar during a transfer.

    Cameras and client systems hold the avatar's id, so the next server's avatar is written over the same
    entity. At a seam it keeps walking meanwhile, and gets ahead of where the next server puts it. It then
    gives up that lead more slowly than it gained it, so a walking player never appears to step back.
    """

    def __init__(self, world: World, clock: Callable[[], float]) -> None:
        self._world, self._clock = world, clock
        self.avatar = 0
        self.expected = False
        """Whether another server will take the avatar, so that its removal from this one is not a death."""
        self._family = _NOBODY
        """The avatar and its replicated descendants, while they are in transit."""
        self._from: Receiver | None = None
        self._seam = self._loose = self._landing = False
        self._departed_at = self._landed_at = self._glide_seconds = 0.0
        self._shown, self._lead = np.zeros(2), np.zeros(2)

    @property
    def in_transit(self) -> bool:
        return self._from is not None

    @property
    def released(self) -> bool:
        """Whether the previous server has removed the avatar."""
        return self._loose or not self.in_transit

    def depart(self, receiver: Receiver, *, seam: bool, late: float = 0.0) -> None:
        """Start keeping the avatar. `late` is how many seconds its prediction is ahead of the server."""
        world = self._world
        if self.in_transit or not world.alive(self.avatar):
            return
        family = world.store.allocator.ids[world.store.hierarchy.descendants(self._slots)]
        receiver.spared = self._family = np.intersect1d(family, receiver.entities)
        self._from, self._seam, self._loose = receiver, seam, False
        self._departed_at = self._clock() - late

    def check_released(self) -> None:
        """Call after each packet from the previous server, and after leaving that server."""
        if self._from is not None and not self._loose and self.avatar not in self._from.entities:
            self._loose = True
            self._put(self._shown)

    def adoption(self, net_id: int | None) -> tuple[int, int] | None:
        """The value for `Receiver.adoption`, given the avatar's network id in a packet."""
        return (
            (net_id, self.avatar) if net_id and self.in_transit and self._world.alive(self.avatar) else None
        )

    def arrive(self, avatar: int) -> None:
        """End the transit: the server has said which entity is the avatar."""
        self.expected = False
        if self._from is not None:
            self._landing = avatar == self.avatar
            self._from.spared, self._from, self._loose = _NOBODY, None, False
            # A client cannot despawn replicated entities, so this removes only the replaced ones.
            self._world.despawn(self._family)
        if avatar != self.avatar:
            self._glide_seconds = 0
        self.avatar = avatar

    def cancel_departure(self) -> None:
        """Cancel the transfer. If the server has removed the avatar, its next packet brings it back."""
        self.expected = False
        if not self._loose:
            self.arrive(self.avatar)
            self._landing = False

    def jump(self) -> None:
        """Note that the avatar is going through a portal, and not across a seam."""
        self._seam = False

    def shift(self, by: Offset) -> None:
        self._shown = self._shown + by

    def show(self, seconds: float) -> None:
        """Adjust the avatar's displayed position for clock time `seconds`, after the world's
        is in the store.
        """
        if not self._world.has(self.avatar, "transform"):
            self._landing = False
            return
        cell = self._world.get(self.avatar, "transform")
        place = np.array([cell.x, cell.y], np.float64)
        if self._landing:
            self._start_glide(place, seconds)
        if self._loose:
            if not (self._seam and seconds < self._departed_at + _WALKS_ON):
                self._put(place := self._shown)
        elif (left := self._landed_at + self._glide_seconds - seconds) > 0 and self._glide_seconds:
            # A new connection first runs ticks that are past, which must not be seen.
            if seconds <= self._landed_at:
                self._lead = self._shown - place
            self._put(place := place + self._lead * min(left / self._glide_seconds, 1))
        self._shown = place

    def _start_glide(self, place: NDArray[np.float64], seconds: float) -> None:
        world, self._landing, self._landed_at, self._glide_seconds = self._world, False, seconds, 0.0
        if self._seam:
            waited = self._clock() - self._departed_at
            self._glide_seconds = min(max(2 * waited, _SHORTEST_GLIDE), _LONGEST_GLIDE)
            return
        # A camera that trails it would otherwise sweep across the new map.
        cameras = world.query("transform", "camera", optional=["node"])
        following = cameras.ids[(cameras.camera.follow == self.avatar) & (cameras.node.parent == 0)]
        move(world.store, following & SLOT_MASK, tuple(place - self._shown))
        scene_of(world).last_tick.forget()

    @property
    def _slots(self) -> Ids:
        return np.array([self.avatar & SLOT_MASK])

    def _put(self, place: NDArray[np.float64]) -> None:
        if self._world.has(self.avatar, "transform"):
            for name, value in zip("xy", place, strict=True):
                self._world.store.table("transform").columns[name].data[self._slots] = value
