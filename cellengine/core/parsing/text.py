"""Reads a data file as text. It may be UTF-8, UTF-16 or UTF-32, with or without a byte order mark."""

import codecs
import json
import stat
from collections.abc import Callable
from pathlib import Path

from cellengine.core import limits
from cellengine.core.errors import error

_MARK, _DOS_END_OF_FILE = "\N{ZERO WIDTH NO-BREAK SPACE}", "\x1a"


def read_file_text(path: Path) -> str:
    """The file's text, with no byte order mark and with \\n for every line end. Raises CellEngineError."""
    return as_text(read_file_bytes(path))


def read_file_bytes(path: Path) -> bytes:
    """The file's bytes. Raises CellEngineError if it cannot be read or is past the limit on size."""
    try:
        # Opening a pipe would wait for ever.
        if not stat.S_ISREG(path.stat().st_mode):
            raise error("it is not an ordinary file", "Replace it with one, or remove it.")
        with path.open("rb") as file:
            data = file.read(min(path.stat().st_size, limits.FILE_BYTES) + 1)
    except OSError as failure:
        fix = (
            "Repair or remove the link."
            if isinstance(failure, FileNotFoundError)
            else "Check its permissions."
        )
        raise error(f"the file cannot be read: {failure.strerror}", fix) from None
    if len(data) > limits.FILE_BYTES:
        raise error(
            f"the file is larger than {limits.FILE_BYTES >> 20} MiB, which is the limit",
            "Split it into several files.",
        )
    return data


def as_text(data: bytes) -> str:
    """What `read_file_text` gives for a file of these bytes."""
    text = _unify(decode(data)).lstrip(_MARK).removesuffix(_DOS_END_OF_FILE)
    if text.startswith("```"):
        raise error("the file starts with a Markdown fence", "Remove the lines of ```.", line=1)
    return text


def edit_text(data: bytes, edit: Callable[[str], str]) -> bytes:
    """A file's bytes with their text edited, in the same encoding. `edit` gets the line ends as they are."""
    encoding: str = json.detect_encoding(data)
    if data.startswith((codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)):
        encoding += "-be"  # Encoding would otherwise use this machine's byte order.
    text = data.decode(encoding)
    body = text.lstrip(_MARK).removesuffix(_DOS_END_OF_FILE)
    start = len(text) - len(text.lstrip(_MARK))
    return (text[:start] + edit(body) + text[start + len(body) :]).encode(encoding)


def decode(data: bytes) -> str:
    """The text of a file that a person saved. Raises CellEngineError for other encodings."""
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as failure:
        before, encoding = failure.object[: failure.start], failure.encoding
        raise error(
            f"the file is not {encoding[:6].upper()} text (byte 0x{failure.object[failure.start]:02x})",
            "Save it as UTF-8. An older encoding, such as Windows-1252, cannot be told from the others.",
            line=_unify(before.decode(encoding, "replace")).count("\n") + 1,
        ) from None


def _unify(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
