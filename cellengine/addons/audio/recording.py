"""Writes what would have been heard to a WAV file, in game time."""

import struct
import tempfile
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from cellengine.addons.audio import RATE
from cellengine.addons.audio.native_mix import LOOK_AHEAD
from cellengine.addons.audio.playback import SoundPlayback
from cellengine.core.errors import error
from cellengine.core.save.backup import warn_of_backup
from cellengine.core.save.disk import write_keeping

_MARK = b"LIST\x18\0\0\0INFOISFT\x0c\0\0\0cellengine\0\0"
"""The last chunk of each file, by which it can be told from a sound of the user's own."""
_MOST_BYTES = 2**32 - 128
_FRAME_BYTES = 4


class RecordedPlayback(SoundPlayback):
    """Each tick adds its own length of 16-bit stereo. `write` makes the file."""

    def __init__(self, world: Any, volumes: Mapping[str, float], path: Path) -> None:
        super().__init__(world, volumes)
        self._path, self._seconds = path, 0.0
        self._samples = tempfile.TemporaryFile()  # noqa: SIM115

    def tick_heard(self) -> None:
        self._seconds += 1 / self._world.game.tick_rate
        frames = round(self._seconds * RATE)
        if frames * _FRAME_BYTES > _MOST_BYTES:
            self._seconds = self.mixer.frames_mixed / RATE
            raise error(
                "a WAV file cannot hold more than 6.2 hours", "Run fewer ticks.", file=str(self._path)
            )
        self._mix(frames - self.mixer.frames_mixed)

    def write(self) -> None:
        """End the recording. Raises CellEngineError if the file cannot be written."""
        self.close()
        with self._samples:
            self._mix(LOOK_AHEAD)  # The limiter is so many frames behind.
            if backup := write_keeping(self._path, self._pieces(), _is_the_users):
                warn_of_backup(self._path, backup, "recording of a run")

    def _mix(self, frames: int) -> None:
        self._samples.write(np.rint(self.mixer.render(frames) * 32768).astype("<i2").tobytes())

    def _pieces(self) -> Iterator[bytes]:
        size = self._samples.tell() - LOOK_AHEAD * _FRAME_BYTES
        yield struct.pack("<4sI4s", b"RIFF", 36 + size + len(_MARK), b"WAVE")
        yield struct.pack("<4sIHHIIHH", b"fmt ", 16, 1, 2, RATE, RATE * _FRAME_BYTES, _FRAME_BYTES, 16)
        yield struct.pack("<4sI", b"data", size)
        self._samples.seek(LOOK_AHEAD * _FRAME_BYTES)
        yield from iter(partial(self._samples.read, 2**20), b"")
        yield _MARK


def _is_the_users(path: Path) -> bool:
    with path.open("rb") as file:
        file.seek(max(path.stat().st_size - len(_MARK), 0))
        return file.read() != _MARK
