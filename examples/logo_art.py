"""The games' logos, in capitals made of straight strokes."""

from itertools import pairwise

import numpy as np

# Each pair of digits is a point's x, from 0 to 4, and its y, from 0 to 6. A comma lifts the pen.
LETTERS = {
    "A": "06 01 10 30 41 46, 04 44",
    "B": "03 33 44 45 36 06 00 30 41 42 33",
    "D": "00 30 41 45 36 06 00",
    "E": "40 00 06 46, 03 33",
    "F": "40 00 06, 03 33",
    "H": "00 06, 40 46, 03 43",
    "I": "00 06",
    "K": "00 06, 40 41 23 45 46, 03 23",
    "L": "00 06 36",
    "N": "06 00 46 40",
    "O": "10 30 41 45 36 16 05 01 10",
    "R": "06 00 30 41 42 33 03, 23 45 46",
    "S": "40 10 01 02 13 33 44 45 36 06",
    "T": "00 40, 20 26",
    "U": "00 05 16 36 45 40",
    "V": "00 03 26 43 40",
    "W": "00 06 33 66 60",
    "X": "00 46, 40 06",
}


def distances(words, unit, margin, slant=0.0):
    """How far each pixel is from the nearest stroke of one line of text. `unit` is a step's pixels."""
    strokes, left = [], 0.0
    for letter in words:
        lines = [
            np.array([[*map(int, p)] for p in line.split()]) for line in LETTERS.get(letter, "").split(",")
        ]
        for line in filter(len, lines):
            points = (np.add(line, (left, 0)) + np.outer(6 - line[:, 1], (slant, 0))) * unit + margin
            strokes += pairwise(points)
        left += max((line[:, 0].max() for line in lines if len(line)), default=0) + 2.2
    width, height = np.ceil(np.max(strokes, axis=(0, 1)) + margin).astype(int)
    pixels = np.dstack(np.meshgrid(np.arange(width), np.arange(height))) + 0.5

    def distance(start, end):
        along = ((pixels - start) @ (end - start) / np.square(end - start).sum()).clip(0, 1)
        return np.linalg.norm(pixels - start - along[..., None] * (end - start), axis=2)

    return np.min([distance(*stroke) for stroke in strokes], axis=0)


def pixel_logo(lines, colors, edge, zoom):
    """Centred lines as 0xRRGGBB numbers, with -1 for clear. `colors` are bands, from the top of a letter."""
    rows = []
    for far in (distances(line, 2.5, 5.5) for line in lines):
        solid, outline = far < 2.05, far < 3.2
        bands = np.take(colors, (np.arange(len(far)) - 3) * len(colors) // 20, mode="clip")[:, None]
        rows.append(np.where(solid, bands, np.where(outline | np.roll(outline, 2, 0), edge, -1)))
    width = max(row.shape[1] for row in rows)
    spare = [width - row.shape[1] for row in rows]
    rows = [
        np.pad(r, ((0, 0), (s // 2, s - s // 2)), constant_values=-1)
        for r, s in zip(rows, spare, strict=True)
    ]
    return np.vstack(rows).repeat(zoom, 0).repeat(zoom, 1)


def pixel_frame(size, *rings):
    """A square skin with cut corners. A ring is a colour, or a lit one and a shaded one."""
    down, right = np.mgrid[:size, :size]
    across, up = np.minimum(right, size - 1 - right), np.minimum(down, size - 1 - down)
    depth = np.minimum(np.minimum(across, up), across + up - 1)
    lit, shaded = np.array([np.broadcast_to(ring, 2) for ring in rings]).T
    sides = (side.take(depth, mode="clip") for side in (lit, shaded))
    return np.where(depth < 0, -1, np.where(down + right < size - 1, *sides))
