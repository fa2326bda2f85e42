"""What the mouse does to widgets."""

from cellengine.addons.ui.model.cells import CONTROLS
from cellengine.addons.ui.view.acting import WidgetUse, has_effects
from cellengine.addons.ui.view.focus import Attention, takes_focus
from cellengine.addons.ui.view.keys import WidgetKeys
from cellengine.addons.ui.view.picture import ScreenPicture, is_solid
from cellengine.addons.ui.view.screens import PlayerScreens
from cellengine.addons.ui.view.widget import Widget

_DRAG_FROM, _WHEEL_STEP, _DOUBLE_CLICK = 5, 48, 0.35


class WidgetMouse:
    def __init__(
        self,
        screens: PlayerScreens,
        attention: Attention,
        picture: ScreenPicture,
        use: WidgetUse,
        keys: WidgetKeys,
    ) -> None:
        self._screens, self._metrics, self._attention = screens, screens.metrics, attention
        self._picture, self._use, self._keys = picture, use, keys
        self.at: tuple[float, float] | None = None
        """Where the pointer is, in real pixels."""
        self.under: Widget | None = None
        self._down_at = (0.0, 0.0)
        self._grip: float | None = None
        """How far along its handle a scroll bar is held."""
        self._clicks, self.since_click = 0, _DOUBLE_CLICK

    def look(self) -> None:
        """Find what is under the pointer now."""
        self.under = self._picture.under(*self.at) if self.at else None
        self._attention.mark("hover", self._control() if self._attention.by_mouse else None)

    def _control(self) -> Widget | None:
        return next((each for each in self.under.line() if each.usable), None) if self.under else None

    def _covered(self) -> bool:
        if self._screens.modal is not None or self.under is None:
            return self._screens.modal is not None
        if self.under.layer.spots is not None:  # An orc's bar does not shield it from a click.
            return any(each.kind in CONTROLS or each.scroll_range for each in self.under.line())
        return any(map(is_solid, self.under.line()))

    def move(self, x: float, y: float) -> None:
        attention, before = self._attention, self.under
        self.at, attention.by_mouse = (x, y), True
        self.look()
        if self.under is not before:
            attention.still = 0.0
        if attention.carried:
            self._screens.tree.needs_painting = True
        if attention.pressed is not None:
            self._drag(attention.pressed, x, y)
        elif (hover := attention.hover) and (focus := attention.focus) and hover is not focus:
            is_typing = attention.editor is not None or hover.kind == "text_field"
            if hover.layer is focus.layer and not is_typing:
                attention.give_focus(hover, reveal=False)
                self._use.sound("focus")

    def _drag(self, widget: Widget, x: float, y: float) -> None:
        attention, (left, top, _, _) = self._attention, widget.box
        if self._grip is not None:
            _, _, length = self._metrics.scrollbar(widget)
            share = ((x - left, y - top)[widget.axis] - self._grip) / max(widget.length - length, 1)
            self._screens.layout.scroll_to(widget, share * widget.scroll_range)
        elif widget.kind == "slider":
            (start, _, width, _), knob, (low, high) = (
                self._metrics.control(widget),
                self._metrics.knob(widget),
                widget.ends,
            )
            share = (x - left - start - knob / 2) / max(width - knob, 1)
            if (value := widget.spec.snapped(low + share * (high - low), widget.scope)) != widget.value:
                self._use.use(widget, "change", value, dragging=True)
        elif attention.editor and widget is attention.focus and self._clicks == 1:
            attention.editor.point(x - left - widget.padding[3], select=True)
            self._screens.tree.repaint(widget)
        elif attention.carried is None and self._has_moved(x, y):
            self._keys.grab(widget)

    def _has_moved(self, x: float, y: float) -> bool:
        return abs(x - self._down_at[0]) + abs(y - self._down_at[1]) > self._metrics.detail(_DRAG_FROM)

    def press(self, button: str) -> bool:
        """Returns whether the press is the interface's."""
        self._attention.by_mouse = True
        self.look()
        covered = self._covered() or self._attention.carried is not None
        if button in ("wheel_up", "wheel_down") and self.under is not None:
            step = self._metrics.detail(_WHEEL_STEP) * (1 if button == "wheel_down" else -1)
            lists = (each for each in self.under.line() if each.scroll_range)
            any(self._screens.layout.scroll_to(each, each.scroll + step) for each in lists)
        elif button == "mouse_left" and self.at is not None:
            self._press_left(*self.at)
        elif button == "mouse_right":
            self._attention.mark("carried", None)
        return covered

    def _is_on_scrollbar(self, widget: Widget, x: float, y: float) -> bool:
        from_edge = widget.box[2] - x if widget.axis else widget.box[3] - y
        return widget.scroll_range > 0 and from_edge <= self._metrics.scrollbar(widget)[0]

    def _press_left(self, x: float, y: float) -> None:
        attention, widget, under = self._attention, self._control(), self.under
        again = self.since_click < _DOUBLE_CLICK and not self._has_moved(x, y)
        self._down_at, self._clicks, self.since_click = (x, y), self._clicks + 1 if again else 1, 0.0
        if under is not None and self._is_on_scrollbar(under, x, y):
            _, top, length = self._metrics.scrollbar(under)
            within = (x, y)[under.axis] - under.box[under.axis] - top
            self._grip = within if 0 <= within < length else length / 2
            attention.mark("pressed", under)
            self._drag(under, x, y)
            return
        if attention.carried is not None:
            self._keys.drop(widget)
            return
        if (
            widget is not None
            and takes_focus(widget)
            and (widget.kind == "text_field" or attention.keeps_focus(widget.layer))
        ):
            attention.give_focus(widget, reveal=False)
        elif attention.focus is not None and not attention.keeps_focus(attention.focus.layer):
            attention.give_focus(None)
        attention.mark("pressed", widget)
        if widget is None:
            return
        if editor := attention.editor if widget is attention.focus else None:
            editor.point(x - widget.box[0] - widget.padding[3], select=self._keys.shifted)
            if self._clicks > 1:
                editor.select_word() if self._clicks == 2 else editor.select_all()
            self._screens.tree.repaint(widget)
        elif widget.kind == "slider":
            if x - widget.box[0] >= self._metrics.control(widget)[0] - self._metrics.knob(widget):
                self._drag(widget, x, y)
            else:
                attention.mark("pressed", None)

    def release(self) -> None:
        attention, widget, scrolled = self._attention, self._attention.pressed, self._grip is not None
        self.look()
        self.cancel(keep_carried=True)
        if widget is None or scrolled or self.at is None:
            return
        if attention.carried is not None:
            self._keys.drop(self._control())
        elif widget is not self._control():
            return
        elif widget.kind == "choice":
            start, _, width, _ = self._metrics.control(widget)
            self._keys.adjust(widget, -1 if 0 <= self.at[0] - widget.box[0] - start < width / 3 else 1)
        elif widget.kind == "slot" and not has_effects(widget):
            self._keys.grab(widget)
        elif widget.kind in ("button", "slot", "toggle"):
            self._keys.activate(widget)

    def cancel(self, *, keep_carried: bool = False) -> None:
        self._grip = None
        self._attention.mark("pressed", None)
        self._use.flush()
        if not keep_carried:
            self._attention.mark("carried", None)
