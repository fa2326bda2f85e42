"""Lets one kernel serve both single numbers and arrays."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.errors import error, show


def stack(*values: Any) -> tuple[NDArray[np.float64], tuple[int, ...]]:
    """A new array with a row for each value, broadcast and flattened, and the shape that they had."""
    arrays = list(map(_numbers, values))
    try:
        shape = np.broadcast(*arrays).shape
    except ValueError:
        shapes = " and ".join(str(each.shape) for each in arrays if each.ndim)
        raise error(
            f"arrays of shapes {shapes} do not match", "Give one value for all, or for each."
        ) from None
    rows = np.empty((len(arrays), *shape))
    for at, array in enumerate(arrays):
        rows[at] = array
    return rows.reshape(len(arrays), -1), shape


def _numbers(value: Any) -> NDArray[Any]:
    try:
        array = np.asarray(value)
    except ValueError:
        array = np.array(None)
    if array.dtype.kind not in "biuf":
        raise error(f"{show(value)} is not a number", "Give a number, or an array of numbers.")
    return array


def shaped(values: NDArray[Any], shape: tuple[int, ...]) -> Any:
    return values.reshape(shape) if shape else values.item()
