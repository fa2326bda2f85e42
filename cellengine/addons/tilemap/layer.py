"""The tiles of one layer, as systems read and change them."""

import copy
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.tilemap import NUMBER, layer_kernels
from cellengine.addons.tilemap.grid import Grid
from cellengine.addons.tilemap.layout import LayerPlace
from cellengine.addons.tilemap.space import tile_axes
from cellengine.addons.tilemap.tiled.palette import FLIP_DIAGONAL, FLIP_X, FLIP_Y, ROTATE_120, Palette
from cellengine.addons.tilemap.watch import PLACING, ChangeDetector
from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.services import SavedByReference
from cellengine.core.world.world import BaseWorld
from cellengine.draw.arguments import FAR, array, common_shape, shaped
from cellengine.draw.plugin import view_of


class TileLayer(SavedByReference):
    """One tile layer of a map, from `World.tiles`. It stays current, `restore` included, so it can be kept.

    Coordinates are Tiled's column and row. Each method takes one pair and returns one result, or takes arrays
    that broadcast and returns an array. A tile is its number in the map, and 0 is none. A wrong argument
    raises CellEngineError, as does any call once the layer is gone.
    """

    def __init__(self, world: BaseWorld, grid: Grid) -> None:
        self.world = world
        """Internal: the world that has the layer."""
        self.grid = grid
        """Internal: the tiles as they were last read. See `current_grid`."""
        self.entity = grid.entity
        """The entity with the layer's `tile_layer` cell."""
        self._placed: tuple[Any, ChangeDetector, LayerPlace] | None = None
        self._tables: dict[tuple[str, str | None, str], NDArray[Any]] = {}

    def saved_as(self) -> tuple[str, int]:
        """Internal: see `SavedByReference`."""
        return "$tiles", self.entity

    def current_grid(self) -> Grid:
        """Internal: the layer's tiles as one array, brought up to date."""
        self.grid.refresh()
        return self.grid

    def __repr__(self) -> str:
        try:
            grid = self.current_grid()
        except CellEngineError:
            return f"<TileLayer {self.entity}: gone or damaged>"
        return f"<TileLayer {self.entity} of {grid.file}: {grid.width} x {grid.height}>"

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The first column, the first row, and how many there are of each."""
        grid = self.current_grid()
        return grid.left, grid.top, grid.width, grid.height

    def coordinates(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """The x and y of every place, each as [row, column], to ask about the whole layer at once."""
        left, top, width, height = self.bounds
        y, x = np.mgrid[top : top + height, left : left + width]
        return x, y

    def tile(self, name: str) -> int:
        """The number of the tile that has this class, or that is written as "tileset/id".

        Raises CellEngineError unless there is exactly one.
        """
        return tile_named(self.current_grid().map.palette, self.grid.file, name)

    def get(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The tile at each place. Outside the bounds there is none."""
        return self._with_flips(x, y) & NUMBER

    def flips(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any, Any]:
        """Whether the tile is flipped left to right, top to bottom, and, before those, diagonally.

        On a hexagonal map, the third turns the tile clockwise by 60 degrees instead, after the others.
        """
        tiles = self._with_flips(x, y)
        return tiles & FLIP_X != 0, tiles & FLIP_Y != 0, tiles & FLIP_DIAGONAL != 0

    def rotated_120(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether the tile of a hexagonal map is turned clockwise by 120 degrees, after its `flips`."""
        return self._with_flips(x, y) & ROTATE_120 != 0

    def class_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The class that Tiled gives the tile, or ""."""
        return self._look_up(self.get(x, y), None, "")

    def property_at(self, x: ArrayLike, y: ArrayLike, name: str, default: Any = None) -> Any:
        """A custom property of the tile, or `default`. A default of the same type gives a typed array."""
        return self._look_up(self.get(x, y), name, default)

    def set(
        self,
        x: ArrayLike,
        y: ArrayLike,
        tile: ArrayLike,
        *,
        flip_x: ArrayLike = False,
        flip_y: ArrayLike = False,
        flip_diagonal: ArrayLike = False,
        rotate_120: ArrayLike = False,
    ) -> None:
        """Put tiles at places, at once. `tile` is numbers, or one name as `tile` takes it.

        Each 16 x 16 chunk that changes is encoded again, so change many places in one call. Raises
        CellEngineError, and changes nothing, for a place outside the bounds or a tile that the map lacks.
        """
        grid = self.current_grid()
        tile = self.tile(tile) if isinstance(tile, str) else tile
        if (
            type(x) is type(y) is type(tile) is int
            and type(flip_x) is type(flip_y) is type(flip_diagonal) is type(rotate_120) is bool
        ):
            flipped = (
                flip_x * FLIP_X | flip_y * FLIP_Y | flip_diagonal * FLIP_DIAGONAL | rotate_120 * ROTATE_120
            )
            plain = abs(x) | abs(y) | abs(tile) < FAR and not grid.store.read_only
            if plain and layer_kernels.set_tile(grid.arrays, x, y, tile, flipped):
                return grid.save_tiles()
        numbers = _whole(tile, "tile", "Give 0 for no tile.")
        if (unknown := grid.map.palette.unknown(numbers)).any():
            if fault := grid.map.palette.fault(int(numbers[unknown].flat[0])):
                raise CellEngineError(fault)
            cause = f"{grid.file} has no tile with the number {numbers[unknown].flat[0]}"
            raise error(cause, "Take numbers from get() or tile().")
        flips = [np.asarray(each, np.bool_) for each in (flip_x, flip_y, flip_diagonal, rotate_120)]
        common_shape(*(given := [*_coordinates(x, y), numbers, *flips]))
        x, y, numbers, *flips = np.broadcast_arrays(*given)
        columns, rows = x.ravel() - grid.left, y.ravel() - grid.top
        if (outside := ~_inside(grid, columns, rows)).any():
            place = f"({x.flat[outside.argmax()]}, {y.flat[outside.argmax()]})"
            span = f"{grid.left, grid.top} to {grid.left + grid.width - 1, grid.top + grid.height - 1}"
            raise error(f"{place} is outside the layer, which runs from {span}", "Check with bounds first.")
        bits = flips[0] * FLIP_X | flips[1] * FLIP_Y | flips[2] * FLIP_DIAGONAL | flips[3] * ROTATE_120
        grid.write(rows, columns, np.where(numbers, numbers | bits, 0).astype(np.uint32).ravel())

    def to_world(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The world x and y of the middle of a tile. Fractions are allowed."""
        return layer_kernels.to_world(self.placement()[1], x, y)  # type: ignore[no-any-return]

    def to_tile(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The column and row that hold a world position, whether or not they are within the bounds."""
        return layer_kernels.to_tile(self.placement()[1], x, y)  # type: ignore[no-any-return]

    def placement(self) -> tuple[ChangeDetector, LayerPlace]:
        """Internal: where the layer lies in the world, and what tells when that changes."""
        grid, placed = self.current_grid(), self._placed
        if placed is None or placed[0] is not grid.arrays or placed[1].changed():
            view, at, layout = view_of(self.world.game), self.world.transforms(self.entity), grid.map.layout
            axes, ((a, b), (c, d)) = tile_axes(grid.map, view), at.matrix[0].tolist()
            # Not a matrix product, whose rounding differs between processors.
            rows: Any = (*(a * axes[0] + b * axes[1]).tolist(), *(c * axes[0] + d * axes[1]).tolist())
            corner = at.x.item(), at.y.item()
            if layout.stagger[0]:
                x, y = map(float, view.unproject(*layout.corner))
                corner = corner[0] + (a * x + b * y), corner[1] + (c * x + d * y)
            detector = ChangeDetector(grid.store, [self.entity], PLACING)
            placed = self._placed = grid.arrays, detector, LayerPlace(rows, corner, layout.stagger)
        return placed[1:]

    def _with_flips(self, x: Any, y: Any) -> Any:
        grid = self.current_grid()
        if type(x) is int and type(y) is int:
            column, row = x - grid.left, y - grid.top
            return grid.tiles.item(row, column) if _inside(grid, column, row) else 0
        x, y = _coordinates(x, y)
        shape, columns, rows = common_shape(x, y), x - grid.left, y - grid.top
        inside = _inside(grid, columns, rows)
        tiles = grid.tiles[rows * inside, columns * inside] if grid.tiles.size else 0
        return shaped(np.where(inside, tiles, 0).astype(np.int64), shape)

    def _look_up(self, tiles: Any, name: str | None, default: Any) -> Any:
        grid = self.grid
        palette = grid.map.palette

        def value(number: int) -> Any:
            if (tile := palette.described.get(number)) is None:
                return default
            if name is None:
                return tile.kind
            return tile.properties[name].plain(grid.folder) if name in tile.properties else default

        if isinstance(tiles, int):
            return value(tiles)
        key = grid.file, name, repr(default)
        if (table := self._tables.get(key)) is None:
            values = [default, *map(value, palette.described)]
            kinds = {type(each.item() if isinstance(each, np.generic) else each) for each in values}
            typed = kinds <= {bool} or kinds <= {int, float}
            rows = np.zeros(palette.end, np.intp)
            rows[list(palette.described)] = np.arange(1, len(values))
            table = (np.array(values) if typed else np.fromiter(values, object, len(values)))[rows]
            if kinds & {dict, list}:
                return copy.deepcopy(table[tiles])
            if len(self._tables) > 64:
                self._tables.clear()
            self._tables[key] = table
        return table[tiles]


def tile_named(palette: Palette, file: str, name: str) -> int:
    """See `TileLayer.tile`."""
    if not isinstance(name, str):
        raise error(f"{show(name)} is not a tile's name", 'Give its class, or "tileset/id".')
    if (found := palette.named(name)) and found[1] < palette.counts[found[0]]:
        return palette.firsts[found[0]] + found[1]
    numbers = palette.classes.get(name, [])
    if len(numbers) == 1:
        return numbers[0]
    if numbers:
        index, local = palette.locate(numbers[0])
        fix = f'Name one by its tileset and id, such as "{palette.keys[index]}/{local}".'
        raise error(f"{len(numbers)} tiles have the class {show(name)}", fix)
    fix = suggest(name, palette.classes, "classes of tile")
    if "/" in name:
        fix = f"Write a tileset and an id that it has. The tilesets are: {', '.join(palette.keys[:20])}."
    raise error(f"{file} has no tile {show(name)}", fix)


def _inside(grid: Grid, columns: Any, rows: Any) -> Any:
    return (columns >= 0) & (columns < grid.width) & (rows >= 0) & (rows < grid.height)


def _coordinates(x: ArrayLike, y: ArrayLike) -> list[NDArray[np.int64]]:
    return [_whole(axis, "column or row", "Turn a world position into one with to_tile.") for axis in (x, y)]


def _whole(value: Any, noun: str, fix: str) -> NDArray[np.int64]:
    values = array(value)
    if values.dtype.kind not in "iu" and values.size:
        raise error(f"{show(value)} is not a {noun}, which is an integer", fix)
    return (np.minimum(values, np.uint64(FAR)) if values.dtype == np.uint64 else values).astype(np.int64)
