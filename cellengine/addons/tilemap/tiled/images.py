"""The image files of tilesets and image layers, which may be in any format that Tiled commonly reads."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap.tiled.element import Element
from cellengine.core.errors import CellEngineError, Problem, error, show
from cellengine.core.schema.color import Color
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.assets.images import read_pixels, stored_size


@dataclass(frozen=True, slots=True)
class ImageFile:
    """An image file and its size. `trans` is the colour that is treated as transparent."""

    path: Path
    width: int
    height: int
    trans: Color | None
    fault: Problem | None = None
    """Why it cannot be read. Only the image of a hidden layer may have one."""

    def pixels(self, label: str) -> NDArray[np.uint8]:
        """Decode the image as RGBA. Raises CellEngineError, which names the file as `label`."""
        pixels = read_pixels(self.path, label, upright=False)  # As Tiled shows it.
        if pixels.shape[:2] != (self.height, self.width):
            raise error(
                "the image has changed size since its map was read", "Load the game again.", file=label
            )
        if self.trans is not None:
            pixels = np.where((pixels[..., :3] == self.trans[:3]).all(-1, keepdims=True), np.uint8(0), pixels)
        return pixels


def read_image(element: Element) -> ImageFile:
    """Read an image element. The size comes from the file's header, not from the element."""
    if element.first("data"):
        raise element.refusal("an image embedded in the file is not supported", "Save it as a file.")
    path = element.existing("source")
    try:
        return ImageFile(path, *stored_size(path), element.color("trans"))
    except CellEngineError as failure:
        problem = failure.problems[0]
        if problem.file:
            raise
        raise element.refusal(f"{show(element.get('source'))}: {problem.cause}", problem.fix) from None
