"""Calls of pure Python functions, such as those of text, as look-ups in a table of their results.

Where the arguments have few values, the table is made when compiling, and text that comes out of it is one of
a known set. Otherwise it is a cache, which calls Python for arguments that it has not seen.
"""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import F64, I64, POINTER, ConstantData, Operand, word
from cellengine.compiler.systems import containers, kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import BOOL, INT, TEXT, Choice, Group, Kind, Value
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.lazy_kinds import module
from cellengine.compiler.systems.packing import Packing
from cellengine.compiler.systems.result_cache import (
    CACHE,
    FAILED,
    FILL,
    KEY,
    ROW,
    ROW_BITS,
    ResultCache,
    attempt,
)
from cellengine.core.store.random import GAMMA

MAX_KNOWN = 256
"""The most combinations of arguments that are worked out when compiling."""
_LONGEST = 2**12
"""Longer text is not made when compiling, where a loop might multiply its length on each pass."""
_MAX_SETS = 12
"""A line that gives more sets of text than this is in a loop that lengthens it, or in a much-used helper."""


def as_tuple(context: Context, value: Value) -> Value:
    return kinds.group(tuple, containers.unrolled(context.fields, value))


def constant(context: Context, value: Any) -> Value:
    if type(value) is tuple:
        return kinds.group(tuple, [constant(context, item) for item in value])
    return module(context, "enums").constant(value) if isinstance(value, Enum) else kinds.constant(value)


def looked_up(body: Body, index: Operand, numbers: Sequence[float]) -> Operand:
    """`numbers[index]`, which are all ints or all floats. An index outside them gives the first."""
    type = F64 if isinstance(numbers[0], float) else I64
    if index.constant is not None:
        return kinds.constant(numbers[index.constant] + 0 if type == I64 else numbers[index.constant]).operand
    if type == I64 and list(numbers) == list(range(first := int(numbers[0]), first + len(numbers))):
        return body.add(index, word(first))
    index = body.select(body.compare("<", index, word(len(numbers)), signed=False), index, word(0))
    table = ConstantData(np.array(numbers, np.float64 if type == F64 else np.int64).tobytes())
    return body.load(type, body.offset(table, index, 8))


def chosen(context: Context, index: Operand, results: Sequence[Any]) -> Value:
    """`results[index]`."""
    body = context.body
    if index.constant is not None:
        results, index = [results[index.constant]], word(0)
    good = [each for each in results if each is not FAILED]
    if len(good) < len(results):
        body.require(body.nonzero(looked_up(body, index, [int(each is not FAILED) for each in results])))
        if not good:
            raise body.hand_back()
        results = [good[0] if each is FAILED else each for each in results]
    types = set(map(type, results))
    if types == {str}:
        options = {text: number for number, text in enumerate(dict.fromkeys(results))}
        return Value(
            Choice(tuple(options)), (looked_up(body, index, list(map(options.__getitem__, results))),)
        )
    if types in ({bool}, {int}, {float}):
        kind = [kinds.constant(each).kind for each in results][0]  # noqa: RUF015 - it refuses a huge int
        number = looked_up(body, index, results)
        return Value(kind, (body.nonzero(number) if kind == BOOL else number,))
    return body.dispatch(index, [partial(constant, context, each) for each in results])


def _domain(body: Body, value: Value) -> tuple[Sequence[Any], Operand] | None:
    """All that a value may be, and the index of what it is."""
    kind = value.kind
    if options := getattr(kind, "members", None) or (kind.options if isinstance(kind, Choice) else None):
        return (
            (options, value.operand)
            if value.operand.constant is None
            else ([options[value.operand.constant]], word(0))
        )
    if kind == kinds.NONE:
        return [None], word(0)
    if kind in (BOOL, INT, kinds.FLOAT) and (known := value.operand.constant) is not None:
        return [bool(known) if kind == BOOL else known], word(0)
    if kind == BOOL:
        return [False, True], body.convert(value.operand, I64, signed=False)
    if kind == INT and (size := body.size(value.operand)) <= 16:
        return range(-size, size + 1), body.add(value.operand, word(size))
    return None


