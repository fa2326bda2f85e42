"""The functions that take or make something to go over, such as `sum`, `sorted`, `list` and `heappush`."""

import ast
import collections
import heapq
import itertools
from collections.abc import Callable, Collection
from enum import EnumType
from functools import partial, reduce
from types import NoneType
from typing import Any

from cellengine.compiler.codegen.ir import F64, FALSE, TRUE, Operand
from cellengine.compiler.systems import (
    comparison,
    containers,
    hash_table,
    hashed,
    iterators,
    kinds,
    lists,
    operations,
    subset_library,
)
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.hashed import in_any_order
from cellengine.compiler.systems.kinds import (
    BOOL,
    FLOAT,
    INT,
    MIXED,
    NONE,
    Group,
    Outside,
    Value,
    boolean,
    constant,
)
from cellengine.compiler.systems.storage import in_subset

_NONE = Value(NONE)
_CLASSES: dict[kinds.Kind, type] = {BOOL: bool, INT: int, FLOAT: float, NONE: NoneType}


def _sum(context: Context, items: Value, /, start: Value | None = None) -> Value:
    """As the running Python adds, which for floats depends on its version."""
    start = start or kinds.integer(0)
    if kinds.is_text(start.kind):
        raise context.body.hand_back()
    if isinstance(items.kind, hashed.LocalSet) and items.kind.entry(context.body)[0] in (INT, kinds.NOTHING):
        items = in_any_order(items) if start.kind == INT else items
    if (few := lists.few_items(context, items)) is not None:
        if not subset_library.COMPENSATES or all(each.kind in (INT, BOOL) for each in (start, *few)):
            return reduce(partial(operations.binary, context, ast.Add), few, start)
        items = kinds.group(tuple, few)
    function = subset_library.compensated_sum if subset_library.COMPENSATES else subset_library.plain_sum
    return in_subset(context, function, items, start)


def _extreme(
    op: type[ast.cmpop],
    context: Context,
    first: Value,
    /,
    *rest: Value,
    key: Value = _NONE,
    default: Value | None = None,
) -> Value:
    body = context.body
    if rest and default:
        raise body.hand_back()
    items = kinds.group(tuple, [first, *rest]) if rest else in_any_order(first) if key.kind == NONE else first
    few = [first, *rest] if rest else lists.few_items(context, items) if key.kind == NONE else None
    if few and key.kind == NONE:
        return reduce(partial(_better, context, op), few)
    items = items if few is None else kinds.group(tuple, few)
    flags = constant(op is ast.Gt), constant(default is not None)
    return in_subset(context, subset_library.extreme, items, key, *flags, default or _NONE)


def _better(context: Context, op: type[ast.cmpop], best: Value, other: Value) -> Value:
    body = context.body
    best, other = body.present(best), body.present(other)
    wins, kind = comparison.order(body, op, other, best), kinds.unite(best.kind, other.kind)
    if kind not in kinds.NUMBERS:
        return body.fork(wins, lambda: other, lambda: best)
    pairs = zip(body.widen(other, kind).parts, body.widen(best, kind).parts, strict=True)
    return Value(kind, tuple(body.select(wins, *pair) for pair in pairs))


def _truths(every: bool, context: Context, items: Value, /) -> Value:
    body, items = context.body, in_any_order(items)
    if containers.known_length(context.fields, items, iterators.FEW) is None:
        return in_subset(context, subset_library.all_of if every else subset_library.any_of, items)
    truths = [comparison.truth(body, item) for item in containers.unrolled(context.fields, items)]
    return boolean(body.both(*truths) if every else body.either(*truths))


def _sorted(context: Context, items: Value, /, *, key: Value = _NONE, reverse: Value | None = None) -> Value:
    backward = kinds.integer(context.body.whole(reverse or kinds.integer(0)))
    if key.kind == NONE:
        items = in_any_order(items)
    elif not isinstance(items.kind, Group):  # Python has all the items before it asks for the first key.
        items = lists.collected(context, items, tuple)
    return in_subset(context, subset_library.sorted_list, items, key, backward)


