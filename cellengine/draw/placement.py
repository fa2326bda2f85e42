"""Where entities are drawn: their world transforms between two ticks, and their places on the HUD."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.buffers import Index, Slots, as_slots
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.store import Store
from cellengine.draw import kernels
from cellengine.draw.columns import DEFAULTS, shrunk
from cellengine.draw.last_tick import LastTick
from cellengine.draw.scratch import Scratch, sealed, spread

_HUD = Filter(frozenset(["hud"]))


@dataclass(frozen=True, eq=False, repr=False)
class Placement:
    """Where some entities are drawn, from `Scene.place`: read-only arrays to pass to a `DrawList`.

    Each has a row for each entity, and is valid for one frame.
    """

    x: NDArray[np.floating]
    """The world x, interpolated between ticks. On the HUD it is pixels from the point in `screen`."""
    y: NDArray[np.floating]
    """The same for y."""
    z: NDArray[np.floating]
    """The same for z."""
    matrix: NDArray[np.floating]
    """[n, 2, 2]: the rotation and scale, with those of the ancestors."""
    screen: NDArray[np.floating] | None
    """[n, 2]: the HUD's anchor point, or NaN for an entity in the world. None if all are in the world."""

    def __len__(self) -> int:
        """The number of entities."""
        return len(self.x)

    def __getitem__(self, rows: Any) -> "Placement":
        """The rows that a mask, a slice or an array of indices chooses."""
        screen = None if self.screen is None else self.screen[rows]
        return Placement(self.x[rows], self.y[rows], self.z[rows], self.matrix[rows], screen)

    def __repr__(self) -> str:
        return f"<Placement of {len(self)} entities>"


class Placer:
    """Computes placements for one moment, which `begin` sets. It reuses its memory for the next moment."""

    def __init__(self, store: Store, last_tick: LastTick) -> None:
        self._store, self._last_tick = store, last_tick
        self._table = store.table("transform")
        self._scratch = Scratch()
        self.begin(1.0)

    def begin(self, alpha: float) -> None:
        self.alpha = alpha
        self._scratch.reset()
        self._local: list[NDArray[Any]] = []

    def place(self, index: Index) -> Placement:
        """The placement of living slots. Consecutive slots that need no interpolation or parent are not
        copied.
        """
        present = self._table.has(index)
        count, scratch, hierarchy = len(present), self._scratch, self._store.hierarchy
        self._local = self._local or self._last_tick.blended(self.alpha, scratch)
        if not self._table.allocated:
            local = [sealed(np.full(count, value, np.float32)) for value in (0, 0, 0, 0, 1, 1)]
        elif isinstance(index, slice):
            local = [sealed(column[index]) for column in self._local]
        else:
            local = [scratch.take(column, index) for column in self._local]
        columns = [*local[:3], self._matrices(*map(shrunk, local[3:]), count=count)]

        parents = hierarchy.parent_slots(index)
        simple = present if parents is None else present & (parents == 0)
        if np.count_nonzero(simple) < count:
            rows = np.flatnonzero(~simple)
            slots = rows + index.start if isinstance(index, slice) else index[rows]
            world = hierarchy.transforms(slots, self._local)
            columns = [scratch.copy(column) for column in columns]
            with np.errstate(over="ignore"):
                for column, composed in zip(columns, (world.x, world.y, world.z, world.matrix), strict=True):
                    column[rows] = composed
                    sealed(column)
        return Placement(columns[0], columns[1], columns[2], columns[3], self._screen(index, count))

    def _matrices(self, *local: NDArray[Any], count: int) -> NDArray[Any]:
        out = self._scratch.array(max(map(len, local)), np.float32, (2, 2))
        kernels.matrices(*local, out)
        return spread(sealed(out), count)

    def _screen(self, index: Index, count: int) -> NDArray[Any] | None:
        pinned = match_for(self._store, _HUD).members()
        if not pinned.count:
            return None
        hud, hierarchy = self._store.table("hud"), self._store.hierarchy
        family = hierarchy.descendants(pinned.slots)
        if isinstance(index, slice):
            slots = family[(family >= index.start) & (family < index.stop)]
            rows: Slots = slots - index.start
        else:
            rows = np.flatnonzero(np.isin(index, family, kind="table"))
            slots = as_slots(index)[rows]
        if not len(rows):
            return None
        while (climbing := ~hud.has(slots)).any():
            slots[climbing] = hierarchy.parent_slots(slots[climbing])
        screen = self._scratch.copy(spread(DEFAULTS["screen"], count))
        screen[rows, 0], screen[rows, 1] = (
            hud.columns[name].data[slots] for name in ("anchor_x", "anchor_y")
        )
        return sealed(screen)
