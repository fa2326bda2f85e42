"""The loop, which decides when a world ticks and when it is drawn."""

import math
import os
import time
import warnings
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral, Real
from typing import Any

from cellengine.app.loop.metrics import FrameMeter, Metrics
from cellengine.app.loop.recovery import Recovery
from cellengine.app.loop.timestep import MAX_FRAME, Timestep
from cellengine.app.loop.tool import Tool
from cellengine.app.loop.window import OVERLAY_KEYS, GameWindow
from cellengine.app.slots import SaveSlots, slot_path
from cellengine.core.errors import CellEngineError, CellEngineWarning, error, from_game_code, show
from cellengine.core.save.disk import as_path
from cellengine.core.schedule.interrupts import delaying_ctrl_c
from cellengine.draw.assets.mentions import preload
from cellengine.draw.plugin import window_of
from cellengine.draw.renderer import Renderer
from cellengine.standard.api import World

# F5 and F9 are left for a game's quick save and load.
_SLOWER, _NORMAL_SPEED, _FASTER, _PAUSE, _STEP, _FULLSCREEN = "f2", "f3", "f4", "f6", "f7", "f11"
_SLOWEST, _FASTEST = 1 / 16, 16.0
_TITLE_EVERY = 0.5
_LOWEST_FRAME_CAP, _HIGHEST_FRAME_CAP = 60, 240
_ENDED, FAILED = object(), object()


