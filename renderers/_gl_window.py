"""A glfw window with a GL context."""

import importlib
import os
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import moderngl
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cellengine import CellEngineError, Problem
from cellengine.draw import Window, WindowOptions

from ._gl_devices import DeviceListener, key_label, read_gamepads

# Untyped on purpose: its stubs promise str where it passes bytes, and refuse the None that it documents.
glfw: Any = importlib.import_module("glfw")

_HEADLESS = "To run without a window, pass --headless, and --screenshot FILE for a picture."
_CURSORS = {"arrow": "ARROW", "hand": "HAND", "text": "IBEAM", "crosshair": "CROSSHAIR"}
_LARGEST_ICON = 128
_SHOW_VERTEX = """#version 330 core
out vec2 point;
void main() {
    point = vec2(gl_VertexID & 1, gl_VertexID >> 1);
    gl_Position = vec4(point.x * 2.0 - 1.0, 1.0 - point.y * 2.0, 0.0, 1.0);
}
"""
_SHOW_FRAGMENT = """#version 330 core
uniform sampler2D frame;
in vec2 point;
out vec4 fragment;
void main() { fragment = vec4(texture(frame, point).rgb, 1.0); }
"""


class _Loader:
    """Lets moderngl reach a context through glfw, which knows whether it is GLX, EGL, WGL or CGL."""

    def __init__(self, handle: Any) -> None:
        self._handle = handle

    def load_opengl_function(self, name: str) -> int:
        return glfw.get_proc_address(name) or 0

    def __enter__(self) -> None:
        glfw.make_context_current(self._handle)

    def __exit__(self, *details: object) -> None:
        glfw.make_context_current(None)

    def release(self) -> None:
        """Nothing to do: the context is destroyed with its window."""


