"""Backups. A backup is an ordinary SQLite database, whichever back end it was taken from."""

import itertools
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from cellengine.core.errors import CellEngineError, error
from cellengine.hosting.database.cluster import Cluster, is_url, open_cluster
from cellengine.hosting.database.contents import Contents, read_contents, replace_contents
from cellengine.hosting.database.sqlite_backend import UNUSABLE


def name_for_backup(cluster: Cluster, otherwise: Path) -> Path:
    """An unused file name beside the database or, for Redis, beside `otherwise`."""
    base = otherwise if is_url(cluster.backend.where) else cluster.backend.where
    return next(
        path for number in itertools.count(1) if not os.path.lexists(path := Path(f"{base}.{number}.bak"))
    )


def back_up(cluster: Cluster, path: Path) -> Contents:
    """Write a new file in one transaction, and return what it holds. Servers may be running."""
    if os.path.lexists(path):
        raise error("a backup never replaces a file", "Choose another name.", file=str(path))
    contents = read_contents(cluster.backend)
    try:
        with open_cluster(path.absolute(), cluster.game) as copy:
            replace_contents(copy.backend, contents)
    except BaseException:
        with suppress(OSError):
            path.unlink()
        raise
    return contents


@contextmanager
def readable_copy(path: Path) -> Iterator[Path]:
    """A temporary copy of a backup. Opening a SQLite file writes to it, and a backup may be read-only."""
    if not path.is_file():
        raise error("there is no such file", "Give one that cellengine store backup wrote.", file=str(path))
    with tempfile.TemporaryDirectory() as folder:
        copy = Path(folder, "backup")
        try:
            shutil.copyfile(path, copy)
            with suppress(FileNotFoundError):
                shutil.copyfile(f"{path}-wal", f"{copy}-wal")
        except OSError as failure:
            raise error(f"it cannot be read: {failure.strerror}", file=str(path)) from None
        try:
            yield copy
        except CellEngineError as failure:
            fixes = {UNUSABLE: "Give a backup that is whole, and is not compressed."}
            problems = (
                replace(each, file=str(path), fix=fixes.get(each.fix, each.fix)) for each in failure.problems
            )
            raise CellEngineError(*problems) from None
