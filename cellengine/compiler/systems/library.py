"""The built-in and `math` functions that compile."""

import ast
import math
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from cellengine.compiler.codegen.ir import (
    Operand,
)
from cellengine.compiler.systems import arithmetic, containers, kinds
from cellengine.compiler.systems.arithmetic import ZERO
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.comparison import order, truth
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import Fields
from cellengine.compiler.systems.kinds import Value, boolean, real
from cellengine.compiler.systems.maths_calls import transcendental
from cellengine.compiler.systems.registry import SystemIntrinsic, call_checked
from cellengine.core.schema.color import Color

_OF_ONE_FLOAT = (
    *("acos", "acosh", "asin", "asinh", "atan", "atanh", "cbrt", "cos", "cosh", "exp", "exp2", "expm1"),
    *("log10", "log1p", "log2", "sin", "sinh", "tan", "tanh"),
)


def _extreme(op: type[ast.cmpop], fields: Fields, first: Value, *rest: Value) -> Value:
    body = fields.body
    best, *others = (first, *rest) if rest else containers.unrolled(fields, first) or [Value(kinds.UNBOUND)]
    best = body.number(best)
    for other in map(body.number, others):
        better, kind = order(body, op, other, best), kinds.unite(best.kind, other.kind)
        pairs = zip(body.widen(other, kind).parts, body.widen(best, kind).parts, strict=True)
        best = Value(kind, tuple(body.select(better, *pair) for pair in pairs))
    return best


def _sum(fields: Fields, items: Value) -> Value:
    numbers = list(map(fields.body.number, containers.unrolled(fields, items)))
    if any(number.kind != kinds.INT for number in numbers):
        raise Unsupported(
            "sum() of floats rounds differently from one Python to the next, but a loop would compile"
        )
    return reduce(partial(arithmetic.binary, fields.body, ast.Add), numbers, kinds.integer(0))


def _length(fields: Fields, value: Value) -> Value:
    kind = value.kind
    if isinstance(kind, kinds.NumpyArray):
        return kinds.integer(value.parts[2])
    return kinds.integer(
        len(kind.items) if isinstance(kind, kinds.Group) else containers.walk(fields, value).length
    )


def _divmod(fields: Fields, a: Value, b: Value) -> Value:
    return kinds.group(tuple, [arithmetic.binary(fields.body, op, a, b) for op in (ast.FloorDiv, ast.Mod)])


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
    return transcendental(body, "hypot", *parts)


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


def _truths(fields: Fields, items: Value) -> list[Operand]:
    return [truth(fields.body, item) for item in containers.unrolled(fields, items)]


_FUNCTIONS: dict[Any, Callable[..., Value]] = {
    abs: lambda fields, x: arithmetic.absolute(fields.body, x),
    all: lambda fields, items: boolean(fields.body.both(*_truths(fields, items))),
    any: lambda fields, items: boolean(fields.body.either(*_truths(fields, items))),
    bool: lambda fields, x: boolean(truth(fields.body, x)),
    divmod: _divmod,
    float: lambda fields, x: _float(fields.body, x),
    int: _rounding("trunc"),
    len: _length,
    max: partial(_extreme, ast.Gt),
    min: partial(_extreme, ast.Lt),
    pow: lambda fields, a, b: arithmetic.binary(fields.body, ast.Pow, a, b),
    round: _rounding("rint"),
    sum: _sum,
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
CALLS[dict] = SystemIntrinsic(lambda _, /, **items: kinds.group(dict, list(items.values()), tuple(items)))


def _list_fields() -> Any:
    from cellengine.compiler.systems import list_fields

    return list_fields


CALLS["module list fields"] = _list_fields


def _float(body: Body, value: Value) -> Value:
    if isinstance(value.kind, kinds.Choice) and value.kind.options in (("inf",), ("-inf",), ("nan",)):
        return kinds.constant(float(value.kind.options[0]))
    return real(body.real(value))