class GLWindow(Window):
    """One window, which shows `picture`. Its context `gl` is current only inside `with window.gl:`."""

    # glfw is set up once for the process, and torn down with the last window.
    open_count = 0

    def __init__(self, size: tuple[int, int], options: WindowOptions, install_gl: str) -> None:
        self.picture: moderngl.Texture | None = None
        self._vsync, self._cursor = options.vsync, None
        # Where to go back to from full screen: left, top, width and height.
        self._windowed: tuple[int, ...] | None = None
        self._handle = _create(options.size or size, options.title, install_gl)
        GLWindow.open_count += 1
        try:
            self._listener = DeviceListener(self._handle)
            glfw.make_context_current(self._handle)
            glfw.swap_interval(int(self._vsync))
            moderngl.init_context(_Loader(self._handle))
            self.gl = moderngl.get_context()
            with self.gl:
                program = self.gl.program(vertex_shader=_SHOW_VERTEX, fragment_shader=_SHOW_FRAGMENT)
                self._show = self.gl.vertex_array(program, [])
            self.fullscreen = options.fullscreen
        except BaseException:
            self.close()
            raise

    @property
    def size(self) -> tuple[int, int]:
        width, height = glfw.get_framebuffer_size(self._handle)
        return width, height

    @property
    def pixel_ratio(self) -> float:
        # Desktops offer steps of a quarter. X11 can report 97 dots an inch, which would only blur.
        return max(round(float(glfw.get_window_content_scale(self._handle)[0]) * 4) / 4, 1.0)

    @property
    def refresh_rate(self) -> float:
        monitor = self._monitor()
        return float(glfw.get_video_mode(monitor).refresh_rate if monitor else 0) or 60.0

    @property
    def should_close(self) -> bool:
        return bool(glfw.window_should_close(self._handle))

    @property
    def fullscreen(self) -> bool:
        return self._windowed is not None

    @fullscreen.setter
    def fullscreen(self, value: bool) -> None:
        if bool(value) == self.fullscreen:
            return
        if self._windowed is not None:
            glfw.set_window_monitor(self._handle, None, *self._windowed, glfw.DONT_CARE)
            self._windowed = None
        elif monitor := self._monitor():
            self._windowed = (*self._position(), *glfw.get_window_size(self._handle))
            # The display keeps its own mode, so that nothing else on the desktop is disturbed.
            mode = glfw.get_video_mode(monitor)
            glfw.set_window_monitor(self._handle, monitor, 0, 0, *mode.size, mode.refresh_rate)
        with self.gl:
            # Some drivers forget this when a window changes display.
            glfw.swap_interval(int(self._vsync))

    @property
    def clipboard(self) -> str:
        with _where_supported():  # It is an error if the clipboard holds no text.
            return str((glfw.get_clipboard_string(self._handle) or b"").decode(errors="replace"))

    @clipboard.setter
    def clipboard(self, text: str) -> None:
        glfw.set_clipboard_string(self._handle, _encodable(text))

    def present(self) -> None:
        if self.picture is None or not all(size := self.size):
            return
        with self.gl:
            # moderngl remembers the screen's first size, so a blit would be cut to it after a resize.
            self.gl.screen.use()
            self.gl.screen.viewport = self.gl.screen.scissor = (0, 0, *size)
            self.gl.disable(moderngl.BLEND)
            self.picture.use(0)
            self._show.render(moderngl.TRIANGLE_STRIP, vertices=4)
            glfw.swap_buffers(self._handle)

    def poll(self) -> list[str]:
        glfw.poll_events()
        keys, self._listener.keys = self._listener.keys, []
        return keys

    def device_events(self) -> list[tuple[str, tuple[float, ...]]]:
        events = list(self._listener.events)
        self._listener.events.clear()
        return events

    def gamepads(self) -> dict[int, dict[str, float]]:
        return read_gamepads()

    def set_title(self, text: str) -> None:
        glfw.set_window_title(self._handle, _encodable(text))

    def set_icon(self, pixels: NDArray[np.uint8]) -> None:
        icon = Image.fromarray(pixels)
        icon.thumbnail((_LARGEST_ICON, _LARGEST_ICON))
        with _where_supported():  # On macOS and Wayland the icon is the application's.
            glfw.set_window_icon(self._handle, 1, [icon])

    def set_cursor(self, cursor: str | NDArray[np.uint8], x: int = 0, y: int = 0) -> None:
        old, self._cursor = self._cursor, None
        hidden = isinstance(cursor, str) and cursor == "hidden"
        with _where_supported():
            if not isinstance(cursor, str):
                self._cursor = glfw.create_cursor(Image.fromarray(cursor), x, y)
            elif not hidden:
                self._cursor = glfw.create_standard_cursor(getattr(glfw, f"{_CURSORS[cursor]}_CURSOR"))
        glfw.set_input_mode(self._handle, glfw.CURSOR, glfw.CURSOR_HIDDEN if hidden else glfw.CURSOR_NORMAL)
        glfw.set_cursor(self._handle, self._cursor or None)
        if old:
            glfw.destroy_cursor(old)

    def key_label(self, key: str) -> str:
        return key_label(key)

    def close(self) -> None:
        glfw.destroy_window(self._handle)
        GLWindow.open_count -= 1
        if not GLWindow.open_count:
            glfw.terminate()

    def fit_view(self, size: tuple[int, int]) -> None:
        # Where a window is measured in real pixels, it is scaled as it was when it opened.
        scale = self.pixel_ratio if glfw.get_window_size(self._handle) == self.size else 1
        sides = [round(side * scale) for side in size]
        if self._windowed is None:
            glfw.set_window_size(self._handle, *sides)
        else:
            self._windowed = (*self._windowed[:2], *sides)

    def _position(self) -> tuple[int, int]:
        # Wayland does not tell a window where it is, and asking is an error.
        wayland = hasattr(glfw, "get_platform") and glfw.get_platform() == glfw.PLATFORM_WAYLAND
        left, top = (0, 0) if wayland else glfw.get_window_pos(self._handle)
        return left, top

    def _monitor(self) -> Any:
        """The display that holds the middle of the window, or else the main one. It may be null."""
        (left, top), (width, height) = self._position(), glfw.get_window_size(self._handle)
        for monitor in glfw.get_monitors():
            (x, y), size = glfw.get_monitor_pos(monitor), glfw.get_video_mode(monitor).size
            if 0 <= left + width // 2 - x < size.width and 0 <= top + height // 2 - y < size.height:
                return monitor
        return glfw.get_primary_monitor()


@contextmanager
def _where_supported() -> Iterator[None]:
    """glfw warns of what a desktop cannot do, and a game goes on without it."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", glfw.GLFWError)
        yield


def _encodable(text: str) -> str:
    return text.encode(errors="replace").decode()


def _create(size: tuple[int, int], title: str, install_gl: str) -> Any:
    if sys.platform == "linux" and not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise CellEngineError(Problem("there is no display to open a window on", _HEADLESS))
    reasons: list[str] = []
    previous = glfw.set_error_callback(lambda code, text: reasons.append(text.decode(errors="replace")))
    try:
        if not glfw.init():
            raise CellEngineError(Problem(f"the display cannot be opened ({'; '.join(reasons)})", _HEADLESS))
        glfw.default_window_hints()
        glfw.window_hint(glfw.CONTEXT_VERSION_MAJOR, 3)
        glfw.window_hint(glfw.CONTEXT_VERSION_MINOR, 3)
        glfw.window_hint(glfw.OPENGL_PROFILE, glfw.OPENGL_CORE_PROFILE)
        glfw.window_hint(glfw.OPENGL_FORWARD_COMPAT, True)
        glfw.window_hint(glfw.SCALE_TO_MONITOR, True)
        handle = glfw.create_window(*size, _encodable(title), None, None)
        if not handle:
            if not GLWindow.open_count:
                glfw.terminate()
            cause = f"a window with OpenGL 3.3 cannot be opened ({'; '.join(reasons)})"
            raise CellEngineError(Problem(cause, f"{install_gl} {_HEADLESS}"))
        return handle
    finally:
        glfw.set_error_callback(previous)
