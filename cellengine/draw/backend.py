"""The interface of a rendering back end."""

import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error
from cellengine.core.save.kinds import PICTURE_MARK
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.assets import BaseAssets
from cellengine.draw.assets.material import Material
from cellengine.draw.frame import Frame

DeviceEvent = tuple[str, tuple[float, ...]]
"""A key, a button or "focus" with 1 or 0, or "pointer" with its x and y in real pixels."""
REPEAT = "repeat "
"""What a key's name follows in the event that comes again and again while it is held."""


@dataclass(frozen=True)
class FrameStats:
    """What one frame cost to draw, as `Backend.draw` returns it and `Renderer.stats` keeps it."""

    draw_calls: int = 0
    """The calls made to the graphics API."""
    instances: int = 0
    """The sprites and shapes drawn, after culling."""
    bytes_uploaded: int = 0
    """The bytes sent to the GPU: columns, and images used for the first time."""


@dataclass(frozen=True)
class WindowOptions:
    """How a back end should open its window."""

    title: str = "cellengine"
    """The text in the title bar."""
    fullscreen: bool = False
    """Whether it starts out filling its display."""
    vsync: bool = True
    """Whether `present` waits for the display's next refresh."""
    size: tuple[int, int] | None = None
    """The size that it opens at, or None for the view's."""


class Window(ABC):
    """A back end's window, which shows the last frame drawn. Subclass it to give a `Backend` windows."""

    fullscreen: bool = False
    """Whether the window fills its display. It may be set at any time."""
    clipboard: str = ""
    """The text on the system's clipboard. It may be set."""

    @property
    @abstractmethod
    def size(self) -> tuple[int, int]:
        """The width and height in real pixels, which may be 0 while the window is minimised."""

    @property
    def pixel_ratio(self) -> float:
        """Real pixels per pixel of the game: 2 on a Retina display."""
        return 1.0

    @property
    def refresh_rate(self) -> float:
        """The display's frames per second."""
        return 60.0

    @property
    @abstractmethod
    def should_close(self) -> bool:
        """Whether `poll` has seen the user close the window."""

    @abstractmethod
    def present(self) -> None:
        """Show the last frame."""

    @abstractmethod
    def poll(self) -> list[str]:
        """Handle events, and return the lower-case names of the keys pressed since last time."""

    def device_events(self) -> list[DeviceEvent]:
        """The key, button, pointer and focus events that `poll` has seen since the last call, in order.

        Each is a name and its numbers, such as `("space", (1,))`. A game's `input` is made from these.
        A typed character is "text" and its code point, and a held key is also reported as "repeat space".
        """
        return []

    def gamepads(self) -> dict[int, dict[str, float]]:
        """Each gamepad's buttons, triggers and sticks, by a number that lasts while it is connected."""
        return {}

    @abstractmethod
    def set_title(self, text: str) -> None:
        """Set the text in the title bar."""

    def set_icon(self, pixels: NDArray[np.uint8]) -> None:  # noqa: B027 - a window may have no icon.
        """Set the window's icon, from [height, width, RGBA]."""

    def set_cursor(self, cursor: str | NDArray[np.uint8], x: int = 0, y: int = 0) -> None:  # noqa: B027
        """Show "arrow", "hand", "text", "crosshair" or "hidden", or a picture that points with (x, y)."""

    def key_label(self, key: str) -> str:
        """The character that a key has in the player's layout, or "" if it has none."""
        return ""

    def fit_view(self, size: tuple[int, int]) -> None:  # noqa: B027 - a window may keep its size.
        """Internal: a reload has changed the view's size."""


class Backend(ABC):
    """Turns frames into pictures. Subclass it, and name the class in a `cellengine.renderers` entry point.

    A subclass defines `draw`, and either `pixels` if it rasterises, or `suffix` and `encode`.
    """

    suffix: ClassVar[str] = ".png"
    """The suffix of the files that `encode` makes."""
    window: Window | None = None
    """The back end's window. One that supports windows sets it when it is given `WindowOptions`."""

    def __init__(self, assets: BaseAssets, size: tuple[int, int], window: WindowOptions | None) -> None:
        """`size` is the view's. Raises CellEngineError if the back end cannot run on this machine."""
        self.assets = assets
        """Where the textures and materials that a frame names come from."""

    @abstractmethod
    def draw(self, frame: Frame) -> FrameStats:
        """Draw a frame, and return what it cost. Do not keep its columns, unless their run has a `key`."""

    def pixels(self) -> NDArray[np.uint8]:
        """A new array of the last frame as [height, width, RGBA], top row first, with straight alpha."""
        raise error(f"this renderer makes {self.suffix} files, and no pixels", 'Use the renderer "gl".')

    def encode(self) -> bytes:
        """The last frame as the bytes of a file. By default it is a PNG of `pixels`."""
        return encode_png(self.pixels())

    def close(self) -> None:  # noqa: B027 - a back end may have nothing to release.
        """Release everything, the window too. It is called once."""

    def switch_assets(self, assets: Any, materials: Sequence[Material]) -> None:
        """Internal: after a reload, forget what was made from the old assets, and compile these materials."""
        self.assets = assets


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """A PNG with a comment that marks it as a screenshot, which a later screenshot may replace."""
    from PIL import Image, PngImagePlugin  # Slow to import, and a server takes no picture.

    png, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text("Comment", PICTURE_MARK)
    Image.fromarray(pixels).save(png, "PNG", pnginfo=notes)
    return png.getvalue()
