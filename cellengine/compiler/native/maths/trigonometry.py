"""The trigonometric functions and their inverses.

`sin`, `cos` and `tan` take an angle, and its magnitude as a count of right angles and a remainder. That comes
from `reduce_ordinary` below ORDINARY, and from `reduce_huge` for any other angle.
"""

import math
from typing import Any

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.definition import Checks, NativeDefinition
from cellengine.compiler.native.maths import ORDINARY, constants
from cellengine.compiler.native.maths.pairs import (
    ROUNDER,
    add,
    bits_of,
    divide,
    exact_product,
    from_bits,
    inlined,
    multiply,
    ordered_sum,
    pick,
    polynomial,
    rounded,
    square_root,
)
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import UINT, StaticType, Typed

_TWO_OVER_PI = np.array(constants.TWO_OVER_PI_WORDS, np.uint64)
_SIGN = 2**63
_TAN_EIGHTH_PI = math.sqrt(2) - 1


@inlined
def reduce_ordinary(x: float) -> Any:
    """Cody and Waite's method. Only the low two bits of the count mean anything."""
    first, second, third, last = constants.HALF_PI_PIECES
    shifted = abs(x) * (2 / math.pi) + ROUNDER
    count = ROUNDER - shifted
    high, low = ordered_sum(abs(x) + count * first, count * second)
    high, lower = ordered_sum(high, count * third)
    return bits_of(shifted), high, low + lower + count * last


@Intrinsic
def _high_product(code: FunctionCode, a: Typed, b: Typed) -> Typed:
    """The upper half of the 128-bit product."""
    wide = ir.int_type(128)
    whole = code.multiply(*(code.convert(each.operand, wide, signed=False) for each in (a, b)))
    return Typed(UINT, (code.convert(code.shift_right(whole, ir.constant(wide, 64), signed=False), ir.I64),))


@inlined
def _two_over_pi(place: int) -> Any:
    """64 of its bits."""
    return _TWO_OVER_PI[place >> 6] << (place & 63) | _TWO_OVER_PI[(place >> 6) + 1] >> 1 >> (63 - place & 63)


def _reduce_huge(x: float) -> Any:
    """Payne and Hanek's method: of the bits of 2 / pi, it skips those that would only add whole turns."""
    digits, place = bits_of(x) & 2**52 - 1 | 2**52, int(bits_of(abs(x)) >> 52) - 1075 + 62
    middle = _two_over_pi(place + 64)
    carried = _high_product(digits, _two_over_pi(place + 128))
    lower = digits * middle + carried
    upper = digits * _two_over_pi(place) + _high_product(digits, middle) + (lower < carried)
    # Those two words are a count of 2 bits and a signed fraction of 126, which is taken 42 bits at a time.
    first, second = np.int64(upper << 2) >> 22, np.int64((upper & 2**20 - 1) << 22 | lower >> 42)
    high, low = ordered_sum(first * 2.0**-42, second * 2.0**-84)
    high, lowest = ordered_sum(high, np.int64(lower & 2**42 - 1) * 2.0**-126)
    high, low = multiply((high, low + lowest), constants.HALF_PI)
    return upper + 2**61 >> 62, high + (x - x), low


reduce_huge: Any = NativeDefinition(_reduce_huge, Checks.NONE, inline=False)


@inlined
def _sine(count: Any, high: float, low: float) -> Any:
    square = high * high
    half, fourth = 0.5 * square, square * square
    near = 1 - half
    odd = constants.MINUS_SIXTH[0] + square * polynomial(square, constants.SIN)
    sine = high + (high * square * odd + low * near)
    cosine = near + ((1 - near - half) + (fourth * polynomial(square, constants.COS) - high * low))
    return bits_of(pick(count & 1 == 0, sine, cosine)) ^ count << 62 & _SIGN


@inlined
def sin(x: float, count: Any, high: float, low: float) -> Any:
    return from_bits(_sine(count, high, low) ^ bits_of(x) & _SIGN)