def _next(context: Context, items: Value, default: Value | None = None, /) -> Value:
    if not isinstance(items.kind, iterators.Iterator):
        raise Unsupported(f"next() of {items.kind.noun} cannot be compiled")
    return in_subset(context, subset_library.first, items, constant(default is not None), default or _NONE)


def _collection(form: type, context: Context, items: Value | None = None, /) -> Value:
    return lists.collected(context, items, form) if items else lists.display(context, form, [])


def _dict(context: Context, pairs: Value | None = None, /, **named: Value) -> Value:
    given = kinds.group(dict, list(named.values()), tuple(named))
    if not pairs and (fixed := context.body.unchanged(given)):
        return fixed
    made = hashed.dict_of(context, pairs)
    for name, value in named.items():
        hash_table.store(context, made, constant(name), value)
    return made


def _filter(context: Context, function: Value, items: Value, /) -> Value:
    return in_subset(context, subset_library.filtered, function, iterators.require_iterable(context, items))


def _count(context: Context, start: Value | None = None, step: Value | None = None) -> Value:
    first, stride = (
        context.body.whole(each) for each in (start or kinds.integer(0), step or kinds.integer(1))
    )
    return in_subset(context, subset_library.counted, kinds.integer(first), kinds.integer(stride))


def _islice(context: Context, items: Value, first: Value, second: Value | None = None, /) -> Value:
    bounds = (first, second) if second else (kinds.integer(0), first)
    return in_subset(
        context,
        subset_library.first_few,
        items,
        *(kinds.integer(context.body.whole(each)) for each in bounds),
    )


def _chain(context: Context, first: Value, /, *rest: Value) -> Value:
    return _folded(context, subset_library.chain, first, list(rest) or [kinds.group(tuple, [])])


def _length(context: Context, items: Value, /) -> Value:
    if items.kind == kinds.WORLD and (known := context.registry.find("World.__len__")):
        return known.emit(context, items)  # type: ignore[no-any-return]
    return kinds.integer(containers.length(context.fields, items))


def _product(context: Context, /, *iterables: Value, repeat: Value | None = None) -> Value:
    body, pools = context.body, []
    times = body.whole(repeat).constant if repeat else 1
    if times is None or not 0 < times * len(iterables) <= iterators.FEW:
        raise Unsupported("product() cannot be compiled with these arguments")
    for number, each in enumerate(iterables):
        with body.within(number):
            pools.append(
                each if isinstance(each.kind, iterators.Range) else lists.collected(context, each, tuple)
            )
    return _folded(
        context, subset_library.product, kinds.group(tuple, [kinds.group(tuple, [])]), pools * times
    )


def _folded(context: Context, function: Any, result: Value, items: list[Value]) -> Value:
    for number, item in enumerate(items):
        with context.body.within(number):
            result = in_subset(context, function, result, item)
    return result


def _combinations(context: Context, iterable: Value, r: Value) -> Value:
    if context.body.whole(r).constant != 2:
        raise Unsupported("combinations() can be compiled only for pairs")
    return in_subset(context, subset_library.pairs, lists.collected(context, iterable, tuple))


def _on_heap(function: Any, context: Context, heap: Value, /, *items: Value) -> Value:
    form = lists.form_of(heap.kind) or getattr(heap.kind, "python_type", None)
    if form is not list or len(items) + 1 != function.__code__.co_argcount:
        raise Unsupported(f"{function.__name__}() cannot be compiled with these arguments")
    return in_subset(context, function, heap, *items)


