"""How the engine's own tools, such as hot reload and the inspector, attach to a loop."""

from cellengine.core.hooks import Observer
from cellengine.core.save.snapshot import Snapshot


class Tool(Observer):
    """Once passed to `Loop.add_tool`, it gets the world's hooks and the calls below."""

    recovery = ""
    """While this is not empty, an exception pauses the game at its last good tick, and this is shown."""
    notice = ""
    """A message for the window and the inspector to show."""

    def frame(self) -> None:
        """Called once a frame, before its ticks, even while the game is paused."""

    def before_step(self) -> Snapshot | None:
        """The loop is about to run a tick. Return a snapshot taken just now, if any, for recovery."""
        return None

    def after_step(self) -> None:
        """The loop has run a tick, and has carried out what its systems asked for."""

    def loaded(self) -> None:
        """A system has asked for a quick load, so an id may now belong to another entity."""

    def reloaded(self) -> None:
        """The world has a new game and a new store, so whatever was kept from the old ones is out of date."""
