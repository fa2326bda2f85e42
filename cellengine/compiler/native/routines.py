"""Parts of Python and numpy that are themselves compiled from Python, under their caller's checks."""

import math
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.raw_memory import call_c


def float_divmod(a: float, b: float) -> tuple[float, float]:
    """The remainder takes the divisor's sign, and the quotient is derived from it."""
    remainder = a if abs(a) < abs(b) else call_c("fmod", a, b, returns=float)
    quotient = (a - remainder) / b
    if not remainder:
        remainder = math.copysign(0.0, b)
    elif (remainder < 0) != (b < 0):
        remainder, quotient = remainder + b, quotient - 1
    if not quotient:
        return math.copysign(0.0, a / b), remainder
    whole = np.floor(quotient)
    return whole + 1 if quotient - whole > 0.5 else whole, remainder


def integer_power(base: Any, exponent: int) -> Any:
    if exponent < 0:
        raise ValueError("an integer cannot be raised to a negative power in native code. Make it a float.")
    result = base * 0 + 1
    while exponent:
        if exponent & 1:
            result *= base
        exponent >>= 1
        if exponent:
            base *= base
    return result


def gcd(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


def total(values: Any, start: Any) -> Any:
    for value in values:
        start += value
    return start


def least(values: Array) -> Any:
    if not len(values):
        raise ValueError("min() of an empty array")
    best = values[0]
    for value in values:
        best = min(best, value)
    return best


def greatest(values: Array) -> Any:
    if not len(values):
        raise ValueError("max() of an empty array")
    best = values[0]
    for value in values:
        best = max(best, value)
    return best


def place_of_extreme(values: Array, highest: bool) -> int:
    """As in numpy, the first NaN wins."""
    if not len(values):
        raise ValueError("an empty array has no least or greatest element")
    best = 0
    for index, value in enumerate(values):
        if value != value:
            return index
        if value > values[best] if highest else value < values[best]:
            best = index
    return best


def has(values: Any, wanted: bool) -> bool:
    """Whether the truth of any value is this."""
    for value in values:  # noqa: SIM110 - `any` is made of this.
        if bool(value) == wanted:
            return True
    return False


def contains(values: Array, wanted: Any) -> bool:
    for value in values:  # noqa: SIM110
        if value == wanted:
            return True
    return False


def nonzero(values: Array) -> tuple[Array]:
    count = 0
    for value in values:
        count += value != 0
    found, count = np.empty(count, np.int64), 0
    for index, value in enumerate(values):
        if value != 0 and count < len(found):
            found[count] = index
            count += 1
    return (found,)


def argsort(values: Array) -> Array:
    """A merge sort, which is stable. NaN comes last."""
    count, width = len(values), 1
    order, spare = np.empty(count, np.int64), np.empty(count, np.int64)
    for index in range(count):
        order[index] = index
    while width < count:
        for start in range(0, count, 2 * width):
            middle, stop = min(start + width, count), min(start + 2 * width, count)
            left, right = start, middle
            for index in range(start, stop):
                from_right = left == middle
                if left < middle and right < stop:
                    a, b = values[order[left]], values[order[right]]
                    from_right = b < a or (a != a and b == b)
                spare[index] = order[right if from_right else left]
                left, right = left + (not from_right), right + from_right
        order, spare, width = spare, order, 2 * width
    return order


def in_order(values: Array) -> Array:
    result = np.empty_like(values)
    for index, source in enumerate(argsort(values)):
        result[index] = values[source]
    return result
