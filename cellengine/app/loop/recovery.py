"""Takes back a tick that raised, so that a watched or inspected game can pause instead of ending."""

import sys

from cellengine.addons.input.command import Command
from cellengine.app.history import Buffers
from cellengine.app.loop.notice import in_full, summary
from cellengine.app.loop.tool import Tool
from cellengine.core.hooks import Observer
from cellengine.core.save.snapshot import Snapshot, take_snapshot
from cellengine.standard.api import World


class Recovery(Observer):
    """It is active while one of `tools` has a `recovery` headline, and then costs a snapshot in each tick."""

    def __init__(self, world: World, tools: list[Tool]) -> None:
        self._world, self._tools = world, tools
        self.notice = ""
        """What failed. It is empty again once the game runs on."""
        self.paused_game = False
        """Whether a failure paused the game, and not the player."""
        self._buffers: list[Buffers] = []
        """Two while it is active. They take turns, so a snapshot that fails leaves the last one whole."""
        self._start: Snapshot | None = None
        self._commands: list[Command] = []

    @property
    def headline(self) -> str:
        return next((tool.recovery for tool in self._tools if tool.recovery), "")

    def before_step(self) -> None:
        """Tell the tools that a tick is coming, and keep the world as it is before that tick."""
        world, taken = self._world, [tool.before_step() for tool in self._tools]
        if not self.headline:
            return self.stop()
        if not self._buffers:
            self._buffers = [Buffers(), Buffers()]
            world.hooks.add(self)
        shared = next(filter(None, taken), None)
        self._start = shared or take_snapshot(world.store, world.game.save_schema, self._buffers[0].keep)
        self._buffers.reverse()
        self._commands = []

    def recover(self, failure: Exception, *, in_tick: bool) -> bool:
        """Report a failure, and take back its tick. Returns False if the run cannot go on."""
        world, headline, start, commands = self._world, self.headline, self._start, self._commands
        if not headline or (in_tick and start is None):
            return False
        if in_tick and start is not None:
            world.restore(start)
            # The tick took these from the queue. If a release were lost, its key would stay held.
            world.input.send(*commands)
        if (notice := f"{headline}\n{summary(failure, world.game.folder)}") != self.notice:
            self.notice = notice
            print(f"{in_full(failure)}\n{headline}", file=sys.stderr, flush=True)
        return True

    def forget_failure(self) -> None:
        self.notice, self.paused_game = "", False

    def stop(self) -> None:
        """Free the snapshots, and stop listening to the world."""
        if self._buffers:
            self._world.hooks.remove(self)
            self._buffers, self._start = [], None
        self.forget_failure()

    def begin_tick(self) -> None:
        self._commands = self._world.input.applied

    def after_replace(self) -> None:
        self._start = None
