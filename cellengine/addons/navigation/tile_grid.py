"""The world's grid of solid tiles, as systems query and change it."""

import itertools
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.navigation import route_kernels, wall_kernels
from cellengine.addons.navigation.flow import FlowCache, FlowField
from cellengine.addons.navigation.motion import Motion
from cellengine.addons.navigation.terrain import GridSource, Terrain
from cellengine.addons.navigation.text import code_points, write_edits
from cellengine.addons.navigation.watch import ChangeDetector
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.store.store import Store
from cellengine.core.world.world import BaseWorld
from cellengine.draw.arguments import shaped, stack, tile_numbers


class _CachedGrid:
    """What has been derived from one world's `tile_grid`, which is read again whenever that changes."""

    def __init__(self, world: BaseWorld) -> None:
        self.world, self.owners = world, world.query("tile_grid")
        self.source: GridSource
        self._detector: ChangeDetector | None = None
        self._cache = _one_tile()

    def refresh(self) -> FlowCache:
        if self._detector is None or self._detector.changed():
            self._detector = None
            if len(self.owners) != 1:
                cause = f"the world has {len(self.owners) or 'no'} entities with a tile_grid"
                raise error(cause, 'It needs exactly one. "if world.grid:" tells whether it has any.')
            self.source = GridSource(self.world, int(self.owners.ids[0]))
            if not self.source.terrain.same_as(self._cache.terrain):
                self._cache = FlowCache(self.source.terrain)
            self._detector = ChangeDetector(self.world.store, self.source.entities)
        return self._cache


