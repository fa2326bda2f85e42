"""Plays a world through the sound card."""

import time
from collections.abc import Mapping
from typing import Any

from cellengine.addons.audio.device import SoundDevice
from cellengine.addons.audio.playback import SoundPlayback
from cellengine.compiler.native.function import warm_up

_DRAIN = 0.06
"""The seconds in which voices that were stopped fade, and pass through the device's buffer."""


class LivePlayback(SoundPlayback):
    def __init__(self, world: Any, volumes: Mapping[str, float]) -> None:
        super().__init__(world, volumes)
        self._library.read_ahead()
        warm_up("cellengine.addons.audio")
        self._device = SoundDevice(self.mixer)

    @property
    def audible(self) -> bool:
        return self._device.live

    @property
    def time_stands_still(self) -> bool:
        return bool(self._world.services.own("player_side").paused)

    def game_changed(self) -> None:
        self._library.read_ahead()

    def close(self) -> None:
        super().close()
        if self.audible and self.mixer.voices:
            for voice in self.mixer.voices.values():
                voice.stopped = True
            self.send()
            time.sleep(_DRAIN)
        self._device.close()
