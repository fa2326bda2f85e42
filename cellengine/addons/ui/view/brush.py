"""Collects the sprites of one widget: boxes with rounded corners or skins, pictures and text."""

import struct
from collections.abc import Mapping
from itertools import pairwise
from typing import Any

from cellengine.addons.ui import DEFAULT_THEME
from cellengine.addons.ui.view.lettering import LaidOut
from cellengine.addons.ui.view.metrics import WidgetMetrics

Rgba = tuple[int, ...]
Area = tuple[int, int, int, int]
"""Left, top, width and height."""
WHITE = (255, 255, 255, 255)
_PACK = struct.Struct("<4fi4B?").pack


class Brush:
    """Paints in one look: a style with its states applied."""

    def __init__(self, metrics: WidgetMetrics, look: Mapping[str, Any]) -> None:
        self._metrics, self._number, self.look = metrics, metrics.lettering.number, look
        self._opacity: float = look.get("opacity", 1.0)
        self._parts: list[bytes] = []

    def take(self) -> bytes:
        made, self._parts = b"".join(self._parts), []
        return made

    def sprite(self, area: Area, color: Rgba | None, texture: str = "", additive: bool = False) -> None:
        if color and color[3] and area[2] > 0 and area[3] > 0:
            alpha = round(color[3] * self._opacity)
            self._parts.append(_PACK(*area, self._number(texture), *color[:3], alpha, additive))

    def rounded(self, area: Area, color: Rgba | None, radius: int, border: int = 0) -> None:
        """A filled box, or with `border` only its edge."""
        x, y, width, height = area
        if not (color and color[3] and width > 0 and height > 0):
            return
        half = min(width, height) // 2
        border, corner = min(border, half), min(max(radius, border), half, 1024)
        for which in range(4) if corner else ():
            at = x + (width - corner) * (which & 1), y + (height - corner) * (which >> 1), corner, corner
            self.sprite(at, color, f"{DEFAULT_THEME}#corner {corner} {border} {which}" if radius else "")
        across, down, edge = width - 2 * corner, height - 2 * corner, border or corner
        self.sprite((x + corner, y, across, edge), color)
        self.sprite((x + corner, y + height - edge, across, edge), color)
        self.sprite((x, y + corner, border or width, down), color)
        self.sprite((x + width - border, y + corner, border, down), color)

    def skin(self, area: Area, name: str, color: Rgba = WHITE, additive: bool = False) -> None:
        """A picture whose corners keep their size, while its edges and its middle stretch."""
        width, height = self._metrics.lettering.assets.size(name)
        top, right, bottom, left = self.look.get("slice") or (height // 3, width // 3) * 2
        scale = self.look.get("skin_scale", 1) * self._metrics.scale
        columns = _slices(width, int(left), int(right), area[0], area[2], scale)
        for v, down, y, high in _slices(height, int(top), int(bottom), area[1], area[3], scale):
            for u, across, x, wide in columns:
                part = f"{DEFAULT_THEME}#slice {u} {v} {across} {down} {name}"
                self.sprite((x, y, wide, high), color, part, additive)

    def box(self, area: Area, tint: Rgba | None = None) -> None:
        """The look's skin, or else its background and border. `tint` replaces the background."""
        look, pixels = self.look, self._metrics.pixels
        brightness, radius = look.get("brightness", 1.0), pixels(look.get("radius", 0))
        if name := look.get("skin"):
            self.skin(area, name, _lit(tint or WHITE, min(brightness, 1)))
            if brightness > 1:
                self.skin(area, name, (255, 255, 255, min(round(510 * (brightness - 1)), 255)), additive=True)
        else:
            if fill := tint or look.get("background"):
                self.rounded(area, _lit(fill, brightness), radius)
            if border := pixels(look.get("border", 0)):
                self.rounded(area, look.get("border_color"), radius, border)
        self.rounded(area, look.get("outline"), radius, self._metrics.detail(2))

    def picture(self, area: Area, name: str, color: Rgba = WHITE) -> None:
        """As large as it fits, in its own proportions."""
        (x, y, width, height), (across, down) = area, self._metrics.lettering.assets.size(name)
        scale = min(width / across, height / down)
        across, down = round(across * scale), round(down * scale)
        self.sprite((x + (width - across) // 2, y + (height - down) // 2, across, down), color, name)

    def arrow(self, x: int, y: int, half: int, color: Rgba | None, *, right: bool) -> None:
        """Its middle is at (x, y)."""
        self.sprite(
            (x - half // 2, y - half, half, 2 * half), color, f"{DEFAULT_THEME}#arrow {half} {int(right)}"
        )

    def text(self, x: int, y: int, text: LaidOut, color: Rgba | None) -> None:
        if (shadow := self.look.get("shadow")) and shadow[3]:
            drop = self._metrics.detail(1)
            self._glyphs(x + drop, y + drop, text, shadow, keep_colors=False)
        self._glyphs(x, y, text, color or WHITE, keep_colors=True)

    def _glyphs(self, x: int, y: int, text: LaidOut, color: Rgba, *, keep_colors: bool) -> None:
        sprites = text.sprites.copy()
        sprites["x"] += x
        sprites["y"] += y
        colors, alpha = sprites["color"], round(color[3] * self._opacity)
        if text.colored is None or not keep_colors:
            colors[:] = (*color[:3], alpha)
        else:
            colors[~text.colored] = (*color[:3], 255)
            colors[:, 3] = colors[:, 3] * (alpha / 255)
        self._parts.append(sprites.tobytes())


def _slices(size: int, first: int, last: int, start: int, length: int, scale: float) -> list[Area]:
    """Along one side of a skin: where each slice starts and how long it is, in the picture and on screen."""
    first = min(first, size - 1)
    last = min(last, size - first - 1)
    scale = min(scale, length / max(first + last, 1))
    cuts, edges = (
        (0, first, size - last, size),
        (0, round(first * scale), length - round(last * scale), length),
    )
    pairs = zip(pairwise(cuts), pairwise(edges), strict=True)
    return [(u, v - u, start + a, b - a) for (u, v), (a, b) in pairs if v > u and b > a]


def _lit(color: Rgba, brightness: float) -> Rgba:
    """Darker below 1, and nearer to white above."""
    if brightness == 1:
        return color
    mixed = (
        each * brightness if brightness < 1 else each + (255 - each) * (brightness - 1) for each in color[:3]
    )
    return (*map(round, mixed), color[3])
