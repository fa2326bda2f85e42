"""Recent ticks, kept within a budget of memory."""

from collections import deque
from dataclasses import dataclass

from cellengine.addons.input.command import Command
from cellengine.app.history import Buffers
from cellengine.core.save.snapshot import Snapshot, take_snapshot
from cellengine.core.save.state import Array
from cellengine.standard.api import World

MOST_TICKS = 600
MOST_BYTES = 256 * 2**20


@dataclass(frozen=True)
class Moment:
    """`commands` took effect in the tick that led here. They are None if no tick did, as after an edit."""

    snapshot: Snapshot
    buffers: Buffers
    size: int
    commands: list[Command] | None


class RecentTicks:
    """Moments in order of their ticks, which need not be consecutive. The newest is always kept."""

    def __init__(self, most_ticks: int = MOST_TICKS, most_bytes: int = MOST_BYTES) -> None:
        self._most_ticks, self._most_bytes = most_ticks, most_bytes
        self.moments: deque[Moment] = deque()
        self.size = 0
        self._spare: Buffers | None = None
        """The last to be dropped. Filling it again costs far less than fresh memory does."""

    def keep(self, world: World, commands: list[Command] | None) -> None:
        world.schedule.require_savable("snapshot")
        self.forget_from(world.tick)
        buffers, self._spare = self._spare or Buffers(), None
        snapshot = take_snapshot(world.store, world.game.save_schema, buffers.keep)
        self.moments.append(Moment(snapshot, buffers, _size(snapshot, buffers), commands))
        self.size += self.moments[-1].size
        while len(self.moments) > 1 and (
            len(self.moments) > self._most_ticks or self.size > self._most_bytes
        ):
            oldest = self.moments.popleft()
            self.size, self._spare = self.size - oldest.size, oldest.buffers

    def clear(self) -> None:
        self.moments.clear()
        self.size, self._spare = 0, None

    def forget_from(self, tick: int) -> None:
        while self.moments and self.moments[-1].snapshot.tick >= tick:
            self.size -= self.moments.pop().size

    def at(self, tick: int) -> Moment | None:
        return next((each for each in reversed(self.moments) if each.snapshot.tick == tick), None)

    def nearest(self, tick: int) -> Moment:
        return min(self.moments, key=lambda each: abs(each.snapshot.tick - tick))


def _size(snapshot: Snapshot, buffers: Buffers) -> int:
    """What snapshots may share is counted in each, which errs on the safe side."""
    arrays: list[Array] = list(buffers._arrays.values())
    texts = 0
    for block in snapshot.data.blocks.values():
        json = [column for column in block.columns.values() if column.dtype == object]
        arrays += [block.members.flags, *json]
        texts += sum(len(value.text) for column in json for value in column)
    for baseline in snapshot.data.baselines.values():
        arrays += [baseline.ids, *baseline.columns.values()]
    for batch in snapshot.data.waiting.values():
        arrays += batch.columns.values()
    return texts + sum(array.nbytes for array in arrays)
