"""Python's operators on numbers. Where Python would raise or outgrow 64 bits, the entity is handed back."""

import ast
import math
import operator
from collections.abc import Callable

from cellengine.compiler.codegen.ir import F64, I64, TRUE, Operand, word
from cellengine.compiler.native import operators, types
from cellengine.compiler.systems.body import EXACT, Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import BOOL, FLOAT, INT, MIXED, Value, constant, integer, real
from cellengine.compiler.systems.maths_calls import transcendental

ZERO, ONE = double(0), double(1)
_BITWISE = {ast.BitAnd: Body.bit_and, ast.BitOr: Body.bit_or, ast.BitXor: Body.bit_xor}
_PLAIN: dict[type, tuple[Callable[..., Operand], Callable[[int, int], int]]] = {
    ast.Add: (Body.add, operator.add),
    ast.Sub: (Body.subtract, operator.sub),
    ast.Mult: (Body.multiply, operator.mul),
}


def binary(body: Body, op: type[ast.operator], left: Value, right: Value) -> Value:
    if op is ast.MatMult:
        raise Unsupported("the operator @ cannot be compiled")
    if op in _BITWISE and left.kind == right.kind == BOOL:
        return Value(BOOL, (_BITWISE[op](body, left.operand, right.operand),))
    if op in _BITWISE or op in (ast.LShift, ast.RShift):
        return integer(_as_native(body, op, body.whole(left), body.whole(right)))
    left, right = body.number(left), body.number(right)
    if FLOAT in (left.kind, right.kind):
        return real(_on_floats(body, op, body.real(left), body.real(right)))
    exponent = right.operand.constant if op is ast.Pow and right.kind == INT else None
    if left.kind == INT and exponent is not None and 0 <= exponent < 64:
        result = integer(1)
        for _ in range(exponent):
            result = binary(body, ast.Mult, result, left)
        return result
    if left.kind == right.kind == INT and op not in (ast.Div, ast.Pow):
        return integer((_on_ints if op in _PLAIN else _as_native)(body, op, left.operand, right.operand))
    (a, a_whole), (b, b_whole) = body.widen(left, MIXED).parts, body.widen(right, MIXED).parts
    value = _on_floats(body, op, a, b)
    if op is ast.Div:
        return real(value)
    if op is ast.FloorDiv:
        body.require(body.either(body.invert(body.both(a_whole, b_whole)), body.smaller(a, EXACT)))
    natural = body.compare(">=", b, ZERO) if op is ast.Pow else TRUE
    return _mixed(body, value, body.both(a_whole, b_whole, natural))


def _mixed(body: Body, value: Operand, whole: Operand) -> Value:
    """A float's result stands for an int's as long as it is exact, and once the sign of a zero is dropped."""
    body.require(body.either(body.invert(whole), body.smaller(value, EXACT)))
    return Value(MIXED, (body.select(whole, body.add(value, ZERO), value), whole))


def _as_native(body: Body, op: type[ast.operator], a: Operand, b: Operand) -> Operand:
    """An operator on two ints that native functions do just as Python does."""
    with body.native() as code:
        result = operators.binary(code, op, types.integer(a), types.integer(b))
    if result.type != types.INT:  # Two constants gave one of more than 64 bits.
        raise body.hand_back()
    if op is ast.Mod and b.constant is not None:
        body.sizes[result.operand] = abs(b.constant) - 1
    elif op is ast.BitAnd and (b.constant or 0) > 0:
        body.sizes[result.operand] = b.constant
    return result.operand


def _on_ints(body: Body, op: type[ast.operator], a: Operand, b: Operand) -> Operand:
    """`+`, `-` or `*`. These tests for overflow vectorise, which the ones in native functions do not."""
    emit, fold = _PLAIN[op]
    if a.constant is not None and b.constant is not None:
        return constant(fold(a.constant, b.constant)).operand
    result = emit(body, a, b)
    size = body.size(a) * body.size(b) if op is ast.Mult else body.size(a) + body.size(b)
    if size < 2**63:
        body.sizes[result] = size
    elif op is ast.Mult:
        estimate = body.multiply(body.convert(a, F64), body.convert(b, F64))
        body.require(body.smaller(estimate, 2.0**63 - 2.0**13))
    else:
        signs = body.bit_and(body.bit_xor(a, result), body.bit_xor(b, result if op is ast.Add else a))
        body.require(body.compare(">=", signs, word(0)))
    return result


