"""Lays text out as glyphs on whole pixels."""

import unicodedata
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

import numpy as np

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.draw.text.font import SHAPES, Font, Glyph, default_fonts
from cellengine.draw.text.segments import runs_leftward, split_lines, split_pieces, visual_order
from cellengine.draw.text.style import ALIGNS, VALIGNS, Style, TextLayout

_NO_BREAK = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}"


class _Piece(NamedTuple):
    text: str
    file: str
    font: Font
    glyph: Glyph


class Typesetter:
    """Lays out text in a game's fonts. A character that a font lacks comes from the first font
    that has it.
    """

    def __init__(self, find: Callable[[str], tuple[str, Font]], names: Callable[[], list[str]]) -> None:
        """`find` gives a font's full name and the font, and `names` lists all of the game's fonts."""
        self._find, self._names = find, names

    def missing_characters(self, text: str, font: str) -> str:
        """The characters of a text that neither a font of the game nor the bundled font has."""
        own = self._font(font)
        pieces = dict.fromkeys(piece for line in split_lines(text) for piece in split_pieces(line, False))
        chosen = (self._piece(piece, own, 16) for piece in pieces)
        bundled = default_fonts().bundled
        return "".join(piece.text for piece in chosen if not piece.file and not bundled.has(piece.text))

    def _font(self, name: str) -> tuple[str, Font]:
        """The name that a font's glyph textures start with, and the font."""
        return self._find(name) if name else ("", default_fonts().bundled)

    @cached_property
    def _fallbacks(self) -> list[tuple[str, Font]]:
        fonts = []
        for name in self._names():
            # Skip a damaged font here. It is reported where the game asks for it by name.
            with suppress(CellEngineError):
                fonts.append(self._find(name))
        return fonts

    def _piece(self, text: str, own: tuple[str, Font], size: int) -> _Piece:
        file, font = own
        if text.isspace():
            drawn = text if font.has(text) else " "
            return _Piece(text, file, font, font.glyph(drawn, size))
        if not font.has(text):
            fallback = next((fallback for fallback in self._fallbacks if fallback[1].has(text)), None)
            file, font = fallback or ("", default_fonts().choose(text))
        return _Piece(text, file, font, font.glyph(text, size))

    def layout(self, text: str, style: Style) -> TextLayout:
        if len(text) > limits.TEXT_LENGTH:
            cause = f"the text {show(text)} has over {limits.TEXT_LENGTH:,} characters, which is the limit"
            raise error(cause, "Draw only the part that is on screen.")
        own = self._font(style.font)
        known: dict[str, _Piece] = {}

        def look_up(texts: list[str]) -> list[_Piece]:
            for new in set(texts) - known.keys():
                known[new] = self._piece(new, own, style.size)
            return [known[each] for each in texts]

        lines = []
        for paragraph in split_lines(text):
            texts = split_pieces(paragraph, SHAPES)
            leftward = runs_leftward(texts)
            for line in _wrap(look_up(texts), style):
                lines.append(look_up(visual_order([piece.text for piece in line], leftward)))

        ascent, spacing = own[1].metrics(style.size)
        height = spacing * len(lines)
        baseline = ascent - (0, height // 2, ascent, height)[VALIGNS.index(style.valign)]
        textures, boxes, widest = [], [], 0
        for line in lines:
            *pens, width = _pens(line, style.size)
            start, widest = -(width * ALIGNS.index(style.align) // 2), max(widest, width)
            for (shown, file, _, glyph), pen in zip(line, pens, strict=True):
                if glyph.width > 0 and glyph.height > 0 and not shown.isspace():
                    textures.append(f"{file}#{glyph.part}")
                    boxes.append((start + pen + glyph.left, baseline + glyph.top, glyph.width, glyph.height))
            baseline += spacing
        return TextLayout(tuple(textures), np.array(boxes, np.int32).reshape(-1, 4), widest, height)


def _pens(line: list[_Piece], size: int) -> list[int]:
    """The x at which each piece starts, followed by the line's width."""
    pens = [0]
    for piece, following in zip(line, [*line[1:], None], strict=False):
        pen = pens[-1] + piece.glyph.advance
        # Kerning pairs are in reading order, so skip scripts that may run from right to left.
        if following and following.font is piece.font and max(piece.text + following.text) < "\u0590":
            pen += piece.font.kerning(piece.text, following.text, size)
        pens.append(pen)
    return pens


def _wrap(pieces: list[_Piece], style: Style) -> Iterator[list[_Piece]]:
    """Breaks at spaces, after hyphens and around ideographs, and inside a word only if it is too long."""
    start = chance = 0
    pens = _pens(pieces, style.size) if style.wrap > 0 else []
    for index, piece in enumerate(pieces if pens else ()):
        if _is_gap(piece):
            continue
        if index > start and _may_break(pieces[index - 1], piece):
            chance = index
        while index > start and pens[index] + piece.glyph.advance - pens[start] > style.wrap:
            end = following = chance if chance > start else index
            while end > start and _is_gap(pieces[end - 1]):
                end -= 1
            yield pieces[start:end]
            start = following
    yield pieces[start:]


def _is_gap(piece: _Piece) -> bool:
    return piece.text.isspace() and piece.text not in _NO_BREAK


def _may_break(before: _Piece, after: _Piece) -> bool:
    first, second = before.text[0], after.text[0]
    wide = "W" in map(unicodedata.east_asian_width, (first, second))
    return _is_gap(before) or (first == "-" and second.isalpha()) or (wide and second.isalnum())
