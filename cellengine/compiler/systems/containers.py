"""Indexing, searching and walking tuples, lists, dicts, sets and fixed arrays."""

from collections.abc import Callable, Collection
from functools import partial

from cellengine.compiler.codegen.ir import (
    Operand,
    word,
)
from cellengine.compiler.native import arrays
from cellengine.compiler.native.types import Typed
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.comparison import equal
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import Fields, from_native_number, position
from cellengine.compiler.systems.kinds import ArrayField, Group, Value, Walk
from cellengine.compiler.systems.lazy_kinds import module

MAX_UNROLLED = 256


def _members(fields: Fields, container: Value) -> list[Value]:
    assert isinstance(container.kind, Group)
    if container.kind.form is dict:
        context = fields.body.context
        return [
            kinds.constant(key)
            if type(key) in (str, int)
            else module(context, "tabulation").constant(context, key)
            for key in container.kind.keys
        ]
    return list(container.items())


def _choose(fields: Fields, index: Operand, items: list[Value]) -> Value:
    """`items[index]`, with no branches where their kinds allow. Any other index hands the entity back."""
    body, kind = fields.body, kinds.unite_all(item.kind for item in items)
    alike = all(item.kind == kind or all(part.constant is not None for part in item.parts) for item in items)
    if index.constant is not None or not items or not alike or isinstance(kind, kinds.Conflict):
        return body.dispatch(index, [partial(items.__getitem__, number) for number in range(len(items))])
    body.require(body.compare("<", index, word(len(items)), signed=False))
    columns = zip(*(body.widen(item, kind).parts for item in items), strict=True)
    return Value(kind, tuple(body.pick(index, column) for column in columns))


def _listed(fields: Fields, numbers: Value, index: Operand) -> Value:
    assert isinstance(numbers.kind, kinds.NumberList)
    with fields.body.native() as code:
        number = arrays.item(code, Typed(numbers.kind.type, numbers.parts), index)
    return from_native_number(fields.body, number)


def walk(fields: Fields, value: Value) -> Walk:
    body, value = fields.body, fields.body.present(value)
    kind = value.kind
    if found := kind.walk(body.context, value):
        return found
    if isinstance(kind, kinds.Either):
        return _walk_of_either(fields, value)
    if isinstance(kind, kinds.NumberList):
        return Walk(value.parts[-1], partial(_listed, fields, value), True)
    if isinstance(kind, ArrayField):
        return Walk(
            word(fields.length(kind)), lambda index: fields.read_item(value, kinds.integer(index)), True
        )
    if not isinstance(kind, Group) or kind.form in (set, frozenset, slice):
        raise Unsupported(f"the items of {kind.noun} cannot be used in compiled code")
    items = _members(fields, value)
    return Walk(word(len(items)), lambda index: _choose(fields, index, items), True)


def _walk_of_either(fields: Fields, value: Value) -> Walk:
    """One loop serves all its options, such as tuples of different lengths."""
    body, (tag, *options) = fields.body, value.items()
    if all(isinstance(option.kind, Group) for option in options):
        walks = [walk(fields, option) for option in options]
        # Its items are numbered on from those of the options before it.
        items = [each.item(word(index)) for each in walks for index in range(each.length.constant)]
        starts = [word(sum(each.length.constant for each in walks[:number])) for number in range(len(walks))]
        start, count = (body.pick(tag.operand, each) for each in (starts, [each.length for each in walks]))
        return Walk(count, lambda index: _choose(fields, body.add(start, index), items), True)
    if value.kind.depends:
        raise Unsupported(f"the items of {value.kind.noun} cannot be used in compiled code")

    def length_now() -> Operand:
        return body.each_case(lambda case: kinds.integer(walk(fields, case).length), value).operand

    def item(index: Operand) -> Value:
        return body.each_case(lambda case: walk(fields, case).item(index), value)

    return Walk(length_now(), item, False, length_now)


def known_length(fields: Fields, value: Value, most: int) -> int | None:
    """The number of items, if it is known now and is at most `most`."""
    kind = value.kind
    if isinstance(kind, Group):
        found = None if kind.form in (set, frozenset) else len(kind.items)
    elif (
        isinstance(kind, kinds.Either | kinds.Maybe)
        or kinds.is_text(kind)
        or kind.depends
        or (kind.in_arena and not kind.held)
    ):
        return None
    else:
        found = length(fields, value).constant
    return found if found is not None and found <= most else None


