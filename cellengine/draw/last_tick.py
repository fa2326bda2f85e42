"""Remembers where things were one tick ago, so that a frame can be drawn between the two."""

import math
from collections.abc import Callable
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.buffers import Slots
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import short_ways, wrap_of
from cellengine.draw import cell_kernels
from cellengine.draw.scratch import Scratch, spread
from cellengine.draw.snapping import Pixel

IDLE_TICKS = 256
"""Transforms are no longer copied once this many ticks have passed without a frame."""
CAMERAS = Filter(frozenset(["camera"]))
_READABLE = attrgetter("readable")
_EVERYONE = np.ones(1, np.bool_)


class LastTick:
    """A copy of the local transforms and the cameras' zooms and offsets. It is not saved or hashed."""

    def __init__(self, store: Store, teleport_distance: float | None) -> None:
        self._store, self._teleport_distance = store, teleport_distance
        self._table = store.table("transform")
        self._columns = [self._table.columns[name] for name in TRANSFORM_FIELDS]
        self._float = np.result_type(np.float32, *(column.field.dtype for column in self._columns))
        self._cameras = match_for(store, CAMERAS)
        self._memory = Scratch()
        self._drawn_at = -math.inf
        self._before: NDArray[Any] | None = None
        """A row for each field of the transform."""
        self._lenses: dict[int, list[float]] = {}
        fields = store.cells["camera"].fields
        # A game's own field of the same name is left alone.
        offsets = (name * (name in fields and bool(fields[name].since)) for name in ("offset_x", "offset_y"))
        self._lens_fields = "zoom", *offsets
        self.trails: dict[int, dict[float, tuple[Pixel, Pixel]]] = {}
        """For each snapping camera, its `Trail.last`."""
        self._parents: NDArray[np.int32] | None = None
        self._owners: NDArray[np.int64] = np.zeros(0, np.int64)
        """For each slot, the entity whose transform was copied, or 0."""
        self._version = -1
        """The table's version when `_owners` was made, or -1 if a teleport has changed it since."""
        self.listeners: list[Callable[[Slots], None]] = []
        """Called with the slots of each teleport."""

    def watch(self) -> None:
        """Note that a frame is being drawn, so that `remember` keeps copying."""
        self._drawn_at = self._store.tick

    def forget(self) -> None:
        """Drop the copy, so that the next frame is not interpolated."""
        self._before, self._lenses, self.trails = None, {}, {}

    def remember(self) -> None:
        """Copy the transforms and zooms. Call it just before a tick that a frame may follow."""
        store, table = self._store, self._table
        if abs(store.tick - self._drawn_at) > IDLE_TICKS or not table.allocated:
            self.forget()
            return
        end = table.holders().stop
        if self._version != table.version or len(self._owners) != end:
            self._version = table.version
            if len(self._owners) != end:
                self._owners = np.empty(end, np.int64)
            np.multiply(store.allocator.ids[:end], table.has(slice(0, end)), out=self._owners)
        if self._before is None or self._before.shape[1] != end:
            self._memory.reset()
            self._before = self._memory.array(len(TRANSFORM_FIELDS), self._float, (end,))
        cell_kernels.copy_transforms(self._now(), self._before)
        parents = store.hierarchy.parent_slots(slice(0, end))
        self._parents = None if parents is None else parents.copy()
        self._lenses = {}
        if store.tables["camera"].allocated:
            for slot in self._cameras.members().each():
                self._lenses[store.allocator.cells[slot]] = self._lens_of(slot)

    def _now(self) -> tuple[NDArray[Any], ...]:
        return tuple(map(_READABLE, self._columns))

    def teleport(self, slots: Slots) -> None:
        """Have these entities drawn where they are, until the next tick."""
        for listener in self.listeners:
            listener(slots)
        self._owners[slots[slots < len(self._owners)]] = 0
        self._version = -1
        for entity in self._lenses.keys() & self._store.allocator.ids[slots].tolist():
            del self._lenses[entity]

    def lens(self, camera: int, slot: int, alpha: float) -> list[float]:
        """A camera's zoom, and then its offsets, `alpha` of the way from the last tick's to these."""
        now = self._lens_of(slot)
        before = self._lenses.get(camera, now)
        if alpha >= 1 or not (before[0] > 0 and now[0] > 0 and math.isfinite(sum(before))):
            return now
        return [old + (new - old) * alpha for old, new in zip(before, now, strict=True)]

    def _lens_of(self, slot: int) -> list[float]:
        columns = self._store.tables["camera"].columns
        return [columns[name].readable.item(slot) if name else 0.0 for name in self._lens_fields]

    def blended(self, alpha: float, scratch: Scratch) -> tuple[NDArray[Any], ...]:
        """Each slot's local transform, `alpha` of the way from the last tick's to the present one."""
        now, before = self._now(), self._before
        if alpha >= 1 or before is None:
            return now
        for old, new, period in zip(before, now, wrap_of(self._store)[2:], strict=False):
            if period:  # What has crossed the seam came from just outside, and not from the far side.
                with np.errstate(invalid="ignore"):
                    crossed = (abs(new[: len(old)] - old) > period / 2).nonzero()[0]
                    old[crossed] = new[crossed] - short_ways(new[crossed] - old[crossed], period)
        steady = self._steady(scratch)
        if self._teleport_distance is not None:
            steady = scratch.copy(spread(steady, len(self._owners)))
            cell_kernels.drop_jumps(before, now, float(self._teleport_distance), steady)
        out = scratch.array(len(now), self._float, (max(self._store.extent, before.shape[1]),))
        changed = cell_kernels.blend(before, now, steady, alpha, out)
        return tuple([out[at] if changed >> at & 1 else column for at, column in enumerate(now)])

    def _steady(self, scratch: Scratch) -> NDArray[np.bool_]:
        """A mask of the slots that still hold the same entity under the same parent. A single entry applies
        to all.
        """
        old = slice(0, len(self._owners))
        parents = self._store.hierarchy.parent_slots(old)
        if self._version == self._table.version and parents is None and self._parents is None:
            return _EVERYONE
        steady = scratch.array(old.stop, np.bool_)
        np.equal(self._owners, self._store.allocator.ids[old], out=steady)
        if parents is not None:
            steady &= parents == (0 if self._parents is None else self._parents)
        return steady
