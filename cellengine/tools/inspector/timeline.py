"""The inspector's control of time: stepping, scrubbing, and what happened in each tick."""

import copy
from collections.abc import Callable, Iterator

from cellengine.addons.input.command import Command
from cellengine.app.history import RecentTicks
from cellengine.app.inspection.activity import Activity
from cellengine.app.inspection.stepping import tick_in_parts
from cellengine.app.inspection.values import Plain
from cellengine.app.inspection.writes import INPUT, FieldTrace, Rerun, WatchedField
from cellengine.app.loop.loop import Loop
from cellengine.app.loop.tool import Tool
from cellengine.core.errors import error
from cellengine.core.save.snapshot import Snapshot

MOST_TICKS, MOST_BYTES = 600, 256 * 2**20


class Timeline(Tool):
    """While `watching`, it keeps every tick. Otherwise it keeps one a second, and measures nothing."""

    def __init__(self, loop: Loop, past: RecentTicks | None = None) -> None:
        self._loop, self._world = loop, loop.world
        self._past, self._activity = past or RecentTicks(MOST_TICKS, MOST_BYTES), Activity(loop.world)
        self._rerun = Rerun(loop.world.game)
        self._watching = self._scrubbing = False
        self._commands: list[Command] = []
        self._watched: WatchedField | None = None
        self._trace: FieldTrace | None = None
        self._writes: list[Plain] | None = None
        self._tried_rerun = False
        self._done: list[str] = []
        self._next = ""
        self._present_input: Callable[[], None] | None = None
        self._scrubbed = False
        """Whether the world is at a kept tick that it has been taken back to."""
        self._in_loop_tick = self._due = False
        """While the loop runs, a tick is `_due` to be kept when the next begins, so recovery can share it."""
        self._past.keep(self._world)
        loop.add_tool(self)

    def close(self) -> None:
        self.finish_tick()
        self.watching = False
        self._past.clear()
        self._loop.remove_tool(self)

    @property
    def watching(self) -> bool:
        return self._watching

    @watching.setter
    def watching(self, value: bool) -> None:
        if value and not self._watching:
            self._activity.listen()
        elif not value:
            self._activity.stop_listening()
            self.unwatch()
        self._watching = bool(value)

    # Moving

    def step(self) -> None:
        """Run a tick, or the rest of one."""
        self._loop.paused = True
        self._loop.step()

    def step_system(self) -> None:
        """Run the next system. The tick ends with its last one."""
        if self._loop.networked:
            raise error("this run's ticks cannot be taken a system at a time", "Step whole ticks.")
        self.frame()
        self._loop.step_part(self._parts)

    def _parts(self) -> Iterator[None]:
        self._done = []
        for ran, following in tick_in_parts(self._world):
            self._done.append(ran)
            self._next = following
            yield

    def finish_tick(self) -> None:
        """Run the rest of a tick that is part run. The loop does it, to handle a system's failure."""
        if self._loop.mid_tick:
            self._loop.step()
        self._keep_due_guarded()

    def _keep_due_guarded(self) -> None:
        if self._due:
            self._loop.guarded(self._keep_due, in_tick=True)

    def _keep_due(self) -> Snapshot | None:
        due, self._due = self._due, False
        if not due:
            return None
        self._past.keep(self._world, self._commands)
        return self._past.kept[-1].snapshot

    def scrub(self, tick: int) -> None:
        """Go to the nearest kept tick. Later ones stay until the world ticks or is edited."""
        self._loop.paused = True
        self.finish_tick()
        world = self._world
        self._present_input = self._present_input or world.input.remember_controls()
        if self._past.at(world.tick) is None and not world.interrupted:
            self._past.keep(world)
        snapshot = min((each.snapshot for each in self._past.kept), key=lambda each: abs(each.tick - tick))
        if self._scrubbed and snapshot.tick == world.tick:
            return
        self._scrubbing = True
        try:
            world.restore(snapshot)
        finally:
            self._scrubbing = False
        self._scrubbed = True

    # Looking

    def status(self) -> Plain:
        self._keep_due_guarded()
        world, kept = self._world, self._past.kept
        held = world.schedule.rest_of_tick is not None
        return {
            "tick": world.tick,
            "paused": self._loop.paused,
            "oldest": kept[0].snapshot.tick if kept else world.tick,
            "newest": max(kept[-1].snapshot.tick if kept else 0, world.tick),
            "kept": len(kept),
            "bytes": self._past.size,
            "valid_from": self._activity.valid_from,
            "part": {"done": self._done.copy(), "next": self._next} if held else None,
        }

    def times(self, since: int = 0) -> Plain:
        samples = [each | {"ms": each["ms"].copy()} for each in self._activity.samples if each["n"] > since]
        return {"systems": self._activity.system_names(), "samples": samples}

    def means(self) -> dict[str, float]:
        return self._activity.means()

    def events(self, since: int = 0) -> list[Plain]:
        return copy.deepcopy([each for each in self._activity.events if each["n"] > since])

    def writes(self, entity: int, cell: str, field: str) -> Plain:
        """Who changed a field in the last tick, or so far in this one. It is traced until `unwatch`."""
        world, store = self._world, self._world.store
        table = store.table(cell) if entity else store.resource(cell)
        table.column(field)
        if (watched := WatchedField(int(entity), cell, field)) != self._watched:
            self.unwatch()
            self._watched = watched
        if self._writes is None and self._loop.paused and not self._tried_rerun:
            self._tried_rerun = True
            self._trace_again(watched)
        writes = copy.deepcopy(self._writes or [])
        return {"tick": world.tick, "known": self._writes is not None, "writes": writes}

    def _trace_again(self, watched: WatchedField) -> None:
        self._keep_due_guarded()
        world = self._world
        if world.schedule.rest_of_tick is None:
            before, now = self._past.at(world.tick - 1), self._past.at(world.tick)
            if before and now and now.commands is not None:
                self._writes = self._rerun.writes(before.snapshot, now.commands, watched, world.hash())
        elif before := self._past.at(world.tick):
            parts = len(self._done)
            so_far = self._rerun.writes(before.snapshot, self._commands, watched, world.hash(), parts)
            if so_far is not None:
                self._follow(watched).writes += so_far

    def _follow(self, watched: WatchedField) -> FieldTrace:
        trace = self._trace = FieldTrace(self._world.store, watched)
        self._writes, self._world.schedule.probe = trace.writes, trace.probe
        return trace

    def unwatch(self) -> None:
        self._watched = None
        self._forget_writes()

    def _forget_writes(self) -> None:
        self._trace = self._writes = self._world.schedule.probe = None
        self._tried_rerun = False

    # Called by the loop

    def frame(self) -> None:
        if self._loop.paused:
            self._keep_due_guarded()
        if self._world.schedule.rest_of_tick is None and self._loop.mid_tick:
            self.finish_tick()  # A save or an edit may have run the rest of it.
        if self._watching:
            self._activity.note_draws()

    def before_step(self) -> Snapshot | None:
        put_back, self._present_input, window = self._present_input, None, self._loop.window
        if put_back is not None and window is not None and window.has_controls:
            self._take_present_input(put_back)
        self._forget_writes()
        if self._watched is not None:
            self._follow(self._watched)
        start, self._in_loop_tick = self._keep_due(), True
        return start

    def _take_present_input(self, put_back: Callable[[], None]) -> None:
        """A window sends only changes, so a key that was down at the old tick would stay down for ever."""
        world, was = self._world, self._world.hash()
        put_back()
        if world.hash() != was:
            world.hooks.after_replace()

    def reloaded(self) -> None:
        self.unwatch()
        self._rerun, self._scrubbed, self._present_input = Rerun(self._world.game), False, None
        self._activity.restart()
        self._past.clear()
        self._past.keep(self._world)

    # Called by the world, whoever steps, edits or loads it

    def begin_tick(self) -> None:
        self._commands, self._due = self._world.input.applied, False
        if self._scrubbed:
            self._scrubbed = False
            self._past.forget_from(self._world.tick + 1)
            self._activity.forget_after(self._world.tick)
        if self._trace is None:
            self._forget_writes()
        else:
            self._trace.blame(INPUT)
        if self.watching:
            self._activity.begin_tick()

    def after_tick(self) -> None:
        world = self._world
        self._trace = world.schedule.probe = None
        self._activity.end_tick()
        running, self._in_loop_tick = self._in_loop_tick and not self._loop.paused, False
        if self.watching and running:
            self._due = True
        elif self.watching or not world.tick % max(round(world.game.tick_rate), 1):
            self._past.keep(world, self._commands)

    def after_replace(self) -> None:
        self._due = self._in_loop_tick = False
        self._forget_writes()
        if self.watching:
            self._activity.listen()
        if not self._scrubbing:
            self._scrubbed = False
            self._past.keep(self._world)
            self._activity.forget_after(self._world.tick)
