"""Keeps a voice playing for each entity with a `sound` that can be heard."""

from typing import Any, NamedTuple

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

_FIELDS = ("clip", "playing", "bus", "volume", "range", "loop", "priority")
_GOLDEN = 0.6180339887
"""Its multiples spread evenly, and give each entity a variation that a load keeps."""
_MOST = {"time": 1e9, "pitch": HIGHEST_PITCH, "fade": 3600, "variation": 1, "loop_start": 1e9}
"""Each of these is kept between 0 and this, whatever a server or an overflow has put there."""
_JUMP, _JUMP_ON_A_CLIENT = 0.25, 1.0
"""A voice follows `sound.time` if that moves by more than so many seconds. A rollback moves it by less."""
_KEEP = 1.25
"""A voice that is playing counts as so much louder, so that two do not take turns."""


class _Row(NamedTuple):
    """An entity's `sound`, with its file and how loud it is in each ear."""

    entity: int
    clip: str
    file: SoundFile
    bus: str
    left: float
    right: float
    placed: bool
    time: float
    pitch: float
    loop: bool
    loop_start: float
    fade: float
    variation: float
    priority: int


class _Source:
    """An entity's voice, with its `time` and `fade` as they last were, and how fast `time` was running."""

    __slots__ = ("fade", "speed", "time", "voice")

    def __init__(self, voice: Voice, speed: float) -> None:
        self.voice, self.speed, self.time, self.fade = voice, speed, 0.0, 0.0


