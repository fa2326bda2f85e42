"""Lists, deletes and unclaims stored players, for `cellengine store`."""

from dataclasses import dataclass

from cellengine.core.errors import error, show
from cellengine.hosting.database.accounts import ACCOUNTS, SPELLINGS
from cellengine.hosting.database.backend import DatabaseBackend
from cellengine.hosting.database.contents import require_stopped
from cellengine.hosting.database.tables import (
    EVICTIONS,
    INSTANCES,
    PLAYERS,
    RECORDS,
    SEATS,
    InstanceRow,
    PlayerRow,
)
from cellengine.hosting.database.transaction import Transaction
from cellengine.net.accounts.account import spellings


@dataclass(frozen=True)
class Summary:
    """`account` is "password", "key", "damaged", or empty for a name that is unclaimed."""

    name: str
    state: str
    instance: str
    account: str


def names(backend: DatabaseBackend) -> list[str]:
    return sorted({name for table in (PLAYERS, RECORDS, ACCOUNTS) for name in backend.names(table.name)})


def summaries(backend: DatabaseBackend) -> dict[str, Summary]:
    tx, found, claimed = Transaction(backend), {}, set(backend.names(ACCOUNTS.name))
    rows, accounts, owners = tx.readable(PLAYERS), tx.readable(ACCOUNTS), tx.readable(INSTANCES)
    for name in names(backend):
        row = rows.get(name, PlayerRow())
        state = row.state if _is_held(row, owners.get(row.home), tx.now) else "offline"
        account = accounts[name].kind if name in accounts else "damaged" if name in claimed else ""
        found[name] = Summary(name, state, row.home, account)
    return found


def _is_held(row: PlayerRow, owner: InstanceRow | None, now: float) -> bool:
    awaited = row.state == "moving" and now < row.expires
    return awaited or bool(row.state != "offline" and owner and owner.live(now) and owner.epoch == row.epoch)


def delete(tx: Transaction, name: str) -> None:
    """Delete a player.

    Raises CellEngineError if they are playing, as their instance would write them again.
    """
    row = tx.get(PLAYERS, name) or PlayerRow()
    owner = tx.get(INSTANCES, row.home) if row.state != "offline" else None
    if _is_held(row, owner, tx.now):
        fix = "Try again a few seconds after they have left, or stop the server."
        raise error(f"{show(name)} is playing in {show(row.home)}", fix)
    if owner and owner.epoch == row.epoch:
        require_stopped(tx, row.home)
    for instance in filter(None, {row.home, row.target}):
        tx.delete(SEATS.of(instance), name)
        tx.delete(EVICTIONS.of(instance), name)
    tx.delete(PLAYERS, name)
    tx.delete(RECORDS, name)
    unclaim(tx, name)


def unclaim(tx: Transaction, name: str) -> None:
    tx.delete(ACCOUNTS, name)
    for spelling, holder in tx.get_many(SPELLINGS, spellings(name)).items():
        if holder == name.encode():
            tx.delete(SPELLINGS, spelling)
