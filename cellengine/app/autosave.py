"""Saves every so many ticks, in a thread of its own, and keeps the last few."""

import os
import sys
import threading
import weakref
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from cellengine.app.history import Buffers, as_world, positive
from cellengine.core.errors import error, printable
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

Its content cannot tell it from one that a person saved or copied there. A lost mark only costs a backup.
"""


class Autosave:
    """Call `poll` between ticks, and `close` at the end, or use it in a `with`.

    `path` is always the newest save. For "auto.json" and `keep=3`, the two before it are "auto.1.json" and
    "auto.2.json".
    """

    def __init__(self, world: World, path: str | os.PathLike[str], every: int, keep: int = _KEEP) -> None:
        self._world, self._path = as_world(world), as_path(path).absolute()
        self._every, self._keep = positive(every, "every"), positive(keep, "keep")
        self._rotation = Rotation(self._path, self._keep)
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
        if world.tick - self._last < self._every:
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
                self._rotation.save(save_pieces(state_of(snapshot)))
        except Exception as failure:
            self._failures.append(failure)
            # The traceback holds this frame, which must not keep a forgotten autosave from being finalised.
            del self

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Autosave to {self._path} every {self._every} ticks, keeping {self._keep}>"


class Rotation:
    """The files of an autosave."""

    def __init__(self, path: Path, keep: int = _KEEP) -> None:
        self.path, self._keep = path, keep

    def save(self, pieces: Iterable[bytes]) -> None:
        write_save(self.path, pieces, self.make_room)

    def make_room(self) -> None:
        """Runs once the new save is on the disk. A file of another kind is kept, and out of the rotation."""
        for path in (self.path, *older_saves(self.path, self._keep)):
            if has_content(path) and not is_save(path):
                backup = back_up(path)
                path.unlink()
                warn_of_backup(path, backup, "save")
        _rotate(self.path, self._keep)


def _rotate(path: Path, keep: int) -> None:
    """`path` is linked, not moved, so it is never missing."""
    if keep == 1 or not path.exists():
        return
    # A gap takes up the shift, so that no save is pushed out while there is room for it.
    last = next((age for age in range(1, keep) if not _older(path, age).exists()), keep - 1)
    for age in range(last, 1, -1):
        os.replace(_older(path, age - 1), _older(path, age))
    _older(path, 1).unlink(missing_ok=True)
    duplicate(path, _older(path, 1))
    with suppress(OSError):
        status = _older(path, 1).stat()
        marked = status.st_mtime_ns - (status.st_mtime_ns - _ROTATED_NS) % 10**9
        os.utime(_older(path, 1), ns=(status.st_atime_ns, marked))


def was_rotated(path: Path) -> bool:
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
