"""The world's grid of solid tiles, as systems query and change it."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.navigation import route_kernels, terrain, wall_kernels
from cellengine.addons.navigation.flow import FlowField
from cellengine.addons.navigation.motion import Motion
from cellengine.addons.navigation.source import GridSource
from cellengine.addons.tilemap.question import are_numbers
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.store import Store
from cellengine.core.world.world import BaseWorld
from cellengine.draw.arguments import stack


class TileGrid:
    """`world.grid`: the solid tiles of the world's `tile_grid`, with movement, sight and pathfinding.

    It follows changes to the world, `restore` included, so it can be kept. Positions are in world units. Each
    method takes numbers and returns one result, or takes arrays that broadcast and returns arrays. Each
    raises CellEngineError for a wrong argument, or unless exactly one entity has a `tile_grid`.
    """

    def __init__(self, world: BaseWorld, store: Store) -> None:
        self._world, self._motion = world, Motion(store)
        self.source = GridSource(world)
        """Internal: the tiles and flow fields as they were last read."""

    def _current(self) -> GridSource:
        """This world's grid or, after `switch_scene`, the next scene's if it has one."""
        next_scene = self._world.next_scene
        if next_scene.latest and (switch := next_scene.waiting()):
            previewed: TileGrid = switch.preview.services.own("grid")
            if previewed:
                return previewed.source.refresh()
            switch.refuse_if_spawned("world.grid", "tile_grid")
        return self.source.refresh()

    def __bool__(self) -> bool:
        """Whether any entity has a `tile_grid`."""
        switch = self._world.next_scene.waiting()
        return len((switch.preview.services.own("grid") if switch else self).source.owners) > 0

    def __repr__(self) -> str:
        try:
            solid = self.solid
        except CellEngineError:
            return "<TileGrid: absent or unusable>"
        return f"<TileGrid: {solid.shape[1]} x {solid.shape[0]}, {solid.sum()} solid>"

    # Tiles

    @property
    def solid(self) -> NDArray[np.bool_]:
        """Every tile as it is now, by row and column from the corner. Read-only."""
        return self._current().tiles.solid()

    @property
    def bounds(self) -> tuple[int, int, int, int]:
        """The first column, the first row, and how many there are of each."""
        now = self._current().terrain
        return *now.first, now.padded.shape[1] - 2, now.padded.shape[0] - 2

    @property
    def tile_size(self) -> tuple[float, float]:
        """A tile's width and height in world units."""
        return self._current().terrain.place[2:]

    @property
    def checksum(self) -> int:
        """A 48-bit hash of the solid tiles and their positions. Keep it in a cell, to know when to plan
        again.
        """
        source = self._current()
        return source.tiles.checksum(source.terrain)

    def to_tile(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The column and row that hold a position, whether or not they are within the bounds."""
        return terrain.to_tile(self._current().terrain, x, y)  # type: ignore[no-any-return]

    def to_world(self, column: ArrayLike, row: ArrayLike) -> tuple[Any, Any]:
        """The position of the middle of a tile."""
        return terrain.to_world(self._current().terrain, column, row)  # type: ignore[no-any-return]

    def solid_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether a position is in a solid tile, or outside the bounds."""
        return terrain.solid_at(self._current().terrain, x, y)

    def solid_tiles(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every solid tile, row by row."""
        return terrain.solid_tiles(self._current().terrain)

    def find(self, characters: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every tile written as one of these characters, row by row.

        Raises CellEngineError for a grid that is made from a map, which has no characters.
        """
        source = self._current()
        if not isinstance(characters, str):
            raise error(f"{show(characters)} is not text", 'Give characters of the rows, such as "P".')
        x, y = source.find(characters)
        return x.copy(), y.copy()

    def set_solid(self, x: ArrayLike, y: ArrayLike, solid: ArrayLike = True) -> None:
        """Block or open the tiles at these positions, whatever the text or map says.

        It applies at once, and flow fields are computed again when they are next used. Raises CellEngineError
        for a position outside the grid.
        """
        source = self._current()
        store, now = source.world.store, source.terrain
        if store.read_only or not (
            are_numbers(x, y, solid) and terrain.set_solid(source.editing, x, y, solid)
        ):
            rows = stack(x, y, solid)[0]
            if not (tiles := terrain.locate(now, rows[0], rows[1])).all():
                cause = f"({rows[0, tiles.argmin()]:g}, {rows[1, tiles.argmin()]:g}) is outside the grid"
                raise error(cause, "Check to_tile() against bounds first.")
            if store.read_only:
                raise store.refusal()
            now.counters[terrain.CALLED] = 1
            terrain.set_solid(source.editing, *rows)
        source.save_edits()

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
        now = self._current().terrain
        try:
            return wall_kernels.slide(now, x, y, dx, dy, width, height, radius)  # type: ignore[no-any-return]
        except CellEngineError:
            raise
        except ValueError:
            cause = "a position, move or size is not finite, or a size is negative"
            raise error(cause, "Give real ones.") from None

    def move_entities(self, dt: float) -> None:
        """Move each `grid_mover` by `dt` seconds of its velocity. This is all that `GridMovement` does."""
        self._motion.step(self._world, self.source.refresh().terrain if len(self.source.owners) else None, dt)

    def ray(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """The fraction of a line, from 0 to 1, that lies before the first solid tile, or infinity."""
        return wall_kernels.ray(self._current().terrain, x, y, to_x, to_y)

    def line_of_sight(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """Whether the line between two positions meets no solid tile."""
        return wall_kernels.line_of_sight(self._current().terrain, x, y, to_x, to_y)

    # Pathfinding

    def path(
        self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike, *, diagonal: bool = True
    ) -> Any:
        """A shortest path as rows of the x and y of tiles' middles, or None if there is none.

        Arrays give a list of paths. Each is a search of its own, so for many entities with one goal use
        `flow`.
        """
        routes, allowed = self._current().routes(), _allowed(diagonal)
        if are_numbers(x, y, to_x, to_y):
            return _path(routes, float(x), float(y), float(to_x), float(to_y), allowed)  # type: ignore[arg-type]
        lines, shape = stack(x, y, to_x, to_y)
        paths = [_path(routes, *line, allowed) for line in lines.T.tolist()]
        return paths if shape else paths[0]

    def flow(self, x: ArrayLike, y: ArrayLike, *, diagonal: bool = True) -> FlowField:
        """A flow field towards a goal, or towards the nearest of many.

        It is worked out as far from the goals as it is asked about. Recently used fields are cached, so
        asking again is cheap.
        """
        goals = np.array([[x], [y]], np.float64) if are_numbers(x, y) else stack(x, y)[0]
        return FlowField(self._world.store, self._current, goals, _allowed(diagonal))


def _path(*arguments: Any) -> Any:
    points = route_kernels.path(*arguments)
    return None if points is None else points.view(ResultArray)


def _allowed(diagonal: bool) -> int:
    return route_kernels.ANY_STEP if diagonal else route_kernels.STRAIGHT
