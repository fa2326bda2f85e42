"""Notices, in a background thread, when the files of a game or its plugins have been edited."""

import os
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path

from cellengine.core.errors import CellEngineError, error
from cellengine.core.parsing.discover import find_files, find_named
from cellengine.core.plugin.plugin import OVERRIDES

_GAME_FILES = ("game.yaml", "game.yml")
_PICTURES = (".png", ".jpg", ".jpeg", ".gif", ".bmp", ".webp", ".tga")
_TILED_PARTS = (".tsx", ".tsj", ".tx", ".tj")
_SUFFIXES = {
    "cells": (".json",),
    "prefabs": (".yaml", ".yml"),
    "systems": (".py",),
    "migrations": (".py",),
    "tables": (".csv", ".tsv", ".json", ".yaml", ".yml"),
    "assets": (*_PICTURES, *_TILED_PARTS),  # Files that a map may refer to. The plugins add those they read.
}
QUIET = 0.1
"""Seconds without a change, after which an editor is taken to be done."""
QUIET_AFTER_LOSS = 1.0
"""The same, if a file is gone or empty: that is usually the first step of a save."""
SWEEP = 1.0
"""Seconds between scans when no event has come. A replaced folder and some linked files give no event."""
_SWEEP_SHARE = 0.01

Stamps = dict[Path, tuple[int, int, int, int]]
"""For each file: its size, inode, and times of change."""


class Watcher:
    """Compares the files that loading would read with how they were. The system's events say when to look."""

    def __init__(self, folder: Path, saves: Path, read_at: int) -> None:
        """A file that has changed since `read_at` counts as edited: a game can take long to start."""
        self._folder, self._saves = folder.resolve(), saves.resolve()
        self._plugins: tuple[Path, ...] = ()
        self._suffixes = dict(_SUFFIXES)
        self._reading = self._settled = self.stamps()
        self._loaded = {path: stamp for path, stamp in self._settled.items() if max(stamp[2:]) <= read_at}
        self._ready, self._stop = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None
        self._failure: Exception | None = None

    def include(self, plugins: Iterable[Path], asset_suffixes: Iterable[str], read_at: int) -> None:
        """Also watch these plugins' folders and these kinds of asset, which were read at `read_at`."""
        folders = tuple(dict.fromkeys([*self._plugins, *plugins]))
        suffixes = tuple(dict.fromkeys([*self._suffixes["assets"], *asset_suffixes]))
        if (folders, suffixes) != (self._plugins, self._suffixes["assets"]):
            known = self.stamps()
            self._plugins, self._suffixes["assets"] = folders, suffixes
            new = {path: stamp for path, stamp in self.stamps().items() if path not in known}
            read = {path: stamp for path, stamp in new.items() if max(stamp[2:]) <= read_at}
            self._loaded, self._reading, self._settled = (
                self._loaded | read,
                self._reading | read,
                self._settled | new,
            )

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
        """The files written, made or deleted since `done`. It is empty while they are still changing."""
        before, now = self._loaded, self._settled
        if now is before:
            return []
        self._reading = now
        if self.changed_again():
            return []
        if now == before:
            self.done()
        edited = (path for path in before.keys() | now.keys() if before.get(path) != now.get(path))
        return sorted(self._label(path) for path in edited)

    def changed_again(self) -> bool:
        """Whether the files have changed again since `edits`."""
        return self.stamps() != self._reading

    def begin_reading(self) -> None:
        """The files are about to be loaded, without `edits` having been asked."""
        self._reading = self.stamps()

    def done(self) -> None:
        """The files have been loaded or refused, as they were at `edits` or `begin_reading`."""
        self._loaded = self._reading

    def stamps(self) -> Stamps:
        paths: list[Path] = []
        with suppress(CellEngineError):  # Loading reports a folder that cannot be read.
            paths += [*find_named(self._folder, _GAME_FILES), *self._content(self._folder)]
        for plugin in self._plugins:
            with suppress(CellEngineError):
                paths += find_files(plugin, [".py"])
                for root in (plugin, *find_named(plugin, [OVERRIDES])):
                    paths += self._content(root)
        stamps: Stamps = {}
        for path in paths:
            with suppress(OSError):
                about = os.stat(path)
                stamps[path] = about.st_size, about.st_ino, about.st_mtime_ns, about.st_ctime_ns
        return stamps

    def _content(self, root: Path) -> list[Path]:
        found = (find_files(each, self._suffixes[each.name.lower()]) for each in find_named(root, _SUFFIXES))
        # Saves may be kept anywhere, even in the game's own folder.
        return [path for path in chain(*found) if path.parent != self._saves or path.suffix != ".json"]

    def _label(self, path: Path) -> str:
        """From the game's folder, or for a plugin's file from the folder that holds the plugin."""
        homes = (self._folder, *(plugin.parent for plugin in self._plugins))
        return next(path.relative_to(home) for home in homes if path.is_relative_to(home)).as_posix()

    def _watch(self) -> None:
        try:
            while not self._stop.is_set():
                self._watch_folders(self._plugins)
        except Exception as failure:
            self._failure = failure
        finally:
            self._ready.set()

    def _watch_folders(self, plugins: tuple[Path, ...]) -> None:
        """Returns when it is stopped, or when there are more plugins to watch."""
        import watchfiles

        sweep_at = 0.0
        for changes in watchfiles.watch(
            self._folder,
            *filter(Path.is_dir, plugins),
            watch_filter=None,
            debounce=200,
            step=20,
            stop_event=self._stop,
            rust_timeout=50,
            yield_on_timeout=True,
            ignore_permission_denied=True,
        ):
            self._ready.set()
            if plugins != self._plugins:
                return
            if time.perf_counter() >= sweep_at or any(self._may_matter(Path(path)) for _, path in changes):
                began = time.thread_time()
                self._settle()
                sweep_at = time.perf_counter() + max(SWEEP, (time.thread_time() - began) / _SWEEP_SHARE)

    def _may_matter(self, path: Path) -> bool:
        if self._folder not in path.parents or any(map(path.is_relative_to, self._plugins)):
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
