"""The world's grid of solid tiles, as systems query and change it."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.navigation import (
    editing,
    lattice,
    route_kernels,
    sight_kernels,
    terrain,
    view_kernels,
    wall_kernels,
)
from cellengine.addons.navigation.draft import GridDraft
from cellengine.addons.navigation.flow import FlowField
from cellengine.addons.navigation.from_arrays import checked_costs, set_tiles
from cellengine.addons.navigation.motion import Motion
from cellengine.addons.navigation.source import GridSource
from cellengine.addons.tilemap.question import Question, are_numbers
from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.store import Store
from cellengine.core.world.world import BaseWorld
from cellengine.draw.arguments import array, number, stack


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
        self._draft: GridDraft | None = None

    def _current(self) -> GridSource:
        return (self._source() if self._world.next_scene.latest or self._draft else self.source).refresh()

    def _source(self) -> GridSource:
        """This world's grid or, after `switch_scene`, the next scene's if it has one."""
        if self._draft and self._draft.queue is self._world.structure.queue:
            return self._draft.source
        self._draft = None
        if switch := self._world.next_scene.waiting():
            previewed: TileGrid = switch.preview.services.own("grid")
            if previewed:
                return previewed.source
            switch.refuse_if_spawned("world.grid", "tile_grid")
        return self.source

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
    def opaque(self) -> NDArray[np.bool_]:
        """Whether each tile blocks sight, by row and column. Read-only."""
        return self._current().tiles.copy_of("opaque")

    @property
    def costs(self) -> NDArray[np.float64]:
        """What `cost_at` says of each tile, by row and column. Read-only."""
        return self._current().tiles.copy_of("costs")

    @property
    def explored(self) -> NDArray[np.bool_]:
        """Whether `explore` has seen each tile, by row and column. Read-only."""
        return self._current().tiles.copy_of("explored")

    @property
    def characters(self) -> NDArray[np.str_]:
        """Each tile's character in the rows, by row and column. Read-only. A map has none, and raises."""
        return self._current().require_characters().view("<U1")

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
    def corners(self) -> NDArray[np.float64]:
        """A row of x and y for each of a tile's four or six corners, clockwise, from the tile's middle."""
        now = self._current().terrain
        points = np.array([terrain.corner_offset(now.layout, number) for number in range(6)])
        return np.roll(points if now.layout[terrain.SIDE] else points[[0, 1, 3, 4]], 2, 0)

    @property
    def checksum(self) -> int:
        """A 48-bit hash of the walls, their place and the costs. Keep it, to know when to plan again."""
        return self._current().tiles.checksum()

    def to_tile(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The column and row that hold a position, whether or not they are within the bounds."""
        return terrain.to_tile(self._current().terrain, x, y)  # type: ignore[no-any-return]

    def to_world(self, column: ArrayLike, row: ArrayLike) -> tuple[Any, Any]:
        """The position of the middle of a tile."""
        return terrain.to_world(self._current().terrain, column, row)  # type: ignore[no-any-return]

    def positions(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every tile, each by row and column as `solid` is."""
        left, top, width, height = self.bounds
        return self.to_world(np.arange(left, left + width), np.arange(top, top + height)[:, None])

    def neighbours(self, x: ArrayLike, y: ArrayLike, *, diagonal: bool = True) -> tuple[Any, Any]:
        """The x and y of the middles of the 4, 6 or 8 tiles round a position, along a new last axis.

        They may be solid, or outside the bounds.
        """
        now, (points, shape) = self._current().terrain, stack(x, y)
        count = 6 if now.layout[terrain.SIDE] else 8 if diagonal else 4
        to_x, to_y = lattice.neighbours(now, points[0], points[1], float(bool(diagonal)))
        return to_x.reshape(*shape, count), to_y.reshape(*shape, count)

    def tile_distance(
        self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike, *, diagonal: bool = True
    ) -> Any:
        """The fewest steps between the tiles at two positions, whatever is in the way. It is a float."""
        return lattice.tile_distance(self._current().terrain, x, y, to_x, to_y, diagonal)

    def solid_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether a position is in a solid tile, or beyond an edge that is not open."""
        return terrain.solid_at(self._current().terrain, x, y)

    def one_way_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether a position is in a one-way tile."""
        return terrain.one_way_at(self._current().terrain, x, y)

    def opaque_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether a position is in a tile that blocks sight, or beyond an edge that is not open."""
        return terrain.opaque_at(self._current().terrain, x, y)

    def cost_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The cost of the tile at a position. It is infinite where no route may pass."""
        return terrain.cost_at(self._current().terrain, x, y)

    def explored_at(self, x: ArrayLike, y: ArrayLike) -> Any:
        """Whether `explore` has seen the tile at a position."""
        return editing.explored_at(self._current().editing, x, y)

    def solid_tiles(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every solid tile, row by row."""
        return terrain.walls(self._current().terrain, terrain.SOLID)

    def one_way_tiles(self) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Like `solid_tiles`, for the one-way tiles."""
        return terrain.walls(self._current().terrain, terrain.ONE_WAY)

    def find(self, characters: str) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middle of every tile written as one of these characters, row by row.

        Raises CellEngineError for a grid that is made from a map, which has no characters.
        """
        source = self._current()
        if not isinstance(characters, str):
            raise error(f"{show(characters)} is not text", 'Give characters of the rows, such as "P".')
        x, y = source.find(characters)
        return x.copy(), y.copy()

    # Changing tiles

    def set_solid(self, x: ArrayLike, y: ArrayLike, solid: ArrayLike = True) -> None:
        """Block or open the tiles at these positions, whatever the text or map says.

        It applies at once, and flow fields are computed again when they are next used. Raises CellEngineError
        for a position outside the grid.
        """
        self._change(editing.set_wall, x, y, _times(solid, terrain.SOLID))

    def set_one_way(self, x: ArrayLike, y: ArrayLike, one_way: ArrayLike = True) -> None:
        """Like `set_solid`, but the tiles become one-way, or else open."""
        self._change(editing.set_wall, x, y, _times(one_way, terrain.ONE_WAY))

    def set_opaque(self, x: ArrayLike, y: ArrayLike, opaque: ArrayLike = True) -> None:
        """Like `set_solid`, for whether the tiles block sight. That no longer follows from being solid."""
        self._change(editing.set_opaque, x, y, opaque)

    def set_cost(self, x: ArrayLike, y: ArrayLike, cost: ArrayLike) -> None:
        """Like `set_solid`, for what a step onto the tiles costs. With 0 or infinity no route may pass."""
        self._change(editing.set_cost, x, y, cost)

    def _change(self, change: Question, x: Any, y: Any, value: Any) -> None:
        source = self._current()
        store = source.world.store
        if store.read_only or not (are_numbers(x, y, value) and change(source.editing, x, y, value)):
            rows = stack(x, y, value)[0]
            if not (tiles := terrain.locate(source.terrain, rows[0], rows[1])).all():
                cause = f"({rows[0, tiles.argmin()]:g}, {rows[1, tiles.argmin()]:g}) is outside the grid"
                raise error(cause, "Check to_tile() against bounds first.")
            if change is editing.set_cost:
                checked_costs(rows[2])
            if store.read_only:
                raise store.refusal()
            if change is editing.set_wall:
                source.terrain.counters[terrain.CALLED] |= editing.WALLS
            change(source.editing, *rows)
        source.save_edits()

    def set_tiles(
        self,
        tiles: Any,
        at: tuple[int, int] | None = None,
        *,
        legend: str | None = None,
        tile_size: float | None = None,
        costs: ArrayLike | None = None,
        opaque: ArrayLike | None = None,
    ) -> None:
        """Replace the whole grid with an array by row and column, or the region that starts `at` a tile.

        `tiles` holds bools that say which are solid, or characters as in `rows`, or indexes into a `legend`
        such as ".#~". `costs` and `opaque` have the same shape. A whole grid may have a new size, and starts
        with no edits and nothing explored. If the world has no grid, one is spawned.

        The cost is that of reading the whole grid, so change a few tiles with `set_solid`. On a grid from a
        map, `tiles` must be bools and this is such a change.
        """
        world = self._world
        drafting = self._draft and self._draft.queue is world.structure.queue
        if world.store.busy and not (world.store.read_only or drafting or self or at is not None):
            switch = world.next_scene.waiting()
            self._draft = GridDraft(world, switch.later if switch else 0)
        set_tiles(self._source(), tiles, at, legend, tile_size, costs, opaque)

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

    def tiles_for_bodies(self) -> Any:
        """Internal: the tiles, as Collide takes them."""
        return self._motion.tiles(self.source.refresh().terrain)

    def ray(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """The fraction of a line, from 0 to 1, that lies before the first solid tile, or infinity.

        The top of a one-way tile stops a line that comes down onto it.
        """
        return sight_kernels.ray(self._current().terrain, x, y, to_x, to_y)

    def line_of_sight(self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike) -> Any:
        """Whether the line between two positions meets no opaque tile."""
        return sight_kernels.line_of_sight(self._current().terrain, x, y, to_x, to_y)

    def field_of_view(self, x: ArrayLike, y: ArrayLike, radius: ArrayLike = math.inf) -> NDArray[np.bool_]:
        """Whether each tile, by row and column, is seen from a position's tile, or from any of many.

        Opaque tiles are seen too. Of two clear tiles, each sees the other or neither does. The radius is in
        world units, between the middles of tiles.
        """
        source = self._current()
        return view_kernels.as_plane(source.terrain, _visible(source, x, y, radius))

    def visible_tiles(
        self, x: ArrayLike, y: ArrayLike, radius: ArrayLike = math.inf
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """The x and y of the middles of the tiles in `field_of_view`. It costs by those tiles alone."""
        source = self._current()
        return view_kernels.as_positions(source.terrain, _visible(source, x, y, radius))

    def can_see(
        self, x: ArrayLike, y: ArrayLike, to_x: ArrayLike, to_y: ArrayLike, radius: ArrayLike = math.inf
    ) -> Any:
        """Whether the second position's tile is in the first's `field_of_view`. It costs by the distance."""
        return view_kernels.can_see(self._current().routes(), x, y, to_x, to_y, radius)

    def explore(self, x: ArrayLike, y: ArrayLike, radius: ArrayLike = math.inf) -> int:
        """Add a `field_of_view` to `explored`, which is world state. Returns how many tiles are new to it."""
        source = self._current()
        if source.world.store.read_only:
            raise source.world.store.refusal()
        count = editing.explore(source.editing, _visible(source, x, y, radius))
        source.save_edits()
        return count

    # Pathfinding

    def path(
        self,
        x: ArrayLike,
        y: ArrayLike,
        to_x: ArrayLike,
        to_y: ArrayLike,
        *,
        diagonal: bool = True,
        radius: ArrayLike = 0.0,
        width: ArrayLike = 0.0,
        height: ArrayLike = 0.0,
    ) -> Any:
        """A cheapest path as rows of the x and y of tiles' middles, or None if there is none.

        For a body with a `radius`, or a `width` and `height`, they are places where it fits. Arrays give a
        list of paths. Each is a search of its own, so for many entities with one goal use `flow`.
        """
        return self._route(_path, diagonal, x, y, to_x, to_y, radius, width, height)

    def reachable(
        self,
        x: ArrayLike,
        y: ArrayLike,
        points: ArrayLike,
        *,
        diagonal: bool = True,
        radius: ArrayLike = 0.0,
        width: ArrayLike = 0.0,
        height: ArrayLike = 0.0,
    ) -> Any:
        """Arrays of the x, the y and the cost of each tile within so many `points`, the cheapest first.

        A step takes as many points as the tile that it enters costs, and a diagonal one 1.41 times that.
        Arrays give a list of such results. The keywords are those of `path`.
        """
        return self._route(_reachable, diagonal, x, y, points, radius, width, height)

    def _route(self, find: Any, diagonal: bool, *values: Any) -> Any:
        routes, steps = self._current().routes(), float(bool(diagonal))
        try:
            if are_numbers(*values):
                return find(routes, steps, *map(float, values))
            lines, shape = stack(*values)
            found = [find(routes, steps, *line) for line in lines.T.tolist()]
        except CellEngineError:
            raise
        except ValueError:
            raise _bad_size() from None
        return found if shape else found[0]

    def flow(
        self,
        x: ArrayLike,
        y: ArrayLike,
        *,
        diagonal: bool = True,
        radius: float = 0.0,
        width: float = 0.0,
        height: float = 0.0,
    ) -> FlowField:
        """A flow field towards a goal, or towards the nearest of many, for bodies of one size.

        It is worked out as far from the goals as it is asked about. Recently used fields are cached, so
        asking again is cheap.
        """
        goals = np.array([[x], [y]], np.float64) if are_numbers(x, y) else stack(x, y)[0]
        size = (
            number("flow", "radius", radius),
            number("flow", "width", width),
            number("flow", "height", height),
        )
        if any(size) and not all(0 <= each < 1e100 for each in size):
            raise _bad_size()
        return FlowField(self._world.store, self._current, goals, float(bool(diagonal)), size)


def _times(flags: Any, wall: int) -> Any:
    """`wall` where a flag is true, and elsewhere 0."""
    return wall * (flags != 0 if are_numbers(flags) else array(flags) != 0)


def _visible(source: GridSource, x: Any, y: Any, radius: Any) -> Any:
    rows = np.array([[x], [y], [radius]], np.float64) if are_numbers(x, y, radius) else stack(x, y, radius)[0]
    return view_kernels.visible(source.routes(), *rows)


def _path(routes: Any, diagonal: float, x: float, y: float, to_x: float, to_y: float, *size: float) -> Any:
    points = route_kernels.route(routes, x, y, to_x, to_y, True, diagonal, size)
    return None if points is None else points.view(ResultArray)


def _reachable(routes: Any, diagonal: float, x: float, y: float, points: float, *size: float) -> Any:
    rows: Any = route_kernels.route(routes, x, y, points, 0.0, False, diagonal, size)
    return rows[0], rows[1], rows[2]


def _bad_size() -> CellEngineError:
    return error("a body's size is negative or not finite", "Give its radius, or its width and height.")
