"""Changes a value's type, and joins the values that different paths have."""

from collections.abc import Iterable, Sequence
from functools import reduce
from typing import NamedTuple

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import BasicBlock, Operand, word
from cellengine.compiler.native.code import FunctionCode, number_of
from cellengine.compiler.native.records import own_method, own_operator
from cellengine.compiler.native.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    UNBOUND,
    ArrayType,
    MaybeType,
    NativeType,
    NotCompilable,
    NumberType,
    StaticType,
    TupleType,
    Typed,
    boolean,
    tuple_of,
    unify,
)

RESULT = "the result"
"""The name under which paths hold a value that is in no variable."""


def truth(code: FunctionCode, value: Typed) -> Operand:
    type = value.type
    if isinstance(type, NumberType):
        return (
            value.operand
            if type == BOOL
            else code.compare("!=", value.operand, ir.constant(type.layout[0], 0))
        )
    if isinstance(type, MaybeType):
        inner = Typed(type.inner, value.parts[1:])
        if own_method(code, inner, "__bool__"):
            raise NotCompilable(f"{type} is used as a condition", "Use `is None`, or test one of its fields.")
        return code.both(value.parts[0], truth(code, inner))
    if own := own_operator(code, "bool", value):
        return truth(code, own)
    if isinstance(type, TupleType):
        return ir.constant(ir.I1, bool(type.items))
    if isinstance(type, StaticType) and (type == NONE or isinstance(type.value, str)):
        return ir.constant(ir.I1, bool(type.value))
    raise NotCompilable(f"{type} is used as a condition", "Test its len(), or one of its elements.")


def cast(code: FunctionCode, value: Typed, to: NumberType, *, wraps: bool = False) -> Typed:
    """The number in another type. An integer that does not fit is an error, unless it `wraps`."""
    if value.type == to:
        return value
    value = code.present(value)
    source, operand = number_of(value), value.operand
    if to == BOOL:
        return boolean(truth(code, value))
    if to.kind == "f":
        return Typed(to, (code.convert(operand, to.layout[0], signed=source.kind == "i"),))
    low, high = to.bounds
    if source.kind == "f":
        if code.checks_indexes:
            wide = code.convert(operand, ir.F64)
            above = code.compare(">=" if to == INT else ">", wide, ir.constant(ir.F64, low - 1))
            fits = code.both(above, code.compare("<", wide, ir.constant(ir.F64, high + 1)))
            onward, code.block = code.branch(fits, likely=True)
            code.require(code.compare("==", wide, wide), ValueError, "cannot convert float NaN to integer")
            code.fail(OverflowError, value, f" does not fit in {to}")
            code.block = onward
        return Typed(to, (code.convert(operand, to.layout[0], signed=to.kind == "i"),))
    signed = source.kind == "i"
    if code.like_python and not wraps:
        least, most = source.bounds
        tests = [(">=", low)] * (least < low) + [("<=", high)] * (most > high)
        inside = (
            code.compare(test, operand, ir.constant(operand.type, at), signed=signed) for test, at in tests
        )
        code.require(code.both(*inside), OverflowError, value, f" does not fit in {to}")
    return Typed(to, (code.convert(operand, to.layout[0], signed=signed),))


def as_int(code: FunctionCode, value: Typed, use: str) -> Operand:
    """An I64, for something that Python takes no float for."""
    value = code.present(value)
    if not isinstance(value.type, NumberType) or value.type.kind == "f":
        fix = "Use // to divide, or int() to convert." if isinstance(value.type, NumberType) else ""
        raise NotCompilable(f"{use} must be an integer, not {value.type}", fix)
    return cast(code, value, INT).operand


def as_float(code: FunctionCode, value: Typed) -> Operand:
    return cast(code, value, FLOAT).operand


def strides_of(code: FunctionCode, array: Typed) -> list[Operand]:
    """In bytes."""
    type = array.type
    assert isinstance(type, ArrayType)
    if not type.contiguous:
        return list(array.parts[2 + type.ndim :])
    strides = [word(type.element.dtype.itemsize)]
    for length in reversed(array.parts[3:]):
        strides.insert(0, code.multiply(length, strides[0], fits=True))
    return strides


def convert(code: FunctionCode, value: Typed, to: NativeType) -> Typed:
    """The value as a type that `unify` or `conform` has chosen for it."""
    type = value.type
    if type == to:
        return value
    if isinstance(to, MaybeType):
        if type == to.missing:
            return Typed(to, tuple(ir.constant(part, 0) for part in to.layout))
        if isinstance(type, MaybeType) and type.missing == to.missing:
            return Typed(
                to, (value.parts[0], *convert(code, Typed(type.inner, value.parts[1:]), to.inner).parts)
            )
        return Typed(to, (ir.TRUE, *convert(code, value, to.inner).parts))
    if isinstance(type, MaybeType):
        return convert(code, code.present(value), to)
    if isinstance(to, NumberType):
        return cast(code, value, to)
    if isinstance(to, TupleType):
        pairs = zip(value.items(), to.items, strict=True)
        return tuple_of((convert(code, item, wanted) for item, wanted in pairs), to.record)
    assert isinstance(to, ArrayType) and not to.contiguous
    return Typed(to, (*value.parts, *strides_of(code, value)))


def common_type(name: str, types: Iterable[NativeType]) -> NativeType:
    try:
        return reduce(unify, types)
    except NotCompilable as clash:
        raise NotCompilable(f"{name} is {clash.cause}", clash.fix) from None


class FlowPath(NamedTuple):
    """An unfinished block, and the variables at its end."""

    block: BasicBlock
    variables: dict[str, Typed]

    def get(self, name: str) -> Typed:
        return self.variables.get(name) or Typed(UNBOUND)


def merge(code: FunctionCode, paths: Sequence[FlowPath], names: Iterable[str]) -> dict[str, Typed]:
    """Go on from wherever one of the paths ends. Returns these variables as they are there."""
    merged: dict[str, Typed] = {}
    types: dict[str, NativeType] = {}
    for name in sorted(names):
        first, *others = (path.get(name) for path in paths)
        if all(other.type == first.type and other.parts == first.parts for other in others):
            merged[name] = first
        else:
            types[name] = common_type(name, (each.type for each in (first, *others)))
    ends, values = [], []
    for path in paths:
        code.block = path.block
        values.append({name: convert(code, path.get(name), type) for name, type in types.items()})
        ends.append(code.block)
    code.gather(ends)
    for name, type in types.items():
        choices = zip(*(each[name].parts for each in values), strict=True)
        merged[name] = Typed(type, tuple(_phi(code, ends, parts) for parts in choices))
    return merged


def _phi(code: FunctionCode, blocks: list[BasicBlock], parts: tuple[Operand, ...]) -> Operand:
    if all(part is parts[0] for part in parts):
        return parts[0]
    return code.phi(parts[0].type, list(zip(blocks, parts, strict=True)))


def choose(code: FunctionCode, condition: Operand, yes: Typed, no: Typed) -> Typed:
    """One of two values that both exist already."""
    type = common_type(RESULT, (yes.type, no.type))
    pairs = zip(convert(code, yes, type).parts, convert(code, no, type).parts, strict=True)
    return Typed(type, tuple(code.select(condition, a, b) for a, b in pairs))
