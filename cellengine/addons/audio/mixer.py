"""Python's side of the mixer: its memory, its voices, and the orders that they are sent as."""

import ctypes
import math
import struct
import weakref
from collections.abc import Callable
from functools import cache, lru_cache
from typing import Any

import numpy as np
from miniaudio import ffi, lib
from numpy.typing import NDArray

from cellengine.addons.audio import RATE
from cellengine.addons.audio import native_mix as native
from cellengine.addons.audio.files import SoundDecoder, SoundFile, c_address
from cellengine.compiler.native.c_code import c_addresses

Rank = tuple[bool, int, bool, float]
"""Whether it is music, its priority, whether it is an entity's that has no place, and how loud it is."""

_WORD = ctypes.c_void_p
_new_lock = ctypes.PYFUNCTYPE(_WORD)(("PyThread_allocate_lock", ctypes.pythonapi))
_free_lock = ctypes.PYFUNCTYPE(None, _WORD)(("PyThread_free_lock", ctypes.pythonapi))
_acquire = ctypes.PYFUNCTYPE(ctypes.c_int, _WORD, ctypes.c_int)(("PyThread_acquire_lock", ctypes.pythonapi))
_release = ctypes.PYFUNCTYPE(None, _WORD)(("PyThread_release_lock", ctypes.pythonapi))
_FILTERS_PER_OCTAVE = 4
_ORDER = struct.Struct(f"{native.STEP}q{native.ORDER_WORDS - native.STEP}d")


def native_code() -> dict[str, int]:
    """The addresses of the mixer's functions, which are compiled or loaded at the first call."""
    return c_addresses(native.mix, native.device_callback, native.ignore_message)


@cache
def _filter(band: int) -> tuple[NDArray[np.float32], int, int]:
    """A windowed sinc for steps up to 2 ** (band / 4), with its address and its number of groups."""
    step = 2 ** (band / _FILTERS_PER_OCTAVE)
    groups = min(round(step), native.MOST_GROUPS)
    half = groups * native.TAPS // 2
    distances = np.arange(1 - half, half + 1) - np.linspace(0, 1, native.PHASES + 1)[:, None]
    weights = np.sinc(distances * 0.9 / step) * np.i0(8 * np.sqrt(1 - (distances / half) ** 2))
    table = (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)
    return table, table.ctypes.data, groups


@lru_cache(1024)
def _resampling(step: float) -> tuple[float, int, int]:
    """The step that the mixer can take, with its filter's address and number of groups."""
    step = min(step, native.MOST_STEP)
    return step, *_filter(math.ceil(math.log2(step) * _FILTERS_PER_OCTAVE) if step > 1 else 0)[1:]


class Voice:
    """A sound that is playing. What is written to it is heard after the next `Mixer.send`."""

    def __init__(
        self, file: SoundFile, bus: str, rank: Rank, pitch: float, left: float, right: float
    ) -> None:
        self.file, self.bus, self.rank, self.pitch, self.left, self.right = (
            file,
            bus,
            rank,
            pitch,
            left,
            right,
        )
        self.loop_start = -1
        """The frame to which it goes back, or -1."""
        self.level, self.fade = 1.0, 0.0
        """How far it has faded in as it starts, and how much that changes in a second."""
        self.held = self.stopped = self.ended = False
        self.serial = self.first_frame = 0
        self.decoder: SoundDecoder | None = None

    def fade_out(self, seconds: float) -> None:
        """End it over this time. Until then, it is the first to give way."""
        self.rank = (False, -(1 << 16), False, 0.0)
        if seconds * RATE > native.RAMP and not self.held:
            self.fade = -1 / seconds
        else:
            self.stopped = True


