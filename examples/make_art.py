"""Draws every PNG and atlas that the examples use: python examples/make_art.py [FOLDER]."""

import sys
from collections.abc import Sequence
from pathlib import Path

import arena_art.sheets
import colony_art
import numpy as np
import platformer_art.sheets
import roguelike_art.sheets
import shooter_art
from numpy.typing import ArrayLike, NDArray
from PIL import Image
from village_art import sheets

Field = NDArray[np.float64]
WHITE = (255, 255, 255)


class Canvas:
    """Paint goes where a mask says. `x` and `y` count pixels from the centre, and `r` is the distance."""

    FINE = 4  # Samples along each side of a pixel.

    def __init__(self, width: int, height: int) -> None:
        rows, columns = (np.mgrid[: height * self.FINE, : width * self.FINE] + 0.5) / self.FINE
        self.x, self.y = columns - width / 2, rows - height / 2
        self.r = np.hypot(self.x, self.y)
        self._premultiplied = np.zeros((*self.x.shape, 4))

    def paint(self, cover: ArrayLike, color: Sequence[int]) -> None:
        alpha = np.clip(cover, 0.0, 1.0)[..., None]
        self._premultiplied += (np.array([*color, 255]) - self._premultiplied) * alpha

    def polygon(self, *corners: tuple[float, float]) -> NDArray[np.bool_]:
        """The inside of a convex polygon whose corners run clockwise."""
        edges = zip(corners, corners[1:] + corners[:1], strict=True)
        sides = [(bx - ax) * (self.y - ay) >= (by - ay) * (self.x - ax) for (ax, ay), (bx, by) in edges]
        return np.all(sides, axis=0)

    def image(self) -> Image.Image:
        height, width = (side // self.FINE for side in self.x.shape)
        pixels = self._premultiplied.reshape(height, self.FINE, width, self.FINE, 4).mean(axis=(1, 3))
        pixels[..., :3] *= 255 / np.maximum(pixels[..., 3:], 1e-9)
        return Image.fromarray(pixels.round().astype(np.uint8))


def fade(value: Field, full: float, gone: float) -> Field:
    """1 where `value` is at `full`, easing to 0 where it is at `gone`."""
    t = np.clip((value - gone) / (full - gone), 0, 1)
    return t * t * (3 - 2 * t)


def face() -> Canvas:
    """A dial sunk into the wall and lit from above."""
    c = Canvas(120, 120)
    c.paint(c.r < 58, (20, 23, 34))
    c.paint((c.r < 58) * fade(c.y, -58, 40), (62, 69, 92))
    c.paint(c.r < 55, (25, 29, 43))
    c.paint((c.r < 55) * fade(np.hypot(c.x, c.y - 9), 68, 40) * 0.8, (7, 8, 14))
    hours = np.arctan2(c.y, c.x) * 6 / np.pi
    on_mark = np.abs(hours - hours.round()) * np.pi / 6 * c.r < 1.1
    c.paint(on_mark * (c.r < 51) * (c.r > np.where(hours.round() % 3, 47, 43)) * 0.55, (104, 114, 146))
    return c


def hand() -> Canvas:
    """A bar that points right from the centre, with a halo. It is white, to take any tint."""
    c = Canvas(192, 64)
    distance = np.hypot(c.x - np.clip(c.x, 0, 50), c.y)
    c.paint(fade(distance, 0, 30) ** 2 * 0.2, WHITE)
    c.paint(distance < 7, WHITE)
    return c


def pin() -> Canvas:
    c = Canvas(8, 8)
    c.paint((c.r < 3.2) * 0.8, (13, 15, 23))
    return c


def tile() -> Canvas:
    """A block whose top, 56 by 28 pixels less a joint, is centred in the picture."""
    c = Canvas(56, 112)
    depth = fade(c.y, 6, 62)
    c.paint(c.polygon((-27, 0), (0, 0), (0, 55.5), (-27, 42)) * depth, (150, 150, 165))
    c.paint(c.polygon((0, 0), (27, 0), (27, 42), (0, 55.5)) * depth, (88, 88, 108))
    c.paint(c.polygon((0, -13.5), (27, 0), (0, 13.5), (-27, 0)), WHITE)
    c.paint(c.polygon((0, -12.3), (24.6, 0), (0, 12.3), (-24.6, 0)), (200, 200, 208))
    return c


def obelisk() -> Canvas:
    """A dark stone with a lit tip, whose foot is centred 12 pixels above the bottom."""
    c = Canvas(48, 240)
    left = c.polygon((-13, -84), (0, -77.5), (0, 118), (-20, 108))
    right = c.polygon((0, -77.5), (13, -84), (20, 108), (0, 118))
    for side, low, high in (left, (50, 54, 104), (128, 136, 200)), (right, (22, 23, 54), (58, 60, 116)):
        c.paint(side, low)
        c.paint(side * fade(c.y, -110, 120), high)
    c.paint((left | right) * (np.abs(c.x) < 0.6) * fade(c.y, -80, 160), (200, 206, 255))
    c.paint(c.polygon((0, -116), (0, -81), (-12.5, -87.5)), (255, 250, 232))
    c.paint(c.polygon((0, -116), (12.5, -87.5), (0, -81)), (255, 206, 140))
    return c


def glow(size: int, core: float) -> Canvas:
    c = Canvas(size, size)
    c.paint(fade(c.r, core, size / 2) ** 2, WHITE)
    return c


def main(folder: Path) -> None:
    art = {
        "clocks/assets/face.png": face(),
        "clocks/assets/hand.png": hand(),
        "clocks/assets/pin.png": pin(),
        "swarm/assets/tile.png": tile(),
        "swarm/assets/obelisk.png": obelisk(),
        "swarm/assets/halo.png": glow(128, 0),
        "swarm/assets/mote.png": glow(4, 1.4),
    }
    for name, canvas in art.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        canvas.image().save(folder / name, optimize=True)
    sheets.draw(folder / "village" / "assets")
    colony_art.draw(folder / "colony" / "assets")
    shooter_art.draw(folder / "shooter" / "assets")
    arena_art.sheets.draw(folder / "arena" / "assets")
    platformer_art.sheets.draw(folder / "platformer" / "assets")
    roguelike_art.sheets.draw(folder / "roguelike" / "assets")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
