"""Attributes and calls, of whatever kind of value."""

import operator
import sys
from collections.abc import Callable, Collection
from functools import partial
from types import FunctionType
from typing import Any

from cellengine.compiler.native.definition import NativeDefinition
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.systems import containers, kinds, lists, state, subset_library, text
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.inputs import SELF, attribute_of
from cellengine.compiler.systems.kinds import Group, Method, Outside, Place, Value
from cellengine.compiler.systems.names import Closure
from cellengine.compiler.systems.native_calls import call_native, to_list
from cellengine.compiler.systems.outside_containers import is_plain_record
from cellengine.compiler.systems.registry import SystemIntrinsic, WrongArguments, call_checked
from cellengine.compiler.systems.storage import in_subset

Keywords = dict[str, Value]


def attribute(context: Context, owner: Value, name: str) -> Value:
    return context.body.each_case(partial(_attribute, context, name), context.body.present(owner))


def _attribute(context: Context, name: str, owner: Value) -> Value:
    kind, registry = owner.kind, context.registry
    if found := kind.attribute(context, owner, name):
        return found
    if isinstance(kind, kinds.CellRef):
        return context.fields.read(owner, name)
    if isinstance(kind, Outside):
        return _of_outside(context, kind, name)
    if kind == kinds.WORLD:
        if name == "tick":
            return context.engine.tick()
        if name in ("game", "is_replica", *context.fields.subject.services):
            return context.inputs.lift(context.body, attribute_of(attribute_of(SELF, "world"), name))
        if registry.find(f"World.{name}"):
            return Value(Method(name, kind))
    if isinstance(kind, Group) and name in getattr(kind.form, "_fields", ()):
        return list(owner.items())[kind.form._fields.index(name)]  # type: ignore[attr-defined]
    if isinstance(kind, Group) and is_plain_record(kind.form) and not name.startswith("_"):
        defined = vars(kind.form).get(name)
        if isinstance(defined, property):
            return invoke(context, _member(context, kind.form, name, "fget"), [owner], {})
        if isinstance(defined, FunctionType):
            function = _member(context, kind.form, name, "").kind
            assert isinstance(function, Outside)
            return Value(Method(function, kind), owner.parts)
    form = kind.form if isinstance(kind, Group) else str if kinds.is_text(kind) else None
    is_method = hasattr(kind, f"call_{name}") or (form and callable(getattr(form, name, None)))
    if is_method or (isinstance(kind, kinds.NumpyArray) and name == "tolist"):
        return Value(Method(name, kind), owner.parts)
    raise Unsupported(f".{name} of {kind.noun} cannot be compiled")


def _member(context: Context, owner: type, name: str, part: str) -> Value:
    """A function of a named tuple's class."""
    read = operator.attrgetter(f"{name}.{part}" if part else name)
    return context.inputs.lift(context.body, kinds.fixed(owner).part((name, part), name, read))


def _of_outside(context: Context, kind: Outside, name: str) -> Value:
    inputs, body = context.inputs, context.body
    if kind == SELF and name == "world":
        return Value(kinds.WORLD)
    defined = inputs.static_attribute(kind, name)
    if not isinstance(defined, property):
        return inputs.lift(body, attribute_of(kind, name))
    is_systems = kind == SELF and defined is vars(context.fields.subject.base).get(name)
    if is_systems and (known := context.registry.find(f"System.{name}")):
        return _registered(context, known, f"self.{name}", [Value(kind)], {})
    getter = kind.part(
        ("getter", name), f"{kind.label}.{name}", operator.attrgetter(f"__class__.{name}.fget")
    )
    return invoke(context, inputs.lift(body, getter), [Value(kind)], {})


def attribute_place(context: Context, name: str, owner: Value) -> Place:
    kind, fields = owner.kind, context.fields
    if found := kind.attribute_place(context, owner, name):
        return found
    if isinstance(kind, kinds.CellRef):
        return partial(fields.read, owner, name), partial(fields.write, owner, name)
    if isinstance(kind, Outside):
        return partial(attribute, context, owner, name), partial(state.assign, context, kind, name)
    raise Unsupported(f"assigning to .{name} of {kind.noun} cannot be compiled")


def invoke(context: Context, callee: Value, arguments: list[Value], keywords: Keywords) -> Value:
    def emit(callee: Value) -> Value:
        try:
            return callee.kind.call(context, callee, arguments, keywords) or _call(
                context, callee, arguments, keywords
            )
        except WrongArguments:
            raise Unsupported(f"{callee.kind.noun}() cannot be compiled with these arguments") from None

    return context.body.each_case(emit, context.body.present(callee))


