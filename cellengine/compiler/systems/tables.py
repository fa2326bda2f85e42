"""Python's large or changing containers, and the plain objects in them, which compiled code reads in place.

So a run costs nothing by their size, and sees whatever they hold by then. The code is made for the types that
they held when it was translated, which are its `samples`. Any other type has it translated again.
"""

import inspect
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from enum import Enum
from functools import partial
from types import MemberDescriptorType, SimpleNamespace
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import I32, I64, Operand, word
from cellengine.compiler.systems import arena, kinds, lists, subset_library, tabulation
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import (
    AnyContext,
    Choice,
    Group,
    Keyed,
    Kind,
    Outside,
    Place,
    Value,
    Walk,
)
from cellengine.compiler.systems.lazy_kinds import class_attribute, module
from cellengine.compiler.systems.outside_containers import CONTAINERS, is_plain_record
from cellengine.compiler.systems.python_objects import Objects
from cellengine.compiler.systems.storage import in_subset

_MAX_DEPTH = 8
_SHORT_TUPLE = 8
_WRITTEN: dict[Kind, list[Any]] = {
    kinds.BOOL: [True],
    kinds.INT: [0],
    kinds.FLOAT: [0.0],
    kinds.MIXED: [0, 0.0],
    kinds.TEXT: [""],
}


class InPython(Kind):
    """An object of exactly `python_type`. In one that `changes`, text is not taken to be from a known set."""

    layout = (I64,)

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
            written = context.body.facts.learned.get("written to containers", ())
            samples += [
                each for kind in written for each in _WRITTEN[kind] if not samples or kind != kinds.TEXT
            ]
        return self._unboxed(Objects(context), instance, samples)

    def _unboxed(self, objects: Objects, instance: Operand, samples: list[Any]) -> Value:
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

    def _of_one_type(self, objects: Objects, instance: Operand, samples: list[Any]) -> Value:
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
        elif found := _kind_class(form):
            return Value(found(samples, self.changes, self.depth + 1), (instance,))
        else:
            raise body.hand_back(f"a container holds a {form.__name__}, which only Python can use")
        return (
            Value(module(context, "numpy").constant(first).kind, number.parts)
            if isinstance(first, np.generic)
            else number
        )

    def _text(self, objects: Objects, instance: Operand, samples: list[str]) -> Value:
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
        objects, body = Objects(context), context.body
        found = objects.call("PyObject_GetAttr", value.operand, objects.constant(name))
        with body.when(body.invert(body.nonzero(found)), likely=False):
            objects.call("PyErr_Clear")
            body.hand_back("an attribute does not exist")
        objects.release(found)  # The instance still holds it.
        return self._inner(
            context, found, (getattr(each, name) for each in self.samples if hasattr(each, name))
        )


class Container(InPython):
    def length(self, context: AnyContext, value: Value) -> Operand:
        return Objects(context).call("PyObject_Size", value.operand)

    def truth(self, context: AnyContext, value: Value) -> Operand:
        return context.body.nonzero(self.length(context, value))  # type: ignore[no-any-return]

    def _write(self, context: AnyContext, container: Operand, key: Value, old: Operand, new: Value) -> None:
        """A list grows by an item that is written just past its end, where `old` is 0."""
        objects, facts = Objects(context), context.body.facts
        context.inputs.change_containers()
        written = facts.learned.setdefault("written to containers", {})
        if new.kind in _WRITTEN and new.kind not in written:
            written[new.kind], facts.changed = None, True
        place, item = objects.box(key), objects.box(new)
        objects.journal(container, place, old)
        if self.python_type is list and old.constant == 0:
            objects.call("PyList_Append", container, item, result=I32)
        else:
            objects.call("PyObject_SetItem", container, place, item, result=I32)
        objects.release(place, item)


