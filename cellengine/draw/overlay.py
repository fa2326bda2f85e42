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

    Its positions and its `clip` are real pixels from the top left corner of a HUD of `size`. In a frame of
    another size, such as the inspector's, it is scaled to fit.
    """

    run: Run
    clip: Box
    size: tuple[int, int]

    def drawn(self, hud: FittedCamera) -> Pass | None:
        """Its pass, or None if the clip is outside the HUD."""
        (x, y, width, height), (left, top, across, down) = self.clip, hud.viewport
        scale = min(across / self.size[0], down / self.size[1])
        shift_x, shift_y = (
            (across - round(self.size[0] * scale)) // 2,
            (down - round(self.size[1] * scale)) // 2,
        )
        right = min(shift_x + round((x + width) * scale), across)
        bottom = min(shift_y + round((y + height) * scale), down)
        x, y = max(shift_x + round(x * scale), 0), max(shift_y + round(y * scale), 0)
        if right <= x or bottom <= y:
            return None
        affine = (scale, 0.0, float(shift_x - x)), (0.0, scale, float(shift_y - y))
        return Pass((left + x, top + y, right - x, bottom - y), None, affine, (self.run,))