class Loop:
    """Runs a world: in a window with `play`, headless with `run`, or in your own frames with `advance`.

    `after_tick` is called with no arguments after every tick. An exception from it or from a system
    passes through to the caller. `saves` is the folder for quick saves, by default `saves` in the game's.
    With `debug`, a window has the developer's keys and shows frame times in its title, as under `run`.
    """

    networked = False
    """Internal: whether a server decides the ticks, so that they cannot be saved, undone or reloaded."""

    def __init__(
        self,
        world: World,
        *,
        after_tick: Callable[[], object] | None = None,
        saves: str | os.PathLike[str] | None = None,
        debug: bool = False,
    ) -> None:
        self.world = world
        """The world that it runs."""
        self.ticks_run = 0
        """How many ticks this loop has run. Unlike `world.tick`, a load does not change it."""
        self.paused = False
        """While true, `play` and `advance` run no ticks. `step` and `run` still do."""
        self.debug = debug
        """Whether a window has the developer's keys, and frame times in its title."""
        self.saves = (world.game.folder / "saves" if saves is None else as_path(saves)).absolute()
        """Internal: the folder of the quick saves."""
        self.slots = SaveSlots(world, self.saves)
        """The player's saves, to list, write, load and delete."""
        self.tools: list[Tool] = []
        """Internal: change it with `add_tool` and `remove_tool`."""
        self.has_tick_limit = False
        """Internal: whether it was last asked to play for a number of ticks, which no menu should hold up."""
        self.window: GameWindow | None = None
        """Internal: the window, while the loop plays in one."""
        self.timestep = Timestep(world.game.tick_rate, MAX_FRAME)
        """Internal: the real time that has not been simulated yet."""
        self._requests: list[Any] = []
        weakref.finalize(self, world.subscribe("loop_request", self._requests.extend))
        self._parts: Iterator[object] | None = None
        """The rest of a tick that `step_part` has begun."""
        self._recovery, self._meter = Recovery(world, self.tools), FrameMeter()
        self._after_tick, self._time_scale, self._tick_seconds = after_tick, 1.0, 0.0
        self._stopping = False
        self._side = world.player_side
        self._side.loop = self

    def __repr__(self) -> str:
        pace = "paused" if self.paused else f"x{self._time_scale:g}"
        return f"<Loop of {self.world.game.name!r} at tick {self.world.tick}, {pace}>"

    @property
    def time_scale(self) -> float:
        """Seconds of game per second of real time. It changes how often ticks run, never their `dt`.

        Setting it to anything but a finite number, 0 or more, raises CellEngineError.
        """
        return self._time_scale

    @time_scale.setter
    def time_scale(self, value: float) -> None:
        self._time_scale = _amount(value, "time_scale")

    @property
    def alpha(self) -> float:
        """How far real time is past the last tick, from 0 to 1, for `world.draw`. It is 1 while paused."""
        return 1.0 if self._halted else self.timestep.fraction

    @property
    def metrics(self) -> Metrics:
        """Recent frames per second and seconds per tick, and each system's seconds per run."""
        return self._meter.read(self.world.systems)

    @property
    def _halted(self) -> bool:
        return self.paused or bool(self._side.pauses)

    def step(self) -> None:
        """Run one tick, paused or not."""
        ticks = self._timed(self.run_ticks) if self._parts is None and self._begin_tick() else 0
        if ticks and ticks is not FAILED:
            self._end_tick(ticks)
        while self._parts is not None:
            self._run_part()

    def advance(self, seconds: float) -> int:
        """Let a frame of real time pass: run the ticks that fall due, and return how many.

        A frame counts as 0.25 s at most, so a slow game falls behind instead of freezing.
        """
        return self._advance(_amount(seconds, "seconds"), lambda: True)

    def run(self, ticks: int | None = None) -> None:
        """Tick as fast as possible and draw nothing, for `ticks` more ticks or until `stop`."""
        end = self.ticks_run + tick_limit(ticks)
        try:
            with delaying_ctrl_c(self.stop):
                while (ran := self.ticks_run) < end and not self._stopping:
                    for tool in self.tools:
                        tool.frame()
                    self.step()
                    if self.ticks_run == ran:  # The tick raised, and a tool is waiting for an edit.
                        time.sleep(MAX_FRAME)
        finally:
            self._stopping = False

    def play(
        self, ticks: int | None = None, *, renderer: str = "gl", fullscreen: bool = False, vsync: bool = True
    ) -> None:
        """Run in a window, for `ticks` more ticks, or until `stop` or the window is closed.

        Raises CellEngineError if there is no display or no GL.
        """
        game = self.world.game
        with game.open_renderer(renderer, window=True, fullscreen=fullscreen, vsync=vsync) as window:
            self.run_in_real_time(ticks, window)

    def stop(self) -> None:
        """End `run` or `play` once the current tick is over. Safe in a signal handler or another thread."""
        self._stopping = True

    # For tools and for a client's loop

    def add_tool(self, tool: Tool) -> None:
        """Internal: call the tool from now on."""
        self.tools.append(tool)
        self.world.hooks.add(tool)

    def remove_tool(self, tool: Tool) -> None:
        """Internal: stop calling the tool, if it is there."""
        self.tools[:] = [each for each in self.tools if each is not tool]
        self.world.hooks.remove(tool)
        if not self._recovery.headline:
            self._recovery.stop()

    @property
    def notice(self) -> str:
        """Internal: the latest bad edit or exception, for the window and the inspector to show."""
        return "\n".join(filter(None, (*(tool.notice for tool in self.tools), self._recovery.notice)))

    @property
    def mid_tick(self) -> bool:
        """Internal: whether `step_part` has begun a tick that is not over. `step` finishes it."""
        return self._parts is not None

    def step_part(self, begin: Callable[[], Iterator[object]]) -> None:
        """Internal: pause, and run the next part of a tick. If none is under way, `begin` gives its parts."""
        self.paused = True
        if self._parts is None and self._begin_tick():
            self._parts = begin()
        if self._parts is not None:
            self._run_part()

    def guarded(self, work: Callable[[], Any], *, in_tick: bool = False) -> Any:
        """Internal: the result of `work`, or FAILED if it raised and a tool has paused the game for that."""
        try:
            return work()
        except Exception as failure:
            if not self._recovery.recover(failure, in_tick=in_tick):
                raise
            self._recovery.paused_game |= not self.paused
            self.paused = True
            return FAILED

    def reloaded(self) -> None:
        """Internal: the world has a new game. If a failure had paused it, it goes on."""
        fraction, self.timestep = self.timestep.fraction, Timestep(self.world.game.tick_rate, MAX_FRAME)
        self.timestep.fraction = fraction
        for tool in self.tools:
            tool.reloaded()
        self.paused = self.paused and not self._recovery.paused_game
        self._recovery.forget_failure()

    def run_ticks(self) -> int:
        """Internal: the work of one `step`. Returns how many ticks that was."""
        self.world.step()
        return 1

    def run_due_ticks(self, seconds: float, may_go_on: Callable[[], bool]) -> None:
        """Internal: run the ticks of a frame that lasted `seconds`, for as long as `may_go_on()`."""
        for _ in range(0 if self._halted else self.timestep.add(seconds, self._time_scale)):
            if self._halted or not may_go_on():
                break
            self.step()

    def run_in_real_time(self, ticks: int | None = None, window: Renderer | None = None) -> None:
        """Internal: like `play`, with no window or in one that the caller opens and closes."""
        end = self.ticks_run + tick_limit(ticks)
        self.has_tick_limit = ticks is not None
        self.window = shown = None if window is None else GameWindow(self.world, window)
        try:
            with delaying_ctrl_c(self.stop):
                if shown is None:
                    self.world.game.plugins.warm_up(self.world.game)
                elif not shown.get_ready(lambda: self._stopping):
                    return
                else:
                    self.add_tool(shown)
                    preload(self.world.game.assets, self.world.game.prefabs)
                    self._side.attach(shown.renderer)
                    # The first frame loads the textures, and the game should not catch up on that time.
                    self._show(shown)
                self._run_frames(shown, lambda: self.ticks_run < end and not self._stopping)
                if self.mid_tick:
                    self.step()
        finally:
            self._stopping, self.window = False, None
            if shown is not None:
                self.remove_tool(shown)
                self._side.detach()

    # Frames

    def _run_frames(self, window: GameWindow | None, going: Callable[[], bool]) -> None:
        def in_time(deadline: float) -> bool:
            # Ticks still due at the deadline are dropped, so that a slow game's window goes on answering.
            return going() and time.perf_counter() < deadline

        period = self._period()
        previous = next_frame = next_title = time.perf_counter()
        while going():
            # With vsync, showing a frame has already used up the period. Without it, this spares a core.
            now = time.perf_counter()
            next_frame = max(next_frame + period, now)
            time.sleep(next_frame - now)
            pressed = window is not None and self._read_keys(window, going)
            if window is not None and window.renderer.closed:
                break
            now = time.perf_counter()
            self._advance(now - previous, partial(in_time, now + MAX_FRAME))
            previous = now
            if window is not None:
                self._show(window)
            if pressed or now >= next_title:
                if window is not None and self.debug:
                    window.renderer.set_title(self._title())
                # The window may have been moved to a display with another refresh rate.
                next_title, period = now + _TITLE_EVERY, self._period()

    def _advance(self, seconds: float, may_go_on: Callable[[], bool]) -> int:
        self._meter.frames.append(seconds)
        for tool in self.tools:
            tool.frame()
        if self._side.window is None and self._side.existing():
            self._side.frame(seconds)
        before = self.ticks_run
        self.run_due_ticks(seconds, may_go_on)
        return self.ticks_run - before

    def _period(self) -> float:
        refresh_rate = 0 if self.window is None else self.window.renderer.refresh_rate
        return 1 / min(max(self.world.game.tick_rate, refresh_rate, _LOWEST_FRAME_CAP), _HIGHEST_FRAME_CAP)

    def _show(self, window: GameWindow) -> None:
        if self.guarded(lambda: window.render(self.alpha, self.notice)) is FAILED:
            window.render(self.alpha, self.notice, blank=True)
        window.renderer.present()

    def _read_keys(self, window: GameWindow, going: Callable[[], bool]) -> bool:
        """Pass on the window's events. Returns whether a key was pressed that the game does not bind."""
        keys = self.guarded(window.renderer.poll)
        if keys is FAILED or window.renderer.closed:
            return False
        keys = [key for key in keys if key not in self._side.taken]
        for key in keys:
            if key == _FULLSCREEN:
                window.renderer.fullscreen = not window.renderer.fullscreen
            elif self.debug and key in OVERLAY_KEYS and not self.networked:
                window.overlays ^= OVERLAY_KEYS[key]
            elif self.debug and going():
                self._control_time(key)
        return bool(keys)

    def _control_time(self, key: str) -> None:
        if key == _STEP:
            self.paused = True
            self.step()
        elif key == _PAUSE:
            self.paused = not self.paused
        elif key in (_SLOWER, _FASTER):
            self.time_scale = min(max(self.time_scale * (2 if key == _FASTER else 0.5), _SLOWEST), _FASTEST)
        elif key == _NORMAL_SPEED:
            self.time_scale = 1.0

    def _title(self) -> str:
        """Such as `mygame | 60 fps | 0.12 ms per tick | x2 | paused at tick 90`."""
        name, metrics = window_of(self.world.game).title, self.metrics
        title = f"{name} | {metrics.fps:.0f} fps | {metrics.tick_seconds * 1e3:.2f} ms per tick"
        title += f" | x{self.time_scale:g}" if self.time_scale != 1 else ""
        return title + (f" | paused at tick {self.world.tick}" if self.paused else "")

    # Ticks

    def _begin_tick(self) -> bool:
        """False if the last tick left something that no snapshot can hold, and has been taken back."""
        self._requests.clear()
        self._tick_seconds = 0.0
        return not self.tools or self.guarded(self._recovery.before_step, in_tick=True) is not FAILED

    def _timed(self, work: Callable[[], Any]) -> Any:
        began = time.perf_counter()
        result = self.guarded(work, in_tick=True)
        self._tick_seconds += time.perf_counter() - began
        return result

    def _run_part(self) -> None:
        parts, self._parts = self._parts or iter(()), None
        if (part := self._timed(lambda: next(parts, _ENDED))) is _ENDED:
            self._end_tick(1)
        elif part is not FAILED:
            self._parts = parts

    def _end_tick(self, ticks: int) -> None:
        if self.tools and not self.paused:
            self._recovery.forget_failure()
        self._meter.ticks.append(self._tick_seconds)
        self.ticks_run += ticks
        for request in self._requests:
            self.guarded(partial(self._carry_out, request))
        for tool in self.tools:
            tool.after_step()
        for frontend in self._side.existing():
            frontend.after_tick()
        if self._after_tick is not None:
            self._after_tick()

    def _carry_out(self, request: Any) -> None:
        if request.action == "quit":
            self.stop()
        elif self.networked:
            return  # The world is not a client's to save, load or speed up.
        elif request.action == "speed":
            self.time_scale = request.speed
        else:
            self._use_slot(request.action, request.slot, request.summary)

    def _use_slot(self, action: str, slot: str, summary: str) -> None:
        """A failure does not end the run, because the game in progress is worth more than the file."""
        slot_path(self.saves, slot, "loop_request.slot")
        cause = ""
        try:
            if action == "save":
                self.slots.save(slot, summary)
            else:
                (self.slots.load if action == "load" else self.slots.delete)(slot)
        except CellEngineError as failure:
            if from_game_code(failure):
                raise
            cause = failure.problems[0].cause
            warnings.warn(f"the quick {action} failed: {failure}", CellEngineWarning, stacklevel=1)
        self.world.input.send_event("loop_result", {"action": action, "slot": slot, "error": cause})


def _amount(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise error(f"{name} is {show(value)}", "Give a finite number, 0 or more.")
    return float(value)


def tick_limit(ticks: object) -> float:
    """A checked number of ticks, or infinity for None. Raises CellEngineError."""
    if ticks is None:
        return math.inf
    if not isinstance(ticks, Integral) or int(ticks) < 0:
        raise error(f"ticks is {show(ticks)}", "Give a whole number, 0 or more, or None for no limit.")
    return int(ticks)
