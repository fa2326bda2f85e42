"""Remembers the shakes that have not died away. Like a sound, a shake is no part of the simulation."""

from typing import NamedTuple

import numpy as np

from cellengine.core.hooks import Hooks
from cellengine.core.store.event_bus import Inbox
from cellengine.core.world.world import BaseWorld

_MOST_KEPT = 64
_FARTHEST = 10_000


class Shake(NamedTuple):
    strength: float
    seconds: float
    camera: int
    tick: int


class Shakes(Hooks):
    def __init__(self, world: BaseWorld) -> None:
        self._world = world
        self._inbox = world.store.event_bus.open(Inbox(world.store.cells["shake"], "the shakes"))
        self.shakes: list[Shake] = []

    def strengths(self, seconds: float) -> dict[int, float]:
        """At a moment of game time, the strongest shake of each camera. The key 0 is for all of them."""
        found: dict[int, float] = {}
        for shake in self.shakes:
            if strength := self._left(shake, seconds):
                found[shake.camera] = max(strength, found.get(shake.camera, 0))
        return found

    def _left(self, shake: Shake, now: float) -> float:
        age = now - shake.tick / self._world.game.tick_rate
        return shake.strength * (1 - age / shake.seconds) ** 2 if 0 <= age < shake.seconds else 0.0

    def after_systems(self) -> None:
        if not self._inbox.count:
            return
        tick, columns = self._world.tick, self._inbox.peek().columns
        self._inbox.replace(None)
        strength = np.minimum(np.nan_to_num(columns["strength"]), _FARTHEST)
        rows = np.argsort(-strength, kind="stable")[:_MOST_KEPT]
        fields = (each[rows].tolist() for each in (strength, columns["seconds"], columns["camera"]))
        shakes = {*self.shakes, *(Shake(a, b, c, tick) for a, b, c in zip(*fields, strict=True))}
        left = {shake: self._left(shake, tick / self._world.game.tick_rate) for shake in shakes}
        self.shakes = sorted(filter(left.get, shakes), key=left.__getitem__)[-_MOST_KEPT:]

    def after_replace(self) -> None:
        """The ticks that a rollback has undone will start their shakes again, if they still do."""
        if not self._world.is_replica:
            self._inbox.replace(None)
            self.shakes = [shake for shake in self.shakes if shake.tick < self._world.tick]
