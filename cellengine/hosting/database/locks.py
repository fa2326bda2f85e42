"""File locks beside a SQLite database, which tell a server at once whether the previous one still runs.

A lease cannot tell that until it expires, but the system releases a lock however its process ends. Each is an
exclusive lock on a small SQLite file, which holds the address of its last holder.
"""

import hashlib
import os
import sqlite3
from collections.abc import Iterable
from contextlib import closing, suppress
from pathlib import Path

from cellengine.app.closing import Closing
from cellengine.core.errors import error, show
from cellengine.hosting.database.cluster import Cluster
from cellengine.hosting.database.sqlite_backend import SqliteBackend
from cellengine.hosting.database.tables import INSTANCES, InstanceRow
from cellengine.hosting.database.transaction import Transaction

_WAIT_SECONDS = 1.0
"""Long enough for `end_dead_epochs` in another process to let go."""


class InstanceLocks(Closing):
    """Locks the instances `names` until it is closed. On Redis it does nothing.

    If one is already locked it raises CellEngineError, or with `required=False` skips that one.
    """

    def __init__(self, cluster: Cluster, names: Iterable[str], *, required: bool = True) -> None:
        self._held: list[sqlite3.Connection] = []
        try:
            end_dead_epochs(cluster)
            for name in names if _has_locks(cluster) else ():
                if (lock := _take(_path(cluster, name), _WAIT_SECONDS)) is not None:
                    self._held.append(lock)
                elif required:
                    at = f", at {row.address}" if (row := _holders(cluster).get(name)) else ""
                    raise error(
                        f"another server runs {show(name)} from this database{at}",
                        "Stop it first. For a second world, name another file with --cluster.",
                        file=cluster.backend.where,
                    )
        except BaseException:
            self.close()
            raise

    def sign(self, address: str) -> None:
        """Record in each lock the address at which its instance is about to run."""
        for lock in self._held:
            lock.execute("INSERT OR REPLACE INTO holder VALUES (0, ?)", [address])

    def close(self) -> None:
        while self._held:
            self._held.pop().close()


def end_dead_epochs(cluster: Cluster) -> None:
    """Free the instances of any server that has lost its locks without releasing its leases."""
    holders = _holders(cluster) if _has_locks(cluster) else {}
    for name, row in holders.items():
        if (path := _path(cluster, name)).exists() and (lock := _take(path, 0)) is not None:
            with closing(lock):
                if lock.execute("SELECT address FROM holder").fetchone() == (row.address,):
                    # Its on-demand instances have no locks of their own.
                    for other in holders:
                        cluster.revoke(other, row.address)


def _has_locks(cluster: Cluster) -> bool:
    return isinstance(cluster.backend, SqliteBackend) and cluster.backend.where != ":memory:"


def _holders(cluster: Cluster) -> dict[str, InstanceRow]:
    return {name: row for name, row in Transaction(cluster.backend).readable(INSTANCES).items() if row.holder}


def _path(cluster: Cluster, name: str) -> Path:
    """A lock's path. It is hashed, because games may share a database and names may hold any character."""
    digest = hashlib.sha256(f"{cluster.game}\0{name}".encode()).hexdigest()[:16]
    return Path(f"{os.path.realpath(cluster.backend.where)}-locks", digest)


def _take(path: Path, seconds: float) -> sqlite3.Connection | None:
    """Take a lock, waiting up to `seconds`. Returns None if another process has it."""
    lock = None
    try:
        path.parent.mkdir(exist_ok=True)
        lock = sqlite3.connect(path, timeout=seconds, isolation_level=None)
        lock.executescript(
            "BEGIN EXCLUSIVE; PRAGMA locking_mode = EXCLUSIVE;"
            "CREATE TABLE IF NOT EXISTS holder (id PRIMARY KEY, address); COMMIT"
        )
    except (OSError, sqlite3.Error) as failure:
        if lock is not None:
            lock.close()
        code = getattr(failure, "sqlite_errorcode", None)
        if code == sqlite3.SQLITE_BUSY:
            return None
        if code in (sqlite3.SQLITE_NOTADB, sqlite3.SQLITE_CORRUPT):
            # Nobody holds it, or it could not have been read.
            with suppress(OSError):
                os.truncate(path, 0)
                return _take(path, seconds)
        fix = "Check its permissions, or delete it while no server runs."
        raise error(f"the lock cannot be taken: {failure}", fix, file=str(path)) from None
    return lock
