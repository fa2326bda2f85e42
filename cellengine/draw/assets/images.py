"""Reads an image file as 8-bit RGBA, for sprites, atlases and maps. Its content tells its format."""

import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, UnidentifiedImageError

from cellengine.core import limits
from cellengine.core.errors import error
from cellengine.draw.assets import png
from cellengine.draw.assets.parts import Pixels

_FORMATS = ("PNG", "JPEG", "WEBP", "BMP", "GIF", "TGA")
_DAMAGE = (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error)
_TURNS = {2: (0, True), 3: (2, False), 4: (2, True), 5: (3, True), 6: (3, False), 7: (1, True), 8: (1, False)}
"""For each EXIF orientation: quarter turns to the left, and whether to mirror after them."""


def read_pixels(path: Path, label: str, *, upright: bool = True) -> Pixels:
    """Read-only, and with `upright` turned as its EXIF says. Problems name the file as `label`."""
    if png.is_png(path):
        return png.read_png(path, label)
    with _opened(path, label) as image:
        pixels = np.array(image.convert("RGBA"))
        turns, mirrored = _turns(image) if upright else (0, False)
    pixels = np.ascontiguousarray(np.rot90(pixels, turns)[:, :: -1 if mirrored else 1])
    pixels.flags.writeable = False
    return pixels


def stored_size(path: Path) -> tuple[int, int]:
    """Width and height before any turn, from the header alone."""
    with _opened(path, None) as image:
        return image.size


def _turns(image: Image.Image) -> tuple[int, bool]:
    """Damaged metadata is no reason to refuse a sound picture."""
    with suppress(TypeError, *_DAMAGE):
        return _TURNS.get(image.getexif().get(ExifTags.Base.Orientation, 1), (0, False))
    return 0, False


@contextmanager
def _opened(path: Path, label: str | None) -> Iterator[Image.Image]:
    large = (
        f"The limits are {limits.IMAGE_SIDE} a side and {limits.IMAGE_PIXELS:,} in all: shrink or split it."
    )
    try:
        with Image.open(png.for_measuring(path), formats=_FORMATS) as image:
            if max(image.size) > limits.IMAGE_SIDE or image.width * image.height > limits.IMAGE_PIXELS:
                raise Image.DecompressionBombError
            yield image
    except Image.DecompressionBombError:
        raise error("the image is too large", large, file=label) from None
    except UnidentifiedImageError:
        cause = "the image is damaged, or its format is not supported: it is not a PNG, a JPEG or a WebP"
        raise error(cause, "Export it again as one of those.", file=label) from None
    except _DAMAGE as failure:
        why = getattr(failure, "strerror", None) or failure
        raise error(f"the image cannot be read ({why})", "Export it again.", file=label) from None
