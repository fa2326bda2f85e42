"""What the standard menus do: start games, use save slots, and wait for a key to bind."""

import secrets
from collections.abc import Callable
from typing import Any

from cellengine.addons.input.bindings import BUTTONS, PAD
from cellengine.addons.menus.rows import control_rows, setting_rows, slot_rows
from cellengine.addons.ui.interface import Interface
from cellengine.addons.ui.model.templates import template
from cellengine.addons.ui.view.frontend import InterfaceFrontend
from cellengine.core.errors import CellEngineError, error, from_game_code
from cellengine.core.schema.message import tr
from cellengine.draw.frontend import Frontend, PlayerEvent
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import window_of

TITLE, PAUSE, _WAITING, _FAILED = "menu_title", "menu_pause", "menu_waiting", "menu_failed"
ACTIONS = (
    *("new_game", "title_screen", "continue_game", "list_saves", "save_game", "load_game", "delete_save"),
    *("rebind", "reset_controls"),
)
"""The methods of `MenuFrontend` that a widget's `do` can call."""
_PATIENCE = 6.0
"""The seconds for which it waits for a key. A player with only a mouse has no other way to cancel."""


class MenuFrontend(Frontend):
    order = 200

    def __init__(self, side: PlayerSide) -> None:
        self._side = side
        self._source: dict[str, Any] = {"error": ""}
        self._stale = True
        self._waiting: tuple[str, bool] | None = None
        """The control whose new button is awaited, and whether that is a gamepad's."""
        self._waited = 0.0
        self._has_loop = self._welcomed = False
        self._used = False
        """Whether the world may be other than new even at tick 0."""
        self._music = ""

    @property
    def source(self) -> dict[str, Any]:
        """What bindings call `menu`."""
        if self._stale:
            side, options, self._stale = self._side, self._options, False
            self._source |= options.model_dump() | {"title": window_of(side.world.game).title, "saved": False}
            self._source["settings"] = setting_rows(side)
            self._list_controls()
            self._source["local_game"] = not side.world.is_replica
            self.list_saves()
        return self._source

    @property
    def _options(self) -> Any:
        return self._side.world.game.plugins.settings["menus"]

    def open(self) -> None:
        self._list_controls()
        self._meet_loop()

    def _meet_loop(self) -> None:
        """A program with its own window may make its `Loop` before it first draws, or after."""
        side = self._side
        self._has_loop = side.loop is not None
        self.list_saves()
        if side.loop and side.window and not self._welcomed:
            self._welcomed, is_new = True, not (self._used or side.world.tick or side.world.is_replica)
            if is_new and self._options.title_screen and not side.loop.has_tick_limit:
                Interface(side.world).open(TITLE)

    def loaded(self) -> None:
        self._used = True

    def reloaded(self) -> None:
        self._stale = True

    def handle(self, event: PlayerEvent) -> bool:
        if self._waiting is None:
            return False
        (control, pad), button = self._waiting, event.button
        reserved = button in self._side.world.game.plugins.named("ui").registry.keys or button == "escape"
        reserved |= button == "pad_b" and not pad  # A player with only a gamepad has no key to press.
        if event.kind == "press" and (reserved or (button in BUTTONS and (button in PAD) == pad)):
            if not reserved and control in self._side.world.settings.controls:  # An edit may have taken it.
                self._side.world.settings.rebind(control, button)
            self._stop_waiting()
        return True

    def frame(self, seconds: float) -> None:
        if self._has_loop != (self._side.loop is not None):
            self._meet_loop()
        self._waited += min(seconds, 0.25)  # A stall is not the player's time.
        if self._waiting is not None and self._waited > _PATIENCE:
            self._stop_waiting()
        opened = self._side.frontend(InterfaceFrontend).session.screens.opened
        music = self._options.music if any(screen.name == TITLE for screen in opened) else ""
        if music != self._music and "audio" in self._side.world.game.services:
            self._music = music
            self._side.world.audio.play_music(music)

    # The actions

    def new_game(self) -> None:
        """Play from the start."""
        self._start_over(secrets.randbits(63) if self._options.random_seed else None)
        if self._options.start:
            Interface(self._side.world).open(self._options.start)

    def title_screen(self) -> None:
        """Leave the game in progress."""
        self._start_over(None)
        self.list_saves()
        Interface(self._side.world).open(TITLE)

    def continue_game(self) -> None:
        """Load the newest save."""
        for slot in self._saves()[:1]:
            self.load_game(slot.name)

    def list_saves(self) -> None:
        """Read the folder of saves again."""
        saves, count = self._saves(), self._options.slots
        can_save = bool(count and self._side.loop and not self._side.world.is_replica)
        self.source.update(
            saves=slot_rows(saves, count), can_save=can_save, can_load=bool(saves), saved=False
        )

    def save_game(self, slot: str) -> None:
        scope = self._side.frontend(InterfaceFrontend).update().screens.scope
        summary = template(self._options.summary).text(scope)
        self.source["saved"] = self._attempt("save", lambda: self._side.loop.slots.save(slot, summary))

    def load_game(self, slot: str) -> None:
        if self._attempt("load", lambda: self._side.loop.slots.load(slot)):
            self._close_all()

    def delete_save(self, slot: str) -> None:
        self._attempt("delete", lambda: self._side.loop.slots.delete(slot))

    def rebind(self, control: str, pad: bool = False) -> None:
        """Bind the next key that is pressed, or the next button of a gamepad."""
        self._waiting, self._waited = (control, bool(pad)), 0.0
        row: dict[str, str] = next((each for each in self.source["controls"] if each["name"] == control), {})
        question = tr("menu.press_button" if pad else "menu.press_key", control=row.get("text", control))
        self.source["question"] = question
        Interface(self._side.world).open(_WAITING)

    def reset_controls(self) -> None:
        self._side.world.settings.reset_controls()
        self._list_controls()

    def _list_controls(self) -> None:
        rows = control_rows(self._side)
        self.source.update(controls=rows, key={row["name"]: row["key"] for row in rows})

    def _saves(self) -> list[Any]:
        side = self._side
        return (
            side.loop.slots.list() if side.loop and self._options.slots and not side.world.is_replica else []
        )

    def _attempt(self, verb: str, work: Callable[[], None]) -> bool:
        """Whether it worked. If not, the player is told why."""
        try:
            if self._side.loop is None or self._side.world.is_replica:
                raise error("only a Loop of a local game has save slots")
            work()
        except CellEngineError as failure:
            if from_game_code(failure):
                raise
            self.source.update(failed=tr(f"menu.cannot_{verb}"), error=failure.problems[0].cause)
            Interface(self._side.world).open(_FAILED)
            return False
        finally:
            self.list_saves()
        return True

    def _start_over(self, seed: int | None) -> None:
        world, used, self._used = self._side.world, self._used, True
        if not world.is_replica and (used or world.tick or seed is not None):
            world.reset(seed)
            if loop := self._side.loop:
                loop.time_scale = 1  # The game that asked for another speed is over.
            for each in self._side.frontends():
                each.loaded()
        self._close_all()

    def _close_all(self) -> None:
        interface = Interface(self._side.world)
        for name in interface.opened:
            interface.close(name)

    def _stop_waiting(self) -> None:
        self._waiting = None
        self._list_controls()
        Interface(self._side.world).close(_WAITING)
