"""Gives a live tile layer the tiles of its edited map, except where the game has changed them."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK
from cellengine.addons.tilemap.chunks import Numbering, count_chunks, write_chunk, write_numbering
from cellengine.addons.tilemap.grid import Grid
from cellengine.addons.tilemap.layers import layers_of
from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.template import parent_of
from cellengine.standard.api import World
from cellengine.tools.reload.set_aside import SetAside

_Layer = tuple[Template, int]
"""A map, and the index of a tile layer in it."""


class _Changes(NamedTuple):
    """Tiles that the game has placed, as `tilesets` numbers them."""

    tilesets: str
    x: NDArray[Any]
    y: NDArray[Any]
    tiles: NDArray[Any]


def carry_tiles(old: World, world: World, aside: SetAside, entity: int, was: _Layer, now: _Layer) -> None:
    """Raises CellEngineError if the game has placed a tile that the map no longer has."""
    (header, chunks), (new_header, new_chunks) = _contents(*was), _contents(*now)
    if (header, chunks) == (new_header, new_chunks) or not world.has(entity, "tile_layer"):
        return
    source = old if old.alive(entity) else world
    before = Grid(source.store, source.game.assets, entity)
    before.refresh()
    changed = _Changes(write_numbering(before.map.palette), *_changed_places(before, header, chunks))

    children = world.children(entity)
    world.despawn(children[world.has(children, "tile_chunk")])
    world.add(entity, "tile_layer", **new_header)
    fields = {"index": np.arange(len(new_chunks)), "tiles": new_chunks}
    world.spawn_many(None, len(new_chunks), node={"parent": entity}, tile_chunk=fields)

    grid = layers_of(world).grid(entity)
    layers_of(world).note(entity, list(range(len(new_chunks))))
    # An earlier change is out of date where there is a later one, which comes last.
    hidden = [_place(grid, each) for each in (*aside.tiles.pop(entity, ()), changed)]
    aside.tiles[entity] = tuple(each for each in hidden if len(each.tiles))


def _place(grid: Grid, changes: _Changes) -> _Changes:
    """Write the tiles. Returns those that do not show as changes: outside the layer, or as in the map."""
    x, y = changes.x - grid.left, changes.y - grid.top
    inside = (x >= 0) & (x < grid.width) & (y >= 0) & (y < grid.height)
    numbering = Numbering(changes.tilesets, grid.map.palette, grid.file)
    kinds, which = np.unique(changes.tiles[inside], return_inverse=True)
    renumbered = [numbering.read_chunk(write_chunk(np.full(CHUNK**2, kind)))[0, 0] for kind in kinds]
    tiles, hidden = np.array(renumbered, np.uint32)[which], ~inside
    hidden[inside] = grid.tiles[y[inside], x[inside]] == tiles
    grid.write(y[inside], x[inside], tiles)
    return _Changes(changes.tilesets, changes.x[hidden], changes.y[hidden], changes.tiles[hidden])


def _contents(template: Template, layer: int) -> tuple[dict[str, Any], list[str]]:
    chunks = [
        node["tile_chunk"] for node in template.nodes if "tile_chunk" in node and parent_of(node) == layer
    ]
    return dict(template.nodes[layer]["tile_layer"]), [chunk["tiles"] for chunk in chunks]


def _changed_places(grid: Grid, header: dict[str, Any], chunks: list[str]) -> tuple[NDArray[Any], ...]:
    """The x, y and tile of each place at which a live layer is not as its map had it."""
    numbering = Numbering(header["tilesets"], grid.map.palette, grid.file)
    across, down = count_chunks(header["width"]), count_chunks(header["height"])
    blocks = np.array([numbering.read_chunk(text) for text in chunks], np.uint32)
    drawn = blocks.reshape(down, across, CHUNK, CHUNK).swapaxes(1, 2).reshape(down * CHUNK, across * CHUNK)
    # The layer of an old save may have other bounds. A border of no tiles stands for all that is outside.
    drawn = np.pad(drawn, 1)
    rows = np.clip(np.arange(grid.height) + grid.top - header["top"] + 1, 0, drawn.shape[0] - 1)
    columns = np.clip(np.arange(grid.width) + grid.left - header["left"] + 1, 0, drawn.shape[1] - 1)
    y, x = (grid.tiles != drawn[np.ix_(rows, columns)]).nonzero()
    return x + grid.left, y + grid.top, grid.tiles[y, x]
