"""Colours: how they are written, read and packed."""

import operator
import re
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, NamedTuple, NoReturn

from cellengine.core.errors import Problem, UnknownFieldError

CHANNELS = ("r", "g", "b", "a")
_HEX = re.compile(r"#(?:[0-9a-fA-F]{3,4}|[0-9a-fA-F]{6}|[0-9a-fA-F]{8})")

Source = tuple[Callable[[Any, int, Any], None], Any]
"""Where a Color was read from: a function that writes one channel back, and the place to pass to it."""


class _Channels(NamedTuple):
    r: int
    """Red, from 0 to 255."""
    g: int
    """Green, from 0 to 255."""
    b: int
    """Blue, from 0 to 255."""
    a: int = 255
    """Opacity, from 0 (invisible) to 255."""


class Color(_Channels):
    """The value of a colour field: a tuple of four channels from 0 to 255.

    `str()` gives "#rrggbb" or "#rrggbbaa".

    It equals every spelling of the same colour, so `sprite.color == "#f00"` works. `sprite.color.a = 100`
    writes to the sprite. A Color that is kept in a variable or a list never changes, and assigning to its
    channel raises CellEngineError.
    """

    if TYPE_CHECKING:
        r: int
        g: int
        b: int
        a: int

    def __setattr__(self, name: str, value: Any) -> None:
        if name not in CHANNELS:
            raise UnknownFieldError(Problem(f'a colour has no channel "{name}"', "Use r, g, b or a."))
        source = vars(self).get("_source")
        # From Python 3.14, a local variable may lend its reference to the statement without adding one.
        local = sys.version_info >= (3, 14) and id(self) in map(id, sys._getframe(1).f_locals.values())
        if source is None or local or sys.getrefcount(self) > _Probe.unshared:
            refuse_assignment("color", "sprite.color", name)
        write, place = source
        write(place, CHANNELS.index(name), value)

    def __reduce__(self) -> Any:
        return Color, tuple(self)

    def __str__(self) -> str:
        return "#" + bytes(self[:3] if self.a == 255 else self).hex()

    def __eq__(self, other: object) -> bool:
        return tuple.__eq__(self, parse_color(other)) is True

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __hash__(self) -> int:
        return tuple.__hash__(self)


def refuse_assignment(variable: str, field: str, channel: str) -> NoReturn:
    """Raise the error for `variable.channel = ...`, where the variable holds a Color read from `field`."""
    raise UnknownFieldError(
        Problem(
            f"a Color in a variable is a value, so assigning to its {channel} would change no field",
            f"Write {field}.{channel} = 100, or {variable} = {variable}._replace({channel}=100).",
        )
    )


class _Probe:
    """Counts the references that an object has in `__setattr__` when no variable or container holds it."""

    unshared = 0

    def __setattr__(self, name: str, value: Any) -> None:
        _Probe.unshared = sys.getrefcount(self)


_Probe().unshared = 0


def parse_color(value: Any) -> Color | None:
    """The colour that `#rgb`, `#rgba`, `#rrggbb`, `#rrggbbaa` or 3 or 4 whole numbers give, or None."""
    if isinstance(value, str):
        if not _HEX.fullmatch(value):
            return None
        digits = value[1:] if len(value) > 5 else "".join(digit * 2 for digit in value[1:])
        return Color(*bytes.fromhex(digits))
    try:
        if len(value) not in (3, 4) or isinstance(value, dict | set | bytes):
            return None
        channels = [operator.index(channel) for channel in value]
    except TypeError:
        return None
    return Color(*channels) if all(0 <= channel <= 255 for channel in channels) else None


def pack_color(color: Color) -> int:
    """The stored form: a little-endian u32, whose bytes in memory are r, g, b, a."""
    return int.from_bytes(bytes(color), "little")


def unpack_color(packed: int, source: Source | None = None) -> Color:
    color = tuple.__new__(Color, packed.to_bytes(4, "little"))
    if source:
        color.__dict__["_source"] = source
    return color
