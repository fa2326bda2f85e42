"""What a database must provide: tables, queues, a clock, and atomic guarded writes.

All the rules of the cluster are written once, on top of this, so they cannot differ between back ends.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cellengine.core.errors import CellEngineError, Problem

Key = tuple[str, str]  # A table and a name in it.


class DatabaseUnavailableError(CellEngineError):
    """The database did not answer, or refused a write. The write may have been applied anyway."""


def unavailable(where: str, cause: object) -> DatabaseUnavailableError:
    return DatabaseUnavailableError(Problem(f"the database at {where} is unavailable: {cause}"))


@dataclass
class GuardedWrite:
    """A change that is applied completely if every guard holds, and otherwise not at all.

    None means absent.
    """

    expected: dict[Key, bytes | None] = field(default_factory=dict)
    table_limits: dict[str, int] = field(default_factory=dict)
    queue_limits: dict[str, int] = field(default_factory=dict)
    writes: dict[Key, bytes | None] = field(default_factory=dict)
    appends: list[tuple[str, bytes]] = field(default_factory=list)
    removals: list[tuple[str, str]] = field(default_factory=list)  # A queue and an entry's id.
    dropped_queues: list[str] = field(default_factory=list)

    @property
    def alters(self) -> bool:
        return bool(self.writes or self.appends or self.removals or self.dropped_queues)


class DatabaseBackend(Protocol):
    """One game's part of a database. It is thread-safe. Any call may raise `DatabaseUnavailableError`."""

    where: str  # Safe to show: it has no password.
    risk: str  # Why it could lose writes that it has confirmed, as a sentence. Empty if it is durable.

    def read(self, keys: Sequence[Key]) -> tuple[float, list[bytes | None]]:
        """The database's time in seconds, and the values of these keys."""

    def scan(self, table: str) -> dict[str, bytes]: ...

    def scan_many(self, tables: Sequence[str]) -> dict[str, dict[str, bytes]]:
        """Several tables as they were at one moment."""

    def tables(self) -> list[str]:
        """The names of the tables that are not empty."""

    def names(self, table: str) -> list[str]: ...

    def table_size(self, table: str) -> int: ...

    def queue_size(self, queue: str) -> int: ...

    def entries(self, queue: str, most: int) -> list[tuple[str, bytes]]:
        """The oldest entries of a queue, with their ids. Ids are not reused unless the queue is dropped."""

    def apply(self, change: GuardedWrite) -> bool:
        """Apply a change, and return whether its guards held. An applied change is durable."""

    def rename_game(self, name: str) -> None:
        """Atomically move the game's data to a new name, replacing what is there, and use that name."""

    def close(self) -> None: ...
