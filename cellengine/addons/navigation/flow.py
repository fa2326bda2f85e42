"""Flow fields, as systems ask them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.navigation import flow_kernels
from cellengine.addons.navigation.flow_kernels import Flow
from cellengine.addons.navigation.route_kernels import STRAIGHT
from cellengine.addons.navigation.source import GridSource
from cellengine.core.services import SavedByReference
from cellengine.core.store.store import Store


class FlowField(SavedByReference):
    """The shortest paths from every tile to the nearest of some goals. Get one from `TileGrid.flow`.

    It follows changes to the grid, so a system can keep it. Each method takes a world position or arrays of
    them, and raises CellEngineError as `TileGrid`'s do.
    """

    def __init__(
        self, store: Store, source: Callable[[], GridSource], goals: NDArray[np.float64], allowed: int
    ) -> None:
        self._source, self._goals, self._allowed = source, goals, allowed
        self.store = store
        """Internal: that of the world whose grid it is of."""
        self._flow: Flow | None = None

    def __repr__(self) -> str:
        count = self._goals.shape[1]
        return f"<FlowField to {count} goal{'s' * (count != 1)}>"

    def within(self, source: GridSource) -> Flow:
        """Internal: what the kernels take."""
        flows, goals, allowed = source.flows(), self._goals, self._allowed
        if self._flow is None or self._flow.flows is not flows:
            self._flow = Flow(flows, goals, allowed, flow_kernels.flow_key(flows.terrain, goals, allowed))
        return self._flow

    def direction(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The x and y of a unit vector along the path. It is zero at the goal, and where there is no path."""
        return flow_kernels.direction(self.within(self._source()), x, y)  # type: ignore[no-any-return]

    def distance(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The path's length in world units, between the middles of tiles. It is infinite if there is none."""
        return flow_kernels.distance(self.within(self._source()), x, y)

    def goal(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The index of the goal that the path leads to, or -1."""
        return flow_kernels.goal(self.within(self._source()), x, y)

    def saved_as(self) -> tuple[str, Any]:
        """Internal: see `SavedByReference`."""
        return "$flow", [[list(map(repr, axis)) for axis in self._goals.tolist()], self._allowed > STRAIGHT]
