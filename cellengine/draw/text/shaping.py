"""Turns a paragraph into clusters: the pieces that are placed, coloured and revealed as one."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import groupby

from cellengine.draw.text.font import Font, Shaped
from cellengine.draw.text.markup import Look
from cellengine.draw.text.segments import bidi_levels, grapheme_starts, script_of

NamedFont = tuple[str, Font]
"""The name that a font's glyph textures start with, and the font."""
_CONTROL = re.compile("[\x00-\x08\x0a-\x1f\x7f-\x9f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TAB = 4
_PLAIN = Look()
_Kind = tuple[NamedFont, int, str, str]
"""What is the same throughout a run: the font, the embedding level, the script and the icon."""


class GlyphCluster:
    """The glyphs of the characters from `start` on, from left to right. `advance` is in ems."""

    __slots__ = ("advance", "font", "glyphs", "icon", "level", "start")

    def __init__(
        self, start: int, level: int, font: NamedFont, glyphs: list[Shaped], advance: float, icon: str = ""
    ) -> None:
        self.start, self.level, self.font = start, level, font
        self.glyphs, self.advance, self.icon = glyphs, advance, icon


def drawable(paragraph: str) -> str:
    """The same number of characters, with a tab as a space and other controls as nothing visible."""
    if paragraph.isprintable():
        return paragraph
    return _SURROGATE.sub("\ufffd", _CONTROL.sub("\N{WORD JOINER}", paragraph)).replace("\t", " ")


def shape_paragraph(
    paragraph: str, looks: Sequence[Look] | None, choose: Callable[[str, str], NamedFont]
) -> list[GlyphCluster]:
    """The clusters in reading order.

    `choose` gives the font for a grapheme, given the one that its markup names. An icon's advance is left 0.
    """
    text = drawable(paragraph)
    codes, clusters = list(map(ord, text)), list[GlyphCluster]()
    for (font, level, _, icon), starts, end in _runs(text, looks, choose):
        if icon:
            clusters += [GlyphCluster(start, level, font, [], 0.0, icon) for start in starts]
        else:
            clusters += _clusters(font[1].shape(codes, starts[0], end, bool(level % 2)), level, font)
    column = 0
    for cluster in clusters if "\t" in paragraph else ():
        columns = _TAB - column % _TAB if paragraph[cluster.start] == "\t" else 1
        cluster.advance *= columns
        column += columns
    return clusters


def _runs(
    text: str, looks: Sequence[Look] | None, choose: Callable[[str, str], NamedFont]
) -> Iterator[tuple[_Kind, Sequence[int], int]]:
    """The stretches that are shaped as one, each with its graphemes' starts and its end."""
    levels, starts = bidi_levels(text), grapheme_starts(text)
    if text and len(starts) == len(text) and not levels and len(set(looks or [_PLAIN])) == 1:
        # Most texts are one run, which their distinct letters show.
        (_, named, icon), letters = looks[0] if looks else _PLAIN, set(text)
        fonts = {choose(letter, named) for letter in letters}
        if not icon and len(fonts) == 1 and len(set(map(script_of, letters)) - {""}) <= 1:
            yield (fonts.pop(), 0, "", ""), starts, len(text)
            return
    kinds: list[_Kind] = []
    script, first = next(filter(None, map(script_of, text)), ""), 0
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        script = script_of(text[start]) or script
        _, named, icon = looks[start] if looks else _PLAIN
        font = choose(" " if icon else text[start:end], named)
        kinds.append((font, levels[start] if levels else 0, script, icon))
    for kind, run in groupby(kinds):
        last = first + len(list(run))
        yield kind, starts[first:last], starts[last] if last < len(starts) else len(text)
        first = last


def _clusters(glyphs: list[Shaped], level: int, font: NamedFont) -> list[GlyphCluster]:
    clusters: list[GlyphCluster] = []
    start = -1
    for glyph in glyphs:
        if glyph[0] != start:
            start = glyph[0]
            clusters.append(GlyphCluster(start, level, font, [glyph], glyph[2]))
        else:
            clusters[-1].glyphs.append(glyph)
            clusters[-1].advance += glyph[2]
    return clusters[::-1] if level % 2 else clusters
