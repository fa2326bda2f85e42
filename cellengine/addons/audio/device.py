"""The sound card, which calls the mixer. It is looked for again whenever there is none."""

import atexit
import ctypes
import os
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

from miniaudio import ffi, lib

from cellengine.addons.audio import RATE
from cellengine.addons.audio import native_mix as native
from cellengine.addons.audio.mixer import Mixer, native_code
from cellengine.core.errors import error, show, suggest

_BACKENDS = ("wasapi", "dsound", "coreaudio", "pulseaudio", "alsa", "sndio", "oss")
_PERIOD_MILLISECONDS, _PERIODS = 10, 4
_POLL, _RETRY, _STALL = 0.25, 2.0, 2.0
"""The seconds between looks at a device, between searches for one, and after which a silent one is lost."""
_PATIENCE = 1.0
"""The most seconds for which the game waits for a driver, as it starts and as it ends."""


class SoundDevice:
    """Keeps the system's default output open, from a thread of its own, since a driver can block for long."""

    def __init__(self, mixer: Mixer) -> None:
        self._mixer, self._backends = mixer, chosen_backends()
        self.live = False
        """Whether a device is calling the mixer."""
        self._closing, self._tried = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._keep_open, name="sound device", daemon=True)
        self._thread.start()
        atexit.register(self.close)
        self._tried.wait(_PATIENCE)

    def close(self) -> None:
        atexit.unregister(self.close)
        self._closing.set()
        self._thread.join(_PATIENCE)

    def _keep_open(self) -> None:
        _quieten_alsa()
        while not self._closing.is_set():
            if (device := self._open()) is not None:
                self.live = lib.ma_device_start(device) == lib.MA_SUCCESS
                self._tried.set()
                self._watch(device)
                self.live = False
                lib.ma_device_uninit(device)
            self._tried.set()
            self._closing.wait(_RETRY if device is None else _POLL)

    def _open(self) -> Any:
        assert ffi.offsetof("ma_device", "pUserData") == native.USER_DATA * 8
        config = lib.ma_device_config_init(lib.ma_device_type_playback)
        config.sampleRate, config.playback.channels, config.playback.format = RATE, 2, lib.ma_format_f32
        config.periodSizeInMilliseconds, config.periods = _PERIOD_MILLISECONDS, _PERIODS
        config.dataCallback = ffi.cast(ffi.typeof(config.dataCallback), native_code()["device_callback"])
        config.pUserData = ffi.cast("void *", self._mixer.address)
        device, backends = ffi.new("ma_device *"), ffi.new("ma_backend[]", self._backends)
        failed = lib.ma_device_init_ex(backends, len(backends), ffi.NULL, ffi.addressof(config), device)
        return None if failed else device

    def _watch(self, device: Any) -> None:
        """Return once it has stopped. Some drivers never say so, and only stop asking for frames."""
        mixed, idle = self._mixer.frames_mixed, 0.0
        while idle < _STALL and lib.ma_device_is_started(device) and not self._closing.wait(_POLL):
            before, mixed = mixed, self._mixer.frames_mixed
            idle = idle + _POLL if mixed == before else 0.0


def chosen_backends() -> list[int]:
    """The drivers to try, in order. CELLENGINE_AUDIO may name one, or "none". Raises CellEngineError."""
    chosen = os.environ.get("CELLENGINE_AUDIO", "")
    if chosen not in ("", "none", *_BACKENDS):
        raise error(f"CELLENGINE_AUDIO is {show(chosen)}", suggest(chosen, ("none", *_BACKENDS), "choices"))
    return [getattr(lib, f"ma_backend_{name}") for name in _BACKENDS if chosen in ("", name)]


@cache
def _quieten_alsa() -> object:
    """Returns the library, which must stay loaded to keep the handler."""
    if sys.platform == "linux":
        with suppress(OSError, AttributeError):
            alsa = ctypes.CDLL("libasound.so.2")
            alsa.snd_lib_error_set_handler(ctypes.c_void_p(native_code()["ignore_message"]))
            return alsa
    return None
