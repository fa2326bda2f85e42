"""Reads a PNG of any colour type and depth as 8-bit RGBA."""

import io
import struct
import zlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import PngImagePlugin

from cellengine.core.errors import error
from cellengine.core.limits import IMAGE_PIXELS, IMAGE_SIDE

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_HEADER = struct.Struct(">IIBB")
_HEAD_BYTES = 33
_GREY, _RGB, _PALETTE = 0, 2, 3
_EXPORT_AGAIN = "Export it again as a PNG."


def is_png(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(len(_START)) == _START
    except OSError:
        return False


def read_png(path: Path, label: str) -> NDArray[np.uint8]:
    """The pixels of `path`, read-only. Problems name the file as `label`."""
    try:
        with path.open("rb") as file:
            head = file.read(len(_START) + _HEADER.size)
            if len(head) < len(_START) + _HEADER.size:
                raise error("the PNG is damaged (it is cut short)", _EXPORT_AGAIN, file=label)
            width, height, depth, kind = _HEADER.unpack_from(head, len(_START))
            if max(width, height) > IMAGE_SIDE or width * height > IMAGE_PIXELS:
                raise error(
                    f"the image is {width} x {height} pixels, which is too large",
                    f"The limits are {IMAGE_SIDE} a side and {IMAGE_PIXELS:,} in all: shrink or split it.",
                    file=label,
                )
            data = head + file.read()
    except OSError as failure:
        raise error(f"the file cannot be read ({failure.strerror})", file=label) from None
    try:
        pixels = _decode(_essentials(data), depth, kind)
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, struct.error) as failure:
        raise error(f"the PNG is damaged ({failure})", _EXPORT_AGAIN, file=label) from None
    pixels.flags.writeable = False
    return pixels


def for_measuring(path: Path) -> Path | io.BytesIO:
    """What Pillow can tell an image's format and size from. Of a PNG it is shown no ancillary chunk."""
    with path.open("rb") as file:
        head = file.read(_HEAD_BYTES)
    return io.BytesIO(head + b"\0\0\0\0IDAT") if head.startswith(_START) else path


def _essentials(data: bytes) -> bytes:
    """Only the chunks that decide the pixels. Pillow refuses a sound picture for faults in the others."""
    kept, start, kind = [data[:8]], 8, b""
    while start < len(data) and kind != b"IEND":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        kind = data[start + 4 : start + 8]
        if kind == b"tRNS" or not kind[:1].islower():
            kept.append(data[start:end])
        else:
            # If it is the name that was damaged, the checksum still tells what the chunk was.
            body, checksum = data[start + 8 : end - 4], int.from_bytes(data[end - 4 : end])
            if checksum in (zlib.crc32(body, zlib.crc32(name)) for name in (b"tRNS", b"IDAT")):
                raise ValueError("the name of a chunk has changed")
        start = end
    return b"".join(kept)


def _open(data: bytes) -> PngImagePlugin.PngImageFile:
    return PngImagePlugin.PngImageFile(io.BytesIO(data))


def _decode(data: bytes, depth: int, kind: int) -> NDArray[np.uint8]:
    # Decoding alone skips the pixel data's checksums.
    _open(data).verify()
    image = _open(data)
    if kind == _PALETTE and image.palette is None:
        raise ValueError("it has no palette")
    key = image.info.get("transparency")
    # Pillow's own conversion clips 16-bit grey to white, and compares a transparent colour key with
    # samples that it has already rescaled to 8 bits.
    if kind == _GREY and depth > 1:
        grey = np.asarray(image)
        pixels = np.full((*grey.shape, 4), 255, np.uint8)
        pixels[..., :3] = (grey >> 8 if depth == 16 else grey)[..., None]
        if key is not None:
            pixels[grey == (key if depth == 16 else key * 255 // (2**depth - 1)), 3] = 0
        return pixels
    if kind == _RGB and depth == 16 and key is not None:
        high = np.asarray(image)
        opaque = (high.astype(np.uint16) << 8 | _low_bytes(data) != key).any(axis=-1)
        return np.dstack([high, opaque * np.uint8(255)])
    return np.array(image.convert("RGBA"))


def _low_bytes(data: bytes) -> NDArray[np.uint8]:
    """The half of each 16-bit RGB sample that Pillow drops, got by telling it the other byte order."""
    image = _open(data)
    image.tile = [tile._replace(args="RGB;16L") for tile in image.tile]
    return np.asarray(image)
