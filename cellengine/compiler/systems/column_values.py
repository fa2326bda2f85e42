"""One field of many entities or events, which Python gives as an array, read where it is stored."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import Operand
from cellengine.compiler.systems import containers, kinds, operations
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Group, Keyed, Value, Walk
from cellengine.compiler.systems.lazy_kinds import ArrayLike
from cellengine.compiler.systems.numpy_arrays import made
from cellengine.compiler.systems.numpy_scalars import NumpyScalar
from cellengine.core.schema.field import FLOAT_TYPES, Field


class ColumnValues(Keyed):
    """Indexing and loops read single values. Arithmetic and numpy's methods work on a copy.

    `count(context, field, *more)` emits their number, and `read(context, field, index, *more)` one of them.
    """

    python_type = np.ndarray

    def __init__(
        self, field: Field, count: Callable[..., Operand], read: Callable[..., Value], *more: Any
    ) -> None:
        if field.shape or field.type in ("json", "list", "color"):
            raise Unsupported(f"only Python can use {field.path} as an array")
        self.field, self._count, self._read, self._more = field, count, read, more

    @property
    def noun(self) -> str:
        return f"an array of {self.field.path}"

    def length(self, context: Context, value: Value) -> Operand:
        return self._count(context, self.field, *self._more)

    def _element(self, context: Context, index: Operand) -> Value:
        value, type = self._read(context, self.field, index, *self._more), self.field.type
        if type in ("enum", "str", "u64"):
            return value
        dtype = self.field.dtype if type in (*FLOAT_TYPES, "bool") else np.dtype(np.int64)
        return Value(NumpyScalar(dtype), value.parts)

    def walk(self, context: Context, value: Value) -> Walk:
        return Walk(self.length(context, value), lambda index: self._element(context, index), True)

    def copied(self, context: Context, value: Value) -> Value:
        if not isinstance(value.kind, ColumnValues):
            return value
        if value.kind.field.type in ("enum", "str") or value.kind.field.dtype.kind == "u":
            raise Unsupported(f"only the elements of {value.kind.noun} can be used")
        length, element = value.kind.walk(context, value)[:2]
        return made(context, (length,), lambda at: element(at[0]))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        if isinstance(index.kind, ArrayLike):
            return containers.subscript(context.fields, self.copied(context, value), index)
        if isinstance(index.kind, Group) or context.body.present(index).kind == kinds.BOOL:
            raise Unsupported(f"{self.noun} is indexed with {index.kind.noun}")
        return self._element(context, position(context.body, index, self.length(context, value)))

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        if name not in _READING:
            return None
        copy = self.copied(context, value)
        return copy.kind.attribute(context, copy, name)

    def unary(self, context: Context, op: type[ast.unaryop], value: Value) -> Value:
        return operations.unary(context, op, self.copied(context, value))

    def binary(self, context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
        return operations.binary(context, op, self.copied(context, left), self.copied(context, right))

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value:
        return operations.compare(context, op, self.copied(context, left), self.copied(context, right))

    def in_place(self, context: Context, op: type[ast.operator], value: Value, right: Value) -> Value:
        raise Unsupported(f"{self.noun} is changed as a whole, which update_all does at native speed")


_READING = {"all", "any", "argmax", "argmin", "copy", "max", "mean", "min", "shape", "size", "sum", "tolist"}
