"""The paths of FollowPaths, as segments, and the point at a distance along each."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from cellengine.math import atan2, hypot

from ._easing import Floats
from ._rows import Rows, blocks
from .motion_rules import read_points


class Polylines:
    """The segments of every path in use, in one sorted array, so that one search serves all followers.

    Each path is stored as two lines, open and closed. A segment's key is a complex number: its line's number,
    and its starting distance. Nothing is summed across lines, so no result depends on the order in which
    paths were added.
    """

    def __init__(self) -> None:
        self.names: Sequence[str] = ()
        self._texts: list[str] = []
        self._by_code: Rows = np.empty(0, np.intp)
        self.lengths: Floats = np.empty(0)
        self._keys: Any = np.empty(0, np.complex128)
        self._segments: Floats = np.empty((6, 0))
        self._lists: dict[tuple[str, bool], tuple[list[float], list[list[float]]]] = {}

    def as_lists(self, text: str, closed: bool) -> tuple[list[float], list[list[float]]] | None:
        """A line's starting distances and its segments. None until `numbers` has met its path."""
        if (text, closed) not in self._lists and text in self._texts:
            segments = self._segments[:, self._keys.real == 2 * self._texts.index(text) + closed]
            self._lists[text, closed] = segments[0].tolist(), segments.T.tolist()
        return self._lists.get((text, closed))

    def renumber(self, names: Sequence[str], codes: Any) -> None:
        """Switch to a new string table. The paths of `codes` are kept, and the rest dropped."""
        code_of = {names[code]: code for code in np.unique(codes).tolist()}
        kept = np.array([text in code_of for text in self._texts], np.bool_).repeat(2)
        self.names, self._texts = names, [text for text in self._texts if text in code_of]
        self._by_code, self._lists = np.full(len(names), -1), {}
        self._by_code[[code_of[text] for text in self._texts]] = 2 * np.arange(len(self._texts))
        lines = self._keys.real.astype(np.intp)
        self._keys.real = (kept.cumsum() - 1)[lines]
        self._keys, self._segments = self._keys[kept[lines]], self._segments.compress(kept[lines], 1)
        self.lengths = self.lengths[kept]

    def numbers(self, codes: Any) -> Rows:
        """The number of the open line for each path's text code. Its closed line is the next number."""
        if (short := len(self.names) - len(self._by_code)) > 0:
            self._by_code = np.append(self._by_code, np.full(short, -1))
        numbers: Rows = self._by_code.take(codes)
        if (numbers < 0).any():
            self._learn(np.unique(codes[numbers < 0]))
            numbers = self._by_code.take(codes)
        return numbers

    def _learn(self, codes: Any) -> None:
        first, keys, segments = len(self.lengths), [self._keys], [self._segments]
        lengths: list[float] = []
        for code in codes.tolist():
            points = read_points(self.names[code])
            for line in (points, np.concatenate([points, points[:1]])):
                line = line[np.append(True, (line[1:] != line[:-1]).any(axis=1))]
                steps = line[1:] - line[:-1] if len(line) > 1 else np.zeros((1, 2))
                sizes = hypot(*steps.T)
                starts = np.append(0, sizes.cumsum())[: len(line)]
                # The last point is a segment of its own, which makes the end exact.
                each = np.minimum(np.arange(len(line)), len(steps) - 1)
                ways = (steps / np.where(sizes > 0, sizes, 1)[:, None])[each].T
                keys.append(first + len(lengths) + 1j * starts)
                segments.append(np.vstack([starts, *line.T, *ways, atan2(ways[1], ways[0])]))
                lengths.append(starts[-1])
        self._texts += [self.names[code] for code in codes.tolist()]
        self._by_code[codes] = first + 2 * np.arange(len(codes))
        self._keys, self._segments = np.concatenate(keys), np.hstack(segments)
        self.lengths = np.append(self.lengths, lengths)

    def at(self, lines: Rows, distances: Floats) -> tuple[Floats, Floats, Floats]:
        """The x, y and heading at a distance along each line."""
        x, y, heading = (np.empty(len(lines)) for _ in range(3))
        for block in blocks(len(lines)):
            wanted = lines[block].astype(np.complex128)
            wanted.imag = distances[block]
            found = self._keys.searchsorted(wanted, "right") - 1
            start, from_x, from_y, way_x, way_y, heading[block] = (row.take(found) for row in self._segments)
            along = distances[block] - start
            x[block], y[block] = from_x + way_x * along, from_y + way_y * along
        return x, y, heading