class Mixer:
    """Mixes up to `limit` voices. Either a device calls it by `address`, or `render` does."""

    def __init__(self, limit: int) -> None:
        self.limit = self.most_voices = limit
        self.voices: dict[int, Voice] = {}
        """By slot. One stays, with its file and decoder, until the native code has said that it is done."""
        slots = 2 * limit + 8  # A voice that gives way needs its slot for a few milliseconds more.
        self._free, self._serial = list(range(slots)), 0
        self._orders, self._ended = np.zeros((slots, native.ORDER_WORDS), np.int64), np.zeros(slots, np.int64)
        self._lock = _new_lock()
        weakref.finalize(self, _free_lock, self._lock).atexit = False
        self._arrays: dict[int, NDArray[Any]] = {
            native.SENT_ORDERS: self._orders.copy(),
            native.ORDERS: self._orders.copy(),
            native.SENT_ENDED: self._ended.copy(),
            native.ENDED: self._ended.copy(),
            native.VOICES: np.zeros((slots, native.VOICE_WORDS), np.int64),
            native.WINDOWS: np.zeros((slots, native.WINDOW, 2), np.float32),
            native.DELAY: np.tile([0.0, 0.0, 1.0], native.LOOK_AHEAD),
        }
        self._words = words = np.zeros(native.MIXER_WORDS, np.int64)
        for word, array in self._arrays.items():
            words[word] = array.ctypes.data
        words[native.SLOTS], words[native.LOCK] = slots, self._lock
        for word, function in (native.TRY_LOCK, _acquire), (native.UNLOCK, _release):
            words[word] = ctypes.cast(function, _WORD).value or 0
        words[native.READ_FRAMES] = c_address(ffi.addressof(lib, "ma_decoder_read_pcm_frames"))
        words[native.SEEK_FRAME] = c_address(ffi.addressof(lib, "ma_decoder_seek_to_pcm_frame"))
        words.view(np.float64)[[native.LIMIT, native.LIMIT_SUM]] = 1, native.LOOK_AHEAD
        self.address: int = words.ctypes.data
        self._mix = ctypes.CFUNCTYPE(_WORD, _WORD, _WORD, ctypes.c_int64)(native_code()["mix"])
        _filter(0)

    @property
    def frames_mixed(self) -> int:
        return int(self._words[native.MIXED])

    def start(self, voice: Voice, frame: int = 0) -> bool:
        """Play a voice from a frame of its file, unless all voices are taken by sounds that rank higher.

        Raises CellEngineError if a streamed file can no longer be opened.
        """
        rivals = [each for each in self.voices.values() if not each.stopped]
        weakest = (
            min(rivals, key=lambda each: (each.rank, each.serial)) if len(rivals) >= self.limit else None
        )
        if not self._free or (weakest is not None and weakest.rank > voice.rank):
            return False
        if voice.file.samples is None:
            voice.decoder = voice.file.stream()
            if frame:
                voice.decoder.seek(frame)
        if weakest is not None:
            weakest.stopped = True
        slot, self._serial = self._free.pop(), self._serial + 1
        voice.serial, voice.first_frame, self.voices[slot] = self._serial, frame, voice
        return True

    def send(self, gain_of: Callable[[str], float]) -> None:
        """Hand the voices to the native code, each times `gain_of(bus)`, and free those that are done."""
        if not self.voices:
            return
        gains, orders = dict[str, float](), self._orders.data
        for slot, voice in self.voices.items():
            if (gain := gains.get(voice.bus)) is None:
                gain = gains[voice.bus] = gain_of(voice.bus)
            file, decoder = voice.file, voice.decoder.address if voice.decoder else 0
            step, weights, groups = _resampling(voice.pitch * file.rate / RATE)
            _ORDER.pack_into(
                orders,
                slot * _ORDER.size,
                *(voice.serial, file.address, decoder, file.frames, voice.first_frame, voice.loop_start),
                *(weights, groups, voice.stopped, voice.held),
                *(step, voice.left * gain, voice.right * gain, voice.fade / RATE, voice.level),
            )
        _acquire(self._lock, 1)
        try:
            self._arrays[native.SENT_ORDERS][:] = self._orders
            ended = self._arrays[native.SENT_ENDED].tolist()
        finally:
            _release(self._lock)
        for slot, voice in list(self.voices.items()):
            if voice.serial == ended[slot]:
                voice.ended, voice.decoder = True, None
                del self.voices[slot]
                self._free.append(slot)

    def render(self, frames: int) -> NDArray[np.float32]:
        """The next frames of the mix, as [frames, 2]. Not while a device is calling it."""
        output = np.empty((frames, 2), np.float32)
        self._mix(self.address, output.ctypes.data, frames)
        return output
