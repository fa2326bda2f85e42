"""Which tiles are solid: those of the text or the map, under the edits. A change costs by its tiles."""

import hashlib
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.navigation.terrain import CALLED, JOURNALED, OUTSIDE, UNTIDY, Terrain, assign
from cellengine.addons.navigation.text import read_edits, with_edit, write_edits

Tiles = NDArray[np.int64]
_JOURNAL = 64
"""More changes than this at once are found by comparing all the tiles."""
_SEGMENT = 70_000
"""How many tiles are hashed together. It is part of what a checksum is, which saves and replays hold."""


class SolidTiles:
    """The arrays of a `Terrain` and an `Editing`. `edits` is the text that they agree with."""

    def __init__(self, base: NDArray[Any], first: tuple[int, int]) -> None:
        self.first, self.edits = first, ""
        self.padded = np.pad(base.astype(np.uint8), 1, constant_values=OUTSIDE)
        self.base = self.padded.flatten()
        self.counters, self.journal = np.zeros(4, np.int64), np.zeros(_JOURNAL, np.int64)
        self._words, self._flat, self._width = self.counters.data, self.padded.ravel(), self.padded.shape[1]
        self._idle: set[int] = set()
        """The edited tiles that are as in `base` anyway. The next `set_solid` drops their edits."""
        self._version, self._row_versions = 1, np.ones(len(self.padded), np.int64)
        self._shown, self._shown_at = bytearray(), 0
        self._holder: Callable[[], Any] = lambda: None
        self._hashes: dict[int, int] = {}
        self._hashed: tuple[Any, int, int] = None, 0, 0

    def _touch(self, rows: Any) -> None:
        self._version += 1
        self._row_versions[rows] = self._version

    def _read(self, edits: str) -> tuple[Tiles, NDArray[np.uint8]]:
        columns, rows, values = read_edits(edits)
        columns, rows = columns - self.first[0], rows - self.first[1]
        kept = (columns >= 0) & (columns < self._width - 2) & (rows >= 0) & (rows < len(self.padded) - 2)
        return (rows[kept] + 1) * self._width + columns[kept] + 1, (values[kept] != 0).astype(np.uint8)

    def _written(self, tiles: Tiles) -> str:
        rows, columns = np.divmod(tiles, self._width)
        return write_edits(columns + (self.first[0] - 1), rows + (self.first[1] - 1), self._flat[tiles])

    def load_edits(self, edits: str) -> None:
        """Replace the edits. Raises CellEngineError, and changes nothing, if the text is damaged."""
        (tiles, values), (old, _) = self._read(edits), self._read(self.edits)
        assign(self.padded, self.counters, both := np.append(old, tiles), np.append(self.base[old], values))
        self._touch(both // self._width)
        tiles = np.unique(tiles)
        idle = self._flat[tiles] == self.base[tiles]
        self.edits, self._idle = edits, set(tiles[idle].tolist())
        self._words[UNTIDY] = edits != self._written(tiles[~idle])

    def save_edits(self) -> bool:
        """Bring `edits` up to date with what `set_solid` has done. Returns whether it has been called."""
        words = self._words
        if not words[CALLED]:
            return False
        if words[UNTIDY] or words[JOURNALED] > _JOURNAL:
            self.edits = self._written((self._flat != self.base).nonzero()[0])
            self._idle.clear()
            self._touch(slice(None))
        else:
            for tile in self.journal[: words[JOURNALED]].tolist():
                (row, column), solid = divmod(tile, self._width), self._flat.item(tile)
                edit = None if solid == self.base.item(tile) else solid
                self.edits = with_edit(self.edits, column - 1 + self.first[0], row - 1 + self.first[1], edit)
                self._touch(row)
        words[CALLED] = words[JOURNALED] = words[UNTIDY] = 0
        return True

    def rebase(self, top: int, left: int, solid: NDArray[np.uint8]) -> None:
        """Give a rectangle of tiles what the layers now say. Those with an edit stay as they are."""
        height, width = solid.shape
        before = self.base.reshape(self.padded.shape)[top + 1 : top + 1 + height, left + 1 : left + 1 + width]
        for row, column in zip(*(each.tolist() for each in (solid != before).nonzero()), strict=True):
            tile = (top + 1 + row) * self._width + left + 1 + column
            edited = self._flat.item(tile) != self.base.item(tile)
            self.base[tile] ^= 1
            if edited or tile in self._idle:
                self._idle ^= {tile}
                self._words[UNTIDY] = 1
            else:
                assign(self.padded, self.counters, np.array([tile]), self.base[tile : tile + 1])
        self._touch(slice(top + 1, top + 1 + height))

    def solid(self) -> NDArray[np.bool_]:
        """The tiles as a read-only array that never changes. Its memory is reused once nobody holds it."""
        inner = self.padded[1:-1, 1:-1]
        if self._shown_at != self._version:
            if not self._shown_at or self._holder() is not None:
                self._shown, self._holder = bytearray(inner.tobytes()), lambda: None
            else:
                rows = (self._row_versions[1:-1] > self._shown_at).nonzero()[0]
                np.frombuffer(self._shown, np.uint8).reshape(inner.shape)[rows] = inner[rows]
            self._shown_at = self._version
        if (flat := self._holder()) is None:
            # Every view of this array has it as its base.
            flat = np.frombuffer(memoryview(self._shown).toreadonly(), np.bool_)
            self._holder = weakref.ref(flat)
        solid: NDArray[np.bool_] = flat.reshape(inner.shape)
        return solid

    def checksum(self, terrain: Terrain) -> int:
        """The hashes of all segments, combined. Each covers the grid's place, and its own number."""
        place, version, checksum = self._hashed
        if (place, version) == (terrain.place, self._version):
            return checksum
        head = repr((terrain.place, self.first, (len(self.padded) - 2, self._width - 2))).encode()
        rows = (self._row_versions > (version if place == terrain.place else 0)).nonzero()[0].tolist()
        spans = ((row * self._width // _SEGMENT, ((row + 1) * self._width - 1) // _SEGMENT) for row in rows)
        for number in {each for low, high in spans for each in range(low, high + 1)}:
            digest = hashlib.blake2b(head, digest_size=6, salt=number.to_bytes(8))
            digest.update(self._flat[number * _SEGMENT : (number + 1) * _SEGMENT].data)
            new = int.from_bytes(digest.digest())
            checksum, self._hashes[number] = checksum ^ self._hashes.get(number, 0) ^ new, new
        self._hashed = terrain.place, self._version, checksum
        return checksum
