"""Keeps a world's tiles in step with the cells that they are made from."""

from functools import partial
from typing import Any

import numpy as np
import orjson
from numpy.typing import NDArray

from cellengine.addons.navigation import legend, placement, terrain
from cellengine.addons.navigation.editing import FOLLOWED, Editing
from cellengine.addons.navigation.flow_kernels import Flows, new_flows
from cellengine.addons.navigation.legend import PROPERTIES, BaseTiles, LayerLegend
from cellengine.addons.navigation.placement import GridPlace
from cellengine.addons.navigation.route_kernels import Routes, new_routes
from cellengine.addons.navigation.solid_tiles import TEXTS, SolidTiles
from cellengine.addons.navigation.terrain import Terrain
from cellengine.addons.navigation.text import check_size, check_source, code_points, read_edges, read_rows
from cellengine.addons.tilemap import CHUNK
from cellengine.addons.tilemap.watch import PLACING, ChangeDetector
from cellengine.core.errors import error, show
from cellengine.core.schema.json_value import FrozenJson
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.buffers import address
from cellengine.core.store.wrapping import WRAP, wrap_of
from cellengine.core.world.world import BaseWorld

_LEGEND = "solid", "one_way", "opaque"
_SOURCES = "rows", "layers", "open_edges"
_WATCHED_ROWS = PLACING | {"node": ("parent",), "tile_grid": (*_SOURCES, *_LEGEND, "tile_size", "layout")}
_WATCHED_LAYERS = PLACING | {"tile_grid": (*_SOURCES, *PROPERTIES)}
_MAX_FOUND = 64


