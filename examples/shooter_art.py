"""The shooter's sprites and tiles: flat shapes, drawn large and shrunk, with their glow baked in."""

import math
from pathlib import Path

import numpy as np
from logo_art import distances
from PIL import Image, ImageDraw, ImageFilter

FINE = 4
TILE = 32
INK = "#0a0c18"
DECKS = [(31, 40, 68), (44, 32, 63), (25, 46, 57)]


class Picture:
    """Coordinates count pixels from the centre. Sprites face right."""

    def __init__(self, width, height=None, color=(0, 0, 0, 0)):
        self.size = width, height or width
        self.large = Image.new("RGBA", (self.size[0] * FINE, self.size[1] * FINE), color)
        self.pen = ImageDraw.Draw(self.large)

    def at(self, *points):
        return [((x + self.size[0] / 2) * FINE, (y + self.size[1] / 2) * FINE) for x, y in points]

    def shape(self, color, *points, edge=INK):
        self.pen.polygon(self.at(*points), color, edge, FINE)

    def both(self, color, *points, edge=INK):
        """A shape and its mirror image."""
        for side in 1, -1:
            self.shape(color, *[(x, y * side) for x, y in points], edge=edge)

    def disc(self, color, x, y, radius, height=None, edge=None):
        height = height or radius
        self.pen.ellipse(self.at((x - radius, y - height), (x + radius, y + height)), color, edge, FINE)

    def box(self, color, left, top, right, bottom, corner=0):
        (a, b), (c, d) = self.at((left, top), (right, bottom))
        self.pen.rounded_rectangle((a, b, c - 1, d - 1), corner * FINE, color)

    def image(self, glow=None, blur=3, strength=0.8):
        small = self.large.resize(self.size, Image.Resampling.BOX)
        if glow is None:
            return small
        halo = Image.new("RGBA", self.size, glow)
        soft = small.getchannel("A").filter(ImageFilter.GaussianBlur(blur))
        halo.putalpha(soft.point(lambda alpha: min(255, int(alpha * strength))))
        return Image.alpha_composite(halo, small)


def polar(angle, *points):
    cos, sin = math.cos(angle), math.sin(angle)
    return [(x * cos - y * sin, x * sin + y * cos) for x, y in points]


def player():
    p = Picture(56)
    p.both("#50e0ff", (-11, 2), (-20, 4.5), (-11, 7), edge=None)
    p.both("#3f78d8", (6, 4), (-4, 16), (-14, 17), (-10, 4))
    p.both("#b8c8e8", (13, 9), (13, 13), (-6, 14), (-6, 8))
    p.shape("#f0f6ff", (21, 0), (6, 7), (-12, 7), (-9, 0), (-12, -7), (6, -7))
    p.disc("#18b8f0", 4, 0, 6.5, 3.6, INK)
    p.disc("#e0ffff", 6, -0.6, 2, 1)
    return p.image("#30c0ff", 4)


def wasp():
    p = Picture(44)
    p.both("#ffe2a8", (3, 2), (-3, 15), (-12, 14), (-5, 2))
    p.shape("#ff9628", (-16, 0), (-7, -6), (2, -4), (2, 4), (-7, 6))
    for x in -9, -4.5:
        p.box(INK, x, -5, x + 2, 5)
    p.both("#ffc850", (8, 2), (16, 1.5), (12, 7), (6, 6))
    p.disc("#ff9628", 5, 0, 5.5, edge=INK)
    p.disc("#ffffff", 6.5, 0, 2)
    return p.image("#ff7010")


def gunner():
    p = Picture(48)
    for angle in -2.5, -1.4, 1.4, 2.5:
        p.shape("#a02858", *polar(angle, (6, -4), (17, -2), (17, 2), (6, 4)))
    p.shape("#f0d0e0", (4, -3), (19, -3), (19, 3), (4, 3))
    p.shape("#ff4f6b", *[polar(k * math.tau / 6, (12.5, 0))[0] for k in range(6)])
    p.disc("#50102c", 0, 0, 6.5)
    p.disc("#ffe8c0", 1.5, 0, 3.2)
    return p.image("#ff2050")


def brute():
    p = Picture(60)
    for k in range(8):
        p.shape("#e0c8ff", *polar(k * math.tau / 8, (12, -5), (23, 0), (12, 5)))
    p.disc("#5a2ca8", 0, 0, 16.5, edge=INK)
    for k in range(4):
        p.shape("#a068ff", *polar(k * math.tau / 4, (6, -4), (13, -9), (16, 0), (13, 9), (6, 4)))
    p.disc("#ff70d0", 0, 0, 6.5, edge=INK)
    p.disc("#ffffff", 1, 0, 3)
    return p.image("#9040ff", 4)


def hive():
    p = Picture(128)
    for k in range(9):
        p.shape("#70204f", *polar(k * math.tau / 9, (26, -10), (42, -8), (51, 7), (40, 2), (28, 9)))
    p.disc("#34122e", 0, 0, 35, edge=INK)
    for k in range(6):
        angle = k * math.tau / 6
        p.shape("#b42c6c", *polar(angle, (15, -7), (30, -15), (36, 0), (30, 15), (15, 7)))
        p.disc("#ffc850", *polar(angle, (26, 0))[0], 4.5, edge=INK)
    for radius, color in (14, "#ff4f8b"), (10, "#ffa0c8"), (6, "#ffffff"):
        p.disc(color, 0, 0, radius)
    return p.image("#ff2080", 9, 1)