def _on_floats(body: Body, op: type[ast.operator], a: Operand, b: Operand) -> Operand:
    for fraction, factor in ((a, b.constant), (b, a.constant)) if op is ast.Mult else ():
        bits, scale = body.draws.get(fraction, (fraction, 0))
        if scale == 1 and factor is not None and 1 <= factor <= EXACT and factor == int(factor):
            return body.drawn(bits, int(factor))
    if op in _PLAIN:
        return _PLAIN[op][0](body, a, b)
    if op is ast.Pow:
        return power(body, a, b)
    body.require(body.nonzero(b))
    if op is ast.Div:
        return body.divide(a, b)
    # The remainder takes the divisor's sign, and the quotient is derived from it, as in Python.
    remainder = remainder_of(body, a, b)
    exact = body.same(remainder, ZERO)
    opposed = body.bit_xor(body.compare("<", remainder, ZERO), body.compare("<", b, ZERO))
    adjust = body.both(body.invert(exact), opposed)
    if op is ast.Mod:
        adjusted = body.select(adjust, body.add(remainder, b), remainder)
        return body.select(exact, body.intrinsic("copysign", ZERO, b), adjusted)
    quotient = body.divide(body.subtract(a, remainder), b)
    quotient = body.select(adjust, body.subtract(quotient, ONE), quotient)
    floor = body.intrinsic("floor", quotient)
    missed = body.compare(">", body.subtract(quotient, floor), double(0.5))
    nearest = body.select(missed, body.add(floor, ONE), floor)
    return body.select(
        body.same(quotient, ZERO), body.intrinsic("copysign", ZERO, body.divide(a, b)), nearest
    )


def remainder_of(body: Body, a: Operand, b: Operand) -> Operand:
    """C's fmod. Its result is always exact, so the commonest case needs no call."""
    body.require(body.both(body.smaller(a, math.inf), body.smaller(b, math.inf)))
    inside = body.compare("<", body.intrinsic("fabs", a), body.intrinsic("fabs", b))

    def by_c_library() -> Value:
        body.go_alone()
        return real(body.call_c("fmod", F64, a, b, effects="none"))

    return body.fork(inside, lambda: real(a), by_c_library).operand


def power(body: Body, base: Operand, exponent: Operand) -> Operand:
    if exponent.constant != 2:
        return transcendental(body, "pow", base, exponent)
    body.require(body.smaller(square := body.multiply(base, base), math.inf))
    return square


def negative(body: Body, value: Value) -> Value:
    value = body.number(value)
    if value.kind == INT:
        return integer(_on_ints(body, ast.Sub, word(0), value.operand))
    flipped = body.negate(value.operand)
    return real(flipped) if value.kind == FLOAT else _mixed(body, flipped, value.parts[1])


def absolute(body: Body, value: Value) -> Value:
    value = body.number(value)
    if value.kind != INT:
        return Value(value.kind, (body.intrinsic("fabs", value.operand), *value.parts[1:]))
    below = body.compare("<", value.operand, word(0))
    return integer(body.select(below, negative(body, value).operand, value.operand))


def to_decimals(body: Body, value: Value, digits: Operand) -> Value:
    """`round(value, digits)`. Python rounds the exact value, so the product's error settles a tie."""
    value = body.number(value)
    if value.kind == INT:
        if digits.constant is None or digits.constant >= 0:
            body.require(body.compare(">=", digits, word(0)))
            return value
        unit = constant(10 ** min(-digits.constant, 19))
        count, rest = (binary(body, op, value, unit).operand for op in (ast.FloorDiv, ast.Mod))
        up = body.compare(">", body.add(rest, body.bit_and(count, word(1))), word(unit.operand.constant // 2))
        return binary(body, ast.Mult, binary(body, ast.Add, integer(count), Value(BOOL, (up,))), unit)
    body.require(body.between(0, digits, 22), cause="a float is rounded to tens, or to many decimals")
    x, scale = value.operand, body.pick(digits, [double(10**count) for count in range(23)])
    scaled = body.multiply(x, scale)
    body.require(body.smaller(scaled, 2.0**52))
    error, nearest = body.intrinsic("fma", x, scale, body.negate(scaled)), body.intrinsic("rint", scaled)
    tie = body.same(body.intrinsic("fabs", body.subtract(scaled, nearest)), double(0.5))
    settled = body.select(
        body.compare(">", error, ZERO), *(body.intrinsic(way, scaled) for way in ("ceil", "floor"))
    )
    result = body.divide(body.select(body.both(tie, body.nonzero(error)), settled, nearest), scale)
    return Value(value.kind, (result, *value.parts[1:]))


def _whole_draw(body: Body, number: Operand) -> Operand:
    """`int(random() * n)`. For a power of two, nothing is rounded, so it is the top bits."""
    bits, factor = body.draws[number]
    if factor.bit_count() == 1:
        whole = body.shift_right(bits, word(54 - factor.bit_length()), signed=False)
    else:
        whole = body.convert(number, I64)
    body.sizes[whole] = factor
    return whole


def rounded(body: Body, value: Value, way: str) -> Value:
    """An int, by one of the intrinsics floor, ceil, trunc and rint."""
    value = body.number(value)
    if value.kind == INT:
        return value
    if way in ("floor", "trunc") and value.operand in body.draws:
        return integer(_whole_draw(body, value.operand))
    body.require(body.smaller(value.operand, 2.0**63))
    is_cut = way == "trunc" and value.operand.constant is None  # Converting it does that.
    return integer(body.convert(value.operand if is_cut else body.intrinsic(way, value.operand), I64))
