"""The window that a loop plays in: its frames, its input devices and its overlays."""

from cellengine.addons.input.plugin import input_map
from cellengine.app.loop.devices import Devices
from cellengine.app.loop.notice import add_banner
from cellengine.app.loop.tool import Tool
from cellengine.draw.draw_list import DrawList
from cellengine.draw.renderer import Renderer
from cellengine.standard.api import World

OVERLAY_KEYS = {"f1": {"links"}, "f8": {"wireframes"}, "f10": {"positions", "anchors"}, "f12": {"colliders"}}


class GameWindow(Tool):
    def __init__(self, world: World, renderer: Renderer) -> None:
        self._world, self.renderer = world, renderer
        self.devices: Devices | None = None
        """None if the game has no `input` section."""
        self.overlays: set[str] = set()
        """The kinds of overlay that are switched on."""

    def bind_devices(self) -> None:
        """Follow the game's controls as they are now. Keys that are down stay down."""
        declared, old = input_map(self._world.game), self.devices
        if declared != (old and old.map):
            self.devices = Devices(self._world, declared, self.renderer, old) if declared else None

    def render(self, alpha: float, notice: str, *, blank: bool = False) -> None:
        """Draw the world, or with `blank` nothing of it, under the overlays and the notice."""
        draw_list = DrawList() if blank else self._world.draw(alpha)
        if self.overlays:
            from cellengine.app.inspection.overlays import KINDS, draw_overlays

            draw_overlays(self._world, draw_list, [kind for kind in KINDS if kind in self.overlays], alpha)
        if notice:
            (width, _), ratio = self.renderer.frame_size
            add_banner(draw_list, self._world.game.assets, notice, round(width / ratio))
        self.renderer.render(draw_list)

    def loaded(self) -> None:
        if self.devices:
            self.devices.forget_click()

    def reloaded(self) -> None:
        self.bind_devices()
