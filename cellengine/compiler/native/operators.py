"""Python's operators on numbers.

Integers are worked on in 64 bits, unsigned if either is a u64. Floats are worked on in 64 bits, unless both
are f32, or one is and the other is an integer of at most 16 bits.
"""

import ast
import math
import operator
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.native import routines
from cellengine.compiler.native.code import FunctionCode, number_of
from cellengine.compiler.native.conversions import as_int, cast, truth
from cellengine.compiler.native.records import own_operator, right_decides
from cellengine.compiler.native.types import (
    BOOL,
    FLOAT,
    INT,
    UINT,
    NotCompilable,
    NumberType,
    StaticType,
    TupleType,
    Typed,
    boolean,
    integer,
    known_number,
    literal,
    tuple_of,
    wider,
)

_IN_PYTHON: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.BitXor: operator.xor,
}
_PLAIN: dict[type, Callable[..., Operand]] = {
    ast.Add: FunctionCode.add,
    ast.Sub: FunctionCode.subtract,
    ast.Mult: FunctionCode.multiply,
}
_BITWISE = {
    ast.BitAnd: FunctionCode.bit_and,
    ast.BitOr: FunctionCode.bit_or,
    ast.BitXor: FunctionCode.bit_xor,
}
_COMPARISONS = {"==": "eq eq", "!=": "ne ne", "<": "lt gt", "<=": "le ge", ">": "gt lt", ">=": "ge le"}
"""The names of the left operand's method and of the right one's."""
_OVERFLOW = (
    "an integer needs more than 64 bits. Use a float, or make it wrap: "
    "convert an operand with u64(), or mask the result in the same expression, as in a * b & 0xFFFFFFFF."
)
_LONGEST_FOLDED = 1100
"""The greatest exponent or shift that is worked out when compiling."""


def python_number(value: float) -> Typed:
    """An int that an i64 cannot hold stays a Python object, so that `2**64 - 1` can be worked out."""
    if isinstance(value, float | bool):
        return literal(FLOAT if isinstance(value, float) else BOOL, value)
    return literal(INT, value) if -(2**63) <= value < 2**63 else Typed(StaticType(int(value)))


def settled(value: Typed) -> Typed:
    """The same, but a constant that only a u64 holds becomes one."""
    if (
        isinstance(value.type, StaticType)
        and isinstance(value.type.value, int)
        and 0 <= value.type.value < 2**64
    ):
        return literal(UINT, value.type.value)
    return value


def _folded(op: type[ast.operator], left: Typed, right: Typed) -> Typed | None:
    a, b = known_number(left), known_number(right)
    if (
        a is None
        or b is None
        or any(each.parts and each.type not in (BOOL, INT, FLOAT) for each in (left, right))
    ):
        return None
    if op in (ast.Pow, ast.LShift) and abs(b) > _LONGEST_FOLDED:
        return None
    # Python's powers differ between platforms, except where they are exact.
    if op is ast.Pow and not ((isinstance(a + b, int) and b >= 0) or (a == 2 and isinstance(b, int))):
        return None
    with suppress(ArithmeticError, TypeError, ValueError):
        return python_number(_IN_PYTHON[op](a, b))
    return None


def method_name(op: type[ast.operator]) -> str:
    """Of the special method, without its underscores."""
    return _IN_PYTHON.get(op, operator.matmul).__name__.rstrip("_")


def require_fit(code: FunctionCode, fits: Operand, deferred: list[Operand] | None = None) -> None:
    if deferred is None:
        code.require(fits, OverflowError, _OVERFLOW)
    else:
        deferred.append(fits)


