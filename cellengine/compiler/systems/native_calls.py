"""Calls a native function from a system, with the arguments and the result that a call from Python has."""

import math
import operator
from collections.abc import Callable
from functools import partial
from typing import Any

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import F64, I64, Operand, word
from cellengine.compiler.native import arrays, conversions, types
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.frame import IN_BLOCK, READ_ONLY
from cellengine.compiler.native.hints import conform, exact_type, hints_of
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import (
    ArrayType,
    MaybeType,
    NativeType,
    NotCompilable,
    NumberType,
    TupleType,
    Typed,
)
from cellengine.compiler.systems import kinds, undo
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import Fields, from_native_number
from cellengine.compiler.systems.kinds import ArrayField, Group, Maybe, NumpyArray, Outside, Value
from cellengine.compiler.systems.layout import FrameWord
from cellengine.compiler.systems.lazy_kinds import Array, ArrayLike, module
from cellengine.compiler.systems.outside_containers import is_plain_record
from cellengine.core.schema.field import F32_LIMIT, FLOAT_TYPES, Field

MAX_AMBIGUOUS = 5
"""A call is compiled twice for each argument that may have either of two types, so there can be only few."""
_NUMBERS = {kinds.BOOL: types.BOOL, kinds.INT: types.INT, kinds.FLOAT: types.FLOAT}


