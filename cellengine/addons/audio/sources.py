"""Keeps a voice playing for each entity with a `sound` that can be heard."""

from typing import Any, NamedTuple

import numpy as np

from cellengine.addons.audio import CELL
from cellengine.addons.audio import source_kernels as kernels
from cellengine.addons.audio.config import MUSIC, AudioConfig
from cellengine.addons.audio.library import SoundLibrary
from cellengine.addons.audio.listener import NO_LISTENERS, listeners_of
from cellengine.addons.audio.mixer import Mixer, Voice
from cellengine.addons.audio.source_kernels import JUMP, KEEP, Names, SoundColumns

_GOLDEN = 0.6180339887
"""Its multiples spread evenly, and give each entity a variation that a load keeps."""
_JUMP_ON_A_CLIENT = 1.0
_NO_NAMES = Names(np.zeros(0), np.zeros(0, np.uint8), 0)


class _SoundRow(NamedTuple):
    """An entity's `sound`, as `choose` gives it. From `clip` on, it seldom changes."""

    left: float
    right: float
    time: float
    clip: float
    bus: float
    flags: float
    pitch: float
    loop: float
    loop_start: float
    fade: float
    variation: float
    priority: float


class _EntityVoice:
    """An entity's voice, with its `time` and `fade` as they last were, and how fast `time` was running."""

    __slots__ = ("fade", "settled", "speed", "time", "voice")

    def __init__(self, voice: Voice, speed: float) -> None:
        self.voice, self.speed, self.time, self.fade = voice, speed, 0.0, 0.0
        self.settled: list[float] = []
        """The part of its last row that seldom changes."""


