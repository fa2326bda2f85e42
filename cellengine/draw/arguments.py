"""Checks the single values and the coordinates that drawing is given. `reader` checks columns."""

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.schema.color import Color, parse_color

_LOWEST, _HIGHEST = -(2**15), 2**15 - 1


def refusal(call: str, name: str, value: Any, fix: str) -> CellEngineError:
    return error(f"the `{name}` given to {call} is {show(value)}", fix)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def number(call: str, name: str, value: Any) -> float:
    """It may be NaN or infinite."""
    if type(value) is float:
        return value
    with suppress(OverflowError):
        if isinstance(plain := _plain(value), int | float | Real):
            return float(plain)
    raise refusal(call, name, value, "Give one number.")


def positive(call: str, name: str, value: Any) -> float:
    if not 0 < (found := number(call, name, value)) < math.inf:
        raise refusal(call, name, value, "Give a number above 0.")
    return found


def several(call: str, name: str, value: Any, count: int) -> Sequence[Any]:
    if isinstance(plain := _plain(value), tuple | list) and len(plain) == count:
        return plain
    raise refusal(call, name, value, f"Give {count} of them, as a tuple.")


def numbers(call: str, name: str, value: Any, count: int) -> tuple[Any, ...]:
    return tuple([number(call, name, each) for each in several(call, name, value, count)])


def rates(call: str, name: str, value: Any) -> tuple[float, float]:
    """Across and down. One number is both."""
    pair = value if isinstance(_plain(value), tuple | list) else (value, value)
    across, down = numbers(call, name, pair, 2)
    return across, down


def flag(call: str, name: str, value: Any) -> bool:
    if not isinstance(plain := _plain(value), int):
        raise refusal(call, name, value, "Give True or False.")
    return bool(plain)


def layer(call: str, name: str, value: Any) -> int:
    if not (isinstance(plain := _plain(value), int) and _LOWEST <= plain <= _HIGHEST):
        raise refusal(call, name, value, f"Give an integer from {_LOWEST} to {_HIGHEST}.")
    return plain


def color(call: str, name: str, value: Any) -> Color:
    if (found := parse_color(value)) is None:
        raise refusal(call, name, value, 'Write it as "#rrggbb" or "#rrggbbaa".')
    return found


def pixels(call: str, name: str, value: Any) -> tuple[int, int]:
    """A width and a height."""
    width, height = several(call, name, value, 2)
    if not all(isinstance(side, int | Integral) and 0 <= int(side) < 2**31 for side in (width, height)):
        raise refusal(call, name, value, "Give (width, height) in whole pixels.")
    return int(width), int(height)


def coordinates(*axes: ArrayLike) -> list[NDArray[np.float64]]:
    """Numbers, or arrays that broadcast together."""
    with suppress(ValueError):
        np.broadcast(*(arrays := [np.asarray(axis) for axis in axes]))
        if all(array.dtype.kind in "biuf" for array in arrays):
            return [array.astype(np.float64, copy=False) for array in arrays]
    raise error(f"{show(axes)} are not coordinates", "Give numbers, or arrays of one length.")
