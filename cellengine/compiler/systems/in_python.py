"""Python's objects as values of compiled code, which reads them in place and so sees what they hold by then.

The code is made for the types that they held when it was translated, which are its `samples`. Any other type
has it translated again. `tables` has the containers.
"""

import inspect
from collections import defaultdict
from collections.abc import Iterable
from enum import Enum
from functools import partial
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import I64, Operand, word
from cellengine.compiler.systems import (
    kinds,
    tabulation,
)
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import (
    AnyContext,
    Choice,
    Group,
    Kind,
    Value,
)
from cellengine.compiler.systems.lazy_kinds import class_attribute, module
from cellengine.compiler.systems.object_calls import ObjectCalls
from cellengine.compiler.systems.outside_containers import is_plain_record

_MAX_DEPTH = 8
_SHORT_TUPLE = 8
_EXAMPLES: dict[Kind, list[Any]] = {
    kinds.BOOL: [True],
    kinds.INT: [0],
    kinds.FLOAT: [0.0],
    kinds.MIXED: [0, 0.0],
    kinds.TEXT: [""],
}
_CONTAINER_KINDS: dict[type, type["InPython"]] = {}


def _examples(kind: Kind) -> list[Any]:
    """A value of each type that the kind may be, as far as that is known."""
    if isinstance(kind, Group) and kind.form is tuple:
        items = list(map(_examples, kind.items))
        return [tuple(each[end] for each in items) for end in (0, -1)] if all(items) else []
    if hasattr(kind, "dtype") and hasattr(kind, "plain"):
        return [kind.dtype.type(0)]
    return _EXAMPLES.get(kind, [])


def note_written(context: AnyContext, kind: Kind) -> None:
    """A container that is empty now, or has only numbers, may come to hold this kind."""
    facts = context.body.facts
    written = facts.learned.setdefault("written to containers", {})
    if kind not in written and (found := _examples(kind)):
        written[kind], facts.changed = found, True


