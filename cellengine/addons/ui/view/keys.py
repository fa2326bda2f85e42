"""What the keyboard and gamepads do to widgets."""

import re

from cellengine.addons.input.plugin import input_map
from cellengine.addons.ui.model.registry import KEYBOARD
from cellengine.addons.ui.view.acting import WidgetUse, accepts, can_drag, has_effects
from cellengine.addons.ui.view.editing import LineEditor
from cellengine.addons.ui.view.focus import WAYS, Attention
from cellengine.addons.ui.view.screens import PlayerScreens
from cellengine.addons.ui.view.widget import LISTS, Widget

MEANINGS = {
    **{prefix + way: way for way in WAYS for prefix in ("", "pad_dpad_", "pad_left_stick_")},
    **dict.fromkeys(("enter", "kp_enter", "pad_a"), "accept"),
    **dict.fromkeys(("space", "pad_x"), "grab"),
    **dict.fromkeys(("escape", "pad_b"), "back"),
    **dict.fromkeys(("tab", "pad_back"), "next"),
    **dict.fromkeys(("page_up", "pad_right_stick_up"), "page_up"),
    **dict.fromkeys(("page_down", "pad_right_stick_down"), "page_down"),
}
REPEATED = (*WAYS, "next", "page_up", "page_down")
_FUNCTION_KEY = re.compile(r"f\d+")
_SLIDER_STEPS, _SCROLL_STEP = 20, 40


