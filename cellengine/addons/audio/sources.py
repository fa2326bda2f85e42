"""Keeps a voice playing for each entity with a `sound` that can be heard."""

from collections import namedtuple
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.audio import CELL
from cellengine.addons.audio.clock import HIGHEST_PITCH
from cellengine.addons.audio.config import MUSIC, AudioConfig
from cellengine.addons.audio.effects import INAUDIBLE, gains_of
from cellengine.addons.audio.files import SoundFile
from cellengine.addons.audio.library import SoundLibrary
from cellengine.addons.audio.mixer import Mixer, Voice
from cellengine.core.store.buffers import Slots
from cellengine.core.store.store import Store

_Sound = namedtuple("_Sound", "time pitch loop loop_start fade variation priority")
_JUMP, _JUMP_ON_A_CLIENT = 0.25, 1.0
"""A voice follows `sound.time` if that moves by more than so many seconds. A rollback moves it by less."""
_KEEP = 1.25
"""A voice that is playing counts as so much louder, so that two do not take turns."""


class _Source:
    """An entity's voice, with its `time` and `fade` as they last were."""

    __slots__ = ("fade", "time", "voice")

    def __init__(self, voice: Voice) -> None:
        self.voice, self.time, self.fade = voice, 0.0, 0.0


class Sources:
    """A voice runs by the device's clock, so that music never skips when the game is late."""

    def __init__(self, world: Any, mixer: Mixer) -> None:
        self._world, self._mixer = world, mixer
        self._playing: dict[int, _Source] = {}

    def stop(self) -> None:
        """The next update starts each one again, from its `time`."""
        for source in self._playing.values():
            source.voice.stopped = True
        self._playing = {}

    def update(
        self, config: AudioConfig, library: SoundLibrary, seconds: float, *, paused: bool, replaced: bool
    ) -> None:
        """`seconds` of game time have passed. `replaced` is true after a rollback, an edit or a reload."""
        before, self._playing = self._playing, {}
        if len(slots := self._world.store.tables[CELL].slots()):
            for entity, clip, file, bus, sound, left, right, placed in self._audible(
                slots, config, library, before
            ):
                held = sound.pitch == 0 or (paused and config.bus(bus).pauses)
                passed = 0.0 if held else seconds * sound.pitch
                source = before.get(entity)
                if source is not None and source.voice.file.path == file.path:
                    del before[entity]
                    if not self._goes_on(source, file, sound, passed, replaced):
                        source.voice.stopped, source = True, None
                else:
                    source = None
                detune = 1 + sound.variation * ((entity * 0.6180339887) % 1 * 2 - 1)
                rank = bus == MUSIC, sound.priority, not placed, max(left, right)
                loop_start = round(min(sound.loop_start, 1e9) * file.rate)
                loop_start = (loop_start if loop_start < file.frames else 0) if sound.loop else -1
                if source is None:
                    voice, start = Voice(file, bus, rank, 1, left, right), max(sound.time - passed, 0)
                    frame = round(start * detune * file.rate)
                    if sound.loop and frame >= file.frames:
                        frame = loop_start + (frame - loop_start) % (file.frames - loop_start)
                    if start < sound.fade * sound.pitch:
                        voice.level, voice.fade = start / (sound.fade * sound.pitch), 1 / sound.fade
                    if frame >= file.frames or not library.start(self._mixer, clip, voice, frame):
                        continue
                    source = _Source(voice)
                voice, source.time, source.fade = source.voice, sound.time, sound.fade
                voice.bus, voice.left, voice.right, voice.held = bus, left, right, held
                voice.pitch, voice.loop_start = sound.pitch * detune or voice.pitch, loop_start
                voice.rank = (*rank[:3], rank[3] * _KEEP)
                self._playing[entity] = source
        for source in before.values():
            source.voice.fade_out(source.fade)

    def _goes_on(
        self, source: _Source, file: SoundFile, sound: _Sound, passed: float, replaced: bool
    ) -> bool:
        voice, is_replica = source.voice, self._world.is_replica
        if voice.stopped or voice.file.version != file.version:
            return False
        if voice.ended and (sound.time >= file.seconds or (sound.loop and voice.loop_start < 0)):
            return False
        if sound.time < source.time and not (replaced or is_replica):
            return False
        return bool(abs(sound.time - source.time - passed) <= (_JUMP_ON_A_CLIENT if is_replica else _JUMP))

    def _audible(
        self, slots: Slots, config: AudioConfig, library: SoundLibrary, playing: dict[int, _Source]
    ) -> list[tuple[int, str, SoundFile, str, _Sound, float, float, bool]]:
        """As many sounds as there are voices, from the highest rank down."""
        store = self._world.store
        fields = {name: column.readable[slots] for name, column in store.tables[CELL].columns.items()}
        for name, most in (
            ("time", 1e9),
            ("pitch", HIGHEST_PITCH),
            ("fade", 3600),
            ("variation", 1),
            ("loop_start", 1e9),
        ):
            fields[name] = np.fmin(fields[name], most)
        fields["time"][
            (fields["clip"] != fields["playing"]) & (fields["playing"] != store.strings.code(""))
        ] = 0
        entities, buses = store.allocator.ids[slots], store.strings.decode(fields["bus"])
        codes, which = np.unique(fields["clip"], return_inverse=True)
        files = [library.get(clip) for clip in store.strings.decode(codes).tolist()]
        lengths = np.array([file.seconds if file else -1 for file in files])[which]
        gains, placed = gains_of(self._world, config, fields, buses.tolist(), _positions(store, slots))
        on = np.isin(entities, list(playing))
        loudness = gains.max(axis=1) * np.where(on, _KEEP, 1)
        # A silent sound with no place keeps its voice, so that the layers of a piece of music stay in step.
        wanted = (lengths > 0) & (~placed | (loudness > INAUDIBLE))
        rows = np.flatnonzero(wanted & (on | fields["loop"] | (fields["time"] < lengths + _JUMP)))
        ranks = loudness[rows], ~placed[rows], fields["priority"][rows], buses[rows] == MUSIC
        rows = rows[np.lexsort(ranks)[::-1][: self._mixer.limit]]
        return list(
            zip(
                entities[rows].tolist(),
                store.strings.decode(fields["clip"][rows]).tolist(),
                [file for index in which[rows].tolist() if (file := files[index])],
                buses[rows].tolist(),
                map(_Sound, *(fields[name][rows].tolist() for name in _Sound._fields)),
                gains[rows, 0].tolist(),
                gains[rows, 1].tolist(),
                placed[rows].tolist(),
                strict=True,
            )
        )


def _positions(store: Store, slots: Slots) -> NDArray[np.float64]:
    """Rows of x, y and z. They are NaN for an entity with no transform on it or above it."""
    transforms, at = store.tables["transform"], np.full((3, len(slots)), np.nan)
    placed, above = transforms.has(slots), slots
    while (parents := store.hierarchy.parent_slots(above)) is not None and parents[~placed].any():
        above = parents.astype(slots.dtype)
        placed |= transforms.has(above)
    if placed.any():
        found = store.hierarchy.transforms(slots[placed])
        at[:, placed] = found.x, found.y, found.z
    return at
