"""The loop: it decides when a world ticks and when it is drawn."""

import math
import os
import time
import weakref
from collections.abc import Callable, Iterator
from functools import partial
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any

from cellengine.addons.input.plugin import input_map
from cellengine.app.loop.frames import FrameLoop
from cellengine.app.loop.metrics import FrameMeter, Metrics
from cellengine.app.loop.overlay_keys import OverlayKeys
from cellengine.app.loop.recovery import Recovery
from cellengine.app.loop.requests import REQUEST, serve
from cellengine.app.loop.timestep import MAX_FRAME, Timestep
from cellengine.app.loop.tool import Tool
from cellengine.core.errors import error, show
from cellengine.core.save.disk import as_path
from cellengine.core.schedule.interrupts import delaying_ctrl_c
from cellengine.draw.renderer import Renderer

if TYPE_CHECKING:
    from cellengine.standard.api import Game, World

_OVER = object()


class Loop:
    """Runs a world at its game's tick rate, in a window, or as fast as it can.

    `after_tick` is called with no arguments after every tick. An exception from it or from a system
    passes through to the caller. `saves` is the folder for the saves that systems ask for.
    """

    def __init__(
        self,
        world: "World",
        *,
        after_tick: Callable[[], object] | None = None,
        saves: str | os.PathLike[str] | None = None,
    ) -> None:
        self.world = world
        self.ticks_run = 0
        self._saves = (world.game.folder / "saves" if saves is None else as_path(saves)).absolute()
        self._requests: list[Any] = []
        self._frames: FrameLoop | None = None
        self._tools: list[Tool] = []
        self._tick: Callable[[], object] = world.step
        self._held: Iterator[object] | None = None
        """What is left of a tick that is being run one part at a time."""
        self._spent = 0.0
        self._recovery = Recovery()
        self._refusal = ""
        """Why the latest edit of the game's files was not reloaded."""
        weakref.finalize(self, world.subscribe(REQUEST, self._requests.extend))
        self.paused = False
        self._after_tick = after_tick
        self._time_scale = 1.0
        self._timestep = Timestep(world.game.tick_rate, MAX_FRAME)
        self._meter = FrameMeter()
        self._stopping = False

    def __repr__(self) -> str:
        pace = "paused" if self.paused else f"x{self._time_scale:g}"
        return f"<Loop of {self.world.game.name!r} at tick {self.world.tick}, {pace}>"

    @property
    def time_scale(self) -> float:
        """Seconds of game per second of real time. It changes how often ticks run, never their `dt`."""
        return self._time_scale

    @time_scale.setter
    def time_scale(self, value: float) -> None:
        self._time_scale = _amount(value, "time_scale")

    @property
    def alpha(self) -> float:
        """How far real time is past the last tick, from 0 to 1, for `world.draw`. 1 while paused."""
        return 1.0 if self.paused else self._timestep.fraction

    @property
    def metrics(self) -> Metrics:
        """Recent frames per second and seconds per tick, and each system's seconds per run."""
        return self._meter.read(self.world.systems)

    @property
    def _notice(self) -> str:
        """What is wrong with the game as edited, for the window and tools to show."""
        return "\n".join(filter(None, (self._refusal, self._recovery.notice)))

    def step(self) -> None:
        """Run one tick, paused or not."""
        if self._held is None and self._begin_tick() and self._attempt(self._tick):
            self._end_tick()
        while self._held is not None:
            self._continue_held()

    def advance(self, seconds: float) -> int:
        """Let a frame of real time pass: run the ticks that fall due, and return how many."""
        return self._advance(_amount(seconds, "seconds"), lambda: True)

    def run(self, ticks: int | None = None) -> None:
        """Tick as fast as possible and draw nothing, for `ticks` more ticks or until `stop`."""
        end = self.ticks_run + _tick_limit(ticks)
        try:
            with delaying_ctrl_c(self.stop):
                while (ran := self.ticks_run) < end and not self._stopping:
                    for tool in self._tools:
                        tool.frame()
                    self.step()
                    if self.ticks_run == ran:  # It raised, and waits for an edit.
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
            self._play_in(window, ticks)

    def _play_in(self, window: Renderer, ticks: int | None = None) -> None:
        """`play`, in a window that the caller opens and closes."""
        self._tools.append(overlays := OverlayKeys(self))
        try:
            self._pace(ticks, window)
        finally:
            self._tools.remove(overlays)

    def stop(self) -> None:
        """End `run` or `play` once the current tick is over. Safe in a signal handler or another thread."""
        self._stopping = True

    def _pace(self, ticks: int | None = None, window: Renderer | None = None) -> None:
        """Run in real time, with or without a window."""
        self._frames = FrameLoop(self, window, self.ticks_run + _tick_limit(ticks))
        try:
            with delaying_ctrl_c(self.stop):
                self._frames.run()
                if self._held is not None:
                    self.step()
        finally:
            self._stopping, self._frames = False, None

    def _advance(self, seconds: float, may_go_on: Callable[[], bool]) -> int:
        self._meter.frames.append(seconds)
        for tool in self._tools:
            tool.frame()
        due = 0 if self.paused else self._timestep.add(seconds, self._time_scale)
        before = self.ticks_run
        for _ in range(due):
            if self.paused or not may_go_on():
                break
            self.step()
        return self.ticks_run - before

    def _step_part(self, start: Callable[[], Iterator[object]]) -> bool:
        """Pause, and run one part of the held tick, or of one that `start` begins. True if that ended it."""
        self.paused = True
        if self._held is None:
            if not self._begin_tick():
                return True
            self._held = start()
        self._continue_held()
        return self._held is None

    def _continue_held(self) -> None:
        parts, self._held = self._held or iter(()), None

        def run_part() -> None:
            self._held = None if next(parts, _OVER) is _OVER else parts

        if self._attempt(run_part) and self._held is None:
            self._end_tick()

    def _begin_tick(self) -> bool:
        """False if the last tick left something that no snapshot can hold, and has been taken back."""
        self._requests.clear()
        self._spent = 0.0
        return not self._tools or self._guarded(self._tell_tools, in_tick=True)

    def _tell_tools(self) -> None:
        for tool in self._tools:
            tool.before_tick()
        self._recovery.before_tick(self)

    def _attempt(self, work: Callable[[], object]) -> bool:
        """Run all or part of a tick, guarded."""
        began = time.perf_counter()
        done = self._guarded(work, in_tick=True)
        self._spent += time.perf_counter() - began
        return done

    def _guarded(self, work: Callable[[], object], *, in_tick: bool = False) -> bool:
        """False if `work` raised and the game has been paused for that."""
        try:
            work()
        except Exception as failure:
            if not self._recovery.failed(self, failure, in_tick=in_tick):
                raise
            return False
        return True

    def _reloaded(self, old: "Game") -> None:
        """The world's game has taken the place of `old`."""
        fraction, self._timestep = self._timestep.fraction, Timestep(self.world.game.tick_rate, MAX_FRAME)
        self._timestep.fraction = fraction
        if self._frames is not None and input_map(self.world.game) != input_map(old):
            self._frames.bind_devices()
        for tool in self._tools:
            tool.reloaded()

    def _end_tick(self) -> None:
        self._recovery.after_tick(self)
        self._meter.ticks.append(self._spent)
        self.ticks_run += 1
        for request in self._requests:
            self._guarded(partial(serve, self, request, self._saves))
            if request.action == "load" and self._frames is not None and self._frames.devices is not None:
                self._frames.devices.forget_click()
        for tool in self._tools:
            tool.after_tick()
        if self._after_tick is not None:
            self._after_tick()


def _amount(value: object, name: str) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) < math.inf:
        raise error(f"{name} is {show(value)}", "Give a finite number, 0 or more.")
    return float(value)


def _tick_limit(ticks: object) -> float:
    if ticks is None:
        return math.inf
    if not isinstance(ticks, Integral) or int(ticks) < 0:
        raise error(f"ticks is {show(ticks)}", "Give a whole number, 0 or more, or None for no limit.")
    return int(ticks)
