"""Decodes the tiles of a layer: XML, CSV, or Base64 that is plain or in zlib, gzip or Zstandard."""

import base64
import importlib
import re
import sys
import zlib

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap.tiled.element import Element
from cellengine.core.errors import show

_NOT_CSV = re.compile(r"[^0-9,\s]|[0-9]{11}|[0-9]\s++[0-9]|,\s*+,|\A\s*+,", re.ASCII)


def decode(data: Element, part: Element, width: int, height: int) -> NDArray[np.uint32]:
    """The tiles in `part`, which is `data` itself or a chunk of it, by row. Raises CellEngineError."""
    encoding, count = data.choice("encoding", ("", "csv", "base64"), "encoding"), width * height
    if encoding == "base64":
        raw = _unpack(data, part, 4 * count)
        tiles = np.frombuffer(raw, "<u4", len(raw) // 4)
        if len(raw) > 4 * count:
            raise part.refusal(f"the data holds more than the {width} x {height} tiles that belong here")
    elif encoding == "csv":
        tiles = _csv(part)
    else:
        tiles = np.array([tile.whole("gid", 0, 0, 2**32 - 1) for tile in part.all("tile")])
    if len(tiles) != count:
        raise part.refusal(f"the data holds {len(tiles):,} tiles, where {width} x {height} belong")
    return tiles.astype(np.uint32).reshape(height, width)


def _csv(part: Element) -> NDArray[np.int64]:
    if wrong := _NOT_CSV.search(part.text):
        raise part.refusal(f"the tiles are not whole numbers between commas, at {show(wrong[0])}")
    text = part.text.strip().removesuffix(",")
    tiles = np.fromstring(text, np.int64, sep=",") if text else np.zeros(0, np.int64)
    if tiles.max(initial=0) >= 2**32:
        raise part.refusal(f"{tiles.max()} is too large to be a tile")
    return tiles


def _unpack(data: Element, part: Element, size: int) -> bytes:
    """Decode Base64 and decompress it, to at most one byte more than `size`, whatever the data claims."""
    compression = data.choice("compression", ("", "zlib", "gzip", "zstd"), "compression")
    try:
        packed = base64.b64decode("".join(part.text.split()), validate=True)
    except ValueError:
        raise part.refusal("the tiles are not valid Base64") from None
    if not compression:
        return packed
    zstd = importlib.import_module("compression.zstd" if sys.version_info >= (3, 14) else "backports.zstd")
    # Adding 32 to the window bits accepts a zlib or a gzip header, as Tiled does.
    stream = zstd.ZstdDecompressor() if compression == "zstd" else zlib.decompressobj(zlib.MAX_WBITS + 32)
    try:
        raw: bytes = stream.decompress(packed, size + 1)
    except (zlib.error, zstd.ZstdError) as failure:
        raise part.refusal(f"the {compression} data is damaged ({failure})") from None
    if len(raw) <= size and not stream.eof:
        raise part.refusal(f"the {compression} data is cut short")
    return raw
