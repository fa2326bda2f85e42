"""What the characters of rows, or the tiles of layers, stand for: walls, sight and costs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.navigation.editing import CLEAR, DARK, DENSE, NEITHER
from cellengine.addons.navigation.terrain import ONE_WAY, SOLID
from cellengine.addons.navigation.text import COST_FIX, code_points, cost_from, read_costs
from cellengine.addons.tilemap import NUMBER
from cellengine.core.errors import error, show

PROPERTIES = "property", "one_way_property", "opaque_property", "cost_property"


class BaseTiles(NamedTuple):
    """Tiles by row, before any edits, as `Editing` holds them. Without costs, all are 1."""

    walls: NDArray[np.uint8]
    sight: NDArray[np.uint8]
    costs: NDArray[np.float64] | None


def _of_kinds(kinds: NDArray[Any]) -> BaseTiles:
    walls = np.where(kinds & SOLID, SOLID, kinds & ONE_WAY)
    sight = np.where(kinds & DARK, DENSE, CLEAR) * ((kinds & DARK != 0) != (walls == SOLID))
    return BaseTiles(walls.astype(np.uint8), sight.astype(np.uint8), None)


def _look_up(table: BaseTiles, indexes: NDArray[Any], costs: NDArray[np.float64] | None) -> BaseTiles:
    sight = table.sight.take(indexes) if table.sight.any() else np.zeros(indexes.shape, np.uint8)
    return BaseTiles(table.walls.take(indexes), sight, costs)


def from_characters(characters: NDArray[np.uint32], cell: Any, costs: Any) -> BaseTiles:
    """`cell` is the `tile_grid`, and `costs` its field of that name."""
    count = int(characters.max()) + 1

    def among(text: str) -> NDArray[np.uint32]:
        points = code_points(text)
        return points[points < count]

    kinds, prices = np.zeros(count, np.uint8), np.zeros(count)
    kinds[among(cell.solid)] = SOLID if cell.opaque else SOLID | DARK
    kinds[among(cell.one_way)] = ONE_WAY
    kinds[among(cell.opaque)] |= DARK
    for text, cost in read_costs(costs).items():
        prices[among(text)] = cost
    return _look_up(_of_kinds(kinds), characters, prices[characters] if costs else None)


class LayerLegend:
    """One of the layers that a grid is made from, with the kind and the cost of each of its tile numbers.

    `names` are the grid's PROPERTIES. A cost is 0 if the tile has none, and NaN if it is no cost.
    """

    def __init__(self, grid: Any, names: tuple[str, ...]) -> None:
        self.grid, self.names, self.revision, palette = grid, names, grid.revision, grid.map.palette
        self.kinds = np.full(palette.end + 1, 0 if names[0] else SOLID | DARK, np.uint8)
        self.kinds[0], self.prices = 0, np.zeros(palette.end + 1)
        for number, tile in palette.described.items() if any(names) else ():
            solid, one_way, opaque, cost = self.values(tile)
            kind = ONE_WAY if one_way else SOLID * bool(solid or not names[0])
            kind |= DARK * bool(kind == SOLID if opaque is None else opaque)
            self.kinds[number] = NEITHER if any(map(_is_no_flag, (solid, one_way, opaque))) else kind
            self.prices[number] = 0 if cost is None else cost_from(cost)

    def values(self, tile: Any) -> list[Any]:
        own = tile.properties
        return [own[name].plain(self.grid.folder) if name and name in own else None for name in self.names]

    def refuse(self, number: int) -> None:
        """Raise CellEngineError for a tile that has a property of the wrong type."""
        *flags, cost = self.values(self.grid.map.palette.described[number])
        for field, name, value in zip(PROPERTIES, self.names, flags, strict=False):
            if _is_no_flag(value):
                cause = f"the tiles' property {show(name)} is not true or false"
                raise error(cause, "Give it the type bool in Tiled.", field=f"tile_grid.{field}")
        cause = f"a tile's property {show(self.names[-1])} is {show(cost)}, which is not a cost"
        raise error(cause, COST_FIX, field="tile_grid.cost_property")


def _is_no_flag(value: Any) -> bool:
    return isinstance(value, str | dict | list)


def from_layers(layers: list[LayerLegend], rows: slice, columns: slice) -> BaseTiles:
    """A place is solid or opaque if any layer's tile is. The last layer that has a cost there sets it."""
    kinds: Any = np.uint8(0)
    costs: Any = None
    for layer in layers:
        numbers = layer.grid.tiles[rows, columns] & NUMBER
        own = layer.kinds[numbers]
        kinds, wrong = kinds | own, own == NEITHER
        if layer.names[-1]:
            prices = layer.prices[numbers]
            costs = prices if costs is None else np.where(prices, prices, costs)
            wrong |= ~(prices <= math.inf)
        if wrong.any():
            layer.refuse(int(numbers[wrong][0]))
    return _look_up(_of_kinds(np.arange(2 * DARK)), kinds, costs)
