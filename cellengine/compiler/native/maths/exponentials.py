"""Exponentials, logarithms, powers, roots and the hyperbolic functions."""

import math
from typing import Any

import numpy as np

from cellengine.compiler.native.maths import constants
from cellengine.compiler.native.maths.pairs import (
    ROUNDER,
    Pair,
    add,
    bits_of,
    clamp,
    divide,
    exact_product,
    exact_sum,
    from_bits,
    inlined,
    multiply,
    ordered_sum,
    pick,
    polynomial,
    power_of_two,
    rounded,
    square_root,
)

_ONE = (1.0, 0.0)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
_TINY = 2.0**-28
"""Below this, an odd function whose slope at 0 is 1 rounds to its argument."""
_BEYOND = 760.0
"""The exponential of this overflows, and that of its negative is 0."""


@inlined
def _small_expm1(high: float, low: float) -> Pair:
    square, error = exact_product(high, high)
    total, rest = ordered_sum(high, 0.5 * square)
    rest += 0.5 * error + low * (1 + total)
    return total, rest + high * square * polynomial(high, constants.EXP)


@inlined
def _split_exp(high: float, low: float) -> Any:
    """A whole number n and a pair p, such that the exponential is 2**n * (1 + p)."""
    low, high = pick(abs(high) < _BEYOND, low, 0.0), clamp(high, -_BEYOND, _BEYOND)
    n = high * constants.LOG2_E[0] + ROUNDER - ROUNDER
    first, second = constants.LN_2_PIECES
    return n, _small_expm1(*exact_sum(high - n * first, low - n * second))


@inlined
def _scaled(x: float, exponent: float) -> Any:
    """In two steps, since the power of two may itself be out of range."""
    half = exponent * 0.5 + ROUNDER - ROUNDER
    return x * power_of_two(half) * power_of_two(exponent - half)


@inlined
def _joined(n: float, part: Pair) -> Any:
    high, low = ordered_sum(1.0, part[0])
    return _scaled(high + (low + part[1]), n)


@inlined
def exp(x: float) -> Any:
    return _joined(*_split_exp(x, 0.0))


@inlined
def exp2(x: float) -> Any:
    x = clamp(x, -1100.0, 1100.0)
    n = x + ROUNDER - ROUNDER
    return _joined(n, _small_expm1(*multiply((x - n, 0.0), constants.LN_2)))


@inlined
def _split_expm1(x: float) -> Any:
    """n, 2**-n (or something too small to matter), and expm1(x) / 2**n as a pair."""
    n, part = _split_exp(max(x, -50.0), 0.0)
    unit = power_of_two(-min(n, 200.0))
    return n, unit, add(exact_sum(1.0, -unit), part)


@inlined
def expm1(x: float) -> float:
    n, _, scaled = _split_expm1(x)
    return math.copysign(_scaled(scaled[0], n), x)


@inlined
def _hyperbolic(x: float, sign: float) -> Any:
    n, part = _split_exp(abs(x), 0.0)
    grown = add(_ONE, part)
    shrunk = divide((sign * power_of_two(-2 * min(n, 100.0)), 0.0), grown)
    return _scaled(add(grown, shrunk)[0], n - 1)


@inlined
def _odd(x: float, of_magnitude: float) -> Any:
    return pick(abs(x) < _TINY, x, math.copysign(of_magnitude, x))


@inlined
def sinh(x: float) -> Any:
    return _odd(x, _hyperbolic(x, -1.0))


@inlined
def cosh(x: float) -> Any:
    return _hyperbolic(x, 1.0)


@inlined
def tanh(x: float) -> Any:
    _, unit, scaled = _split_expm1(2 * abs(x))
    return _odd(x, rounded(divide(scaled, add(scaled, (2 * unit, 0.0)))))


@inlined
def _split_log(x: float) -> Any:
    """A whole number n, and m from sqrt(1/2) to sqrt(2), such that a positive x is 2**n * m."""
    subnormal = x < 2.0**-1022
    bits = bits_of(x * pick(subnormal, 2.0**54, 1.0)) + ((1023 << 52) - _ROOT_HALF_BITS)
    n = from_bits(bits >> 52 | bits_of(2.0**52)) - pick(subnormal, 2.0**52 + 1023 + 54, 2.0**52 + 1023)
    return n, from_bits((bits & 2**52 - 1) + _ROOT_HALF_BITS)


@inlined
def _log_ratio(high: float, low: float) -> Any:
    """The s for which 1 plus the pair is (1 + s) / (1 - s)."""
    total, error = ordered_sum(2.0, high)
    return divide((high, low), (total, error + low))


@inlined
def _small_log1p(high: float, low: float) -> Pair:
    s, error = _log_ratio(high, low)
    square = s * s
    return 2 * s, 2 * error * (1 + square) + s * square * polynomial(square, constants.LOG)


@inlined
def _plus_doublings(n: float, part: Pair) -> Any:
    """n * log(2) + part."""
    high, low = ordered_sum(n * constants.LN_2_PIECES[0], part[0])
    return ordered_sum(high, low + (n * constants.LN_2_PIECES[1] + part[1]))


