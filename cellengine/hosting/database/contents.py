"""Reads or replaces all of a game's durable data in one step, for backups and for loading a save."""

from contextlib import suppress
from dataclasses import replace

from cellengine.core.errors import CellEngineError, error, show
from cellengine.hosting.database import leases
from cellengine.hosting.database.accounts import ACCOUNTS
from cellengine.hosting.database.backend import DatabaseBackend
from cellengine.hosting.database.tables import (
    CHECKPOINTS,
    INSTANCES,
    LAUNCHES,
    META,
    PLAYERS,
    RECEIPTS,
    PlayerRow,
)
from cellengine.hosting.database.transaction import DatabaseTable, Transaction, transact

Contents = dict[str, dict[str, bytes]]
"""Stored values, by table and name."""

SET_ASIDE = DatabaseTable("set_aside", bytes)
"""Checkpoints that were damaged or reset, by the instance's name, an @ and the time."""

SAVES = "saves"
"""The key in META for the digests of the save files that hold nothing newer than this database."""
_OWN_META = ("format", "epoch", "secret", SAVES)
"""META keys that belong to the database itself, and are not copied with its contents."""


def _lasting_tables(backend: DatabaseBackend) -> list[str]:
    """The tables to copy. The others only record who holds what at this moment."""
    passing = (INSTANCES.name, RECEIPTS.name)
    return [table for table in backend.tables() if "/" not in table and table not in passing]


def holds_a_world(backend: DatabaseBackend) -> bool:
    return any(backend.table_size(table.name) for table in (CHECKPOINTS, PLAYERS, ACCOUNTS, SET_ASIDE))


def read_contents(backend: DatabaseBackend) -> Contents:
    """The data as it would be if every instance crashed now. Servers may be running. Damage is copied."""
    contents = backend.scan_many(_lasting_tables(backend))
    for key in _OWN_META:
        contents.get(META.name, {}).pop(key, None)
    for name, value in (players := contents.get(PLAYERS.name, {})).items():
        with suppress(CellEngineError):
            players[name] = PLAYERS.encode(offline(PLAYERS.decode(name, value)))
    for name, value in (launches := contents.get(LAUNCHES.name, {})).items():
        with suppress(CellEngineError):
            launches[name] = LAUNCHES.encode(
                replace(LAUNCHES.decode(name, value), host="", claimed_until=0.0)
            )
    return contents


def offline(row: PlayerRow) -> PlayerRow:
    """A player's row once offline.

    One who was mid-transfer stays at the source, without the target's note.
    """
    note = row.note if row.target in ("", row.home) else ""
    return PlayerRow("offline", row.home, saved_by=row.saved_by, note=note)


def replace_contents(backend: DatabaseBackend, contents: Contents, *, whole: bool = True) -> None:
    """Replace the tables in `contents`. With `whole`, also empty the other tables.

    Raises CellEngineError if an instance is running.
    """

    def write(tx: Transaction) -> None:
        require_all_stopped(tx)
        for table in {*contents, *(_lasting_tables(backend) if whole else ())}:
            stale = backend.names(table) if whole or table != META.name else ()
            tx.change.writes.update(
                {(table, name): None for name in stale if table != META.name or name not in _OWN_META}
            )
            tx.change.writes.update({(table, name): value for name, value in contents.get(table, {}).items()})

    transact(backend, write)


def require_all_stopped(tx: Transaction) -> None:
    for name in tx.readable(INSTANCES):
        require_stopped(tx, name)


def require_stopped(tx: Transaction, name: str) -> None:
    """Raises CellEngineError if the instance is running. A holder whose lease has expired is fenced."""
    if (row := tx.get(INSTANCES, name)) is None or not row.holder:
        return
    if row.live(tx.now):
        raise error(
            f"the instance {show(name)} is running at {row.address}, on the database {tx.backend.where}",
            f"Stop that server first. If it has just died, try again in {row.lease:g} seconds.",
        )
    leases.end_epoch(tx, name, row)