def binary(
    code: FunctionCode,
    op: type[ast.operator],
    left: Typed,
    right: Typed,
    deferred: list[Operand] | None = None,
) -> Typed:
    """With `deferred`, `+`, `-`, `*` and `<<` wrap, and add to it whether the result fitted."""
    if op not in _IN_PYTHON:
        raise NotCompilable("the operator @ cannot be compiled", "Write the products out in a loop.")
    if folded := _folded(op, left, right):
        return folded
    left, right = settled(code.present(left)), settled(code.present(right))
    name = method_name(op)
    if own := own_operator(code, name, left, right) or own_operator(code, f"r{name}", right, left):
        return own
    if op is ast.Add and isinstance(left.type, TupleType) and isinstance(right.type, TupleType):
        return tuple_of([*left.items(), *right.items()])
    type = wider(number_of(left), number_of(right))
    if op in _BITWISE or op in (ast.LShift, ast.RShift):
        if type.kind == "f":
            raise NotCompilable("a float is used with a bit operator", "Convert it with int().")
        if op not in _BITWISE:
            return _shift(code, op, left, right, deferred)
        a, b = (cast(code, each, type, wraps=True).operand for each in (left, right))
        return Typed(type, (_BITWISE[op](code, a, b),))
    if op is ast.Pow:
        return _power(code, left, right, type)
    if type.kind == "f" or op is ast.Div:
        return _on_floats(code, op, left, right, type if type.kind == "f" else FLOAT)
    type = UINT if type == UINT else INT
    a, b = (cast(code, each, type, wraps=op in _PLAIN).operand for each in (left, right))
    if op not in _PLAIN:
        return Typed(type, (_divide(code, op, a, b, signed=type == INT),))
    plain = _PLAIN[op]
    narrow = max(number_of(left).bits, number_of(right).bits) < 32
    if not code.like_python or type == UINT or narrow:
        return Typed(type, (plain(code, a, b),))
    result, overflowed = code.overflowing(name, a, b)
    require_fit(code, code.invert(overflowed), deferred)
    return integer(result)


def signed_if_small(op: type[ast.operator], left: Typed, right: Typed, result: Typed) -> Typed:
    """A u64 that an ordinary int has cut down becomes one too, so that `h % 3 - 1` can be negative."""
    small = (
        (op is ast.Mod and settled(right).type != UINT)
        or (op is ast.RShift and (known_number(right) or 0) > 0)
        or (op is ast.BitAnd and any(each.type == INT and _is_natural(each) for each in (left, right)))
    )
    return integer(result.operand) if small and result.type == UINT else result


def _is_natural(value: Typed) -> bool:
    return (known := known_number(value)) is not None and known >= 0


def _divide(code: FunctionCode, op: type[ast.operator], a: Operand, b: Operand, *, signed: bool) -> Operand:
    """`//` or `%`, which round down."""
    code.require(code.compare("!=", b, word(0)), ZeroDivisionError, "integer division or modulo by zero")
    if (known := b.constant) is not None and known > 0 and known.bit_count() == 1:
        if op is ast.Mod:
            return code.bit_and(a, word(known - 1))
        return code.shift_right(a, word(known.bit_length() - 1), signed=signed)
    if not signed:
        return (code.remainder if op is ast.Mod else code.divide)(a, b, signed=False)
    # The processor traps on the lowest number over -1.
    traps = code.both(code.compare("==", b, word(-1)), code.compare("==", a, word(-(2**63))))
    if op is ast.FloorDiv and code.like_python:
        require_fit(code, code.invert(traps))
    else:
        b = code.select(traps, word(1), b)
    remainder = code.remainder(a, b)
    opposed = code.compare("<", code.bit_xor(remainder, b), word(0))
    adjust = code.bit_and(code.compare("!=", remainder, word(0)), opposed)
    if op is ast.Mod:
        return code.add(remainder, code.select(adjust, b, word(0)))
    return code.subtract(code.divide(a, b), code.convert(adjust, ir.I64, signed=False))


def _shift(
    code: FunctionCode, op: type[ast.operator], left: Typed, right: Typed, deferred: list[Operand] | None
) -> Typed:
    type = UINT if left.type == UINT else INT
    a, count, signed = cast(code, left, type).operand, as_int(code, right, "a shift"), type == INT
    if code.like_python:
        code.require(code.compare(">=", count, word(0)), ValueError, "negative shift count")
        short = code.compare("<", count, word(64))
        count = code.select(short, count, word(63))
    else:
        short, count = ir.TRUE, code.bit_and(count, word(63))
    if op is ast.RShift:
        result = code.shift_right(a, count, signed=signed)
        return Typed(type, (result if signed else code.select(short, result, word(0)),))
    result = code.select(short, code.shift_left(a, count), word(0))
    if code.like_python and signed:
        require_fit(code, code.compare("==", code.shift_right(result, count), a), deferred)
    return Typed(type, (result,))


