"""What the engine's own tools, such as the inspector, are told as a loop runs."""

from cellengine.core.save.snapshot import Snapshot
from cellengine.draw.draw_list import DrawList


class Tool:
    """Goes in `Loop._tools`. Every hook is called on the loop's thread, and does nothing by default."""

    recovery = ""
    """While this is not empty, a failure pauses the game at its last good tick, under this headline."""

    def frame(self) -> None:
        """Once a frame, before its ticks, paused or not. No tick is under way, unless one is held."""

    def before_tick(self) -> None: ...

    def tick_start(self) -> Snapshot | None:
        """A snapshot that `before_tick` has just taken, if any. Recovery then needs none of its own."""
        return None

    def after_tick(self) -> None: ...

    def key(self, key: str) -> bool:
        """A key that the game does not bind was pressed in the window. Return whether it is taken."""
        return False

    def draw(self, draw_list: DrawList) -> None:
        """Add to the frame that the window is about to show."""

    def reloaded(self) -> None:
        """The world has a new game and a new store, so what was kept of the old ones is stale."""
