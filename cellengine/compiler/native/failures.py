"""The places where native code can fail, and the Python exception that each stands for."""

import struct
from collections.abc import Sequence
from types import FunctionType
from typing import Any, NamedTuple, NoReturn

from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.types import NumberType


class QuotedNumber(NamedTuple):
    """A number that is known only at the failure. With a `format` it becomes text."""

    type: NumberType
    format: str | None = ""


class FailureSite(NamedTuple):
    """Each of the exception's `arguments` is a tuple of pieces. `line` counts from the function's first."""

    error: type[BaseException]
    arguments: tuple[tuple[Any, ...], ...]
    callee: NativeDefinition | FunctionType
    line: int
    written: bool
    """Whether the function's own `raise` or `assert` gave the arguments."""


def _piece(piece: Any, words: list[bytes]) -> Any:
    if not isinstance(piece, QuotedNumber):
        return piece
    (number,) = struct.unpack({"f": "d", "i": "q", "u": "Q", "b": "?7x"}[piece.type.kind], words.pop(0))
    return number if piece.format is None else format(number, piece.format)


def raise_failure(sites: Sequence[FailureSite], report: bytes) -> NoReturn:
    """`report` is the first words of the frame."""
    number, *words = (report[at : at + 8] for at in range(0, len(report), 8))
    site = sites[struct.unpack("q", number)[0] - 1]
    code = (site.callee.function if isinstance(site.callee, NativeDefinition) else site.callee).__code__
    line = code.co_firstlineno + site.line
    filled = [[_piece(piece, words) for piece in pieces] for pieces in site.arguments]
    arguments = [pieces[0] if len(pieces) == 1 else "".join(pieces) for pieces in filled]
    if site.written:
        failure = site.error(*arguments)
        failure.add_note(f"{code.co_filename}:{line}: raised in the native function {code.co_name}")
    else:
        failure = site.error(f"{code.co_filename}:{line}: {''.join(arguments)}")
    # Raising it from code that claims to be that line puts the line in the traceback.
    stand_in = compile("raise failure", code.co_filename, "exec")
    exec(
        stand_in.replace(co_name=code.co_name, co_firstlineno=line, co_linetable=_NO_COLUMNS),
        {"failure": failure},
    )
    raise failure


_NO_COLUMNS = bytes([0x80 | 13 << 3 | 7, 0])
"""A line table of one entry, of the kind that has no columns: 8 instructions on the first line."""
