"""Lists, tuples and deques whose length is known only when the code runs.

A list that is written out stays a `Group`, in registers, unless a pass finds that something changes it.
"""

import ast
from collections import deque
from collections.abc import Callable
from functools import partial
from typing import Any

from cellengine.compiler.codegen.ir import POINTER, Operand, word
from cellengine.compiler.native import arrays
from cellengine.compiler.systems import arena, containers, kinds, loops, subset_library
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.iterators import FEW, Generator, few, require_iterable
from cellengine.compiler.systems.kinds import NONE, Group, Kind, Place, Value, Visitor, Walk, integer
from cellengine.compiler.systems.registry import call_checked
from cellengine.compiler.systems.storage import (
    CAPACITY,
    DATA,
    LENGTH,
    VERSION,
    Stored,
    count,
    get,
    in_subset,
    new_header,
    put,
    read,
    write,
)

_NONE = Value(NONE)
_LIMIT = 4
"""A deque's header also has one more than its `maxlen`, or 0."""


def new(context: Context, form: type = list) -> Value:
    """An empty list or deque, or a tuple that is being built."""
    body = context.body
    return Value(
        LocalList(form, frozenset((body.site_number(),))),
        (new_header(body, _LIMIT + 1 if form is deque else _LIMIT),),
    )


def append(context: Context, items: Value, item: Value) -> None:
    assert isinstance(items.kind, LocalList)
    body, header = context.body, items.operand
    item = body.widen(item, items.kind.element(body, item.kind))
    length = _make_room(body, header, item.kind)
    write(body, header, _address(body, header, item.kind, length), item)
    items.kind.resize(body, header, body.add(length, word(1), fits=True))
    if items.kind.form is deque:
        limit = get(body, header, _LIMIT)
        is_over = body.both(body.nonzero(limit), body.same(body.add(length, word(1)), limit))
        body.fork(is_over, partial(items.kind.call_popleft, context, items), lambda: None)


def display(context: Context, form: type, items: list[Value]) -> Value:
    """A new list or tuple of these."""
    if form is tuple:
        return kinds.group(tuple, items)
    if form is list and items and (fixed := context.body.unchanged(kinds.group(list, items))):
        return fixed
    made = new(context, form)
    assert isinstance(made.kind, LocalList)
    if items:
        context.body.facts.written_lengths[context.body.site_number()] = len(items)
        made.kind.element(context.body, kinds.unite_all(item.kind for item in items))
    for item in items:
        append(context, made, item)
    return made


def unroll(context: Context, iterable: Value, visit: Callable[[Value], object]) -> None:
    """Emit `visit` for each of a `few` items, each of which is worked out only in its turn."""
    if isinstance(kind := iterable.kind, Generator):
        context.body.unrolling.append((kind.unused, kind.count or 1))
        try:
            kind.each(context, iterable, Visitor(visit, unrolls=True))
        finally:
            context.body.unrolling.pop()
        return
    walk = containers.walk(context.fields, iterable)
    for index in range(walk.length.constant):
        visit(walk.item(word(index)))


def few_items(context: Context, iterable: Value) -> list[Value] | None:
    """The items, if there are sure to be only a few."""
    if few(context, iterable) is None:
        return None
    found: list[Value] = []
    unroll(context, iterable, found.append)
    if isinstance(iterable.kind, Generator) and any(each.kind.depends for each in found):
        # They would share one set of the variables that they use.
        raise Unsupported("a comprehension of functions or iterators cannot be compiled")
    return found


def collected(context: Context, iterable: Value, form: type = list) -> Value:
    """`list(iterable)`, or a tuple or a deque of it."""
    if (items := few_items(context, iterable)) is not None:
        return display(context, form, items)
    made = new(context, form)
    loops.each(context, iterable, Visitor(partial(append, context, made)))
    return made


