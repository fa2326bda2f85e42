"""Reads sound files: a short one into memory, and a long one bit by bit as it plays."""

import mmap
import os
import sys
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import Any

import miniaudio
import numpy as np
from miniaudio import ffi, lib
from numpy.typing import NDArray

from cellengine.addons.audio.truncation import is_cut_short
from cellengine.core.errors import CellEngineError, error

MOST_IN_MEMORY = 500_000
"""A file with more frames than this, about ten seconds, is streamed."""
_PIECE, _MOST_CACHED = 16_384, 2**28
_EXPORT = "Export it again, as WAV, Ogg Vorbis, MP3 or FLAC."


def c_address(pointer: Any) -> int:
    return int(ffi.cast("uintptr_t", pointer))


class SoundDecoder:
    """An open file, which gives stereo frames at the file's own rate. Raises CellEngineError."""

    def __init__(self, path: Path, seek_points: int = 0) -> None:
        self._decoder = ffi.new("ma_decoder *")
        config = lib.ma_decoder_config_init(lib.ma_format_f32, 2, 0)
        # The binding leaves out `seekPointCount`, which is the next field.
        ffi.cast("uint32_t *", ffi.addressof(config, "encodingFormat"))[1] = seek_points
        if sys.platform == "win32":
            failed = lib.ma_decoder_init_file_w(str(path), ffi.addressof(config), self._decoder)
        else:
            failed = lib.ma_decoder_init_file(os.fsencode(path), ffi.addressof(config), self._decoder)
        if failed:
            raise _refusal(path)
        self.address, self.rate = c_address(self._decoder), int(self._decoder.outputSampleRate)
        self.close = weakref.finalize(self, lib.ma_decoder_uninit, self._decoder)
        self.close.atexit = False  # A device may still be reading from it.

    def read(self, frames: int) -> NDArray[np.float32]:
        """The next frames, or as many as there are."""
        samples, got = np.empty((frames, self._decoder.outputChannels), np.float32), ffi.new("ma_uint64 *")
        lib.ma_decoder_read_pcm_frames(self._decoder, ffi.from_buffer(samples), frames, got)
        return samples[: got[0]]

    def seek(self, frame: int) -> None:
        lib.ma_decoder_seek_to_pcm_frame(self._decoder, frame)

    def count_rest(self) -> int:
        """Decode to the end, and return how many frames that was."""
        return sum(iter(lambda: len(self.read(_PIECE)), 0))


class SoundFile:
    """What `assets.read` gives for a sound. `samples` is None if it is streamed. Raises CellEngineError."""

    def __init__(self, path: Path) -> None:
        about, decoder = path.stat(), SoundDecoder(path)
        self.path, self.rate = path, decoder.rate
        self.version = path, about.st_size, about.st_mtime_ns
        """Equal for two readings of a file that has not changed."""
        self.stated_frames = _stated_frames(path)
        self.samples: NDArray[np.float32] | None = None
        if self.stated_frames > MOST_IN_MEMORY:
            self.frames = self.stated_frames
        else:
            samples = decoder.read((self.stated_frames or MOST_IN_MEMORY) + 1)
            self.frames = len(samples) + decoder.count_rest()
            if self.frames == len(samples):
                self.samples = samples.copy()
        decoder.close()
        self.address: int = 0 if self.samples is None else self.samples.ctypes.data
        if not self.frames or not self.rate:
            raise error("the file holds no sound", _EXPORT)

    def __repr__(self) -> str:
        return f"<SoundFile {self.path.name}: {self.seconds:.2f} s at {self.rate} Hz>"

    @property
    def seconds(self) -> float:
        return self.frames / self.rate

    def stream(self) -> SoundDecoder:
        """A decoder for the device's thread, which must wait neither for the disk nor for a seek.

        Raises CellEngineError.
        """
        # Without seek points, a seek in an MP3 decodes all that comes before.
        decoder = SoundDecoder(self.path, seek_points=int(self.seconds) + 1)
        threading.Thread(target=_read_through, args=(self.path,), name="sound reader", daemon=True).start()
        return decoder

    def verify(self) -> None:
        """Decode all of it. Raises CellEngineError if part is missing."""
        if is_cut_short(self.path):
            raise error("the file is cut short", "Copy or export it again.")
        frames = self.frames if self.samples is not None else SoundDecoder(self.path).count_rest()
        if frames < self.stated_frames - self.rate // 20:
            cause = (
                f"only {frames / self.rate:.2f} s of its {self.stated_frames / self.rate:.2f} s can be read"
            )
            raise error(f"the file is damaged or cut short: {cause}", _EXPORT)


def _stated_frames(path: Path) -> int:
    """The length that the file's headers give, whatever its suffix. 0 if they give none."""
    readers = (
        miniaudio.wav_get_info,
        miniaudio.flac_get_info,
        miniaudio.vorbis_get_info,
        miniaudio.mp3_get_info,
    )
    with (
        path.open("rb") as file,
        mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as mapped,
        ffi.from_buffer(mapped) as data,
    ):
        for read in readers:
            with suppress(miniaudio.MiniaudioError, ZeroDivisionError):
                return int(read(data).num_frames)
    return 0


def _read_through(path: Path) -> None:
    """Have the system bring a file into its cache."""
    piece = bytearray(2**18)
    with suppress(OSError), path.open("rb", buffering=0) as file:
        while file.readinto(piece) and file.tell() < _MOST_CACHED:
            pass


def _refusal(path: Path) -> CellEngineError:
    try:
        with path.open("rb") as file:
            opening = file.read(64)
    except OSError as failure:
        return error(f"the file cannot be read: {failure.strerror}")
    if opening.startswith(b"version https://git-lfs"):
        return error("the file is only a Git LFS pointer", "Run git lfs pull.")
    if b"OpusHead" in opening:
        return error("the file is Ogg Opus, not Ogg Vorbis", _EXPORT)
    return error("the file is damaged, or is not a sound" if opening else "the file is empty", _EXPORT)
