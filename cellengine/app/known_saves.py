"""The saves that a run has loaded or written. It may replace those, and keeps any other as a backup."""

import weakref
from pathlib import Path

from cellengine.core.save.backup import back_up
from cellengine.core.save.disk import write_save
from cellengine.core.save.kinds import has_content
from cellengine.core.save.state import live_state
from cellengine.core.save.write_order import WriteTicket
from cellengine.core.save.writer import save_pieces
from cellengine.standard.api import World

_by_world: "weakref.WeakKeyDictionary[World, KnownSaves]" = weakref.WeakKeyDictionary()


def known_saves(world: World) -> "KnownSaves":
    """The record that a world's final save, autosaves and quick saves share."""
    if world not in _by_world:
        _by_world[world] = KnownSaves(world)
    return _by_world[world]


class KnownSaves:
    """A file is known by its inode and its time of change, so under any name until something writes it."""

    def __init__(self, world: World) -> None:
        self._world = weakref.proxy(world)
        self._known: set[tuple[int, int, int, int]] = set()
        self.backups: list[tuple[Path, Path]] = []
        """Each file that was kept, with its backup."""

    def loaded(self, path: Path) -> None:
        """The world has been read from this file, or written to it."""
        if has_content(path):
            self._known.add(_identity(path))

    def knows(self, path: Path) -> bool:
        return has_content(path) and _identity(path) in self._known

    def keep(self, path: Path) -> None:
        """Back the file up, unless it is known. Raises OSError."""
        if has_content(path) and not self.knows(path):
            self.backups.append((path, back_up(path)))
            self.loaded(path)

    def save(self, path: Path) -> None:
        """As `World.save`. Raises CellEngineError."""
        world = self._world
        world.schedule.require_savable("save")
        pieces = save_pieces(live_state(world.store, world.game.save_schema))
        with WriteTicket(path):
            write_save(path, pieces, lambda: self.keep(path))
            self.loaded(path)


def _identity(path: Path) -> tuple[int, int, int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns
