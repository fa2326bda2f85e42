"""The built-in, `math` and numpy functions on numbers that native code may call."""

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.native import routines
from cellengine.compiler.native.code import FunctionCode, number_of
from cellengine.compiler.native.conversions import RESULT, FlowPath, as_float, as_int, cast, choose, merge
from cellengine.compiler.native.maths import ORDINARY, exponentials, trigonometry
from cellengine.compiler.native.operators import binary, compare, unary
from cellengine.compiler.native.types import (
    BOOL,
    FLOAT,
    INT,
    SINGLE,
    NotCompilable,
    NumberType,
    TupleType,
    Typed,
    boolean,
    integer,
    literal,
    real,
    tuple_of,
)

MATH_FUNCTIONS = (
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "exp", "exp2"),
    *("expm1", "fmod", "log", "log10", "log1p", "log2", "pow", "sin", "sinh", "tan", "tanh"),
)
_INFINITY = ir.constant(ir.F64, math.inf)
_OVERFLOWING = ("cosh", "exp", "exp2", "expm1", "pow", "sinh")
"""Where these are infinite, Python raises OverflowError. For the others it raises ValueError."""
_WITH_TWO_ARGUMENTS = ("atan2", "fmod", "pow")


def transcendental(code: FunctionCode, name: str, *arguments: Operand) -> Operand:
    """`hypot` or one of MATH_FUNCTIONS, of F64s, with IEEE 754's result."""
    if name == "fmod":  # It is exact, so every C library agrees.
        return code.call_c(name, ir.F64, *arguments, effects="none")
    values = list(map(real, arguments))
    if name == "hypot":
        return code.invoke(exponentials.norm, tuple_of(values)).operand
    if name in ("cos", "sin", "tan"):
        values += _reduced(code, *values).items()
    return code.invoke(routine_named(name), *values).operand


def routine_named(name: str) -> Any:
    return getattr(trigonometry, name, None) or getattr(exponentials, name)


def _reduced(code: FunctionCode, angle: Typed) -> Typed:
    size, paths = code.intrinsic("fabs", angle.operand), []
    ordinary, huge = code.branch(code.compare("<", size, ir.constant(ir.F64, ORDINARY)), likely=True)
    for code.block, reduce in ((ordinary, trigonometry.reduce_ordinary), (huge, trigonometry.reduce_huge)):
        reduced = code.invoke(reduce, angle)
        paths.append(FlowPath(code.block, {RESULT: reduced}))
    return merge(code, paths, [RESULT])[RESULT]


def _is_finite(code: FunctionCode, x: Operand) -> Operand:
    return code.compare("<", code.intrinsic("fabs", x), _INFINITY)


def _arguments(code: FunctionCode, name: str, values: tuple[Typed, ...]) -> list[Operand]:
    if len(values) != (count := 2 if name in _WITH_TWO_ARGUMENTS else 1):
        raise NotCompilable(f"{name}() takes {count} argument{'s' * (count > 1)}, not {len(values)}")
    return [as_float(code, value) for value in values]


def _from_math(name: str, code: FunctionCode, *values: Typed) -> Typed:
    arguments = _arguments(code, name, values)
    result = transcendental(code, name, *arguments)
    if code.like_python:
        with code.when(code.invert(_is_finite(code, result)), likely=False):
            unknown = code.either(*(code.compare("!=", each, each) for each in arguments))
            code.require(
                code.either(unknown, code.compare("==", result, result)), ValueError, "math domain error"
            )
            finite = code.both(*(_is_finite(code, each) for each in arguments))
            if name == "pow":
                pole = code.both(finite, code.compare("==", arguments[0], ir.constant(ir.F64, 0)))
                code.require(code.invert(pole), ValueError, "math domain error")
            error, kind = (OverflowError, "range") if name in _OVERFLOWING else (ValueError, "domain")
            code.require(code.invert(finite), error, f"math {kind} error")
    return real(result)


def _from_numpy(name: str, code: FunctionCode, *values: Typed) -> Typed:
    result = real(transcendental(code, name, *_arguments(code, name, values)))
    return cast(code, result, SINGLE if all(value.type == SINGLE for value in values) else FLOAT)


def _log(code: FunctionCode, x: Typed, base: Typed | None = None) -> Typed:
    natural = _from_math("log", code, x)
    return binary(code, ast.Div, natural, _from_math("log", code, base)) if base else natural


def _sqrt(code: FunctionCode, x: Typed) -> Typed:
    operand = as_float(code, x)
    if code.like_python:
        sound = code.compare(">=", operand, ir.constant(ir.F64, 0), if_nan=True)
        code.require(sound, ValueError, "math domain error")
    return real(code.intrinsic("sqrt", operand))


def _exact(name: str, code: FunctionCode, x: Typed) -> Typed:
    """A numpy function that keeps a float's type."""
    x = x if x.type == SINGLE else cast(code, x, FLOAT)
    return Typed(x.type, (code.intrinsic(name, x.operand),))


def _rounded(name: str, code: FunctionCode, x: Typed) -> Typed:
    x = code.present(x)
    return _int(code, _exact(name, code, x) if number_of(x).kind == "f" else x)


def _int(code: FunctionCode, x: Typed) -> Typed:
    return cast(code, x, INT)


