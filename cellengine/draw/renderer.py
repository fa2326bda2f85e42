"""The renderer that games and the loop use: one back end, fed with frames of the right size."""

import os
import threading
import weakref
from collections import deque
from collections.abc import Callable, Sequence
from typing import Self

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError, error, show, suggest
from cellengine.core.save.disk import as_path, write_picture
from cellengine.core.save.kinds import PICTURE_MARK
from cellengine.draw.assets import BaseAssets
from cellengine.draw.assets.material import Material
from cellengine.draw.backend import Backend, DeviceEvent, FrameStats, WindowOptions
from cellengine.draw.draw_list import DrawList
from cellengine.draw.view import Canvas, View
from cellengine.draw.window_config import CURSORS, WindowConfig

_UNREAD_EVENTS = 10_000
_LARGEST_CURSOR = 256
_open: "weakref.WeakKeyDictionary[Renderer, tuple[int, BaseAssets]]" = weakref.WeakKeyDictionary()
"""Each open renderer, with the thread that opened it and the assets that it draws."""


class Renderer:
    """Draws draw lists, off screen or in a window. Get one from `Game.open_renderer`.

    Use it in `with`, or close it. Once it is closed, drawing or reading a frame raises CellEngineError.
    """

    def __init__(self, name: str, backend: Backend, view: View, assets: BaseAssets) -> None:
        self.name = name
        """The name of its back end, such as "gl"."""
        self.stats = FrameStats()
        """What the last frame cost."""
        self._backend: Backend | None = backend
        self._window, self._view, self._assets = backend.window, view, assets
        self._size = view.size
        self._frames, self._total = 0, (0, 0, 0)
        self._events: deque[DeviceEvent] = deque(maxlen=_UNREAD_EVENTS)
        self._on_poll: Callable[[Renderer, list[DeviceEvent]], None] | None = None
        self._on_leave: Callable[[], None] | None = None
        self._asked_to_close = False
        self._config, self._cursor = WindowConfig(), ""
        self._cursor_shown: tuple[object, ...] = ()
        _open[self] = threading.get_ident(), assets

    def __repr__(self) -> str:
        place = "closed" if self._backend is None else "headless" if self._window is None else "in a window"
        return f"<Renderer {self.name}: {self._size[0]} x {self._size[1]}, {place}>"

    def __enter__(self) -> Self:
        """Calls `close` when the block ends."""
        return self

    def __exit__(self, *details: object) -> None:
        self.close()

    @property
    def closed(self) -> bool:
        """Whether `close` was called, or the player has closed the window or quit."""
        window = self._window
        return self._backend is None or self._asked_to_close or (window is not None and window.should_close)

    @property
    def fullscreen(self) -> bool:
        """Whether the window fills its display. Setting it does nothing without a window."""
        return self._window is not None and self._window.fullscreen

    @fullscreen.setter
    def fullscreen(self, value: bool) -> None:
        if self._window is not None:
            self._window.fullscreen = value

    @property
    def clipboard(self) -> str:
        """The text on the system's clipboard, which may be set. Without a window it is empty."""
        return "" if self._window is None else self._window.clipboard

    @clipboard.setter
    def clipboard(self, text: str) -> None:
        if self._window is not None:
            self._window.clipboard = text

    def render(self, draw_list: DrawList) -> None:
        """Draw a frame, such as `world.draw()`. Raises CellEngineError if an asset cannot be used.

        From then on, `poll` gives that world the window's input.
        """
        if not isinstance(draw_list, DrawList):
            raise error(f"render was given {show(draw_list)}", "Pass a draw list, such as world.draw().")
        if self._window is not None and draw_list.shown_in is not None:
            draw_list.shown_in(self)
        self.redraw(draw_list)
        self._frames += 1
        (calls, instances, uploaded), last = self._total, self.stats
        self._total = calls + last.draw_calls, instances + last.instances, uploaded + last.bytes_uploaded

    def pixels(self) -> NDArray[np.uint8]:
        """A new array of the last frame as [height, width, RGBA], top row first, with straight alpha.

        It waits for the GPU. Raises CellEngineError if the back end makes no pixels, as `svg` does not.
        """
        return self._require_open().pixels()

    def screenshot(self, path: str | os.PathLike[str]) -> None:
        """Write the last frame: a `.png`, or whatever the back end makes. Raises CellEngineError."""
        backend, file = self._require_open(), as_path(path)
        if file.suffix.lower() != backend.suffix:
            cause = f"the renderer {show(self.name)} writes {backend.suffix} files"
            raise error(cause, f'End the name in "{backend.suffix}".', file=str(file))
        mark = f"<!-- {PICTURE_MARK} -->\n" if backend.suffix == ".svg" else ""
        write_picture(file, backend.encode() + mark.encode())

    def encode(self) -> bytes:
        """Internal: the last frame as the contents of a file."""
        return self._require_open().encode()

    def present(self) -> None:
        """Show the last frame in the window, if there is one."""
        self._require_open()
        if self._window is not None:
            self._window.present()

    def poll(self) -> list[str]:
        """Handle the window's events, and return the lower-case names of the keys pressed since last time.

        The world that the window last drew gets them, through its bindings and its menus.
        """
        if self._window is None:
            return []
        keys, events = self._window.poll(), self._window.device_events()
        self._events += events
        if self._on_poll is not None and not self.closed:
            self._on_poll(self, events)
        return keys

    def keep_alive(self) -> None:
        """Internal: let the window move, resize and close. Its input is kept for the next `poll`."""
        if self._window is not None:
            self._window.poll()

    def set_title(self, text: str) -> None:
        """Set the window's title, if there is a window."""
        if not isinstance(text, str):
            raise error(f"set_title was given {show(text)}", "Give a str.")
        if self._window is not None:
            self._window.set_title(text)

    def set_cursor(self, cursor: str = "") -> None:
        """Show "arrow", "hand", "text", "crosshair", "hidden" or a texture as the mouse. "" is the game's."""
        self._cursor = cursor
        self._show_cursor()

    def key_label(self, key: str) -> str:
        """See `Window.key_label`. Without a window it is empty."""
        return "" if self._window is None else self._window.key_label(key)

    def close(self) -> None:
        """Release everything. Closing twice is harmless."""
        try:
            if self._on_leave is not None:
                self._on_leave()
        finally:
            backend, self._backend, self._window = self._backend, None, None
            if backend is not None:
                del _open[self]
                backend.close()

    def ask_to_close(self) -> None:
        """Internal: make `closed` true, as the window's own button does."""
        self._asked_to_close = True

    def listen(
        self,
        on_poll: Callable[["Renderer", list[DeviceEvent]], None] | None,
        on_leave: Callable[[], None] | None,
    ) -> None:
        """Internal: give `poll`'s events to this listener. `on_leave` is called when it loses the window."""
        if on_poll is not None and self._on_leave is not None:
            self._on_leave()
        self._on_poll, self._on_leave = on_poll, on_leave

    def configure_window(self, config: WindowConfig) -> None:
        """Internal: give the window a game's icon and cursor. Raises CellEngineError if one is missing."""
        self._config, self._cursor_shown = config, ()
        if self._window is not None and config.icon:
            self._window.set_icon(self._assets.image(config.icon))
        self._show_cursor()

    def _show_cursor(self) -> None:
        name, scale = self._cursor or self._config.cursor, max(round(self.canvas.scale), 1)
        if self._window is None or self._cursor_shown == (name, scale):
            return
        self._cursor_shown = name, scale
        if name in CURSORS:
            self._window.set_cursor(name)
            return
        pixels = self._assets.image(name)
        scale = max(min(scale, _LARGEST_CURSOR // max(pixels.shape[:2])), 1)
        pixels = pixels.repeat(scale, 0).repeat(scale, 1)
        (height, width, _), (x, y) = pixels.shape, self._config.cursor_anchor
        self._window.set_cursor(pixels, min(int(x * width), width - 1), min(int(y * height), height - 1))

    @property
    def refresh_rate(self) -> float:
        """The display's frames per second, or 0 without a window."""
        return 0.0 if self._window is None else self._window.refresh_rate

    @property
    def canvas(self) -> Canvas:
        """Internal: where the picture falls in the window as it is now, or in the frame if there is none."""
        if self._window is None:
            return self._view.canvas(self._size)
        size = self._window.size
        return self._view.canvas(size if all(size) else self._size, self._window.pixel_ratio)

    def device_events(self) -> list[DeviceEvent]:
        """See `Window.device_events`. Without a window there are none."""
        events = list(self._events)
        self._events.clear()
        return events

    def gamepads(self) -> dict[int, dict[str, float]]:
        """See `Window.gamepads`. Without a window there are none."""
        return {} if self._window is None else self._window.gamepads()

    def totals(self) -> tuple[int, FrameStats]:
        """Internal: how many frames have been drawn, and what they cost together."""
        return self._frames, FrameStats(*self._total)

    def _require_open(self) -> Backend:
        if self._backend is None:
            raise error("the renderer is closed", "Open another one to draw again.")
        return self._backend

    def switch_game(self, view: View, assets: BaseAssets, materials: Sequence[Material]) -> None:
        """Internal: draw for a reloaded game. Raises CellEngineError if a material cannot be compiled."""
        self._view, self._assets = view, assets
        _open[self] = threading.get_ident(), assets
        if self._window is None:
            self._size = view.size
        self._require_open().switch_assets(assets, materials)

    def fit_window(self) -> None:
        """Internal: give the window the size of the view."""
        if self._window is not None:
            self._window.fit_view(self._config.opening_size(self._view))

    def redraw(self, draw_list: DrawList) -> None:
        """Internal: like `render`, but not counted in `totals`."""
        backend, ratio = self._require_open(), 1.0
        if self._window is not None:
            size, ratio = self._window.size, self._window.pixel_ratio
            self._size = size if all(size) else self._size
            self._show_cursor()
        self.stats = backend.draw(draw_list.resolve(self._view, self._assets, self._size, ratio))


def open_renderers(assets: BaseAssets) -> list[Renderer]:
    """The open renderers that this thread made for the game with these assets."""
    return [each for each, owner in list(_open.items()) if owner == (threading.get_ident(), assets)]


def open_renderer(
    name: str,
    view: View,
    assets: "BaseAssets",
    *,
    window: bool = False,
    config: WindowConfig | None = None,
    fullscreen: bool = False,
    vsync: bool = True,
) -> Renderer:
    """Start the back end `name`. Raises CellEngineError if it is unknown, or cannot run on this machine."""
    config = config or WindowConfig("cellengine")
    size = config.opening_size(view)
    options = WindowOptions(config.title, fullscreen or config.fullscreen, vsync, size) if window else None
    backend = find_backend(name)(assets, view.size, options)
    renderer = Renderer(name, backend, view, assets)
    try:
        if window and backend.window is None:
            raise error(f"the renderer {show(name)} cannot open a window", "Pass --headless, or use gl.")
        renderer.configure_window(config)
        renderer.redraw(DrawList())
    except BaseException:
        renderer.close()
        raise
    return renderer


def find_backend(name: str) -> type[Backend]:
    """The back end of this name: a built-in one, or one from an installed package. Raises CellEngineError."""
    # The type checker knows these by their folder, which is outside the package.
    if name == "gl":
        try:
            from cellengine.renderers.gl import GLBackend  # type: ignore[import-not-found]
        except ModuleNotFoundError as failure:
            if failure.name != "moderngl":
                raise
            fix = (
                "Run `pip install moderngl`, which on Linux arm64 needs a C++ compiler and the X11 and GL"
                " headers; or draw with `--headless --renderer svg`."
            )
            raise error(f"renderer {show(name)} needs moderngl, which is not installed", fix) from None
        return GLBackend  # type: ignore[no-any-return]
    if name == "svg":
        from cellengine.renderers.svg import SVGBackend  # type: ignore[import-not-found]

        return SVGBackend  # type: ignore[no-any-return]
    from importlib.metadata import entry_points  # Slow to import, and it reads every package's metadata.

    offered = entry_points(group="cellengine.renderers")
    targets = {entry.value: entry for entry in offered if entry.name == name}
    if not targets:
        known = dict.fromkeys(["gl", "svg", *sorted(offered.names)])
        raise error(f"renderer {show(name)} is unknown", suggest(name, known, "renderers"))
    if len(targets) > 1:
        raise error(f"renderer {show(name)} could be {' or '.join(sorted(targets))}", "Uninstall one.")
    ((target, entry),) = targets.items()
    try:
        found = entry.load()
    except CellEngineError:
        raise
    except Exception as failure:
        cause = f"renderer {show(name)} cannot be loaded from {target} ({type(failure).__name__}: {failure})"
        raise error(cause, "Reinstall its package.") from failure
    if not (isinstance(found, type) and issubclass(found, Backend)):
        cause = f"renderer {show(name)} is {target}, which is not a subclass of cellengine.draw.Backend"
        raise error(cause, "Point the entry point at one.")
    return found
