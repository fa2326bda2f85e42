"""The keyboard, the mouse and the gamepads of a glfw window, by the names that game.yaml uses."""

import importlib
from collections import deque
from typing import Any

glfw: Any = importlib.import_module("glfw")

_KEYS = {
    code: name.removeprefix("KEY_").lower()
    for name, code in vars(glfw).items()
    if name.startswith("KEY_") and name not in ("KEY_LAST", "KEY_UNKNOWN")
}
_MOUSE = dict(enumerate(("mouse_left", "mouse_right", "mouse_middle", "mouse_4", "mouse_5")))
_PAD_BUTTONS = {
    f"pad_{name.lower()}": getattr(glfw, f"GAMEPAD_BUTTON_{name}")
    for name in (
        *("A", "B", "X", "Y", "BACK", "START", "GUIDE"),
        *(f"{side}_{part}" for side in ("LEFT", "RIGHT") for part in ("BUMPER", "THUMB")),
        *(f"DPAD_{way}" for way in ("LEFT", "RIGHT", "UP", "DOWN")),
    )
}
_PAD_AXES = {
    f"pad_{side}_{part}".lower(): getattr(glfw, f"GAMEPAD_AXIS_{side}_{part}")
    for side in ("LEFT", "RIGHT")
    for part in ("X", "Y", "TRIGGER")
}
_MOST_NOTCHES = 10
_UNREAD = 10_000
"""The most events to keep, in case nobody ever reads them."""


class DeviceListener:
    """Collects what glfw reports of one window while it polls."""

    def __init__(self, handle: Any) -> None:
        self.keys: list[str] = []
        self.events: deque[tuple[str, tuple[float, ...]]] = deque(maxlen=_UNREAD)
        self._wheel = 0.0
        glfw.set_key_callback(handle, self._on_key)
        glfw.set_char_callback(handle, self._on_character)
        glfw.set_mouse_button_callback(handle, self._on_button)
        glfw.set_cursor_pos_callback(handle, self._on_cursor)
        glfw.set_scroll_callback(handle, self._on_scroll)
        glfw.set_window_focus_callback(handle, self._on_focus)
        if glfw.get_window_attrib(handle, glfw.HOVERED):
            self._on_cursor(handle, *glfw.get_cursor_pos(handle))

    def _on_key(self, handle: Any, key: int, scancode: int, action: int, modifiers: int) -> None:
        if key in _KEYS and action == glfw.REPEAT:
            self.events.append((f"repeat {_KEYS[key]}", (1.0,)))
        elif key in _KEYS:
            self.events.append((_KEYS[key], (float(action == glfw.PRESS),)))
            if action == glfw.PRESS:
                self.keys.append(_KEYS[key])

    def _on_character(self, handle: Any, code: int) -> None:
        self.events.append(("text", (float(code),)))

    def _on_button(self, handle: Any, button: int, action: int, modifiers: int) -> None:
        if button in _MOUSE:
            self.events.append((_MOUSE[button], (float(action == glfw.PRESS),)))

    def _on_cursor(self, handle: Any, x: float, y: float) -> None:
        # On macOS and Wayland the cursor is in points, of which each may be several pixels.
        (width, height), points = glfw.get_framebuffer_size(handle), glfw.get_window_size(handle)
        if all(points):
            self.events.append(("pointer", (x * width / points[0], y * height / points[1])))

    def _on_scroll(self, handle: Any, across: float, up: float) -> None:
        # A touchpad scrolls by fractions of a notch.
        self._wheel += up
        notches = int(self._wheel)
        self._wheel -= notches
        name = "wheel_up" if notches > 0 else "wheel_down"
        self.events += [(name, (1.0,)), (name, (0.0,))] * min(abs(notches), _MOST_NOTCHES)

    def _on_focus(self, handle: Any, focused: int) -> None:
        self.events.append(("focus", (float(focused),)))


def key_label(key: str) -> str:
    code = getattr(glfw, f"KEY_{key.upper()}", None)
    return (code is not None and not key.startswith("kp_") and glfw.get_key_name(code, 0)) or ""


def read_gamepads() -> dict[int, dict[str, float]]:
    pads = {}
    for number in range(glfw.JOYSTICK_LAST + 1):
        if glfw.joystick_is_gamepad(number) and (state := glfw.get_gamepad_state(number)):
            pad = pads[number] = {name: float(state.buttons[at]) for name, at in _PAD_BUTTONS.items()}
            for name, at in _PAD_AXES.items():
                # A trigger rests at -1.
                pad[name] = (state.axes[at] + 1) / 2 if name.endswith("trigger") else float(state.axes[at])
    return pads
