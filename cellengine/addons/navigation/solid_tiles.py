"""A grid's tiles: those of the text or the map, under the edits. A change costs by its tiles."""

import hashlib
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.navigation.editing import COST, EXPLORED, SIGHT, WALLS, Editing, assign
from cellengine.addons.navigation.legend import BaseTiles
from cellengine.addons.navigation.placement import GridPlace
from cellengine.addons.navigation.terrain import (
    BARRED,
    BORDER,
    CALLED,
    CHANGED,
    COSTS,
    JOURNALED,
    ONE_WAY,
    OPAQUE,
    OUTSIDE,
    SOLID,
    UNTIDY,
    Terrain,
)
from cellengine.addons.navigation.text import EDGES, read_edits, read_runs, with_edit, write_edits, write_runs

Tiles = NDArray[np.int64]
TEXTS = {"edits": WALLS, "opaque_edits": SIGHT, "cost_edits": COST, "explored": EXPLORED}
"""The fields of `tile_grid` that the grid writes, each with its bit of the counter CALLED."""
_JOURNAL = 64
"""More changes than this at once are found by comparing all the tiles."""
_SEGMENT = 70_000
"""How many tiles are hashed together. It is part of what a checksum is, which saves and replays hold."""
_BORDERS: tuple[Any, ...] = np.s_[:, 0], np.s_[:, -1], np.s_[0], np.s_[-1]


