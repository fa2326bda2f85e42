"""Keeps a world's solid tiles in step with the cells that they are made from."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.navigation.flow_kernels import Flows, new_flows
from cellengine.addons.navigation.route_kernels import Routes, new_routes
from cellengine.addons.navigation.solid_tiles import SolidTiles
from cellengine.addons.navigation.terrain import FOLLOWED, NEITHER, Editing, Place, Terrain, new_terrain
from cellengine.addons.navigation.text import check_size, check_source, code_points, read_rows
from cellengine.addons.tilemap import CHUNK, NUMBER
from cellengine.addons.tilemap.watch import PLACING, ChangeDetector
from cellengine.core.errors import error, show
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.buffers import address
from cellengine.core.world.world import BaseWorld

_WATCHED = PLACING | {"tile_grid": ("rows", "solid", "tile_size", "layers", "property")}
_MAX_FOUND = 64


class _LayerSource:
    """One of the layers that a grid is made from. `solidity` says for each number whether it is solid."""

    def __init__(self, grid: Any, name: str) -> None:
        self.grid, self.revision, palette = grid, grid.revision, grid.map.palette
        self.solidity = np.full(palette.end + 1, not name, np.uint8)
        self.solidity[0] = 0
        for number, tile in palette.described.items() if name else ():
            value = name in tile.properties and tile.properties[name].plain(grid.folder)
            self.solidity[number] = NEITHER if isinstance(value, str | dict | list) else bool(value)


class GridSource:
    """What has been derived from one world's `tile_grid`. The rest is valid after `refresh`."""

    def __init__(self, world: BaseWorld) -> None:
        self.world, self.owners = world, world.query("tile_grid")
        self.detector: ChangeDetector | None = None
        self.tiles: SolidTiles
        self.terrain: Terrain
        self.editing: Editing
        self._edits = world.store.table("tile_grid").column("edits")
        self._origin: Any = None
        """What `tiles` was built from."""
        self._characters: NDArray[np.uint32] | None = None
        self._layers: list[_LayerSource] = []
        self._routes: Routes | None = None
        self._flows: Flows | None = None
        self._found: dict[str, Any] = {}

    def refresh(self) -> "GridSource":
        """Raises CellEngineError unless the world has one grid, and a sound one."""
        detector, self.detector = self.detector, None
        if detector is None or detector.changed() or (self._layers and not self._follow_layers()):
            detector = self._read()
        if (edits := self.world.store.strings.texts[self._edits.cells[self._slot]]) != self.tiles.edits:
            self.tiles.load_edits(edits)
        self.detector = detector
        return self

    def _read(self) -> ChangeDetector:
        """Read the cells again. The tiles are kept if only their place has changed."""
        world = self.world
        if len(self.owners) != 1:
            cause = f"the world has {len(self.owners) or 'no'} entities with a tile_grid"
            raise error(cause, 'It needs exactly one. "if world.grid:" tells whether it has any.')
        entity = int(self.owners.ids[0])
        cell, self._slot = world.get(entity, "tile_grid"), entity & SLOT_MASK
        if cell.layers.strip():
            check_source(cell.rows, cell.layers)
            place = self._read_layers(cell)
        else:
            self._read_rows(cell)
            at = world.transforms(entity)
            place = _upright(at.x.item(), at.y.item(), (at.matrix[0] * cell.tile_size).ravel().tolist())
        tiles, old = self.tiles, getattr(self, "terrain", None)
        if old is None or old.padded is not tiles.padded or old.place != place:
            self.terrain, self._found = new_terrain(tiles.padded, place, tiles.first, tiles.counters), {}
            rows = [
                (
                    address(each.grid.padded),
                    each.grid.padded.shape[1],
                    address(each.solidity),
                    address(each.grid.arrays.changes),
                    each.grid.arrays.changes[0],
                )
                for each in self._layers
            ]
            self.editing = Editing(
                self.terrain, tiles.base, tiles.journal, np.array(rows, np.int64).reshape(-1, 5)
            )
        entities = [entity, *(each.grid.entity for each in self._layers)]
        return ChangeDetector(world.store, entities, _WATCHED, "tile_grid", "tile_layer")

    def _read_rows(self, cell: Any) -> None:
        if self._origin != (origin := (cell.rows, cell.solid)):
            check_source(cell.rows, cell.layers)
            self._characters, self._layers = read_rows(cell.rows), []
            self.tiles = SolidTiles(np.isin(self._characters, code_points(cell.solid)), (0, 0))
            self._origin = origin

    def _read_layers(self, cell: Any) -> Place:
        grids, layouts = [], []
        for name in map(str.strip, cell.layers.split(",")):
            layer = self.world.services.own("tile_layers").find(name)
            grids.append(layer.grid)
            left, top, width, height = layer.bounds
            check_size(height, width)
            corners = (left - 0.5, top - 0.5), (left + 0.5, top - 0.5), (left - 0.5, top + 0.5)
            (x, y), (right, beside), (below, lower) = (layer.to_world(*each) for each in corners)
            layouts.append((layer.bounds, _upright(x, y, [right - x, below - x, beside - y, lower - y])))
            if layouts[-1] != layouts[0]:
                cause = f"the layer {show(name)} does not lie exactly on the first"
                raise error(cause, "Give them the same size and offset.", field="tile_grid.layers")
        if self._origin != (origin := (grids, cell.property)) or not self._follow_layers():
            self._origin, self._characters = None, None
            self._layers, self._property = (
                [_LayerSource(grid, cell.property) for grid in grids],
                cell.property,
            )
            self.tiles = SolidTiles(self._solid_in(slice(None), slice(None)), (left, top))
            self._origin = origin
        return layouts[0][1]

    def _solid_in(self, rows: slice, columns: slice) -> NDArray[np.uint8]:
        first, *others = (each.solidity[each.grid.tiles[rows, columns] & NUMBER] for each in self._layers)
        solid: NDArray[np.uint8] = np.bitwise_or.reduce([first, *others]) if others else first
        if solid.max(initial=0) >= NEITHER:
            cause = f"the tiles' property {show(self._property)} is not true or false"
            raise error(cause, "Give it the type bool in Tiled.", field="tile_grid.property")
        return solid

    def _follow_layers(self) -> bool:
        """Take in the chunks that have changed. False if all must be read again."""
        chunks: set[int] | None = None
        for layer in self._layers:
            layer.grid.refresh()
            if layer.revision != layer.grid.revision:
                if (changed := layer.grid.changed_since(layer.revision)) is None:
                    return False
                chunks = {*(chunks or ()), *changed}
        if chunks is None:
            return True
        for chunk in chunks:
            top, left = (CHUNK * each for each in divmod(chunk, layer.grid.padded.shape[1] // CHUNK))
            self.tiles.rebase(top, left, self._solid_in(slice(top, top + CHUNK), slice(left, left + CHUNK)))
        for number, layer in enumerate(self._layers):
            layer.revision = layer.grid.revision
            if self.editing.base is self.tiles.base:
                self.editing.layers[number, FOLLOWED] = layer.grid.arrays.changes[0]
        return True

    def save_edits(self) -> None:
        """Write what `set_solid` has done to `tile_grid.edits`."""
        if self.tiles.save_edits():
            store = self.world.store
            self._edits.put(slice(self._slot, self._slot + 1), store.strings.code(self.tiles.edits))
            store.tidy()

    def routes(self) -> Routes:
        if self._routes is None or self._routes.terrain is not self.terrain:
            self._routes = new_routes(self.terrain, self._routes)
        return self._routes

    def flows(self) -> Flows:
        if self._flows is None or self._flows.terrain is not self.terrain:
            self._flows = new_flows(self.terrain, self._flows)
        return self._flows

    def find(self, characters: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """See `TileGrid.find`. The arrays are shared, and read-only."""
        if self._characters is None:
            raise error("a grid from a map has no characters", "Ask world.tiles() about its layers.")
        if characters not in self._found:
            if len(self._found) >= _MAX_FOUND:
                self._found.clear()
            rows, columns = np.isin(self._characters, code_points(characters)).nonzero()
            left, top, across, down = self.terrain.place
            x, y = self._found[characters] = (columns + 0.5) * across + left, (rows + 0.5) * down + top
            x.flags.writeable = y.flags.writeable = False
        found: tuple[Any, Any] = self._found[characters]
        return found


def _upright(x: float, y: float, axes: list[float]) -> Place:
    across, slant_x, slant_y, down = axes
    sound = math.isfinite(x + y + across + down) and min(across, down) > 1e-9
    if not (sound and abs(slant_x) + abs(slant_y) < 1e-9 * min(across, down)):
        fix = "Do not rotate or flip it, give tiles a size, and show a map in the view that it was made for."
        raise error(
            "the grid's columns and rows do not run along the world's x and y", fix, field="tile_grid"
        )
    return x + 0.0, y + 0.0, across, down