class Sources:
    """A voice runs by the device's clock, so that music never skips when the game is late."""

    def __init__(self, world: Any, mixer: Mixer) -> None:
        self._world, self._mixer = world, mixer
        self._playing: dict[int, _EntityVoice] = {}
        self._entities = np.zeros(mixer.most_voices, np.int64)
        self._rows = np.zeros((mixer.most_voices, kernels.ROW_LENGTH))
        self._names = _NO_NAMES
        self._names_from: tuple[object, object] = None, None
        """The table of texts and the library for which `_names` holds."""

    def stop(self) -> None:
        """The next update starts each one again, from its `time`."""
        for source in self._playing.values():
            source.voice.stopped = True
        self._playing = {}

    def update(
        self,
        config: AudioConfig,
        library: SoundLibrary,
        seconds: float,
        *,
        paused: bool,
        no_music: bool,
        replaced: bool,
    ) -> None:
        """`seconds` of game time have passed. `replaced` is true after a rollback, an edit or a reload."""
        if renamed := (names_from := (self._world.store.strings, library)) != self._names_from:
            self._names, self._names_from = _NO_NAMES, names_from
        count = self._choose(config, library, kernels.PAUSES * paused | kernels.IS_MUSIC * no_music)
        before, playing = self._playing, {}
        for entity, row in zip(self._entities[:count].tolist(), self._rows[:count].tolist(), strict=True):
            source = before.pop(entity, None)
            if (
                source is None
                or row[3:] != source.settled
                or replaced
                or renamed
                or source.voice.stopped
                or source.voice.ended
                or self._jumped(source, row[2], seconds, replaced=False)
            ):
                source = self._follow(entity, _SoundRow(*row), source, library, seconds, replaced=replaced)
                if source is None:
                    continue
                source.settled = row[3:]
            playing[entity], voice = source, source.voice
            voice.left, voice.right, source.time = row[:3]
            voice.rank = (*voice.rank[:3], max(row[0], row[1]) * KEEP)
        for source in before.values():
            source.voice.fade_out(source.fade)
        self._playing = playing

    def _choose(self, config: AudioConfig, library: SoundLibrary, holding: int) -> int:
        """Fill `_entities` and `_rows`, and return how many sounds they hold."""
        store, listeners, voiced = self._world.store, NO_LISTENERS, len(self._playing)
        if not len(slots := (table := store.tables[CELL]).holders().slots):
            return 0
        self._entities[:voiced] = list(self._playing)
        sound = SoundColumns._make([table.columns[name].readable for name in SoundColumns._fields])
        while True:
            given = sound, slots, store.allocator.ids, store.hierarchy.tree(), listeners, self._names, holding
            count = kernels.choose(*given, self._entities, voiced, self._rows[: self._mixer.limit])
            if count == kernels.NO_LISTENER:
                listeners = listeners_of(self._world)
            elif count == kernels.NEW_NAME:
                self._look_up(np.unique(sound.clip[slots]), np.unique(sound.bus[slots]), config, library)
            else:
                return count

    def _look_up(self, clips: Any, buses: Any, config: AudioConfig, library: SoundLibrary) -> None:
        strings, names = self._world.store.strings, self._names
        if len(names.buses) < len(strings.texts):
            size = 2 * len(strings.texts)
            self._names = names = Names(np.zeros(size), np.zeros(size, np.uint8), strings.code(""))
        for code in clips.tolist():
            names.lengths[code] = file.seconds if (file := library.get(strings.texts[code])) else -1
        for code in buses.tolist():
            bus, is_music = config.bus(strings.texts[code]), strings.texts[code] == MUSIC
            flags = kernels.PLACED * bus.placed | kernels.PAUSES * bus.pauses | kernels.IS_MUSIC * is_music
            names.buses[code] = kernels.KNOWN | flags

    def _jumped(self, source: _EntityVoice, time: float, seconds: float, *, replaced: bool) -> bool:
        is_replica = self._world.is_replica
        if time < source.time and not (replaced or is_replica):
            return True
        drift = time - source.time - seconds * source.speed
        return not abs(drift) <= (_JUMP_ON_A_CLIENT if is_replica else JUMP)

    def _follow(
        self,
        entity: int,
        row: _SoundRow,
        source: _EntityVoice | None,
        library: SoundLibrary,
        seconds: float,
        *,
        replaced: bool,
    ) -> _EntityVoice | None:
        """Bring an entity's voice up to date, or start one. None if it is over, or gets no voice."""
        texts, held = self._world.store.strings.texts, bool(int(row.flags) & kernels.HELD)
        clip, bus, speed = texts[int(row.clip)], texts[int(row.bus)], 0.0 if held else row.pitch
        file = library.get(clip)
        if source is not None and (file is None or source.voice.file.path != file.path):
            source.voice.fade_out(source.fade)
            source = None
        if file is None:  # It has been lost since it was looked up.
            self._names = _NO_NAMES
            return None
        detune = 1 + row.variation * ((entity * _GOLDEN) % 1 * 2 - 1)
        rank = bus == MUSIC, int(row.priority), not int(row.flags) & kernels.PLACED, max(row.left, row.right)
        loop_start = round(row.loop_start * file.rate)
        loop_start = (loop_start if loop_start < file.frames else 0) if row.loop else -1
        if source is not None:
            voice, source.speed = source.voice, speed
            outdated = voice.file.version != file.version or (
                voice.ended and loop_start > voice.loop_start == -1
            )
            if outdated or voice.stopped or self._jumped(source, row.time, seconds, replaced=replaced):
                voice.stopped, source = True, None
            elif voice.ended and not row.loop and row.time * min(detune, 1) >= file.seconds + JUMP:
                return None
        if source is None:
            source = _EntityVoice(Voice(file, bus, rank, 1, row.left, row.right), speed)
            start, fade = max(row.time - seconds * speed, 0), row.fade * row.pitch
            frame = round(start * detune * file.rate)
            if row.loop and frame >= file.frames:
                frame = loop_start + (frame - loop_start) % (file.frames - loop_start)
            if start < fade:
                source.voice.level, source.voice.fade = start / fade, 1 / row.fade
            if frame >= file.frames or not library.start(self._mixer, clip, source.voice, frame):
                return None
        voice, source.fade = source.voice, row.fade
        voice.bus, voice.rank, voice.held = bus, rank, held
        voice.pitch, voice.loop_start = row.pitch * detune or voice.pitch, loop_start
        return source
