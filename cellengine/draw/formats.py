"""The kinds of file that drawing reads, and the form in which a reader returns pictures."""

from typing import Protocol, runtime_checkable

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

IMAGES = (".png", ".jpg", ".jpeg", ".webp")
ATLASES = (".json",)
FONTS = (".ttf", ".otf", ".ttc")
MATERIALS = (".glsl",)


@runtime_checkable
class Parts(Protocol):
    """What an asset reader returns for a file of several pictures, each of which is named `file#part`.

    Both methods raise CellEngineError for an unknown part, and may be called from several threads.
    """

    def size(self, part: str) -> tuple[int, int]:
        """A picture's width and height, without decoding its pixels if the file states them."""

    def image(self, part: str) -> Pixels:
        """A picture of exactly that size, as [height, width, RGBA] with straight alpha. It is cached."""
