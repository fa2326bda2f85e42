"""A ring of recent snapshots, for rollback."""

import math
import operator
from collections import deque
from collections.abc import Hashable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error, show
from cellengine.core.save.snapshot import Snapshot, take_snapshot
from cellengine.core.store.buffers import Index
from cellengine.core.store.column import Column
from cellengine.standard.api import World


class Buffers:
    """Memory for one snapshot at a time. Taking the next into it spoils the last."""

    def __init__(self) -> None:
        self._arrays: dict[Hashable, NDArray[Any]] = {}

    def keep(self, key: Hashable, array: NDArray[Any], index: Index) -> NDArray[Any]:
        count = index.stop - index.start if isinstance(index, slice) else len(index)
        # A reload replaces the columns, and memory kept under the old ones would never be used again.
        key = (key.field.path if isinstance(key, Column) else key), array.dtype, array.shape[1:]
        buffer = self._arrays.get(key)
        if buffer is None or len(buffer) < count:
            # A world that grows a little each tick should not need new memory each tick.
            rows = count if buffer is None else math.ceil(count * 1.25)
            buffer = self._arrays[key] = np.empty((rows, *array.shape[1:]), array.dtype)
        if isinstance(index, slice):
            buffer[:count] = array[index]
        else:
            array.take(index, axis=0, out=buffer[:count], mode="clip")
        return buffer[:count]


def positive(value: Any, name: str) -> int:
    """Raises CellEngineError."""
    if not hasattr(value, "__index__") or value < 1:
        raise error(f"{name} cannot be {show(value)}", "Pass a whole number, 1 or more.")
    return operator.index(value)


def as_world(value: World) -> World:
    """Raises CellEngineError."""
    if not (hasattr(value, "store") and hasattr(value, "game")):
        raise error(f"{show(value)} is not a world", "Pass what game.new_world() or load_world() returned.")
    return value


class History:
    """The last `ticks` recordings of a world. Once it is full, each reuses the memory of the oldest."""

    def __init__(self, world: World, ticks: int) -> None:
        self._world, self._size = as_world(world), positive(ticks, "ticks")
        self._entries: deque[tuple[Snapshot, Buffers]] = deque()
        self._spare: list[Buffers] = []

    @property
    def ticks(self) -> tuple[int, ...]:
        """The ticks that can be restored, oldest first."""
        return tuple(snapshot.tick for snapshot, _ in self._entries)

    def record(self) -> None:
        """Keep the world as it is now. Recordings of this tick and later ones are forgotten."""
        world, entries = self._world, self._entries
        world.schedule.require_savable("record")
        while entries and entries[-1][0].tick >= world.tick:
            self._spare.append(entries.pop()[1])
        if len(entries) == self._size:
            self._spare.append(entries.popleft()[1])
        buffers = self._spare.pop() if self._spare else Buffers()
        entries.append((take_snapshot(world.store, world.game.save_schema, buffers.keep), buffers))

    def restore(self, tick: int) -> None:
        """Put the world back to a recorded tick. Later recordings stay until the next `record`."""
        for snapshot, _ in reversed(self._entries):
            if snapshot.tick == tick:
                return self._world.restore(snapshot)
        ticks = self.ticks
        fix = f"The oldest is {ticks[0]} and the newest {ticks[-1]}." if ticks else "Call record() first."
        raise error(f"tick {show(tick)} is not in the history", fix)

    def __repr__(self) -> str:
        span = f", ticks {self.ticks[0]} to {self.ticks[-1]}" if self._entries else ""
        return f"<History: {len(self._entries)} of {self._size} recorded{span}>"