def shot(color, length, width):
    p = Picture(2 * length + 16, 2 * width + 16)
    p.disc(color, 0, 0, length, width)
    p.disc("#ffffff", length * 0.1 * (length > width), 0, length * 0.62, width * 0.55)
    return p.image(color, 3, 1.4)


def medkit():
    p = Picture(40)
    p.box("#e8fff0", -10, -10, 10, 10, 4)
    p.box("#10b060", -7, -2.5, 7, 2.5)
    p.box("#10b060", -2.5, -7, 2.5, 7)
    return p.image("#30ff90", 4, 1)


def battery():
    p = Picture(40)
    p.box("#fff4d0", -3, -12, 3, -8, 1)
    p.box("#ffc850", -7, -9, 7, 11, 2)
    p.shape("#402800", (2, -7), (-4.5, 2), (-0.5, 2), (-2, 9), (4.5, -0.5), (0.5, -0.5), edge=None)
    return p.image("#ffb020", 4, 1)


def floor(deck, kind):
    """0 is plain; 1 to 3 lie in a wall's shadow from above, the left or both; then four decorations."""

    def tone(light):
        return tuple(round(channel * light) for channel in deck)

    p = Picture(TILE, color=tone(0.72))
    p.box(tone(1.2), -15, -15, 16, 16)
    p.box(tone(1.12 if kind == 4 else 1), -14, -14, 16, 16)
    if kind == 4:
        for x, y in (-10, -10), (11, -10), (-10, 11), (11, 11):
            p.disc(tone(1.7), x, y, 1.2)
    if kind == 5:
        for y in range(-9, 11, 4):
            p.box(tone(0.55), -9, y, 10, y + 2)
    if kind == 6:
        for radius, light in (11, 0.7), (9.5, 1.35), (7, 0.95):
            p.disc(tone(light), 0.5, 0.5, radius)
        p.box(tone(1.5), -4, -0.5, 5, 1.5)
    if kind == 7:
        for x in range(-48, 16, 16):
            p.shape("#54482c", (x, 16), (x + 32, -16), (x + 39, -16), (x + 7, 16), edge=None)
    for depth, light in (11, 0.75), (7, 0.55):
        if kind in (1, 3):
            p.box(tone(light), -16, -16, 16, depth - 16)
        if kind in (2, 3):
            p.box(tone(light), -16, -16, depth - 16, 16)
    return p.image()


def wall(sides):
    """Bits 1, 2, 4 and 8 of `sides` say that there is floor above, to the right, below and to the left."""
    p = Picture(TILE, color="#0b0e1c")
    for depth, color in (11, "#141a32"), (8, "#33426e"), (4, "#465a92"), (2, "#6cc4f0"):
        edges = (-16, -16, 16, depth - 16), (16 - depth, -16, 16, 16)
        edges += (-16, 16 - depth, 16, 16), (-16, -16, depth - 16, 16)
        for bit, edge in enumerate(edges):
            if sides >> bit & 1:
                p.box(color, *edge)
    return p.image()


def logo():
    """Neon tubes, of which the first four are the hives' colour."""
    far = distances("HIVEBREAKER", 9, 26, slant=0.2)[..., None]
    y, x = np.indices(far.shape[:2])
    color = np.where((x + 0.2 * y < 231)[..., None], (255, 79, 139), (80, 224, 255))
    color = color + (255 - color) * np.clip(1.2 - far / 3, 0, 0.9)
    alpha = np.maximum(np.clip(5.5 - far, 0, 1), 0.5 * np.clip(1 - far / 25, 0, 1) ** 2.5)
    return Image.fromarray(np.dstack([color, alpha * 255]).round().astype(np.uint8))


def frame():
    """The skin of dialogs."""
    p = Picture(48)
    p.shape("#0b1020", (-8, -24), (23.8, -24), (23.8, 8), (8, 23.8), (-24, 23.8), (-24, -8), edge="#3f78d8")
    for side in 1, -1:
        corner = (8, 24), (24, 8), (24, 4.5), (4.5, 24)
        p.shape("#50e0ff", *[(x * side, y * side) for x, y in corner], edge=None)
    return p.image()


def draw(assets: Path) -> None:
    spark = Picture(16)
    spark.disc("#ffffff", 0, 0, 3)
    tiles = [wall(sides) for sides in range(16)] + [floor(deck, kind) for deck in DECKS for kind in range(8)]
    sheet = Image.new("RGBA", (8 * TILE, 5 * TILE))
    for index, tile in enumerate(tiles):
        sheet.paste(tile, (index % 8 * TILE, index // 8 * TILE))
    pictures = {make.__name__: make() for make in (player, wasp, gunner, brute, hive, medkit, battery)}
    pictures |= {
        "blaster": shot("#40d8ff", 10, 3),
        "scatter": shot("#70ffa0", 6, 3),
        "lance": shot("#b0c0ff", 40, 4),
        "sting": shot("#ff9628", 7, 3),
        "bolt": shot("#ff3860", 5, 5),
        "ring": shot("#d060ff", 6, 6),
        "spark": spark.image("#ffffff", 2.5, 1.3),
        "tiles": sheet,
        "logo": logo(),
        "frame": frame(),
    }
    assets.mkdir(parents=True, exist_ok=True)
    for name, picture in pictures.items():
        picture.save(assets / f"{name}.png", optimize=True)
