"""Saves every so many ticks, in a thread of its own, and keeps the last few."""

import os
import sys
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from cellengine.app.closing import Closing
from cellengine.app.history import Buffers, as_world, positive
from cellengine.app.known_saves import KnownSaves
from cellengine.core.errors import error, printable
from cellengine.core.parsing import filesystem
from cellengine.core.save.backup import back_up, duplicate, warn_of_backup
from cellengine.core.save.disk import as_path, write_save
from cellengine.core.save.kinds import has_content, is_save
from cellengine.core.save.snapshot import Snapshot, take_snapshot
from cellengine.core.save.state import state_of
from cellengine.core.save.write_order import WriteTicket
from cellengine.core.save.writer import save_pieces
from cellengine.standard.api import World

_KEEP = 3
_ROTATED_NS = 271_828_100
"""The fraction of a second in the modification time of a save that a rotation gave its name.

Nothing in its content tells it from a save that a person put there. If the mark is lost, it gets a backup.
"""


class Autosave(Closing):
    """Saves a world every `every` ticks in a background thread, and keeps the last `keep` files.

    Call `poll` between ticks, and `close` at the end, or use it in a `with`. The game's thread pays for one
    snapshot in each save. Raises CellEngineError unless `every` and `keep` are whole numbers from 1.

    `path` is always the newest save. For "auto.json" and `keep=3`, the two before it are "auto.1.json" and
    "auto.2.json".
    """

    def __init__(self, world: World, path: str | os.PathLike[str], every: int, keep: int = _KEEP) -> None:
        self._world, self._path = as_world(world), as_path(path).absolute()
        self.every = positive(every, "every")
        """Internal: the ticks between two saves."""
        self.rotation = Rotation(self._path, positive(keep, "keep"))
        """Internal: the files that it writes."""
        self._last = world.tick
        self._buffers = Buffers()
        self._writer: threading.Thread | None = None
        self._failures: list[Exception] = []
        self._closed = False
        weakref.finalize(self, _print_unreported, self._failures)

    def poll(self) -> bool:
        """Start a save if one is due and the last has ended, and say whether it did. It never waits.

        If the last save failed, raises its error, once. The next is still tried when it is due.
        """
        world = self._world
        if self._closed:
            raise error("the autosave is closed", "Make a new one.", file=str(self._path))
        world.schedule.require_idle("save")
        if self._writer and self._writer.is_alive():
            return False
        self._raise_failure()
        self._last = min(self._last, world.tick)
        if world.tick - self._last < self.every:
            return False
        self._last = world.tick
        snapshot = take_snapshot(world.store, world.game.save_schema, self._buffers.keep)
        ticket = WriteTicket(self._path)
        writer = threading.Thread(target=self._write, args=(snapshot, ticket), name="autosave", daemon=False)
        try:
            writer.start()
        except RuntimeError:
            ticket.end()
            raise
        self._writer = writer
        return True

    def close(self) -> None:
        """Wait for the save under way, and raise its error if it failed. It starts no new one."""
        self._closed = True
        if self._writer:
            self._writer.join()
        self._raise_failure()

    def _raise_failure(self) -> None:
        if self._failures:
            raise self._failures.pop()

    def _write(self, snapshot: Snapshot, ticket: WriteTicket) -> None:
        try:
            with ticket:
                self.rotation.save(save_pieces(state_of(snapshot)))
        except Exception as failure:
            self._failures.append(failure)
            # The traceback holds this frame, which must not keep a forgotten autosave from being finalised.
            del self

    def __repr__(self) -> str:
        return f"<Autosave to {self._path} every {self.every} ticks, keeping {self.rotation.keep}>"


class Rotation:
    """The files of an autosave. With `known`, it backs up the saves of other runs that it would push out."""

    def __init__(self, path: Path, keep: int = _KEEP, known: KnownSaves | None = None) -> None:
        self.path, self.keep, self._known = path, keep, known
        # A run that was loaded from `path` takes over the rotation that led up to it.
        continues = known is not None and known.knows(path)
        self._others = [each for each in older_saves(path, keep) if not (continues and _was_rotated(each))]

    def save(self, pieces: Iterable[bytes]) -> None:
        write_save(self.path, pieces, self.make_room)
        if self._known is not None:
            self._known.loaded(self.path)

    def make_room(self) -> None:
        """Shift the older saves, once the new one is on the disk. A file that is no save is backed up."""
        if self._known is not None:
            for path in (self.path, *self._others):
                self._known.keep(path)
            self._others.clear()
        for path in (self.path, *older_saves(self.path, self.keep)):
            if has_content(path) and not is_save(path):
                backup = back_up(path)
                filesystem.remove(path)
                warn_of_backup(path, backup, "save")
        _rotate(self.path, self.keep)


def _rotate(path: Path, keep: int) -> None:
    """`path` is linked, not moved, so it is never missing."""
    if keep == 1 or not path.exists():
        return
    # The last save got this far, and could not replace `path`. Another shift would push a good one out.
    if _older(path, 1).exists() and os.path.samestat(path.stat(), _older(path, 1).lstat()):
        return
    # Only the files before the first gap move, so no save is dropped while there is room for it.
    last = next((age for age in range(1, keep) if not _older(path, age).exists()), keep - 1)
    for age in range(last, 1, -1):
        filesystem.replace(_older(path, age - 1), _older(path, age))
    with suppress(FileNotFoundError):
        filesystem.remove(_older(path, 1))
    duplicate(path, _older(path, 1))
    with suppress(OSError):
        status = _older(path, 1).stat()
        marked = status.st_mtime_ns - (status.st_mtime_ns - _ROTATED_NS) % 10**9
        os.utime(_older(path, 1), ns=(status.st_atime_ns, marked))


def _was_rotated(path: Path) -> bool:
    """Whether an autosave moved this file here, and nothing has written it since."""
    return has_content(path) and path.stat().st_mtime_ns % 10**9 == _ROTATED_NS


def older_saves(path: Path, keep: int = _KEEP) -> list[Path]:
    """The other files that an Autosave to `path` writes."""
    return [_older(path, age) for age in range(1, keep)]


def _older(path: Path, age: int) -> Path:
    ending = "".join(path.suffixes[-2 if path.suffix.lower() == ".gz" else -1 :])
    return path.with_name(f"{path.name.removesuffix(ending)}.{age}{ending}")


def _print_unreported(failures: list[Exception]) -> None:
    for failure in failures:
        print(printable(f"The last autosave failed: {failure}"), file=sys.stderr)
