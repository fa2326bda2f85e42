"""Caches laid-out texts, so that unchanged texts need no per-text Python work in a frame."""

import threading
from collections.abc import Callable, Sequence
from itertools import filterfalse, repeat
from operator import itemgetter
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.text.style import Style, TextLayout, checked_style

SPARE_WEIGHT = 250_000
"""The limit on cached texts that nothing shows. A text weighs its length plus `_OVERHEAD`."""

_OVERHEAD = 24
# A long batch is joined from parts of this many texts, so that one change redoes only its own part.
_PART = 512
# A snapping camera rounds each glyph separately. This nudge makes all of them round an exact half the same
# way.
_TIE_BREAK = 1 / 1024
GLYPH = np.dtype(
    [
        ("texture", np.uint32),
        *((name, np.float32) for name in ("anchor_x", "anchor_y", "width", "height", "order")),
        ("color", np.uint8, 4),
    ]
)
"""A glyph of a laid-out text. See `TextLayout`. A width and height of 0 are the texture's own."""

Key = tuple[Any, ...]
"""A text, and then the fields of its `Style`."""
Fields = tuple[tuple[Any, ...], ...]
"""For each part of a `Key`: one value for all texts, or one for each."""


class _LaidOutText(NamedTuple):
    glyphs: bytes
    size: tuple[int, int]


@dataclass(frozen=True, eq=False, repr=False)
class GlyphBatch:
    """The glyphs of several texts, concatenated. Its texts stay cached for as long as it is referenced."""

    keys: list[Key]
    lengths: NDArray[np.intp]
    """How many glyphs each text has."""
    names: list[str]
    """What `texture` indexes."""
    glyphs: NDArray[Any]
    columns: dict[str, NDArray[Any]]
    """The fields of `GLYPH`. The size and the colour are left out where all of them are 0."""
    parts: Sequence["GlyphBatch"] = ()
    """The smaller batches that a long batch was joined from. They hold its keys."""


class TextCache:
    """Keeps the layout of every text in a referenced `GlyphBatch`, and of the most recent other texts."""

    def __init__(self, lay_out: Callable[[str, Style], TextLayout]) -> None:
        self._lay_out = lay_out
        self._lock = threading.Lock()
        self._batches = WeakValueDictionary[tuple[int, Fields], GlyphBatch]()
        self._texts: dict[Key, _LaidOutText] = {}
        self._room = SPARE_WEIGHT
        self._names: list[str] = []
        self._numbers: dict[str, int] = {}
        self._free: list[int] = []

    def size(self, text: str, style: Style) -> tuple[int, int]:
        key = (text, *style)
        with self._lock:
            if key not in self._texts:
                self._add([key])
            found = self._texts[key] = self._texts.pop(key)
            self._sweep()
            return found.size

    def batch(self, count: int, fields: Fields) -> GlyphBatch:
        with self._lock:
            try:
                return self._batch(count, fields)
            finally:
                self._sweep()

    def _batch(self, count: int, fields: Fields) -> GlyphBatch:
        if (batch := self._batches.get((count, fields))) is None:
            make = self._from_parts if count > _PART else self._from_texts
            batch = self._batches[count, fields] = make(count, fields)
        return batch

    def _from_parts(self, count: int, fields: Fields) -> GlyphBatch:
        parts = []
        for start in range(0, count, _PART):
            own = tuple(each[start : start + _PART] if len(each) > 1 else each for each in fields)
            parts.append(self._batch(min(_PART, count - start), own))
        lengths = np.concatenate([part.lengths for part in parts])
        glyphs = np.concatenate([part.glyphs for part in parts])
        return GlyphBatch([], lengths, self._names, glyphs, _columns(glyphs), parts)

    def _from_texts(self, count: int, fields: Fields) -> GlyphBatch:
        keys = list(zip(*(each if len(each) > 1 else repeat(each[0], count) for each in fields), strict=True))
        if new := list(dict.fromkeys(filterfalse(self._texts.__contains__, keys))):
            self._add(new)
        pieces = list(map(itemgetter(0), map(self._texts.__getitem__, keys)))
        lengths = np.fromiter(map(len, pieces), np.intp, count) // GLYPH.itemsize
        glyphs = np.frombuffer(b"".join(pieces), GLYPH)
        return GlyphBatch(keys, lengths, self._names, glyphs, _columns(glyphs))

    def _add(self, keys: list[Key]) -> None:
        """New texts are packed together, as numpy's calls would cost more than laying out a short one."""
        styles = {fields: checked_style(*fields) for fields in dict.fromkeys(key[1:] for key in keys)}
        layouts = [self._lay_out(key[0], styles[key[1:]]) for key in keys]
        names = [name for layout in layouts for name in layout.textures]
        numbers = {name: self._number(name) for name in dict.fromkeys(names)}
        glyphs, boxes = np.zeros(len(names), GLYPH), np.concatenate([layout.boxes for layout in layouts])
        glyphs["texture"] = list(map(numbers.__getitem__, names))
        # All of a text's glyphs share its position, so that they sort and rotate together. Anchors give their
        # offsets.
        glyphs["anchor_x"], glyphs["anchor_y"] = ((-_TIE_BREAK - boxes[:, :2]) / boxes[:, 2:]).T
        glyphs["order"] = np.concatenate([layout.order for layout in layouts])
        end = 0
        for key, layout in zip(keys, layouts, strict=True):
            own = glyphs[end : (end := end + len(layout.textures))]
            if layout.colors is not None:
                own["color"] = layout.colors
            if layout.colors is not None or layout.density != 1:  # An icon is not drawn at its own size.
                own["width"], own["height"] = layout.boxes[:, 2:].T / layout.density
            self._room -= _weight(key)
            self._texts[key] = _LaidOutText(own.tobytes(), (layout.width, layout.height))

    def _number(self, name: str) -> int:
        if name not in self._numbers:
            if not self._free:
                self._free.append(len(self._names))
                self._names.append("")
            self._numbers[name] = number = self._free.pop()
            self._names[number] = name
        return self._numbers[name]

    def _sweep(self) -> None:
        """Evict old texts that nothing shows. It runs only once enough has been added, which amortises its
        cost.
        """
        if self._room >= 0:
            return
        shown = set[Key]().union(*(batch.keys for batch in self._batches.values()))
        spare = 0
        for key in [*filterfalse(shown.__contains__, reversed(self._texts))]:
            if (spare := spare + _weight(key)) > SPARE_WEIGHT:
                del self._texts[key]
        self._room = max(SPARE_WEIGHT, sum(map(_weight, shown)))
        unused = np.ones(len(self._names), np.bool_)
        unused[np.frombuffer(b"".join(map(itemgetter(0), self._texts.values())), GLYPH)["texture"]] = False
        self._free = np.flatnonzero(unused).tolist()
        self._numbers = {name: number for name, number in self._numbers.items() if not unused[number]}


def _columns(glyphs: NDArray[Any]) -> dict[str, NDArray[Any]]:
    names = ["texture", "anchor_x", "anchor_y", "order"]
    if glyphs["width"].any():
        names += ["width", "height", *["color"] * bool(glyphs["color"].any())]
    columns = {name: glyphs[name].copy() for name in names}
    for column in columns.values():
        column.flags.writeable = False
    return columns


def _weight(key: Key) -> int:
    return len(key[0]) + _OVERHEAD
