"""Decodes PNGs, working around Pillow's handling of colour keys, 16-bit grey, and damaged
metadata or pixels.
"""

import io
import struct
import zlib
from pathlib import Path

import numpy as np

from cellengine.draw.formats import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB, _PALETTE = 0, 2, 3


def header_size(path: Path) -> tuple[int, int] | None:
    """The width and height, or None if the file is no PNG. It needs no Pillow, so a server loads none."""
    with path.open("rb") as file:
        head = file.read(33)
    if not head.startswith(_SIGNATURE):
        return None
    width, height, checksum = struct.unpack(">16xII5xI", head)
    if checksum != zlib.crc32(head[12:29]) or not width * height:
        raise ValueError("its header is wrong")
    return width, height


def decode(data: bytes) -> Pixels:
    """8-bit RGBA, from any colour type and depth."""
    from PIL.PngImagePlugin import PngImageFile

    data, depth, kind = _without_metadata(data), data[24], data[25]
    PngImageFile(io.BytesIO(data)).verify()  # Decoding alone skips the checksums of the pixel data.
    image = PngImageFile(io.BytesIO(data))
    if kind == _PALETTE and image.palette is None:
        raise ValueError("it has no palette")
    key = image.info.get("transparency")
    # Pillow clips 16-bit grey to white, and compares a colour key with samples already rescaled to 8 bits.
    if kind == _GREY and depth > 1:
        grey = np.asarray(image)
        pixels = np.full((*grey.shape, 4), 255, np.uint8)
        pixels[..., :3] = (grey >> 8 if depth == 16 else grey)[..., None]
        if key is not None:
            pixels[grey == (key if depth == 16 else key * 255 // (2**depth - 1)), 3] = 0
        return pixels
    if kind == _RGB and depth == 16 and key is not None:
        # Pillow keeps each sample's high byte. Told the other byte order, it keeps the low one.
        high, low = np.asarray(image), PngImageFile(io.BytesIO(data))
        low.tile = [tile._replace(args="RGB;16L") for tile in low.tile]
        opaque = (high.astype(np.uint16) << 8 | np.asarray(low) != key).any(axis=-1)
        return np.dstack([high, opaque * np.uint8(255)])
    return np.array(image.convert("RGBA"))


def _without_metadata(data: bytes) -> bytes:
    """Strip a PNG to the chunks that affect its pixels. Pillow refuses a good picture for faults in the
    others.
    """
    kept, start, kind = [_SIGNATURE], len(_SIGNATURE), b""
    while start < len(data) and kind != b"IEND":
        end = start + 12 + int.from_bytes(data[start : start + 4])
        kind = data[start + 4 : start + 8]
        if kind == b"tRNS" or not kind[:1].islower():
            kept.append(data[start:end])
        else:
            # A pixel chunk whose name is damaged would pass for metadata, but its checksum still identifies
            # it.
            body, checksum = data[start + 8 : end - 4], int.from_bytes(data[end - 4 : end])
            if checksum in (zlib.crc32(body, zlib.crc32(name)) for name in (b"tRNS", b"IDAT")):
                raise ValueError("the name of a chunk has changed")
        start = end
    return b"".join(kept)
