"""Where entities are drawn: their world transforms between two ticks, and their places on the HUD."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.buffers import Index, Slots, as_slots
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.store import Store
from cellengine.draw import cell_kernels
from cellengine.draw.cell_kernels import LACKING, VARIED
from cellengine.draw.columns import DEFAULTS, Columns
from cellengine.draw.last_tick import LastTick
from cellengine.draw.scratch import Scratch, fill, sealed, spread
from cellengine.draw.survey import slot_list, surveyed
from cellengine.draw.visibility import Visibility

_PLACED = "x", "y", "z", "matrix"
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
        self._table, self._hud = store.table("transform"), store.table("hud")
        self.scratch, self.visibility = Scratch(), Visibility(store)
        self.begin(1.0)

    def begin(self, alpha: float) -> None:
        self.alpha = alpha
        self.scratch.reset()
        self.visibility.forget()
        self._local: tuple[NDArray[Any], ...] = ()
        self._on_hud: Slots | None = None

    def place(self, index: Index) -> Placement:
        """The placement of living slots."""
        count = slot_list(index)[1]
        given = self.columns(index) if count else {}
        x, y, z, matrix = (spread(given.get(name, DEFAULTS[name]), count) for name in _PLACED)
        if count > 1:
            x, y, z = (each if each.strides[0] else sealed(self.scratch.copy(each)) for each in (x, y, z))
        return Placement(x, y, z, matrix, given.get("screen"))

    def columns(self, index: Index) -> Columns:
        """Those columns of one slot's or more slots' placement that are not at their defaults.

        Consecutive slots that need no interpolation or parent are not copied.
        """
        table, scratch, chosen = self._table, self.scratch, slot_list(index)
        local = self._local = self._local or self._last_tick.blended(self.alpha, scratch)
        survey = LACKING
        if table.allocated:
            survey = cell_kernels.survey_transforms(local, table.word.data, table.bit, chosen)
        columns: Columns = {}
        if survey != LACKING:
            columns = surveyed(survey & 63, _PLACED, local, chosen, scratch)
            if survey >> 6:
                matrices = scratch.array(chosen[1] if survey >> 6 == VARIED else 1, np.float32, (2, 2))
                cell_kernels.matrices(local, chosen, matrices)
                columns["matrix"] = sealed(matrices)
        if survey == LACKING:
            self._compose(columns, index, np.arange(chosen[1]))
        elif (parents := self._store.hierarchy.parent_slots(index)) is not None:
            self._compose(columns, index, parents.nonzero()[0])
        if self._hud.allocated and (screen := self._screen(index, chosen[1])) is not None:
            columns["screen"] = screen
        return columns

    def _compose(self, columns: Columns, index: Index, rows: Slots) -> None:
        """Replace some rows with their transforms in the world."""
        if not len(rows):
            return
        slots = rows + index.start if isinstance(index, slice) else index[rows]
        world, count = self._store.hierarchy.transforms(slots, list(self._local)), slot_list(index)[1]
        with np.errstate(over="ignore"):
            for name, composed in zip(_PLACED, (world.x, world.y, world.z, world.matrix), strict=True):
                like = DEFAULTS[name] if name == "matrix" else self._local[_PLACED.index(name)]
                column = self.scratch.array(count, np.promote_types(like.dtype, np.float32), like.shape[1:])
                fill(column, columns.get(name, DEFAULTS[name]))
                column[rows] = composed
                columns[name] = sealed(column)

    def _screen(self, index: Index, count: int) -> NDArray[Any] | None:
        hud, hierarchy = self._hud, self._store.hierarchy
        if self._on_hud is None:
            pinned = match_for(self._store, _HUD).members()
            self._on_hud = hierarchy.descendants(pinned.slots) if pinned.count else pinned.slots
        if not len(family := self._on_hud):
            return None
        if isinstance(index, slice):
            slots = family[(family >= index.start) & (family < index.stop)]
            rows: Slots = slots - index.start
        else:
            rows = np.isin(index, family, kind="table").nonzero()[0]
            slots = as_slots(index)[rows]
        if not len(rows):
            return None
        while (climbing := ~hud.has(slots)).any():
            slots[climbing] = hierarchy.parent_slots(slots[climbing])
        screen = self.scratch.copy(spread(DEFAULTS["screen"], count))
        screen[rows, 0], screen[rows, 1] = (
            hud.columns[name].readable[slots] for name in ("anchor_x", "anchor_y")
        )
        return sealed(screen)