def convert_number(type: NumberType, code: FunctionCode, x: Typed) -> Typed:
    """`f32(x)`, `u8(x)` and the like. An integer wraps."""
    return cast(code, x, type, wraps=True)


def _float(code: FunctionCode, x: Typed) -> Typed:
    if (text := getattr(x.type, "value", None)) in ("inf", "-inf", "nan"):
        return literal(FLOAT, float(text))
    return cast(code, x, FLOAT)


def _abs(code: FunctionCode, x: Typed) -> Typed:
    x = code.present(x)
    if (kind := number_of(x).kind) == "f":
        return _exact("fabs", code, x)
    if kind != "i":
        return _int(code, x) if x.type == BOOL else x
    return choose(code, compare(code, "<", x, literal(INT, 0)), unary(code, ast.USub, x), x)


def _sign(code: FunctionCode, x: Typed) -> Typed:
    type = number_of(x := code.present(x))
    zero = literal(type, 0)
    result = choose(code, compare(code, "==", x, zero), zero, x)
    result = choose(code, compare(code, "<", x, zero), literal(type, -1), result)
    return choose(code, compare(code, ">", x, zero), literal(type, 1), result)


def extreme(test: str, code: FunctionCode, first: Typed, *others: Typed) -> Typed:
    """`min` or `max`. As in Python, the first stays unless a later one beats it, which a NaN never does."""
    best = code.present(first)
    for other in map(code.present, others):
        best = choose(code, compare(code, test, other, best), other, best)
    return best


def _numpy_extreme(test: str, code: FunctionCode, a: Typed, b: Typed) -> Typed:
    return choose(code, compare(code, "!=", b, b), b, extreme(test, code, a, b))


def _hypot(code: FunctionCode, *parts: Typed) -> Typed:
    return real(transcendental(code, "hypot", *(as_float(code, part) for part in parts)))


def _dist(code: FunctionCode, p: Typed, q: Typed) -> Typed:
    if not (isinstance(p.type, TupleType) and isinstance(q.type, TupleType)) or len(p.items()) != len(
        q.items()
    ):
        raise NotCompilable("dist() takes two tuples of the same length")
    pairs = zip(p.items(), q.items(), strict=True)
    return _hypot(code, *(real(code.subtract(as_float(code, a), as_float(code, b))) for a, b in pairs))


def _is_nan(code: FunctionCode, x: Typed) -> Typed:
    return boolean(compare(code, "!=", x, x))


def _is_infinite(code: FunctionCode, x: Typed) -> Typed:
    return boolean(code.compare("==", code.intrinsic("fabs", as_float(code, x)), _INFINITY))


def _scaled(factor: float, code: FunctionCode, x: Typed) -> Typed:
    return real(code.multiply(as_float(code, x), ir.constant(ir.F64, factor)))


def count_bits(name: str, code: FunctionCode, x: Typed) -> Typed:
    """An integer's `bit_count` or `bit_length`."""
    magnitude = _abs(code, x)
    bits = (
        magnitude.operand
        if number_of(x).bits == 64 and number_of(x).kind == "u"
        else as_int(code, magnitude, "it")
    )
    if name == "bit_count":
        return integer(code.intrinsic("ctpop", bits))
    return integer(code.subtract(word(64), code.intrinsic("ctlz", bits)))


FUNCTIONS: dict[Any, Callable[..., Typed]] = {
    **{getattr(math, name): partial(_from_math, name) for name in MATH_FUNCTIONS},
    **{getattr(np, name): partial(_from_numpy, name) for name in MATH_FUNCTIONS},
    **{
        getattr(np, name): partial(_exact, name)
        for name in ("ceil", "fabs", "floor", "rint", "sqrt", "trunc")
    },
    **{getattr(math, name): partial(_rounded, name) for name in ("ceil", "floor", "trunc")},
    **dict.fromkeys((abs, np.abs), _abs),
    **dict.fromkeys((math.isnan, np.isnan), _is_nan),
    **dict.fromkeys((math.isinf, np.isinf), _is_infinite),
    **dict.fromkeys(
        (math.isfinite, np.isfinite), lambda code, x: boolean(_is_finite(code, as_float(code, x)))
    ),
    **dict.fromkeys((math.hypot, np.hypot), _hypot),
    divmod: lambda code, a, b: tuple_of(binary(code, op, a, b) for op in (ast.FloorDiv, ast.Mod)),
    float: _float,
    int: _int,
    pow: lambda code, base, exp: binary(code, ast.Pow, base, exp),
    round: partial(_rounded, "rint"),
    math.copysign: lambda code, x, y: real(code.intrinsic("copysign", as_float(code, x), as_float(code, y))),
    math.degrees: partial(_scaled, 180 / math.pi),
    math.dist: _dist,
    math.fabs: lambda code, x: real(code.intrinsic("fabs", as_float(code, x))),
    math.gcd: lambda code, a, b: code.invoke(routines.gcd, a, b),
    math.log: _log,
    math.radians: partial(_scaled, math.pi / 180),
    math.sqrt: _sqrt,
    np.clip: lambda code, a, low, high: _numpy_extreme("<", code, _numpy_extreme(">", code, a, low), high),
    np.maximum: partial(_numpy_extreme, ">"),
    np.minimum: partial(_numpy_extreme, "<"),
    np.sign: _sign,
}
"""Each takes the `FunctionCode`, then the call's arguments."""
