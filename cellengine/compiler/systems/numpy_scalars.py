"""numpy's scalars, and its functions of single numbers, with the types and the results that numpy gives.

Where numpy would raise, warn or wrap around, the entity is handed back. A scalar is held as the Python number
that equals it, so an f32 is an F64. Rounding the F64 result of +, -, *, / or sqrt gives the f32 one exactly.
"""

import ast
import math
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import F32, F64, FALSE, I64, TRUE, MachineType, Operand, word
from cellengine.compiler.systems import arithmetic, comparison, kinds
from cellengine.compiler.systems.arithmetic import ONE, ZERO
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.code import double
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import BOOL, FLOAT, INT, MIXED, AnyContext, Keyed, Kind, Value
from cellengine.compiler.systems.lazy_kinds import LibraryFunction, module
from cellengine.compiler.systems.maths_calls import transcendental

Dtype = np.dtype[Any]
UFUNCS: dict[type, np.ufunc] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.remainder,
    ast.Pow: np.power,
    ast.LShift: np.left_shift,
    ast.RShift: np.right_shift,
    ast.BitAnd: np.bitwise_and,
    ast.BitOr: np.bitwise_or,
    ast.BitXor: np.bitwise_xor,
    ast.USub: np.negative,
    ast.UAdd: np.positive,
    ast.Invert: np.invert,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
}
_OPERATORS = {ufunc: op for op, ufunc in UFUNCS.items()}
_TESTS = {
    "less": "<",
    "less_equal": "<=",
    "greater": ">",
    "greater_equal": ">=",
    "equal": "==",
    "not_equal": "!=",
}
_STRONG: dict[Kind, Dtype] = {BOOL: np.dtype(bool), INT: np.dtype(np.int64), FLOAT: np.dtype(np.float64)}
TRANSCENDENTAL = frozenset(
    {"hypot", "arctan2", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"}
    | {f"{arc}{name}{h}" for arc in ("", "arc") for name in ("sin", "cos", "tan") for h in ("", "h")}
)
_WARNS = "numpy would warn, wrap around or raise"


class NumpyScalar(Keyed):
    """`plain` is the kind of the Python number that equals it."""

    is_boxed = True

    def __init__(self, dtype: Dtype) -> None:
        if dtype.kind not in "biuf" or (dtype.kind == "f" and dtype.itemsize not in (4, 8)):
            raise Unsupported(f"numpy's {dtype} cannot be compiled")
        self.dtype = dtype
        self.python_type, self.plain = dtype.type, {"b": BOOL, "f": FLOAT}.get(dtype.kind, INT)

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return self.plain.layout

    @property
    def noun(self) -> str:
        return f"a numpy {self.dtype}"

    def number(self, context: AnyContext, value: Value) -> Value:
        return Value(self.plain, value.parts)

    def truth(self, context: AnyContext, value: Value) -> Operand:
        return comparison.truth(context.body, Value(self.plain, value.parts))

    def attribute(self, context: AnyContext, value: Value, name: str) -> Value | None:
        known = name in ("item", "astype", "round", "clip")
        return Value(LibraryFunction(f"numpy.{name}", self), value.parts) if known else None

    def unary(self, context: AnyContext, op: type[ast.unaryop], value: Value) -> Value:
        return apply(context.body, UFUNCS[op], value)

    def binary(self, context: AnyContext, op: Any, left: Value, right: Value) -> Any:
        if op is ast.Is or kinds.NONE in (left.kind, right.kind):
            return None
        return module(context, "numpy").operate(context, op, left, right)

    compare = binary


def is_scalar(kind: Kind) -> bool:
    return kind in kinds.NUMBERS or isinstance(kind, NumpyScalar)


def plain(value: Value) -> Value:
    return Value(value.kind.plain, value.parts) if isinstance(value.kind, NumpyScalar) else value


def dtype_of(kind: Kind) -> Dtype:
    """That of an array of such numbers."""
    found = kind.dtype if isinstance(kind, NumpyScalar) else _STRONG.get(kind)
    if found is None:
        raise Unsupported(f"{kind.noun} is used as one of numpy's numbers")
    return found


def promoted(*given: Kind) -> Dtype:
    """The type in which numpy combines these. Python's ints and floats adapt to its own numbers."""
    return np.result_type(*(0 if each == INT else 0.0 if each == FLOAT else dtype_of(each) for each in given))


def _single(body: Body, number: Operand) -> Operand:
    return body.convert(body.convert(number, F32), F64)


def cast(body: Body, value: Value, dtype: Dtype) -> Value:
    """The number as numpy converts it."""
    kind = NumpyScalar(dtype)
    if value.kind == kind:
        return value
    if dtype.kind == "b":
        return Value(kind, (comparison.truth(body, body.number(value)),))
    if dtype.kind != "f":
        whole, limits = arithmetic.rounded(body, value, "trunc").operand, np.iinfo(dtype)
        if limits.min > -(2**63):
            body.require(body.between(limits.min, whole, limits.max), cause=_WARNS)
            if whole is not value.operand:  # Other paths may use that one, and have made no such test.
                body.sizes[whole] = min(body.size(whole), max(limits.max, -limits.min))
        return Value(kind, (whole,))
    if dtype.itemsize == 8:
        return Value(kind, (body.real(value),))
    rounded = _single(body, exact := body.exact(value))
    body.require(body.same(body.smaller(rounded, math.inf), body.smaller(exact, math.inf)), cause=_WARNS)
    return Value(kind, (rounded,))


def apply(body: Body, ufunc: np.ufunc, *values: Value) -> Value:
    """One of numpy's functions of one or two numbers."""
    given = [value.kind for value in values]
    if MIXED in given:
        at = given.index(MIXED)
        number, is_whole = values[at].parts

        def with_one(value: Value) -> Value:
            return apply(body, ufunc, *values[:at], value, *values[at + 1 :])

        if any(each == FLOAT or (isinstance(each, NumpyScalar) and each.plain == FLOAT) for each in given):
            return with_one(kinds.real(number))
        return body.fork(
            is_whole,
            lambda: with_one(kinds.integer(body.convert(number, I64))),
            lambda: with_one(kinds.real(number)),
        )
    name, types = ufunc.__name__, list(map(dtype_of, given))
    if name.startswith("logical_"):
        types = [np.dtype(bool)] * (len(values) + 1)
    elif name in _TESTS and all(each.kind != "f" for each in types):
        return Value(NumpyScalar(np.dtype(bool)), (body.compare(_TESTS[name], *map(body.whole, values)),))
    else:
        weak = {INT: int, FLOAT: float} if any(isinstance(each, NumpyScalar) for each in given) else {}
        try:
            types = list(ufunc.resolve_dtypes((*map(weak.get, given, types), None)))  # type: ignore[arg-type]
        except TypeError:
            raise body.hand_back(_WARNS) from None
    if ufunc.nout > 1 or (ufunc is np.power and dtype_of(given[0]).kind == "b"):
        raise Unsupported(f"numpy.{name} cannot be compiled")
    numbers = [plain(cast(body, value, dtype)) for value, dtype in zip(values, types, strict=False)]
    emit: Any = {"b": _on_bools, "f": _on_floats}.get(types[0].kind, _on_ints)
    result = emit(body, ufunc, types[0], *numbers)
    if result is None:
        raise Unsupported(f"numpy.{name} of {types[0]} cannot be compiled")
    if result.kind == FLOAT:
        return _checked_float(body, result.operand, types[-1], [number.operand for number in numbers])
    return cast(body, result, types[-1])


def _checked_float(body: Body, number: Operand, dtype: Dtype, inputs: list[Operand]) -> Value:
    """numpy warns of a NaN or an infinity that was not in the inputs."""
    number = _single(body, number) if dtype.itemsize == 4 else number
    with body.when(body.invert(body.smaller(number, math.inf)), likely=False):
        body.go_alone()
        finite = body.both(*(body.smaller(each, math.inf) for each in inputs))
        body.require(body.both(body.invert(finite), body.same(number, number)), cause=_WARNS)
    return Value(NumpyScalar(dtype), (number,))


def _on_bools(body: Body, ufunc: np.ufunc, dtype: Dtype, a: Value, b: Value | None = None) -> Value | None:
    name = ufunc.__name__
    if b is None:
        inverted = name in ("invert", "logical_not")
        return kinds.boolean(body.invert(a.operand)) if inverted else a if name == "absolute" else None
    for emit, names in (
        (body.bit_or, ("add", "maximum", "bitwise_or", "logical_or")),
        (body.bit_and, ("multiply", "minimum", "bitwise_and", "logical_and")),
        (body.bit_xor, ("bitwise_xor", "logical_xor")),
    ):
        if name in names:
            return kinds.boolean(emit(a.operand, b.operand))
    return None


def _on_ints(body: Body, ufunc: np.ufunc, dtype: Dtype, a: Value, b: Value | None = None) -> Value | None:
    name, x = ufunc.__name__, a.operand
    if b is None:
        if name == "invert" and dtype.kind == "u":
            top = kinds.constant(int(np.iinfo(dtype).max))
            return arithmetic.binary(body, ast.Sub, top, a)
        simple: dict[str, Callable[[], Value]] = {
            **dict.fromkeys(("positive", "floor", "ceil", "trunc"), lambda: a),
            **dict.fromkeys(("isnan", "isinf"), partial(kinds.boolean, FALSE)),
            "isfinite": partial(kinds.boolean, TRUE),
            "absolute": partial(arithmetic.absolute, body, a),
            "invert": lambda: kinds.integer(body.invert(x)),
            "negative": partial(arithmetic.negative, body, a),
            "sign": lambda: kinds.integer(
                body.intrinsic("smax", body.intrinsic("smin", x, word(1)), word(-1))
            ),
            "square": partial(arithmetic.binary, body, ast.Mult, a, a),
        }
        return simple[name]() if name in simple else None
    if name in ("minimum", "maximum"):
        return kinds.integer(body.intrinsic(f"s{name[:3]}", x, b.operand))
    if name == "power":
        return kinds.integer(body.whole(arithmetic.binary(body, ast.Pow, a, b)))
    if name.endswith("shift"):
        body.require(body.between(0, b.operand, 8 * dtype.itemsize - 1), cause=_WARNS)
    return arithmetic.binary(body, _OPERATORS[ufunc], a, b) if ufunc in _OPERATORS else None


def _on_floats(body: Body, ufunc: np.ufunc, dtype: Dtype, *numbers: Value) -> Value | None:
    name, operands = ufunc.__name__, [number.operand for number in numbers]
    x, y = operands[0], operands[-1]
    if name in _TESTS:
        return kinds.boolean(body.compare(_TESTS[name], x, y))
    if name in TRANSCENDENTAL:
        return kinds.real(transcendental(body, name.replace("arc", "a"), *operands))
    if name == "floor_divide" and dtype.itemsize == 4:  # Beyond this, its steps round in f32.
        body.require(body.smaller(body.divide(x, y), 2.0**20), cause=_WARNS)
    if len(numbers) == 2 and ufunc in _OPERATORS:
        return arithmetic.binary(body, _OPERATORS[ufunc], *numbers)
    if name in ("minimum", "maximum", "copysign"):
        body.require(body.both(body.same(x, x), body.same(y, y)), cause="a number is NaN")
    if name in ("minimum", "maximum"):
        alike = body.same(body.reinterpret(x, I64), body.reinterpret(y, I64))
        body.require(body.either(alike, body.compare("!=", x, y)), cause="0.0 is compared with -0.0")
        return kinds.real(body.select(body.compare("<" if name == "minimum" else ">", x, y), x, y))
    if name in ("deg2rad", "radians", "rad2deg", "degrees"):
        return kinds.real(body.multiply(x, double(float(ufunc(dtype.type(1))))))
    if name in ("absolute", "fabs", "sqrt", "floor", "ceil", "trunc", "rint", "copysign"):
        return kinds.real(body.intrinsic("fabs" if name == "absolute" else name, *operands))
    with suppress(KeyError):
        emit: Callable[[], Operand] = {
            "fmod": lambda: arithmetic.remainder_of(body, x, y),
            "isfinite": lambda: body.smaller(x, math.inf),
            "isinf": lambda: body.same(body.intrinsic("fabs", x), double(math.inf)),
            "isnan": lambda: body.compare("!=", x, x),
            "negative": lambda: body.negate(x),
            "positive": lambda: x,
            "sign": lambda: _sign(body, x),
            "square": lambda: body.multiply(x, x),
        }[name]
        return (kinds.boolean if name.startswith("is") else kinds.real)(emit())
    return None


def _sign(body: Body, x: Operand) -> Operand:
    body.require(body.same(x, x), cause="a number is NaN")
    return body.select(body.same(x, ZERO), ZERO, body.intrinsic("copysign", ONE, x))


def clip(body: Body, value: Value, low: Value, high: Value) -> Value:
    """Either bound may be None."""
    given = [value, *(each for each in (low, high) if each.kind != kinds.NONE)]
    dtype = promoted(NumpyScalar(dtype_of(value.kind)), *(each.kind for each in given[1:]))
    value = cast(body, value, dtype)
    for ufunc, bound in ((np.maximum, low), (np.minimum, high)):
        value = value if bound.kind == kinds.NONE else apply(body, ufunc, value, cast(body, bound, dtype))
    return value


def around(body: Body, value: Value, decimals: int) -> Value:
    """numpy's `round`, which scales by a power of ten, unlike Python's."""
    value = cast(body, value, dtype_of(value.kind))
    if not 0 <= decimals <= 9 or plain(value).kind == BOOL:
        raise Unsupported("numpy rounds to 0 to 9 decimals in compiled code")
    if plain(value).kind == INT:
        return value
    scale = kinds.constant(10.0**decimals)
    return apply(body, np.divide, apply(body, np.rint, apply(body, np.multiply, value, scale)), scale)
