"""Reads an image file as 8-bit RGBA. Its content tells its format. Pillow is imported only when needed."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np

from cellengine.core.errors import error
from cellengine.core.limits import IMAGE_PIXELS, IMAGE_SIDE
from cellengine.draw.assets import png
from cellengine.draw.formats import Pixels

_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)
_SHRINK = f"The limits are {IMAGE_SIDE} a side and {IMAGE_PIXELS:,} in all: shrink or split it."


def read_pixels(path: Path, label: str, *, upright: bool = True) -> Pixels:
    """The pixels, turned as their EXIF says if `upright`. Problems name the file as `label`."""
    from PIL import ImageOps

    stored_size(path, label)
    with _explaining(label):
        if png.header_size(path):
            return png.decode(path.read_bytes())
        with _open(path, label) as image:
            image.load()
            with suppress(TypeError, *_DAMAGE):  # Damaged metadata is no reason to refuse a good picture.
                if upright:
                    ImageOps.exif_transpose(image, in_place=True)
            return np.array(image.convert("RGBA"))


def stored_size(path: Path, label: str | None = None) -> tuple[int, int]:
    """The width and height before any turn, from the header alone. Refuses an image that is too large."""
    with _explaining(label):
        if not (size := png.header_size(path)):
            with _open(path, label) as image:
                size = image.size
    width, height = size
    if max(size) > IMAGE_SIDE or width * height > IMAGE_PIXELS:
        raise error(f"the image is {width} x {height} pixels, which is too large", _SHRINK, file=label)
    return width, height


def _open(path: Path, label: str | None) -> Any:
    from PIL import Image, UnidentifiedImageError

    try:
        return Image.open(path, formats=("JPEG", "WEBP", "BMP", "GIF", "TGA"))
    except Image.DecompressionBombError:
        raise error("the image is too large", _SHRINK, file=label) from None
    except UnidentifiedImageError:
        cause = "the image is damaged, or its format is not supported: it is not a PNG, a JPEG or a WebP"
        raise error(cause, "Export it again as one of those.", file=label) from None


@contextmanager
def _explaining(label: str | None) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as failure:
        if why := getattr(failure, "strerror", None):
            raise error(f"the file cannot be read ({why})", file=label) from None
        raise error(f"the image is damaged ({failure})", "Export it again.", file=label) from None
