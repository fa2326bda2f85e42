"""How fast a loop has been running lately."""

from collections import deque
from collections.abc import Iterable, Mapping

from cellengine.core.schedule.runner import SystemReport
from cellengine.core.schema.quick_dataclass import dataclass

_RECENT_TICKS = 60
_RECENT_SECONDS = 1.0
_MOST_FRAMES = 1000


@dataclass(frozen=True)
class Metrics:
    """A loop's speed, from `loop.metrics`. A figure is 0.0 until there is something to measure."""

    fps: float
    """Frames per second, over about the last second."""
    tick_seconds: float
    """The mean time of the last 60 ticks."""
    system_seconds: Mapping[str, float]
    """Each system's mean time for a run, by its name in `world.systems`."""


class FrameMeter:
    """The durations of the latest frames and ticks."""

    def __init__(self) -> None:
        self.frames: deque[float] = deque(maxlen=_MOST_FRAMES)
        self.ticks: deque[float] = deque(maxlen=_RECENT_TICKS)

    def read(self, systems: Iterable[SystemReport]) -> Metrics:
        tick_seconds = sum(self.ticks) / len(self.ticks) if self.ticks else 0.0
        per_run = {system.name: system.seconds / max(system.runs, 1) for system in systems}
        return Metrics(self._fps(), tick_seconds, per_run)

    def _fps(self) -> float:
        count, total = 0, 0.0
        for seconds in reversed(self.frames):
            count, total = count + 1, total + seconds
            if total >= _RECENT_SECONDS:
                break
        return count / total if total else 0.0
