"""Keeps a run alive through a failure, for hot reload and the inspector: it pauses at the last good tick."""

import sys
from typing import TYPE_CHECKING

from cellengine.addons.input.queue import Command
from cellengine.app.history import Buffers
from cellengine.app.loop.notice import in_full, summary
from cellengine.core.hooks import Observer
from cellengine.core.save.snapshot import Snapshot, take_snapshot

if TYPE_CHECKING:
    from cellengine.app.loop.loop import Loop


class Recovery:
    """It acts while one of the loop's tools has a `recovery` headline, and then costs a snapshot a tick."""

    def __init__(self) -> None:
        self.notice = ""
        """What failed. It is empty again once the game runs on."""
        self._paused_it = False
        self._mark: _Mark | None = None

    def before_tick(self, loop: "Loop") -> None:
        if _headline(loop):
            self._mark = self._mark or _Mark(loop)
            self._mark.take(next(filter(None, (tool.tick_start() for tool in loop._tools)), None))
        elif self._mark is not None:
            self.release(loop)

    def after_tick(self, loop: "Loop") -> None:
        if not loop.paused:
            self.notice, self._paused_it = "", False

    def failed(self, loop: "Loop", failure: Exception, *, in_tick: bool) -> bool:
        """A tick or a frame raised. True if the run can go on."""
        headline = _headline(loop)
        if not headline or (in_tick and not (self._mark is not None and self._mark.go_back())):
            return False
        self._paused_it |= not loop.paused
        loop.paused = True
        notice = f"{headline}\n{summary(failure, loop.world.game.folder)}"
        if notice != self.notice:
            self.notice = notice
            print(f"{in_full(failure)}\n{headline}", file=sys.stderr, flush=True)
        return True

    def resume(self, loop: "Loop") -> None:
        """The cause may be gone. A game that was paused for it goes on."""
        if self._paused_it:
            loop.paused = False
        self.notice, self._paused_it = "", False

    def release(self, loop: "Loop") -> None:
        """Call when a tool has left the loop."""
        if not _headline(loop):
            loop.world.hooks.remove(self._mark)
            self.notice, self._paused_it, self._mark = "", False, None


def _headline(loop: "Loop") -> str:
    for tool in loop._tools:
        if tool.recovery:
            return tool.recovery
    return ""


class _Mark(Observer):
    """The world at the start of a tick, in memory that is used again. It is one of the world's observers."""

    def __init__(self, loop: "Loop") -> None:
        self._world, self._buffers = loop.world, [Buffers(), Buffers()]
        self._start: Snapshot | None = None
        self._commands: list[Command] = []
        self._world.hooks.add(self)

    def take(self, shared: Snapshot | None) -> None:
        world = self._world
        self._start = shared or take_snapshot(world.store, world.game.save_schema, self._buffers[0].keep)
        self._buffers.reverse()  # A snapshot that fails must not spoil this one.
        self._commands = []

    def go_back(self) -> bool:
        """False if the state has been replaced since the mark."""
        start, commands = self._start, self._commands
        if start is None:
            return False
        self._world.restore(start)
        # The tick has taken these from the queue. A release that was lost would leave its key held.
        self._world.input.send(*commands)
        return True

    def begin_tick(self) -> None:
        self._commands = self._world.input.applied

    def after_replace(self) -> None:
        self._start = None
