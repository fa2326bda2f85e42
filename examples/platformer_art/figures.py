"""The fox, the beetle, and the things that they meet."""

import numpy as np
from village_art.pixels import CLEAR, INK, coats, neighbours

COLORS = {
    ".": CLEAR,
    "k": INK,
    "o": 0xF58A34,
    "O": 0xC85A28,
    "l": 0xFFB45C,
    "w": 0xFFF6E4,
    "W": 0xE2C8B4,
    "b": 0x6A3838,
    "t": 0x2CC4C0,
    "T": 0x1C8494,
    "p": 0x9A52C8,
    "P": 0x62348E,
    "q": 0xDCA0F4,
    "r": 0xF0485C,
    "y": 0xFFD84A,
    "g": 0x4A4468,
}
HEAD = """
    .b.....b....
    .bo...bob...
    .oWo..oWo...
    .oooloolo...
    oooolllloo..
    ooooowkolk..
    Ooooowkook..
    OOowwwwwwwwk
    .OWwwwwwwww.
    ...WWWWWW...
"""
BODY = """
    tttttt
    TTTttT
    Oooww.
    Oooww.
    OOoWW.
"""
TAILS = (
    "ww..... wwo.... Wooo... .Oooo.. .OOoooo ..OOOO.",
    "....... ww..... wwoo... Woooo.. .OOoooo ...OOO.",
    "....... ....... .wooo.. wwooooo wWOOOOO ..OO...",
)
SCARVES = "..tt .tT. .T..", "tt.t .TtT ....", ".... tttt T...", "t... Tt.. .Ttt"
LEGS = {
    "stand": "..OO.oo... ..bb.bb... ..bbbbbb..",
    "reach": ".OOO.ooo.. bb.....bbb b.........",
    "land": "..OO.oo... .bb...bb.. ......bbb.",
    "pass": "...Ooo.... ..bbbb.... ....bbb...",
    "jump": "..OO.oobb. ..bb...bb. .bb.......",
    "fall": ".OO...oo.. .bb...bb.. .b.....bb.",
}
SHELL = """
    ....pppppp....
    ..ppqqppppp...
    .ppqqpppyppP..
    .pqppppppppggg
    pppyppppppggwk
    Pppppppyppggwk
    PPpppppppPgggg
    .PPPPPPPPP.gg.
"""


def drawn(text):
    return np.array([[COLORS[letter] for letter in row] for row in text.split()])


def outlined(picture, ink=INK):
    beside = np.any([side != CLEAR for side in neighbours(picture)], axis=0)
    return coats(picture, ((picture == CLEAR) & beside, ink))


def assembled(width, height, *parts):
    """Each part is (text, left, top), and covers those before it."""
    picture = np.full((height, width), CLEAR)
    for text, left, top in parts:
        part = drawn(text)
        under = picture[top : top + part.shape[0], left : left + part.shape[1]]
        under[...] = np.where(part == CLEAR, under, part)
    return outlined(picture)


def fox(legs, bob=0, tail=0, scarf=0, hop=0, blink=False):
    head = HEAD.replace("wkolk", "ooolo").replace("wkook", "kkook") if blink else HEAD
    top = 4 + bob - hop
    return assembled(
        26,
        24,
        (TAILS[tail], 3, top + 8),
        (SCARVES[scarf], 6, top + 8),
        (LEGS[legs], 8, 18 - hop),
        (BODY, 10, top + 9),
        (head, 8, top),
    )


def fox_clips():
    breath = [(fox("stand"), 500), (fox("stand", 1, 1), 400)]
    strides = ("reach", 0, 2, 1, 1), ("land", 1, 2, 2, 0), ("pass", 1, 1, 1, 0), ("pass", 0, 1, 2, 1)
    return {
        "idle": ("forward", [*breath, *breath, (fox("stand", blink=True), 120)]),
        "run": ("forward", [(fox(*stride), 75) for stride in strides]),
        "jump": ("forward", [(fox("jump", 0, 2, 0), 100)]),
        "fall": ("forward", [(fox("fall", 0, 0, scarf), 90) for scarf in (3, 1)]),
    }


