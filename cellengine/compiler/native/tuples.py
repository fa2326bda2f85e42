"""Tuples and named tuples, whose items are separate machine values."""

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.native.arrays import SliceBounds, position
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.conversions import common_type, convert
from cellengine.compiler.native.types import NotCompilable, TupleType, Typed, known_number, tuple_of

_MOST_SELECTED = 4
"""Among more constants than this, one is looked up in a table."""


def read(code: FunctionCode, value: Typed, index: Typed | SliceBounds) -> Typed:
    """`value[index]`."""
    items = value.items()
    if isinstance(index, SliceBounds):
        if any(bound and bound.constant is None for bound in index) or (
            index.step and not index.step.constant
        ):
            raise NotCompilable("a tuple is sliced by something other than constants", "Use an array.")
        start, stop, step = (bound.constant if bound else None for bound in index)
        return tuple_of(items[start:stop:step])
    known = known_number(index)
    if not items or (isinstance(known, int) and not -len(items) <= known < len(items)):
        raise code.fail(IndexError, "index ", index, f" is out of bounds for a tuple of {len(items)}")
    if isinstance(known, int):
        return items[known]
    return pick(code, items, position(code, index, word(len(items)), "a tuple of"))


def replaced(code: FunctionCode, value: Typed, /, **changes: Typed) -> Typed:
    """A named tuple's `_replace`."""
    assert isinstance(value.type, TupleType)
    record = value.type.record
    return code.invoke(record, **dict(zip(record._fields, value.items(), strict=True)) | changes)


def pick(code: FunctionCode, items: list[Typed], at: Operand) -> Typed:
    """The item at a position that is inside, but is known only when the code runs."""
    type = common_type("the tuple's item", (item.type for item in items))
    choices = zip(*(convert(code, item, type).parts for item in items), strict=True)
    return Typed(type, tuple(_pick_part(code, parts, at) for parts in choices))


def _pick_part(code: FunctionCode, parts: tuple[Operand, ...], at: Operand) -> Operand:
    type, constants = parts[0].type, [part.constant for part in parts]
    if len(parts) > _MOST_SELECTED and None not in constants and type.bits >= 8 and type != ir.POINTER:
        table = np.array(constants, f"{type.kind[0]}{type.size}")
        return code.load(type, code.offset(ir.ConstantData(table.tobytes()), at, type.size))
    result = parts[0]
    for index, part in enumerate(parts[1:], 1):
        result = code.select(code.compare("==", at, word(index)), part, result)
    return result
