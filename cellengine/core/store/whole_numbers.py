"""Arithmetic on arrays of whole numbers that gives what Python's ints would, where numpy would wrap."""

from typing import Any

import numpy as np

GROWING = frozenset(
    (
        np.add,
        np.subtract,
        np.multiply,
        np.negative,
        np.absolute,
        np.square,
        np.power,
        np.left_shift,
        np.matmul,
    )
)
"""The ufuncs whose results may not fit the type of their inputs."""


def exact(ufunc: Any, inputs: list[Any], options: dict[str, Any], *, stored: bool) -> Any:
    """Call a GROWING ufunc, widening integers to 64 bits so that the result does not wrap round.

    If a result that will be `stored` needs more than 64 bits, it is returned as Python ints, which the
    field's range check then refuses.
    """
    inputs = [each if isinstance(each, int | float) else np.asarray(each) for each in inputs]
    natural = np.result_type(*inputs)
    if natural.kind not in "iu" or "dtype" in options:
        return ufunc(*inputs, **options)
    if natural.itemsize < 8:
        return ufunc(*inputs, dtype=np.int64, **options)
    signs = natural.kind == "u" and ufunc in (np.subtract, np.negative)
    if not (stored or signs) or ufunc is np.left_shift:
        return ufunc(*inputs, **options)
    rough = ufunc(*inputs, dtype=np.float64)
    small = all(not isinstance(each, int) or abs(each) < 2**63 for each in inputs)
    if small and np.abs(rough).max(initial=0) < 2.0**62:
        signed = ufunc(*inputs, dtype=np.int64, casting="unsafe")
        return signed if signed.min(initial=0) < 0 else signed.astype(natural, copy=False)
    return ufunc(*(np.asarray(each, object) for each in inputs)) if stored else ufunc(*inputs, **options)


def stays_within(ufunc: Any, inputs: list[Any], low: int, high: int) -> bool:
    """Whether a sum or a difference of whole numbers surely lies from `low` to `high`."""
    if ufunc is not np.add and ufunc is not np.subtract:
        return False
    first, second = map(extremes, inputs)
    if first is None or second is None:
        return False
    least, most = second if ufunc is np.add else (-second[1], -second[0])
    return low <= first[0] + least and first[1] + most <= high


def extremes(values: Any) -> tuple[int, int] | None:
    """The minimum and maximum of an int or a non-empty integer array. None for anything else."""
    if type(values) is int:
        return values, values
    if type(values) is not np.ndarray or values.dtype.kind not in "iu" or not values.size:
        return None
    # On a short array these take far less time than `min` and `max`.
    return values.item(values.argmin()), values.item(values.argmax())
