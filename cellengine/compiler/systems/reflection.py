"""The functions that take an attribute's name, an index or a function as a value, such as `getattr`."""

import functools
import operator
from collections.abc import Callable
from functools import partial, reduce
from typing import Any

from cellengine.compiler.systems import calls, kinds, operations, subset_library
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Choice, Keyed, Kind, Value
from cellengine.compiler.systems.storage import in_subset


def _by_name(context: Context, name: Value, emit: Callable[[str], Value | None]) -> Value:
    body = context.body
    if not isinstance(name.kind, Choice):
        raise Unsupported("the name of an attribute must be written out, or come from an enum")
    return body.dispatch(
        name.operand, [partial(body.attempt_part, each, emit, each) for each in name.kind.options]
    )


def _get(context: Context, owner: Value, name: Value, /) -> Value:
    return _by_name(context, name, partial(calls.attribute, context, owner))


def _set(context: Context, owner: Value, name: Value, value: Value, /) -> Value:
    owner = context.body.present(owner)
    return _by_name(context, name, lambda each: calls.attribute_place(context, each, owner)[1](value))


class _Prepared(Keyed):
    """What `itemgetter`, `attrgetter` or `partial` gives. `emit` takes its arguments, then the call's."""

    noun = "a function"

    def __init__(self, emit: Callable[..., Value], given: Kind, named: Kind) -> None:
        self.emit, self.given, self.named = emit, given, named

    @property
    def held(self) -> tuple[Kind, ...]:
        return self.given, self.named

    def call(
        self, context: Context, value: Value, arguments: list[Value], keywords: dict[str, Value]
    ) -> Value:
        given, named = value.items()
        assert isinstance(named.kind, kinds.Group)
        keywords = dict(zip(named.kind.keys, named.items(), strict=True)) | keywords
        return self.emit(context, list(given.items()), arguments, keywords)


def _prepare(
    emit: Callable[..., Value], _: Context, first: Value, /, *rest: Value, **keywords: Value
) -> Value:
    given, named = (
        kinds.group(tuple, [first, *rest]),
        kinds.group(dict, list(keywords.values()), tuple(keywords)),
    )
    return Value(_Prepared(emit, given.kind, named.kind), given.parts + named.parts)


def _getter(
    get: Callable[[Context, Value, Value], Value],
    context: Context,
    given: list[Value],
    arguments: list[Value],
    keywords: dict[str, Value],
) -> Value:
    if len(arguments) != 1 or keywords:
        raise context.body.hand_back()
    found = [get(context, arguments[0], each) for each in given]
    return found[0] if len(found) == 1 else kinds.group(tuple, found)


def _dotted(context: Context, owner: Value, path: Value) -> Value:
    return _by_name(
        context, path, lambda each: reduce(partial(calls.attribute, context), each.split("."), owner)
    )


def _partial(
    context: Context, given: list[Value], arguments: list[Value], keywords: dict[str, Value]
) -> Value:
    return context.invoke(given[0], given[1:] + arguments, keywords)


def _reduce(context: Context, function: Value, items: Value, start: Value | None = None, /) -> Value:
    first = kinds.group(tuple, [start]) if start else Value(kinds.NONE)
    return in_subset(context, subset_library.reduced, function, items, first)


CALLS: dict[Any, Callable[..., Value]] = {
    getattr: _get,
    setattr: _set,
    functools.partial: partial(_prepare, _partial),
    functools.reduce: _reduce,
    operator.attrgetter: partial(_prepare, partial(_getter, _dotted)),
    operator.itemgetter: partial(_prepare, partial(_getter, operations.item)),
}
