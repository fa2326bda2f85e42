"""A moment to which a world can go back unnoticed, so that a change can be tried and undone."""

import copy

from cellengine.core.errors import CellEngineError
from cellengine.core.save.snapshot import take_snapshot
from cellengine.standard.api import World


class Savepoint:
    """A snapshot, with the queued input and the events that subscribers have yet to hear.

    If what systems keep on `self` cannot be saved, it is left out, and `failure` says why.
    """

    def __init__(self, world: World) -> None:
        self._world, self.queued = world, world.input.copy_queue()
        self.failure: CellEngineError | None = None
        self._take_snapshot()
        self._unheard = [(inbox, inbox.peek()) for inbox in world.store.event_bus.subscribers if inbox.count]

    def _take_snapshot(self) -> None:
        world = self._world
        try:
            self.snapshot, self.failure = world.snapshot(), None
        except CellEngineError as failure:
            self.snapshot, self.failure = (
                take_snapshot(world.store, world.game.save_schema, attributes=False),
                failure,
            )

    def restore(self) -> None:
        """Unlike `World.restore`, it tells no observer: to them, what is undone never happened."""
        world = self._world
        world.roll_back(self.snapshot)
        world.input.restore_queue(self.queued)
        for inbox, events in self._unheard:
            inbox.replace(events)

    def with_present_state(self) -> "Savepoint":
        """One with the same input and events, for the world as it is now."""
        other = copy.copy(self)
        other._take_snapshot()
        return other
