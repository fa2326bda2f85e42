"""A tile layer's chunks, decoded into one array that is kept in step with them."""

from collections import deque
from collections.abc import Callable
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK
from cellengine.addons.tilemap.chunks import HANDS_OFF, Numbering, count_chunks, write_chunk, write_numbering
from cellengine.addons.tilemap.layer_kernels import RECENT, LayerTiles
from cellengine.addons.tilemap.tiled.pictures import find_map
from cellengine.core import limits
from cellengine.core.errors import error
from cellengine.core.store.buffers import Slots
from cellengine.core.store.row import absent
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.core.store.write_reader import WriteReader
from cellengine.draw.assets import BaseAssets

HEADER = ("file", "tilesets", "left", "top", "width", "height")
_REMEMBERED = 4096
"""How many changes of chunks `changed_since` can go back."""


class Grid:
    """A layer's tiles as one array, derived from its cells. Call `refresh` before reading. `revision` counts
    changes.

    `tiles` holds numbers with their flips, as the map gives them today, by row. `padded` is the same array
    extended to whole chunks, and `tilesets` is what `tile_layer.tilesets` holds for today's numbering.
    """

    def __init__(
        self,
        store: Store,
        assets: BaseAssets,
        entity: int,
        written: Callable[[int, list[int]], None] = lambda entity, chunks: None,
    ) -> None:
        """`written` is told the layer and the indexes of its chunks, after tiles have been set in those."""
        self._written = written
        self.store, self.assets, self.entity = store, assets, entity
        self.revision = 0
        self._layers, self._chunks = store.table("tile_layer"), store.table("tile_chunk")
        self._fields = [self._layers.column(name) for name in HEADER]
        self._column = self._chunks.column("tiles")
        self._header: list[Any] = []
        self._readers = WriteReader(self._layers, HEADER), WriteReader(self._chunks, ["tiles"])
        self._writes: int | None = None
        """The sum of the readers' counts when the array was last up to date."""
        self._strings: Strings | None = None
        """The table that `_codes` are of. It is None while they cannot be trusted."""
        self._slots: Slots
        self._changed = deque[int](maxlen=_REMEMBERED)

    def refresh(self) -> None:
        """Bring the array up to date with the cells. Raises CellEngineError if the layer is gone, or holds
        tiles that its map no longer has.
        """
        headers, chunks = self._readers
        headers.refresh()
        chunks.refresh()
        if self._writes != (writes := headers.log.words[0] + chunks.log.words[0]):
            self._read_cells()
            self._writes = writes

    def changed_since(self, revision: int) -> set[int] | None:
        """The indexes of the chunks that have changed since a revision, or None if any may have."""
        count = self.revision - revision
        return set(islice(reversed(self._changed), count)) if count <= len(self._changed) else None

    def _read_cells(self) -> None:
        slot = self.store.allocator.slot(self.entity)
        if not self._layers.has_one(slot):
            raise absent(self._layers, self.entity)
        header = [column.read(slot) for column in self._fields]
        if header != self._header:
            self._start(header)
        if self._version != self._chunks.version:
            self._find_chunks()
        strings, codes, written = self.store.strings, self._column.readable, self._readers[1].look()
        if self._strings is not strings:
            suspects = list(range(len(self._slots)))
        elif written is None:
            suspects = (codes[self._slots] != self._codes).nonzero()[0].tolist()
        else:
            suspects = [self._indexes[slot] for slot in written.tolist() if slot in self._indexes]
        self._strings = None
        for index in suspects:
            self._codes[index] = code = codes.item(self._slots.item(index))
            if (text := strings.texts[code]) != self._texts[index]:
                self.block(index)[:] = self._numbering.read_chunk(text)
                self._note(index, text)
        self._strings = strings

    def _note(self, index: int, text: str) -> None:
        self._texts[index] = text
        self._changed.append(index)
        self.revision += 1

    def _start(self, header: list[Any]) -> None:
        self._header, self._strings = [], None
        self.file, written, self.left, self.top, self.width, self.height = header
        self._across, down = count_chunks(self.width), count_chunks(self.height)
        if self._across * down * CHUNK**2 > 4 * limits.MAP_TILES:
            raise error(
                f"a layer cannot be {self.width} x {self.height}", HANDS_OFF, field="tile_layer.width"
            )
        self.map = find_map(self.assets, self.file).map
        self.folder = self.assets.root_of(self.map.file)
        self._numbering = Numbering(written, self.map.palette, self.file)
        self.tilesets = write_numbering(self.map.palette)
        self.padded = np.zeros((down * CHUNK, self._across * CHUNK), np.uint32)
        self.tiles = self.padded[: self.height, : self.width]
        self._texts = [""] * (self._across * down)
        self._codes, self._saved = np.zeros(len(self._texts), np.uint32), 0
        unwritten, changes = np.zeros(len(self._texts), np.bool_), np.zeros(1 + RECENT, np.int64)
        self.arrays = LayerTiles(self.padded, tuple(header[2:]), self.map.palette.exists, unwritten, changes)
        self._header, self._version = header, -1
        self._changed.clear()
        self.revision += 1

    def _find_chunks(self) -> None:
        store, slots = self.store, self._chunks.slots()
        slots = slots[store.hierarchy.nodes.has(slots)]
        slots = slots[store.hierarchy.parents.readable[slots] == self.entity]
        indices = self._chunks.column("index").readable[slots]
        order = indices.argsort()
        if not np.array_equal(indices[order], np.arange(len(self._texts))):
            raise error(f"tile layer {self.entity} does not have the chunks that its size needs", HANDS_OFF)
        self._version = self._chunks.version
        if not (self._strings and np.array_equal(self._slots, slots[order])):
            self._slots, self._strings = slots[order], None
            self._indexes = dict(zip(self._slots.tolist(), range(len(order)), strict=True))

    def chunk(self, index: int) -> int:
        """The entity of a chunk."""
        return self.store.allocator.ids.item(self._slots.item(index))

    def block(self, index: int) -> NDArray[np.uint32]:
        row, column = divmod(index, self._across)
        return self.padded[row * CHUNK : (row + 1) * CHUNK, column * CHUNK : (column + 1) * CHUNK]

    def write(self, rows: NDArray[np.int64], columns: NDArray[np.int64], tiles: NDArray[np.uint32]) -> None:
        """Set tiles in the array, and rewrite the chunks that hold them. Call `refresh` first."""
        store = self.store
        if store.read_only:
            raise store.refusal()
        before = self.tiles[rows, columns]
        self.tiles[rows, columns] = tiles
        changed = before != self.tiles[rows, columns]
        if changed.any():
            self._write_chunks(
                np.unique(rows[changed] // CHUNK * self._across + columns[changed] // CHUNK).tolist()
            )

    def save_tiles(self) -> None:
        """Rewrite the chunks that `set_tile` has changed."""
        _, _, _, unwritten, changes = self.arrays
        if self._saved != (count := changes.item(0)):
            self._saved, touched = count, unwritten.nonzero()[0]
            unwritten[touched] = False
            self._write_chunks(touched.tolist())

    def _write_chunks(self, touched: list[int]) -> None:
        store, edited = self.store, touched
        if self._header[1] != self.tilesets:
            # The first change after the tilesets have changed renumbers the whole layer.
            touched = list(range(len(self._texts)))
            self._fields[1].write(store.allocator.slot(self.entity), self.tilesets)
            self._numbering = Numbering(self.tilesets, self.map.palette, self.file)
            self._header[1] = self.tilesets
        for index in touched:
            self._note(index, text := write_chunk(self.block(index)))
            self._codes[index], slot = store.strings.code(text), self._slots.item(index)
            self._column.put(slice(slot, slot + 1), self._codes[index])
        store.tidy()
        self._written(self.entity, edited)
