"""Reads a data file as text, however an editor encoded it."""

import codecs
import stat
from collections.abc import Callable
from pathlib import Path

from cellengine.core import limits
from cellengine.core.errors import error

# UTF-32 comes first, because its little-endian mark begins with UTF-16's.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_MARK, _DOS_END_OF_FILE = "\N{ZERO WIDTH NO-BREAK SPACE}", "\x1a"


def read_file_text(path: Path) -> str:
    """The file's text, with no byte order mark and with \\n for every line end. Raises CellEngineError."""
    return as_text(read_file_bytes(path))


def read_file_bytes(path: Path) -> bytes:
    """Raises CellEngineError."""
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
    text = _unify(_decode(data)).lstrip(_MARK).removesuffix(_DOS_END_OF_FILE)
    if text.startswith("```"):
        raise error("the file starts with a Markdown fence", "Remove the lines of ```.", line=1)
    return text


def edit_text(data: bytes, edit: Callable[[str], str]) -> bytes:
    """A file's bytes with their text edited, in the same encoding. `edit` gets the line ends as they are."""
    text = _decode(data)
    body = text.lstrip(_MARK).removesuffix(_DOS_END_OF_FILE)
    start = len(text) - len(text.lstrip(_MARK))
    return (text[:start] + edit(body) + text[start + len(body) :]).encode(_encoding(data))


def _encoding(data: bytes) -> str:
    marked = next((name for mark, name in _MARKS if data.startswith(mark)), None)
    # Both formats begin with an ASCII character, so a zero byte beside it gives UTF-16 away.
    return marked or {0: "utf-16-be", 1: "utf-16-le"}.get(data[:2].find(0), "utf-8")


def _decode(data: bytes) -> str:
    encoding = _encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeDecodeError as failure:
        raise error(
            f"the file is not {encoding[:6].upper()} text (byte 0x{data[failure.start]:02x})",
            "Save it as UTF-8. An older encoding, such as Windows-1252, cannot be told from the others.",
            line=_unify(data[: failure.start].decode(encoding, "replace")).count("\n") + 1,
        ) from None


def _unify(text: str) -> str:
    return text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
