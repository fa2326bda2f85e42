"""The kinds of value whose behaviour is in modules that only the systems which need them import.

`library` lists those modules in the registry, and `module` finds them there, as they are built on this one.
"""

import ast
from collections.abc import Hashable
from typing import Any

from cellengine.compiler.codegen.ir import MachineType, Operand
from cellengine.compiler.native.types import Typed
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.kinds import AnyContext, Group, Kind, Place, Value, Walk


def module(context: AnyContext, name: str) -> Any:
    return context.registry.find(f"module {name}")()


class Keyed(Kind):
    """A kind that equals the others of its class with the same `key`."""

    key: Hashable

    def __eq__(self, other: object) -> bool:
        return type(other) is type(self) and other.key == self.key

    def __hash__(self) -> int:
        return hash(self.key)


class LibraryFunction(Keyed):
    """A function such as "numpy.clip" or "random.choice". As a method, its object comes first."""

    def __init__(self, name: str, receiver: Kind | None = None) -> None:
        self.name, self.receiver = self.key = name, receiver

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return self.receiver.layout if self.receiver else ()

    @property
    def noun(self) -> str:
        return self.name

    @property
    def in_arena(self) -> bool:
        return bool(self.receiver and self.receiver.in_arena)

    def arrays(self, value: Value) -> list[Typed]:
        return self.receiver.arrays(Value(self.receiver, value.parts)) if self.receiver else []

    def call(
        self, context: AnyContext, value: Value, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        library, _, name = self.name.partition(".")
        first = [Value(self.receiver, value.parts)] if self.receiver else []
        result: Value = module(context, library).call(context, name, [*first, *arguments], keywords)
        return result


class ArrayLike(Kind):
    """What numpy's arrays and array fields have in common."""

    def attribute(self, context: AnyContext, value: Value, name: str) -> Any:
        return module(context, "numpy").attribute(context, value, name)

    def item(self, context: AnyContext, value: Value, index: Value) -> Any:
        return module(context, "indexing").item(context, value, index)

    def item_place(self, context: AnyContext, value: Value, index: Value) -> Any:
        return module(context, "indexing").item_place(context, value, index)

    def walk(self, context: AnyContext, value: Value) -> Any:
        return module(context, "indexing").walk(context, value)

    def contains(self, context: AnyContext, value: Value, item: Value) -> Any:
        return module(context, "numpy").contains(context, value, item)

    def truth(self, context: AnyContext, value: Value) -> Any:
        return module(context, "numpy").truth(context, value)

    def unary(self, context: AnyContext, op: type[ast.unaryop], value: Value) -> Any:
        return module(context, "numpy").operate(context, op, value)

    def binary(self, context: AnyContext, op: type[ast.operator], left: Value, right: Value) -> Any:
        return module(context, "numpy").operate(context, op, left, right)

    def compare(self, context: AnyContext, op: type[ast.cmpop], left: Value, right: Value) -> Any:
        return module(context, "numpy").operate(context, op, left, right)

    def in_place(self, context: AnyContext, op: type[ast.operator], value: Value, right: Value) -> Any:
        return module(context, "numpy").in_place(context, op, value, right)


class Array(ArrayLike, kinds.NumpyArray):
    """A numpy array in memory, or a view of one."""


class FieldRows(ArrayLike, kinds.ArrayField):
    """An array field, or one of its rows. `Fields` does all that takes only whole numbers as indexes."""

    def item(self, context: AnyContext, value: Value, index: Value) -> Value | None:
        return None if _is_plain(index) else super().item(context, value, index)

    def item_place(self, context: AnyContext, value: Value, index: Value) -> Place | None:
        return None if _is_plain(index) else super().item_place(context, value, index)

    def walk(self, context: AnyContext, value: Value) -> Walk | None:
        return None

    def contains(self, context: AnyContext, value: Value, item: Value) -> Operand | None:
        is_flat = self.depth + 1 == len(context.fields.field(self.cell, self.field).shape)
        return None if is_flat else super().contains(context, value, item)


def _is_plain(index: Value) -> bool:
    kind = index.kind
    steps = kind.items if isinstance(kind, Group) and issubclass(kind.form, tuple) else (kind,)
    return not any(isinstance(step, Group | ArrayLike) or step == kinds.NONE for step in steps)
