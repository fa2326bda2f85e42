"""Runs a loop in real time, frame by frame, in a window or without one."""

import time
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from cellengine.addons.input.plugin import input_map
from cellengine.app.loop.controls import FULLSCREEN, press, title
from cellengine.app.loop.devices import Devices
from cellengine.app.loop.notice import add_banner
from cellengine.app.loop.timestep import MAX_FRAME
from cellengine.draw.assets.mentions import preload
from cellengine.draw.draw_list import DrawList
from cellengine.draw.renderer import Renderer

if TYPE_CHECKING:
    from cellengine.app.loop.loop import Loop

_TITLE_EVERY = 0.5
_LOWEST_FRAME_CAP, _HIGHEST_FRAME_CAP = 60, 240


class FrameLoop:
    """One run, which ends when the loop's `ticks_run` reaches `end`, it is stopped or the window closes."""

    def __init__(self, loop: "Loop", window: Renderer | None, end: float) -> None:
        self._loop, self.window, self._end = loop, window, end
        self.devices: Devices | None = None

    def run(self) -> None:
        loop, window = self._loop, self.window
        if window is not None:
            preload(loop.world.game.assets, loop.world.game.prefabs)
            # The first frame loads the textures, which is not time for the game to catch up on.
            self._show(window)
            self.bind_devices()
        period = self._period()
        previous = next_frame = next_title = time.perf_counter()
        while self._going():
            # With vsync, showing a frame has already used up the period. Without, this spares a core.
            now = time.perf_counter()
            next_frame = max(next_frame + period, now)
            time.sleep(next_frame - now)
            pressed = window is not None and self._read(window)
            if window is not None and window.closed:
                break
            now = time.perf_counter()
            loop._advance(now - previous, self._budget(now + MAX_FRAME))
            previous = now
            if window is not None:
                self._show(window)
            if pressed or now >= next_title:
                if window is not None:
                    window.set_title(title(loop))
                # The window may have been moved to another display.
                next_title, period = now + _TITLE_EVERY, self._period()

    def bind_devices(self) -> None:
        """To the game's controls as they are now. Keys that are down stay down."""
        world, old = self._loop.world, self.devices
        declared = input_map(world.game)
        self.devices = Devices(world, declared, self.window) if declared and self.window else None
        if old and self.devices:
            self.devices._down, self.devices._cursor = old._down & self.devices.buttons, old._cursor

    def _going(self) -> bool:
        return self._loop.ticks_run < self._end and not self._loop._stopping

    def _read(self, window: Renderer) -> bool:
        """Hand the window's events on. Returns whether a key was pressed that is not the game's."""
        loop, keys = self._loop, window.poll()
        if window.closed:
            return False
        if self.devices:
            loop._guarded(partial(self.devices.feed, loop.ticks_run))
            keys = [key for key in keys if key not in self.devices.buttons]
        for key in keys:
            if key == FULLSCREEN:
                window.fullscreen = not window.fullscreen
            elif not any(tool.key(key) for tool in loop._tools) and loop.ticks_run < self._end:
                press(loop, key)
        return bool(keys)

    def _budget(self, deadline: float) -> Callable[[], bool]:
        # Ticks still due at the deadline are dropped, so a game that cannot keep up slows down and its
        # window goes on answering.
        return lambda: self._going() and time.perf_counter() < deadline

    def _period(self) -> float:
        refresh_rate = 0 if self.window is None else self.window.refresh_rate
        wanted = max(self._loop.world.game.tick_rate, refresh_rate, _LOWEST_FRAME_CAP)
        return 1 / min(wanted, _HIGHEST_FRAME_CAP)

    def _show(self, window: Renderer) -> None:
        loop = self._loop
        if not loop._guarded(lambda: self._render(window, loop.world.draw(loop.alpha))):
            self._render(window, DrawList())
        window.present()

    def _render(self, window: Renderer, draw_list: DrawList) -> None:
        for tool in self._loop._tools:
            tool.draw(draw_list)
        if notice := self._loop._notice:
            (width, _), ratio = window.frame_size
            add_banner(draw_list, self._loop.world.game.assets, notice, round(width / ratio))
        window.render(draw_list)
