"""Python's operators on numbers. Where Python would raise or outgrow 64 bits, the entity is handed back."""

import ast
import math
import operator
import sys
from collections.abc import Callable

from cellengine.compiler.systems.body import EXACT, Body
from cellengine.compiler.systems.ir import TRUE, Unsupported, double, literal
from cellengine.compiler.systems.kinds import BOOL, FLOAT, INT, MIXED, Value, boolean, constant, integer, real

ZERO = double(0.0)
_BITWISE = {ast.BitAnd: "and", ast.BitOr: "or", ast.BitXor: "xor"}
_PLAIN: dict[type, tuple[str, Callable[[int, int], int]]] = {
    ast.Add: ("add", operator.add),
    ast.Sub: ("sub", operator.sub),
    ast.Mult: ("mul", operator.mul),
}


def binary(body: Body, op: type[ast.operator], left: Value, right: Value) -> Value:
    if op is ast.MatMult:
        raise Unsupported("the operator @ cannot be compiled")
    if op in _BITWISE:
        if left.kind == right.kind == BOOL:
            return boolean(body.op(f"{_BITWISE[op]} i1 {left.operand}, {right.operand}"))
        a, b = body.whole(left), body.whole(right)
        return integer(body.op(f"{_BITWISE[op]} i64 {a}, {b}"))
    if op in (ast.LShift, ast.RShift):
        return integer(_shift(body, op, body.whole(left), body.whole(right)))
    left, right = body.number(left), body.number(right)
    if FLOAT in (left.kind, right.kind):
        return real(_on_floats(body, op, body.real(left), body.real(right)))
    exponent = literal(right.operand) if op is ast.Pow and right.kind == INT else None
    if left.kind == INT and exponent is not None and 0 <= exponent < 64:
        result = integer(1)
        for _ in range(exponent):
            result = binary(body, ast.Mult, result, left)
        return result
    if left.kind == right.kind == INT and op not in (ast.Div, ast.Pow):
        return integer(_on_ints(body, op, left.operand, right.operand))
    (a, a_whole), (b, b_whole) = body.convert(left, MIXED).parts, body.convert(right, MIXED).parts
    value = _on_floats(body, op, a, b)
    if op is ast.Div:
        return real(value)
    if op is ast.FloorDiv:
        body.require(body.either(body.negate(body.both(a_whole, b_whole)), body.smaller(a, EXACT)))
    natural = body.op(f"fcmp oge double {b}, {ZERO}") if op is ast.Pow else TRUE
    return _mixed(body, value, body.both(a_whole, b_whole, natural))


def _mixed(body: Body, value: str, whole: str) -> Value:
    """A float's result stands for an int's as long as it is exact, and once the sign of a zero is dropped."""
    body.require(body.either(body.negate(whole), body.smaller(value, EXACT)))
    return Value(MIXED, (body.select(whole, "double", body.op(f"fadd double {value}, {ZERO}"), value), whole))


def _on_ints(body: Body, op: type[ast.operator], a: str, b: str) -> str:
    if op not in _PLAIN:
        body.require(body.both(body.negate(body.same(b, "0")), body.negate(body.same(a, str(-(2**63))))))
        remainder = body.op(f"srem i64 {a}, {b}")
        opposed = body.op(f"icmp slt i64 {body.op(f'xor i64 {remainder}, {b}')}, 0")
        adjust = body.both(body.negate(body.same(remainder, "0")), opposed)
        if op is ast.Mod:
            return body.op(f"add i64 {remainder}, {body.select(adjust, 'i64', b, '0')}")
        return body.op(f"sub i64 {body.op(f'sdiv i64 {a}, {b}')}, {body.select(adjust, 'i64', '1', '0')}")
    instruction, fold = _PLAIN[op]
    x, y = literal(a), literal(b)
    if x is not None and y is not None:
        return constant(fold(x, y)).operand
    result = body.op(f"{instruction} i64 {a}, {b}")
    size = body.size(a) * body.size(b) if op is ast.Mult else body.size(a) + body.size(b)
    if size < 2**63:
        body.sizes[result] = size
    elif op is ast.Mult:  # These tests vectorise, which LLVM's own overflow checks do not.
        estimate = body.op(f"fmul double {body.real(integer(a))}, {body.real(integer(b))}")
        body.require(body.smaller(estimate, 2.0**63 - 2.0**13))
    else:
        other = body.op(f"xor i64 {b}, {result if op is ast.Add else a}")
        signs = body.op(f"and i64 {body.op(f'xor i64 {a}, {result}')}, {other}")
        body.require(body.op(f"icmp sge i64 {signs}, 0"))
    return result


