"""`Interface`: a player's widgets, for tests, bots and plugins."""

from typing import Any

from cellengine.addons.ui.model.cells import CONTROLS
from cellengine.addons.ui.view.focus import takes_focus
from cellengine.addons.ui.view.frontend import InterfaceFrontend
from cellengine.addons.ui.view.session import TOOLTIP_DELAY, InterfaceSession
from cellengine.addons.ui.view.widget import Widget
from cellengine.core.errors import error, show, suggest
from cellengine.draw.frontend import PlayerEvent


class Interface:
    """Uses and reads a world's widgets as its player would, with or without a window.

        ui = cellengine.Interface(world)
        ui.press("buy")
        world.step()
        assert ui.text("gold") == "Gold: 7"

    A widget is given by its node's name, or failing that by its text. "bag/2/icon" is the icon in row 2 of
    the list called bag. What reaches the world does so in its next tick. Methods raise CellEngineError if
    the widget is not shown, and those that use it also if it is disabled, covered or of the wrong kind.
    """

    def __init__(self, world: Any) -> None:
        """`world` may be a client's. Raises CellEngineError unless its game lists the plugin `ui`."""
        world.game.plugins.named("ui")
        self._side = world.player_side

    def __repr__(self) -> str:
        return f"<Interface of {self._side.world.game.name!r}>"

    @property
    def _frontend(self) -> InterfaceFrontend:
        return self._side.frontend(InterfaceFrontend)  # type: ignore[no-any-return]

    @property
    def _session(self) -> InterfaceSession:
        return self._frontend.update()

    @property
    def local(self) -> dict[str, Any]:
        """The player's own values, which bindings call `local`. They may be changed."""
        return self._session.screens.reader.sources["local"]  # type: ignore[no-any-return]

    @property
    def opened(self) -> list[str]:
        """The names of the screens that have been opened, with the topmost last."""
        return [screen.name for screen in self._session.screens.opened]

    @property
    def focused(self) -> str | None:
        """The name of the widget that has the focus, or else its text, or "list/row". None if none has it."""
        focus = self._session.attention.focus
        if focus and focus.row and focus.parent:
            return f"{focus.parent.spec.name}/{focus.row[0]}"
        return focus.spec.name or self._plain(focus.text) if focus else None

    def open(self, prefab: str, **names: Any) -> None:
        """Show a prefab over all else, until it is closed. Its bindings can use these `names`."""
        screens = self._session.screens
        screens.open(prefab, None, screens.scope.within(**names))
        self._frontend.update()

    def close(self, prefab: str | None = None) -> None:
        """Close an opened screen, by default the topmost. Nothing happens if there is none."""
        screens = self._session.screens
        for screen in [each for each in screens.opened if prefab in (None, each.name)][-1:]:
            screens.close(screen)
        self._frontend.update()

    # Reading

    def shown(self, widget: str) -> bool:
        """Whether there is such a widget, and it and all above it are shown."""
        return bool(self._session.screens.find(widget))

    def enabled(self, widget: str) -> bool:
        """Whether it and all above it are enabled."""
        return self._find(widget).enabled

    def text(self, widget: str) -> str:
        """What it says, with no markup. For a container, what all in it say, with a line for each."""
        texts = (
            each.value if each.kind == "text_field" else self._plain(each.text)
            for each in self._find(widget).tree()
        )
        return "\n".join(filter(None, texts))

    def value(self, widget: str) -> Any:
        """The value that it shows: a list's items, an image's texture, or else what it is bound to."""
        found = self._find(widget)
        return (
            list(found.items)
            if "items" in found.spec.bindings
            else found.texture
            if found.kind == "image"
            else found.value
        )

    def box(self, widget: str) -> tuple[float, float, float, float]:
        """Its left, top, width and height, in the game's pixels."""
        (left, top, right, bottom), scale = self._find(widget).box, self._side.scale
        return left / scale, top / scale, (right - left) / scale, (bottom - top) / scale

    def tooltip(self, widget: str | None = None) -> str:
        """The tooltip that comes up when the pointer rests on a widget, or with None where things are now."""
        if widget is not None:
            self._point(self._find(widget))
        self._side.frame(TOOLTIP_DELAY)
        return self._plain(self._session.tooltip)

    # Using

    def press(self, widget: str) -> None:
        """Click it with the mouse, after scrolling it into view."""
        self._reach(widget, *CONTROLS)
        self.key("mouse_left")

    def type(self, widget: str, text: str, *, enter: bool = False) -> None:
        """Click a text field, type this in place of its text, and perhaps press Enter."""
        self._reach(widget, "text_field")
        self.key("mouse_left", "left_control+a", "backspace")
        self._side.send(*(PlayerEvent("text", text=character) for character in text))
        self.key(*["enter"] * enter)

    def choose(self, widget: str, value: Any) -> None:
        """Give a toggle, a slider or a choice this value, or for a slider the nearest that it allows."""
        found = self._reach(widget, "toggle", "slider", "choice")
        if found.kind == "slider":
            value = found.spec.snapped(value, found.scope)
        elif value not in (
            options := [each for each, _ in found.options] if found.kind == "choice" else [False, True]
        ):
            raise error(
                f"{show(widget)} cannot be {show(value)}", suggest(value, map(str, options), "values")
            )
        self._session.use.use(found, "change", bool(value) if found.kind == "toggle" else value)

    def drag(self, source: str, target: str) -> None:
        """Drag what one slot holds to another, with the mouse."""
        self._reach(source, "slot")
        self._side.send(PlayerEvent("press", "mouse_left"))
        try:
            self._reach(target, "slot")
        finally:
            self._side.send(PlayerEvent("release", "mouse_left"))

    def click(self, x: float, y: float, button: str = "mouse_left") -> bool:
        """Click at a point, in the game's pixels. Returns whether the interface kept that from the world."""
        self._side.send(PlayerEvent("pointer", x=x, y=y))
        return self.key(button)

    def key(self, *keys: str) -> bool:
        """Press and release keys or buttons in turn, such as "down", "pad_a" or "left_shift+tab".

        Returns whether the interface kept the last from the world. The others reach the game's input.
        """
        taken = False
        for chord in (each.split("+") for each in keys):
            letter = (
                chord[-1]
                if len(chord[-1]) == 1 and any("control" in each or "super" in each for each in chord)
                else ""
            )
            events = [PlayerEvent("press", each, pad=0 if each.startswith("pad_") else -1) for each in chord]
            self._side.send(*events[:-1], events[-1]._replace(text=letter))
            if not (taken := self._frontend.took_last):
                self._pass_frame([each for each in chord if each.startswith("pad_")])
            self._side.send(*(event._replace(kind="release") for event in reversed(events)))
            if not taken:
                self._side.frame(0)
        return taken

    def _pass_frame(self, pad_buttons: list[str]) -> None:
        """The game's input reads the devices once a frame."""
        side, before = self._side, self._side.gamepads
        side.gamepads = {0: dict.fromkeys(pad_buttons, 1.0)} if pad_buttons else before
        try:
            side.frame(0)
        finally:
            side.gamepads = before

    def _plain(self, markup: str) -> str:
        return self._frontend.session.screens.metrics.lettering.plain(markup)

    def _find(self, path: str) -> Widget:
        screens = self._session.screens
        if not (found := screens.find(path)):
            names = dict.fromkeys(each.spec.name for layer in screens.tree.layers for each in layer.tree())
            raise error(
                f"no widget {show(path)} is shown",
                suggest(path, filter(None, names), "named widgets that are shown"),
            )
        return found[0]

    def _point(self, widget: Widget) -> None:
        self._session.screens.layout.reveal(widget)
        (left, top, right, bottom), scale = widget.box, self._side.scale
        x = (left + right) / 2 if widget.kind != "choice" else right - widget.padding[1] - 1
        self._side.send(PlayerEvent("pointer", x=x / scale, y=(top + bottom) / 2 / scale))

    def _reach(self, path: str, *kinds: str) -> Widget:
        """Move the pointer to the control that a path names, or that is in or around what it names."""
        self._session.finish_revealing()  # Or the click would do only that.
        found = self._find(path)
        widget = next((each for each in (*found.line(), *found.tree()) if each.kind in CONTROLS), found)
        if widget.kind not in kinds:
            raise error(f"{show(path)} is a {widget.kind}", f"Name one of these: {', '.join(sorted(kinds))}.")
        if not (widget.enabled and takes_focus(widget)):
            raise error(f"{show(path)} is disabled", "A player could not use it either.")
        self._point(widget)
        if self._session.attention.hover is not widget:
            raise error(f"{show(path)} is covered, or off the screen", "A player could not reach it either.")
        return widget