class Sources:
    """A voice runs by the device's clock, so that music never skips when the game is late."""

    def __init__(self, world: Any, mixer: Mixer) -> None:
        self._world, self._mixer = world, mixer
        self._playing: dict[int, _Source] = {}
        self._steady: object = None
        """All but `time` of what the last update read, if every entity had a voice and none had a place."""

    def stop(self) -> None:
        """The next update starts each one again, from its `time`."""
        for source in self._playing.values():
            source.voice.stopped = True
        self._playing, self._steady = {}, None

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
        store, rows, state = self._world.store, list[_Row](), None
        if len(slots := store.tables[CELL].slots()):
            columns, entities = store.tables[CELL].columns, store.allocator.ids[slots]
            fields = {name: columns[name].readable[slots] for name in (*_FIELDS, *_MOST)}
            at = _positions(store, slots)
            if len(slots) <= self._mixer.limit:
                others = (column for name, column in fields.items() if name != "time")
                contents = [each.tobytes() for each in (entities, np.isnan(at), *others)]
                state = paused, no_music, store.strings, contents
                if (
                    state == self._steady
                    and not replaced
                    and self._carry_on(entities, fields["time"], seconds)
                ):
                    return
            rows = self._audible(entities, fields, at, config, library)
        before, self._playing = self._playing, {}
        for row in rows:
            source = before.get(row.entity)
            source = before.pop(row.entity) if source and source.voice.file.path == row.file.path else None
            held = (
                row.pitch == 0 or (paused and config.bus(row.bus).pauses) or (no_music and row.bus == MUSIC)
            )
            if source := self._follow(row, source, library, seconds, held=held, replaced=replaced):
                self._playing[row.entity] = source
        for source in before.values():
            source.voice.fade_out(source.fade)
        steady = len(self._playing) == len(slots) and not any(row.placed for row in rows)
        self._steady = state if steady else None

    def _carry_on(self, entities: NDArray[Any], times: NDArray[Any], seconds: float) -> bool:
        """Only time has passed, as it does for music in nearly every tick. False if a voice needs more."""
        sources = [
            (self._playing[each], time) for each, time in zip(entities.tolist(), times.tolist(), strict=True)
        ]
        for source, time in sources:
            if (
                source.voice.stopped
                or source.voice.ended
                or self._jumped(source, time, seconds, replaced=False)
            ):
                return False
        for source, time in sources:
            source.time = time
        return True

    def _jumped(self, source: _Source, time: float, seconds: float, *, replaced: bool) -> bool:
        is_replica = self._world.is_replica
        if time < source.time and not (replaced or is_replica):
            return True
        drift = time - source.time - seconds * source.speed
        return not abs(drift) <= (_JUMP_ON_A_CLIENT if is_replica else _JUMP)

    def _follow(
        self,
        row: _Row,
        source: _Source | None,
        library: SoundLibrary,
        seconds: float,
        *,
        held: bool,
        replaced: bool,
    ) -> _Source | None:
        """Bring an entity's voice up to date, or start one. None if it is over, or gets no voice."""
        file, speed = row.file, 0.0 if held else row.pitch
        detune = 1 + row.variation * ((row.entity * _GOLDEN) % 1 * 2 - 1)
        rank = row.bus == MUSIC, row.priority, not row.placed, max(row.left, row.right)
        loop_start = round(row.loop_start * file.rate)
        loop_start = (loop_start if loop_start < file.frames else 0) if row.loop else -1
        if source is not None:
            voice, source.speed = source.voice, speed
            outdated = voice.file.version != file.version or (
                voice.ended and loop_start > voice.loop_start == -1
            )
            if outdated or voice.stopped or self._jumped(source, row.time, seconds, replaced=replaced):
                voice.stopped, source = True, None
            elif voice.ended and not row.loop and row.time * min(detune, 1) >= file.seconds + _JUMP:
                return None
        if source is None:
            source = _Source(Voice(file, row.bus, rank, 1, row.left, row.right), speed)
            start, fade = max(row.time - seconds * speed, 0), row.fade * row.pitch
            frame = round(start * detune * file.rate)
            if row.loop and frame >= file.frames:
                frame = loop_start + (frame - loop_start) % (file.frames - loop_start)
            if start < fade:
                source.voice.level, source.voice.fade = start / fade, 1 / row.fade
            if frame >= file.frames or not library.start(self._mixer, row.clip, source.voice, frame):
                return None
        voice, source.time, source.fade = source.voice, row.time, row.fade
        voice.bus, voice.left, voice.right, voice.held = row.bus, row.left, row.right, held
        voice.pitch, voice.loop_start = row.pitch * detune or voice.pitch, loop_start
        voice.rank = (*rank[:3], rank[3] * _KEEP)
        return source

    def _audible(
        self,
        entities: NDArray[Any],
        fields: dict[str, NDArray[Any]],
        at: NDArray[np.float64],
        config: AudioConfig,
        library: SoundLibrary,
    ) -> list[_Row]:
        """As many sounds as there are voices, from the highest rank down."""
        strings = self._world.store.strings
        for name, most in _MOST.items():
            fields[name] = np.fmax(np.fmin(fields[name], most), 0)
        changed = (fields["clip"] != fields["playing"]) & (fields["playing"] != strings.code(""))
        fields["time"][changed] = 0
        codes, which = np.unique(fields["clip"], return_inverse=True)
        files = [library.get(clip) for clip in strings.decode(codes).tolist()]
        lengths = np.array([file.seconds if file else -1 for file in files])[which]
        buses = strings.decode(fields["bus"])
        gains, placed = gains_of(self._world, config, fields, buses.tolist(), at)
        on = np.isin(entities, list(self._playing))
        loudness = np.maximum(*gains.T) * np.where(on, _KEEP, 1)
        # A silent sound with no place keeps its voice, so that the layers of a piece of music stay in step.
        wanted = (lengths > 0) & (~placed | (loudness > INAUDIBLE))
        rows = np.flatnonzero(wanted & (on | fields["loop"] | (fields["time"] < lengths + _JUMP)))
        ranks = loudness[rows], ~placed[rows], fields["priority"][rows], buses[rows] == MUSIC
        rows = rows[np.lexsort(ranks)[::-1][: self._mixer.limit]]
        chosen = {name: column[rows] for name, column in fields.items()} | {
            "entity": entities[rows],
            "clip": strings.decode(fields["clip"][rows]),
            "file": np.array(files, object)[which[rows]],
            "bus": buses[rows],
            "left": gains[rows, 0],
            "right": gains[rows, 1],
            "placed": placed[rows],
        }
        return list(map(_Row, *(chosen[name].tolist() for name in _Row._fields)))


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
