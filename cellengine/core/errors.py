"""How the engine reports a user's mistake: where it is, what caused it and how to fix it."""

import difflib
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any

_SYSTEM_MARK = "_cellengine_in_system"
name_finders: list[Callable[[str, str], str]] = []
"""Each takes an unknown name and what it was sought among, such as "cells", and says how to get it, or ""."""


@dataclass(frozen=True)
class Problem:
    """One mistake in a game's files or in a call. `str()` gives its place, cause and fix."""

    cause: str
    """What is wrong."""
    fix: str = ""
    """What to do about it, or ""."""
    file: str | None = None
    """The path of the file that it is in, or None."""
    line: int | None = None
    """The line in that file, counting from 1, or None."""
    field: str | None = None
    """The dotted name of the field or key, such as "health.hp", or None."""

    def __str__(self) -> str:
        place = self.file if self.file is None or self.line is None else f"{self.file}:{self.line}"
        text = ": ".join(part for part in (place, self.field, self.cause.rstrip(".")) if part)
        return printable(f"{text}. {self.fix}".rstrip())


class CellEngineError(Exception):
    """Raised for one or more mistakes in a game's files or in a call. `str()` gives one on each line.

    A value that does not fit its field is also a ValueError, and an unknown field is also an AttributeError.
    """

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems
        """Each mistake, as a `Problem`."""

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))

    def located(self, **place: Any) -> "CellEngineError":
        """Internal: a copy whose problems have this `file`, `line` or `field` wherever they lack one."""
        known = [{key: getattr(each, key) or place[key] for key in place} for each in self.problems]
        return CellEngineError(*(replace(each, **at) for each, at in zip(self.problems, known, strict=True)))


class CellEngineWarning(UserWarning):
    """Warns of something in a game's files that works, but is probably not what was meant.

    To treat these as errors, call `warnings.simplefilter("error", CellEngineWarning)`.
    """


class MisfitError(CellEngineError, ValueError):
    """A value that its field cannot hold."""


class UnknownFieldError(CellEngineError, AttributeError):
    """A field that the cell does not have, or that cannot be written."""


def error(
    cause: str, fix: str = "", *, file: str | None = None, line: int | None = None, field: str | None = None
) -> CellEngineError:
    """A CellEngineError with one problem."""
    return CellEngineError(Problem(cause, fix, file, line, field))


def how_to_get(name: object, plural: str) -> str:
    """The fix for a name that exists outside the game, as in a plugin that is not listed. Otherwise ""."""
    return next(filter(None, (find(str(name), plural) for find in name_finders)), "")


def suggest(name: object, known: Iterable[str], plural: str) -> str:
    """The fix for an unknown name: how to get it, its near miss among `known`, or else the choice."""
    names = list(known)
    folded = {other.casefold(): other for other in names}
    close = difflib.get_close_matches(str(name)[:100].casefold(), folded, n=1)
    near = f'Did you mean "{folded[close[0]]}"?' if close else ""
    if fix := f"{how_to_get(name, plural)} {near}".strip():
        return fix
    if not names:
        return f"There are no {plural}."
    return f"The {plural} are: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"


def show(value: object) -> str:
    """A value as an error message quotes it, cut short if it is long."""
    if isinstance(value, int) and value.bit_length() > 256:
        return f"a number of {value.bit_length()} bits"
    text = f'"{value}"' if isinstance(value, str) else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."


def printable(text: str) -> str:
    """`text` with control characters spelt out, so that it cannot drive a terminal."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def blame_game_code(exception: BaseException, note: str) -> None:
    """Mark an exception as raised by the game's own Python, whose traceback the user needs to see."""
    if not from_game_code(exception):
        exception.add_note(note)
        vars(exception)[_SYSTEM_MARK] = True


def from_game_code(exception: BaseException) -> bool:
    """Whether `blame_game_code` marked this exception."""
    return _SYSTEM_MARK in vars(exception)
