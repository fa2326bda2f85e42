"""Indexing, searching and walking tuples, lists, dicts, sets and fixed arrays."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from functools import partial

from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.comparison import equal
from cellengine.compiler.systems.fields import Fields, position
from cellengine.compiler.systems.ir import FALSE, Unsupported, literal
from cellengine.compiler.systems.kinds import ArrayField, Group, Value

MAX_UNROLLED = 256


@dataclass(frozen=True)
class Walk:
    """Something to loop over: an i64 length, and the item at an i64 index below it."""

    length: str
    item: Callable[[str], Value]
    reversible: bool = False


def _members(container: Value) -> list[Value]:
    assert isinstance(container.kind, Group)
    if container.kind.form is dict:
        return list(map(kinds.constant, container.kind.keys))
    return list(container.items())


def _choose(fields: Fields, index: str, items: list[Value]) -> Value:
    return fields.body.switch(index, [partial(items.__getitem__, number) for number in range(len(items))])


def _id_at(fields: Fields, address: str, index: str) -> Value:
    body = fields.body
    place = body.op(f"getelementptr i64, ptr {body.op(f'inttoptr i64 {address} to ptr')}, i64 {index}")
    return kinds.integer(body.op(f"load i64, ptr {place}"))


def walk(fields: Fields, value: Value) -> Walk:
    value = fields.body.present(value)
    kind = value.kind
    if kind == kinds.IDS:
        return Walk(value.parts[1], partial(_id_at, fields, value.operand))
    if isinstance(kind, ArrayField):
        return Walk(
            str(fields.length(kind)), lambda index: fields.read_item(value, kinds.integer(index)), True
        )
    if not isinstance(kind, Group) or kind.form in (set, frozenset):
        raise Unsupported(f"the items of {kind.noun} cannot be used in compiled code")
    items = _members(value)
    return Walk(str(len(items)), lambda index: _choose(fields, index, items), True)


def unrolled(fields: Fields, value: Value) -> list[Value]:
    """All the items, read now."""
    items = walk(fields, value)
    length = literal(items.length)
    if length is None or length > MAX_UNROLLED:
        raise Unsupported(
            f"{value.kind.noun} is too long to be used whole, but a for loop over it would compile"
        )
    return [items.item(str(index)) for index in range(length)]


def contains(fields: Fields, container: Value, item: Value) -> str:
    container = fields.body.present(container)
    kind = container.kind
    if isinstance(kind, Group) and kind.form in (dict, set, frozenset):
        _require_hashable(item)
    members = _members(container) if isinstance(kind, Group) else unrolled(fields, container)
    return fields.body.either(
        FALSE, *(equal(fields.body, member, item, contained=True) for member in members)
    )


def _require_hashable(key: Value) -> None:
    kind = key.kind.inner if isinstance(key.kind, kinds.Maybe) else key.kind
    if not (kind in kinds.NUMBERS or kinds.is_text(kind) or kind == kinds.NONE):
        raise Unsupported(f"{kind.noun} is looked up in a dict or set")


def subscript(fields: Fields, container: Value, index: Value, default: Value | None = None) -> Value:
    """`container[index]`, or for a dict with a `default`, `container.get(index, default)`."""
    body = fields.body
    container = body.present(container)
    kind = container.kind
    if isinstance(kind, ArrayField):
        for step in array_steps(index):
            if not isinstance(container.kind, ArrayField):
                raise body.hand_back()
            container = fields.read_item(container, step)
        return container
    if not isinstance(kind, Group) or kind.form in (set, frozenset, Collection):
        raise Unsupported(f"{kind.noun} cannot be indexed in compiled code")
    items = list(container.items())
    if kind.form is not dict:
        return _choose(fields, position(body, index, len(items)), items)
    _require_hashable(index)
    found = str(len(items))
    for number, key in enumerate(_members(container)):
        found = body.select(equal(body, key, index), "i64", str(number), found)
    return _choose(fields, found, [*items, default] if default else items)


def dict_method(fields: Fields, mapping: Value, name: str) -> Callable[..., Value]:
    """What emits `get`, or for a loop to go over, `keys`, `values` or `items`."""
    if name == "get":
        return lambda key, default=None, /: subscript(fields, mapping, key, default or Value(kinds.NONE))
    keys, values = _members(mapping), list(mapping.items())
    pairs = [kinds.group(tuple, list(pair)) for pair in zip(keys, values, strict=True)]
    return lambda: kinds.group(Collection, {"keys": keys, "values": values, "items": pairs}[name])


def array_steps(index: Value) -> list[Value]:
    """The one index of `grid[i]`, or the several of `grid[i, j]`."""
    several = isinstance(index.kind, Group) and issubclass(index.kind.form, tuple) and index.kind.items
    return list(index.items()) if several else [index]