class WidgetKeys:
    def __init__(self, screens: PlayerScreens, attention: Attention, use: WidgetUse) -> None:
        self._screens, self._side, self._attention, self._use = screens, screens.side, attention, use
        self._bound = declared.buttons if (declared := input_map(screens.world.game)) else frozenset()
        self.typing_in: Widget | None = None
        """The text field for which the keyboard on the screen was opened."""
        self.picked_up: object = None
        """What the slot that is carried held at the time."""
        self._skips_text = False

    @property
    def shifted(self) -> bool:
        return not self._side.held.isdisjoint(("left_shift", "right_shift"))

    @property
    def takes_all(self) -> bool:
        """While typing, or under a dialog that the player opened. One that the game shows needs its keys."""
        opened = (each.screen is not None and each.screen.opened for each in self._screens.tree.dialogs)
        return self._attention.editor is not None or any(opened)

    def press(self, button: str, letter: str, *, repeat: bool) -> bool:
        """Returns whether the key is the interface's. `letter` is set under Control or Command."""
        attention, meaning = self._attention, MEANINGS.get(button, "")
        before, editor, takes_all = attention.focus, attention.editor, self.takes_all
        if editor is not None and before is not None and not button.startswith("pad_"):
            self._skips_text = False
            if self._edit(before, editor, button, letter) or meaning not in (
                "accept",
                "back",
                "next",
                "up",
                "down",
            ):
                return not _FUNCTION_KEY.fullmatch(button)
        taken = (not repeat and self._use_shortcut(button, meaning)) or self._navigate(
            button, meaning, repeat
        )
        if taken:
            attention.by_mouse = False
            attention.mark("hover", None)
            if attention.focus is not before and meaning in REPEATED:
                self._use.sound("focus")
        elif before and button in self._bound and not attention.keeps_focus(before.layer) and not editor:
            attention.give_focus(None)  # The player has gone back to the game.
        # The letter of the key that led to a text field comes next, and is not for that field.
        self._skips_text = editor is None
        return taken or (takes_all and not _FUNCTION_KEY.fullmatch(button))

    def _use_shortcut(self, button: str, meaning: str) -> bool:
        screens, attention, active = self._screens, self._attention, self._screens.active
        if meaning == "back" and attention.carried is not None:
            attention.mark("carried", None)
            return True
        names = {button, "escape"} if meaning == "back" else {button}
        offered = [each for each in screens.tree.shortcuts if each.usable and each.layer in active]
        for widget in sorted(offered, key=lambda each: -active.index(each.layer)):
            if not names.isdisjoint(widget.spec.values["key"].split()) and not (
                widget is attention.focus and attention.editor
            ):
                attention.give_focus(widget) if widget.kind == "text_field" else self.activate(widget)
                return True
        top, screen = screens.opened[-1] if screens.opened else None, screens.registry.keys.get(button)
        if (
            meaning == "back"
            and (focus := attention.focus) is not None
            and not attention.keeps_focus(focus.layer)
        ):
            attention.give_focus(None)
            return True
        if top is not None and (meaning == "back" or screen == top.name):
            if all(root.spec.values.get("closable", True) for root in top.roots):
                screens.close(top)
                self._use.sound("back")
            return True
        if screen is not None and not self.takes_all:
            return any(root.shown for root in screens.open(screen).roots)
        return False

    def _navigate(self, button: str, meaning: str, repeat: bool) -> bool:
        attention, focus = self._attention, self._attention.focus
        if not meaning or meaning == "back":
            return False
        if focus is None:
            starts = button not in self._bound and (meaning == "next" or meaning in WAYS)
            return starts and attention.step(1)
        if meaning == "next":
            attention.step(-1 if self.shifted else 1)
        elif meaning in ("page_up", "page_down"):
            self._page(focus, 1 if meaning == "page_down" else -1)
        elif meaning in WAYS:
            self._arrow(focus, meaning)
        elif repeat:
            pass
        elif attention.carried is not None:
            self.drop(focus)
        elif focus.kind == "slot" and (meaning == "grab" or not has_effects(focus)):
            self.grab(focus)
        elif focus.kind == "text_field" and focus.enabled and button.startswith("pad_"):
            self.typing_in = focus
            self._screens.open(KEYBOARD)
        elif focus.usable and button != "pad_x":
            self.activate(focus)
        return True

    def _arrow(self, focus: Widget, direction: str) -> None:
        axis, sign = WAYS[direction]
        if focus.usable and focus.kind in ("slider", "choice") and not axis:
            self.adjust(focus, sign)
        elif not (
            focus.kind in LISTS
            and axis == focus.axis
            and self._scroll(focus, sign * self._screens.metrics.detail(_SCROLL_STEP))
        ):
            self._attention.go(direction)

    def _scroll(self, widget: Widget, by: float) -> bool:
        return self._screens.layout.scroll_to(widget, widget.scroll + by)

    def _page(self, focus: Widget, sign: int) -> None:
        lists = (each for each in (*focus.line(), *focus.layer.tree()) if each.scroll_range)
        if (widget := next(lists, None)) is None:
            return
        was_at = focus.box
        self._scroll(widget, sign * widget.length * 0.9)
        if widget is not focus and widget in focus.line():
            inside = [each for each in self._attention.choices() if widget in each.line()]
            nearest = min(
                inside,
                key=lambda each: abs(each.box[0] - was_at[0]) + abs(each.box[1] - was_at[1]),
                default=None,
            )
            self._attention.give_focus(nearest)

    def activate(self, widget: Widget) -> None:
        if widget.kind == "toggle":
            self._use.use(widget, "change", not widget.value)
            self._use.sound("change")
        elif widget.kind == "choice":
            self.adjust(widget, 1)
        elif widget.kind == "text_field":
            self.submit(widget)
        elif widget.kind != "slider":
            self._use.sound("press")
            self._use.use(widget, "press")

    def adjust(self, widget: Widget, sign: int) -> None:
        """Move a slider or a choice by one step."""
        if widget.kind == "slider":
            (low, high), step = widget.ends, widget.spec.step(widget.scope)
            stride = (high - low) / _SLIDER_STEPS
            stride = widget.spec.values["step"] or (max(round(stride), 1) if step else stride)
            value = widget.spec.snapped(
                float(f"{widget.value + sign * stride:.6g}") if not step else widget.value + sign * stride,
                widget.scope,
            )
        elif values := [value for value, _ in widget.options]:
            value = values[(values.index(widget.value) + sign) % len(values) if widget.value in values else 0]
        else:
            return
        if value != widget.value:
            self._use.use(widget, "change", value)
            self._use.sound("change")

    def grab(self, slot: Widget) -> None:
        if can_drag(slot):
            self.picked_up = slot.value
            self._attention.mark("carried", slot)
            self._use.sound("press")

    def drop(self, target: Widget | None) -> None:
        """Put down what is carried. If the target does not take it, it goes back."""
        source = self._attention.carried
        self._attention.mark("carried", None)
        if source is not None and target is not None and can_drag(source) and accepts(target, source):
            self._use.use(target, "drop", source)
            self._use.sound("change")

    # Typing

    def type(self, text: str) -> bool:
        skips, self._skips_text = self._skips_text, False
        focus, editor = self._attention.focus, self._attention.editor
        if focus is not None and editor is not None and not skips:
            editor.insert(text)
            self.commit(focus, editor)
        return self.takes_all

    def key_released(self) -> None:
        self._skips_text = False

    def commit(self, field: Widget, editor: LineEditor) -> None:
        self._attention.still = 0.0
        self._screens.tree.repaint(field)
        if editor.text != field.value:
            self._use.use(field, "change", editor.text)

    def submit(self, field: Widget) -> None:
        attention = self._attention
        self._use.sound("press")
        self._use.use(field, "submit", field.value)
        if field.spec.values["clear"] and field.alive:
            self._use.use(field, "change", "")
        if attention.focus is field and field.alive:
            if not attention.keeps_focus(field.layer):
                attention.give_focus(None)
            elif not has_effects(field):
                attention.step(1)

    def _edit(self, field: Widget, editor: LineEditor, key: str, letter: str) -> bool:
        held, select = self._side.held, self.shifted
        word = not held.isdisjoint(("left_control", "right_control", "left_alt"))
        letter = {"insert": "v" if select else "c" if word else "", "delete": "x" if select else ""}.get(
            key, letter
        )
        if key in ("left", "right") and not held.isdisjoint(("left_super", "right_super")):
            key = "home" if key == "left" else "end"
        if letter in ("c", "x") and editor.caret != editor.anchor:
            self._side.clipboard = editor.text[editor.selection]
            if letter == "x":
                editor.insert("")
        elif letter == "v":
            editor.insert(self._side.clipboard)
        elif letter in ("a", "z"):
            editor.select_all() if letter == "a" else editor.undo()
        elif key in ("left", "right"):
            editor.arrow(1 if key == "right" else -1, word=word, select=select)
        elif key in ("home", "end"):
            editor.move(0 if key == "home" else len(editor.text), select=select)
        elif key in ("backspace", "delete"):
            editor.erase(1 if key == "delete" else -1, word=word)
        else:
            return False
        self.commit(field, editor)
        return True
