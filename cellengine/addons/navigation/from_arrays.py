"""Writes a grid's tiles from arrays. See `TileGrid.set_tiles`."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.navigation import editing, terrain
from cellengine.addons.navigation.solid_tiles import TEXTS
from cellengine.addons.navigation.source import GridSource
from cellengine.addons.navigation.text import COST_FIX, check_size, code_points, read_rows, write_runs
from cellengine.core.errors import error, show
from cellengine.core.limits import TILE_COSTS
from cellengine.draw import arguments


def checked_costs(costs: NDArray[Any]) -> NDArray[np.float64]:
    """With infinity for 0. Raises CellEngineError."""
    costs = np.where(costs == 0, math.inf, costs.astype(np.float64))
    if (wrong := ~((costs >= TILE_COSTS[0]) & (costs <= TILE_COSTS[1]) | (costs == math.inf))).any():
        raise error(f"{costs[wrong][0]:g} is not a cost", COST_FIX)
    return costs


def _characters(tiles: Any, legend: Any) -> NDArray[np.uint32]:
    if isinstance(tiles, list | tuple) and tiles and all(isinstance(row, str) for row in tiles):
        tiles = "\n".join(tiles)
    if isinstance(tiles, str):
        return read_rows(tiles)
    fix = "Give an array by row and column of bools, of characters, or of indexes into the legend."
    try:
        values = np.asarray(tiles)
    except ValueError:
        raise error("the rows of the tiles are not all as long", fix) from None
    if values.ndim != 2 or not values.size or values.dtype.kind not in "biufU":
        raise error(f"the tiles are an array of {values.dtype} with the shape {values.shape}", fix)
    check_size(*values.shape)
    if values.dtype.kind == "U":
        known, points = np.char.str_len(values) == 1, values.astype("<U1").view("<u4")
    elif not isinstance(legend, str) or not legend:
        raise arguments.refusal("set_tiles", "legend", legend, 'Give a character for each number: ".#~".')
    else:
        known = (values >= 0) & (values < len(legend)) & (values == np.floor(values, dtype=np.float64))
        points = code_points(legend)[np.where(known, values, 0).astype(np.intp)]
        fix = f"Give a legend with a character for each number from 0. It is {show(legend)} now."
    if not (known := known & (points != ord("\n")) & (points != ord("\r"))).all():
        raise error(f"{show(values[~known][0].item())} is not a tile", fix)
    return points


def _text(characters: NDArray[np.uint32]) -> str:
    lines = np.pad(characters, ((0, 0), (0, 1)), constant_values=ord("\n")).astype("<u4", order="C")
    return lines.tobytes().decode("utf-32-le", "surrogatepass")


def _plane(values: Any, name: str, shape: tuple[int, ...]) -> NDArray[Any]:
    given = arguments.array(values, "set_tiles", name)
    if given.shape not in ((), shape):
        raise error(f"`{name}` has the shape {given.shape}, and the tiles {shape}", "Give one for each tile.")
    return np.broadcast_to(given, shape)


def set_tiles(
    source: GridSource, tiles: Any, at: Any, legend: Any, size: Any, costs: Any, opaque: Any
) -> None:
    world = source.world
    if world.store.read_only:
        raise world.store.refusal()
    cell = world.get(source.owner(), "tile_grid") if len(source.owners) or at is not None else None
    is_map, solid = bool(cell and cell.layers.strip()), (cell and cell.solid) or "#"
    plain = next(each for each in "._ " + chr(max(map(ord, solid)) + 1) if each not in solid) + solid[0]
    characters = _characters(tiles, plain if legend is None else legend)
    costs = None if costs is None else checked_costs(_plane(costs, "costs", characters.shape))
    opaque = None if opaque is None else _plane(opaque, "opaque", characters.shape) != 0
    if at is not None or is_map:
        if size is not None:
            raise error("only a whole grid of rows can be given a tile_size", "Leave it out.")
        return _set_region(source.refresh(), characters, at, plain, costs, opaque)
    fields: dict[str, Any] = dict.fromkeys(TEXTS, "") | {"rows": _text(characters)}
    walls = np.isin(characters, code_points(solid)) if costs is not None or opaque is not None else False
    if costs is not None:
        # A wall is barred anyway, and must not stay so when it is opened.
        fields["cost_edits"] = write_runs(np.where(walls & (costs == math.inf), 0, costs), (0, 0))
    if opaque is not None:
        sight = np.where(opaque, editing.DENSE, editing.CLEAR)
        follows = (opaque == walls) & (not (cell and cell.opaque))
        fields["opaque_edits"] = write_runs(np.where(follows, 0, sight), (0, 0))
    if size is not None:  # It is written first, since it alone may be refused.
        fields["tile_size"] = arguments.positive("set_tiles", "tile_size", size)
    if cell is None:
        world.spawn(tile_grid=fields)
    for name, value in reversed(fields.items()) if cell else ():
        setattr(cell, name, value)


def _set_region(
    source: GridSource, characters: NDArray[np.uint32], at: Any, plain: str, costs: Any, opaque: Any
) -> None:
    first, (height, width), whole = source.terrain.first, characters.shape, source.tiles.solid().shape
    column, row = first if at is None else arguments.several("set_tiles", "at", at, 2)
    if not all(isinstance(each, int | np.integer) for each in (column, row)):
        raise arguments.refusal("set_tiles", "at", at, "Give a column and a row, as from to_tile().")
    left, top = column - first[0], row - first[1]
    if not (0 <= left <= whole[1] - width and 0 <= top <= whole[0] - height):
        cause = (
            f"{width} x {height} tiles at ({column}, {row}) do not fit the grid of {whole[1]} x {whole[0]}"
        )
        raise error(cause, "Check with bounds first.")
    region = np.s_[top : top + height, left : left + width]
    if source.characters is None:
        if not np.isin(characters, code_points(plain)).all():
            source.require_characters()
        walls = characters == ord(plain[1])
    else:
        (written := source.characters.copy())[region] = characters
        source.world.get(source.owner(), "tile_grid").rows = _text(written)
        walls = source.refresh().tiles.inner(source.tiles.base)[region]
        source.tiles.drop_sight_and_cost_edits(top, left, characters.shape)
    rows, columns = np.mgrid[row : row + height, column : column + width]
    x, y = terrain.to_world(source.terrain, columns, rows)
    editing.set_wall(source.editing, x, y, walls)
    if costs is not None:
        priced = (walls != terrain.SOLID) | (costs != math.inf)
        editing.set_cost(source.editing, x[priced], y[priced], costs[priced])
    if opaque is not None:
        editing.set_opaque(source.editing, x, y, opaque)
    source.save_edits()
