"""Finished sprites that go over the HUD, in real pixels and clipped to a rectangle."""

from typing import NamedTuple

from cellengine.draw.camera import FittedCamera
from cellengine.draw.frame import Pass, Run

Box = tuple[int, int, int, int]
"""Left, top, width and height."""
TOP_LAYER = 2**15 - 1
"""The one layer of the HUD that is drawn over the overlays."""


class Overlay(NamedTuple):
    """A run that is neither culled nor sorted, so that keeping it on screen costs almost nothing.

    Its positions and its `clip` are real pixels from the top left corner of the HUD.
    """

    run: Run
    clip: Box

    def drawn(self, hud: FittedCamera) -> Pass | None:
        """Its pass, or None if the clip is outside the HUD."""
        (x, y, width, height), (left, top, across, down) = self.clip, hud.viewport
        right, bottom, x, y = min(x + width, across), min(y + height, down), max(x, 0), max(y, 0)
        if right <= x or bottom <= y:
            return None
        affine = (1.0, 0.0, float(-x)), (0.0, 1.0, float(-y))
        return Pass((left + x, top + y, right - x, bottom - y), None, affine, (self.run,))
