"""How the engine reports a user's mistake: where it is, what caused it and how to fix it."""

import difflib
from collections.abc import Iterable
from dataclasses import dataclass

_SYSTEM_MARK = "_cellengine_in_system"


@dataclass(frozen=True)
class Problem:
    """One mistake. `field` is a dotted name such as `health.hp`."""

    cause: str
    fix: str = ""
    file: str | None = None
    line: int | None = None
    field: str | None = None

    def __str__(self) -> str:
        place = self.file if self.file is None or self.line is None else f"{self.file}:{self.line}"
        text = ": ".join(part for part in (place, self.field, self.cause.rstrip(".")) if part)
        return printable(f"{text}. {self.fix}".rstrip())


class CellEngineError(Exception):
    """One or more mistakes in a game's files or in a call. `problems` lists them."""

    def __init__(self, *problems: Problem) -> None:
        super().__init__(*problems)
        self.problems = problems

    def __str__(self) -> str:
        return "\n".join(map(str, self.problems))


class CellEngineWarning(UserWarning):
    """Something in a game's files that works, but is probably not what was meant."""


class MisfitError(CellEngineError, ValueError):
    """A value that its field cannot hold."""


class UnknownFieldError(CellEngineError, AttributeError):
    """A field that the cell does not have, or that cannot be written."""


def error(
    cause: str, fix: str = "", *, file: str | None = None, line: int | None = None, field: str | None = None
) -> CellEngineError:
    """An error of one problem."""
    return CellEngineError(Problem(cause, fix, file, line, field))


def suggest(name: object, known: Iterable[str], plural: str) -> str:
    """The fix for an unknown name: its near miss among `known`, or else what there is to choose from."""
    names = list(known)
    folded = {other.casefold(): other for other in names}
    close = difflib.get_close_matches(str(name)[:100].casefold(), folded, n=1)
    if close:
        return f'Did you mean "{folded[close[0]]}"?'
    if not names:
        return f"There are no {plural}."
    return f"The {plural} are: {', '.join(names[:20])}{', ...' if len(names) > 20 else '.'}"


def show(value: object) -> str:
    """A value as a message quotes it, cut short if it is long."""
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
