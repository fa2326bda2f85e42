"""What the maths functions are built from: a float's bits, and double-double arithmetic.

A *pair* is two floats that stand for their exact sum, the second far smaller than the first.
"""

import math
from collections.abc import Callable
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.conversions import choose
from cellengine.compiler.native.definition import Checks, NativeDefinition
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import UINT, Typed, real, tuple_of

Pair = tuple[float, float]
ROUNDER = 1.5 * 2.0**52
"""Adding it rounds a number to a whole one, which is then the low bits of the sum."""


def inlined(function: Callable[..., Any]) -> Any:
    """Like `routine`, and every caller gets a copy."""
    return NativeDefinition(function, Checks.NONE, inline=True)


@Intrinsic
def pick(code: FunctionCode, condition: Typed, yes: Typed, no: Typed) -> Typed:
    """`yes if condition else no`, without a branch."""
    return choose(code, condition.operand, yes, no)


@Intrinsic
def bits_of(code: FunctionCode, x: Typed) -> Typed:
    return Typed(UINT, (code.reinterpret(x.operand, ir.I64),))


@Intrinsic
def from_bits(code: FunctionCode, bits: Typed) -> Typed:
    return real(code.reinterpret(bits.operand, ir.F64))


@Intrinsic
def polynomial(code: FunctionCode, x: Typed, coefficients: Typed) -> Typed:
    """By Estrin's scheme, whose steps overlap in time. The constant term is added last, to round least."""
    first, *terms = (each.operand for each in coefficients.items())
    power = x.operand
    while len(terms) > 1:
        twos = zip(terms[::2], terms[1::2], strict=False)
        terms = [code.add(a, code.multiply(b, power)) for a, b in twos] + terms[len(terms) & ~1 :]
        power = code.multiply(power, power)
    return real(code.add(first, code.multiply(x.operand, terms[0])))


@Intrinsic
def ordered_sum(code: FunctionCode, a: Typed, b: Typed) -> Typed:
    """The exact sum as a pair, where `a` is the larger, or a multiple of the last place of `b`."""
    total = code.add(a.operand, b.operand)
    return tuple_of(map(real, (total, code.subtract(b.operand, code.subtract(total, a.operand)))))


@inlined
def exact_sum(a: float, b: float) -> Pair:
    total = a + b
    taken = total - a
    return total, (a - (total - taken)) + (b - taken)


@inlined
def exact_product(a: float, b: float) -> Pair:
    """Each is cut into halves of 26 bits, whose products are exact unless they underflow."""
    a_high, b_high = from_bits(bits_of(a) + 2**26 & -(2**27)), from_bits(bits_of(b) + 2**26 & -(2**27))
    a_low, b_low, whole = a - a_high, b - b_high, a * b
    return whole, (a_high * b_high - whole + a_high * b_low + a_low * b_high) + a_low * b_low


@inlined
def add(a: Pair, b: Pair) -> Any:
    high, low = exact_sum(a[0], b[0])
    return ordered_sum(high, low + (a[1] + b[1]))


@inlined
def multiply(a: Pair, b: Pair) -> Pair:
    high, low = exact_product(a[0], b[0])
    return high, low + (a[0] * b[1] + a[1] * b[0])


@inlined
def divide(a: Pair, b: Pair) -> Pair:
    quotient = a[0] / b[0]
    high, low = exact_product(quotient, b[0])
    return quotient, ((a[0] - high - low) + (a[1] - quotient * b[1])) / b[0]


@inlined
def square_root(a: Pair) -> Pair:
    root = math.sqrt(a[0])
    high, low = exact_product(root, root)
    return root, pick(root == 0, 0.0, (a[0] - high - low + a[1]) / (root + root))


@inlined
def rounded(a: Pair) -> float:
    return a[0] + a[1]


@inlined
def clamp(x: float, low: float, high: float) -> float:
    """NaN stays."""
    return min(max(x, low), high)


@inlined
def power_of_two(exponent: float) -> Any:
    """For a whole number from -1022 to 1023."""
    return from_bits(bits_of(exponent + (ROUNDER + 1023)) << 52)
