"""Checks the arguments of drawing, tile, grid and collision calls, each of which takes numbers or arrays.

`call` and `name` say which call and argument a value is for. Every function raises CellEngineError.
"""

import math
from collections.abc import Sequence
from contextlib import suppress
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import CellEngineError, error, show
from cellengine.core.schema.color import Color, parse_color

LAYERS = -(2**15), 2**15 - 1
"""The lowest and the highest layer of a draw list."""
FAR = 2**40
"""A column or row that is outside every grid."""


class TextColumn(NamedTuple):
    """A column of text in the form that a query gives it: each row's code, and the text of each code."""

    codes: NDArray[Any]
    names: Sequence[str]


def refusal(call: str, name: str, value: Any, fix: str) -> CellEngineError:
    return error(f"the `{name}` given to {call} is {show(value)}", fix)


def _plain(value: Any) -> Any:
    return value.tolist() if isinstance(value, np.ndarray | np.generic) else value


def number(call: str, name: str, value: Any) -> float:
    """The value as a float, which may be NaN or infinite."""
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
    """A horizontal and a vertical rate, from a pair or from one number for both."""
    pair = value if isinstance(_plain(value), tuple | list) else (value, value)
    across, down = numbers(call, name, pair, 2)
    return across, down


def flag(call: str, name: str, value: Any) -> bool:
    if not isinstance(plain := _plain(value), int):
        raise refusal(call, name, value, "Give True or False.")
    return bool(plain)


def layer(call: str, name: str, value: Any) -> int:
    if not (isinstance(plain := _plain(value), int) and LAYERS[0] <= plain <= LAYERS[1]):
        raise refusal(call, name, value, f"Give an integer from {LAYERS[0]} to {LAYERS[1]}.")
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


def texts(call: str, name: str, value: Any) -> TextColumn:
    """A query's text column, or a list or array of str."""
    if hasattr(value, "codes"):
        return TextColumn(np.asarray(value.codes), value.names)
    listed = _plain(value)
    if not isinstance(listed, list | tuple) or not all(issubclass(t, str) for t in set(map(type, listed))):
        raise refusal(call, name, value, "Give a str, or one for each position.")
    codes = {text: code for code, text in enumerate(dict.fromkeys(listed))}
    return TextColumn(np.fromiter(map(codes.__getitem__, listed), np.int32, len(listed)), tuple(codes))


def array(value: Any, call: str = "", name: str = "", kinds: str = "biuf") -> NDArray[Any]:
    """A number or an array of them, whose dtype is of one of these `kinds`."""
    try:
        if (values := np.asarray(value)).dtype.kind in kinds:
            return values
    except ValueError:
        pass
    fix = "Give a number, or an array of numbers."
    raise refusal(call, name, value, fix) if call else error(f"{show(value)} is not a number", fix)


def common_shape(*arrays: NDArray[Any]) -> tuple[int, ...]:
    """The shape to which the arrays broadcast."""
    try:
        return np.broadcast(*arrays).shape
    except ValueError:
        cause = (
            f"arrays of shapes {' and '.join(str(each.shape) for each in arrays if each.ndim)} do not match"
        )
        raise error(cause, "Give one value for all, or for each.") from None


def coordinates(*axes: Any) -> list[NDArray[np.float64]]:
    """Numbers, or arrays that broadcast together, as floats."""
    common_shape(*(arrays := [array(axis).astype(np.float64, copy=False) for axis in axes]))
    return arrays


def stack(*values: Any) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    """A new array with a row for each value, broadcast and flattened, and the shape that they had."""
    shape = common_shape(*(arrays := list(map(array, values))))
    rows = np.empty((len(arrays), *shape))
    for at, each in enumerate(arrays):
        rows[at] = each
    return rows.reshape(len(arrays), -1), shape


def shaped(values: NDArray[Any], shape: tuple[int, ...]) -> Any:
    """A result in the shape of its arguments: an array, or a Python number if they were numbers."""
    return values.reshape(shape) if shape else values.item()
