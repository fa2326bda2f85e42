"""Flow fields, and the cache that keeps the most recently used."""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.navigation import route_kernels
from cellengine.addons.navigation.terrain import Terrain
from cellengine.core import limits
from cellengine.core.services import SavedByReference
from cellengine.draw.arguments import shaped, stack


class FlowArrays(NamedTuple):
    """For each padded tile: the length of its shortest path, that path's first step, and its goal."""

    length: NDArray[np.float64]
    way: NDArray[np.uint8]
    goal: NDArray[np.int32]


class FlowCache:
    """A terrain's cached flow fields. Each depends only on its key, so eviction never changes a result."""

    def __init__(self, terrain: Terrain) -> None:
        self.terrain = terrain
        self.kept: OrderedDict[tuple[bytes, int], FlowArrays] = OrderedDict()
        self._bytes = 0

    def get(self, key: tuple[bytes, int]) -> FlowArrays:
        """The field for a key, which is the goals' tiles and the mask of the steps that are allowed."""
        if key in self.kept:
            self.kept.move_to_end(key)
            return self.kept[key]
        terrain, size = self.terrain, self.terrain.padded.size
        flood = FlowArrays(
            np.full(size, np.inf), np.full(size, route_kernels.LOST, np.uint8), np.full(size, -1, np.int32)
        )
        goals = np.frombuffer(key[0], np.int64)
        route_kernels.flood(terrain.padded, terrain.steps, key[1], terrain.place, goals, *flood)
        self.kept[key] = flood
        each = sum(array.nbytes for array in flood)
        self._bytes += each + len(key[0])
        while len(self.kept) > limits.FLOW_FIELDS or (self._bytes > limits.FLOW_BYTES and len(self.kept) > 1):
            self._bytes -= each + len(self.kept.popitem(last=False)[0][0])
        return flood


class FlowField(SavedByReference):
    """The shortest paths from every tile to the nearest of some goals. Get one from `TileGrid.flow`.

    It follows changes to the grid, so a system can keep it. Each method takes a world position or arrays of
    them, and raises CellEngineError as `TileGrid`'s do.
    """

    def __init__(self, cache: Callable[[], FlowCache], goals: NDArray[np.float64], allowed: int) -> None:
        self._cache, self._goals, self._allowed = cache, goals, allowed
        self._located: tuple[Any, ...] = ()
        self._key = b"", allowed

    def __repr__(self) -> str:
        count = self._goals.shape[1]
        return f"<FlowField to {count} goal{'s' * (count != 1)}>"

    def _current(self) -> tuple[Terrain, FlowArrays]:
        cache = self._cache()
        terrain = cache.terrain
        if self._located != (layout := (terrain.place, terrain.solid.shape)):
            self._located, self._key = layout, (terrain.locate(self._goals).tobytes(), self._allowed)
        return terrain, cache.get(self._key)

    def direction(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The x and y of a unit vector along the path. It is zero at the goal, and where there is no path."""
        (terrain, flood), (points, shape) = self._current(), stack(x, y)
        route_kernels.steer(terrain.padded, terrain.place, flood.way, flood.goal, self._goals, points)
        return shaped(points[0], shape), shaped(points[1], shape)

    def distance(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The path's length in world units, between the middles of tiles. It is infinite if there is none."""
        (terrain, flood), (points, shape) = self._current(), stack(x, y)
        return shaped(flood.length[terrain.locate(points)], shape)

    def goal(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The index of the goal that the path leads to, or -1."""
        (terrain, flood), (points, shape) = self._current(), stack(x, y)
        return shaped(flood.goal[terrain.locate(points)], shape)

    def saved_as(self) -> tuple[str, Any]:
        """Internal: see `SavedByReference`."""
        straight = 15  # The steps that are allowed without diagonals.
        return "$flow", [[list(map(repr, axis)) for axis in self._goals.tolist()], self._allowed > straight]
