"""Draws the headline rows as an SVG chart: how many times as fast as each peer we are, win or lose."""

import math
from collections.abc import Iterable, Iterator
from html import escape

from benchmarks.harness import Row

HEADLINES = (
    ("flocking, 400 birds", ("the C loop",)),
    ("survivors, 10,000 enemies and 500 shots", ("the C loop",)),
    ("wolves and sheep, 1,500 at first", ("the C loop",)),
    ("forest fire, 250,000 squares", ("the C loop",)),
    ("flocking in random order", ("Mesa",)),
    ("Schelling's segregation in random order", ("Mesa",)),
    ("wolves and sheep in random order", ("Mesa",)),
    ("move and bounce, 100,000 entities", ("esper", "microecs", "bitECS", "EnTT")),
    ("bounce, a random half matching, 100,000 entities", ("EnTT",)),
    ("seven mixed systems, 100,000 entities", ("bitECS", "EnTT")),
    ("twenty systems, 100 entities", ("esper", "EnTT")),
    ("one spawn, 100,000 entities", ("esper",)),
    ("one field read and written, 100,000 entities", ("esper",)),
)
_WIDTH, _LINE, _TOP = 920, 20, 56
_PEER, _PARITY, _DECADE = 370, 600, 85
"""Where the peers' names start, where a ratio of 1 lies, and the pixels for each factor of ten."""
_AHEAD, _BEHIND, _INK = "#1a7f64", "#c4501b", "#1f2328"


def _text(x: float, y: float, words: str, anchor: str = "start", weight: str = "normal") -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}" font-weight="{weight}"'
    return f'<text {place} fill="{_INK}">{escape(words)}</text>'


def _bar(y: int, peer: str, ratio: float) -> Iterator[str]:
    end, times = _PARITY + _DECADE * math.log10(ratio), max(ratio, 1 / ratio)
    box = f'x="{min(end, _PARITY):.1f}" y="{y - 11}" width="{abs(end - _PARITY):.1f}" height="14"'
    figure = f"{times:.0f}" if times >= 10 else f"{times:.1f}"
    yield _text(_PEER, y, peer)
    yield f'<rect {box} fill="{_AHEAD if ratio >= 1 else _BEHIND}"/>'
    if ratio >= 1:
        yield _text(end + 6, y, f"{figure}x faster")
    else:
        yield _text(end - 6, y, f"{figure}x slower", "end")


def chart(rows: Iterable[Row]) -> str:
    """Raises ValueError if a headline row was not measured."""
    ratios = {(row.name, row.peer_name): row.peer / row.ours for row in rows if row.peer and row.ours}
    marks, y = [], _TOP
    for name, peers in HEADLINES:
        y += 8
        marks.append(_text(16, y + _LINE, name[0].upper() + name[1:]))
        for peer in peers:
            if (name, peer) not in ratios:
                raise ValueError(f'the chart needs "{name}" beside {peer}, which this run did not measure')
            y += _LINE
            marks += _bar(y, peer, ratios[name, peer])
    height = y + _LINE
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" width="{_WIDTH}" height="{height}"'
            f' viewBox="0 0 {_WIDTH} {height}" font-family="sans-serif" font-size="13">',
            '<rect width="100%" height="100%" rx="6" fill="#fff"/>',
            _text(16, 28, "cellengine beside each peer", weight="bold"),
            _text(16, 47, "The ratio of median times in one run, on one thread. The scale is logarithmic."),
            *marks,
            "</svg>\n",
        ]
    )