class GridSource:
    """What has been derived from one world's `tile_grid`. The rest is valid after `refresh`."""

    def __init__(self, world: BaseWorld) -> None:
        self.world, self.owners = world, world.query("tile_grid")
        self.detector: ChangeDetector | None = None
        self.tiles: SolidTiles
        self.terrain: Terrain
        self.editing: Editing
        self.characters: NDArray[np.uint32] | None = None
        table = world.store.table("tile_grid")
        self._texts, self._costs = {name: table.column(name) for name in TEXTS}, table.column("costs")
        self._columns = tuple(self._texts.values())
        self._codes: Any = None
        """The stored TEXTS when `tiles` last agreed with them."""
        self._unwritten: set[str] = set()
        """The TEXTS that are behind `tiles`. The store has them written before anything uses their column."""
        self._origin: Any = None
        """What `tiles` was built from."""
        self._placed: Any = None
        self._may_wrap, self._periods, self._legend = WRAP in world.store.resources, (0.0, 0.0), b""
        self._layers: list[LayerLegend] = []
        self._routes: Routes | None = None
        self._flows: Flows | None = None
        self._found: dict[str, Any] = {}

    def refresh(self) -> "GridSource":
        """Raises CellEngineError unless the world has one grid, and a sound one."""
        detector, self.detector, store = self.detector, None, self.world.store
        if (
            detector is None
            or detector.changed()
            or (not self._follow_layers() if self._layers else self._legend != self._read_legend())
            or (self._may_wrap and self._periods != wrap_of(store)[2:])
        ):
            detector = self._read()
        slot, (a, b, c, d) = self._slot, self._columns
        # Reading a text that is unwritten would write it.
        codes = (
            None
            if self._unwritten
            else (store.strings, a.cells[slot], b.cells[slot], c.cells[slot], d.cells[slot])
        )
        if codes is None or codes != self._codes:
            self._load_texts()
            self._codes = codes
        self.detector = detector
        return self

    def _load_texts(self) -> None:
        self._codes, texts, known = None, self.world.store.strings.texts, self.tiles.texts
        for name, column in self._texts.items():
            if name not in self._unwritten and (text := texts[column.cells[self._slot]]) != known[name]:
                self.tiles.load(name, text)

    def _read_legend(self) -> bytes:
        costs = self._costs.cells[self._slot]
        text: bytes = (costs if type(costs) is FrozenJson else costs.frozen()).text
        return text

    def owner(self) -> int:
        """The entity that has the `tile_grid`. Raises CellEngineError unless there is exactly one."""
        if len(self.owners) != 1:
            cause = f"the world has {len(self.owners) or 'no'} entities with a tile_grid"
            raise error(cause, 'It needs exactly one. "if world.grid:" tells whether it has any.')
        return int(self.owners.ids[0])

    def _read(self) -> ChangeDetector:
        """Read the cells again. The tiles are kept if only their place has changed."""
        self._write_now()
        world, entity, self._codes = self.world, self.owner(), None
        cell, self._slot = world.get(entity, "tile_grid"), entity & SLOT_MASK
        self._periods = wrap_of(world.store)[2:]
        edges = read_edges(cell.open_edges)
        for period, sides in zip(self._periods, (("left", "right"), ("top", "bottom")), strict=True):
            edges = edges.union(sides if period > 0 else ())
        if cell.layers.strip():
            self._read_layers(cell, edges)
        else:
            self._read_rows(entity, cell, edges)
        entities = [entity, *(each.grid.entity for each in self._layers)]
        watched = _WATCHED_LAYERS if self._layers else _WATCHED_ROWS
        return ChangeDetector(world.store, entities, watched, "tile_grid", "tile_layer")

    def _read_rows(self, entity: int, cell: Any, edges: frozenset[str]) -> None:
        self._legend, base = self._read_legend(), None
        origin = cell.rows, *(getattr(cell, name) for name in _LEGEND), self._legend, edges
        if self._origin != origin:
            check_source(cell.rows, cell.layers)
            self._origin, self._layers, self.characters = None, [], read_rows(cell.rows)
            base = legend.from_characters(self.characters, cell, orjson.loads(self._legend))
            self.tiles = SolidTiles(base, (0, 0), edges)
        at = self.world.transforms(entity)
        axes = (at.matrix[0] * cell.tile_size).ravel().tolist()
        self._put(placement.of_rows(at.x.item(), at.y.item(), axes, cell.layout), base)
        self._origin = origin

    def _read_layers(self, cell: Any, edges: frozenset[str]) -> None:
        check_source(cell.rows, cell.layers)
        grids, layouts, base = [], [], None
        for name in map(str.strip, cell.layers.split(",")):
            layer = self.world.services.own("tile_layers").find(name)
            grids.append(layer.grid)
            left, top, width, height = layer.bounds
            check_size(height, width)
            layouts.append((layer.bounds, placement.of_layer(layer)))
            if layouts[-1] != layouts[0]:
                cause = f"the layer {show(name)} does not lie exactly on the first"
                raise error(cause, "Give them the same size and offset.", field="tile_grid.layers")
        names = tuple(getattr(cell, name) for name in PROPERTIES)
        edges |= _edges_of(grids[0])
        origin = grids, names, edges
        if self._origin != origin or not self._follow_layers():
            self._origin, self.characters = None, None
            self._layers = [LayerLegend(grid, names) for grid in grids]
            base = legend.from_layers(self._layers, slice(None), slice(None))
            self.tiles = SolidTiles(base, (left, top), edges)
        self._put(layouts[0][1], base)
        self._origin = origin

    def _put(self, place: GridPlace, base: BaseTiles | None) -> None:
        """Put the tiles in their place. `base` is given if they are new."""
        tiles = self.tiles
        wraps = place.wraps(len(tiles.padded) - 2, tiles.padded.shape[1] - 2, self._periods)
        if base is None and self._placed == (place, wraps):
            return
        rows = [
            (
                address(each.grid.padded),
                each.grid.padded.shape[1],
                address(each.kinds),
                address(each.prices),
                address(each.grid.arrays.changes),
                each.grid.arrays.changes[0],
            )
            for each in self._layers
        ]
        tiles.put(place, wraps, np.array(rows, np.int64).reshape(-1, 6))
        self.editing, self.terrain = tiles.editing, tiles.editing.terrain
        self._placed, self._found = (place, wraps), {}
        if base is not None:
            tiles.rebase(0, 0, base)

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
        self._write_now()
        for chunk in chunks:
            top, left = (CHUNK * each for each in divmod(chunk, layer.grid.padded.shape[1] // CHUNK))
            base = legend.from_layers(self._layers, slice(top, top + CHUNK), slice(left, left + CHUNK))
            self.tiles.rebase(top, left, base)
        for number, layer in enumerate(self._layers):
            layer.revision = layer.grid.revision
            self.editing.layers[number, FOLLOWED] = layer.grid.arrays.changes[0]
        return True

    def save_edits(self) -> None:
        """Have what the kernels have done written to the `tile_grid`, once something needs the text."""
        if changes := self.tiles.take_changes():
            for name, bit in TEXTS.items():
                if changes & bit and name not in self._unwritten:
                    self.world.store.tidy()
                    self._unwritten.add(name)
                    self._codes = None
                    self._texts[name].arrays.write_later(self._slot, partial(self._write, name))

    def _write(self, name: str) -> int:
        self._unwritten.discard(name)
        return self.world.store.strings.code(self.tiles.write(name))

    def _write_now(self) -> None:
        for name in list(self._unwritten):
            self._texts[name].arrays.push()

    def routes(self) -> Routes:
        if self._routes is None or self._routes.terrain is not self.terrain:
            self._routes = new_routes(self.terrain, self._routes)
        return self._routes

    def flows(self) -> Flows:
        if self._flows is None or self._flows.terrain is not self.terrain:
            self._flows = new_flows(self.terrain, self._flows)
        return self._flows

    def require_characters(self) -> NDArray[np.uint32]:
        if self.characters is None:
            raise error("a grid from a map has no characters", "Ask world.tiles() about its layers.")
        return self.characters

    def find(self, characters: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """See `TileGrid.find`. The arrays are shared, and read-only."""
        written = self.require_characters()
        if characters not in self._found:
            if len(self._found) >= _MAX_FOUND:
                self._found.clear()
            rows, columns = np.isin(written, code_points(characters)).nonzero()
            x, y = self._found[characters] = terrain.to_world(self.terrain, columns, rows)
            x.flags.writeable = y.flags.writeable = False
        found: tuple[Any, Any] = self._found[characters]
        return found


def _edges_of(grid: Any) -> frozenset[str]:
    """The edges that the map of a layer has open, by its property in Tiled."""
    value = grid.map.properties.get("open_edges")
    return read_edges("" if value is None else value.plain(grid.folder), f"{grid.file}: open_edges")