def _leaves(value: Value) -> list[Value]:
    if isinstance(value.kind, Group) and issubclass(value.kind.form, tuple):
        return [leaf for item in value.items() for leaf in _leaves(item)]
    return [value]


def _with_plain_text(context: Context, value: Value) -> Value:
    """The same value, with text in place of whatever stands for text."""
    kind = value.kind
    if isinstance(kind, Group) and issubclass(kind.form, tuple) and not kinds.is_color(kind):
        return kinds.group(kind.form, [_with_plain_text(context, item) for item in value.items()])
    if isinstance(kind, kinds.Maybe) and kind.inner.stands_for_text:
        flag, inner = value.items()
        return context.body.fork(flag.operand, partial(kind.inner.text, context, inner), lambda: None)
    return kind.text(context, value) or value


def _rebuilt(kind: Kind, leaves: Iterator[Any]) -> Any:
    if isinstance(kind, Group) and issubclass(kind.form, tuple):
        return tuple.__new__(kind.form, [_rebuilt(item, leaves) for item in kind.items])
    return next(leaves)


def _is_long(result: Any) -> bool:
    return type(result) is str and len(result) > _LONGEST


def result_of(
    context: Context, function: Callable[..., Any], kind: Kind | None, values: Sequence[Value]
) -> Value:
    body, given = context.body, _with_plain_text(context, kinds.group(tuple, list(values)))
    domains = [domain for leaf in _leaves(given) if (domain := _domain(body, leaf))]
    count = math.prod(len(options) for options, _ in domains)
    if len(domains) == len(_leaves(given)) and count <= MAX_KNOWN:
        combinations = itertools.product(*(options for options, _ in domains))
        results = [attempt(function, _rebuilt(given.kind, iter(each))) for each in combinations]
        seen = body.facts.learned.setdefault(("texts", body.place[:2]), set())
        if kind == TEXT and len(seen) <= _MAX_SETS:
            seen.add(tuple(results))
        if kind != TEXT or (len(seen) <= _MAX_SETS and not any(map(_is_long, results))):
            index = word(0)
            for options, position in domains:
                index = body.add(
                    body.multiply(index, word(len(options))), position if len(options) > 1 else word(0)
                )
            return chosen(context, index, results)
    if kind is None:
        raise Unsupported("this can be compiled only for text from a known set")
    return _cached(context, function, kind, given)


def _cached(context: Context, function: Callable[..., Any], kind: Kind, given: Value) -> Value:
    body, packing = context.body, Packing()
    packing.admit(given.kind)
    bound = Bound(ResultCache, KEY + packing.size, (function, kind == TEXT, packing))
    body.go_alone()
    places = [body.variable(word(0)) for _ in range(packing.size)]
    for place in places:
        body.store(place, word(0))
    packing.write(body, given, lambda at, bits: body.store(places[at], bits))
    key, mixed = [body.load(I64, place) for place in places], word(0)
    for bits in key:
        mixed = body.multiply(body.bit_xor(mixed, bits), word(GAMMA))
    number = body.shift_right(mixed, word(64 - ROW_BITS), signed=False)
    row = body.offset(body.given(PartOf(bound, CACHE), POINTER), number, 8 * (len(key) + 2))

    def column(index: int) -> Operand:
        return body.load(I64, body.offset(row, word(index), 8))

    def is_found() -> Operand:
        return body.both(
            body.nonzero(column(len(key))), *(body.same(column(n), bits) for n, bits in enumerate(key))
        )

    with body.when(body.invert(is_found()), likely=False):
        for index, bits in enumerate([number, *key], ROW):
            body.store(body.word_address(PartOf(bound, index)), bits)
        done = body.call_c("PyObject_CallObject", I64, body.given(PartOf(bound, FILL)), word(0), cold=True)
        body.call_c("Py_DecRef", I64, done)
        # A signal handler's exception stays set, and is raised when the native function returns.
        body.require(body.both(body.nonzero(done), body.nonzero(column(len(key)))))
    result = column(len(key) + 1)
    return Value(kind, (body.nonzero(result) if kind == BOOL else result,))
