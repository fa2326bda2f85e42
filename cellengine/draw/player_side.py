"""The player's side of a world: its window, and the frontends that turn what happens there into commands."""

import time
import unicodedata
import weakref
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

from cellengine.core.errors import error
from cellengine.core.world.world import BaseWorld
from cellengine.draw.backend import REPEAT, DeviceEvent
from cellengine.draw.draw_list import DrawList
from cellengine.draw.frontend import Frontend, PlayerEvent
from cellengine.draw.gamepad import HELD, pad_levels
from cellengine.draw.renderer import Renderer
from cellengine.draw.view import Canvas

F = TypeVar("F", bound=Frontend)
_MENU_DEAD_ZONE = 0.2
_COMMAND_KEYS = frozenset(("left_control", "right_control", "left_super", "right_super"))
_MAY_BE_TAKEN = "press", "repeat", "text"


class PlayerSide:
    """`world.player_side`: all that is the player's and not the world's, such as the window and the menus.

    None of it is saved, hashed or replayed, and tick systems must not read it. It lasts through loads and
    reloads. A world is attached to the window that last drew it, and `poll` then feeds it.
    """

    def __init__(self, world: BaseWorld) -> None:
        self.world: Any = world
        """The world that the player plays."""
        self.window: Renderer | None = None
        """The window that shows the world, or None."""
        self.pointer: tuple[float, float] | None = None
        """Where the mouse is, in the game's pixels from the picture's top left corner, once it has moved."""
        self.held: set[str] = set()
        """The keys and mouse buttons that are down, whoever took their presses."""
        self.gamepads: dict[int, dict[str, float]] = {}
        """What `Window.gamepads` said in this frame."""
        self.pauses: set[object] = set()
        """While anything is in here, a `Loop` runs no ticks. A network game goes on."""
        self.taken: set[str] = set()
        """Internal: the buttons whose last press a frontend took."""
        self.taken_from_pads: set[tuple[int, str]] = set()
        """Internal: each gamepad's buttons whose press a frontend took, for as long as they are held."""
        self.focused = True
        """Whether the window has the keyboard."""
        self._frontends: dict[tuple[str, type], Frontend] = {}
        self._game: object = None
        self._loop: Callable[[], Any] = lambda: None
        self._pads_down: set[tuple[int, str]] = set()
        self._cursor: tuple[float, ...] | None = None
        self._polled_at, self._clipboard = 0.0, ""

    def __repr__(self) -> str:
        return f"<PlayerSide of {self.world.game.name!r}, {'in a' if self.window else 'with no'} window>"

    @property
    def size(self) -> tuple[int, int]:
        """The picture's width and height in the game's pixels, which is the room that the HUD has."""
        return self.canvas.size

    @property
    def scale(self) -> float:
        """Real pixels for each of the game's."""
        return self.canvas.scale

    @property
    def loop(self) -> Any:
        """The latest `Loop` that runs the world, or None."""
        return self._loop()

    @loop.setter
    def loop(self, loop: Any) -> None:
        self._loop = weakref.ref(loop)

    @property
    def paused(self) -> bool:
        """Whether time stands still, because of `pauses` or because the loop is paused."""
        return not self.world.is_replica and bool(self.pauses or (self.loop and self.loop.paused))

    @property
    def clipboard(self) -> str:
        """The text on the system's clipboard, which may be set. Without a window it is this object's own."""
        text = self.window.clipboard if self.window else self._clipboard
        return "".join(each for each in text if each in "\n\t" or _is_typable(each))

    @clipboard.setter
    def clipboard(self, text: str) -> None:
        self._clipboard = text
        if self.window:
            self.window.clipboard = text

    def quit(self) -> None:
        """End the game, as closing the window does."""
        if self.loop:
            self.loop.stop()
        if self.window:
            self.window.ask_to_close()

    def frontend(self, kind: type[F]) -> F:
        """The frontend of this class. Raises CellEngineError if no plugin of the game has one."""
        for each in self.frontends():
            if isinstance(each, kind):
                return each
        raise error(f"the game has no frontend of the class {kind.__name__}", "List its plugin in game.yaml.")

    def send(self, *events: PlayerEvent) -> None:
        """Pass events to the frontends, as if the player had made them. It needs no window."""
        for event in events:
            if event.kind == "pointer":
                self.pointer = event.x, event.y
            elif self.pointer:
                event = event._replace(x=self.pointer[0], y=self.pointer[1])
            self._note(event)
            for each in self.frontends():
                if each.handle(event) and event.kind in _MAY_BE_TAKEN:
                    if event.kind == "press":
                        self.taken.add(event.button)
                        self.taken_from_pads |= {(event.pad, event.button)} & self._pads_down
                    break

    def frame(self, seconds: float) -> None:
        """Let a frame pass for the frontends. A window's `poll` does this, and so does `Loop.advance`."""
        for each in self.frontends():
            each.frame(seconds)

    def frontends(self) -> list[Frontend]:
        """Internal: the frontends, highest first. They are made when first needed, and follow reloads."""
        if self._game is not (game := self.world.game):
            self._game, old = game, dict(self._frontends)
            wanted = {(plugin.name, type(plugin)): plugin for plugin in game.plugins}
            self._frontends = {key: each for key, each in old.items() if key in wanted}
            for key, each in old.items():
                if key in wanted:
                    each.reloaded()
                elif self.window:
                    each.close()
            for key, plugin in wanted.items():
                if key not in old and (made := plugin.frontend(self)) is not None:
                    self._frontends[key] = made
                    if self.window:
                        made.open()
        return sorted(self._frontends.values(), key=lambda each: -each.order)

    def existing(self) -> list[Frontend]:
        """Internal: like `frontends`, but none until something has needed them."""
        return [] if self._game is None else self.frontends()

    def draw(self, draw_list: DrawList) -> None:
        """Internal: let each frontend draw."""
        for each in reversed(self.frontends()):
            each.draw(draw_list)

    def attach(self, window: Renderer) -> None:
        """Internal: take this window's events from now on."""
        if window is self.window:
            return
        self.detach()
        frontends = self.frontends()
        self.window, self._polled_at = window, time.perf_counter()
        window.listen(self._polled, self.detach)
        for each in reversed(frontends):
            each.open()

    def detach(self) -> None:
        """Internal: let go of the window, and of whatever is held in it."""
        if (window := self.window) is not None:
            for each in self.frontends():
                each.close()
            self.window, self._cursor = None, None
            self.held, self._pads_down, self.gamepads = set(), set(), {}
            window.listen(None, None)

    @property
    def canvas(self) -> Canvas:
        """Internal: where the picture falls in the window, in real pixels."""
        if self.window:
            return self.window.canvas
        width, height = self.world.services.own("view").size
        return Canvas((0, 0, width, height), 1.0)

    def _note(self, event: PlayerEvent) -> None:
        if event.kind == "press":
            self.taken.discard(event.button)
            if event.pad < 0:
                self.held.add(event.button)
        elif event.kind == "release":
            self.held.discard(event.button)
        elif event.kind in ("focus", "blur"):
            self.focused = event.kind == "focus"
            self.held = self.held if self.focused else set()

    def _polled(self, window: Renderer, events: Iterable[DeviceEvent]) -> None:
        self._point()  # A new size of the window moves the picture under the mouse.
        for name, values in events:
            if name == "pointer":
                self._cursor = values
                self._point()
            elif name == "focus":
                self.send(PlayerEvent("focus" if values[0] else "blur"))
            elif name == "text":
                if _is_typable(character := chr(int(values[0]))):
                    self.send(PlayerEvent("text", text=character))
            elif name.startswith(REPEAT):
                key = name.removeprefix(REPEAT)
                self.send(PlayerEvent("repeat", key, self._shortcut(window, key)))
            elif values[0]:
                self.send(PlayerEvent("press", name, self._shortcut(window, name)))
            else:
                self.send(PlayerEvent("release", name))
        self._read_gamepads(window)
        before, self._polled_at = self._polled_at, time.perf_counter()
        self.frame(self._polled_at - before)

    def _point(self) -> None:
        if self._cursor and (point := self.canvas.from_frame(*self._cursor)) != self.pointer:
            self.send(PlayerEvent("pointer", x=point[0], y=point[1]))

    def _shortcut(self, window: Renderer, key: str) -> str:
        # Windows reports AltGr, which types characters, as Control and Alt.
        if self.held.isdisjoint(_COMMAND_KEYS) or "right_alt" in self.held:
            return ""
        # A layout with no Latin letters, such as Russian, has its shortcuts where a US keyboard does.
        letters = (each for each in (window.key_label(key).lower(), key) if len(each) == 1 and each.isascii())
        return next(letters, "")

    def _read_gamepads(self, window: Renderer) -> None:
        self.gamepads = window.gamepads()
        down = {
            (pad, button)
            for pad, state in self.gamepads.items()
            for button, level in pad_levels(state, _MENU_DEAD_ZONE).items()
            # A stick that trembles at the threshold is not pressed again and again.
            if self.focused and level >= (HELD / 2 if (pad, button) in self._pads_down else HELD)
        }
        before, self._pads_down = self._pads_down, down
        self.taken_from_pads &= down
        self.send(*(PlayerEvent("release", button, pad=pad) for pad, button in sorted(before - down)))
        self.send(*(PlayerEvent("press", button, pad=pad) for pad, button in sorted(down - before)))


def _is_typable(character: str) -> bool:
    """Not a control character, half of a surrogate pair, or one of the noncharacters that the engine uses."""
    return unicodedata.category(character) not in ("Cc", "Cs") and not "\ufdd0" <= character <= "\ufdef"
