"""Turns a paragraph into clusters: the pieces that are placed, coloured and revealed as one."""

import re
from collections.abc import Callable, Sequence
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


class GlyphCluster:
    """The glyphs of the characters from `start` on, from left to right. `advance` is in ems."""

    __slots__ = ("advance", "end", "font", "glyphs", "icon", "level", "start")

    def __init__(self, start: int, level: int, font: NamedFont, icon: str = "") -> None:
        self.start = self.end = start
        self.level, self.font, self.icon = level, font, icon
        self.advance = 0.0
        self.glyphs: list[Shaped] = []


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
    levels = bidi_levels(text)
    codes, starts, clusters = list(map(ord, text)), grapheme_starts(text), list[GlyphCluster]()
    keys: list[tuple[NamedFont, int, str, str]] = []
    script = ""
    for start, end in zip(starts, [*starts[1:], len(text)], strict=False):
        script = script_of(text[start]) or script
        _, named, icon = looks[start] if looks else _PLAIN
        font = choose(" " if icon else text[start:end], named)
        keys.append((font, levels[start] if levels else 0, script, icon))
    first = 0
    for (font, level, _, icon), run in groupby(keys):
        last = first + len(list(run))
        if icon:
            clusters += [GlyphCluster(start, level, font, icon) for start in starts[first:last]]
        else:
            end = starts[last] if last < len(starts) else len(text)
            clusters += _clusters(font[1].shape(codes, starts[first], end, bool(level % 2)), level, font)
        first = last
    column = 0
    for cluster, following in zip(
        clusters, [*(each.start for each in clusters[1:]), len(text)], strict=False
    ):
        cluster.end = following
        columns = _TAB - column % _TAB if paragraph[cluster.start] == "\t" else 1
        cluster.advance *= columns
        column += columns
    return clusters


def _clusters(glyphs: list[Shaped], level: int, font: NamedFont) -> list[GlyphCluster]:
    clusters: list[GlyphCluster] = []
    for glyph in glyphs:
        if not clusters or clusters[-1].start != glyph.at:
            clusters.append(GlyphCluster(glyph.at, level, font))
        clusters[-1].glyphs.append(glyph)
        clusters[-1].advance += glyph.advance
    return clusters[::-1] if level % 2 else clusters