def length(fields: Fields, value: Value) -> Operand:
    value = fields.body.present(value)
    kind = value.kind
    if found := kind.length(fields.body.context, value):
        return found
    if isinstance(kind, kinds.Either):
        return fields.body.each_case(lambda case: kinds.integer(length(fields, case)), value).operand
    if isinstance(kind, kinds.NumpyArray):
        return value.parts[2]
    if kinds.is_text(kind):
        return module(fields.body.context, "text").length(fields.body.context, value)  # type: ignore[no-any-return]
    return word(len(kind.items)) if isinstance(kind, Group) else walk(fields, value).length


def unrolled(fields: Fields, value: Value) -> list[Value]:
    """All the items, read now."""
    items = walk(fields, value)
    length = items.length.constant
    if length is None and (length := fields.body.present(value).kind.usual_length(fields.body.context)):
        fields.body.require(
            fields.body.same(items.length, word(length)),
            cause="a list that is used whole has changed its length",
        )
    if length is None or length > MAX_UNROLLED:
        raise Unsupported(
            f"{value.kind.noun} of this length cannot be used whole, but a for loop over it would compile"
        )
    return [items.item(word(index)) for index in range(length)]


def contains(fields: Fields, container: Value, item: Value) -> Operand | None:
    """None if it takes a loop."""
    container = fields.body.present(container)
    kind = container.kind
    if found := kind.contains(fields.body.context, container, item):
        return found
    if isinstance(kind, Group) and kind.form in (dict, set, frozenset):
        _require_hashable(item)
    if not isinstance(kind, Group) and known_length(fields, container, MAX_UNROLLED) is None:
        return None
    members = _members(fields, container) if isinstance(kind, Group) else unrolled(fields, container)
    return fields.body.either(*(equal(fields.body, member, item, contained=True) for member in members))


def _require_hashable(key: Value) -> None:
    kind = key.kind.inner if isinstance(key.kind, kinds.Maybe) else key.kind
    if isinstance(kind, Group) and issubclass(kind.form, tuple):
        for item in kind.items:
            _require_hashable(Value(item))
    elif not (
        kinds.is_number(kind)
        or kinds.is_text(kind)
        or kind == kinds.NONE
        or kind.is_boxed
        or kind.stands_for_text
    ):
        raise Unsupported(f"{kind.noun} is looked up in a dict or set")


def subscript(fields: Fields, container: Value, index: Value, default: Value | None = None) -> Value:
    """`container[index]`, or for a dict with a `default`, `container.get(index, default)`."""
    body = fields.body
    container = body.present(container)
    kind = container.kind
    if default is None and (own := kind.item(body.context, container, index)):
        return own
    if isinstance(kind, ArrayField):
        for step in array_steps(index):
            if not isinstance(container.kind, ArrayField):
                raise body.hand_back()
            container = fields.read_item(container, step)
        return container
    if isinstance(kind, kinds.NumberList):
        return _listed(fields, container, position(body, index, container.parts[-1]))
    if not isinstance(kind, Group) or kind.form in (set, frozenset, Collection, slice):
        raise Unsupported(f"{kind.noun} cannot be indexed in compiled code")
    items = list(container.items())
    if kind.form is not dict:
        return _choose(fields, position(body, index, word(len(items))), items)
    _require_hashable(index)
    found = word(len(items))
    for number, key in enumerate(_members(fields, container)):
        found = body.select(equal(body, key, index), word(number), found)
    return _choose(fields, found, [*items, default] if default else items)


def dict_method(fields: Fields, mapping: Value, name: str) -> Callable[..., Value]:
    """What emits `get`, or for a loop to go over, `keys`, `values` or `items`."""
    if name == "get":
        return lambda key, default=None, /: subscript(fields, mapping, key, default or Value(kinds.NONE))
    keys, values = _members(fields, mapping), list(mapping.items())
    pairs = [kinds.group(tuple, list(pair)) for pair in zip(keys, values, strict=True)]
    return lambda: kinds.group(Collection, {"keys": keys, "values": values, "items": pairs}[name])


def array_steps(index: Value) -> list[Value]:
    """The one index of `grid[i]`, or the several of `grid[i, j]`."""
    several = isinstance(index.kind, Group) and issubclass(index.kind.form, tuple) and index.kind.items
    return list(index.items()) if several else [index]
