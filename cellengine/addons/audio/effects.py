"""Turns `play_sound` events into voices, and a crowd of them into a few."""

import random
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.audio.clock import HIGHEST_PITCH
from cellengine.addons.audio.config import MUSIC, AudioConfig
from cellengine.addons.audio.library import SoundLibrary
from cellengine.addons.audio.listener import INAUDIBLE, NO_LISTENERS, ear_gains, listeners_of
from cellengine.addons.audio.mixer import Mixer, Voice

_MOST_OF_A_CLIP = 8
"""How many pitches of one clip may start together."""
_CROWD_GAIN = 2.0
"""How many times louder than its loudest member a crowd of one clip may be."""


class Effects:
    def __init__(self, world: Any, mixer: Mixer) -> None:
        self._world, self._mixer = world, mixer
        self._random = random.Random(0)
        """Not one of the world's streams, and yet the same in every recording."""

    def play(
        self, fields: Mapping[str, NDArray[Any]], config: AudioConfig, library: SoundLibrary
    ) -> list[Voice]:
        """Start voices for rows of `play_sound`'s fields.

        Rows that differ only in volume and place are one voice, with the sum of their power.
        """
        clips, buses = fields["clip"].tolist(), fields["bus"].tolist()
        gains = self._gains(fields, buses, config)
        loudness, priorities, pitches = np.maximum(*gains.T), fields["priority"], fields["pitch"].tolist()
        order = np.lexsort((-loudness, -priorities.astype(np.int64)))
        crowds: dict[tuple[str, str], dict[float, list[int]]] = {}
        for row in order[(loudness[order] > INAUDIBLE) & (fields["pitch"][order] > 0)].tolist():
            crowds.setdefault((clips[row], buses[row]), {}).setdefault(pitches[row], []).append(row)
        started: list[Voice] = []
        for (clip, bus), by_pitch in crowds.items():
            if len(started) >= self._mixer.limit or (file := library.get(clip)) is None:
                continue
            for pitch, rows in list(by_pitch.items())[:_MOST_OF_A_CLIP]:
                first, sides = rows[0], np.sqrt(np.square(gains[rows]).sum(axis=0))
                left, right = (sides * min(_CROWD_GAIN * loudness[rows].max() / sides.max(), 1)).tolist()
                varied = pitch * (1 + float(fields["variation"][first]) * self._random.uniform(-1, 1))
                rank = bus == MUSIC, int(priorities[first]), False, max(left, right)
                voice = Voice(
                    file, bus, rank, min(max(1 / HIGHEST_PITCH, varied), HIGHEST_PITCH), left, right
                )
                if library.start(self._mixer, clip, voice):
                    started.append(voice)
        return started

    def _gains(self, fields: Mapping[str, NDArray[Any]], buses: list[str], config: AudioConfig) -> Any:
        sounds = np.array([fields[name] for name in ("x", "y", "z", "range", "volume")], np.float64)
        placed = ~np.isnan(sounds[:2]).all(axis=0) & (sounds[3] > 0)
        if unplaced := {bus for bus in set(buses) if not config.bus(bus).placed}:
            placed &= [bus not in unplaced for bus in buses]
        return ear_gains(listeners_of(self._world) if placed.any() else NO_LISTENERS, sounds, placed)
