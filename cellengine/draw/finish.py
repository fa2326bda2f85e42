"""What is done to a frame as a whole: shakes, screen effects and fades."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from cellengine.core.schema.color import Color
from cellengine.draw.camera import Camera, FittedCamera, fit_hud, whole
from cellengine.draw.frame import Pass
from cellengine.draw.view import Canvas


class ScreenEffect(NamedTuple):
    """A material that is drawn over a pass's viewport, with the picture so far as its texture."""

    material: str
    """Its name among the assets."""
    values: Mapping[str, Any]
    """Its inputs by name: each a number, or an array of one row."""
    opacity: float
    """Below 1, the result is mixed with the picture as it was."""


class ScreenFinish:
    """A frame's finish. The keys of `shakes` and `camera_effects` are camera entities."""

    def __init__(self) -> None:
        self.shakes: dict[int, tuple[float, float]] = {}
        """In the game's pixels. The key 0 is for the main cameras."""
        self.camera_effects: dict[int, list[ScreenEffect]] = {}
        self.under_hud: list[ScreenEffect] = []
        self.over_hud: list[ScreenEffect] = []
        self.cover_under_hud: Color | None = None
        self.cover_over_hud: Color | None = None

    def shaken(
        self, camera: Camera, fitted: FittedCamera, all: Sequence[Camera], scale: float
    ) -> FittedCamera:
        """The camera moved by whole pixels, so that nothing blurs. A small one has only its own shake."""
        own = self.shakes.get(camera.entity, (0.0, 0.0)) if camera.entity else (0.0, 0.0)
        largest = max((each.viewport[2] * each.viewport[3] for each in all), default=0)
        is_main = 2 * camera.viewport[2] * camera.viewport[3] > largest
        across, down = max(own, self.shakes.get(0, own) if is_main else own, key=lambda by: sum(map(abs, by)))
        (a, b, e), (c, d, f) = fitted.affine
        return replace(fitted, affine=((a, b, e + whole(across * scale)), (c, d, f + whole(down * scale))))

    def passes(self, canvas: Canvas, *, over_hud: bool) -> list[Pass]:
        """The effects and then the fade that come just before the HUD, or just after it."""
        effects = self.over_hud if over_hud else self.under_hud
        cover, affine = self.cover_over_hud if over_hud else self.cover_under_hud, fit_hud(canvas).affine
        passes = [Pass(canvas.box, None, affine, (), None, tuple(effects))] if effects else []
        return [*passes, Pass(canvas.box, cover, affine, ())] if cover and cover.a else passes
