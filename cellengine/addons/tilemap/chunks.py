"""Encodes a layer's tiles as the text of `tile_chunk` cells.

Text is used because an array field would take memory for every entity slot in the world. A text takes four
bytes a slot, is shared by snapshots, and shows by its code whether it has changed.
"""

import re

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK, NUMBER
from cellengine.addons.tilemap.tiled.palette import Palette, source_name
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, error, show

_TILES = re.compile(rf"[0-9]{{1,10}}(?:,[0-9]{{1,10}}){{{CHUNK * CHUNK - 1}}}")
HANDS_OFF = "Change tiles through world.tiles only. If this is a save, it is damaged."


def count_chunks(tiles: int) -> int:
    return -(-tiles // CHUNK)


def write_chunk(tiles: NDArray[np.uint32]) -> str:
    return orjson.dumps(tiles.ravel().tolist())[1:-1].decode() if tiles.any() else ""


def write_chunks(tiles: NDArray[np.uint32]) -> list[str]:
    """The texts of all of a layer's chunks, row by row."""
    padded = np.pad(tiles, [(0, -side % CHUNK) for side in tiles.shape])
    rows, columns = (range(0, side, CHUNK) for side in padded.shape)
    return [write_chunk(padded[y : y + CHUNK, x : x + CHUNK]) for y in rows for x in columns]


def write_numbering(palette: Palette) -> str:
    """The map's tilesets and their tile numbers, as the JSON text for `tile_layer.tilesets`."""
    rows = zip(palette.keys, palette.tilesets, palette.firsts, palette.counts, strict=True)
    table = [
        (key, source_name(tileset), first, count, tileset.columns) for key, tileset, first, count in rows
    ]
    return orjson.dumps(table).decode()


class Numbering:
    """Translates saved tile numbers to today's, since the map's tilesets may have been changed
    or reordered.
    """

    def __init__(self, written: str, palette: Palette, file: str) -> None:
        self._file, self._table = file, _read_table(written)
        end = max((first + count for _, _, first, count, _ in self._table), default=1)
        self._now = np.full(end + 1, -1, np.int64)
        for key, source, first, count, columns in self._table:
            found = [each for each in (key, f"{key}@{source}") if each in palette.keys]
            if not found:
                continue
            index, ids = palette.keys.index(found[0]), np.arange(count)
            wide = palette.tilesets[index].columns
            kept = np.full(count, bool(columns) == bool(wide))
            if columns and wide:
                # Ids run along the rows of a sheet, so they move when it gets wider.
                kept, ids = ids % columns < wide, ids // columns * wide + ids % columns
            numbers = palette.firsts[index] + ids
            kept &= (ids < palette.counts[index]) & ~palette.unknown(numbers)
            self._now[first : first + count] = np.where(kept, numbers, -1)
        self._now[0] = 0

    def read_chunk(self, text: str) -> NDArray[np.uint32]:
        """The tiles as the map numbers them now, with their flips. Raises CellEngineError."""
        if not text:
            return np.zeros((CHUNK, CHUNK), np.uint32)
        if not _TILES.fullmatch(text) or (written := np.fromstring(text, np.int64, sep=",")).max() >= 2**32:
            raise error(f"{show(text)} is not a chunk of tiles", HANDS_OFF, field="tile_chunk.tiles")
        numbers = self._now.take(written & NUMBER, mode="clip")
        if numbers.min() < 0:
            raise self._lost(int(written[numbers.argmin()]) & NUMBER)
        return np.where(numbers, numbers | written & ~NUMBER, 0).astype(np.uint32).reshape(CHUNK, CHUNK)

    def _lost(self, number: int) -> CellEngineError:
        for key, _, first, count, _ in self._table:
            if first <= number < first + count:
                cause = (
                    f"the world holds tile {number - first} of tileset {show(key)}, which {self._file} lacks"
                )
                return error(cause, "Put it back into the map, under that name: a save needs its tiles.")
        return error(f"tile {number} is in none of the layer's tilesets", HANDS_OFF, field="tile_chunk.tiles")


def _read_table(written: str) -> list[tuple[str, str, int, int, int]]:
    try:
        table = list(map(tuple, orjson.loads(written)))
    except (orjson.JSONDecodeError, TypeError):
        table = [()]
    if len(table) > limits.MAP_TILESETS or not all(
        list(map(type, row)) == [str, str, int, int, int]
        and min(row[2:]) >= 0
        and max(row[2] + row[3], row[4]) <= limits.MAP_TILE_IDS
        for row in table
    ):
        raise error(f"{show(written)} is not a list of tilesets", HANDS_OFF, field="tile_layer.tilesets")
    return table
