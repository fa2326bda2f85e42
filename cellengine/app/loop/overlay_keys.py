"""The keys that toggle overlays in a window."""

from typing import TYPE_CHECKING

from cellengine.app.inspection.overlays import KINDS, draw_overlays
from cellengine.app.loop.tool import Tool
from cellengine.draw.draw_list import DrawList

if TYPE_CHECKING:
    from cellengine.app.loop.loop import Loop

KEYS = {"f1": {"links"}, "f8": {"wireframes"}, "f10": {"positions", "anchors"}, "f12": {"colliders"}}


class OverlayKeys(Tool):
    def __init__(self, loop: "Loop") -> None:
        self._loop = loop
        self._shown: set[str] = set()

    def key(self, key: str) -> bool:
        self._shown ^= KEYS.get(key, set())
        return key in KEYS

    def draw(self, draw_list: DrawList) -> None:
        if self._shown:
            kinds = [kind for kind in KINDS if kind in self._shown]
            draw_overlays(self._loop.world, draw_list, kinds, self._loop.alpha)
