"""Reads what a game's database holds, to check it from outside the hosts."""

from dataclasses import dataclass, field
from typing import Literal

from cellengine.hosting.database.cluster import Cluster
from cellengine.hosting.database.tables import (
    CHECKPOINTS,
    INSTANCES,
    LAUNCHES,
    PLAYERS,
    RECORDS,
    SEATS,
    LaunchRequest,
)
from cellengine.hosting.database.transaction import Transaction, transact


@dataclass(frozen=True)
class InstanceStatus:
    """An instance's status. `players` includes those who are arriving or leaving."""

    name: str
    address: str
    epoch: int
    capacity: int
    players: int
    load: float
    live: bool
    accepting: bool


@dataclass(frozen=True)
class PlayerLocation:
    """Where a player is or was last, and their last committed record."""

    state: Literal["offline", "playing", "moving"]
    instance: str
    record: bytes | None = field(repr=False)
    saved_by: str


def instances(cluster: Cluster) -> list[InstanceStatus]:
    tx, found = Transaction(cluster.backend), []
    for name, row in tx.scan(INSTANCES).items():
        live, players = row.live(tx.now), tx.size(SEATS.of(name))
        held = row.address, row.epoch, row.capacity
        found.append(InstanceStatus(name, *held, players, row.load, live, live and row.accepting))
    return found


def locate(cluster: Cluster, player: str) -> PlayerLocation | None:

    def read(tx: Transaction) -> PlayerLocation | None:
        row = tx.get(PLAYERS, player)
        if row is None:
            return None
        owner = tx.peek(INSTANCES, row.home)
        awaited = row.state == "moving" and tx.now < row.expires
        orphaned = not (awaited or (owner and owner.holder and owner.epoch == row.epoch))
        return PlayerLocation(
            "offline" if orphaned else row.state, row.home, tx.get(RECORDS, player), row.saved_by
        )

    return transact(cluster.backend, read)


def checkpoint(cluster: Cluster, name: str) -> bytes | None:
    return Transaction(cluster.backend).peek(CHECKPOINTS, name)


def launches(cluster: Cluster) -> list[LaunchRequest]:
    return list(Transaction(cluster.backend).scan(LAUNCHES).values())