@inlined
def cos(x: float, count: Any, high: float, low: float) -> Any:
    return from_bits(_sine(count + 1, high, low))


@inlined
def tan(x: float, count: Any, high: float, low: float) -> Any:
    angle = ordered_sum(high, low)
    square, error = multiply(angle, angle)
    cube = multiply(angle, (square, error))
    third, rest = multiply(cube, constants.MINUS_SIXTH)
    sine = add(angle, (third, rest + cube[0] * square * polynomial(square, constants.SIN)))
    cosine = add(
        (1.0, 0.0), (-0.5 * square, square * square * polynomial(square, constants.COS) - 0.5 * error)
    )
    even = count & 1 == 0
    ratio = rounded(divide(pick(even, sine, cosine), pick(even, cosine, sine)))
    return from_bits(bits_of(ratio) ^ count << 63 ^ bits_of(x) & _SIGN)


@inlined
def cos_sin(x: float) -> Any:
    """Both from one reduction, for a kernel."""
    reduced = reduce_ordinary(x) if abs(x) < ORDINARY else reduce_huge(x)
    return cos(x, *reduced), sin(x, *reduced)


@Intrinsic
def of_ordinary_angle(code: FunctionCode, function: Typed, x: Typed) -> Typed:
    """`math.sin`, `math.cos` or `math.tan` with no branch. From ORDINARY up, the result means nothing."""
    assert isinstance(function.type, StaticType)
    ours = {math.sin: sin, math.cos: cos, math.tan: tan}[function.type.value]
    return code.invoke(ours, x, *code.invoke(reduce_ordinary, x).items())


@inlined
def _angle(up: float, across: float, behind: bool, extra: float) -> Any:
    """The angle, plus a tiny `extra`, of a point above the x axis. `behind` puts it left of the y axis."""
    steep = up > across
    small, large = pick(steep, (across, up), (up, across))
    scale = pick(large > 2.0**1000, 2.0**-24, pick(large < 2.0**-500, 2.0**600, 1.0))
    small, large = pick(small == large, (pick(small == 0, 0.0, 1.0), 1.0), (small * scale, large * scale))
    # Measured from the nearest multiple of pi / 4, the slope is at most tan(pi / 8).
    diagonal = small > _TAN_EIGHTH_PI * large
    above, below = (
        ordered_sum(pick(diagonal, -large, 0.0), small),
        ordered_sum(large, pick(diagonal, small, 0.0)),
    )
    slope, error = divide(above, below)
    square = slope * slope
    rest = slope * square * polynomial(square, constants.ATAN)
    rest += pick(abs(slope) > 2.0**-60, error * (1 - square), 0.0)
    eighths = pick(diagonal, 1.0, pick(steep, 2.0, 0.0))
    eighths, sign = pick(behind, 4 - eighths, eighths), pick(steep != behind, -1.0, 1.0)
    high, low = ordered_sum(eighths * constants.QUARTER_PI_PIECES[0], sign * slope)
    return high + (sign * rest + (low + (eighths * constants.QUARTER_PI_PIECES[1] + extra)))


@inlined
def atan2(y: float, x: float) -> float:
    return math.copysign(_angle(abs(y), abs(x), bits_of(x) >= _SIGN, 0.0), y)


@inlined
def atan(x: float) -> Any:
    return atan2(x, 1.0)


@inlined
def _other_side(x: float) -> Any:
    """Of a right triangle whose hypotenuse is 1."""

    return square_root(add((1.0, 0.0), exact_product(x, -x)))


@inlined
def asin(x: float) -> float:
    side, error = _other_side(x)
    return math.copysign(_angle(abs(x), side, False, -abs(x) * error), x)


@inlined
def acos(x: float) -> Any:
    side, error = _other_side(x)
    return _angle(side, abs(x), x < 0, x * error)
