"""Translates string codes between tables, with Python work per distinct text rather than per entity."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.json_value import freeze
from cellengine.core.store.buffers import grown
from cellengine.core.store.column import Column
from cellengine.core.store.strings import Strings

_SPARE = 256 * 1024
_OVERHEAD = 128


class Recoding:
    """A cache from a table's string codes to the numbers that a function gives for their texts."""

    def __init__(self) -> None:
        self._tables: tuple[object, object] = None, None
        self._known: NDArray[np.int64] = np.zeros(0, np.int64)
        """For each code, its number plus one, or 0 if that is not known yet."""

    def of(
        self, codes: NDArray[Any], strings: Strings, target: object, number: Callable[[str], int]
    ) -> NDArray[np.int64]:
        """Translate codes. The cache is cleared when `strings` or `target` becomes a different object."""
        if self._tables[0] is not strings or self._tables[1] is not target:
            self._tables, self._known = (strings, target), self._known[:0]
        if len(self._known) < len(strings.texts):
            self._known = grown(self._known, 2 * len(strings.texts), len(self._known))
        found = self._known.take(codes)
        if not found.all():
            for code in np.unique(codes[found == 0]).tolist():
                self._known[code] = 1 + number(strings.texts[code])
            found = self._known.take(codes)
        numbers: NDArray[np.int64] = found - 1
        return numbers


class Texts:
    """The texts that a server replicates, encoded as UTF-8 once for all clients.

    Text number i is `blob[bounds[i] : bounds[i + 1]]`, and number 0 is empty. The store's own codes cannot be
    used, because they change when it is compacted or restored.
    """

    def __init__(self) -> None:
        self.blob: NDArray[np.uint8] = np.zeros(1024, np.uint8)
        self.bounds: NDArray[np.int64] = np.zeros(64, np.int64)
        self._numbers = {b"": 0}
        self._recode = Recoding()
        self._budget = _SPARE

    def _number(self, data: bytes) -> int:
        if (number := self._numbers.get(data)) is None:
            number = self._numbers[data] = len(self._numbers)
            start = int(self.bounds[number])
            if number + 2 > len(self.bounds):
                self.bounds = grown(self.bounds, 2 * len(self.bounds), number + 1)
            if start + len(data) > len(self.blob):
                self.blob = grown(self.blob, 2 * (start + len(data)), start)
            self.blob[start : start + len(data)] = np.frombuffer(data, np.uint8)
            self.bounds[number + 1] = start + len(data)
        return number

    def numbers(self, column: Column, stored: NDArray[Any], present: NDArray[np.bool_]) -> NDArray[np.int64]:
        """The number of each text in the rows that are `present`, and 0 in the others."""
        if column.field.type == "json":
            numbers: NDArray[np.int64] = np.zeros(stored.shape, np.int64)
            numbers[present, 0] = [self._number(freeze(value).text) for value in stored[present, 0]]
            return numbers
        codes, strings = stored * present[:, None], column.store.strings
        return self._recode.of(codes, strings, self._numbers, lambda text: self._number(text.encode()))

    def blank(self, column: Column) -> int:
        """The number of the placeholder for a text that is too long to send."""
        return self._number(b"null" if column.field.type == "json" else b"")

    def sizes(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        return self.bounds.take(numbers + 1) - self.bounds.take(numbers)

    def _weight(self) -> int:
        return int(self.bounds[len(self._numbers)]) + _OVERHEAD * len(self._numbers)

    def tidy(self, values: NDArray[np.int64], lanes: NDArray[np.int64]) -> None:
        """Drop unused texts once they outweigh the used ones, and renumber these `lanes` of `values`."""
        if self._weight() <= self._budget:
            return
        texts = list(self._numbers)
        places = [(values[lane], values[lane].nonzero()[0]) for lane in lanes]  # Unused pages stay unwritten.
        held = np.concatenate([lane[slots] for lane, slots in places])
        self._numbers = {b"": 0}
        renumbered = np.zeros(len(texts), np.int64)
        for old in np.unique(held).tolist():
            renumbered[old] = self._number(texts[old])
        for lane, slots in places:
            lane[slots] = renumbered[lane[slots]]
        self._budget = 2 * self._weight() + _SPARE + 8 * (held.size + values.shape[1])
