"""Unicode's rules for graphemes, line breaks, scripts and direction, as libraries give them.

uniseg is slow to import and to run, so it is asked only where the answer is not plain, and each is kept.
"""

import functools
import re
import unicodedata
from collections.abc import Sequence

import uharfbuzz as hb

FIRST_MARK, _FIRST_LEFTWARD = "\u0300", "\u0590"
_TURNING = frozenset(("R", "AL", "AN", "RLE", "RLO", "RLI", "FSI"))
_LEVEL = re.compile(r"Level\(\s*(\d+)")
_CONTEXT = 4
_REMEMBERED = 8192
_ALONE, _PREFIX = "a", "\N{ARABIC NUMBER SIGN}"
_JOINED = re.compile(f"{_ALONE}?(?:{_PREFIX}{_ALONE}|[^{_ALONE}]){{1,32}}")
"""Stand-ins that may join. uniseg takes cubic time on a run of marks, so a longer grapheme is cut, as in
Unicode's stream-safe format.
"""


def grapheme_starts(text: str) -> Sequence[int]:
    """Where each letter begins, as a reader counts letters: with its accents, or a whole emoji."""
    if max(text, default="") < FIRST_MARK:
        return range(len(text))
    kinds, starts, at = "".join(map(_grapheme_stand_in, text)), list[int](), 0
    while found := _JOINED.search(kinds, at):
        first, inner = found.start(), _graphemes_in(found[0])
        goes_on = len(inner) > 1 and len(found[0]) >= 32
        starts += (*range(at, first), *(first + each for each in inner[: -1 if goes_on else None]))
        at = first + inner[-1] if goes_on else found.end()
    return [*starts, *range(at, len(text))]


@functools.lru_cache(_REMEMBERED)
def _graphemes_in(text: str) -> list[int]:
    from uniseg.graphemecluster import grapheme_cluster_boundaries

    return list(grapheme_cluster_boundaries(text))[:-1]


_first_of_kind = {("OTHER", "NONE", False): _ALONE, ("PREPEND", "NONE", False): _PREFIX}


@functools.lru_cache(_REMEMBERED)
def _grapheme_stand_in(character: str) -> str:
    """One character for all that join alike."""
    from uniseg.derived import indic_conjunct_break
    from uniseg.emoji import extended_pictographic
    from uniseg.graphemecluster import grapheme_cluster_break

    kind = grapheme_cluster_break(character).name, indic_conjunct_break(character).name
    return _first_of_kind.setdefault((*kind, extended_pictographic(character)), character)


def may_break(text: str, at: int) -> bool:
    """Whether a line may start at this index of a paragraph."""
    first = at
    while first > max(at - 64, 0) and text[first - 1] == " ":  # What precedes spaces can forbid a break.
        first -= 1
    first = max(first - _CONTEXT, 0)
    return _breaks_at("".join(map(_stand_in, text[first : at + 2])), at - first)


@functools.lru_cache(_REMEMBERED)
def _breaks_at(text: str, at: int) -> bool:
    from uniseg.linebreak import line_break_boundaries

    return at in line_break_boundaries(text)


@functools.lru_cache(_REMEMBERED)
def _stand_in(character: str) -> str:
    """One letter for all that break alike, so that few questions differ."""
    from uniseg.linebreak import line_break

    kinds = {"AL": "a", "ID": "\u4e00", "NU": "0"}
    return kinds.get(line_break(character).name, character) if character.isalnum() else character


@functools.lru_cache(_REMEMBERED)
def script_of(character: str) -> str:
    """Its script's tag, or "" for what many share, such as a space or a digit."""
    buffer = hb.Buffer()
    buffer.add_codepoints([ord(character)])
    buffer.guess_segment_properties()
    return buffer.script or ""


def bidi_levels(text: str) -> list[int] | None:
    """Each character's embedding level. Odd ones run leftward. None if none does."""
    if max(text, default="") < _FIRST_LEFTWARD or _TURNING.isdisjoint(map(unicodedata.bidirectional, text)):
        return None
    from bidi import get_display

    # python-bidi gives its levels only as text, with one for each byte of UTF-8.
    report = str(get_display(text, debug=True))
    found = [int(level) for level in _LEVEL.findall(report, report.rindex("levels: ["))]
    firsts = (at for at, byte in enumerate(text.encode()) if byte & 0xC0 != 0x80)
    return [found[at] for at in firsts]


def visual_order(levels: Sequence[int]) -> list[int]:
    """The indices of a line's pieces from left to right, given their embedding levels."""
    order = list(range(len(levels)))
    for lowest in range(max(levels, default=0), 0, -1):
        start = 0
        for end, level in enumerate([*levels, 0]):
            if level < lowest:
                order[start:end] = order[start:end][::-1]
                start = end + 1
    return order