def call_native(
    context: Context, source: Outside, arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    """`source` gives a `NativeDefinition`, or an `Intrinsic` of the native compiler."""
    body, callee = context.body, context.inputs.peek(source)
    given: dict[Any, Value] = dict(enumerate(arguments)) | keywords
    hints = {}
    if isinstance(callee, NativeDefinition):
        function = source.part("function", source.label, operator.attrgetter("function"))
        given = dict(context.inputs.bind(body, function, arguments, keywords))
        with body.native():
            hints = hints_of(callee.function)
    body.go_alone()
    body.native_facts.reads.include(callee)
    body.native_facts.before_write = partial(_before_write, body)
    with body.native():
        wanted = [exact_type(hints.get(name, Any)) for name in given]
    values = kinds.group(tuple, list(map(partial(_narrowed, body), given.values(), wanted)))
    if (ambiguous := _ambiguities(values.kind)) > MAX_AMBIGUOUS:
        raise Unsupported(f"too many arguments of {source.label}() may be None, or either an int or a float")

    def call(settled: Value) -> Value:
        lent: list[tuple[Field, Typed]] = []
        typed = {
            name: _to_native(context.fields, value, lent)
            for name, value in zip(given, settled.items(), strict=True)
        }
        with body.native() as code:
            if isinstance(callee, Intrinsic):
                named = {name: typed[name] for name in keywords}
                result = code.invoke(callee, *list(typed.values())[: len(arguments)], **named)
            else:
                passed = [
                    _argument(code, value, hints.get(name, Any), f"{name} of {source.label}()", ambiguous)
                    for name, value in typed.items()
                ]
                function = body.natives.function(callee, [value.type for value in passed])
                result = body.natives.call(code, function, passed)
        for field, array in lent if FrameWord.UNDO in body.frame_words else ():
            _check_elements(context.fields, field, array)
        return from_native(body, result)

    return _each_case(body, values, call)


def to_list(body: Body, array: Value) -> Value:
    """`array.tolist()`, which is kept as a copy of the array."""
    assert isinstance(array.kind, NumpyArray)
    if array.kind.type.ndim > 1 or not isinstance(array.kind.type.element, NumberType):
        raise Unsupported(f"tolist() of {array.kind.noun} cannot be compiled")
    body.go_alone()
    with body.native() as code:
        copy = arrays.copy(code, Typed(array.kind.type, array.parts))
    return Value(kinds.NumberList(array.kind.type.element), copy.parts)


def _before_write(body: Body, code: FunctionCode, owner: Operand, place: Operand, size: int) -> None:
    """Log a native function's write to an array, unless that is a local one, which may be freed."""
    with code.when(code.compare("==", code.bit_and(owner, word(IN_BLOCK)), word(0))):
        undo.before_native_write(body, code, code.need_frame(), place, size)


def _narrowed(body: Body, value: Value, wanted: NativeType | None) -> Value:
    """The value with one type, where an annotation leaves only one."""
    if isinstance(wanted, NumberType):
        value = body.present(value)
        if value.kind == kinds.MIXED:
            return kinds.real(value.operand) if wanted.kind == "f" else kinds.integer(body.whole(value))
    if (
        isinstance(wanted, TupleType)
        and isinstance(value.kind, Group)
        and len(wanted.items) == len(value.kind.items)
    ):
        return kinds.group(value.kind.form, list(map(partial(_narrowed, body), value.items(), wanted.items)))
    return value


def _ambiguities(kind: kinds.Kind) -> int:
    if isinstance(kind, Maybe):
        return 1 + _ambiguities(kind.inner)
    return sum(map(_ambiguities, kind.items)) if isinstance(kind, Group) else int(kind == kinds.MIXED)


def _each_case(body: Body, value: Value, then: Callable[[Value], Value]) -> Value:
    """Emit `then` for each Python type that a value may have. A native function is compiled for each."""
    kind, parts = value.kind, value.parts
    if kind == kinds.MIXED:
        return body.fork(
            parts[1],
            lambda: then(kinds.integer(body.convert(parts[0], I64))),
            lambda: then(kinds.real(parts[0])),
        )
    if isinstance(kind, Maybe):
        inner = Value(kind.inner, parts[1:])
        return body.fork(parts[0], lambda: _each_case(body, inner, then), lambda: then(Value(kinds.NONE)))
    if not isinstance(kind, Group) or not _ambiguities(kind):
        return then(value)
    items = list(value.items())
    at = next(number for number, item in enumerate(items) if _ambiguities(item.kind))
    return _each_case(
        body,
        items[at],
        lambda item: _each_case(body, kinds.group(kind.form, [*items[:at], item, *items[at + 1 :]]), then),
    )


def _to_native(fields: Fields, value: Value, lent: list[tuple[Field, Typed]]) -> Typed:
    """Each array field in the value is added to `lent`."""
    kind, body = value.kind, fields.body
    if kind in _NUMBERS or kind == kinds.NONE:
        return Typed(_NUMBERS.get(kind, types.NONE), value.parts)
    if isinstance(kind, NumpyArray):
        return Typed(kind.type, value.parts)
    if isinstance(kind, ArrayLike) and not isinstance(kind, ArrayField):
        return module(body.context, "numpy").lent(body.context, value)  # type: ignore[no-any-return]
    if number := kind.number(body.context, value):
        typed = _to_native(fields, number, lent)
        with body.native() as code:
            to = types.element_type(kind.dtype) if hasattr(kind, "dtype") else None
            return conversions.cast(code, typed, to) if isinstance(to, NumberType) else typed
    if isinstance(kind, Group) and issubclass(kind.form, tuple):
        record = None if kind.form is tuple else kind.form
        if record:
            body.native_facts.reads.include(record)
        return types.tuple_of((_to_native(fields, item, lent) for item in value.items()), record)
    if isinstance(kind, ArrayField) and (field := fields.field(kind.cell, kind.field)).is_number:
        shape = field.shape[kind.depth :]
        address = fields.element(field, body.multiply(value.operand, word(math.prod(shape))))
        parts = address, word(READ_ONLY if fields.subject.read_only else 0), *map(word, shape)
        lent.append((field, Typed(ArrayType(types.element_type(field.dtype), len(shape), True), parts)))
        return lent[-1][1]
    raise Unsupported(f"{kind.noun} is passed to a native function, which takes numbers, arrays and tuples")


def _argument(code: FunctionCode, value: Typed, hint: Any, label: str, ambiguous: int) -> Typed:
    """A wrong type is handed back if the call is `ambiguous`, as it may never have this combination."""
    try:
        return _converted(code, value, conform(value.type, hint))
    except NotCompilable as misfit:
        if ambiguous:
            raise code.fail(TypeError) from None
        raise NotCompilable(f"{label}: {misfit.cause}") from None


def _converted(code: FunctionCode, value: Typed, to: NativeType) -> Typed:
    """From Python, a number becomes an f32 by way of an f64, and must not overflow."""
    if isinstance(to, TupleType):
        return types.tuple_of(map(partial(_converted, code), value.items(), to.items), to.record)
    if to == types.SINGLE:
        value = conversions.cast(code, value, types.FLOAT)
        size = code.intrinsic("fabs", value.operand)
        code.require(code.compare("<", size, ir.constant(F64, F32_LIMIT)), OverflowError)
    return conversions.convert(code, value, to)


def _check_elements(fields: Fields, field: Field, array: Typed) -> None:
    """Hand back unless every element suits its field. Python then raises, or makes each NaN the same."""
    body = fields.body

    def check(index: Operand) -> None:
        value = fields.load(field, body.offset(array.parts[0], index, field.dtype.itemsize))
        body.require(body.same(value.operand, value.operand))
        fields.encode(field, value)

    if field.bounded or field.type in (*FLOAT_TYPES, "entity"):
        count = math.prod(length.constant for length in arrays.shape_of(array))
        body.repeat(word(count), check, ir.LoopHints(unroll=False))


def from_native(body: Body, value: Typed) -> Value:
    """A native function's result, as Python would get it."""
    type = value.type
    if isinstance(type, NumberType):
        return from_native_number(body, value)
    if isinstance(type, ArrayType):
        return Value(Array(type), value.parts)
    if isinstance(type, TupleType) and (type.record is None or is_plain_record(type.record)):
        return kinds.group(type.record or tuple, [from_native(body, item) for item in value.items()])
    if isinstance(type, MaybeType):
        inner = Typed(type.inner, value.parts[1:])
        return body.fork(value.parts[0], lambda: from_native(body, inner), lambda: None)
    if type != types.NONE:
        raise Unsupported(f"a native function returns {type}, which a compiled system cannot use")
    return Value(kinds.NONE)
