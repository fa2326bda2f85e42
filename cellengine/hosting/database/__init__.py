"""Instances of one game, and the hand-over of players between them."""

from cellengine.hosting.database.backend import DatabaseUnavailableError
from cellengine.hosting.database.client import DatabaseClient
from cellengine.hosting.database.cluster import Cluster, InstanceStatus, PlayerLocation, open_cluster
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
from cellengine.hosting.database.shared_state import Timing
from cellengine.hosting.database.tables import LaunchRequest

__all__ = [
    "Admitted",
    "Cleared",
    "CloseRequested",
    "Cluster",
    "DatabaseClient",
    "DatabaseUnavailableError",
    "Denied",
    "Departed",
    "Event",
    "Evict",
    "InstanceStatus",
    "LaunchRequest",
    "LeaseLost",
    "Message",
    "Opened",
    "PlayerLocation",
    "Reason",
    "Redirected",
    "Refused",
    "Saved",
    "Timing",
    "TransferStep",
    "Transferred",
    "Undelivered",
    "Watching",
    "open_cluster",
]
