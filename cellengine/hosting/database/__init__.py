"""Instances of one game, and the hand-over of players between them."""

from cellengine.hosting.database.agent import Agent
from cellengine.hosting.database.backend import DatabaseUnavailableError
from cellengine.hosting.database.cluster import Cluster, InstanceStatus, Whereabouts, open_cluster
from cellengine.hosting.database.events import (
    Admitted,
    Cleared,
    CloseRequested,
    Denied,
    Departed,
    Event,
    Evict,
    LeaseLost,
    Message,
    Opened,
    Reason,
    Redirected,
    Refused,
    Saved,
    Transferred,
    TransferStep,
    Undelivered,
    Watching,
)
from cellengine.hosting.database.link import Timing
from cellengine.hosting.database.tables import Order

__all__ = [
    "Admitted",
    "Agent",
    "Cleared",
    "CloseRequested",
    "Cluster",
    "DatabaseUnavailableError",
    "Denied",
    "Departed",
    "Event",
    "Evict",
    "InstanceStatus",
    "LeaseLost",
    "Message",
    "Opened",
    "Order",
    "Reason",
    "Redirected",
    "Refused",
    "Saved",
    "Timing",
    "TransferStep",
    "Transferred",
    "Undelivered",
    "Watching",
    "Whereabouts",
    "open_cluster",
]
