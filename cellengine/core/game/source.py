"""Which files a game was loaded from, so that another process can tell if it would load the same."""

import hashlib
import os
import time
import weakref
from collections.abc import Mapping
from pathlib import Path

from cellengine.core.errors import CellEngineError
from cellengine.core.game.data import GameData
from cellengine.core.parsing.discover import find_files, find_named

Digests = dict[str, bytes]
"""By absolute path, the digest of each file. It is empty for one that cannot be told."""

_READ_AT_ONCE = {
    "cells": [".json"],
    "prefabs": [".yaml", ".yml"],
    "systems": [".py"],
    "migrations": [".py"],
    "tables": [".csv", ".tsv", ".json", ".yaml", ".yml"],
}

LOADED: "weakref.WeakValueDictionary[bytes, GameSource]" = weakref.WeakValueDictionary()
"""The sources of this process's games, by token."""


class GameSource:
    """The folders of one load of a game and of its listed plugins. `token` names that load in any process."""

    __slots__ = ("__weakref__", "_assets", "_code", "_read_at", "folder", "games", "plugins", "token")

    def __init__(self, data: GameData) -> None:
        self.folder = Path(os.path.abspath(data.folder))
        self.plugins = [Path(os.path.abspath(each)) for each in data.plugin_folders]
        self.token, self._read_at = os.urandom(16), data.read_at
        self.games: Mapping[str | None, object] = {}
        """The game under None, and each of its instances."""
        self._code = code_digests(self.folder, self.plugins)
        self._assets: Digests | None = None
        LOADED[self.token] = self

    def digests(self) -> Digests:
        """The files as they were when the game was loaded. The first call reads all the assets."""
        if self._assets is None:
            self._assets = asset_digests(self.folder, self.plugins, self._read_at)
        return self._code | self._assets


def code_digests(game: Path, plugins: list[Path]) -> Digests:
    """Of all but the assets."""
    files = _named(game, "game.yaml", "game.yml")
    for root in _roots(game, plugins):
        for folder in _named(root, *_READ_AT_ONCE):
            files += find_files(folder, _READ_AT_ONCE[folder.name.lower()])
    files += [file for plugin in plugins for file in find_files(plugin, [".py"])]
    return {str(file): _digest(file) for file in files}


def asset_digests(game: Path, plugins: list[Path], unchanged_since: int | None = None) -> Digests:
    """A file that was written after `unchanged_since` cannot be told, as the game may have read it before."""
    folders = [folder for root in _roots(game, plugins) for folder in _named(root, "assets")]
    files = [file for folder in folders for file in find_files(folder, [""])]
    return {str(file): _digest(file, unchanged_since) for file in files}


def _roots(game: Path, plugins: list[Path]) -> list[Path]:
    return [game, *plugins, *(each for plugin in plugins for each in _named(plugin, "overrides"))]


def _named(folder: Path, *names: str) -> list[Path]:
    try:
        return find_named(folder, names)
    except CellEngineError:
        return []


def _digest(file: Path, unchanged_since: int | None = None) -> bytes:
    try:
        # Opening a pipe would wait for ever.
        if not file.is_file():
            return b"no file"
        if unchanged_since is not None and unchanged_since < file.stat().st_mtime_ns <= time.time_ns():
            return b""
        with file.open("rb", buffering=0) as opened:
            digest = hashlib.sha256()
            while piece := opened.read(2**20):
                digest.update(piece)
            return digest.digest()
    except OSError:
        return b"unreadable"
