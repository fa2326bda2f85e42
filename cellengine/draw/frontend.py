"""How a plugin takes part in what a player sees, hears and presses."""

from typing import Literal, NamedTuple

from cellengine.draw.draw_list import DrawList


class PlayerEvent(NamedTuple):
    """One thing that the player did, as a `Frontend` gets it."""

    kind: Literal["press", "repeat", "release", "text", "pointer", "focus", "blur"]
    """"repeat" comes while a key is held. "focus" and "blur" are the window's."""
    button: str = ""
    """The key, mouse button, wheel notch or gamepad button, as game.yaml's `input` names it."""
    text: str = ""
    """The character typed. With a press under Control or Command, the shortcut's letter in any layout."""
    x: float = 0.0
    """Where the pointer is, in the game's pixels from the left of the picture."""
    y: float = 0.0
    """Where the pointer is, in the game's pixels from the top of the picture."""
    pad: int = -1
    """The number of the gamepad that the button is on, or -1."""


class Frontend:
    """A plugin's part of the player's side of one world. Return a subclass from `Plugin.frontend`.

    It lives outside the world's state. So it may read the world, and changes it only by sending commands.
    """

    order = 0
    """A higher one gets events sooner, and is drawn later. The game's own controls have -100."""
    blocks_input = False
    """While true, as under a modal dialog, the game's controls are at rest whatever is held."""

    def open(self) -> None:
        """The world is now shown in a window, which is `side.window`."""

    def handle(self, event: PlayerEvent) -> bool:
        """Return True to keep a press, a repeat or a text from the lower frontends. All get the rest."""
        return False

    def frame(self, seconds: float) -> None:
        """Called once a frame, after its events and before its ticks, even while the game is paused."""

    def after_tick(self) -> None:
        """A `Loop` has run a tick. One that is run again, as in a rollback, does not count."""

    def draw(self, draw_list: DrawList) -> None:
        """Add to what `world.draw` returns. The draw systems have run."""

    def loaded(self) -> None:
        """The player has loaded a save, so an id may now belong to another entity."""

    def reloaded(self) -> None:
        """The world has a new game, with new plugins, assets and services."""

    def close(self) -> None:
        """The window is closing. Release what `open` took."""
