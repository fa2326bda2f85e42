"""Lays text out as glyphs on whole pixels."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show
from cellengine.draw.text.font import default_fonts
from cellengine.draw.text.markup import Look, parse_markup
from cellengine.draw.text.segments import FIRST_MARK, grapheme_starts, may_break, visual_order
from cellengine.draw.text.shaping import GlyphCluster, NamedFont, drawable, shape_paragraph
from cellengine.draw.text.style import ALIGNS, ICON_COLOR, VALIGNS, Caret, Style, TextLayout

_NO_BREAK = "\N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{FIGURE SPACE}"
_SLACK = 1e-4
"""What a sum of advances may be over a whole pixel, and still count as that pixel."""
_ICON_DESCENT = 0.15


class _Line(NamedTuple):
    """`placed` has its clusters from left to right, each with its x. Their indices count from `offset`."""

    placed: list[tuple[GlyphCluster, float]]
    left: int
    width: float
    baseline: int
    offset: int
    end: int
    """The index at which its text ends."""


class Typesetter:
    """Lays out text in a game's fonts. A letter that a font lacks comes from the first font that has it."""

    def __init__(
        self,
        find: Callable[[str], NamedFont],
        names: Callable[[], list[str]],
        measure: Callable[[str], tuple[int, int]],
    ) -> None:
        """`find` gives a font by its name, `names` lists the game's fonts, and `measure` sizes a picture."""
        self._find, self._names, self._measure = find, names, measure

    def missing_characters(self, text: str, font: str) -> str:
        """The characters of a text that neither a font of the game nor the bundled font has."""
        text, own, bundled = drawable(text), self._font(font), default_fonts().bundled
        starts = [*grapheme_starts(text), len(text)]
        letters = dict.fromkeys(text[start:end] for start, end in pairwise(starts))
        unknown = (each for each in letters if not (each.isspace() or self._choose(own, each, "")[0]))
        return "".join(each for each in unknown if not bundled.has(each))

    def layout(self, text: str, style: Style) -> TextLayout:
        """Raises CellEngineError if the text is too long, or a font, an icon or a colour is wrong."""
        has_tags = "[" in _within_limit(text) and style.markup
        text, looks = parse_markup(text) if has_tags else (text, None)
        if not has_tags and (label := self._label(text, style)):
            return label
        lines, height = self._lines(text, looks, style)
        density, size, scale = _sizes(style)
        textures: list[str] = []
        boxes: list[int] = []
        owners: list[int] = []
        for line in lines:
            baseline = _whole(line.baseline * density)
            for cluster, x in line.placed:
                pen, (file, font), at = (line.left + x) * density, cluster.font, line.offset + cluster.start
                if cluster.icon:
                    top = baseline + _whole(scale * _ICON_DESCENT) - size
                    textures.append(cluster.icon)
                    boxes += _whole(pen), top, max(_whole(cluster.advance * scale), 1), size
                    owners.append(at)
                for _, number, advance, across, down in cluster.glyphs:
                    part, left, top, width, tall = font.glyph(number, size)
                    if width and not text[at].isspace():
                        textures.append(f"{file}#{part}")
                        left += _whole(pen + across * scale)
                        boxes += left, top + baseline + _whole(down * scale), width, tall
                        owners.append(at)
                    pen += advance * scale
        colors = None
        if looks and any(look.color or look.icon for look in looks):
            chosen = (looks[at].color or (ICON_COLOR if looks[at].icon else (0, 0, 0, 0)) for at in owners)
            colors = np.array(list(chosen), np.uint8).reshape(-1, 4)
        order = (np.array(owners, np.float32) + 0.5) / max(len(text), 1)
        widest = math.ceil(max(line.width for line in lines) - _SLACK)
        placed = np.array(boxes, np.int32).reshape(-1, 4)
        return TextLayout(tuple(textures), placed, widest, height, density, colors, order)

    def _label(self, text: str, style: Style) -> TextLayout | None:
        """The quick way for one line of Latin letters in its own font, such as a score. None for the rest."""
        file, font = self._font(style.font)
        if not (text.isprintable() and "" < max(text, default="") < FIRST_MARK and all(map(font.has, text))):
            return None
        shaped = font.shape(list(map(ord, text)), 0, len(text), False)
        *pens, widest = accumulate([glyph[2] * style.size for glyph in shaped], initial=0.0)
        if 0 < style.wrap < widest:
            return None
        (ascent, height), (density, size, scale) = font.metrics(style.size), _sizes(style)
        start, baseline = _left(widest, style), _whole(_first_baseline(ascent, height, style) * density)
        textures, boxes, order, floor = [], list[int](), [], math.floor
        for (at, number, _, across, down), pen in zip(shaped, pens, strict=True):
            part, left, top, width, tall = font.glyph(number, size)
            if width and text[at] != " ":
                textures.append(f"{file}#{part}")
                left += floor((start + pen) * density + across * scale + 0.5)
                boxes += left, top + baseline + floor(down * scale + 0.5), width, tall
                order.append((at + 0.5) / len(text))
        placed, widest = np.array(boxes, np.int32).reshape(-1, 4), math.ceil(widest - _SLACK)
        return TextLayout(tuple(textures), placed, widest, height, density, None, np.array(order, np.float32))

    def carets(self, text: str, style: Style) -> list[Caret]:
        """The places between the letters of a text without markup, and at its ends, in reading order."""
        lines, _ = self._lines(_within_limit(text), None, style)
        ascent, spacing = self._font(style.font)[1].metrics(style.size)
        found: dict[int, Caret] = {}
        for line in lines:
            top, last = line.baseline - ascent, 0.0
            for cluster, x in sorted(line.placed, key=lambda each: each[0].start):
                edges = x, x + cluster.advance * style.size
                first, last = edges[::-1] if cluster.level % 2 else edges
                at = line.offset + cluster.start
                found[at] = Caret(at, line.left + first, top, spacing, last - first)
            # Spaces at which a line was broken are not placed, and take no room.
            start = max((line.offset + cluster.start + 1 for cluster, _ in line.placed), default=line.offset)
            for at in range(start, line.end + 1):
                found[at] = Caret(at, line.left + last, top, spacing)
        return [found[at] for at in (*grapheme_starts(text), len(text)) if at in found]

    def _lines(self, text: str, looks: Sequence[Look] | None, style: Style) -> tuple[list[_Line], int]:
        """The lines, and their whole height."""
        own = self._font(style.font)
        choose, rows, offset = partial(self._choose, own), [], 0
        # A break at the very end starts an empty line, as it does in an editor.
        ended = (text + ".").splitlines(keepends=True)
        ended[-1] = ended[-1][:-1]
        for whole in ended:
            paragraph = "".join(whole.splitlines())
            own_looks = looks[offset : offset + len(paragraph)] if looks else None
            clusters = shape_paragraph(paragraph, own_looks, choose)
            for cluster in clusters if looks else ():
                if cluster.icon:
                    across, down = self._measure(cluster.icon)
                    cluster.advance = across / down
            for row, end in _wrap(paragraph, clusters, style.wrap / style.size):
                rows.append((row, offset, offset + end))
            offset += len(whole)
        ascent, spacing = own[1].metrics(style.size)
        height, lines = spacing * len(rows), []
        baseline = _first_baseline(ascent, height, style)
        for row, offset, end in rows:
            if any(levels := [cluster.level for cluster in row]):
                row = [row[at] for at in visual_order(levels)]
            *pens, width = accumulate([cluster.advance * style.size for cluster in row], initial=0.0)
            left = _left(width, style)
            lines.append(_Line(list(zip(row, pens, strict=True)), left, width, baseline, offset, end))
            baseline += spacing
        return lines, height

    def _font(self, name: str) -> NamedFont:
        return self._find(name) if name else ("", default_fonts().bundled)

    @cached_property
    def _fallbacks(self) -> list[NamedFont]:
        fonts = []
        for name in self._names():
            # Skip a damaged font here. It is reported where the game asks for it by name.
            with suppress(CellEngineError):
                fonts.append(self._find(name))
        return fonts

    def _choose(self, own: NamedFont, letter: str, named: str) -> NamedFont:
        own = self._find(named) if named else own
        if own[1].has(letter) or letter.isspace():
            return own
        fallback = next((each for each in self._fallbacks if each[1].has(letter)), None)
        return fallback or ("", default_fonts().choose(letter))


