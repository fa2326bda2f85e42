"""Tells what kind of file is at a path, so that a write does not destroy one of another kind."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

from cellengine.core import limits

PICTURE_MARK = "Drawn by cellengine"
"""Written into each screenshot and movie, which tells it from art in the same format."""

_PIECE, _OVERLAP = 2**16, 2**8
_PICTURES = {
    ".png": re.compile(rb"\x89PNG"),
    ".gif": re.compile(rb"GIF8"),
    ".webp": re.compile(rb"RIFF....WEBP", re.DOTALL),
    ".svg": re.compile(rb".*?<svg\b", re.DOTALL),
}
_SAVE_OPENING = b'{"format":"cellengine save"'
_OBJECT = re.compile(rb"(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?\s*+\{")
_SAVE_FORMAT = re.compile(rb'"format"\s*+:\s*+"cellengine save"')


def has_content(path: Path) -> bool:
    """Whether it is an ordinary file that is not empty, and so has something to lose."""
    return os.path.isfile(path) and os.path.getsize(path) > 0


def is_save(path: Path) -> bool:
    """Whether the file says that it is a save. It may be reformatted, compressed or cut short."""
    text, size = b"", 0
    for piece in _unpacked(path):
        # Without its zero bytes, a key in UTF-16 reads as it does in UTF-8.
        text = text[-_OVERLAP:] + piece.replace(b"\0", b"")
        if _SAVE_FORMAT.search(text) and (size or _OBJECT.match(text)):
            return True
        if (not size and not _OBJECT.match(text)) or (size := size + len(piece)) > limits.SAVE_BYTES:
            return False
    return bool(text) and _SAVE_OPENING.startswith(text)


def is_picture(path: Path) -> bool:
    """Whether the file is in the format that its name says. A format that the engine lacks is trusted."""
    opening = _PICTURES.get(path.suffix.lower())
    return opening is None or bool(opening.match(next(_unpacked(path), b"")))


def is_art(path: Path) -> bool:
    """Whether the file is named as a picture that the engine could have drawn, and lacks its mark."""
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
    """As much of the file as can be read."""
    try:
        with path.open("rb") as file:
            compressed = file.peek(2).startswith(b"\x1f\x8b")
            stream = gzip.GzipFile(fileobj=file) if compressed else file
            while piece := stream.read1(_PIECE):
                yield piece
    except (OSError, EOFError, zlib.error):
        return
