"""Tells whether a sound file stops in the middle, which decoders pass over."""

import mmap
from pathlib import Path

_SIZE_UNKNOWN = 0x7FFF0000
"""A program that writes a WAV to a pipe gives it at least this size."""
_LAST_PAGE = 4
_KILOBITS = (
    (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160, 0),
    (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 0),
)
"""Layer III's bit rates in MPEG 2 and in MPEG 1. 0 is one that a header does not give."""


def is_cut_short(path: Path) -> bool:
    """A FLAC file is not looked at, since it states its length."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] == b"OggS":
            return _ogg_is_cut(data)
        if data[:4] == b"RIFF":  # Some programs count the header wrongly.
            return len(data) + 1000 < int.from_bytes(data[4:8], "little") < _SIZE_UNKNOWN
        return _mp3_is_cut(data)


def _ogg_is_cut(data: mmap.mmap) -> bool:
    """Byte 5 of a page has its flags, and byte 26 counts the sizes that follow it."""
    at = flags = 0
    while data[at : at + 4] == b"OggS" and at + 27 <= len(data):
        flags, count = data[at + 5], data[at + 26]
        at += 27 + count + sum(data[at + 27 : at + 27 + count])
    return at > len(data) or not flags & _LAST_PAGE


def _mp3_is_cut(data: mmap.mmap) -> bool:
    """Whether its last frame is not whole, or it has fewer than the first one says."""
    at = frames = 0
    while data[at : at + 3] == b"ID3":
        at += 10 + sum(byte << 7 * place for place, byte in enumerate(data[at + 6 : at + 10][::-1]))
    first = data[at : at + 64]
    while size := _frame_size(int.from_bytes(data[at : at + 4])):
        at, frames = at + size, frames + 1
    if not frames or at + 4 <= len(data):  # A tag or something unknown follows.
        return False
    counts = first.partition(b"Xing")[2] or first.partition(b"Info")[2]
    return at != len(data) or bool(int.from_bytes(counts[:4]) & 1 and frames < int.from_bytes(counts[4:8]))


def _frame_size(header: int) -> int:
    """The bytes of a frame of Layer III, or 0 if this is no such header."""
    version, rate = header >> 19 & 3, header >> 10 & 3
    kilobits = _KILOBITS[version == 3][header >> 12 & 15]
    if header & 0xFFE60000 != 0xFFE20000 or version == 1 or rate == 3 or not kilobits:
        return 0
    hertz = (44_100, 48_000, 32_000)[rate] // {3: 1, 2: 2, 0: 4}[version]
    return (144_000 if version == 3 else 72_000) * kilobits // hertz + (header >> 9 & 1)
