"""One field of many entities or events, which Python gives as an array, read where it is stored."""

import ast
from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import I64, MachineType, Operand, word
from cellengine.compiler.systems import containers, kinds, numpy_calls, numpy_indexing, operations
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Kind, Value, Walk
from cellengine.compiler.systems.lazy_kinds import LibraryFunction, ReadAsArray
from cellengine.compiler.systems.numpy_arrays import Positions, is_array, made, marked_as_result
from cellengine.compiler.systems.numpy_scalars import UFUNCS, NumpyScalar, cast, is_scalar
from cellengine.core.schema.field import Field

_INT64, _BOOL = np.dtype(np.int64), np.dtype(bool)
_KEPT, _FIXED, _NEW = range(3)


def _read_singly(number: Value, dtype: np.dtype[Any]) -> Value:
    """One element of a field's array, which Python widens."""
    return Value(NumpyScalar(_INT64 if dtype.kind in "iu" else dtype), number.parts)


class ColumnValues(ReadAsArray):
    """`count(context, field, *more)` emits their number, and `read(context, field, index, *more)` one.

    `axes` say what indexing has done to each axis, and which it has added. A fixed one has a part.
    """

    def __init__(
        self,
        field: Field,
        count: Callable[..., Operand],
        read: Callable[..., Value],
        *more: Any,
        axes: tuple[int, ...] = (),
    ) -> None:
        if field.type in ("json", "list", "color"):
            raise Unsupported(f"only Python can use {field.path} as an array")
        self.field, self._count, self._read, self._more = field, count, read, more
        self._axes = axes or (_KEPT,) * (1 + len(field.shape))

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return (I64,) * self._axes.count(_FIXED)

    @property
    def noun(self) -> str:
        return f"an array of {self.field.path}"

    @property
    def dtype(self) -> Any:
        return self.field.dtype

    @property
    def _is_numpys(self) -> bool:
        return self.field.type not in ("enum", "str", "u64")

    def shape(self, context: Context) -> list[Operand]:
        whole = iter([self._count(context, self.field, *self._more), *map(word, self.field.shape)])
        lengths = [(axis, word(1) if axis == _NEW else next(whole)) for axis in self._axes]
        return [length for axis, length in lengths if axis != _FIXED]

    def length(self, context: Context, value: Value) -> Operand:
        return self.shape(context)[0]

    def _stored(self, context: Context, value: Value, at: Positions) -> Value:
        given, fixed = iter(at), iter(value.parts)
        steps = [(axis, next(fixed if axis == _FIXED else given)) for axis in self._axes]
        row, *inner = (step for axis, step in steps if axis != _NEW)
        found = self._read(context, self.field, row, *self._more)
        for step in inner:
            found = containers.subscript(context.fields, found, kinds.integer(step))
        return found

    def _indexed(self, context: Context, value: Value, steps: list[Any]) -> Value:
        """Each step is _KEPT, _NEW or a position."""
        axes: list[int] = []
        parts, fixed = list[Any](), iter(value.parts)
        for axis in self._axes:
            while steps and steps[0] is _NEW:
                axes.append(steps.pop(0))
            step = next(fixed) if axis == _FIXED else steps.pop(0) if steps else _KEPT
            if step is _KEPT:
                axes.append(axis)
            elif axis != _NEW:
                axes.append(_FIXED)
                parts.append(step)
        kind = ColumnValues(self.field, self._count, self._read, *self._more, axes=(*axes, *steps))
        if set(kind._axes) != {_FIXED}:
            return Value(kind, tuple(parts))
        found = kind._stored(context, Value(kind, tuple(parts)), ())
        return _read_singly(found, self.dtype) if self._is_numpys else found

    def walk(self, context: Context, value: Value) -> Walk:
        return Walk(self.length(context, value), lambda at: self._indexed(context, value, [at]), True)

    def copied(self, context: Context, value: Value) -> Value:
        if not self._is_numpys:
            raise Unsupported(f"only the elements of {self.noun} can be used")
        kind = NumpyScalar(self.dtype)
        return made(
            context, self.shape(context), lambda at: Value(kind, self._stored(context, value, at).parts)
        )

    def item(self, context: Context, value: Value, index: Value) -> Any:
        body, lengths, steps = context.body, self.shape(context), list[Any]()
        for step in containers.array_steps(index):
            if is_array(step.kind):
                return selected(context, value, index)
            if step.kind == kinds.NONE and self._is_numpys:
                steps.append(_NEW)
            elif not lengths:
                raise body.hand_back("an array has too many indexes")
            elif kinds.is_slice(step.kind) and all(each.kind == kinds.NONE for each in step.items()):
                steps.append(_KEPT)
                lengths.pop(0)
            elif isinstance(step.kind, kinds.Group) or body.present(step).kind == kinds.BOOL:
                raise Unsupported(f"{self.noun} is indexed with {step.kind.noun}")
            else:
                steps.append(position(body, step, lengths.pop(0)))
        return self._indexed(context, value, steps)

    def compare(self, context: Context, op: Any, left: Value, right: Value) -> Any:
        ours, other = (left, right) if left.kind == self else (right, left)
        if op not in (ast.Eq, ast.NotEq) or self.field.type not in ("enum", "str"):
            return super().compare(context, op, left, right)
        other = other.kind.text(context, other) or other
        if not kinds.is_text(other.kind):
            return None if other.kind == kinds.NONE else super().compare(context, op, left, right)

        def test(at: Positions) -> Value:
            same = operations.compare(context, op, self._stored(context, ours, at), other)
            return cast(context.body, same, _BOOL)

        return made(context, self.shape(context), test)


