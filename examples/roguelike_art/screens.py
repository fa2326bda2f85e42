"""The interface's skins, the logo, and the picture behind the title."""

import numpy as np
from village_art.pixels import CLEAR, SHADOW, coats, neighbours, noise, tinted

from .figures import INK
from .font import lettering
from .masonry import flame

NIGHT = 0x0B0912
HALL = """
    #B#G##B##G#
    #fu.,..'cf_
    #b....,..._
    G..P...P.._
    #....'...._
    B,......x._
    #.'..>...._
    G..P...P.._
    #c.x..,..._
    #fb...'.uf_
    #__________
"""
LEGEND = {"#": "wall", "B": "banner", "G": "bars", "_": "ledge", ".": "flags", ",": "moss", "'": "slab"}
LEGEND |= {
    "x": "bones",
    ">": "stairs",
    "P": "pillar",
    "b": "barrel",
    "c": "crate",
    "u": "urns",
    "f": "brazier",
}


def skin(fill, light, dark, studs=None):
    """A bevelled box of 12 by 12, to be cut in thirds."""
    down, right = np.mgrid[:12, :12]
    x, y = np.minimum(right, 11 - right), np.minimum(down, 11 - down)
    edge = np.minimum(x, y)
    box = coats(fill, (edge == 1, np.where(down + right < 11, light, dark)), (edge == 0, INK))
    if studs:
        box = coats(box, (edge == 2, INK), ((edge > 0) & (x + y < 5), studs), ((x == 1) & (y == 1), 0xFFF0B0))
    return coats(box, (x + y == 0, CLEAR))


def skins():
    return {
        "frame": skin(0x201A2E, 0x8C7458, 0x5C4838, studs=0xD8A048),
        "plate": skin(0x201A2E, 0x4C4260, 0x342C48),
        "button": skin(0x40365A, 0x6C5E8C, 0x2A2340),
        "hover": skin(0x524672, 0x8878AC, 0x342C4C),
        "focus": skin(0x7C3C2C, 0xFFC860, 0xD8883C),
        "pressed": skin(0x54281F, 0xA86430, 0xD8883C),
        "well": skin(0x151020, 0x0E0A16, 0x463C5C),
        "well_focus": skin(0x2C1E24, 0xFFC860, 0xD8883C),
        "well_target": skin(0x182820, 0x88E078, 0x50A858),
    }


def grown(mask):
    return mask | np.any(neighbours(mask), axis=0)


def logo():
    """The name in thick letters that glow like iron in a forge."""
    letters = np.hstack(
        [np.pad(lettering(each)[3:10].repeat(4, 0).repeat(4, 1), ((0, 0), (0, 1))) for each in "EMBERDEEP"]
    )
    mask = np.pad(letters, ((14, 7), (6, 2)))
    mask = grown(mask | np.roll(mask, 1, 1))
    down, right = np.indices(mask.shape)
    heat = down - 13 + (down + right) % 2 * 1.5
    face = coats(0xFFF4C0, (heat > 6, 0xFFD060), (heat > 14, 0xF89038), (heat > 22, 0xD84830))
    face = coats(face, (~np.roll(mask, 1, 0), 0xFFFCE8), (~np.roll(mask, -1, 0), 0xA02C2C))
    body = mask | np.roll(mask, 1, 0) | np.roll(mask, 2, 0) | np.roll(mask, 3, 0)
    sparks = (noise(right, down) < down / 900) & (down < 12)
    return coats(CLEAR, (sparks, 0xFFA038), (grown(body), INK), (body, 0x581C2C), (mask, face))


def backdrop(tiles, cast):
    """A hall of 480 by 270, by the light of its braziers and the hero's torch."""
    scene = np.full((400, 600), NIGHT)

    def put(picture, column, row, foot):
        left = 350 + (column - row) * 16 - picture.shape[1] // 2
        top = 84 + (column + row) * 8 - foot
        place = scene[top : top + picture.shape[0], left : left + picture.shape[1]]
        place[:] = coats(place, (picture == SHADOW, tinted(place, 0.7)), (picture >= 0, picture))

    places = [
        (column, row, each) for row, line in enumerate(HALL.split()) for column, each in enumerate(line)
    ]
    figures = {(5, 8): "hero", (6, 4): "skeleton", (8, 6): "rat", (2, 4): "bat", (5, 1): "cultist"}
    for column, row, each in places:
        put(tiles[LEGEND[each] if each in ".,'x>" else "worn"], column, row, 40)
    for column, row, each in sorted(places, key=lambda place: place[0] + place[1]):
        if each not in ".,'x>":
            put(tiles[LEGEND[each]], column, row, 40)
        if name := figures.get((column, row)):
            put(cast[name][0][0][:, :: 1 if name == "hero" else -1], column, row, 28)
    fires = [(column, row) for column, row, each in places if each == "f"]
    down, right = np.indices(scene.shape)
    glow = sum(
        np.clip(1 - np.hypot(right - 350 - (c - r) * 16, (down - 76 - (c + r) * 8) * 1.6) / 105, 0, 1) ** 2
        for c, r in [*fires, (6, 7)]
    )
    light = (0.2, 0.2, 0.34) + np.round(np.minimum(glow, 0.9) * 14)[..., None] / 14 * (1.2, 0.8, 0.36)
    scene[:] = np.where(scene == NIGHT, NIGHT, tinted(scene, light))
    for column, row in fires:
        put(flame(column / 7), column, row, 29)
    return scene[:270, :480]