def mapped(context: Context, function: Value | None, items: Value) -> Value:
    """`map(function, items)`, or without a function `iter(items)`."""
    items = require_iterable(context, items)
    made = (
        in_subset(context, subset_library.mapped, function, items)
        if function
        else in_subset(context, subset_library.each_of, items)
    )
    assert isinstance(made.kind, Generator)
    held = Value(made.kind.arguments, made.parts)
    return Generator(context, held, made.kind.names, few(context, items)).begun(context, held)


def deque_of(context: Context, iterable: Value | None = None, maxlen: Value = _NONE) -> Value:
    body, made = context.body, new(context, deque)
    if maxlen.kind != NONE:
        body.require(body.between(0, most := body.whole(maxlen), 2**60))
        put(body, made.operand, _LIMIT, body.add(most, word(1)))
    if iterable:
        loops.each(context, iterable, Visitor(partial(append, context, made)))
    return made


def sliced(context: Context, items: Value, index: Value, form: type) -> Value:
    """`items[index]`, for a slice."""
    body = context.body
    bounds = [None if each.kind == NONE else body.whole(each) for each in index.items()]
    if isinstance(items.kind, Group) and all(each is None or each.constant is not None for each in bounds):
        if bounds[2] and not bounds[2].constant:
            raise body.hand_back()
        known: Any = [each.constant if each else None for each in bounds]
        return display(context, form, list(items.items())[slice(*known)])
    walk = containers.walk(context.fields, items)
    with body.native() as code:
        start, length, step = arrays.sliced(code, arrays.SliceBounds(*bounds), walk.length)
    part = Walk(length, lambda at: walk.item(body.add(start, body.multiply(at, step))))
    loops.over(body, part, Visitor(partial(append, context, made := new(context, form))))
    return made


def index_of(context: Context, items: Value, item: Value, start: Value | None = None, /) -> Value:
    return in_subset(
        context, subset_library.index, items, item, integer(context.body.whole(start or integer(0)))
    )


def form_of(kind: Kind) -> Any:
    """`list`, `tuple` or `deque`, if the kind is one of those."""
    if isinstance(kind, Group):
        return tuple if issubclass(kind.form, tuple) else list if kind.form is list else None
    return kind.form if isinstance(kind, LocalList) else None


def binary(context: Context, op: type[ast.operator], left: Value, right: Value) -> Value | None:
    """`+` or `*`, where one side is a list or a tuple."""
    if op is ast.Mult and not form_of(left.kind):
        left, right = right, left
    if (form := form_of(left.kind)) not in (list, tuple):
        return None
    if op is ast.Add and form_of(right.kind) is form:
        if isinstance(left.kind, Group) and isinstance(right.kind, Group):
            return display(context, form, [*left.items(), *right.items()])
        return collected(context, in_subset(context, subset_library.chain, left, right), form)
    if op is ast.Mult and right.kind in kinds.NUMBERS:
        times = context.body.whole(right)
        if isinstance(left.kind, Group) and times.constant is not None and abs(times.constant) <= FEW:
            return display(context, form, list(left.items()) * times.constant)
        return collected(context, in_subset(context, subset_library.repeated, left, integer(times)), form)
    return None


def _size(element: Kind) -> int:
    return 8 * len(element.layout)


def _address(body: Body, header: Operand, element: Kind, index: Operand) -> Operand:
    return body.offset(get(body, header, DATA, POINTER), index, _size(element), inside=False)


def _make_room(body: Body, header: Operand, element: Kind) -> Operand:
    """For one more item. Returns the length."""
    length, size = get(body, header, LENGTH), word(_size(element))
    with body.when(body.same(length, get(body, header, CAPACITY))):
        capacity = body.add(body.multiply(length, word(2)), word(8))
        data = arena.enlarge(body, header, body.multiply(capacity, size))
        with body.when(body.nonzero(length), likely=False):
            body.copy_bytes(data, get(body, header, DATA, POINTER), body.multiply(length, size))
        put(body, header, DATA, data)
        put(body, header, CAPACITY, capacity)
    return length