class TileGrid:
    """`world.grid`: the solid tiles of the world's `tile_grid`, with movement, sight and pathfinding.

    It follows changes to the world, `restore` included, so it can be kept. Positions are in world units. Each
    method takes numbers and returns one result, or takes arrays that broadcast and returns arrays. Each
    raises CellEngineError for a wrong argument, or unless exactly one entity has a `tile_grid`.
    """

    def __init__(self, world: BaseWorld, store: Store) -> None:
        self._world, self._motion = world, Motion(store)
        self.cached = _CachedGrid(world)
        """Internal: the tiles and flow fields as they were last read."""

    def _in_effect(self) -> _CachedGrid:
        """This world's grid or, after `switch_scene`, the next scene's if it has one."""
        if (switch := self._world.next_scene.waiting()) is None:
            return self.cached
        previewed: TileGrid = switch.preview.services.own("grid")
        if previewed:
            return previewed.cached
        switch.refuse_if_spawned("world.grid", "tile_grid")
        return self.cached

    def _current(self) -> FlowCache:
        return self._in_effect().refresh()

    def _terrain(self) -> Terrain:
        return self._current().terrain

    def __bool__(self) -> bool:
        """Whether any entity has a `tile_grid`."""
        switch = self._world.next_scene.waiting()
        return len((switch.preview.services.own("grid") if switch else self).cached.owners) > 0

    def __repr__(self) -> str:
        try:
            solid = self._terrain().solid
        except CellEngineError:
            return "<TileGrid: absent or unusable>"
        return f"<TileGrid: {solid.shape[1]} x {solid.shape[0]}, {solid.sum()} solid>"

    # Tiles

    @property
    def solid(self) -> NDArray[np.bool_]:
        """Every tile as it is now, by row and column from the corner. Read-only."""
        return self._terrain().solid

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The first column, the first row, and how many there are of each."""
        terrain = self._terrain()
        return *terrain.first, terrain.solid.shape[1], terrain.solid.shape[0]

    @property
    def tile_size(self) -> tuple[float, float]:
        """A tile's width and height in world units."""
        return self._terrain().place[2:]

    @property
    def checksum(self) -> int:
        """A 48-bit hash of the solid tiles and their positions. Keep it in a cell, to know when to plan
        again.
        """
        return self._terrain().checksum

    def to_tile(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The column and row that hold a position, whether or not they are within the bounds."""
        terrain, (points, shape) = self._terrain(), stack(x, y)
        with np.errstate(all="ignore"):
            places = np.floor((points.T - terrain.place[:2]) / terrain.place[2:]) + terrain.first
        column, row = tile_numbers(places).T
        return shaped(column, shape), shaped(row, shape)

    def to_world(self, column: ArrayLike, row: ArrayLike) -> tuple[Any, Any]:
        """The position of the middle of a tile."""
        terrain, (places, shape) = self._terrain(), stack(column, row)
        x, y = terrain.middles(places[0] - terrain.first[0], places[1] - terrain.first[1])
        return shaped(x, shape), shaped(y, shape)

    def solid_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether a position is in a solid tile, or outside the bounds."""
        terrain, (points, shape) = self._terrain(), stack(x, y)
        return shaped(terrain.padded.take(terrain.locate(points)) != 0, shape)

    def solid_tiles(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every solid tile, row by row."""
        terrain = self._terrain()
        return terrain.middles(*terrain.solid.nonzero()[::-1])

    def find(self, characters: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every tile written as one of these characters, row by row.

        Raises CellEngineError for a grid that is made from a map, which has no characters.
        """
        terrain, source = self._terrain(), self._in_effect().source
        if not isinstance(characters, str):
            raise error(f"{show(characters)} is not text", 'Give characters of the rows, such as "P".')
        if source.characters is None:
            raise error("a grid from a map has no characters", "Ask world.tiles() about its layers.")
        return terrain.middles(*np.isin(source.characters, code_points(characters)).nonzero()[::-1])

    def set_solid(self, x: ArrayLike, y: ArrayLike, solid: ArrayLike = True) -> None:
        """Block or open the tiles at these positions, whatever the text or map says.

        It applies at once, and flow fields are computed again when they are next used. Raises CellEngineError
        for a position outside the grid.
        """
        terrain, (rows, _) = self._terrain(), stack(x, y, solid)
        tiles = terrain.locate(rows)
        if not tiles.all():
            cause = f"({rows[0, tiles.argmin()]:g}, {rows[1, tiles.argmin()]:g}) is outside the grid"
            raise error(cause, "Check to_tile() against bounds first.")
        padded = terrain.padded.copy()
        padded.put(tiles, rows[2] != 0)
        wanted = padded[1:-1, 1:-1]
        grid = self._in_effect()
        down, across = (wanted != grid.source.base).nonzero()
        edits = write_edits(across + terrain.first[0], down + terrain.first[1], wanted[down, across])
        grid.world.scatter(grid.owners.ids, "tile_grid", "edits", edits)

    # Moving and seeing

    def slide(
        self,
        x: ArrayLike,
        y: ArrayLike,
        dx: ArrayLike,
        dy: ArrayLike,
        *,
        radius: ArrayLike = 0.0,
        width: ArrayLike = 0.0,
        height: ArrayLike = 0.0,
    ) -> tuple[Any, Any, Any, Any]:
        """Try to move a circle or a box by (dx, dy), sliding along walls.

        Returns the x and y where it ends, and the x and y of the normal of the wall that it met.
        """
        terrain, (rows, shape) = self._terrain(), stack(x, y, dx, dy, width, height, radius)
        if not (np.abs(rows) < 1e100).all() or (rows[4:] < 0).any():
            raise error("a position, move or size is not finite, or a size is negative", "Give real ones.")
        rows[4:6] /= 2
        wall_kernels.slide(terrain.padded, terrain.place, terrain.skin, rows)
        x, y, normal_x, normal_y = (shaped(each, shape) for each in (*rows[:2], *rows[2:4].astype(np.int8)))
        return x, y, normal_x, normal_y

    def move_entities(self, dt: float) -> None:
        """Move each `grid_mover` by `dt` seconds of its velocity. This is all that `GridMovement` does."""
        self._motion.step(self._world, self.cached.refresh().terrain if len(self.cached.owners) else None, dt)

    def ray(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """The fraction of a line, from 0 to 1, that lies before the first solid tile, or infinity."""
        terrain, (lines, shape) = self._terrain(), stack(x, y, to_x, to_y)
        shares = np.empty(lines.shape[1])
        wall_kernels.cast(terrain.padded, terrain.sums, terrain.place, lines, shares)
        return shaped(shares, shape)

    def line_of_sight(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """Whether the line between two positions meets no solid tile."""
        return self.ray(x, y, to_x, to_y) > 1

    # Pathfinding

    def path(
        self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike, *, diagonal: bool = True
    ) -> Any:
        """A shortest path as rows of the x and y of tiles' middles, or None if there is none.

        Arrays give a list of paths. Each is a search of its own, so for many entities with one goal use
        `flow`.
        """
        terrain, (lines, shape) = self._terrain(), stack(x, y, to_x, to_y)
        starts, goals = terrain.locate(lines[:2]), terrain.locate(lines[2:])
        padded = terrain.padded
        tiles, ends = route_kernels.search(
            padded, terrain.steps, _allowed(diagonal), terrain.place, starts, goals
        )
        rows, columns = np.divmod(tiles, padded.shape[1])
        points, cuts = np.stack(terrain.middles(columns - 1, rows - 1), 1), [0, *ends.tolist()]
        paths = [points[a:b][::-1] if b > a else None for a, b in itertools.pairwise(cuts)]
        return paths if shape else paths[0]

    def flow(self, x: ArrayLike, y: ArrayLike, *, diagonal: bool = True) -> FlowField:
        """A flow field towards a goal, or towards the nearest of many.

        Its first use searches the whole grid. Recently used fields are cached, so asking again is cheap.
        """
        return FlowField(self._current, stack(x, y)[0], _allowed(diagonal))


def _allowed(diagonal: bool) -> int:
    return 255 if diagonal else 15


def _one_tile() -> FlowCache:
    return FlowCache(Terrain(np.zeros((1, 1), np.bool_), (0.0, 0.0, 1.0, 1.0), (0, 0)))
