"""Python's large or changing containers, which are used in place, so a run costs nothing by their size."""

import ast
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

from cellengine.compiler.codegen.ir import I32, I64, Operand, word
from cellengine.compiler.systems import (
    arena,
    container_changes,
    kinds,
    lists,
    loops,
    sources,
    subset_library,
)
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.in_python import InPython, kind_class, note_written
from cellengine.compiler.systems.kinds import (
    AnyContext,
    Choice,
    Group,
    Keyed,
    Outside,
    Place,
    Value,
    Visitor,
    Walk,
)
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.object_calls import ObjectCalls
from cellengine.compiler.systems.outside_containers import CONTAINERS
from cellengine.compiler.systems.storage import in_subset

_NONE = Value(kinds.NONE)
_REMOVALS = PartOf(Bound(Binding, 1), 0)
"""Counts the changes to dicts and deques that end a loop over them, though the length may stay the same."""


def _removals(context: AnyContext, more: int = 0) -> Operand:
    body = context.body
    count: Operand = body.load(I64, place := body.word_address(_REMOVALS))
    if more:
        body.store(place, body.add(count, word(more)))
    return count


class Container(InPython):
    def length(self, context: AnyContext, value: Value) -> Operand:
        return ObjectCalls(context).call("PyObject_Size", value.operand)

    def truth(self, context: AnyContext, value: Value) -> Operand:
        return context.body.nonzero(self.length(context, value))  # type: ignore[no-any-return]

    def _require_type(self, context: AnyContext, *types: type) -> None:
        if not issubclass(self.python_type, types):
            raise context.body.hand_back()

    def call_clear(self, context: AnyContext, value: Value, /) -> Value:
        self._require_type(context, list, deque, dict, set)
        ObjectCalls(context).change(container_changes.clear, value.operand)
        _removals(context, 1)
        return _NONE

    def _write(self, context: AnyContext, container: Operand, key: Value, old: Operand, new: Value) -> None:
        """A list grows by an item that is written just past its end, where `old` is 0."""
        objects = ObjectCalls(context)
        context.inputs.change_containers()
        note_written(context, new.kind)
        place, item = objects.box(key), objects.box(new)
        objects.journal(container, place, old)
        if self.python_type is list and old.constant == 0:
            objects.call("PyList_Append", container, item, result=I32)
        else:
            objects.call("PyObject_SetItem", container, place, item, result=I32)
        objects.release(place, item)


