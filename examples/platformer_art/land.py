"""The tiles and the backgrounds, in the colours of each level."""

from typing import NamedTuple

import numpy as np
from village_art.pixels import CLEAR, INK, channels, coats, noise

from .figures import outlined


class Season(NamedTuple):
    """Each run of colours goes from light to dark, but the sky's goes from the top down."""

    turf: tuple
    soil: tuple
    sky: tuple
    cloud: tuple
    peaks: tuple
    hills: tuple
    woods: tuple
    leaves: tuple
    night: bool = False


SEASONS = {
    "meadow": Season(
        turf=(0xC4EC6C, 0x6CC84C, 0x38984C, 0x24584C),
        soil=(0xC08858, 0x9C6448, 0x80503E, 0x523440),
        sky=(0x4C9CEC, 0xD4F4F4),
        cloud=(0xFFFFFF, 0xD0E8FA),
        peaks=(0xF0FAFF, 0xA0C4EC, 0x88ACE0),
        hills=(0x9CDCB8, 0x7CC4B0),
        woods=(0x68B898, 0x4C9C8C),
        leaves=(0xA4DC64, 0x58B050, 0x348450),
    ),
    "dusk": Season(
        turf=(0xFFDC78, 0xECA040, 0xC06838, 0x6C3440),
        soil=(0xA06C68, 0x784C58, 0x603C50, 0x3C2844),
        sky=(0x54489C, 0xFFBC84),
        cloud=(0xFFD0AC, 0xE8909C),
        peaks=(0xFFD4C0, 0xC880A0, 0xAC6C9C),
        hills=(0xAC6490, 0x905488),
        woods=(0x80487C, 0x643C70),
        leaves=(0xFFA858, 0xE0643C, 0xA43C48),
    ),
    "frost": Season(
        turf=(0xFFFFFF, 0xDCECFC, 0xA0BCE8, 0x3C4480),
        soil=(0x7884B4, 0x545C90, 0x44487C, 0x2C2C58),
        sky=(0x101438, 0x3C6CA0),
        cloud=(0x4C68A4, 0x34487F),
        peaks=(0xA8C4EC, 0x48609C, 0x384C88),
        hills=(0x38548C, 0x2C4074),
        woods=(0x283C68, 0x1C2C54),
        leaves=(0xE4F0FF, 0x3C8C8C, 0x286070),
        night=True,
    ),
}
Y, X = np.mgrid[:16, :16]
WIDTH, HEIGHT = 384, 320
SLOPES = (16, 0), (0, 16), (16, 8), (8, 0), (0, 8), (8, 16)
"""How far down the tile its surface is, at the left and at the right."""


def blend(first, second, part):
    mixed = (
        channels(np.asarray(first)) * (1 - part[..., None]) + channels(np.asarray(second)) * part[..., None]
    )
    return mixed.astype(int) @ [1 << 16, 1 << 8, 1]


