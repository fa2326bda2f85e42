"""Requests to open and close instances while the game runs, and their claiming by hosts."""

from collections.abc import Collection
from dataclasses import dataclass, replace

from cellengine.hosting.database import leases
from cellengine.hosting.database.leases import Lease
from cellengine.hosting.database.tables import INSTANCES, OPENERS, ORDERS, Order
from cellengine.hosting.database.transaction import Transaction


@dataclass(frozen=True)
class Quota:
    """Who an instance is opened for, and how many may be open. An empty `address` has no limit."""

    player: str
    address: str
    in_all: int
    for_player: int
    for_address: int


@dataclass(frozen=True)
class Opening:
    order: Order
    quota: Quota | None


def place(tx: Transaction, order: Order) -> bool:
    stored, row = tx.get(ORDERS, order.name), tx.get(INSTANCES, order.name)
    if stored:
        return (stored.kind, stored.settings) == (order.kind, order.settings) and not (row and row.closing)
    if row is None:
        tx.put(ORDERS, order.name, order)
    return row is None


def close(tx: Transaction, name: str, *, discard: bool) -> None:
    vacant = leases.vacate(tx, name)
    row = tx.get(INSTANCES, name)
    discard = discard or bool(row and row.closing == "discard")
    if vacant:
        leases.remove(tx, name, discard=discard)
    elif row:
        tx.put(INSTANCES, name, replace(row, closing="discard" if discard else "keep"))


def place_as_holder(tx: Transaction, lease: Lease, opening: Opening) -> bool:
    """False if the quota is used up. To join an instance that is ordered already takes none of it."""
    here, order, quota = leases.held(tx, lease), opening.order, opening.quota
    if allowed := quota is None or tx.get(ORDERS, order.name) is not None or _charge(tx, order.name, quota):
        place(tx, order)
    if tx.change.alters:
        leases.stamp(tx, lease, here)
    return allowed


def _charge(tx: Transaction, name: str, quota: Quota) -> bool:
    ordered, openers = set(tx.backend.names(ORDERS.name)), tx.scan(OPENERS)
    for closed in openers.keys() - ordered:
        tx.delete(OPENERS, closed)
        del openers[closed]
    player, address = quota.player.encode() + b"\0", quota.address.encode()
    by_player = sum(each.startswith(player) for each in openers.values())
    by_address = sum(each.endswith(b"\0" + address) for each in openers.values()) if address else 0
    if len(ordered) >= quota.in_all or by_player >= quota.for_player or by_address >= quota.for_address:
        return False
    tx.put(OPENERS, name, player + address)
    return True


def close_as_holder(tx: Transaction, lease: Lease, name: str) -> None:
    """The holder may be closing itself, and is then alive whatever its lease says."""
    here = leases.held(tx, lease)
    if name == lease.name:
        here.closing = "discard"
    else:
        close(tx, name, discard=True)
    leases.stamp(tx, lease, here)


def claim(
    tx: Transaction, host: str, kinds: Collection[str], running: Collection[str], seconds: float
) -> Order | None:
    """The first order that has no holder and no other claimant. A host whose reply was lost gets it again."""
    names = [name for name, order in tx.scan(ORDERS).items() if order.kind in kinds and name not in running]
    rows = tx.get_many(INSTANCES, names, guard=False)
    for name in names:
        if name in rows and rows[name].live(tx.now):
            continue
        order = tx.get(ORDERS, name)
        if not order or (order.host != host and tx.now < order.claimed_until) or not leases.vacate(tx, name):
            continue
        row = tx.get(INSTANCES, name)
        if row and row.closing:
            leases.remove(tx, name, discard=row.closing == "discard")
        elif order.kind in kinds:
            order = replace(order, host=host, claimed_until=tx.now + seconds)
            tx.put(ORDERS, name, order)
            return order
    return None
