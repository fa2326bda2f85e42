"""A pixel font for English, German and their neighbours, written as a TrueType file.

At size 12 a pixel of the font is a pixel of the game. Capitals are 7 high, and small letters 5.
"""

import re
import string
import unicodedata
from pathlib import Path

import numpy as np
from fontTools.fontBuilder import FontBuilder
from fontTools.pens.ttGlyphPen import TTGlyphPen

UNIT, ASCENT, DESCENT = 100, 10, 2

# Each line is a character and its rows. The last row is on the baseline, and those after a | are below it.
_DRAWN = r"""
A .###. #...# #...# ##### #...# #...# #...#
B ####. #...# #...# ####. #...# #...# ####.
C .###. #...# #.... #.... #.... #...# .###.
D ####. #...# #...# #...# #...# #...# ####.
E #### #... #... ###. #... #... ####
F #### #... #... ###. #... #... #...
G .###. #...# #.... #.### #...# #...# .###.
H #...# #...# #...# ##### #...# #...# #...#
I ### .#. .#. .#. .#. .#. ###
J ..## ...# ...# ...# ...# #..# .##.
K #...# #..#. #.#.. ##... #.#.. #..#. #...#
L #... #... #... #... #... #... ####
M #...# ##.## #.#.# #.#.# #...# #...# #...#
N #...# ##..# #.#.# #..## #...# #...# #...#
O .###. #...# #...# #...# #...# #...# .###.
P ####. #...# #...# ####. #.... #.... #....
Q .###. #...# #...# #...# #.#.# #..#. .##.#
R ####. #...# #...# ####. #.#.. #..#. #...#
S .###. #...# #.... .###. ....# #...# .###.
T ##### ..#.. ..#.. ..#.. ..#.. ..#.. ..#..
U #...# #...# #...# #...# #...# #...# .###.
V #...# #...# #...# #...# .#.#. .#.#. ..#..
W #...# #...# #...# #.#.# #.#.# ##.## #...#
X #...# #...# .#.#. ..#.. .#.#. #...# #...#
Y #...# #...# .#.#. ..#.. ..#.. ..#.. ..#..
Z ##### ....# ...#. ..#.. .#... #.... #####
a .##. ...# .### #..# .###
b #... #... ###. #..# #..# #..# ###.
c .## #.. #.. #.. .##
d ...# ...# .### #..# #..# #..# .###
e .##. #..# #### #... .###
f .## #.. ### #.. #.. #.. #..
g .### #..# #..# #..# .### | ...# .##.
h #... #... ###. #..# #..# #..# #..#
i # . # # # # #
j .# .. .# .# .# .# .# | .# #.
k #... #... #..# #.#. ##.. #.#. #..#
l #. #. #. #. #. #. .#
m ####. #.#.# #.#.# #.#.# #.#.#
n ###. #..# #..# #..# #..#
o .##. #..# #..# #..# .##.
p ###. #..# #..# #..# ###. | #... #...
q .### #..# #..# #..# .### | ...# ...#
r #.# ##. #.. #.. #..
s .### #... .##. ...# ###.
t .#. ### .#. .#. .#. ..#
u #..# #..# #..# #..# .###
v #...# #...# .#.#. .#.#. ..#..
w #...# #...# #.#.# #.#.# .#.#.
x #..# #..# .##. #..# #..#
y #..# #..# #..# #..# .### | ...# .##.
z #### ...# .##. #... ####
ß .##. #..# #.#. #..# #..# #..# #.#.
0 .##. #..# #..# #..# #..# #..# .##.
1 .#. ##. .#. .#. .#. .#. ###
2 .##. #..# ...# ..#. .#.. #... ####
3 ###. ...# ...# .##. ...# ...# ###.
4 #..# #..# #..# #### ...# ...# ...#
5 #### #... ###. ...# ...# #..# .##.
6 .##. #... ###. #..# #..# #..# .##.
7 #### ...# ...# ..#. .#.. .#.. .#..
8 .##. #..# #..# .##. #..# #..# .##.
9 .##. #..# #..# #..# .### ...# .##.
! # # # # # . #
" #.# #.# ... ... ... ... ...
# .#.#. ##### .#.#. .#.#. ##### .#.#.
$ ..#.. .#### #.#.. .###. ..#.# ####. ..#..
% ##..# ##..# ...#. ..#.. .#... #..## #..##
& .##.. #..#. #.#.. .#... #.#.# #..#. .##.#
' # # . . . . .
( .# #. #. #. #. #. #. | .#
) #. .# .# .# .# .# .# | #.
* #.# .#. #.# ... ... ...
+ ..#.. ..#.. ##### ..#.. ..#.. .....
, .# | #.
- ### ... ... ...
. #
/ ..# ..# .#. .#. .#. #.. #..
: # . . . #
; .# .. .. .. .# | #.
< ..# .#. #.. .#. ..# ...
= #### .... #### .... ....
> #.. .#. ..# .#. #.. ...
? .##. #..# ...# ..#. .#.. .... .#..
@ .###. #...# #.### #.#.# #.### #.... .###.
[ ## #. #. #. #. #. #. | ##
\ #.. #.. .#. .#. .#. ..# ..#
] ## .# .# .# .# .# .# | ##
^ .#. #.# ... ... ... ... ...
_ .... | ####
` #. .# .. .. .. .. ..
{ .## .#. .#. #.. .#. .#. .#. | .##
| # # # # # # # | #
} ##. .#. .#. ..# .#. .#. .#. | ##.
~ .#.# #.#. .... .... ....
· # . . .
… #.#.#
"""
_ACCENTS = {
    "\u0300": "#. .#",
    "\u0301": ".# #.",
    "\u0302": ".#. #.#",
    "\u0303": ".#.# #.#.",
    "\u0308": "#.#",
}


