"""Connects the interface to the player's side of a world."""

import copy
from typing import Any

from cellengine.addons.ui.view.keys import MEANINGS, REPEATED
from cellengine.addons.ui.view.session import InterfaceSession
from cellengine.addons.ui.view.widget import OpenScreen
from cellengine.draw.draw_list import DrawList
from cellengine.draw.frontend import Frontend, PlayerEvent
from cellengine.draw.player_side import PlayerSide

_HURRY = ("mouse_left", "enter", "kp_enter", "space", "pad_a")
_PAD_DELAY, _PAD_PERIOD = 0.4, 0.09


class InterfaceFrontend(Frontend):
    order = 100

    def __init__(self, side: PlayerSide) -> None:
        self._side = side
        self.local: dict[str, Any] = {}
        """What bindings call `local`."""
        self._session: InterfaceSession | None = None
        self._reopen: list[OpenScreen] = []
        self._held: tuple[str, float] | None = None
        """The gamepad's button that repeats, and the seconds until it next does."""
        self._cursor = ""
        self.took_last = False
        """Whether it kept the last event from the world."""

    @property
    def session(self) -> InterfaceSession:
        if self._session is None:
            game = self._side.world.game
            registry = game.plugins.named("ui").registry
            for name, value in registry.settings.local.items():
                self.local.setdefault(name, copy.deepcopy(value))
            self._session = session = InterfaceSession(self._side, registry, self.local)
            for old in (each for each in self._reopen if each.name in game.prefabs):
                scope = session.screens.scope.within(**old.roots[0].scope.names) if old.roots else None
                session.screens.reopen(OpenScreen(old.name, old.address, opened=True), scope)
            self._reopen = []
        return self._session

    def update(self) -> InterfaceSession:
        """Catch up with the world, and pause it or let it go on."""
        (session := self.session).update()
        self.blocks_input = session.keys.takes_all
        pauses = any(dialog.spec.values["pause"] for dialog in session.screens.tree.dialogs)
        self._side.pauses.add(self) if pauses else self._side.pauses.discard(self)
        return session

    def handle(self, event: PlayerEvent) -> bool:
        kind, button = event.kind, event.button
        session = self.session if kind == "pointer" and self._session else self.update()
        taken = False
        if kind == "pointer":
            scale = self._side.scale
            session.mouse.move(event.x * scale, event.y * scale)
            return False
        if kind == "text":
            taken = session.keys.type(event.text)
        elif kind == "blur":
            self._held = None
            session.mouse.cancel()
        elif kind == "release":
            self._held = None if self._held and self._held[0] == button else self._held
            session.mouse.release() if button == "mouse_left" else session.keys.key_released()
        elif kind == "press" and button in _HURRY and session.finish_revealing():
            taken = True
        elif button.startswith(("mouse_", "wheel_")):
            taken = session.mouse.press(button)
        elif button:
            taken = session.keys.press(button, event.text, repeat=kind == "repeat")
            if taken and kind == "press" and button.startswith("pad_") and MEANINGS.get(button) in REPEATED:
                self._held = button, _PAD_DELAY
        if taken or kind == "release":
            self.update()
        self.took_last = taken
        return taken

    def frame(self, seconds: float) -> None:
        side, session = self._side, self.session
        session.pass_time(seconds)
        if self._held is not None:
            button, left = self._held
            self._held = button, left - seconds if left > seconds else _PAD_PERIOD
            if left <= seconds:
                self.update().keys.press(button, "", repeat=True)
        if side.window is None:
            self.update()  # Nothing may draw it.
        # What the player does under a dialog that pauses the game takes one tick.
        if side.pauses and side.paused and side.loop and not side.loop.paused and session.use.waiting:
            side.loop.step()

    def draw(self, draw_list: DrawList) -> None:
        self.session.screens.drawing = draw_list
        session = self.update()
        draw_list.overlays += session.overlays()
        hover = session.attention.hover
        if (
            cursor := "text" if hover and hover.kind == "text_field" else ""
        ) != self._cursor and self._side.window:
            self._cursor = cursor
            self._side.window.set_cursor(cursor)

    def loaded(self) -> None:
        if self._session is not None:
            self._session.mouse.cancel()

    def reloaded(self) -> None:
        if self._session is not None:
            self._reopen, self._session = self._session.screens.opened, None
