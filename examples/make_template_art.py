"""Draws the pictures of the games that `cellengine new` writes: python examples/make_template_art.py."""

from pathlib import Path

import numpy as np
from make_art import WHITE, Canvas

TEMPLATES = Path(__file__).resolve().parent.parent / "cellengine/tools/new/templates"
DARK = (24, 24, 40)


def eyes(canvas: Canvas, y: float) -> None:
    canvas.paint(np.hypot(abs(canvas.x) - 4.5, canvas.y - y) < 3.2, WHITE)
    canvas.paint(np.hypot(abs(canvas.x) - 4.5, canvas.y - y - 0.6) < 1.6, DARK)


def hero() -> Canvas:
    canvas = Canvas(28, 28)
    canvas.paint(canvas.r < 13, (196, 120, 24))
    canvas.paint(np.hypot(canvas.x, canvas.y + 1.5) < 11.5, (255, 184, 64))
    eyes(canvas, -3)
    return canvas


def ghost() -> Canvas:
    canvas = Canvas(28, 32)
    x, y = canvas.x, canvas.y
    skirt = (abs(x) < 12.5) & (y > -3) & (y < 12 + 2.5 * np.cos(x * 0.75))
    canvas.paint((np.hypot(x, y + 3) < 12.5) | skirt, (240, 96, 128))
    eyes(canvas, -4)
    return canvas


def gem() -> Canvas:
    canvas = Canvas(20, 24)
    stone = abs(canvas.x) / 9 + abs(canvas.y) / 11.5 < 1
    canvas.paint(stone, (32, 168, 168))
    canvas.paint(stone & (canvas.x < 0), (64, 216, 200))
    canvas.paint(stone & (canvas.x < 0) & (canvas.y < 0), (176, 255, 240))
    return canvas


def square(edge: tuple[int, int, int], face: tuple[int, int, int]) -> Canvas:
    canvas = Canvas(40, 40)
    canvas.paint(np.ones_like(canvas.x), edge)
    canvas.paint(np.maximum(abs(canvas.x), abs(canvas.y)) < 19, face)
    return canvas


def diamond() -> Canvas:
    canvas = Canvas(64, 32)
    reach = abs(canvas.x) / 32 + abs(canvas.y) / 16
    canvas.paint(reach < 1.04, (28, 32, 46))
    canvas.paint(reach < 0.96, (36, 41, 58))
    return canvas


def block() -> Canvas:
    canvas = Canvas(64, 48)
    x, y = canvas.x, canvas.y
    sides = (y > -8) & (y < 24.5 - abs(x) / 2)
    canvas.paint(sides, (48, 58, 104))
    canvas.paint(sides & (x < 0), (62, 76, 132))
    top = abs(x) / 32 + abs(y + 8) / 16
    canvas.paint(top < 1.04, (74, 90, 152))
    canvas.paint(top < 0.95, (88, 106, 172))
    return canvas


def main() -> None:
    pictures = {
        "maze": {"hero": hero(), "ghost": ghost(), "gem": gem()},
        "top-down": {
            "wall": square((74, 90, 152), (88, 106, 172)),
            "floor": square((28, 32, 46), (36, 41, 58)),
        },
        "isometric": {"wall": block(), "floor": diamond()},
    }
    for template, canvases in pictures.items():
        (TEMPLATES / template / "assets").mkdir(exist_ok=True)
        for name, canvas in canvases.items():
            canvas.image().save(TEMPLATES / template / "assets" / f"{name}.png")


if __name__ == "__main__":
    main()
