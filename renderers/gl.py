"""The OpenGL 3.3 back end, in a window or off screen."""

import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import moderngl
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from cellengine import Assets, CellEngineError, Problem
from cellengine.draw import Backend, Frame, FrameStats, Material, WindowOptions

from ._gl_painter import GLPainter

if TYPE_CHECKING:
    from ._gl_window import GLWindow

_INSTALL_GL = (
    "Install Mesa: on Debian or Ubuntu, `sudo apt-get install libegl1 libgl1 libgl1-mesa-dri`."
    if sys.platform == "linux"
    else "Install or update the graphics driver."
)


class GLBackend(Backend):
    """Draws into a texture, which `pixels` reads and the window shows.

    Its context is current only during a call, so any number of renderers can share a thread.
    """

    window: "GLWindow | None"

    def __init__(self, assets: Assets, size: tuple[int, int], window: WindowOptions | None) -> None:
        super().__init__(assets, size, window)
        self.window = None if window is None else _open_window(size, window)
        self._gl = _headless_context() if self.window is None else self.window.gl
        self._opaque = True
        try:
            with self._gl:
                self._painter = GLPainter(self._gl, assets, size)
        except BaseException:
            self.close()
            raise

    def draw(self, frame: Frame) -> FrameStats:
        self._opaque = frame.background.a == 255
        try:
            with self._gl:
                return self._painter.paint(frame)
        finally:
            if self.window is not None:
                self.window.picture, self._painter.state_lost = self._painter.picture, True

    def pixels(self) -> NDArray[np.uint8]:
        width, height = self._painter.picture.size
        pixels = np.empty((height, width, 4), np.uint8)
        with self._gl:
            self._painter.target.read_into(pixels, components=4)
        if self._opaque:
            pixels[..., 3] = 255
            return pixels
        return np.array(Image.frombytes("RGBa", (width, height), pixels.tobytes()).convert("RGBA"))

    def close(self) -> None:
        # Everything that was made in a context is freed with it.
        self._gl.release()
        if self.window is not None:
            self.window.close()

    def switch_assets(self, assets: Assets, materials: Sequence[Material]) -> None:
        super().switch_assets(assets, materials)
        with self._gl:
            self._painter.switch_assets(assets, materials)


def _open_window(size: tuple[int, int], options: WindowOptions) -> "GLWindow":
    try:
        from ._gl_window import GLWindow
    except ImportError as failure:
        fix = "Install the GLFW library (Debian's libglfw3), or pass --headless to run without a window."
        raise CellEngineError(Problem(f"glfw cannot be loaded ({failure})", fix)) from None
    return GLWindow(size, options, _INSTALL_GL)


def _headless_context() -> moderngl.Context:
    # Try each EGL device, since this user may not be able to open some. Mesa's software device comes last.
    egl: list[dict[str, Any]] = [{"backend": "egl", "device_index": index} for index in range(8)]
    reasons = []
    for settings in egl if sys.platform == "linux" else [{}]:
        try:
            return moderngl.create_context(330, standalone=True, **settings)
        except Exception as failure:  # glcontext raises nothing more exact.
            reasons.append(str(failure))
    raise CellEngineError(Problem(f"OpenGL 3.3 is not available to draw with ({reasons[0]})", _INSTALL_GL))
