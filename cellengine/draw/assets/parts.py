"""The kinds of file that hold many pictures, each of which is named `file#part`."""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

import numpy as np
from numpy.typing import NDArray

if TYPE_CHECKING:
    from cellengine.draw.assets.library import Assets

Pixels = NDArray[np.uint8]

IMAGES = (".png", ".jpg", ".jpeg", ".webp")
ATLASES = (".json",)
FONTS = (".ttf", ".otf", ".ttc")
MAPS = (".tmx", ".tmj")

READERS: dict[str, str] = {
    **dict.fromkeys(ATLASES, "cellengine.draw.assets.atlas"),
    **dict.fromkeys(FONTS, "cellengine.draw.text.font"),
    **dict.fromkeys(MAPS, "cellengine.addons.tilemap.tiled.pictures"),
}
"""For each suffix, the module whose `read_parts(assets, path) -> Parts` reads such a file.

They are imported on first use, because their libraries are slow to import.
"""


class Parts(Protocol):
    """One file's pictures. Both methods raise CellEngineError, and may be called from several threads."""

    def size(self, part: str) -> tuple[int, int]:
        """Width and height, without decoding pixels where the file says them."""

    def image(self, part: str) -> Pixels:
        """[height, width, RGBA] with straight alpha, of exactly that size. `Assets` keeps it."""


def read_parts(assets: "Assets", path: Path) -> Parts:
    parts: Parts = import_module(READERS[path.suffix.lower()]).read_parts(assets, path)
    return parts
