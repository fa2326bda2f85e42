"""The sets and dicts that compiled code builds, and their methods."""

import ast
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.systems import containers, kinds, lists, loops, subset_library
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.hash_table import EMPTY, TABLE, UNORDERED, Hashed, Search, lose_order, store
from cellengine.compiler.systems.iterators import Range
from cellengine.compiler.systems.kinds import NONE, Group, Keyed, Kind, Place, Value, Visitor, Walk
from cellengine.compiler.systems.storage import (
    DATA,
    LENGTH,
    VERSION,
    get,
    in_subset,
    new_header,
    put,
    read,
)

_NONE = Value(NONE)
_CHANGED = "a dict or a set changes during a loop over it"
_NO_ORDER = "only Python knows the order of this set, but sorted() of it would compile"
_SET_OPERATORS: dict[type, Any] = {
    ast.BitOr: subset_library.chain,
    ast.BitAnd: subset_library.those_in,
    ast.Sub: subset_library.those_not_in,
}


class Defaulting(NamedTuple):
    """The form of a `defaultdict`, with the type that makes its missing values."""

    factory: type


def new(context: Context, form: Any) -> Value:
    body = context.body
    header = new_header(body, EMPTY + 1)
    put(body, header, TABLE, body.offset(header, word(EMPTY), 8))
    return Value((LocalSet if form is set else LocalDict)(form, frozenset((body.site_number(),))), (header,))


def is_set(kind: Kind) -> bool:
    return isinstance(kind, LocalSet) or (isinstance(kind, Group) and kind.form in (set, frozenset))


def in_any_order(iterable: Value) -> Value:
    """What can be gone over, even for a set."""
    kind = iterable.kind
    if isinstance(kind, Group) and is_set(kind):
        return Value(Group(tuple, kind.items), iterable.parts)
    return Value(DictView(kind, "keys"), iterable.parts) if isinstance(kind, LocalSet) else iterable


def set_of(context: Context, iterable: Value | None = None, /) -> Value:
    made = new(context, set)
    if iterable:
        LocalSet.call_update(made.kind, context, made, iterable)  # type: ignore[arg-type]
    return made


def dict_of(context: Context, pairs: Value | None = None, /, form: Any = dict) -> Value:
    made = new(context, form)
    if pairs:
        LocalDict.call_update(made.kind, context, made, pairs)  # type: ignore[arg-type]
    return made


def defaultdict_of(context: Context, factory: Value, /) -> Value:
    found = context.inputs.peek(factory.kind) if isinstance(factory.kind, kinds.Outside) else None
    if not any(found is each for each in (bool, int, float, list, set)):
        raise Unsupported(f"a defaultdict of {factory.kind.noun} cannot be compiled")
    return new(context, Defaulting(found))  # type: ignore[arg-type]


def counter_of(context: Context, items: Value | None = None, /) -> Value:
    made = new(context, Counter)
    if items:
        if _is_dict(items.kind):
            raise Unsupported("a Counter that is made from a dict cannot be compiled")
        in_subset(context, subset_library.tally, made, items)
    return made


def _is_dict(kind: Kind) -> bool:
    return isinstance(kind, LocalDict) or (isinstance(kind, Group) and kind.form is dict)


def _python_hash(body: Body, key: Value) -> Operand:
    """Of an int, or a tuple of them."""
    from cellengine.compiler.systems.set_order import LENGTH_SALT, MODULUS, PRIMES

    if getattr(key.kind, "plain", key.kind) == kinds.INT:
        body.require(body.between(1 - MODULUS, key.operand, MODULUS - 1), cause=_NO_ORDER)
        return body.select(body.same(key.operand, word(-1)), word(-2), key.operand)
    if not isinstance(key.kind, Group):
        raise Unsupported(_NO_ORDER)
    total = word(PRIMES[2])
    for item in key.items():
        total = body.add(total, body.multiply(_python_hash(body, item), word(PRIMES[1])))
        turned = body.bit_or(
            body.shift_left(total, word(31)), body.shift_right(total, word(33), signed=False)
        )
        total = body.multiply(turned, word(PRIMES[0]))
    total = body.add(total, word(len(key.kind.items) ^ LENGTH_SALT))
    body.require(body.compare("!=", total, word(-1)), cause=_NO_ORDER)
    return total


