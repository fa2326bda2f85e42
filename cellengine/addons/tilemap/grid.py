"""A tile layer's chunks, decoded into one array that is kept in step with them."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK
from cellengine.addons.tilemap.chunks import HANDS_OFF, Numbering, count_chunks, write_chunk, write_numbering
from cellengine.addons.tilemap.tiled.pictures import find_map
from cellengine.core import limits
from cellengine.core.errors import error
from cellengine.core.store.row import absent
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.draw.assets import BaseAssets

_HEADER = ("file", "tilesets", "left", "top", "width", "height")


class Grid:
    """A layer's tiles as one array, derived from its cells. Call `refresh` before reading. `revision` counts
    changes.

    `tiles` holds numbers with their flips, as the map gives them today, by row. `padded` is the same array
    extended to whole chunks, and `tilesets` is what `tile_layer.tilesets` holds for today's numbering.
    """

    def __init__(self, store: Store, assets: BaseAssets, entity: int) -> None:
        self.store, self.assets, self.entity = store, assets, entity
        self.revision = 0
        self._layers, self._chunks = store.table("tile_layer"), store.table("tile_chunk")
        self._fields = [self._layers.column(name) for name in _HEADER]
        self._column = self._chunks.column("tiles")
        self._header: list[Any] = []
        self._seen: tuple[Strings, bytes] | None = None

    def refresh(self) -> None:
        """Bring the array up to date with the cells. Raises CellEngineError if the layer is gone, or holds
        tiles that its map no longer has.
        """
        slot = self.store.allocator.slot(self.entity)
        if not self._layers.has_one(slot):
            raise absent(self._layers, self.entity)
        header = [column.read(slot) for column in self._fields]
        if header != self._header:
            self._start(header)
        if self._version != self._chunks.version:
            self._find_chunks()
        strings, codes = self.store.strings, self._column.data[self._slots]
        if self._seen == (strings, codes.tobytes()):
            return
        suspects = np.arange(len(codes))
        if self._seen and self._seen[0] is strings:
            suspects = (codes != np.frombuffer(self._seen[1], codes.dtype)).nonzero()[0]
        self._seen = None
        for index, code in zip(suspects.tolist(), codes[suspects].tolist(), strict=True):
            if (text := strings.texts[code]) != self._texts[index]:
                self._block(index)[:] = self._numbering.read_chunk(text)
                self._texts[index] = text
                self.revision += 1
        self._seen = strings, codes.tobytes()

    def _start(self, header: list[Any]) -> None:
        self._header = []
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
        self._header, self._version, self._seen = header, -1, None
        self.revision += 1

    def _find_chunks(self) -> None:
        store, slots = self.store, self._chunks.slots()
        slots = slots[store.hierarchy.nodes.has(slots)]
        slots = slots[store.hierarchy.parents.data[slots] == self.entity]
        indices = self._chunks.column("index").data[slots]
        order = indices.argsort()
        if not np.array_equal(indices[order], np.arange(len(self._texts))):
            raise error(f"tile layer {self.entity} does not have the chunks that its size needs", HANDS_OFF)
        self._slots, self._version = slots[order], self._chunks.version

    def _block(self, index: int) -> NDArray[np.uint32]:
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
        if not changed.any():
            return
        self.revision += 1
        touched = np.unique(rows[changed] // CHUNK * self._across + columns[changed] // CHUNK).tolist()
        if self._header[1] != self.tilesets:
            # The first change after the tilesets have changed renumbers the whole layer.
            touched = list(range(len(self._texts)))
            self._fields[1].write(store.allocator.slot(self.entity), self.tilesets)
            self._numbering = Numbering(self.tilesets, self.map.palette, self.file)
            self._header[1] = self.tilesets
        for index in touched:
            text = self._texts[index] = write_chunk(self._block(index))
            self._column.data[self._slots[index]] = store.strings.code(text)
        self._seen = store.strings, self._column.data[self._slots].tobytes()
        store.tidy()