def _is_instance(context: Context, value: Value, wanted: Value, /) -> Value:
    body, kind = context.body, value.kind
    options = wanted.items() if isinstance(wanted.kind, Group) and wanted.kind.form is tuple else [wanted]
    classes = tuple(
        context.inputs.peek(each.kind) if isinstance(each.kind, Outside) else None for each in options
    )
    if not all(type(each) in (type, EnumType) for each in classes):
        raise Unsupported("isinstance() cannot be compiled with this type")

    def fits(form: Any) -> Operand:
        if not isinstance(form, type):
            raise Unsupported(f"isinstance() of {kind.noun} cannot be compiled")
        return TRUE if issubclass(form, classes) else FALSE  # type: ignore[arg-type]

    if isinstance(kind, kinds.Maybe):
        flag, inner = value.items()
        return body.fork(
            flag.operand, partial(_is_instance, context, inner, wanted), lambda: boolean(fits(NoneType))
        )
    if kind == MIXED:
        return boolean(body.select(value.parts[1], fits(int), fits(float)))
    return boolean(fits(_class_of(context, kind)))


def _type(context: Context, value: Value, /) -> Value:
    def of(form: Any) -> Value:
        if not isinstance(form, type):
            raise Unsupported(f"type() of {value.kind.noun} cannot be compiled")
        return Value(kinds.fixed(form))

    if value.kind == MIXED:
        return context.body.fork(value.parts[1], partial(of, int), partial(of, float))
    return of(_class_of(context, value.kind))


def _class_of(context: Context, kind: kinds.Kind) -> Any:
    if isinstance(kind, Outside):
        return type(context.inputs.peek(kind))
    plain = str if kinds.is_text(kind) else _CLASSES.get(kind)
    form = getattr(kind, "python_type", getattr(kind, "form", plain))
    return None if form is Collection else form  # That stands for a dict's view.


def _is_plain(whole: bool, context: Context, value: Value) -> Value:
    value = context.body.present(value)
    if value.kind == MIXED:
        return boolean(value.parts[1] if whole else context.body.invert(value.parts[1]))
    return constant(value.kind in ((INT, BOOL) if whole else (FLOAT,)))


def _require_order(context: Context, key: Value) -> Value:
    body = context.body
    if key.kind.in_arena:
        raise Unsupported(f"sorting by {key.kind.noun} cannot be compiled")
    floats: list[Operand] = [part for part in key.parts if part.type.kind == F64.kind]
    body.require(body.both(*(body.same(part, part) for part in floats)), cause="NaN is sorted")
    return _NONE


CALLS: dict[Any, Callable[..., Value]] = {
    all: partial(_truths, True),
    any: partial(_truths, False),
    dict: _dict,
    enumerate: iterators.enumerate_of,
    filter: _filter,
    isinstance: _is_instance,
    iter: lambda context, items, /: lists.mapped(context, None, items),
    len: _length,
    list: partial(_collection, list),
    map: lambda context, function, items, /: lists.mapped(context, function, items),
    max: partial(_extreme, ast.Gt),
    min: partial(_extreme, ast.Lt),
    next: _next,
    range: iterators.range_of,
    reversed: iterators.reversed_of,
    set: hashed.set_of,
    sorted: _sorted,
    sum: _sum,
    tuple: partial(_collection, tuple),
    type: _type,
    zip: iterators.zip_of,
    collections.Counter: hashed.counter_of,
    collections.defaultdict: hashed.defaultdict_of,
    collections.deque: lists.deque_of,
    heapq.heapify: partial(_on_heap, subset_library.heapify),
    heapq.heappop: partial(_on_heap, subset_library.heappop),
    heapq.heappush: partial(_on_heap, subset_library.heappush),
    itertools.chain: _chain,
    itertools.combinations: _combinations,
    itertools.count: _count,
    itertools.islice: _islice,
    itertools.pairwise: lambda context, items, /: in_subset(context, subset_library.pairwise, items),
    itertools.product: _product,
    subset_library.is_float: partial(_is_plain, False),
    subset_library.is_int: partial(_is_plain, True),
    subset_library.is_same_item: lambda context, a, b: boolean(
        comparison.equal(context.body, a, b, contained=True)
    ),
    subset_library.require_order: _require_order,
}
"""Each takes the `Context`, and then the call's arguments."""
