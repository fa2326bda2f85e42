"""The only part of sound that is in the world's state: how far each entity's clip has played."""

import numpy as np

from cellengine.addons.audio import CELL, EVENT
from cellengine.addons.audio.config import AudioConfig
from cellengine.core.hooks import Hooks
from cellengine.core.store.event_bus import EventBatch, Inbox
from cellengine.core.world.world import BaseWorld

HIGHEST_PITCH = 64.0


class SoundClock(Hooks):
    """Counts `sound.time` in game time. It needs no file and no device, so every run counts alike."""

    def __init__(self, world: BaseWorld, config: AudioConfig) -> None:
        self._world, self._config = world, config
        self._early = world.store.event_bus.open(Inbox(world.store.cells[EVENT], "the audio plugin"))
        """What is played up to the first tick, which may be before anything listens."""
        self._ticks = 0

    def take_early(self) -> EventBatch:
        """The events of a world that has only just begun, for the first that asks."""
        batch = self._early.peek()
        self._early.replace(None)
        self._world.store.event_bus.close(self._early)
        return batch

    def after_systems(self) -> None:
        store, self._ticks = self._world.store, self._ticks + 1
        if self._ticks == 2:
            self.take_early()
        if not len(slots := (table := store.tables[CELL]).slots()):
            return
        columns, empty = table.columns, store.strings.code("")
        clip, playing, time, pitch = (
            columns[n].readable[slots] for n in ("clip", "playing", "time", "pitch")
        )
        if (changed := clip != playing).any():
            time[changed & (playing != empty)] = 0
            columns["playing"].put(slots, clip)
        runs = clip != empty
        if self._config.in_pause_state(self._world):
            going_on = [name for name, bus in self._config.buses.items() if not bus.pauses]
            runs &= np.isin(store.strings.decode(columns["bus"].readable[slots]), going_on)
        speed = np.fmin(pitch, HIGHEST_PITCH, dtype=np.float64) * runs
        columns["time"].put(slots, time + speed / self._world.game.tick_rate)