class NarrowCopy(ReadAsArray):
    """A copy of a field's narrow integers, whose arithmetic Python does in 64 bits."""

    noun = "an array of a field's values"

    def __init__(self, array: Any) -> None:
        self.array, self.dtype = array, array.dtype

    @property
    def held(self) -> tuple[Kind, ...]:
        return (self.array,)

    def copied(self, context: Context, value: Value) -> Value:
        return Value(self.array, value.parts)

    def walk(self, context: Context, value: Value) -> Walk:
        walk = numpy_indexing.walk(context, self.copied(context, value))
        return walk._replace(item=lambda at: like_a_field(walk.item(at)))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return like_a_field(numpy_indexing.item(context, self.copied(context, value), index))


def like_a_field(found: Value) -> Value:
    kind: Any = found.kind
    if is_scalar(kind):
        return _read_singly(found, kind.dtype)
    is_narrow = kind.dtype.kind in "iu" and kind.dtype != _INT64
    return Value(NarrowCopy(kind), found.parts) if is_narrow else found


def as_result(context: Context, ids: Walk) -> Value:
    copy = made(context, [ids.length], lambda at: cast(context.body, ids.item(at[0]), _INT64))
    return marked_as_result(copy)


def selected(context: Context, value: Value, index: Value) -> Value:
    """Indexing by masks or positions, which gives a copy."""
    if not any(is_array(step.kind) for step in containers.array_steps(index)):
        raise Unsupported(f"{value.kind.noun} is indexed with {index.kind.noun}")
    return like_a_field(numpy_indexing.item(context, numpy_calls.as_plain(context, value), index))


def attribute(context: Context, value: Value, name: str) -> Value | None:
    if name in numpy_calls.READING_METHODS:
        return Value(LibraryFunction(f"numpy.ndarray.{name}", value.kind), value.parts)
    if name in ("shape", "size", "ndim", "dtype"):
        return numpy_calls.attribute(context, numpy_calls.as_plain(context, value), name)
    return None


def operate(context: Context, op: Any, *values: Value) -> Value | None:
    if op is ast.Is or any(each.kind == kinds.NONE for each in values):
        return None
    present = list(map(context.body.present, values))
    return numpy_calls.operate(
        context, op, *numpy_calls.operands(context, UFUNCS.get(op, np.matmul), present)
    )