def _within_limit(text: str) -> str:
    if len(text) > limits.TEXT_LENGTH:
        cause = f"the text {show(text)} has over {limits.TEXT_LENGTH:,} characters, which is the limit"
        raise error(cause, "Draw only the part that is on screen.")
    return text


def _sizes(style: Style) -> tuple[float, int, float]:
    """The density that glyphs can be drawn at, the size of their pictures, and the real pixels to the em."""
    density = min(style.density, limits.FONT_SIZE / style.size)
    return density, max(round(style.size * density), 1), style.size * density


def _first_baseline(ascent: int, height: int, style: Style) -> int:
    return ascent - (0, height // 2, ascent, height)[VALIGNS.index(style.valign)]


def _left(width: float, style: Style) -> int:
    return -(math.ceil(width - _SLACK) * ALIGNS.index(style.align) // 2)


def _whole(value: float) -> int:
    return math.floor(value + 0.5)


def _wrap(
    paragraph: str, clusters: list[GlyphCluster], room: float
) -> Iterator[tuple[list[GlyphCluster], int]]:
    """Each line, and the index at which the next starts. A word is broken only if it is too long alone."""

    def is_gap(index: int) -> bool:
        character = paragraph[clusters[index].start]
        return character.isspace() and character not in _NO_BREAK

    start, text = 0, drawable(paragraph)
    pens = list(accumulate([cluster.advance for cluster in clusters], initial=0.0)) if room else []
    for index in range(len(pens) - 1):
        while index > start and pens[index + 1] - pens[start] > room + 1e-9 and not is_gap(index):
            chances = (at for at in range(index, start, -1) if may_break(text, clusters[at].start))
            end = following = next(chances, index)
            while end > start and is_gap(end - 1):
                end -= 1
            yield clusters[start:end], clusters[following].start
            start = following
    yield clusters[start:], len(paragraph)