def _shift(body: Body, op: type[ast.operator], a: str, count: str) -> str:
    body.require(body.between(0, count, 63))
    if op is ast.RShift:
        return body.op(f"ashr i64 {a}, {count}")
    result = body.op(f"shl i64 {a}, {count}")
    body.require(body.same(body.op(f"ashr i64 {result}, {count}"), a))
    return result


def _on_floats(body: Body, op: type[ast.operator], a: str, b: str) -> str:
    if op in _PLAIN:
        return body.op(f"f{_PLAIN[op][0]} double {a}, {b}")
    if op is ast.Pow:
        return power(body, a, b)
    body.require(body.op(f"fcmp une double {b}, {ZERO}"))
    if op is ast.Div:
        return body.op(f"fdiv double {a}, {b}")
    # The remainder takes the divisor's sign, and the quotient is derived from it, as in Python.
    remainder = remainder_of(body, a, b)
    exact = body.op(f"fcmp oeq double {remainder}, {ZERO}")
    signs = [body.op(f"fcmp olt double {operand}, {ZERO}") for operand in (remainder, b)]
    adjust = body.both(body.negate(exact), body.op(f"xor i1 {signs[0]}, {signs[1]}"))
    if op is ast.Mod:
        adjusted = body.select(adjust, "double", body.op(f"fadd double {remainder}, {b}"), remainder)
        return body.select(exact, "double", body.intrinsic("copysign", ZERO, b), adjusted)
    quotient = body.op(f"fdiv double {body.op(f'fsub double {a}, {remainder}')}, {b}")
    quotient = body.select(adjust, "double", body.op(f"fsub double {quotient}, 1.0"), quotient)
    floor = body.intrinsic("floor", quotient)
    missed = body.op(f"fcmp ogt double {body.op(f'fsub double {quotient}, {floor}')}, 0.5")
    nearest = body.select(missed, "double", body.op(f"fadd double {floor}, 1.0"), floor)
    signed_zero = body.intrinsic("copysign", ZERO, body.op(f"fdiv double {a}, {b}"))
    return body.select(body.op(f"fcmp oeq double {quotient}, {ZERO}"), "double", signed_zero, nearest)


def remainder_of(body: Body, a: str, b: str) -> str:
    """C's fmod. Its result is always exact, so the commonest case needs no call."""
    body.require(body.both(body.smaller(a, math.inf), body.smaller(b, math.inf)))
    inside = body.op(f"fcmp olt double {body.intrinsic('fabs', a)}, {body.intrinsic('fabs', b)}")
    return body.fork(inside, lambda: real(a), lambda: real(library(body, "fmod", a, b))).operand


def power(body: Body, base: str, exponent: str) -> str:
    def general() -> Value:
        result = library(body, "pow", base, exponent)
        tiny = body.both(
            body.smaller(result, sys.float_info.min), body.op(f"fcmp one double {result}, {ZERO}")
        )
        body.require(body.negate(tiny))
        return real(result)

    if exponent != double(2.0):
        return general().operand
    # pow() may round differently from a product, unless the base is so short that its square is exact.
    short = body.same(body.op(f"and i64 {body.op(f'bitcast double {base} to i64')}, {2**27 - 1}"), "0")
    ordinary = body.both(body.smaller(base, 1e100), body.negate(body.smaller(base, 1e-100)))
    return body.fork(
        body.both(short, ordinary), lambda: real(body.op(f"fmul double {base}, {base}")), general
    ).operand


def library(body: Body, name: str, *arguments: str) -> str:
    """A C maths function. Python treats infinities and NaN in its own ways, so those are handed back."""
    body.go_alone()
    body.require(body.both(*(body.smaller(argument, math.inf) for argument in arguments)))
    result = body.libm(name, *arguments)
    body.require(body.smaller(result, math.inf))
    return result


def negative(body: Body, value: Value) -> Value:
    value = body.number(value)
    if value.kind == INT:
        return integer(_on_ints(body, ast.Sub, "0", value.operand))
    flipped = body.op(f"fneg double {value.operand}")
    return real(flipped) if value.kind == FLOAT else _mixed(body, flipped, value.parts[1])


def absolute(body: Body, value: Value) -> Value:
    value = body.number(value)
    if value.kind != INT:
        return Value(value.kind, (body.intrinsic("fabs", value.operand), *value.parts[1:]))
    below = body.op(f"icmp slt i64 {value.operand}, 0")
    return integer(body.select(below, "i64", negative(body, value).operand, value.operand))


def rounded(body: Body, value: Value, way: str) -> Value:
    """An int, by one of LLVM's floor, ceil, trunc and rint."""
    value = body.number(value)
    if value.kind == INT:
        return value
    body.require(body.smaller(value.operand, 2.0**63))
    return integer(body.op(f"fptosi double {body.intrinsic(way, value.operand)} to i64"))