class SolidTiles:
    """The arrays of a `Terrain` and an `Editing`. `texts` has the TEXTS as they were last read or written."""

    def __init__(self, base: BaseTiles, first: tuple[int, int], open_edges: frozenset[str]) -> None:
        self.first, self.texts, self._closed = first, dict.fromkeys(TEXTS, ""), int(not open_edges)
        self.padded = padded = np.pad(base.walls, 1)
        self._solid = (padded == SOLID).view(np.uint8)
        marks = np.full(padded.shape, BARRED | BORDER, np.uint8)
        marks[1:-1, 1:-1] = self._solid[1:-1, 1:-1] * np.uint8(OPAQUE | BARRED)
        for edge, border in zip(EDGES, _BORDERS, strict=True):
            if edge not in open_edges:
                padded[border], marks[border] = OUTSIDE, OPAQUE | BARRED | BORDER
        self.base, self._marks, self._costs = padded.flatten(), marks.ravel(), np.zeros(padded.size)
        self._base_sight, self._base_costs = np.zeros(padded.size, np.uint8), np.zeros(padded.size)
        self._planes = {
            name: np.zeros(padded.size, np.float64 if name == "cost_edits" else np.uint8)
            for name in list(TEXTS)[1:]
        }
        self.counters, self._journal = np.zeros(6, np.int64), np.zeros(_JOURNAL, np.int64)
        self.editing: Editing
        self._words, self._flat, self._width = self.counters.data, padded.ravel(), padded.shape[1]
        self._idle: set[int] = set()
        """The edited tiles that are as in `base` anyway. The next `set_solid` drops their edits."""
        self._unwritten: list[int] | None = []
        """The tiles that have changed since `edits` was written, or None if any may have."""
        self._version, self._row_versions = 1, np.ones(len(padded), np.int64)
        self._shown, self._shown_at = bytearray(), 0
        self._holder: Callable[[], Any] = lambda: None
        self._copies: dict[str, tuple[int, NDArray[Any]]] = {}
        self._hashes: dict[int, int] = {}
        self._hashed: tuple[Any, int, int] = None, 0, 0

    def put(self, placement: GridPlace, wraps: tuple[int, int], layers: NDArray[np.int64]) -> None:
        """Make `editing`, for the grid at this place."""
        skin = placement.skin(len(self.padded) - 2, self._width - 2)
        where = placement.place, self.first, skin, self.counters, placement.square, wraps, self._closed
        terrain = Terrain(self.padded, *where, self._marks, self._costs, np.array(placement.layout))
        bases = self.base, self._base_sight, self._base_costs
        sight, costs, explored = self._planes.values()
        self.editing = Editing(terrain, self._solid, *bases, sight, costs, explored, self._journal, layers)

    def inner(self, plane: NDArray[Any]) -> NDArray[Any]:
        """A view by row and column of an array with an element for each tile, without the border."""
        return plane.reshape(self.padded.shape)[1:-1, 1:-1]

    def _touch(self, rows: Any) -> None:
        self._version += 1
        self._row_versions[rows] = self._version

    def _overwrite(self, plane: NDArray[Any], values: NDArray[Any], top: int = 0, left: int = 0) -> None:
        """Write a rectangle of a plane, and work out again the tiles at which it differs."""
        part = self.inner(plane)[top : top + len(values), left : left + values.shape[1]]
        if (differs := part != values).any():
            rows, columns = differs.nonzero()
            part[rows, columns] = values[rows, columns]
            tiles = (rows + (top + 1)) * self._width + columns + (left + 1)
            assign(self.editing, tiles, self._flat[tiles])

    def _read(self, edits: str) -> tuple[Tiles, NDArray[np.uint8]]:
        columns, rows, values = read_edits(edits)
        columns, rows = columns - self.first[0], rows - self.first[1]
        kept = (columns >= 0) & (columns < self._width - 2) & (rows >= 0) & (rows < len(self.padded) - 2)
        walls = np.where(values == ONE_WAY, ONE_WAY, values != 0).astype(np.uint8)
        return (rows[kept] + 1) * self._width + columns[kept] + 1, walls[kept]

    def _written(self, tiles: Tiles) -> str:
        rows, columns = np.divmod(tiles, self._width)
        return write_edits(columns + (self.first[0] - 1), rows + (self.first[1] - 1), self._flat[tiles])

    def load(self, name: str, text: str) -> None:
        """Replace one of the TEXTS. Raises CellEngineError, and changes nothing, if it is damaged."""
        if name == "edits":
            self._load_edits(text)
        else:
            (left, top, values), plane = read_runs(text, name), self._planes[name]
            whole, left, top = np.zeros_like(self.inner(plane)), left - self.first[0], top - self.first[1]
            values, part = values[max(-top, 0) :, max(-left, 0) :], whole[max(top, 0) :, max(left, 0) :]
            height, width = np.minimum(values.shape, part.shape)
            part[:height, :width] = values[:height, :width]
            self._overwrite(plane, whole)
        self.texts[name] = text

    def _load_edits(self, edits: str) -> None:
        (tiles, values), (old, _) = self._read(edits), self._read(self.texts["edits"])
        assign(self.editing, both := np.append(old, tiles), np.append(self.base[old], values))
        self._touch(both // self._width)
        tiles = np.unique(tiles)
        idle = self._flat[tiles] == self.base[tiles]
        self._idle = set(tiles[idle].tolist())
        self._words[UNTIDY] = edits != self._written(tiles[~idle])

    def drop_sight_and_cost_edits(self, top: int, left: int, shape: tuple[int, ...]) -> None:
        for name in ("opaque_edits", "cost_edits"):
            self._overwrite(self._planes[name], np.zeros(shape, self._planes[name].dtype), top, left)
        self._words[CALLED] |= SIGHT | COST

    def take_changes(self) -> int:
        """Note what the kernels have done. Returns the bits of the TEXTS that must be written again."""
        words, unwritten = self._words, self._unwritten
        called: int = words[CALLED]
        if called & WALLS:
            if words[UNTIDY] or words[JOURNALED] > _JOURNAL:
                self._unwritten = None
                self._idle.clear()
                self._touch(slice(None))
            else:
                for tile in self._journal.data[: words[JOURNALED]]:
                    self._touch(tile // self._width)
                    if unwritten is not None:
                        unwritten.append(tile)
                        self._unwritten = unwritten if len(unwritten) <= _JOURNAL else None
            words[JOURNALED] = words[UNTIDY] = 0
        words[CALLED] = 0
        return called

    def write(self, name: str) -> str:
        """Bring one of the TEXTS up to date with the changes that have been taken."""
        text = self.texts[name]
        if name != "edits":
            text = write_runs(self.inner(self._planes[name]), self.first)
        elif self._unwritten is None:
            text, self._unwritten = self._written((self._flat != self.base).nonzero()[0]), []
        else:
            while self._unwritten:
                tile = self._unwritten.pop()
                (row, column), wall = divmod(tile, self._width), self._flat.item(tile)
                edit = None if wall == self.base.item(tile) else wall
                text = with_edit(text, column - 1 + self.first[0], row - 1 + self.first[1], edit)
        self.texts[name] = text
        return text

    def rebase(self, top: int, left: int, base: BaseTiles) -> None:
        """Give a rectangle of tiles what the rows or layers now say. Edits stay as they are."""
        height, width = base.walls.shape
        before = self.inner(self.base)[top : top + height, left : left + width]
        for row, column in (divmod(at, width) for at in np.flatnonzero(base.walls != before).tolist()):
            tile = (top + 1 + row) * self._width + left + 1 + column
            edited = self._flat.item(tile) != self.base.item(tile) or tile in self._idle
            self.base[tile] = base.walls[row, column]
            if edited:
                self._idle.discard(tile)
                self._idle.update([tile] if self._flat[tile] == self.base[tile] else ())
                self._words[UNTIDY] = 1
            else:
                assign(self.editing, np.array([tile]), self.base[tile : tile + 1])
        self._touch(slice(top + 1, top + 1 + height))
        self._overwrite(self._base_sight, base.sight, top, left)
        if base.costs is not None:
            self._overwrite(self._base_costs, base.costs, top, left)

    def solid(self) -> NDArray[np.bool_]:
        """The tiles as a read-only array that never changes. Its memory is reused once nobody holds it."""
        inner = self._solid[1:-1, 1:-1]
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

    def copy_of(self, name: str) -> NDArray[Any]:
        """`TileGrid.opaque`, `costs` or `explored`. The read-only array is kept until a tile changes."""
        if name not in self._copies or self._copies[name][0] != self._words[CHANGED]:
            marks, costs = self.inner(self._marks), self.inner(self._costs)
            if name == "costs":
                values = np.where(marks & BARRED, np.inf, np.where(costs, costs, 1.0))
            else:
                values = (marks & OPAQUE if name == "opaque" else self.inner(self._planes[name])) != 0
            values.flags.writeable = False
            self._copies[name] = self._words[CHANGED], values
        return self._copies[name][1]

    def checksum(self) -> int:
        return self._walls_checksum() ^ int(self._words[COSTS]) & 2**48 - 1

    def _walls_checksum(self) -> int:
        """The hashes of all segments, combined. Each covers the grid's place, and its own number."""
        terrain, (place, version, checksum) = self.editing.terrain, self._hashed
        now = terrain.place if terrain.square else terrain.layout.tolist()
        if (place, version) == (now, self._version):
            return checksum
        head = repr((now, self.first, (len(self.padded) - 2, self._width - 2))).encode()
        rows = (self._row_versions > (version if place == now else 0)).nonzero()[0].tolist()
        spans = ((row * self._width // _SEGMENT, ((row + 1) * self._width - 1) // _SEGMENT) for row in rows)
        for number in {each for low, high in spans for each in range(low, high + 1)}:
            digest = hashlib.blake2b(head, digest_size=6, salt=number.to_bytes(8))
            digest.update(self._flat[number * _SEGMENT : (number + 1) * _SEGMENT].data)
            new = int.from_bytes(digest.digest())
            checksum, self._hashes[number] = checksum ^ self._hashes.get(number, 0) ^ new, new
        self._hashed = now, self._version, checksum
        return checksum
