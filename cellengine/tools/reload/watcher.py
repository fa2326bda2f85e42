"""Notices, in a thread of its own, that a game's files have been edited and the editor is done."""

import os
import threading
import time
from contextlib import suppress
from pathlib import Path

from cellengine.core.errors import CellEngineError, error
from cellengine.core.parsing.discover import find_files, find_named

_GAME_FILES = ("game.yaml", "game.yml")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tga")
_TILED = (".tmx", ".tmj", ".tsx", ".tsj", ".tx", ".tj")
_SUFFIXES = {
    "cells": (".json",),
    "prefabs": (".yaml", ".yml"),
    "systems": (".py",),
    "migrations": (".py",),
    "assets": (*_PICTURES, *_TILED, ".json", ".glsl", ".ttf", ".otf", ".ttc"),
}
QUIET = 0.1
"""Seconds without a change, after which an editor is taken to be done."""
QUIET_AFTER_LOSS = 1.0
"""The same, if a file is gone or empty: that is usually the first step of a save."""
SWEEP = 1.0
"""Seconds between looks that no event asked for. None comes from a replaced folder, or some linked files."""
_SWEEP_SHARE = 0.01

Stamps = dict[Path, tuple[int, int, int, int]]
"""For each file: its size, inode, and times of change."""


class Watcher:
    """The system's events only say when to look. What counts is the files that loading would read."""

    def __init__(self, folder: Path, saves: Path, read_at: int) -> None:
        """A file that has changed since `read_at` counts as edited: a game can take long to start."""
        self._folder, self._saves = folder.resolve(), saves.resolve()
        self._reading = self._settled = self.stamps()
        self._loaded = {path: stamp for path, stamp in self._settled.items() if max(stamp[2:]) <= read_at}
        self._ready, self._stop = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._failure: Exception | None = None

    def start(self) -> None:
        """Returns once no edit can be missed. Raises CellEngineError."""
        self._ready, self._stop = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._watch, name="watcher", daemon=True)
        self._thread.start()
        self._ready.wait()
        self.check()

    def close(self) -> None:
        self._stop.set()
        if self._thread is not None:
            self._thread.join()

    def check(self) -> None:
        """Raises CellEngineError, once, if watching has ended by itself."""
        failure, self._failure = self._failure, None
        if failure is not None:
            fix = "Set WATCHFILES_FORCE_POLLING=1 to do without the system's notifications."
            raise error(f"the folder cannot be watched: {failure}", fix, file=str(self._folder))

    def edits(self) -> list[str]:
        """The files written, made or deleted since `done`, from the game's folder. None while more come."""
        before, now = self._loaded, self._settled
        if now is before:
            return []
        self._reading = now
        if self.overtaken():
            return []
        if now == before:
            self.done()
        edited = (path for path in before.keys() | now.keys() if before.get(path) != now.get(path))
        return sorted(path.relative_to(self._folder).as_posix() for path in edited)

    def overtaken(self) -> bool:
        """Whether the files have changed again since `edits`."""
        return self.stamps() != self._reading

    def done(self, stamps: Stamps | None = None) -> None:
        """The files have been loaded or refused, as `edits` last found them or with these `stamps`."""
        self._loaded = self._reading if stamps is None else stamps

    def stamps(self) -> Stamps:
        paths: list[Path] = []
        with suppress(CellEngineError):  # Loading reports a folder that cannot be read.
            paths += find_named(self._folder, _GAME_FILES)
            for folder in find_named(self._folder, _SUFFIXES):
                found = find_files(folder, _SUFFIXES[folder.name.lower()])
                # Saves may be kept anywhere, even in the game's own folder.
                paths += [path for path in found if path.parent != self._saves or path.suffix != ".json"]
        stamps: Stamps = {}
        for path in paths:
            with suppress(OSError):
                about = os.stat(path)
                stamps[path] = about.st_size, about.st_ino, about.st_mtime_ns, about.st_ctime_ns
        return stamps

    def _watch(self) -> None:
        try:
            import watchfiles

            sweep_at = 0.0
            for changes in watchfiles.watch(
                self._folder,
                watch_filter=None,
                debounce=200,
                step=20,
                stop_event=self._stop,
                rust_timeout=50,
                yield_on_timeout=True,
                ignore_permission_denied=True,
            ):
                self._ready.set()
                if time.perf_counter() >= sweep_at or any(
                    self._may_matter(Path(path)) for _, path in changes
                ):
                    began = time.thread_time()
                    self._settle()
                    sweep_at = time.perf_counter() + max(SWEEP, (time.thread_time() - began) / _SWEEP_SHARE)
        except Exception as failure:
            self._failure = failure
        finally:
            self._ready.set()

    def _may_matter(self, path: Path) -> bool:
        if path == self._folder or not path.is_relative_to(self._folder):
            return True
        return path.relative_to(self._folder).parts[0].lower() in (*_GAME_FILES, *_SUFFIXES)

    def _settle(self) -> None:
        before, now = self._settled, self.stamps()
        while now != before:
            lost = any(size and not now.get(path, (0,))[0] for path, (size, *_) in before.items())
            if (later := self._after(QUIET_AFTER_LOSS if lost else QUIET, now)) == now:
                self._settled = now
                return
            now = later

    def _after(self, seconds: float, stamps: Stamps) -> Stamps:
        """The stamps after this long, or as soon as they are no longer these."""
        for _ in range(round(seconds / QUIET)):
            if self._stop.wait(QUIET):
                break
            if (now := self.stamps()) != stamps:
                return now
        return stamps