def beetle(step):
    legs = ("g..g...g.. g...g.g...", ".g..g..g.. .g..g..g..", "..g.g...g. ...g.....g")[step]
    return assembled(18, 14, (legs, 3, 10), (SHELL, 2, 2 + step % 2), ("w w", 15, 3 + step % 2))


def coin(turn):
    y, x = np.mgrid[:12, :12] - 5.5
    half = max(abs(np.cos(turn * np.pi)) * 4.6, 1.2)
    reach = np.hypot(x / half, y / 5)
    face = coats(0xE8962C, (np.hypot((x + 0.6) / half, (y + 0.6) / 5) < 0.9, 0xFFD84A))
    face = coats(face, ((abs(x) < half / 4) & (abs(y) < 2.6), 0xE8962C))
    face = coats(face, ((reach > 0.6) & (x < 0) & (y < -1), 0xFFF8C8))
    return outlined(np.where(reach < 1, face, CLEAR), 0x7A4428)


def crate():
    y, x = np.mgrid[:20, :20]
    rim = np.minimum(np.minimum(x, 19 - x), np.minimum(y, 19 - y))
    return coats(
        0xA8683C,
        (x % 4 == 1, 0x84492F),
        (abs(x + y - 20) < 3, 0x6A3838),
        (abs(x + y - 19) < 2, 0xD89A54),
        (rim == 3, 0x6A3838),
        (rim < 3, 0xD89A54),
        ((rim == 1) & (x + y < 19), 0xF4C47C),
        (np.isin(x, (2, 17)) & np.isin(y, (2, 17)), 0x6A3838),
        (rim == 0, INK),
    )


def lift():
    y, x = np.mgrid[:14, :48]
    inward = np.minimum(x, 47 - x)
    deck = coats(0xC88848, (y == 3, 0xF4C47C), (y > 6, 0x84492F), (x % 8 == 0, 0x84492F))
    deck = coats(deck, (inward < 5, 0x8C94B8), ((inward < 5) & (y == 3), 0xD4DCF0))
    picture = np.where((inward > 0) & (y > 2) & (y < 9), deck, CLEAR)
    stone = (y > 8) & (abs(inward - 12) < 13 - y)
    return outlined(coats(picture, (stone, 0x2CC4C0), (stone & (x % 23 < 12), 0xA8FFF0)))


def spikes():
    y, x = np.mgrid[:10, :16]
    across = x % 5 - 2.5 + (x == 15) * 9
    steel = coats(0x8C94B8, (across < 0, 0xE8F0FF), (y > 7, 0x5C608C))
    blades = np.where((abs(across - 0.5) < y * 0.3) & (x % 5 > 0), steel, CLEAR)
    return outlined(np.pad(blades, ((0, 1), (0, 0)), constant_values=CLEAR))[:-1]


def flag(phase, top, light, dark, height=32, checked=False):
    """A pole in the middle of the picture, with its cloth `top` pixels down."""
    y, x = np.mgrid[:height, :34]
    wave = np.sin((x - 18) * 0.55 - phase * 2 * np.pi)
    down = y - top - np.rint(wave * np.clip((x - 18) / 6, 0, 1))
    cloth = (x > 17) & (x < 31) & (abs(down - 4) < (4.5 if checked else (32 - x) / 3))
    shade = ((x - 18) // 3 + down // 3) % 2 == 0 if checked else wave > 0.5
    picture = coats(
        np.full(x.shape, CLEAR),
        (cloth, np.where(shade, dark, light)),
        ((abs(x - 16.5) < 1) & (y > 2), np.where(x == 16, 0xFFF6E4, 0xB8A8B8)),
        (np.hypot(x - 16.5, y - 2.5) < 2, 0xFFD84A),
        ((abs(x - 16.5) < 4) & (y > height - 4), np.where(y == height - 3, 0xD4DCF0, 0x8C94B8)),
    )
    return outlined(np.pad(picture, ((0, 1), (0, 0)), constant_values=CLEAR))[:-1]
