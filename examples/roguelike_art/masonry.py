"""Floors, walls and furniture. Each picture is 32 by 48, with its tile's middle 8 pixels above the bottom."""

import numpy as np
from village_art.pixels import CLEAR, coats, noise, tinted
from village_art.solids import GLOWS, ball, box, cone, picture

DOWN, RIGHT = np.mgrid[:48, :32] + 0.5
FLAG, BRICK, JOINT, MOSS, BONE = 0x9A94A0, 0xA49CAC, 0x4C465C, 0x74905C, 0xE4DCC4


def shaded(color, amount):
    return tinted(np.broadcast_to(color, DOWN.shape), np.broadcast_to(amount, DOWN.shape)[..., None])


def on_top(height):
    """Where each pixel is on a tile at this height, from 0 to 16 each way, and whether it is on it at all."""
    down, right = DOWN - 32 + height, RIGHT - 16
    u, v = down + right / 2, down - right / 2
    return u, v, (u >= 0) & (u < 16) & (v >= 0) & (v < 16)


def floor(seed, size=8, moss=0.0):
    u, v, inside = on_top(0)
    tone = 0.84 + 0.16 * noise(u / size, v / size, seed) - 0.08 * (noise(RIGHT / 2, DOWN, seed) < 0.14)
    tone += 0.1 * ((u % size < 2) | (v % size < 2))
    joint = (u % size < 1) | (v % size < 1)
    grown = noise(u / 3, v / 3, seed) * 0.6 + noise(RIGHT, DOWN) * 0.4 < moss * (
        1.3 - np.hypot(u - 8, v - 8) / 9
    )
    stone = coats(shaded(FLAG, tone), (joint, 0x625C72), (grown, shaded(MOSS, tone)))
    return np.where(inside, stone, CLEAR)


def bones():
    u, v, _ = on_top(0)
    long, short = (abs(u - 9) < 4) & (abs(v - 11) < 0.6), (abs(u - 11) < 0.6) & (abs(v - 6) < 3)
    skull = np.hypot(RIGHT - 13, DOWN - 37.5) < 2.6
    eyes = (DOWN == 37.5) & np.isin(RIGHT, (12.5, 14.5))
    mask = long | short | skull
    return coats(floor(5), (np.roll(mask, 1, 0), JOINT), (mask, BONE), (eyes, JOINT))


