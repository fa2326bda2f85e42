"""Flow fields, as systems ask them."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.addons.navigation import flow_kernels
from cellengine.addons.navigation.flow_kernels import DIRECTION, DISTANCE, GOAL, Flow
from cellengine.addons.navigation.lattice import Size
from cellengine.addons.navigation.source import GridSource
from cellengine.addons.tilemap.question import are_numbers
from cellengine.core.services import SavedByReference
from cellengine.core.store.store import Store
from cellengine.draw.arguments import shaped, stack


class FlowField(SavedByReference):
    """The cheapest paths from every tile to the nearest of some goals. Get one from `TileGrid.flow`.

    It follows changes to the grid, so a system can keep it. Each method takes a world position or arrays of
    them, and raises CellEngineError as `TileGrid`'s do.
    """

    def __init__(
        self,
        store: Store,
        source: Callable[[], GridSource],
        goals: NDArray[np.float64],
        diagonal: float,
        size: Size,
    ) -> None:
        self._source, self._goals, self._steps = source, goals, (diagonal, size)
        self.store = store
        """Internal: that of the world whose grid it is of."""
        self._flow: Flow | None = None

    def __repr__(self) -> str:
        count = self._goals.shape[1]
        return f"<FlowField to {count} goal{'s' * (count != 1)}>"

    def within(self, source: GridSource) -> Flow:
        """Internal: what the kernels take."""
        flows, goals, steps = source.flows(), self._goals, self._steps
        if self._flow is None or self._flow.flows is not flows:
            self._flow = Flow(flows, goals, *steps, flow_kernels.flow_key(flows.terrain, goals, *steps))
        return self._flow

    def _ask(self, what: int, x: Any, y: Any) -> tuple[Any, Any]:
        flow = self.within(self._source())
        if are_numbers(x, y):
            return flow_kernels.ask(flow, what, float(x), float(y))
        points, shape = stack(x, y)
        flow_kernels.ask_all(flow, what, points)
        return shaped(points[0], shape), shaped(points[1], shape)

    def direction(self, x: ArrayLike, y: ArrayLike) -> tuple[Any, Any]:
        """The x and y of a unit vector along the path. It is zero at the goal, and where there is no path."""
        return self._ask(DIRECTION, x, y)

    def distance(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The path's length in world units, with each step times the cost of the tile that it enters.

        It is measured between the middles of tiles, and is infinite if there is no path.
        """
        return self._ask(DISTANCE, x, y)[0]

    def goal(self, x: ArrayLike, y: ArrayLike) -> Any:
        """The index of the goal that the path leads to, or -1."""
        index = self._ask(GOAL, x, y)[0]
        return int(index) if isinstance(index, float) else index.astype(np.int32)

    def saved_as(self) -> tuple[str, Any]:
        """Internal: see `SavedByReference`."""
        goals, (diagonal, size) = [list(map(repr, axis)) for axis in self._goals.tolist()], self._steps
        return "$flow", [goals, bool(diagonal), *(size if any(size) else ())]