def _call(context: Context, callee: Value, arguments: list[Value], keywords: Keywords) -> Value:
    kind, registry, inputs, known = callee.kind, context.registry, context.inputs, None
    if isinstance(kind, Closure):
        return context.call_closure(callee, arguments, keywords)
    source = kind.function if isinstance(kind, Method) else kind
    function: Any = inputs.peek(source) if isinstance(source, Outside) else None
    if isinstance(kind, Method):
        receiver = Value(kind.receiver, callee.parts)
        if isinstance(source, str) and kind.receiver != kinds.WORLD:
            return _settled(context, _built_in_method(context, receiver, source), arguments, keywords)
        arguments, name = [receiver, *arguments], getattr(function, "__name__", "")
        if kind.receiver == kinds.WORLD:
            known = registry.find(f"World.{source}")
        elif kind.receiver == SELF and function is vars(context.fields.subject.base).get(name):
            known = registry.find(f"System.{name}")
    if not known and isinstance(source, Outside):
        known = registry.find(function)
        if known and not (isinstance(source.key, tuple) and source.key[0] == "fixed"):
            inputs.expect_same(source)
    if known:
        return _registered(context, known, kind.noun, arguments, keywords)
    if isinstance(source, Outside):
        if isinstance(function, NativeDefinition):
            inputs.expect_same(source)
            return _native(context, source, arguments, keywords)
        if is_plain_record(function):
            new = source.part("new", source.label, operator.attrgetter("__new__"))
            _, *items = inputs.bind(context.body, new, [Value(source), *arguments], keywords).values()
            return kinds.group(function, items)
        if isinstance(function, FunctionType) and not _is_library(function):
            return context.call_helper(source, arguments, keywords, context.body.position)
        if isinstance(function, type) and not _is_library(function):
            from cellengine.compiler.systems import instances  # Few systems need it.

            if instances.is_plain_class(function):
                return instances.new(context, function, arguments, keywords)
    raise Unsupported(f"a call of {kind.noun}() cannot be compiled")


def _built_in_method(context: Context, receiver: Value, name: str) -> Callable[..., Value]:
    kind = receiver.kind
    if emit := getattr(kind, f"call_{name}", None):
        return partial(emit, context, receiver)
    if kinds.is_text(kind):
        return lambda *given, **named: text.method(context, receiver, name, list(given), named)
    if not isinstance(kind, Group):
        return partial(to_list, context.body, receiver)
    if kind.form is dict and name in ("get", "keys", "values", "items"):
        return containers.dict_method(context.fields, receiver, name)
    if name == "index" and lists.form_of(kind):
        return partial(lists.index_of, context, receiver)
    if name == "count" and lists.form_of(kind):
        return lambda item, /: in_subset(context, subset_library.count, receiver, item)
    if name == "copy" and kind.form is list:
        return lambda: lists.collected(context, receiver)
    if name == "_replace" and not kinds.is_color(kind):
        return partial(_replaced, context, receiver)
    if kind.form is Collection or issubclass(kind.form, tuple) or kind.origins == kinds.FOREIGN:
        raise Unsupported(f"{name}() of {kind.noun} that update did not make cannot be compiled")
    raise context.body.changing(kind)


def _replaced(context: Context, record: Value, /, **changes: Value) -> Value:
    form: Any = record.kind.form  # type: ignore[attr-defined]
    if not changes.keys() <= set(form._fields):
        raise context.body.hand_back()
    return kinds.group(form, list((dict(zip(form._fields, record.items(), strict=True)) | changes).values()))


def _settled(
    context: Context, emit: Callable[..., Value], arguments: list[Value], keywords: Keywords
) -> Value:
    """Call `emit` for each kind that its arguments may have."""

    def call(*values: Value) -> Value:
        named = dict(zip(keywords, values[len(arguments) :], strict=True))
        return call_checked(emit, *values[: len(arguments)], **named)

    return context.body.each_case(call, *arguments, *keywords.values())


def _native(context: Context, source: Outside, arguments: list[Value], keywords: Keywords) -> Value:
    return _settled(
        context, lambda *given, **named: call_native(context, source, list(given), named), arguments, keywords
    )


def _registered(
    context: Context, known: Any, label: str, arguments: list[Value], keywords: Keywords
) -> Value:
    """Call what the registry has in place of a twin."""
    if isinstance(known, SystemIntrinsic):
        return _settled(context, partial(known.emit, context), arguments, keywords)
    source = kinds.fixed(known, label)
    if isinstance(known, NativeDefinition | Intrinsic):
        return _native(context, source, arguments, keywords)
    return context.call_helper(source, arguments, keywords, context.body.position)


def _is_library(function: FunctionType | type) -> bool:
    """The line to blame is the game's call, not one inside the standard library or an installed package."""
    top = (function.__module__ or "").partition(".")[0]
    return (top in sys.stdlib_module_names and top != "colorsys") or top == "numpy"  # That one is arithmetic.