def _on_floats(
    code: FunctionCode, op: type[ast.operator], left: Typed, right: Typed, type: NumberType
) -> Typed:
    left, right = cast(code, left, type), cast(code, right, type)
    a, b = left.operand, right.operand
    if op in _PLAIN:
        return Typed(type, (_PLAIN[op](code, a, b),))
    if code.like_python:
        code.require(code.compare("!=", b, ir.constant(b.type, 0)), ZeroDivisionError, "division by zero")
    if op is ast.Div:
        return Typed(type, (code.divide(a, b),))
    return cast(code, code.invoke(routines.float_divmod, left, right).items()[op is ast.Mod], type)


def _power(code: FunctionCode, base: Typed, exponent: Typed, type: NumberType) -> Typed:
    known = known_number(exponent)
    if known == 2:
        base = cast(code, base, type) if isinstance(known, float) else base
        return binary(code, ast.Mult, base, base)
    if type.kind != "f" and (known is None or known >= 0):
        return code.invoke(
            routines.integer_power, cast(code, base, UINT if base.type == UINT else INT), exponent
        )
    if code.like_python:
        zero = literal(FLOAT, 0)
        pole = code.both(compare(code, "==", base, zero), compare(code, "<", exponent, zero))
        code.require(code.invert(pole), ZeroDivisionError, "zero cannot be raised to a negative power")
    return cast(code, code.invoke(math.pow, base, exponent), type if type.kind == "f" else FLOAT)


def unary(code: FunctionCode, op: type[ast.unaryop], value: Typed) -> Typed:
    """`-`, `+` or `~`. As in numpy, `~` of a bool is its opposite."""
    if op is ast.USub and isinstance(value.type, StaticType) and isinstance(value.type.value, int):
        return python_number(-value.type.value)
    value = settled(code.present(value))
    if own := own_operator(code, {ast.USub: "neg", ast.UAdd: "pos"}.get(op, "invert"), value):
        return own
    type = number_of(value)
    if type.kind == "f":
        if op is ast.Invert:
            raise NotCompilable("a float is used with a bit operator", "Convert it with int().")
        return Typed(type, (code.negate(value.operand),)) if op is ast.USub else value
    if op is ast.Invert and type == BOOL:
        return boolean(code.invert(value.operand))
    value = cast(code, value, UINT if type == UINT else INT)
    if op is ast.Invert:
        return Typed(value.type, (code.invert(value.operand),))
    return binary(code, ast.Sub, literal(INT, 0), value) if op is ast.USub else value


def compare(code: FunctionCode, test: str, left: Typed, right: Typed) -> Operand:
    """One of Python's six comparisons, of two numbers or two tuples."""
    left, right = code.present(left), code.present(right)
    name, reflected = _COMPARISONS[test].split()
    own = own_operator(code, reflected, right, left) if right_decides(left, right) else None
    if own := own or own_operator(code, name, left, right):
        return truth(code, own)
    if isinstance(left.type, TupleType) and isinstance(right.type, TupleType):
        result = code.compare(test, word(len(left.type.items)), word(len(right.type.items)))
        for ours, theirs in reversed(list(zip(left.items(), right.items(), strict=False))):
            result = code.select(compare(code, "==", ours, theirs), result, compare(code, test, ours, theirs))
        return result
    types = number_of(left), number_of(right)
    type = wider(*types)
    a, b = (cast(code, each, type, wraps=True).operand for each in (left, right))
    result = code.compare(test, a, b, signed=type.kind == "i")
    if type == UINT:
        for each, operand, order in zip(types, (a, b), ((0, 1), (1, 0)), strict=True):
            if each.kind == "i":  # A negative number is below every u64.
                negative = code.compare("<", operand, word(0))
                result = code.select(negative, code.compare(test, *map(word, order)), result)
    return result