def _dots(rows, bottom=0):
    """The (x, y) of each #, with y up from the baseline."""
    return {(x, bottom + y) for y, row in enumerate(rows[::-1]) for x, mark in enumerate(row) if mark == "#"}


def _glyphs():
    glyphs = {" ": (2, set()), "\xa0": (2, set())}
    for line in _DRAWN.strip().splitlines():
        above, _, below = (part.split() for part in line[2:].partition("|"))
        glyphs[line[0]] = len(above[0]), _dots(above + below, -len(below))
    for character in map(chr, range(0xC0, 0x100)):
        letter, accent = unicodedata.normalize("NFD", character).ljust(2)
        if letter in string.ascii_letters and accent in _ACCENTS:
            width, dots = (3, _dots([".#."] * 5)) if letter == "i" else glyphs[letter]
            rows = ["#..#"] if (accent, width) == ("\u0308", 4) else _ACCENTS[accent].split()
            left, bottom = (width - len(rows[0]) + 1) // 2, 8 if letter.isupper() else 6
            glyphs[character] = width, dots | {(x + left, y) for x, y in _dots(rows, bottom)}
    return glyphs


GLYPHS = _glyphs()


def lettering(text):
    """A mask of the text, by row and column."""
    mask, left = np.zeros((ASCENT + DESCENT, sum(GLYPHS[each][0] + 1 for each in text)), bool), 0
    for width, dots in map(GLYPHS.get, text):
        for x, y in dots:
            mask[ASCENT - 1 - y, left + x] = True
        left += width + 1
    return mask


def _outline(character):
    """A rectangle for each run of pixels in a row."""
    pen = TTGlyphPen(None)
    for row, marks in enumerate(lettering(character)):
        low, high = (ASCENT - 1 - row) * UNIT, (ASCENT - row) * UNIT
        for run in re.finditer(b"\1+", marks.tobytes()):
            left, right = run.start() * UNIT, run.end() * UNIT
            pen.moveTo((left, low))
            for corner in (left, high), (right, high), (right, low):
                pen.lineTo(corner)
            pen.closePath()
    return pen.glyph()


def save_font(path: Path) -> None:
    names = {".notdef": "?"} | {f"uni{ord(character):04X}": character for character in GLYPHS}
    font = FontBuilder((ASCENT + DESCENT) * UNIT, isTTF=True)
    font.setupGlyphOrder(list(names))
    font.setupCharacterMap({ord(character): name for name, character in names.items()})
    font.setupGlyf({name: _outline(character) for name, character in names.items()})
    outlines = font.font["glyf"]
    font.setupHorizontalMetrics(
        {name: ((GLYPHS[each][0] + 1) * UNIT, outlines[name].xMin) for name, each in names.items()}
    )
    font.setupHorizontalHeader(ascent=ASCENT * UNIT, descent=-DESCENT * UNIT)
    font.setupNameTable({"familyName": "Ember", "styleName": "Regular"})
    font.setupOS2(usWinAscent=ASCENT * UNIT, usWinDescent=DESCENT * UNIT)
    font.setupPost(keepGlyphNames=False)
    font.updateHead(created=3_850_000_000, modified=3_850_000_000)  # So that the file is always the same.
    font.font.recalcTimestamp = False
    font.save(path)
