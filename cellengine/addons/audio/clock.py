"""The only part of sound that is in the world's state: how far each entity's clip has played."""

import numpy as np

from cellengine.addons.audio import CELL, EVENT
from cellengine.addons.audio.config import AudioConfig
from cellengine.compiler.native.declared import f32_1d, f64_1d, i64_1d, u32_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.hooks import Hooks
from cellengine.core.store.event_bus import EventBatch, Inbox
from cellengine.core.world.world import BaseWorld

HIGHEST_PITCH = 64.0
_NO_CODES = np.zeros(0, np.int64)


class SoundClock(Hooks):
    """Counts `sound.time` in game time. It needs no file and no device, so every run counts alike."""

    def __init__(self, world: BaseWorld, config: AudioConfig) -> None:
        self._world, self._config = world, config
        self._early = world.store.event_bus.open(Inbox(world.store.cells[EVENT], "the audio plugin"))
        """What is played up to the first tick, which may be before anything listens."""
        self.opening = Inbox(world.store.cells[EVENT], "the audio plugin")
        """What the world played as it last started. A reset may restore that start, and not run it."""
        self._ticks = 0

    def take_early(self) -> EventBatch:
        """The events of a world that has only just begun, for the first that asks."""
        batch = self._early.peek()
        self._early.replace(None)
        self._world.store.event_bus.close(self._early)
        return batch

    def before_start(self) -> None:
        self.after_start()  # The last start may have failed.
        self._world.store.event_bus.open(self.opening).replace(None)

    def after_start(self) -> None:
        self._world.store.event_bus.close(self.opening)

    def after_systems(self) -> None:
        store, self._ticks = self._world.store, self._ticks + 1
        if self._ticks == 2:
            self.take_early()
        if not len(slots := (table := store.tables[CELL]).holders().slots):
            return
        columns, codes, going_on = table.columns, store.strings.codes, _NO_CODES
        if paused := self._config.in_pause_state(self._world):
            buses = self._config.buses
            going_on = np.array([codes.get(name, -1) for name in buses if not buses[name].pauses], np.int64)
        clip, playing = columns["clip"].readable, columns["playing"].readable
        given = clip, playing, columns["bus"].readable, columns["pitch"].readable, columns["time"].data
        if _count(slots, *given, store.strings.code(""), paused, going_on, float(self._world.game.tick_rate)):
            columns["playing"].put(slots, clip[slots])


@kernel
def _count(
    slots: i64_1d,
    clip: u32_1d,
    playing: u32_1d,
    bus: u32_1d,
    pitch: f32_1d,
    time: f64_1d,
    empty: int,
    paused: bool,
    going_on: i64_1d,
    tick_rate: float,
) -> bool:
    """Add a tick to the times, in a pause only on the buses `going_on`. Returns whether any clip is new."""
    changed = False
    for slot in slots:
        if clip[slot] != playing[slot]:
            changed = True
            if playing[slot] != empty:
                time[slot] = 0
        runs = not paused
        for each in going_on:
            runs |= bus[slot] == each
        if runs and clip[slot] != empty:
            time[slot] += (float(pitch[slot]) if pitch[slot] < HIGHEST_PITCH else HIGHEST_PITCH) / tick_rate
    return changed
