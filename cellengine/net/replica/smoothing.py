"""Hides a correction, by showing an entity where it was predicted and letting the difference fade."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

import cellengine.math
from cellengine.core.store.allocator import Ids
from cellengine.core.store.store import Store
from cellengine.core.store.wrapping import short_ways, wrap_of
from cellengine.net.replica.entity_copies import EntityCopies, Part
from cellengine.net.replica.interpolation import short_way

_FIELDS = ("x", "y", "z", "rotation")
_UNSEEN = 1e-3
_LEFT = 0.05
"""The fraction of an error that remains when the smoothing time is over."""


class Smoothing:
    def __init__(self, store: Store, ticks: float) -> None:
        self._store, self._table = store, store.table("transform")
        self.columns = [self._table.columns[name] for name in _FIELDS]
        self._fade = cellengine.math.pow(_LEFT, 1 / ticks) if ticks else 0.0
        self._ids: Ids = np.zeros(0, np.int64)
        self._offsets = np.zeros((len(_FIELDS), 0))

    def gaps(self, old: EntityCopies, new: EntityCopies) -> tuple[Ids, NDArray[Any]]:
        """The entities that have a transform in both copies, and `old` minus `new` for each field."""
        if self._table not in old.holders or self._table not in new.holders:
            return self._ids[:0], self._offsets[:, :0]
        ids, here, there = np.intersect1d(old.holders[self._table], new.holders[self._table], True, True)
        with np.errstate(all="ignore"):
            gaps = np.array(
                [old.values[c][here].astype(np.float64) - new.values[c][there] for c in self.columns]
            )
            gaps[3] = short_way(gaps[3])
            gaps[0], gaps[1] = map(short_ways, gaps[:2], wrap_of(self._store)[2:])
        return ids, np.nan_to_num(gaps, posinf=0, neginf=0)

    def absorb(self, old: EntityCopies, new: EntityCopies, jumped: Ids) -> None:
        """Hide a change of prediction from `old` to `new`. Entities that `jumped` move at once."""
        ids, offsets = self.gaps(old, new)
        _, here, there = np.intersect1d(ids, self._ids, True, True)
        offsets[:, here] += self._offsets[:, there]
        kept = ~np.isin(ids, jumped) & (self._fade > 0)
        self._ids, self._offsets = ids[kept], offsets[:, kept]

    def fade(self) -> None:
        """Shrink the offsets by one tick's worth."""
        if len(self._ids):
            self._offsets *= self._fade
            seen = (abs(self._offsets) > _UNSEEN).any(0)
            self._ids, self._offsets = self._ids[seen], self._offsets[:, seen]

    def show(self, predicted: set[Part]) -> None:
        """Add the offsets to the store, which must hold the prediction."""
        if len(self._ids):
            slots = self._store.allocator.slots(self._ids)
            rows = self._table.has(slots)
            for column, offsets in zip(self.columns, self._offsets, strict=True):
                if column in predicted:
                    column.data[slots[rows]] = column.data[slots[rows]] + offsets[rows]
