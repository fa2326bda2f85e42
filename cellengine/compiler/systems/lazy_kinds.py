"""The kinds of value whose behaviour is in modules that only the systems which need them import.

`library` lists those modules in the registry, and `module` finds them there, as they are built on this one.
"""

import ast
import inspect
import operator
from types import FunctionType
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import Operand
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import AnyContext, Group, Keyed, Kind, Outside, Place, Value, Walk

_CHANGING = ("add", "append", "clear", "discard", "extend", "insert", "pop", "remove")


def module(context: AnyContext, name: str) -> Any:
    return context.registry.find(f"module {name}")()


def call_python(
    context: AnyContext, function: Outside, arguments: list[Value], keywords: dict[str, Value] | None = None
) -> Value:
    """Translate a Python function that the current line calls without naming it."""
    result: Value = context.call_helper(function, arguments, keywords or {}, context.body.position)
    return result


def class_attribute(context: AnyContext, value: Value, owner: type, name: str) -> Value | None:
    """A method, a property or a constant that a value has from its class."""
    source = kinds.fixed(owner)
    defined = inspect.getattr_static(owner, name, None)
    label = f"{owner.__name__}.{name}"
    if type(defined) is property:
        getter = source.part(("getter", name), label, operator.attrgetter(f"{name}.fget"))
        context.inputs.lift(context.body, getter)
        return call_python(context, getter, [value])
    if defined is None or (
        hasattr(type(defined), "__get__") and not isinstance(defined, FunctionType | staticmethod)
    ):
        return None
    member = source.part(name, label, operator.attrgetter(name))
    found: Value = context.inputs.lift(context.body, member)
    return Value(kinds.Method(member, value.kind), value.parts) if type(defined) is FunctionType else found


class LibraryFunction(Keyed):
    """A function such as "numpy.clip" or "random.choice". As a method, its object comes first."""

    def __init__(self, name: str, receiver: Kind | None = None) -> None:
        self.name, self.receiver = name, receiver

    @property
    def held(self) -> tuple[Kind, ...]:
        return (self.receiver,) if self.receiver else ()

    @property
    def noun(self) -> str:
        return self.name

    def call(
        self, context: AnyContext, value: Value, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        library, _, name = self.name.partition(".")
        arguments = [*value.items(), *arguments]

        def emit(*given: Value) -> Any:
            named = dict(zip(keywords, given[len(arguments) :], strict=True))
            return module(context, library).call(context, name, list(given[: len(arguments)]), named)

        result: Value = context.body.each_case(emit, *arguments, *keywords.values())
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

    python_type = np.ndarray

    def length(self, context: AnyContext, value: Value) -> Operand:
        return self.walk(context, value).length  # type: ignore[no-any-return]


class Result(Array):
    """A `ResultArray`, which is true unless it is empty."""

    is_result = True


class ReadAsArray(Keyed):
    """What Python gives as an array, and compiled code reads where it is. numpy's work is done on a copy.

    A subclass has a `dtype`, and `copied` gives an array of that type.
    """

    python_type = np.ndarray
    dtype: Any

    def copied(self, context: AnyContext, value: Value) -> Value:
        raise NotImplementedError

    def item(self, context: AnyContext, value: Value, index: Value) -> Any:
        return module(context, "columns").selected(context, value, index)

    def attribute(self, context: AnyContext, value: Value, name: str) -> Any:
        return module(context, "columns").attribute(context, value, name)

    def unary(self, context: AnyContext, op: type[ast.unaryop], value: Value) -> Any:
        return module(context, "columns").operate(context, op, value)

    def binary(self, context: AnyContext, op: Any, left: Value, right: Value) -> Any:
        return module(context, "columns").operate(context, op, left, right)

    def compare(self, context: AnyContext, op: Any, left: Value, right: Value) -> Any:
        return module(context, "columns").operate(context, op, left, right)

    def in_place(self, context: AnyContext, op: type[ast.operator], value: Value, right: Value) -> Value:
        raise Unsupported(f"{self.noun} is changed as a whole, which update_all does at native speed")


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


class Copied(Group):
    """The items of a small list, dict or set, as they were when the loop was entered.

    If the code changes one, the next pass uses every container in place instead.
    """

    def item_place(self, context: AnyContext, value: Value, index: Value) -> Place:
        context.inputs.change_containers()
        raise context.body.hand_back()

    def in_place(self, context: AnyContext, op: type[ast.operator], value: Value, right: Value) -> Any:
        return self.item_place(context, value, right)

    def attribute(self, context: AnyContext, value: Value, name: str) -> Value | None:
        if name in _CHANGING and hasattr(self.form, name):
            self.item_place(context, value, value)
        return super().attribute(context, value, name)

    def united(self, other: Kind) -> Kind | None:
        if not isinstance(other, Copied) or (other.form, len(other.items), other.keys) != (
            self.form,
            len(self.items),
            self.keys,
        ):
            return None
        return Copied(self.form, tuple(map(kinds.unite, self.items, other.items)), self.keys)


def _is_plain(index: Value) -> bool:
    kind = index.kind
    steps = kind.items if isinstance(kind, Group) and issubclass(kind.form, tuple) else (kind,)
    return not any(
        isinstance(step, Group | ArrayLike | ReadAsArray) or getattr(step, "form", None) or step == kinds.NONE
        for step in steps
    )
