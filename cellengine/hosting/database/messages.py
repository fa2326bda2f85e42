"""Ordered, bounded messages between instances, and the other notices that an instance polls for."""

from dataclasses import dataclass

from cellengine.hosting.database import leases
from cellengine.hosting.database.events import Message, Reason, Undelivered
from cellengine.hosting.database.leases import Lease
from cellengine.hosting.database.tables import EVICTIONS, INSTANCES, LAUNCHES, inbox
from cellengine.hosting.database.transaction import Transaction

MOST_WAITING = 1024
LARGEST = 64 * 1024
BATCH = 64


@dataclass(frozen=True)
class OutgoingMessage:
    number: int
    target: str
    payload: bytes


@dataclass(frozen=True)
class Incoming:
    closing: bool
    evictions: dict[str, str]  # The session of each player.
    messages: dict[str, Message]  # By id, oldest first.


def send(tx: Transaction, lease: Lease, message: OutgoingMessage) -> Undelivered | None:
    """Append a message to its target's inbox, unless its number shows that this was already done."""
    here, queue = leases.held(tx, lease), inbox(message.target)
    if here.sent >= message.number:
        return None
    if not (tx.peek(INSTANCES, message.target) or tx.peek(LAUNCHES, message.target)):
        return Undelivered(message.target, message.payload, Reason.UNKNOWN)
    if tx.backend.queue_size(queue) >= MOST_WAITING:
        return Undelivered(message.target, message.payload, Reason.FULL)
    tx.change.queue_limits[queue] = MOST_WAITING - 1
    tx.change.appends.append((queue, lease.name.encode() + b"\0" + message.payload))
    here.sent = message.number
    leases.stamp(tx, lease, here)
    return None


def receive(tx: Transaction, lease: Lease, *, with_messages: bool) -> Incoming:
    """Read this instance's notices. Messages stay in the inbox until they are acknowledged."""
    here, messages = leases.held(tx, lease), {}
    for number, entry in tx.backend.entries(inbox(lease.name), BATCH) if with_messages else ():
        sender, _, payload = entry.partition(b"\0")
        messages[number] = Message(sender.decode(), payload)
    evictions = {player: session.decode() for player, session in tx.scan(EVICTIONS.of(lease.name)).items()}
    return Incoming(bool(here.closing), evictions, messages)


def acknowledge(tx: Transaction, lease: Lease, numbers: list[str]) -> None:
    leases.stamp(tx, lease, leases.held(tx, lease))
    tx.change.removals += [(inbox(lease.name), number) for number in numbers]
