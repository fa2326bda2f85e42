"""Leaves out the `play_sound` events that have been heard already."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.event_bus import EventBatch

REMEMBERED_TICKS = 600
"""A world that goes back farther than this has started over, and is not running ticks again."""


class HeardTicks:
    """The clips that each recent tick has played, for when it runs again."""

    def __init__(self) -> None:
        self._clips: dict[int, set[str]] = {}

    def new_in(self, batch: EventBatch) -> EventBatch:
        keys = list(zip(batch.ticks.tolist(), batch.columns["clip"].tolist(), strict=True))
        distinct = set(keys)
        old = {(tick, clip) for tick, clip in distinct if clip in self._clips.get(tick, ())}
        for tick, clip in sorted(distinct):
            self._clips.setdefault(tick, set()).add(clip)
        while len(self._clips) > REMEMBERED_TICKS:
            del self._clips[next(iter(self._clips))]
        return _rows(batch, np.array([key not in old for key in keys])) if old else batch


class PredictedSounds:
    """What a client's shared systems have played, and the server may yet send a copy of."""

    def __init__(self) -> None:
        self._waiting: deque[tuple[int, str, float, float]] = deque(maxlen=256)

    def add(self, batch: EventBatch) -> None:
        columns = (batch.columns[name].tolist() for name in ("clip", "x", "y"))
        self._waiting += zip(batch.ticks.tolist(), *columns, strict=True)

    def new_in(self, batch: EventBatch, patience: float) -> EventBatch:
        """Each prediction of the last `patience` ticks cancels the nearest event of its clip."""
        new, now, fields = np.ones(len(batch), np.bool_), int(batch.ticks[-1]), batch.columns
        for _ in range(len(self._waiting)):
            tick, clip, x, y = predicted = self._waiting.popleft()
            if abs(now - tick) > patience:
                continue
            if len(rows := np.flatnonzero(new & (fields["clip"] == clip))):
                gaps = np.nan_to_num(fields["x"][rows] - x), np.nan_to_num(fields["y"][rows] - y)
                new[rows[np.hypot(*gaps).argmin()]] = False
            else:
                self._waiting.append(predicted)
        return _rows(batch, new)


def _rows(batch: EventBatch, kept: NDArray[np.bool_]) -> EventBatch:
    return EventBatch(batch.ticks[kept], {name: column[kept] for name, column in batch.columns.items()})