def earth(season, depth, seed=0, left=False, right=False, bottom=False):
    """Ground whose pixels are `depth` below the turf's surface, with the named sides bare."""
    light, plain, dark, edge = season.soil
    picture = coats(np.full(X.shape, plain), (noise(X // 2, Y, seed) < 0.06, dark))
    for stone in range(2 + seed % 2):
        x, y = X - 3 - noise(stone, seed, 1) * 9, Y - 2 - stone * 5 - noise(stone, seed, 2) * 2
        size = 1.2 + noise(stone, seed, 3) * 1.2
        picture = coats(picture, (np.hypot(x / 1.4, y - 1) < size, dark))
        picture = coats(picture, (np.hypot(x / 1.4, y) < size, light if stone == seed % 5 else plain))
    side = np.minimum(np.where(left, X, 16), np.where(right, 15 - X, 16))
    inward = np.minimum(side, np.where(bottom, 15 - Y, 16))
    picture = coats(picture, (inward < 2 + noise(X // 2, Y // 2) * 2, dark), (inward < 1, edge))
    fringe = 4 + np.array([0, 1, 2, 1, 0, 0, 1, 0, 1, 2, 2, 1, 0, 1, 1, 0])[X]
    picture = coats(
        picture,
        ((depth < fringe + 3) & (inward > 0), dark),
        (depth < fringe + 1, season.turf[3]),
        (depth < fringe, season.turf[2]),
        (depth < fringe - 2, season.turf[1]),
        (depth < 1 + (noise(X, seed) < 0.4), season.turf[0]),
        ((depth < fringe) & (side < 1), season.turf[3]),
    )
    return coats(picture, ((depth < 0) | (depth + side < 1) | (bottom & (15 - Y + side < 2)), CLEAR))


def plank(left, right):
    wood = coats(0xC88848, (Y == 1, 0xF4C47C), (Y == 4, 0x84492F), (X % 8 == 7, 0x84492F))
    wood = coats(wood, ((X % 8 == 1) & (Y == 2), 0x6A3838))
    ends = (left & (X == 0)) | (right & (X == 15))
    return coats(wood, ((Y == 0) | (Y == 5) | ends, INK), ((Y > 5) | (ends & (Y % 5 == 0)), CLEAR))


def foliage(x, y, blobs, colors):
    picture = np.full(x.shape, CLEAR)
    for at_x, at_y, radius in blobs:
        rough = (noise(x // 2, y // 2) - 0.5) * 2
        lit = np.hypot(x - at_x + radius / 3, y - at_y + radius / 2) + rough * 1.5
        shaded = coats(colors[2], (lit < radius * 1.05, colors[1]), (lit < radius * 0.5, colors[0]))
        picture = coats(picture, (np.hypot(x - at_x, y - at_y) + rough / 2 < radius, shaded))
    return picture


def tree(season):
    """Three tiles wide and four high."""
    y, x = np.mgrid[:65, :48]
    trunk = (abs(x - 23.5) < 2.5 + np.maximum(y - 58, 0) / 2) & (y > 30) & (y < 64)
    picture = np.where(trunk, np.where(x + noise(x, y // 4) * 2 < 24, 0x9C6448, 0x6A3838), CLEAR)
    if season.night:
        for top in 30, 20, 10, 2:
            down = y - top - noise(x // 2, top) * 2
            bough = (abs(x - 23.5) < (y - top) * (0.55 + top / 90)) & (down < 16 + top / 5)
            needles = np.where(x < 25, season.leaves[1], season.leaves[2])
            snow = (abs(x - 23.5) > (down - 5) * (0.55 + top / 90)) & (x < 30 + top)
            picture = coats(picture, (bough, np.where(snow, season.leaves[0], needles)))
    else:
        blobs = (24, 15, 13), (12, 27, 10), (36, 26, 10), (24, 31, 11)
        crown = foliage(x, y, blobs, season.leaves)
        picture = coats(picture, (crown != CLEAR, crown))
    return outlined(picture, season.turf[3])[:64]


def plants(season):
    """A tuft, flowers, a stone, a fence, a sign, a post, and the two halves of a bush."""
    empty = np.full(X.shape, CLEAR)
    tuft = coats(empty, ((15 - noise(X, 5) * 6 < Y) & (abs(X - 8) < 6), np.array(season.turf)[1 + X % 2]))
    flowers = empty
    for x, y, petals in (3, 10, 0xFFF6E4), (8, 7, 0xFF7C9C), (12, 11, 0xFFF6E4):
        near = abs(X - x) + abs(Y - y)
        bloom = 0xA8FFF0 if season.night else petals
        flowers = coats(
            flowers, ((x == X) & (y < Y), season.turf[2]), (near < 2, bloom), (near < 1, 0xFFD84A)
        )
    stone = foliage(X, Y, [(7, 15, 6), (12, 16, 3)], (0xD4DCF0, 0xA0A4C4, 0x74789C))
    wood = np.where(X % 8 < 4, 0xD89A54, 0xA8683C)
    fence = coats(empty, (np.isin(Y, (8, 9, 12)), 0x84492F), ((abs(X % 8 - 3) < 2) & (Y > 4), wood))
    board = coats(0xD89A54, ((Y == 6) & (abs(X - 7) < 4) | (abs(Y - 6) == 11 - X) & (X > 8), 0x6A3838))
    sign = outlined(coats(empty, ((abs(X - 7.5) < 7) & (abs(Y - 6) < 4), board)))
    sign = coats(sign, ((abs(X - 7.5) < 1) & (Y > 10), 0x84492F))
    post = coats(empty, (abs(X - 7.5) < 2, 0x6A3838), (abs(X - 7) < 1, 0xA8683C))
    y, x = np.mgrid[:16, :32]
    bush = foliage(x, y, [(16, 11, 8), (7, 14, 6), (25, 14, 6)], season.leaves)
    return [tuft, flowers, stone, fence, sign, post, *np.hsplit(bush, 2)]


def tiles(season):
    """In rows of 16: ground by its bare sides; slopes and what is under them; planks and plants; a tree."""
    deep = Y + 16
    ground = [
        earth(season, Y if n & 1 else deep, n, bool(n & 2), bool(n & 4), bool(n & 8)) for n in range(16)
    ]
    depths = [np.floor(Y + 1 - left - (right - left) * (X + 0.5) / 16 - 0.01) for left, right in SLOPES]
    slopes = [earth(season, depth + below, 3) for below in (0, 16) for depth in depths]
    others = [earth(season, depth, seed) for depth, seed in ((deep, 21), (deep, 22), (deep, 30), (Y, 24))]
    planks = [plank(True, False), plank(False, False), plank(False, True)]
    crown = [part for row in np.vsplit(tree(season), 4) for part in np.hsplit(row, 3)]
    gap = [np.full(X.shape, CLEAR)]
    return ground + slopes + others + planks + plants(season) + gap * 5 + crown + gap * 4


def ridge(x, seed, *waves):
    """A height for each x that repeats every WIDTH. A wave is (how many in that width, how high)."""
    turns = [(x / WIDTH * count + noise(seed, count), high) for count, high in waves]
    return sum(abs(turn % 1 * 2 - 1) * high for turn, high in turns)


def backgrounds(season):
    """Pictures that repeat sideways, from the farthest to the nearest."""
    y, x = np.mgrid[:HEIGHT, :WIDTH]
    sky = blend(*season.sky, np.clip(np.floor(y / 14 + (x + y) % 2 * 0.25) / 11, 0, 1))
    if season.night:
        sky = coats(sky, (noise(x, y) + noise(y, x, 3) < 0.07, 0xDCECFC))
        moon = (np.hypot(x - 290, y - 42) < 14) & (np.hypot(x - 297, y - 38) > 12)
        sky = coats(sky, (moon, 0xFFF6D0))

    clouds = np.full(x.shape, CLEAR)
    for left, base, puffs in (20, 52, 6), (150, 30, 4), (215, 78, 7), (325, 48, 3):
        for puff in range(puffs):
            radius = 5 + 8 * np.sin((puff + 0.5) / puffs * np.pi) * (0.5 + noise(left, puff) / 2)
            across, down = x - left - puff * 10, y - base + radius / 3
            lit = np.where((np.hypot(across + 2, down + 3) < radius) & (y < base - 2), *season.cloud)
            clouds = coats(clouds, ((np.hypot(across, down) < radius) & (y < base), lit))

    skyline = 72 + ridge(x, 1, (3, 52), (2, 18), (11, 8), (29, 2))
    lit = (((x + ridge(y * 6, 2, (4, 9))) / WIDTH * 3 + noise(1, 3)) % 1) < 0.5
    peaks = np.where(lit, season.peaks[1], season.peaks[2])
    snow = y < 102 + ridge(x, 4, (24, 7), (9, 5))
    peaks = coats(peaks, (snow, blend(peaks, season.peaks[0], np.where(lit, 1.0, 0.5))), (y < skyline, CLEAR))

    turn = x / WIDTH * 2 * np.pi
    crest = 150 + 10 * np.sin(turn * 2 + 1) + 6 * np.sin(turn * 5)
    hills = coats(season.hills[1], (y < crest + 5 + (x + y) % 2 * 4, season.hills[0]), (y < crest, CLEAR))

    woods = np.where(y > 204, season.woods[1], CLEAR)
    for number in range(24):
        across = (x - number * 16 - np.floor(noise(number) * 10) + WIDTH / 2) % WIDTH - WIDTH / 2
        down = y - 158 - np.floor(noise(number, 1) * 30)
        fir = abs(across) < np.minimum(down * 0.24 + down % 7 * 0.45, 13) * (down > 0)
        woods = coats(woods, (fir, np.where((across < 0) & (down < 24 + (x + y) % 2 * 6), *season.woods)))
    return {"sky": sky, "clouds": clouds, "peaks": peaks, "hills": hills, "woods": woods}
