"""The embedded back end: one SQLite file, shared by the threads and processes of one machine."""

import os
import sqlite3
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from cellengine.core.errors import error
from cellengine.hosting.database.backend import GuardedWrite, Key, unavailable

UNUSABLE = "If it is the game's database, move it and its -wal file away, and run cellengine store restore."
_BUSY_SECONDS = 5.0
_APPLICATION = int.from_bytes(b"cell")
_SCHEMA = (
    f"PRAGMA application_id = {_APPLICATION}",
    "CREATE TABLE rows (game TEXT, tbl TEXT, name TEXT, value BLOB NOT NULL, PRIMARY KEY (game, tbl, name))",
    "CREATE TABLE queues (id INTEGER PRIMARY KEY AUTOINCREMENT, game TEXT, queue TEXT, value BLOB NOT NULL)",
    "CREATE INDEX queue_order ON queues (game, queue, id)",
)
_VALUE = "CAST(value AS BLOB)"
"""A value that was edited with SQLite's own tools is text."""
_ROW = "FROM rows WHERE game = ? AND tbl = ?"
_QUEUE = "FROM queues WHERE game = ? AND queue = ?"
_creating = threading.Lock()


class SqliteBackend:
    risk = ""

    def __init__(self, path: str, game: str) -> None:
        self.where, self._game, self._lock = path, game, threading.RLock()
        try:
            if path != ":memory:":
                _create(Path(path))
            self._db = sqlite3.connect(
                path, timeout=_BUSY_SECONDS, isolation_level=None, check_same_thread=False
            )
        except (OSError, sqlite3.Error) as failure:
            raise error(
                f"the cluster's file cannot be opened: {failure}",
                "Name a file that can be written.",
                file=path,
            ) from None
        try:
            self._prepare()
        except BaseException:
            self._db.close()
            raise

    def _prepare(self) -> None:
        with self._transaction("IMMEDIATE"):
            if not self._db.execute("SELECT 1 FROM sqlite_master").fetchone():
                for statement in _SCHEMA:
                    self._db.execute(statement)
            elif self._db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION:
                raise error("this database is not a cluster's", "Name another file.", file=self.where)
        self._db.execute("PRAGMA synchronous = FULL")
        self._db.execute("PRAGMA fullfsync = ON")
        # Changing the journal's mode does not wait for a lock, and several processes may start at once.
        deadline = time.perf_counter() + _BUSY_SECONDS
        while True:
            try:
                self._db.execute("PRAGMA journal_mode = WAL")
                return
            except sqlite3.OperationalError as failure:
                if time.perf_counter() > deadline:
                    raise unavailable(self.where, failure) from None
                time.sleep(0.01)

    @contextmanager
    def _transaction(self, mode: str = "DEFERRED") -> Iterator[None]:
        with self._lock:
            try:
                with self._db:
                    self._db.execute(f"BEGIN {mode}")
                    yield
            except sqlite3.OperationalError as failure:
                raise unavailable(self.where, failure) from None
            except sqlite3.DatabaseError as failure:
                raise error(
                    f"the cluster's file cannot be used: {failure}", UNUSABLE, file=self.where
                ) from None

    def _value(self, key: Key) -> bytes | None:
        found = self._db.execute(f"SELECT {_VALUE} {_ROW} AND name = ?", (self._game, *key)).fetchone()
        return found[0] if found else None

    def _count(self, source: str, name: str) -> int:
        return int(self._db.execute(f"SELECT count(*) {source}", (self._game, name)).fetchone()[0])

    def read(self, keys: Sequence[Key]) -> tuple[float, list[bytes | None]]:
        with self._transaction():
            return time.time(), [self._value(key) for key in keys]

    def scan(self, table: str) -> dict[str, bytes]:
        return self.scan_many([table])[table]

    def scan_many(self, tables: Sequence[str]) -> dict[str, dict[str, bytes]]:
        run = self._db.execute
        with self._transaction():
            return {
                table: dict(run(f"SELECT name, {_VALUE} {_ROW}", (self._game, table))) for table in tables
            }

    def tables(self) -> list[str]:
        return self._column("SELECT DISTINCT tbl FROM rows WHERE game = ?", self._game)

    def names(self, table: str) -> list[str]:
        return self._column(f"SELECT name {_ROW}", self._game, table)

    def _column(self, query: str, *values: str) -> list[str]:
        with self._transaction():
            return [value for (value,) in self._db.execute(query, values)]

    def table_size(self, table: str) -> int:
        with self._transaction():
            return self._count(_ROW, table)

    def queue_size(self, queue: str) -> int:
        with self._transaction():
            return self._count(_QUEUE, queue)

    def entries(self, queue: str, most: int) -> list[tuple[str, bytes]]:
        with self._transaction():
            rows = self._db.execute(
                f"SELECT id, value {_QUEUE} ORDER BY id LIMIT ?", (self._game, queue, most)
            )
            return [(str(number), value) for number, value in rows]

    def apply(self, change: GuardedWrite) -> bool:
        run, game = self._db.execute, self._game
        with self._transaction("IMMEDIATE" if change.alters else "DEFERRED"):
            if (
                any(self._value(key) != value for key, value in change.expected.items())
                or any(self._count(_ROW, name) > most for name, most in change.table_limits.items())
                or any(self._count(_QUEUE, name) > most for name, most in change.queue_limits.items())
            ):
                return False
            for key, value in change.writes.items():
                if value is None:
                    run(f"DELETE {_ROW} AND name = ?", (game, *key))
                else:
                    run("INSERT OR REPLACE INTO rows VALUES (?, ?, ?, ?)", (game, *key, value))
            for queue, entry in change.appends:
                run("INSERT INTO queues (game, queue, value) VALUES (?, ?, ?)", (game, queue, entry))
            for queue, number in change.removals:
                run(f"DELETE {_QUEUE} AND id = ?", (game, queue, int(number)))
            for queue in change.dropped_queues:
                run(f"DELETE {_QUEUE}", (game, queue))
        return True

    def rename_game(self, name: str) -> None:
        with self._transaction("IMMEDIATE"):
            # Another server may have got here first.
            if self._db.execute(
                "SELECT 1 FROM rows WHERE game = ? AND tbl != 'meta'", [self._game]
            ).fetchone():
                for table in ("rows", "queues"):
                    self._db.execute(f"DELETE FROM {table} WHERE game = ?", [name])
                    self._db.execute(f"UPDATE {table} SET game = ? WHERE game = ?", [name, self._game])
        self._game = name

    def games(self) -> list[str]:
        """The games that have a world or a player in this file."""
        return self._column("SELECT DISTINCT game FROM rows WHERE tbl IN ('checkpoints', 'players')")

    def close(self) -> None:
        with self._lock:
            self._db.close()


def is_cluster_file(path: Path) -> bool:
    """False if the file is missing, empty or another program's. True if damaged, so that opening says so."""
    if not path.is_file():
        return False
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as database:
            return bool(database.execute("PRAGMA application_id").fetchone()[0] == _APPLICATION)
    except sqlite3.Error:
        return True


def _create(path: Path) -> None:
    """Make the file private, since it holds the tickets' secret."""
    path.parent.mkdir(parents=True, exist_ok=True)
    # Closing any descriptor of a database drops the process's locks on it, so an existing one is not opened.
    with _creating, suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))
