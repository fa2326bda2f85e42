"""Tells what kind of file is at a path, so that a write does not destroy one of another kind."""

import codecs
import gzip
import json
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from cellengine.core import limits

PICTURE_MARK = "Drawn by cellengine"
"""Written into each screenshot and movie, so that they can be told from the user's own art."""

_PIECE, _OVERLAP = 2**16, 2**8
_PICTURES = {
    ".png": re.compile(rb"\x89PNG"),
    ".gif": re.compile(rb"GIF8"),
    ".webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    ".svg": re.compile(rb".*?<svg\b", re.DOTALL),
}
_SAVE_OPENING = '{"format":"cellengine save"'
_SAVE_FORMAT = re.compile(r'"format"\s*+:\s*+"cellengine save"')


def has_content(path: Path) -> bool:
    """Whether the path is a regular file that is not empty, so that overwriting it would lose something."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def is_save(path: Path) -> bool:
    """Whether the file says that it is a save. It may be reformatted, compressed or cut short."""
    encoding, text, size = json.detect_encoding(next(_unpacked(path), b"")), "", 0
    for piece in codecs.iterdecode(_unpacked(path), encoding, "replace"):
        text = text[-_OVERLAP:] + piece
        if (not size and not text.lstrip().startswith("{")) or size > limits.SAVE_BYTES:
            return False
        if _SAVE_FORMAT.search(text):
            return True
        size += len(piece)
    return bool(text) and _SAVE_OPENING.startswith(text)


def is_picture(path: Path) -> bool:
    """Whether a picture's content matches its extension. True for extensions that the engine
    does not write.
    """
    opening = _PICTURES.get(path.suffix.lower())
    return opening is None or bool(opening.match(next(_unpacked(path), b"")))


def is_art(path: Path) -> bool:
    """Whether the file may be the user's own art: it has a picture's extension, and lacks PICTURE_MARK."""
    if path.suffix.lower() not in _PICTURES:
        return False
    try:
        with path.open("rb") as file:
            head = file.read(_PIECE)
            file.seek(max(0, file.seek(0, os.SEEK_END) - _OVERLAP))  # A WebP has its metadata last.
            return PICTURE_MARK.encode() not in head + file.read()
    except OSError:
        return True


def _unpacked(path: Path) -> Iterator[bytes]:
    """The file's content in pieces, unpacked if it is gzip. Stops silently at a read error."""
    try:
        with path.open("rb") as file:
            compressed = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if compressed else file
            while piece := stream.read1(_PIECE):
                yield piece
    except (OSError, EOFError, zlib.error):
        return