class LocalSet(Hashed):
    def walk(self, context: Context, value: Value) -> Walk:
        from cellengine.compiler.systems import set_order  # Few systems need it.

        body, header = context.body, value.operand
        if not set_order.is_as_expected():
            raise Unsupported(_NO_ORDER)
        body.require(body.same(get(body, header, UNORDERED), word(0)), cause=_NO_ORDER)
        key_kind, _, size = self.entry(body)
        version, data = get(body, header, VERSION), get(body, header, DATA, POINTER)

        def member(number: Operand) -> Value:
            return read(body, body.offset(body.offset(data, number, size), word(8)), key_kind)

        with body.within("order"):
            hashes = lists.new(context)
            members = Walk(
                self.length(context, value), lambda at: kinds.integer(_python_hash(body, member(at)))
            )
            loops.over(body, members, Visitor(partial(lists.append, context, hashes)))
            table = in_subset(context, set_order.table_of, hashes)
            numbers = containers.walk(context.fields, in_subset(context, subset_library.natural_ones, table))

        def length_now() -> Operand:
            body.require(body.same(version, get(body, header, VERSION)), cause=_CHANGED)
            return numbers.length

        return Walk(numbers.length, lambda at: member(numbers.item(at).operand), length_now=length_now)

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body = context.body
        if op is ast.Is or not (is_set(left.kind) and is_set(right.kind)):
            return super().compare(context, op, left, right)
        small, large = (right, left) if op in (ast.Gt, ast.GtE) else (left, right)
        sizes = (containers.length(context.fields, each) for each in (small, large))
        fits = body.compare({ast.Eq: "==", ast.NotEq: "==", ast.Lt: "<", ast.Gt: "<"}.get(op, "<="), *sizes)
        holds = body.both(
            fits, in_subset(context, subset_library.are_all_in, in_any_order(small), large).operand
        )
        return kinds.boolean(body.invert(holds) if op is ast.NotEq else holds)

    def binary(self, context: Context, op: type[ast.operator], left: Value, right: Value) -> Value | None:
        if op not in _SET_OPERATORS or not (is_set(right.kind) and isinstance(left.kind, LocalSet)):
            return None
        other = in_any_order(right) if op is ast.BitOr else right
        made = set_of(context, in_subset(context, _SET_OPERATORS[op], in_any_order(left), other))
        lose_order(context.body, made.operand)
        return made

    def in_place(self, context: Context, op: type[ast.operator], value: Value, right: Value) -> Value:
        if op not in (ast.BitOr, ast.Sub) or not is_set(right.kind):
            raise Unsupported("this change to a set cannot be compiled")
        emit = self.call_update if op is ast.BitOr else self.call_difference_update
        emit(context, value, right)
        return value

    def call_add(self, context: Context, value: Value, item: Value, /) -> Value:
        store(context, value, item)
        return _NONE

    def call_update(self, context: Context, value: Value, items: Value, /) -> Value:
        # Python takes a set's or a dict's members in another way, and so it may those of a kind from outside.
        if not (
            lists.form_of(items.kind)
            or items.kind.depends
            or isinstance(items.kind, Range | kinds.ArrayField)
        ):
            lose_order(context.body, value.operand)
        loops.each(context, in_any_order(items), Visitor(partial(store, context, value)))
        return _NONE

    def call_difference_update(self, context: Context, value: Value, items: Value, /) -> Value:
        loops.each(context, in_any_order(items), Visitor(partial(self.call_discard, context, value)))
        return _NONE

    def call_discard(self, context: Context, value: Value, item: Value, /) -> Value:
        search = Search(context.body, value, item)
        return search.either(search.delete, lambda: None)

    def call_remove(self, context: Context, value: Value, item: Value, /) -> Value:
        search = Search(context.body, value, item)
        return search.either(search.delete, None)

    def call_copy(self, context: Context, value: Value, /) -> Value:
        return set_of(context, value)


