"""A state to which a world can go back without its observers knowing, so that a change can be tried."""

import copy
from typing import Self

from cellengine.core.errors import CellEngineError
from cellengine.core.save.snapshot import Snapshot, take_snapshot
from cellengine.standard.api import World


class Savepoint:
    """A snapshot, with the queued input and the events that subscribers have yet to hear.

    If what systems keep on `self` cannot be saved, it is left out, and `failure` says why.
    """

    def __init__(self, world: World) -> None:
        self._world, self.queued = world, world.input.copy_queue()
        self.snapshot, self.failure = _snapshot(world)
        self._unheard = [(inbox, inbox.peek()) for inbox in world.store.event_bus.subscribers if inbox.count]

    def restore(self) -> None:
        """Unlike `World.restore`, it tells no observer: to them, what is undone never happened."""
        world = self._world
        world.roll_back(self.snapshot)
        world.input.restore_queue(self.queued)
        for inbox, events in self._unheard:
            inbox.replace(events)

    def with_present_state(self) -> Self:
        """One with the same input and events, for the world as it is now."""
        other = copy.copy(self)
        other.snapshot, other.failure = _snapshot(self._world)
        return other


def _snapshot(world: World) -> tuple[Snapshot, CellEngineError | None]:
    try:
        return world.snapshot(), None
    except CellEngineError as failure:
        return take_snapshot(world.store, world.game.save_schema, attributes=False), failure