class PythonSequence(Container, forms=(list, tuple)):
    """A list or a tuple."""

    def _at(self, context: AnyContext, value: Value, index: Operand) -> Operand:
        return ObjectCalls(context).call(
            f"Py{self.python_type.__name__.title()}_GetItem", value.operand, index
        )

    def _read(self, context: AnyContext, value: Value, index: Operand) -> Value:
        at = index.constant
        samples = (item for each in self.samples for item in (each if at is None else each[at : at + 1]))
        return self._inner(context, self._at(context, value, index), samples)

    def length(self, context: AnyContext, value: Value) -> Operand:
        return ObjectCalls(context).call(f"Py{self.python_type.__name__.title()}_Size", value.operand)

    def walk(self, context: AnyContext, value: Value) -> Walk:
        length = partial(self.length, context, value)

        def item(index: Operand) -> Value:
            if self.python_type is not tuple:  # It may have shrunk, as under `reversed`.
                context.body.require(context.body.compare("<", index, length()))
            return self._read(context, value, index)

        return Walk(length(), item, True, length)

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
        self._require_type(context, list)
        self._write(context, value.operand, kinds.integer(self.length(context, value)), word(0), item)
        return _NONE

    def call_extend(self, context: AnyContext, value: Value, more: Value, /) -> Value:
        self._require_type(context, list, deque)
        if isinstance(more.kind, InPython):
            context.body.require(context.body.compare("!=", more.operand, value.operand))
        loops.each(context, more, Visitor(partial(self.call_append, context, value)))
        return _NONE

    def in_place(self, context: AnyContext, op: type[ast.operator], value: Value, right: Value) -> Any:
        if self.python_type is tuple:
            return None
        if op is not ast.Add or not lists.form_of(right.kind):
            raise Unsupported(f"this change to {self.noun} cannot be compiled")
        self.call_extend(context, value, right)
        return value

    def call_insert(self, context: AnyContext, value: Value, index: Value, item: Value, /) -> Value:
        self._require_type(context, list, deque)
        note_written(context, item.kind)
        at = kinds.integer(context.body.whole(index))
        ObjectCalls(context).change(container_changes.insert, value.operand, at, item)
        _removals(context, self.python_type is deque)
        return _NONE

    def _take(self, context: AnyContext, value: Value, index: Value) -> Operand:
        self._require_type(context, list, deque)
        at = kinds.integer(position(context.body, index, self.length(context, value)))
        _removals(context, self.python_type is deque)
        return ObjectCalls(context).change(container_changes.pop, value.operand, at)

    def call_pop(self, context: AnyContext, value: Value, index: Value | None = None, /) -> Value:
        if index:
            self._require_type(context, list)
        item = self._take(context, value, index or kinds.integer(-1))
        return self._inner(context, item, (item for each in self.samples for item in each))

    def call_remove(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        self._take(context, value, lists.index_of(context, value, item))
        return _NONE

    def delete_item(self, context: AnyContext, value: Value, index: Value) -> bool:
        return not isinstance(index.kind, Group) and bool(self._take(context, value, index))


class PythonDeque(PythonSequence, forms=(deque,)):
    """A deque."""

    length = Container.length

    def _at(self, context: AnyContext, value: Value, index: Operand) -> Operand:
        objects = ObjectCalls(context)
        item = objects.call("PyObject_GetItem", value.operand, boxed := objects.box(kinds.integer(index)))
        objects.release(boxed, item)  # The deque still holds it.
        return item

    def _read(self, context: AnyContext, value: Value, index: Operand) -> Value:
        samples = (item for each in self.samples for item in each)
        return self._inner(context, self._at(context, value, index), samples)

    def walk(self, context: AnyContext, value: Value) -> Walk:
        body, before, walk = context.body, _removals(context), super().walk(context, value)

        def length_now() -> Operand:
            body.require(body.same(before, _removals(context)), cause="a deque changes in a loop over one")
            return walk.length

        return walk._replace(length_now=length_now)

    def item(self, context: AnyContext, value: Value, index: Value) -> Value | None:
        return None if kinds.is_slice(index.kind) else super().item(context, value, index)

    def _add(self, context: AnyContext, value: Value, item: Value, index: int, far_end: int) -> Value:
        objects = ObjectCalls(context)
        objects.release(is_full := objects.invoke(container_changes.is_full, value.operand))

        def make_room() -> None:
            self._take(context, value, kinds.integer(far_end))

        context.body.fork(context.body.same(is_full, objects.constant(True)), make_room, lambda: None)
        return self.call_insert(context, value, kinds.integer(index), item)

    def call_append(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        return self._add(context, value, item, 2**62, 0)

    def call_appendleft(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        return self._add(context, value, item, 0, -1)

    def call_popleft(self, context: AnyContext, value: Value, /) -> Value:
        item = self._take(context, value, kinds.integer(0))
        return self._inner(context, item, (item for each in self.samples for item in each))


class PythonSet(Container, forms=(each for each in CONTAINERS if issubclass(each, set | frozenset))):
    """A set."""

    def contains(self, context: AnyContext, value: Value, item: Value) -> Operand:
        objects = ObjectCalls(context)
        key = objects.box(item, key=True)
        found = objects.call("PySet_Contains", value.operand, key, result=I32)
        objects.release(key)
        return context.body.nonzero(found)  # type: ignore[no-any-return]

    def call_add(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        note_written(context, item.kind)
        return self._toggle_if(context, value, item, context.body.invert(self.contains(context, value, item)))

    def call_discard(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        return self._toggle_if(context, value, item, self.contains(context, value, item))

    def call_remove(self, context: AnyContext, value: Value, item: Value, /) -> Value:
        context.body.require(found := self.contains(context, value, item))
        return self._toggle_if(context, value, item, found)

    def _toggle_if(self, context: AnyContext, value: Value, item: Value, condition: Operand) -> Value:
        def toggle() -> None:
            ObjectCalls(context).change(container_changes.toggle, value.operand, item)

        self._require_type(context, set)
        context.body.fork(condition, toggle, lambda: None)
        return _NONE

    def walk(self, context: AnyContext, value: Value) -> Walk:
        members = PythonSequence([list(each) for each in self.samples], self.changes, self.depth)
        listed = ObjectCalls(context).change(container_changes.listed, value.operand)
        walk = members.walk(context, Value(members, (listed,)))
        return Walk(walk.length, walk.item)


class PythonDict(Container, forms=(dict, defaultdict, Counter)):
    """A dict. Python gives a defaultdict its missing keys."""

    def _find(self, context: AnyContext, value: Value, key: Value) -> Operand:
        objects = ObjectCalls(context)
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
        body, objects, count = context.body, ObjectCalls(context), self.length(context, value)
        keys, cursor = arena.allocate(body, body.multiply(count, word(8))), body.reserve(I64)
        arena.pin(body)
        before = _removals(context)
        body.store(cursor, word(0))

        def note_key(index: Operand) -> None:
            places = (body.reinterpret(each, I64) for each in (cursor, body.offset(keys, index, 8)))
            body.call_c("PyDict_Next", I32, value.operand, *places, word(0))

        def length_now() -> Operand:
            is_same = body.same(self.length(context, value), count), body.same(before, _removals(context))
            body.require(body.both(*is_same), cause="a dict changes in a loop over one")
            return count

        def item(index: Operand) -> Value:
            length_now()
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

    def _take(self, context: AnyContext, value: Value, key: Value) -> Operand:
        _removals(context, 1)
        return ObjectCalls(context).change(container_changes.pop_key, value.operand, key)

    def call_pop(self, context: AnyContext, value: Value, key: Value, default: Value | None = None, /) -> Any:
        body, found = context.body, self.contains(context, value, key)
        if default is None:
            body.require(found)

        def take() -> Value:
            return self._inner(context, self._take(context, value, key), self._values(key))

        return body.fork(found, take, lambda: default) if default else take()

    def delete_item(self, context: AnyContext, value: Value, index: Value) -> bool:
        context.body.require(self.contains(context, value, index))
        return bool(self._take(context, value, index))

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


def lift_deque(context: AnyContext, value: Value) -> Value:
    source: Any = value.kind
    context.inputs.expect(source, partial(sources.has_type, deque))
    return lift(context, source, context.inputs.peek(source), True)


def lift(context: AnyContext, source: Outside, value: Any, changes: bool) -> Value:
    """A container that a global or an attribute holds."""
    kind = kind_class(type(value))
    if kind is None:
        raise Unsupported(f"{source.label} cannot be compiled")
    return Value(kind([value], changes), (ObjectCalls(context).root(source),))