class InPython(Kind):
    """An object of exactly `python_type`. In one that `changes`, text is not taken to be from a known set."""

    layout = (I64,)

    def __init_subclass__(cls, forms: Iterable[type] = ()) -> None:
        """`forms` are the containers that the subclass stands for."""
        _CONTAINER_KINDS.update(dict.fromkeys(forms, cls))

    def __init__(self, samples: Iterable[Any], changes: bool, depth: int = 0) -> None:
        found = {id(each): each for each in samples}
        self.samples, self.changes, self.depth = list(found.values()), changes, depth
        self.python_type = type(self.samples[0])
        self._key = frozenset(found), changes

    def __eq__(self, other: object) -> bool:
        return isinstance(other, InPython) and other._key == self._key

    def __hash__(self) -> int:
        return hash(self._key)

    @property
    def noun(self) -> str:
        return f"a {self.python_type.__name__}"

    def united(self, other: Kind) -> Kind | None:
        if not isinstance(other, InPython) or other.python_type is not self.python_type:
            return None
        return type(self)(
            self.samples + other.samples, self.changes or other.changes, max(self.depth, other.depth)
        )

    def widened(self, context: AnyContext, value: Value, to: Kind) -> Value | None:
        return Value(to, value.parts) if isinstance(to, InPython) else None

    def _inner(self, context: AnyContext, instance: Operand, samples: Iterable[Any]) -> Value:
        """The value of an object that this one holds."""
        if self.depth >= _MAX_DEPTH:
            raise Unsupported(f"{self.noun} is nested more than {_MAX_DEPTH} deep")
        samples = list(samples)
        if self.changes and all(type(each) in (bool, int, float) for each in samples):
            written = context.body.facts.learned.get("written to containers", {}).values()
            samples += [
                each for found in written for each in found if not samples or type(each) in (bool, int, float)
            ]
        return self._unboxed(ObjectCalls(context), instance, samples)

    def _unboxed(self, objects: ObjectCalls, instance: Operand, samples: list[Any]) -> Value:
        by_type = defaultdict(list)
        for each in samples:
            by_type[type(each)].append(each)
        groups = sorted(by_type.values(), key=lambda group: type(group[0]).__name__)

        def from_group(number: int) -> Value:
            if number == len(groups):
                raise objects.surprise()
            fits = objects.has_type(instance, type(groups[number][0]))
            read = partial(self._of_one_type, objects, instance, groups[number])
            return objects.body.fork(fits, read, partial(from_group, number + 1))

        return from_group(0)

    def _of_one_type(self, objects: ObjectCalls, instance: Operand, samples: list[Any]) -> Value:
        body, context, first, form = objects.body, objects.context, samples[0], type(samples[0])
        if first is None:
            return Value(kinds.NONE)
        if form in (bool, np.bool_):
            number = kinds.boolean(body.same(instance, objects.constant(form(True))))
        elif form is int or isinstance(first, np.integer):
            number = kinds.integer(objects.whole(instance))
        elif form in (float, np.float32, np.float64):
            number = kinds.real(objects.real(instance))
        elif form is str:
            return self._text(objects, instance, samples)
        elif isinstance(first, Enum):
            kind, index = module(context, "enums").constant(first).kind, word(0)
            for place, member in enumerate(kind.members):
                index = body.select(body.same(instance, objects.constant(member)), word(place), index)
            return Value(kind, (index,))
        elif is_plain_record(form) or (
            form is tuple and len(set(map(len, samples))) == 1 and len(first) <= _SHORT_TUPLE
        ):
            objects.require_expected(body.same(objects.call("PyTuple_Size", instance), word(len(first))))
            inner = InPython(samples, self.changes, self.depth + 1)
            items = (objects.call("PyTuple_GetItem", instance, word(index)) for index in range(len(first)))
            return kinds.group(
                form, list(map(partial(inner._inner, context), items, zip(*samples, strict=True)))
            )
        elif found := kind_class(form):
            return Value(found(samples, self.changes, self.depth + 1), (instance,))
        else:
            raise body.hand_back(f"a container holds a {form.__name__}, which only Python can use")
        return (
            Value(module(context, "numpy").constant(first).kind, number.parts)
            if isinstance(first, np.generic)
            else number
        )

    def _text(self, objects: ObjectCalls, instance: Operand, samples: list[str]) -> Value:
        options = {text: number for number, text in enumerate(dict.fromkeys(samples))}
        if self.changes or len(options) > tabulation.MAX_KNOWN:
            return Value(kinds.TEXT, (objects.text_code(instance),))
        found = objects.call("PyDict_GetItem", objects.constant(options), instance)
        objects.require_expected(objects.body.nonzero(found))
        return Value(Choice(tuple(options)), (objects.call("PyLong_AsLongLong", found),))


class PlainObject(InPython):
    """An instance of one of the game's classes, such as a dataclass, whose attributes can be read."""

    def attribute(self, context: AnyContext, value: Value, name: str) -> Value | None:
        defined = inspect.getattr_static(self.python_type, name, None)
        if hasattr(type(defined), "__get__") and not isinstance(defined, MemberDescriptorType):
            return class_attribute(context, value, self.python_type, name)
        for each in context.inputs.attributes:
            if each.name == name and type(context.inputs.peek(each.owner)) is self.python_type:
                raise Unsupported(f"{name} of {self.noun} is both assigned, and read through a container")
        objects, body = ObjectCalls(context), context.body
        found = objects.call("PyObject_GetAttr", value.operand, objects.constant(name))
        with body.when(body.invert(body.nonzero(found)), likely=False):
            objects.call("PyErr_Clear")
            body.hand_back("an attribute does not exist")
        objects.release(found)  # The instance still holds it.
        return self._inner(
            context, found, (getattr(each, name) for each in self.samples if hasattr(each, name))
        )


def kind_class(form: type) -> type[InPython] | None:
    if form in _CONTAINER_KINDS:
        return _CONTAINER_KINDS[form]
    is_class = form.__flags__ & 1 << 9 and all(
        base is object or base.__flags__ & 1 << 9 for base in form.__mro__
    )
    hooked = inspect.getattr_static(form, "__getattribute__") is not object.__getattribute__ or hasattr(
        form, "__getattr__"
    )
    own = is_class and not hooked and not form.__module__.startswith("cellengine.")
    return PlainObject if own or form is SimpleNamespace else None
