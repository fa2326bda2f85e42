"""The built-in and `math` functions that compile."""

import ast
import math
from collections.abc import Callable
from functools import partial
from typing import Any

from cellengine.compiler.codegen.ir import (
    Operand,
)
from cellengine.compiler.systems import arithmetic, containers, kinds, lazy_modules, lengths, operations, text
from cellengine.compiler.systems.arithmetic import ZERO
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.comparison import truth
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.kinds import Value, boolean, real
from cellengine.compiler.systems.lazy_kinds import ArrayLike, LibraryFunction
from cellengine.compiler.systems.maths_calls import transcendental
from cellengine.compiler.systems.registry import SystemIntrinsic, call_checked, lazily
from cellengine.core.schema.color import Color

_OF_ONE_FLOAT = (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "exp", "exp2", "expm1"),
    *("log10", "log1p", "log2", "sin", "sinh", "tan", "tanh"),
)


def _divmod(fields: Fields, a: Value, b: Value) -> Value:
    return kinds.group(
        tuple, [operations.binary(fields.body.context, op, a, b) for op in (ast.FloorDiv, ast.Mod)]
    )


def _call_by_name(name: str, context: Context, *arguments: Value) -> Value:
    return LibraryFunction(name).call(context, Value(kinds.NONE), list(arguments), {})


def _is_numpys(value: Value) -> bool:
    return isinstance(value.kind, ArrayLike) or hasattr(value.kind, "dtype")


def _absolute(fields: Fields, x: Value) -> Value:
    context = fields.body.context
    if _is_numpys(x := fields.body.present(x)):
        return _call_by_name("numpy.absolute", context, x)
    return arithmetic.absolute(fields.body, x)


def _int(fields: Fields, x: Value) -> Value:
    if kinds.is_text(x.kind):
        return text.result_of(fields.body.context, int, kinds.INT, x)
    return arithmetic.rounded(fields.body, x, "trunc")


def _round(fields: Fields, number: Value, ndigits: Value | None = None) -> Value:
    body = fields.body
    if ndigits is None or ndigits.kind == kinds.NONE:
        return arithmetic.rounded(body, number, "rint")
    if isinstance((number := body.present(number)).kind, ArrayLike):
        raise body.hand_back()
    if _is_numpys(number):
        return _call_by_name("numpy.round", body.context, number, ndigits)
    return arithmetic.to_decimals(body, number, body.whole(ndigits))


def _color(fields: Fields, r: Value, g: Value, b: Value, a: Value | None = None) -> Value:
    return kinds.group(Color, [r, g, b, a or kinds.integer(255)])


def _of_one_float(name: str, fields: Fields, x: Value) -> Value:
    return real(transcendental(fields.body, name, fields.body.real(x)))


def _log(fields: Fields, x: Value, base: Value | None = None) -> Value:
    natural = _of_one_float("log", fields, x)
    return (
        arithmetic.binary(fields.body, ast.Div, natural, _of_one_float("log", fields, base))
        if base
        else natural
    )


def _sqrt(body: Body, x: Operand) -> Operand:
    body.require(body.compare(">=", x, ZERO, if_nan=True))
    return body.intrinsic("sqrt", x)


def _copysign(body: Body, x: Operand, sign: Operand) -> Operand:
    body.require(body.same(sign, sign))
    return body.intrinsic("copysign", x, sign)


def _hypot(body: Body, *parts: Operand) -> Operand:
    return lengths.hypot(body, *parts)


def _dist(fields: Fields, p: Value, q: Value) -> Value:
    body = fields.body
    ours, theirs = (list(map(body.real, containers.unrolled(fields, point))) for point in (p, q))
    if len(ours) != len(theirs) or not ours:
        raise body.hand_back()
    return real(_hypot(body, *map(body.subtract, ours, theirs)))


def _on_reals(
    emit: Callable[..., Operand], count: int | None, result: Callable[[Operand], Value] = real
) -> Callable[..., Value]:
    def call(fields: Fields, first: Value, *rest: Value) -> Value:
        if count is not None and 1 + len(rest) != count:
            raise fields.body.hand_back()
        return result(emit(fields.body, *map(fields.body.real, (first, *rest))))

    return call


def _rounding(way: str) -> Callable[..., Value]:
    return lambda fields, x: arithmetic.rounded(fields.body, x, way)


_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    abs: _absolute,
    bool: lambda fields, x: boolean(truth(fields.body, x)),
    divmod: _divmod,
    float: lambda fields, x: _float(fields.body, x),
    int: _int,
    pow: lambda fields, a, b: operations.binary(fields.body.context, ast.Pow, a, b),
    round: _round,
    str: lambda fields, x: text.result_of(fields.body.context, str, kinds.TEXT, x),
    format: lambda fields, *given: text.result_of(fields.body.context, format, kinds.TEXT, *given),
    ord: lambda fields, x: text.result_of(fields.body.context, ord, kinds.INT, x),
    chr: lambda fields, x: text.result_of(fields.body.context, chr, kinds.TEXT, x),
    Color: _color,
    **{getattr(math, name): partial(_of_one_float, name) for name in _OF_ONE_FLOAT},
    math.atan2: _on_reals(lambda body, y, x: transcendental(body, "atan2", y, x), 2),
    math.ceil: _rounding("ceil"),
    math.copysign: _on_reals(_copysign, 2),
    math.degrees: _on_reals(lambda body, x: body.multiply(x, double(180 / math.pi)), 1),
    math.dist: _dist,
    math.fabs: _on_reals(lambda body, x: body.intrinsic("fabs", x), 1),
    math.floor: _rounding("floor"),
    math.fmod: _on_reals(arithmetic.remainder_of, 2),
    math.hypot: _on_reals(_hypot, None),
    math.isfinite: _on_reals(lambda body, x: body.smaller(x, math.inf), 1, boolean),
    math.isinf: _on_reals(lambda body, x: body.same(body.intrinsic("fabs", x), double(math.inf)), 1, boolean),
    math.isnan: _on_reals(lambda body, x: body.compare("!=", x, x), 1, boolean),
    math.log: _log,
    math.pow: _on_reals(arithmetic.power, 2),
    math.radians: _on_reals(lambda body, x: body.multiply(x, double(math.pi / 180)), 1),
    math.sqrt: _on_reals(_sqrt, 1),
    math.trunc: _rounding("trunc"),
}
"""Each takes `Fields`, then the call's arguments."""


def _intrinsic(emit: Callable[..., Value]) -> SystemIntrinsic:
    def call(context: Context, /, *arguments: Value) -> Value:
        return call_checked(emit, context.fields, *arguments)

    return SystemIntrinsic(call)


CALLS: dict[Any, Any] = {twin: _intrinsic(emit) for twin, emit in _FUNCTIONS.items()}


CALLS |= {
    f"{__package__}.random_routines.{name}": SystemIntrinsic(partial(_call_by_name, f"random.{name}"))
    for name in ("below", "random", "whole")
}
CALLS["value collections.deque"] = lazily(lazy_modules.MODULES["tables"], "lift_deque")
CALLS |= {f"module {name}": load for name, load in lazy_modules.MODULES.items()}


def _float(body: Body, value: Value) -> Value:
    if isinstance(value.kind, kinds.Choice) and value.kind.options in (("inf",), ("-inf",), ("nan",)):
        return kinds.constant(float(value.kind.options[0]))
    return real(body.real(value))