class PythonSequence(Container):
    """A list or a tuple."""

    def _at(self, context: AnyContext, value: Value, index: Operand) -> Operand:
        return Objects(context).call(f"Py{self.python_type.__name__.title()}_GetItem", value.operand, index)

    def _read(self, context: AnyContext, value: Value, index: Operand) -> Value:
        at = index.constant
        samples = (item for each in self.samples for item in (each if at is None else each[at : at + 1]))
        return self._inner(context, self._at(context, value, index), samples)

    def length(self, context: AnyContext, value: Value) -> Operand:
        return Objects(context).call(f"Py{self.python_type.__name__.title()}_Size", value.operand)

    def walk(self, context: AnyContext, value: Value) -> Walk:
        length = partial(self.length, context, value)
        return Walk(length(), partial(self._read, context, value), True, length)

    def item(self, context: AnyContext, value: Value, index: Value) -> Value | None:
        if kinds.is_slice(index.kind):
            return lists.sliced(context, value, index, self.python_type)
        at = position(context.body, index, self.length(context, value))
        known = index.kind == kinds.INT and index.operand.constant is not None and index.operand.constant >= 0
        return self._read(context, value, index.operand if known else at)

    def item_place(self, context: AnyContext, value: Value, index: Value) -> Place | None:
        if self.python_type is not list or isinstance(index.kind, Group):
            return None
        at = position(context.body, index, self.length(context, value))

        def write(new: Value) -> None:
            self._write(context, value.operand, kinds.integer(at), self._at(context, value, at), new)

        return partial(self._read, context, value, at), write

    def call_index(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        return lists.index_of(context, value, item)

    def call_count(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        return in_subset(context, subset_library.count, value, item)

    def call_append(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        if self.python_type is not list:
            raise context.body.hand_back()
        self._write(context, value.operand, kinds.integer(self.length(context, value)), word(0), item)
        return Value(kinds.NONE)


class PythonSet(Container):
    """A set."""

    def contains(self, context: AnyContext, value: Value, item: Value) -> Operand:
        objects = Objects(context)
        key = objects.box(item, key=True)
        found = objects.call("PySet_Contains", value.operand, key, result=I32)
        objects.release(key)
        return context.body.nonzero(found)  # type: ignore[no-any-return]

    def call_add(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        if not issubclass(self.python_type, set):
            raise context.body.hand_back()
        context.body.require(self.contains(context, value, item), cause="a set on the system gets a new item")
        return Value(kinds.NONE)


class PythonDict(Container):
    """A dict. Python gives a defaultdict its missing keys."""

    def _find(self, context: AnyContext, value: Value, key: Value) -> Operand:
        objects = Objects(context)
        found = objects.call("PyDict_GetItem", value.operand, boxed := objects.box(key, key=True))
        objects.release(boxed)
        return found

    def _values(self, key: Value | None = None) -> Iterable[Any]:
        if key is None or not isinstance(key.kind, Choice):
            return (item for each in self.samples for item in each.values())
        return (each[text] for each in self.samples for text in key.kind.options if text in each)

    def contains(self, context: AnyContext, value: Value, item: Value) -> Operand:
        return context.body.nonzero(self._find(context, value, item))  # type: ignore[no-any-return]

    def call_get(
        self, context: AnyContext, value: Value, key: Value, default: Value | None = None, /
    ) -> Value:
        body, found = context.body, self._find(context, value, key)
        result: Value = body.fork(
            body.nonzero(found), lambda: self._inner(context, found, self._values(key)), lambda: default
        )
        return result

    def item(self, context: AnyContext, value: Value, index: Value) -> Value:
        if self.python_type is Counter:
            return self.call_get(context, value, index, kinds.integer(0))
        context.body.require(context.body.nonzero(found := self._find(context, value, index)))
        return self._inner(context, found, self._values(index))

    def item_place(self, context: AnyContext, value: Value, index: Value) -> Place:
        def write(new: Value) -> None:
            self._write(context, value.operand, index, self._find(context, value, index), new)

        return partial(self.item, context, value, index), write

    def walk(self, context: AnyContext, value: Value, part: str = "keys") -> Walk:
        body, objects, count = context.body, Objects(context), self.length(context, value)
        keys, cursor = arena.allocate(body, body.multiply(count, word(8))), body.reserve(I64)
        arena.pin(body)
        body.store(cursor, word(0))

        def note_key(index: Operand) -> None:
            places = (body.reinterpret(each, I64) for each in (cursor, body.offset(keys, index, 8)))
            body.call_c("PyDict_Next", I32, value.operand, *places, word(0))

        def length_now() -> Operand:
            body.require(
                body.same(self.length(context, value), count), cause="a dict grows in a loop over it"
            )
            return count

        def item(index: Operand) -> Value:
            key = body.load(I64, body.offset(keys, index, 8))
            read: dict[str, Callable[[], Value]] = {
                "keys": lambda: self._inner(
                    context, key, (each for sample in self.samples for each in sample)
                ),
                "values": lambda: self._inner(
                    context, objects.call("PyDict_GetItem", value.operand, key), self._values()
                ),
                "items": lambda: kinds.group(tuple, [read["keys"](), read["values"]()]),
            }
            return read[part]()

        body.repeat(count, note_key)
        return Walk(count, item, True, length_now)

    def call_keys(self, context: AnyContext, value: Value) -> Value:
        return Value(_EntriesView(self, "keys"), value.parts)

    def call_values(self, context: AnyContext, value: Value) -> Value:
        return Value(_EntriesView(self, "values"), value.parts)

    def call_items(self, context: AnyContext, value: Value) -> Value:
        return Value(_EntriesView(self, "items"), value.parts)


class _EntriesView(Keyed):
    layout = (I64,)
    noun = "a view of a dict"

    def __init__(self, entries: PythonDict, part: str) -> None:
        self.entries, self.part = entries, part

    def walk(self, context: AnyContext, value: Value) -> Walk:
        return self.entries.walk(context, value, self.part)


def _kind_class(form: type) -> type[InPython] | None:
    if form in CONTAINERS:
        return (
            PythonDict if issubclass(form, dict) else PythonSequence if form in (list, tuple) else PythonSet
        )
    is_class = form.__flags__ & 1 << 9 and all(
        base is object or base.__flags__ & 1 << 9 for base in form.__mro__
    )
    hooked = inspect.getattr_static(form, "__getattribute__") is not object.__getattribute__ or hasattr(
        form, "__getattr__"
    )
    own = is_class and not hooked and not form.__module__.startswith("cellengine.")
    return PlainObject if own or form is SimpleNamespace else None


def lift(context: AnyContext, source: Outside, value: Any, changes: bool) -> Value:
    """A container that a global or an attribute holds."""
    kind = _kind_class(type(value))
    if kind is None:
        raise Unsupported(f"{source.label} cannot be compiled")
    return Value(kind([value], changes), (Objects(context).root(source),))
