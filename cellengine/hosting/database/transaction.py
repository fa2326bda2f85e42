"""Optimistic transactions over typed tables: read, decide in Python, commit if what was read still holds."""

import itertools
import random
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

import orjson

from cellengine.core.errors import CellEngineError, error, show
from cellengine.hosting.database.backend import DatabaseBackend, GuardedWrite, Key, unavailable

T = TypeVar("T")
_ATTEMPTS = 64
_jitter = random.Random()


@dataclass(frozen=True)
class DatabaseTable(Generic[T]):
    """Values by name. `row` is `bytes`, or a dataclass that is stored as JSON."""

    name: str
    row: type[T]

    def of(self, instance: str) -> "DatabaseTable[T]":
        return replace(self, name=f"{self.name}/{instance}")

    def encode(self, row: T) -> bytes:
        return row if isinstance(row, bytes) else orjson.dumps(row)

    def decode(self, name: str, value: bytes) -> T:
        if isinstance(value, self.row):
            return value
        try:
            return self.row(**orjson.loads(value))
        except (ValueError, TypeError):
            raise error(
                f"the cluster's entry {show(name)} in {show(self.name)} is damaged",
                "Restore the database from a backup.",
            ) from None


class Transaction:
    """One attempt at a change.

    Reads see its own writes. `get` guards what it reads; `peek` and `scan` do not.
    """

    def __init__(self, backend: DatabaseBackend) -> None:
        self.backend, self.change = backend, GuardedWrite()
        self._now: float | None = None
        self._sizes: dict[str, int] = {}
        self._capacities: dict[str, int] = {}

    @property
    def now(self) -> float:
        """The database's time at the first read."""
        if self._now is None:
            self._now = self.backend.read([])[0]
        return self._now

    def _fetch(self, keys: list[Key], guard: bool) -> list[bytes | None]:
        writes, expected = self.change.writes, self.change.expected
        fresh: dict[Key, bytes | None] = {}
        if missing := [key for key in keys if key not in expected and (guard or key not in writes)]:
            now, values = self.backend.read(missing)
            self._now = now if self._now is None else self._now
            fresh.update(zip(missing, values, strict=True))
        if guard:
            expected.update(fresh)
        return [writes[key] if key in writes else expected.get(key, fresh.get(key)) for key in keys]

    def get_many(self, table: DatabaseTable[T], names: Iterable[str], *, guard: bool = True) -> dict[str, T]:
        keys = [(table.name, name) for name in names]
        found = zip(keys, self._fetch(keys, guard), strict=True)
        return {name: table.decode(name, value) for (_, name), value in found if value is not None}

    def get(self, table: DatabaseTable[T], name: str) -> T | None:
        return self.get_many(table, [name]).get(name)

    def peek(self, table: DatabaseTable[T], name: str) -> T | None:
        return self.get_many(table, [name], guard=False).get(name)

    def readable(self, table: DatabaseTable[T]) -> dict[str, T]:
        """`scan`, without the entries that are damaged."""
        found = {}
        for name, value in sorted(self.backend.scan(table.name).items()):
            with suppress(CellEngineError):
                found[name] = table.decode(name, value)
        return found

    def scan(self, table: DatabaseTable[T]) -> dict[str, T]:
        """The table as it is stored, in order of name."""
        return {
            name: table.decode(name, value) for name, value in sorted(self.backend.scan(table.name).items())
        }

    def put(self, table: DatabaseTable[T], name: str, row: T) -> None:
        self.change.writes[table.name, name] = table.encode(row)

    def delete(self, table: DatabaseTable[T], name: str) -> None:
        self.change.writes[table.name, name] = None

    def size(self, table: DatabaseTable[T]) -> int:
        if table.name not in self._sizes:
            self._sizes[table.name] = self.backend.table_size(table.name)
        return self._sizes[table.name] + self._growth(table.name)

    def limit(self, table: DatabaseTable[T], capacity: int) -> None:
        """Commit only if the table is then no larger than this, whoever else has added to it."""
        self._capacities[table.name] = capacity

    def _growth(self, table: str) -> int:
        keys = [key for key in self.change.writes if key[0] == table]
        after = self._fetch(keys, guard=True)
        return sum(value is not None for value in after) - sum(
            self.change.expected[key] is not None for key in keys
        )

    def commit(self) -> bool:
        for table, capacity in self._capacities.items():
            self.change.table_limits[table] = capacity - self._growth(table)
        return (not self.change.alters and len(self.change.expected) < 2) or self.backend.apply(self.change)


def transact(backend: DatabaseBackend, body: Callable[[Transaction], T]) -> T:
    """Run `body` until it commits. It must have no effect other than on its transaction."""
    for attempt in itertools.count():
        transaction = Transaction(backend)
        result = body(transaction)
        if transaction.commit():
            break
        if attempt == _ATTEMPTS:
            raise unavailable(backend.where, "too many writers are contending")
        if attempt > 2:
            time.sleep(_jitter.uniform(0, attempt / 1000))
    return result