@inlined
def _log(x: float) -> Any:
    n, m = _split_log(x)
    return _plus_doublings(n, _small_log1p(m - 1, 0.0))


@inlined
def _log_of_pair(x: Pair, doublings: float) -> Any:
    n, m = _split_log(x[0])
    return _plus_doublings(n + doublings, _small_log1p(*exact_sum(m - 1, x[1] * (m / x[0]))))[0]


@inlined
def _log_or_special(x: float, logarithm: float) -> Any:
    return pick(x > 0, pick(x < math.inf, logarithm, x), pick(x == 0, -math.inf, math.nan))


@inlined
def log(x: float) -> Any:
    return _log_or_special(x, _log(x)[0])


@inlined
def log2(x: float) -> Any:
    n, m = _split_log(x)
    part = multiply(ordered_sum(*_small_log1p(m - 1, 0.0)), constants.LOG2_E)
    return _log_or_special(x, add((n, 0.0), part)[0])


@inlined
def log10(x: float) -> Any:
    return _log_or_special(x, rounded(multiply(_log(x), constants.LOG10_E)))


@inlined
def log1p(x: float) -> Any:
    total = exact_sum(1.0, x)
    return pick(abs(x) < 2.0**-54, x, _log_or_special(total[0], _log_of_pair(total, 0.0)))


@inlined
def _inverse_hyperbolic(x: float, sign: float) -> Any:
    """log(x + sqrt(x**2 + sign)), which for a large x is log(2 * x)."""
    large = x > 2.0**30
    total = add((x, 0.0), square_root(add(exact_product(x, x), (sign, 0.0))))
    return pick(x < math.inf, _log_of_pair(pick(large, (x, 0.0), total), pick(large, 1.0, 0.0)), x)


@inlined
def asinh(x: float) -> Any:
    return _odd(x, _inverse_hyperbolic(abs(x), 1.0))


@inlined
def acosh(x: float) -> Any:
    return pick(x >= 1, _inverse_hyperbolic(x, -1.0), math.nan)


@inlined
def atanh(x: float) -> Any:
    ratio = divide(ordered_sum(1.0, abs(x)), ordered_sum(1.0, -abs(x)))
    return _odd(x, pick(abs(x) < 1, 0.5 * _log_of_pair(ratio, 0.0), pick(abs(x) == 1, math.inf, math.nan)))


@inlined
def cbrt(x: float) -> Any:
    root = _joined(*_split_exp(*multiply(_log(abs(x)), constants.THIRD)))
    return pick((abs(x) > 0) & (abs(x) < math.inf), math.copysign(root, x), x)


@inlined
def _plus_smaller(a: Pair, b: Pair) -> Pair:
    high, low = ordered_sum(a[0], b[0])
    return high, low + a[1] + b[1]


@inlined
def _precise_log(x: float) -> Any:
    """To about 68 bits, since a power multiplies its error by up to 745."""
    n, m = _split_log(x)
    s = _log_ratio(m - 1, 0.0)
    square = multiply(s, s)
    series = _plus_smaller(constants.TWO_FIFTHS, (square[0] * polynomial(square[0], constants.LOG_TAIL), 0.0))
    series = _plus_smaller(constants.TWO_THIRDS, multiply(square, series))
    return _plus_doublings(n, multiply(s, _plus_smaller((2.0, 0.0), multiply(square, series))))


@inlined
def pow(x: float, y: float) -> Any:
    size = abs(x)
    result = _joined(*_split_exp(*multiply(_precise_log(size), (clamp(y, -(2.0**70), 2.0**70), 0.0))))
    result = pick((size == 0) | (size == math.inf), pick((size == 0) == (y < 0), math.inf, 0.0), result)
    # These are rounded correctly, and leave little code where the exponent is a constant.
    result = pick(y == 2, x * x, pick(y == 0.5, math.sqrt(size), pick(y == -1, 1 / size, result)))
    whole = np.floor(y) == y
    result = pick(whole & (np.floor(0.5 * y) != 0.5 * y), math.copysign(result, x), result)
    undefined = math.isnan(x) | math.isnan(y) | ((x < 0) & (x > -math.inf) & (not whole))
    return pick((y == 0) | (x == 1), 1.0, pick(undefined, math.nan, result))


@inlined
def norm(parts: Any) -> Any:
    """`hypot` of a tuple or an array of floats."""
    largest = 0.0
    for part in parts:
        largest = max(largest, abs(part))
    usual = pick(largest < 2.0**-400, (2.0**700, 2.0**-700), (1.0, 1.0))
    scale, undo = pick(largest > 2.0**400, (2.0**-600, 2.0**600), usual)
    total = error = 0.0
    for part in parts:
        square, low = exact_product(part * scale, part * scale)
        total, lost = exact_sum(total, square)
        error += low + lost
    return pick(largest == math.inf, largest, rounded(square_root((total, error))) * undo)
