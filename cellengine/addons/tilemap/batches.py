"""A tile layer as sprites, which are rebuilt only where its tiles change."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK, NUMBER
from cellengine.addons.tilemap.footprints import Ground, tile_footprint
from cellengine.addons.tilemap.grid import Grid
from cellengine.addons.tilemap.layout import STAGGER_X, STAGGER_Y
from cellengine.addons.tilemap.pictures import Floats, Picture, fit, table
from cellengine.addons.tilemap.space import from_pixels, middles
from cellengine.addons.tilemap.tiled.palette import FLAGS
from cellengine.draw import StaticSprites, View
from cellengine.draw.arguments import TextColumn
from cellengine.draw.scratch import sealed

BAND = 2**15
"""How many tiles go in one static batch. A large layer has several, so that those off screen cost nothing."""

_KEPT_ROWS = 8 * BAND


class TileBatch:
    """Some tiles in the order in which they are drawn. `columns` are arguments for a draw list."""

    def __init__(self, pictures: list[Picture], codes: NDArray[Any], columns: dict[str, Any]) -> None:
        self.columns = {
            name: sealed(np.ascontiguousarray(each, np.float32)) for name, each in columns.items()
        }
        self._codes = sealed(codes.astype(np.uint32))
        self.footprints: NDArray[np.float32] | None = None
        self._names = [each.frames[0] for each in pictures]
        self._animated = {code: each for code, each in enumerate(pictures) if len(each.frames) > 1}
        self._statics: dict[tuple[Any, ...], StaticSprites] = {}

    def texture(self, milliseconds: int) -> TextColumn:
        names = self._names.copy()
        for code, picture in self._animated.items():
            names[code] = picture.frame(milliseconds)
        return TextColumn(self._codes, names)

    def static(self, milliseconds: int, color: tuple[int, ...]) -> StaticSprites:
        """The tiles as StaticSprites, cached for each combination of colour and animation frames."""
        key = (color, *(picture.frame(milliseconds) for picture in self._animated.values()))
        if key not in self._statics:
            if len(self._statics) >= min(_KEPT_ROWS // len(self._codes), 64):
                self._statics.clear()
            columns: dict[str, Any] = self.columns
            self._statics[key] = StaticSprites(**columns, texture=self.texture(milliseconds), color=color)
        return self._statics[key]


class LayerBatches:
    """One layer's batches, valid while its map, its bounds, its `matrix` and `sorts` stay the same.

    Positions are those of the middles of the tiles, relative to the layer's own position.
    """

    def __init__(
        self, grid: Grid, view: View, matrix: Floats, sorts: bool, picture: Callable[[int], Picture]
    ) -> None:
        self._grid, self._matrix, self._sorts, self._picture = grid, matrix, sorts, picture
        self._view, self._footprints = view, dict[int, Ground | None]()
        rows, columns = np.divmod(_drawing_order(grid), max(grid.width, 1))
        self._rows, self._columns = rows.astype(np.int32), columns.astype(np.int32)
        step = max(len(rows), 1) if sorts else BAND
        self._bands = [slice(start, start + step) for start in range(0, len(rows), step)]
        self._tiles = np.zeros(len(rows), np.uint32)
        self._batches: list[list[TileBatch]] = [[] for _ in self._bands]
        self._revision = -1
        self._crossed = np.zeros((len(self._bands), grid.padded.size // CHUNK**2), np.bool_)
        """For each band, the chunks that it has tiles of."""
        for crossed, band in zip(self._crossed, self._bands, strict=True):
            crossed[rows[band] // CHUNK * (grid.padded.shape[1] // CHUNK) + columns[band] // CHUNK] = True

    def __iter__(self) -> Iterator[TileBatch]:
        if self._revision != self._grid.revision:
            chunks = self._grid.changed_since(self._revision)
            suspects = self._crossed if chunks is None else self._crossed[:, list(chunks)]
            for index in np.flatnonzero(suspects.any(1)).tolist():
                band = self._bands[index]
                tiles = self._grid.tiles[rows := self._rows[band], columns := self._columns[band]]
                if not np.array_equal(tiles, self._tiles[band]):
                    self._batches[index], self._tiles[band] = self._build(tiles, rows, columns), tiles
            self._revision = self._grid.revision
        return (batch for batches in self._batches for batch in batches)

    def _build(self, tiles: NDArray[np.uint32], rows: NDArray[Any], columns: NDArray[Any]) -> list[TileBatch]:
        grid, used = self._grid, tiles.nonzero()[0]
        if not len(used):
            return []
        kinds, codes = np.unique(tiles[used], return_inverse=True)
        pictures = [self._picture(kind & NUMBER) for kind in kinds.tolist()]
        box, cell = table(pictures, "layer_size"), np.array(grid.map.tile_size, np.float64)
        foot = np.array(grid.map.layout.foot)
        flips = kinds[:, None] & np.array(FLAGS, np.uint32) != 0
        shapes = fit(pictures, np.arange(len(kinds)), foot - box * (0, 1), box, flips)
        shapes["matrix"] = self._matrix @ shapes["matrix"]
        pixels, foot = middles(grid.map, columns[used] + grid.left, rows[used] + grid.top), foot[:, None]
        # On an isometric grid of odd size, every other row would be between pixels, and blurred.
        x, y = self._matrix @ from_pixels(self._view, np.floor(pixels + foot + 0.5) - foot)
        parts = [np.ones(len(codes), np.bool_)]
        turned = np.where(flips[:, 2:3], box[:, ::-1], box)
        apart = grid.map.layout.orientation == "orthogonal" and not (turned > cell).any()
        if apart and not (self._sorts or table(pictures, "offset").any()):
            # No tiles overlap, so their order is free. Batch the animated ones apart, so that the rest are
            # uploaded once.
            animated = np.array([len(each.frames) > 1 for each in pictures])[codes]
            parts = [~animated, animated]
        batches = []
        for part in filter(np.any, parts):
            own, renumbered = np.unique(codes[part], return_inverse=True) if len(parts) > 1 else (None, codes)
            shown = pictures if own is None else [pictures[code] for code in own.tolist()]
            chosen = codes[part]
            shaped = {name: each.astype(np.float32).take(chosen, 0) for name, each in shapes.items()}
            batches.append(TileBatch(shown, renumbered, {"x": x[part], "y": y[part], **shaped}))
        if self._sorts and grid.store.table("footprint").cell.is_new:
            batches[0].footprints = self._footprints_of(kinds, codes)
        return batches

    def _footprints_of(self, kinds: NDArray[np.uint32], codes: NDArray[Any]) -> NDArray[np.float32] | None:
        for kind in {*kinds.tolist()} - self._footprints.keys():
            self._footprints[kind] = tile_footprint(self._grid.map, self._view, kind, None, {})
        if not any(found := [self._footprints[kind] for kind in kinds.tolist()]):
            return None
        from cellengine.draw.footprints import following

        boxes = np.array([each or [np.nan] * 5 for each in found])
        return following(self._view, boxes, self._matrix[None]).astype(np.float32).take(codes, 0)


def _drawing_order(grid: Grid) -> NDArray[np.int64]:
    """The layer's places, numbered row by row, from back to front."""
    if grid.map.isometric:
        rows, columns = np.ogrid[: grid.height, : grid.width]
        return np.argsort((rows + columns) * grid.width + columns, None)
    order = np.arange(grid.tiles.size).reshape(grid.tiles.shape)
    axis, odd, _ = grid.map.layout.stagger
    if axis == STAGGER_Y:
        return order.ravel()
    if axis == STAGGER_X:
        lower = np.arange(grid.left, grid.left + grid.width) & 1 == odd
        return order[:, lower.argsort(kind="stable")].ravel()
    across, down = grid.map.render_order.split("-")
    return order[:: 1 if down == "down" else -1, :: 1 if across == "right" else -1].ravel()