class LocalDict(Hashed):
    """A dict, a Counter or a defaultdict."""

    @property
    def noun(self) -> str:
        return "a dict"

    def each(self, context: Context, value: Value, visitor: Visitor) -> bool:
        return DictView(self, "keys").each(context, value, visitor)

    def walk(self, context: Context, value: Value) -> Walk:
        return DictView(self, "keys").walk(context, value)

    def item(self, context: Context, value: Value, index: Value) -> Value:
        def made() -> Value:
            factory = self.form.factory
            item = (
                lists.new(context)
                if factory is list
                else set_of(context)
                if factory is set
                else kinds.constant(factory())
            )
            store(context, value, index, item)
            return item

        search = Search(context.body, value, index)
        missing = None if self.form is dict else partial(kinds.integer, 0) if self.form is Counter else made
        return search.either(search.value, missing)

    def item_place(self, context: Context, value: Value, index: Value) -> Place:
        return partial(self.item, context, value, index), partial(store, context, value, index)

    def delete_item(self, context: Context, value: Value, index: Value) -> bool:
        self.call_pop(context, value, index)
        return True

    def call_get(self, context: Context, value: Value, key: Value, default: Value = _NONE, /) -> Value:
        search = Search(context.body, value, key)
        return search.either(search.value, lambda: default)

    def call_pop(self, context: Context, value: Value, key: Value, default: Value | None = None, /) -> Value:
        search = Search(context.body, value, key)
        return search.either(search.delete, (lambda: default) if default else None)

    def call_setdefault(self, context: Context, value: Value, key: Value, default: Value = _NONE, /) -> Value:
        def added() -> Value:
            store(context, value, key, default)
            return default

        search = Search(context.body, value, key)
        return search.either(search.value, added)

    def call_update(self, context: Context, value: Value, pairs: Value, /) -> Value:
        if self.form is Counter:
            raise Unsupported("update() of a Counter cannot be compiled")
        function = (
            subset_library.update_from_dict if _is_dict(pairs.kind) else subset_library.update_from_pairs
        )
        return in_subset(context, function, value, pairs)

    def call_copy(self, context: Context, value: Value, /) -> Value:
        return dict_of(context, value, self.form)

    def call_most_common(self, context: Context, value: Value, most: Value = _NONE, /) -> Value:
        if self.form is not Counter:
            raise context.body.hand_back()
        return in_subset(context, subset_library.most_common, value, most)

    def call_keys(self, context: Context, value: Value, /) -> Value:
        return Value(DictView(self, "keys"), value.parts)

    def call_values(self, context: Context, value: Value, /) -> Value:
        return Value(DictView(self, "values"), value.parts)

    def call_items(self, context: Context, value: Value, /) -> Value:
        return Value(DictView(self, "items"), value.parts)


class DictView(Keyed):
    """The "keys", "values" or "items" of a dict."""

    noun = "a view of a dict"

    def __init__(self, container: Hashed, which: str) -> None:
        self.container, self.which = container, which

    @property
    def held(self) -> tuple[Kind, ...]:
        return (self.container,)

    def length(self, context: Context, value: Value) -> Operand:
        return self.container.length(context, value)

    def truth(self, context: Context, value: Value) -> Operand:
        return self.container.truth(context, value)

    def contains(self, context: Context, value: Value, item: Value) -> Operand | None:
        if self.which == "items":
            raise Unsupported("`in` with the items of a dict cannot be compiled")
        whole = Value(self.container, value.parts)
        return self.container.contains(context, whole, item) if self.which == "keys" else None

    def _entries(self, context: Context, value: Value) -> tuple[Walk, Callable[[Operand], Operand]]:
        """A walk that has the deleted entries too, and what tells whether the one at an index is there."""
        body, header = context.body, value.operand
        key_kind, value_kind, size = self.container.entry(body)
        version, length = get(body, header, VERSION), get(body, header, LENGTH)
        data = get(body, header, DATA, POINTER)

        def length_now() -> Operand:
            body.require(body.same(version, get(body, header, VERSION)), cause=_CHANGED)
            return length

        def item(index: Operand) -> Value:
            entry = body.offset(data, index, size)
            key = read(body, body.offset(entry, word(8)), key_kind)
            held = read(body, body.offset(entry, word(1 + len(key.parts)), 8), value_kind)
            return {"keys": key, "values": held, "items": kinds.group(tuple, [key, held])}[self.which]

        def is_there(index: Operand) -> Operand:
            return body.nonzero(body.load(I64, body.offset(data, index, size)))

        return Walk(length, item, length_now=length_now), is_there

    def walk(self, context: Context, value: Value) -> Walk:
        body, (entries, _) = context.body, self._entries(context, value)
        is_whole = body.same(entries.length, self.length(context, value))
        body.require(is_whole, cause="a dict that has lost keys is gone over in step with something else")
        return entries

    def each(self, context: Context, value: Value, visitor: Visitor) -> bool:
        body, (entries, is_there) = context.body, self._entries(context, value)

        def visit(index: Value) -> None:
            def present() -> None:
                visitor.visit(entries.item(index.operand))

            body.fork(is_there(index.operand), present, lambda: None)

        loops.over(body, entries._replace(item=kinds.integer), visitor._replace(visit=visit))
        return True
