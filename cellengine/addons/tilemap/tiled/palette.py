"""The tilesets of one map, and the numbers that it gives their tiles."""

import bisect
import os
import re
from collections import Counter
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap.tiled.tileset import Tile, Tileset
from cellengine.core.errors import Problem
from cellengine.core.parsing.names import normal

FLIP_X, FLIP_Y, FLIP_DIAGONAL, ROTATE_120 = 2**31, 2**30, 2**29, 2**28
FLIPS = FLIP_X | FLIP_Y | FLIP_DIAGONAL
FLAGS = FLIP_X, FLIP_Y, FLIP_DIAGONAL, ROTATE_120
"""On a hexagonal map, the diagonal flip turns a tile by 60 degrees. The last counts only there."""

_NAME = re.compile(r"(.*)/([0-9]{1,9})(?:,([0-9]{1,9}))?", re.DOTALL)


class Palette:
    """A map's tilesets. Tile `n` of `tilesets[i]` has the number `firsts[i] + n`, up to where the next
    tileset starts.
    """

    def __init__(self, firsts: Sequence[int], tilesets: Sequence[Tileset]) -> None:
        self.firsts, self.tilesets = list(firsts), list(tilesets)
        starts = [*firsts[1:], 2**32] if firsts else []
        self.counts = [min(t.count, end - at) for t, at, end in zip(tilesets, firsts, starts, strict=True)]
        self.end = firsts[-1] + self.counts[-1] if firsts else 1

    @cached_property
    def keys(self) -> list[str]:
        """Each tileset's name in saves and in the names of pictures, which does not depend on their order.

        Tilesets of the same name all get longer ones, so that a new one never takes an old one's key.
        """
        keys = [normal(tileset.name) for tileset in self.tilesets]
        for attempt in (source_name, _source_path, None):
            uses = Counter(keys)
            for index, tileset in enumerate(self.tilesets):
                if uses[keys[index]] > 1:
                    keys[index] = f"{normal(tileset.name)}@{attempt(tileset) if attempt else index}"
        return keys

    @cached_property
    def exists(self) -> NDArray[np.bool_]:
        """For each number up to and including `end`, whether it is 0 or a tile's that can be drawn."""
        exists = np.zeros(self.end + 1, np.bool_)
        exists[0] = True
        for first, count, tileset in zip(self.firsts, self.counts, self.tilesets, strict=True):
            if tileset.image:
                exists[first : first + count] = True
            exists[[first + n for n, tile in tileset.tiles.items() if tile.region and n < count]] = True
            exists[[first + n for n, tile in tileset.tiles.items() if tile.fault and n < count]] = False
        return exists

    def unknown(self, numbers: NDArray[np.integer]) -> NDArray[np.bool_]:
        return ~self.exists.take(numbers, mode="clip") | (numbers < 0)

    def fault(self, number: int) -> Problem | None:
        """If a number is unknown because its tileset or tile is broken, that problem. Otherwise None."""
        if not self.firsts or number < self.firsts[0]:
            return None
        index, local = self.locate(number)
        return self.tilesets[index].fault_of(local)

    def locate(self, number: int) -> tuple[int, int]:
        """For the number of an existing tile, its tileset's index in `tilesets` and its id in
        that tileset.
        """
        index = bisect.bisect_right(self.firsts, number) - 1
        return index, number - self.firsts[index]

    def name(self, index: int, local: int) -> str:
        """A tile's name. It uses the column and row, which unlike the id stay the same when the sheet gets
        wider.
        """
        columns = self.tilesets[index].columns
        return f"{self.keys[index]}/{f'{local % columns},{local // columns}' if columns else local}"

    def named(self, name: str) -> tuple[int, int] | None:
        """Like `locate`, for a name with an id, `terrain/12`, or with a column and a row, `terrain/4,1`."""
        match = _NAME.fullmatch(normal(name))
        if not match or match[1] not in self.keys:
            return None
        index, local = self.keys.index(match[1]), int(match[2])
        tileset = self.tilesets[index]
        if match[3]:
            local = int(match[3]) * tileset.columns + local if local < tileset.columns else -1
        return (index, local) if tileset.region(local) else None

    @cached_property
    def described(self) -> dict[int, Tile]:
        """The tiles that have an entry of their own in their tileset, such as a class or properties, by
        number.
        """
        return {
            first + local: tile
            for first, count, tileset in zip(self.firsts, self.counts, self.tilesets, strict=True)
            for local, tile in sorted(tileset.tiles.items())
            if local < count and self.exists[first + local]
        }

    @cached_property
    def classes(self) -> dict[str, list[int]]:
        """The numbers of the tiles of each class."""
        classes: dict[str, list[int]] = {}
        for number, tile in self.described.items():
            if tile.kind:
                classes.setdefault(tile.kind, []).append(number)
        return classes


def source_name(tileset: Tileset) -> str:
    return normal((tileset.image.path if tileset.image else tileset.file).name)


def _source_path(tileset: Tileset) -> str:
    source = tileset.image.path if tileset.image else tileset.file
    return normal(f"{os.path.basename(os.path.abspath(source.parent))}:{source.name}")
