"""What a store must do: read tables and queues, tell the time, and apply a guarded change atomically.

Every rule of the cluster is written once, above this, so the back ends have nothing in which to differ.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Protocol

from cellengine.core.errors import CellEngineError, Problem

Key = tuple[str, str]  # A table and a name in it.


class DatabaseUnavailableError(CellEngineError):
    """The store did not answer, or would not write. What was asked may have been applied all the same."""


def unavailable(where: str, cause: object) -> DatabaseUnavailableError:
    return DatabaseUnavailableError(Problem(f"the store at {where} is unavailable: {cause}"))


@dataclass
class GuardedWrite:
    """Applied whole if every guard holds beforehand, and otherwise not at all. None is an absent value."""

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
    """One game's part of a store. Safe for several threads; any call may raise `DatabaseUnavailableError`."""

    where: str  # Fit to show: it has no password.
    risk: str  # Why it could lose writes that it has confirmed, as a sentence. Empty if it is durable.

    def read(self, keys: Sequence[Key]) -> tuple[float, list[bytes | None]]:
        """The store's time in seconds, and the values."""

    def scan(self, table: str) -> dict[str, bytes]: ...

    def scan_many(self, tables: Sequence[str]) -> dict[str, dict[str, bytes]]:
        """Several tables as they were at one moment."""

    def tables(self) -> list[str]:
        """Those that are not empty."""

    def names(self, table: str) -> list[str]: ...

    def table_size(self, table: str) -> int: ...

    def queue_size(self, queue: str) -> int: ...

    def entries(self, queue: str, most: int) -> list[tuple[str, bytes]]:
        """The oldest entries and their ids, which are not used again unless the queue is dropped."""

    def apply(self, change: GuardedWrite) -> bool:
        """Whether the guards held. A change that was applied is durable."""

    def rename_game(self, name: str) -> None:
        """Move all of the game's part to this name in one step, in place of what is there, and follow it."""

    def close(self) -> None: ...
