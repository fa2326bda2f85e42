"""`world.audio`: what menus, settings and scripts do with sound, from outside the world."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from numbers import Real
from typing import Any

import numpy as np

from cellengine.addons.audio import EVENT
from cellengine.addons.audio.config import UI, AudioConfig
from cellengine.addons.audio.frontend import AudioFrontend
from cellengine.core.errors import error, show
from cellengine.core.save.disk import as_path


class Audio:
    """`world.audio`, in a game that lists the plugin. Nothing here is saved, hashed or replayed."""

    def __init__(self, world: Any, config: AudioConfig) -> None:
        self._world, self._config = world, config

    def __repr__(self) -> str:
        return f"<Audio with the buses {', '.join(self.buses)}>"

    @property
    def buses(self) -> tuple[str, ...]:
        """The names master, effects, music and ui, and then those that game.yaml adds."""
        return tuple(self._config.buses)

    def volume(self, bus: str) -> float:
        """The player's volume for a bus, at first 1. Raises CellEngineError in a tick system."""
        self._require_outside("read the player's volume", "Read it in a draw system or a menu.")
        return self._frontend().volumes.get(bus, 1.0)

    def set_volume(self, bus: str, volume: float) -> None:
        """Set the player's volume for a bus, or with "master" for all. It multiplies the one in game.yaml.

        It lasts through loads and reloads. Raises CellEngineError unless it is from 0 to 100.
        """
        if not isinstance(bus, str):
            raise error(f"{show(bus)} is not the name of a bus", 'Give one such as "music".')
        if not isinstance(volume, Real) or not 0 <= float(volume) <= 100:
            raise error(
                f"the volume is {show(volume)}", "Give 0 for silence, 1 for full, or what is between."
            )
        frontend = self._frontend()
        frontend.volumes[bus] = float(volume)
        for playback in frontend.playbacks:
            playback.send()

    def play(self, clip: str, *, bus: str = UI, **fields: float) -> None:
        """Play a clip at once, even while the game is paused. It takes the other fields of `play_sound`.

        With no window and no recording it does nothing. Raises CellEngineError for a field that does not fit,
        and in a tick system.
        """
        self._require_outside("play a sound directly", f'Emit "{EVENT}", which a rollback does not repeat.')
        cell = self._world.store.cells[EVENT]
        given = {
            name: cell.field(name).check(value) for name, value in dict(fields, clip=clip, bus=bus).items()
        }
        row = {
            name: np.array([given.get(name, field.default)])
            for name, field in cell.fields.items()
            if not field.shape and field.type != "json"
        }
        for playback in self._frontend().playbacks:
            playback.play(row)

    def play_music(self, clip: str) -> None:
        """Loop a clip on the bus `music`, paused or not, as for a title screen. "" fades it out.

        The world's own music waits meanwhile. Raises CellEngineError in a tick system.
        """
        self._require_outside("play music directly", 'Give an entity the cell "sound".')
        frontend = self._frontend()
        frontend.music = self._world.store.cells[EVENT].field("clip").check(clip)
        for playback in frontend.playbacks:
            playback.play_music(frontend.music)

    @contextmanager
    def record(self, path: str | os.PathLike[str]) -> Iterator[None]:
        """Write what the ticks inside a `with` sound like, in game time, as 48 kHz 16-bit stereo WAV.

        It needs no sound card. The file is written however the block ends. Raises CellEngineError if it
        cannot be.
        """
        from cellengine.addons.audio.recording import RecordedPlayback

        frontend = self._frontend()
        frontend.playbacks.append(recording := RecordedPlayback(self._world, frontend.volumes, as_path(path)))
        try:
            recording.play_music(frontend.music)
            yield
        finally:
            frontend.playbacks.remove(recording)
            recording.write()

    def _frontend(self) -> AudioFrontend:
        frontend: AudioFrontend = self._world.services.own("player_side").frontend(AudioFrontend)
        return frontend

    def _require_outside(self, what: str, fix: str) -> None:
        if self._world.store.busy and not self._world.store.read_only:
            raise error(f"a tick system cannot {what}", fix)
