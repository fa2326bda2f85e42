"""Finds a game's sounds by name while it runs. A missing or damaged one is a warning, and silence."""

import threading
import warnings
from contextlib import suppress

from cellengine.addons.audio import SUFFIXES
from cellengine.addons.audio.files import SoundFile
from cellengine.addons.audio.mixer import Mixer, Voice
from cellengine.core.errors import CellEngineError, CellEngineWarning
from cellengine.draw.assets import BaseAssets

_MOST_FAILURES = 100
"""After so many, unknown names are no longer looked for on the disk. A server may send any number."""


def read_sound(assets: BaseAssets, name: str) -> SoundFile:
    """Raises CellEngineError."""
    file: SoundFile = assets.contents(assets.find(name, SUFFIXES, "sound"))
    return file


class SoundLibrary:
    def __init__(self, assets: BaseAssets) -> None:
        self._assets = assets
        self._files: dict[str, SoundFile | None] = {"": None}
        self._failures, self._closed = 0, False

    def get(self, name: str) -> SoundFile | None:
        if name not in self._files:
            if self._failures >= _MOST_FAILURES and not self._assets.index.matches(name, SUFFIXES):
                return None
            try:
                self._files[name] = read_sound(self._assets, name)
            except CellEngineError as failure:
                self._refuse(name, failure)
        return self._files[name]

    def start(self, mixer: Mixer, name: str, voice: Voice, frame: int = 0) -> bool:
        """Like `Mixer.start`, for a voice of the file with this name."""
        try:
            return mixer.start(voice, frame)
        except CellEngineError as failure:
            self._refuse(name, failure.located(file=self._assets.label(voice.file.path)))
            return False

    def read_ahead(self) -> None:
        """Decode all the game's short sounds in the background, so that no tick has to."""

        def read_all() -> None:
            with suppress(CellEngineError):
                for name in self._assets.file_names(SUFFIXES):
                    if self._closed:
                        break
                    with suppress(CellEngineError):  # It is reported if it is played.
                        read_sound(self._assets, name)

        threading.Thread(target=read_all, name="sound reader", daemon=True).start()

    def close(self) -> None:
        self._closed = True

    def _refuse(self, name: str, failure: CellEngineError) -> None:
        self._files[name], self._failures = None, self._failures + 1
        warnings.warn(f"a sound is not played: {failure}", CellEngineWarning, stacklevel=1)