def _method(*forms: type) -> Callable[[Callable[..., Value | None]], Callable[..., Value]]:
    """Marks a method that only these types have."""

    def mark(emit: Callable[..., Value | None]) -> Callable[..., Value]:
        def call(self: "LocalList", context: Context, /, *arguments: Value, **keywords: Value) -> Value:
            if self.form not in forms:
                raise Unsupported(
                    f"{emit.__name__.removeprefix('call_')}() of {self.noun} cannot be compiled"
                )
            return emit(self, context, *arguments, **keywords) or _NONE

        call.__wrapped__ = emit  # type: ignore[attr-defined]
        return call

    return mark


class LocalList(Stored):
    """A list, a tuple or a deque."""

    def resize(self, body: Body, header: Operand, length: Operand) -> None:
        put(body, header, LENGTH, length)
        if self.form is deque:
            count(body, header, VERSION, 1)

    def length(self, context: Context, value: Value) -> Operand:
        return get(context.body, value.operand, LENGTH)

    def walk(self, context: Context, value: Value) -> Walk:
        body, header = context.body, value.operand
        version = get(body, header, VERSION)

        def length_now() -> Operand:
            if self.form is deque:
                body.require(body.same(version, get(body, header, VERSION)))
            return get(body, header, LENGTH)

        def item(index: Operand) -> Value:
            body.require(body.compare("<", index, get(body, header, LENGTH)))
            return self._read(body, header, index)

        return Walk(get(body, header, LENGTH), item, True, None if self.form is tuple else length_now)

    def usual_length(self, context: Context) -> int | None:
        lengths = {context.body.facts.written_lengths.get(site) for site in self.sites}
        return lengths.pop() if len(lengths) == 1 else None

    def _read(self, body: Body, header: Operand, index: Operand) -> Value:
        element = self.element(body)
        return read(body, _address(body, header, element, index), element)

    def item(self, context: Context, value: Value, index: Value) -> Value:
        body = context.body
        if kinds.is_slice(index.kind) and self.form is not deque:
            return sliced(context, value, index, self.form)
        return self._read(body, value.operand, position(body, index, self.length(context, value)))

    def item_place(self, context: Context, value: Value, index: Value) -> Place | None:
        body, header = context.body, value.operand

        def assign(item: Value) -> None:
            if kinds.is_slice(index.kind):
                return self._splice(context, value, index, item)
            item = body.widen(item, self.element(body, item.kind))
            at = position(body, index, self.length(context, value))
            write(body, header, _address(body, header, item.kind, at), item)

        return None if self.form is tuple else (partial(self.item, context, value, index), assign)

    def delete_item(self, context: Context, value: Value, index: Value) -> bool:
        if kinds.is_slice(index.kind):
            self._splice(context, value, index, kinds.group(tuple, []))
        elif self.form is not tuple:
            self._remove(context, value, index)
        return self.form is not tuple

    def _splice(self, context: Context, value: Value, index: Value, new: Value) -> None:
        start, stop, step = index.items()
        if self.form is not list or step.kind != NONE:
            raise Unsupported(f"changing this slice of {self.noun} cannot be compiled")
        in_subset(context, subset_library.splice, value, start, stop, collected(context, new, tuple))

    def _remove(self, context: Context, value: Value, index: Value) -> Value:
        """The first item goes without moving the others, so a list makes a quick queue too."""
        body, header = context.body, value.operand
        length = self.length(context, value)
        at, known = position(body, index, length), index.operand.constant if index.kind == kinds.INT else None
        item, left = self._read(body, header, at), body.subtract(length, word(1))
        here, following = (_address(body, header, item.kind, each) for each in (at, body.add(at, word(1))))
        if known == 0:
            put(body, header, DATA, following)
            count(body, header, CAPACITY, -1)
        elif known != -1:
            body.copy_bytes(here, following, body.multiply(body.subtract(left, at), word(_size(item.kind))))
        self.resize(body, header, left)
        return item

    def _insert(self, context: Context, value: Value, index: Operand, item: Value) -> None:
        body, header = context.body, value.operand
        item = body.widen(item, self.element(body, item.kind))
        length = _make_room(body, header, item.kind)
        if self.form is deque:
            is_full = body.same(body.add(length, word(1)), get(body, header, _LIMIT))
            body.require(body.invert(is_full), cause="a full deque is added to, and not on its right")
        from_end = body.intrinsic("smax", body.add(index, length), word(0))
        at = body.select(body.compare("<", index, word(0)), from_end, body.intrinsic("smin", index, length))
        here, following = (_address(body, header, item.kind, each) for each in (at, body.add(at, word(1))))
        body.copy_bytes(following, here, body.multiply(body.subtract(length, at), word(_size(item.kind))))
        write(body, header, here, item)
        self.resize(body, header, body.add(length, word(1)))

    def in_place(self, context: Context, op: type[ast.operator], value: Value, right: Value) -> Value | None:
        if self.form is tuple:
            return None
        if op is not ast.Add or not (form_of(right.kind) or isinstance(right.kind, Generator)):
            raise Unsupported(f"this change to {self.noun} cannot be compiled")
        self.call_extend(context, value, right)
        return value

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        forms = form_of(left.kind), form_of(right.kind)
        if (
            op not in (ast.Eq, ast.NotEq)
            or None in forms
            or any(kinds.is_color(each.kind) for each in (left, right))
        ):
            return super().compare(context, op, left, right)
        equal = (
            in_subset(context, subset_library.are_equal, left, right)
            if forms[0] is forms[1]
            else kinds.constant(False)
        )
        return equal if op is ast.Eq else kinds.boolean(context.body.invert(equal.operand))

    @_method(list, deque)
    def call_append(self, context: Context, value: Value, item: Value, /) -> None:
        append(context, value, item)

    @_method(deque)
    def call_appendleft(self, context: Context, value: Value, item: Value, /) -> None:
        self._insert(context, value, word(0), item)

    @_method(list, deque)
    def call_insert(self, context: Context, value: Value, index: Value, item: Value, /) -> None:
        self._insert(context, value, context.body.whole(index), item)

    @_method(list, deque)
    def call_extend(self, context: Context, value: Value, more: Value, /) -> None:
        visitor = Visitor(partial(append, context, value))
        more = context.body.present(more)
        if self.form is deque and form_of(more.kind) is deque:  # It may be this one, which drops items.
            with context.body.within("copy"):
                more = collected(context, more, tuple)
        if isinstance(more.kind, LocalList):  # It may be this very list.
            loops.over(context.body, more.kind.walk(context, more)._replace(length_now=None), visitor)
        else:
            loops.each(context, more, visitor)

    @_method(list, deque)
    def call_pop(self, context: Context, value: Value, index: Value | None = None, /) -> Value:
        if index and self.form is deque:
            raise context.body.hand_back()
        return self._remove(context, value, integer(context.body.whole(index or integer(-1))))

    @_method(deque)
    def call_popleft(self, context: Context, value: Value, /) -> Value:
        return self._remove(context, value, integer(0))

    @_method(list, deque)
    def call_remove(self, context: Context, value: Value, item: Value, /) -> None:
        self._remove(context, value, index_of(context, value, item))

    @_method(list, deque)
    def call_clear(self, context: Context, value: Value, /) -> None:
        self.resize(context.body, value.operand, word(0))

    @_method(list)
    def call_reverse(self, context: Context, value: Value, /) -> None:
        in_subset(context, subset_library.reverse, value)

    @_method(list)
    def call_sort(
        self, context: Context, value: Value, /, *, key: Value = _NONE, reverse: Value | None = None
    ) -> None:
        backward = integer(context.body.whole(reverse or integer(0)))
        in_subset(context, subset_library.sort, value, key, backward)

    @_method(list)
    def call_copy(self, context: Context, value: Value, /) -> Value:
        return collected(context, value, self.form)

    def call_index(self, context: Context, value: Value, *arguments: Value) -> Value:
        return call_checked(index_of, context, value, *arguments)

    def call_count(self, context: Context, value: Value, item: Value, /) -> Value:
        return in_subset(context, subset_library.count, value, item)