def stairs():
    """Each pixel's ray is followed down until it meets a step or the far wall."""
    u, v, inside = on_top(0)
    result = np.full(u.shape, 0x0C0810)
    for depth in np.arange(13, 0, -0.25):
        tread = 1 + 2 * ((u - depth) // 4)
        light = 1.25 - depth / 7
        result = coats(
            result,
            (depth >= tread, shaded(FLAG, light * np.where(depth - tread < 0.3, 1.1, 0.4))),
            (v - depth < 1, shaded(JOINT, light * 0.8)),
        )
    rim = (np.minimum(u, v) < 1.2) | (np.maximum(u, v) > 14.8)
    return np.where(inside, coats(result, (rim, 0xF0C878)), CLEAR)


def wall(height, seed=0, banner=None, niche=False):
    u, v, top = on_top(height)
    across = abs(RIGHT - 16)
    z = 48 - across / 2 - DOWN
    course = z // 5
    along = across + course % 2 * 4
    tone = 0.8 + 0.2 * noise(along / 8, course, RIGHT > 16, seed) + 0.12 * (z % 5 > 4)
    side = coats(shaded(BRICK, tone), ((z % 5 < 1) | (along % 8 < 1), JOINT), (z > height - 1.5, 0xB8B0BC))
    middle = abs(across - 8)
    if banner:
        cloth = (middle < 4) & (z > 5 + middle) & (z < 21)
        emblem = middle + abs(z - 14) / 1.5 < 2.2
        side = coats(side, (cloth, banner), (cloth & (emblem | (z > 19.5)), 0xF0C060))
    if niche:
        hollow = np.hypot(middle, np.maximum(z - 14, 0)) < 4.5
        side = coats(side, (hollow & (z > 6), 0x241E30), (hollow & (z > 6) & (middle % 3 > 1.2), 0x6C687C))
    side = shaded(side, np.where(RIGHT > 16, 0.72, 0.95) * np.clip(0.7 + z / 10, 0, 1))
    rim = (np.minimum(u, v) < 1) | (np.maximum(u, v) > 15)
    cap = shaded(0x544E68, 0.9 + 0.1 * noise(RIGHT / 2, DOWN, seed) + 0.22 * rim)
    return coats(CLEAR, ((z >= 0) & (z < height), side), (top, cap))


def solid(*parts):
    return picture(parts, 32, 48, 8)


def pillar():
    shaft = cone((3, 14), (4, 3.6)), lambda x, y, z: np.where(z % 7 < 1, 0x847C94, 0xC0B8C8)
    return solid(
        (box((-5, 5), (-5, 5), (0, 3)), BRICK), shaft, (box((-4.5, 4.5), (-4.5, 4.5), (14, 16)), BRICK)
    )


def barrel():
    def staves(x, y, z):
        return coats(
            0xB88450, ((x - y) % 4 < 1, 0x8C5A38), (abs(z - 6) // 1 == 3, 0x6C687C), (z > 11.9, 0x9C6C44)
        )

    return solid((cone((0, 6), (4, 5)), staves), (cone((6, 12), (5, 4)), staves))


def crate():
    def planks(x, y, z):
        edges = (abs(x) > 3.6) * 1 + (abs(y) > 3.6) + (abs(z - 5) > 3.6)
        return coats(0xA87448, (z % 3 < 0.8, 0x7C5034), (edges > 1, 0xD0A068))

    return solid((box((-5, 5), (-5, 5), (0, 10)), planks))


def urns():
    def clay(x, y, z):
        return np.where(abs(z - 5) < 0.8, 0xF0D090, 0xC8704C)

    def neck(x, y, z):
        return np.where(np.hypot(x + 2, y - 1) < 1.8, 0x30202C, 0xC8704C)

    return solid((ball(-2, 1, 5, 4.5), clay), (cone((8, 12), (2, 3), -2, 1), neck), (ball(4, -2, 3, 3), clay))


def brazier():
    def bowl(x, y, z):
        return np.where((z > 10.9) & (np.hypot(x, y) < 3.8), GLOWS + 0xE05828, 0x77708C)

    return solid(
        (cone((0, 2), (4, 3)), 0x77708C), (cone((2, 7), (1.4, 1.4)), 0x5C566E), (cone((7, 11), (2, 5)), bowl)
    )


def flame(phase):
    """16 by 20, with its foot at the bottom edge."""
    down, right = np.mgrid[:20, :16] + 0.5
    up, turn = 20 - down, phase * 2 * np.pi
    lean = np.sin(up / 2.6 - turn) * up / 9
    width = np.minimum(3 + up * 0.8, 5.6 * (1.15 - up / (13 + 2 * np.sin(turn * 2))))
    depth = width - abs(right - 8 - lean)
    return coats(CLEAR, (depth > 0, 0xE0502C), (depth > 1, 0xFFA038), (depth > 2.4, 0xFFF0A0))


def cursor():
    u, v, inside = on_top(0)
    u, v = abs(u - 8), abs(v - 8)
    return np.where(inside & (np.maximum(u, v) > 6.9) & (np.minimum(u, v) > 3), 0xFFE890, CLEAR)


def ground():
    return {
        "flags": floor(1),
        "worn": floor(2),
        "slab": floor(3, 16),
        "moss": floor(4, moss=0.62),
        "bones": bones(),
        "stairs": stairs(),
        "cursor": cursor(),
    }


def blocks():
    return {
        "wall": wall(25),
        "bricks": wall(25, 1),
        "banner": wall(25, 2, banner=0xB03440),
        "bars": wall(25, 3, niche=True),
        "ledge": wall(6),
        "pillar": pillar(),
        "barrel": barrel(),
        "crate": crate(),
        "urns": urns(),
        "brazier": brazier(),
    }
