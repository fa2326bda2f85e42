"""Keeps a world's recent ticks as snapshots, for rollback and for the inspector's timeline."""

import operator
from collections import deque
from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.input.command import Command
from cellengine.core.errors import error, show
from cellengine.core.save.snapshot import Copies, Snapshot, take_snapshot
from cellengine.core.store.buffers import LINE, Index, lines, room_for
from cellengine.core.store.column import Column
from cellengine.standard.api import World


class Buffers:
    """Reusable memory for one snapshot at a time. The next snapshot overwrites the last."""

    def __init__(self) -> None:
        self.arrays: dict[Hashable, NDArray[np.uint8]] = {}

    def keep(self, key: Hashable, array: NDArray[Any], index: Index, copies: Copies) -> NDArray[Any]:
        count = index.stop - index.start if isinstance(index, slice) else len(index)
        size = count * array.strides[0] + LINE
        # A reload replaces the columns, and memory kept under the old ones would never be used again.
        key = key.field.path if isinstance(key, Column) else key
        buffer = self.arrays.get(key)
        if buffer is None or len(buffer) < size:
            # A world that grows a little each tick should not need new memory each tick.
            buffer = self.arrays[key] = lines(size if buffer is None else size + size // 4)
        if isinstance(index, slice):
            kept = room_for(buffer, 0, rows := array[index], index.start)
            copies.append((kept, rows))
            return kept
        return array.take(index, 0, np.ndarray((count, *array.shape[1:]), array.dtype, buffer), "clip")


def positive(value: Any, name: str) -> int:
    """Raises CellEngineError."""
    if not hasattr(value, "__index__") or value < 1:
        raise error(f"{name} cannot be {show(value)}", "Pass a whole number, 1 or more.")
    return operator.index(value)


def as_world(value: World) -> World:
    """Raises CellEngineError."""
    if not isinstance(value, World):
        raise error(f"{show(value)} is not a world", "Pass what game.new_world() or load_world() returned.")
    return value


class KeptTick(NamedTuple):
    snapshot: Snapshot
    buffers: Buffers
    size: int
    commands: list[Command] | None
    """Those of the tick that led here. None if no tick did, as after an edit."""


class RecentTicks:
    """Snapshots in order of their ticks, which need not be consecutive. Old ones' memory is used again."""

    def __init__(self, most_ticks: int, most_bytes: int | None = None) -> None:
        self.most_ticks, self._most_bytes = most_ticks, most_bytes
        self.kept: deque[KeptTick] = deque()
        self.size = 0
        """In bytes. It is only counted if there is a limit."""
        self._spare: list[Buffers] = []

    def keep(self, world: World, commands: list[Command] | None = None) -> None:
        """Add the world as it is, in place of this tick and later ones. The newest is always kept."""
        world.schedule.require_savable("record")
        self.forget_from(world.tick)
        if len(self.kept) == self.most_ticks:
            self._spare.append(self._forget(self.kept.popleft()))
        buffers = self._spare.pop() if self._spare else Buffers()
        snapshot = take_snapshot(world.store, world.game.save_schema, buffers.keep)
        size = _size(snapshot, buffers) if self._most_bytes else 0
        self.kept.append(KeptTick(snapshot, buffers, size, commands))
        self.size += size
        while self._most_bytes and self.size > self._most_bytes and len(self.kept) > 1:
            self._spare = [self._forget(self.kept.popleft())]

    def forget_from(self, tick: int) -> None:
        while self.kept and self.kept[-1].snapshot.tick >= tick:
            self._spare.append(self._forget(self.kept.pop()))

    def clear(self) -> None:
        self.kept, self.size, self._spare = deque(), 0, []

    def at(self, tick: int) -> KeptTick | None:
        for each in reversed(self.kept):
            if each.snapshot.tick == tick:
                return each
        return None

    def _forget(self, tick: KeptTick) -> Buffers:
        self.size -= tick.size
        return tick.buffers


def _size(snapshot: Snapshot, buffers: Buffers) -> int:
    """What snapshots may share is counted in each, which errs on the safe side."""
    data, arrays, other = snapshot.data, [*buffers.arrays.values()], 0
    for block in data.blocks.values():
        json = [column for column in block.columns.values() if column.dtype == object]
        arrays += json
        other += block.members.nbytes + sum(len(value.text) for column in json for value in column)
    for baseline in data.baselines.values():
        arrays += [baseline.ids, *baseline.columns.values()]
    for batch in data.waiting.values():
        arrays += batch.columns.values()
    return other + sum(array.nbytes for array in arrays)


class History:
    """The last `ticks` recordings of a world, for rollback. Call `record` after each tick.

    Once it is full, each recording reuses the memory of the oldest, which is quicker than `world.snapshot`.
    Raises CellEngineError unless `ticks` is a whole number from 1.
    """

    def __init__(self, world: World, ticks: int) -> None:
        self._world, self._recent = as_world(world), RecentTicks(positive(ticks, "ticks"))

    @property
    def ticks(self) -> tuple[int, ...]:
        """The ticks that can be restored, oldest first."""
        return tuple(each.snapshot.tick for each in self._recent.kept)

    def record(self) -> None:
        """Keep the world as it is now, and forget any recordings of this tick and later ones.

        It costs a copy of the columns. Raises CellEngineError in a system, or in an interrupted world.
        """
        self._recent.keep(self._world)

    def restore(self, tick: int) -> None:
        """Put the world back to a recorded tick. Later recordings stay until the next `record`.

        Raises CellEngineError if the tick is not among `ticks`.
        """
        if kept := self._recent.at(tick):
            return self._world.restore(kept.snapshot)
        ticks = self.ticks
        fix = f"The oldest is {ticks[0]} and the newest {ticks[-1]}." if ticks else "Call record() first."
        raise error(f"tick {show(tick)} is not in the history", fix)

    def __repr__(self) -> str:
        span = f", ticks {ticks[0]} to {ticks[-1]}" if (ticks := self.ticks) else ""
        return f"<History: {len(ticks)} of {self._recent.most_ticks} recorded{span}>"
