"""The methods that a named tuple's class adds, some of which change what an operator does."""

import inspect
from types import FunctionType
from typing import Any

from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.types import TupleType, Typed
from cellengine.core.schema.color import Color


def own_method(code: FunctionCode, value: Typed, name: str) -> Any:
    """The function that a record's class has under this name, or None."""
    record = value.type.record if isinstance(value.type, TupleType) else None
    if record is None or record is Color:  # A colour's own `==` differs only in taking text too.
        return None
    if isinstance(inspect.getattr_static(record, name, None), FunctionType | NativeDefinition):
        return code.facts.reads.read("attribute", record, name)
    return None


def own_operator(code: FunctionCode, name: str, *operands: Typed) -> Typed | None:
    """The result of a method such as `__add__`, given as "add", if the first operand's class defines it."""
    method = own_method(code, operands[0], f"__{name}__")
    return code.invoke(method, *operands) if method else None


def right_decides(left: Typed, right: Typed) -> bool:
    """Whether Python would compare by the right one's method. Every tuple has methods for other tuples."""
    if not isinstance(right.type, TupleType) or not isinstance(left.type, TupleType):
        return isinstance(right.type, TupleType)
    return (left.type.record or tuple) in (right.type.record or tuple).__mro__[1:]
