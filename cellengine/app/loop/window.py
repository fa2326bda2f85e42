"""The window that a loop plays in, with its overlays and notices."""

import time
from collections.abc import Callable
from contextlib import suppress

from cellengine.addons.input.plugin import input_map
from cellengine.app.loop.notice import add_banner, add_waiting_notice
from cellengine.app.loop.tool import Tool
from cellengine.compiler.native.warming import WarmUp
from cellengine.core.errors import CellEngineError
from cellengine.draw.draw_list import DrawList
from cellengine.draw.plugin import window_of
from cellengine.draw.renderer import Renderer
from cellengine.standard.api import World

OVERLAY_KEYS = {"f1": {"links"}, "f8": {"wireframes"}, "f10": {"positions", "anchors"}, "f12": {"colliders"}}
_QUIET_SECONDS, _NOTICE_EVERY = 2.0, 0.4
"""A start shows the notice once it has to compile, or has taken longer than the first of these."""


class _GivenUp(Exception):
    """The window was closed, or the loop stopped, before the game was ready."""


class GameWindow(Tool):
    def __init__(self, world: World, renderer: Renderer) -> None:
        self._world, self.renderer = world, renderer
        self.overlays: set[str] = set()
        """The kinds of overlay that are switched on."""

    @property
    def has_controls(self) -> bool:
        """Whether the player's keys reach the world, which needs an `input` section."""
        return input_map(self._world.game) is not None

    def get_ready(self, stopping: Callable[[], bool]) -> bool:
        """Warm the game up, with a notice if that takes long. False if the player did not wait."""
        game, due, shown = self._world.game, time.perf_counter() + _QUIET_SECONDS, 0

        def meanwhile() -> None:
            nonlocal due, shown
            if time.perf_counter() < due and (shown or not block.missed):
                return
            self.renderer.keep_alive()
            if self.renderer.closed or stopping():
                raise _GivenUp
            add_waiting_notice(draw_list := DrawList(), game.assets, game.view.background, shown)
            self.renderer.redraw(draw_list)
            self.renderer.present()
            due, shown = time.perf_counter() + _NOTICE_EVERY, shown + 1

        try:
            with (block := WarmUp(meanwhile)):
                game.plugins.warm_up(game, "cellengine.draw")
        except _GivenUp:
            return False
        return True

    def render(self, alpha: float, notice: str, *, blank: bool = False) -> None:
        """Draw the world, or with `blank` nothing of it, under the overlays and the notice."""
        draw_list = DrawList() if blank else self._world.draw(alpha)
        if self.overlays:
            from cellengine.app.inspection.overlays import KINDS, draw_overlays

            draw_overlays(self._world, draw_list, [kind for kind in KINDS if kind in self.overlays], alpha)
        if notice:
            add_banner(draw_list, self._world.game.assets, notice, self.renderer.canvas.size[0])
        self.renderer.render(draw_list)

    def reloaded(self) -> None:
        config = window_of(self._world.game)
        self.renderer.set_title(config.title)
        with suppress(CellEngineError):  # A missing picture is for `check` to report.
            self.renderer.configure_window(config)
