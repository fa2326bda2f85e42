"""Native reads and writes of one list field's record. `core/schema/lists.py` has its layout."""

from collections import deque

from cellengine.compiler.codegen.ir import I8, I32, I64, Operand, constant, word
from cellengine.compiler.systems import arena, containers, kinds, lists, loops, undo
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import machine_type
from cellengine.compiler.systems.iterators import Iterator
from cellengine.compiler.systems.kinds import Value, Visitor
from cellengine.compiler.systems.lazy_kinds import ArrayLike
from cellengine.core.schema.field import Field
from cellengine.core.schema.lists import items_offset

Items = tuple[Operand, Operand]
"""The address of some items in stored form, and their number."""
_FEW_BYTES = 128
"""A change of up to this size is logged a word at a time, which takes no call."""


def parts_of(context: Context, value: Value, length: int) -> list[Value]:
    """The parts of a pair or the like, along its first axis. Another length is handed back."""
    body, value = context.body, context.body.present(value)
    if not (lists.form_of(value.kind) or isinstance(value.kind, ArrayLike | kinds.ArrayField)):
        raise Unsupported(f"{value.kind.noun} is used where a list's item has a shape")
    if length > containers.MAX_UNROLLED:
        raise Unsupported("the items of this list are too large to be used in compiled code")
    walk = containers.walk(context.fields, value)
    body.require(body.same(walk.length, word(length)))
    return [walk.item(word(index)) for index in range(length)]


def encoded(context: Context, item: Field, value: Value, depth: int = 0) -> list[Operand]:
    """One item's elements as they are stored. A misfit is handed back."""
    if depth == len(item.shape):
        return [context.body.convert(context.fields.encode(item, value), machine_type(item))]
    parts = parts_of(context, value, item.shape[depth])
    return [each for part in parts for each in encoded(context, item, part, depth + 1)]


def staged(context: Context, field: Field, iterable: Value) -> Items:
    """Check and copy the items of anything, which may be the list that they are for."""
    body, item, iterable = context.body, field.element, context.body.present(iterable)
    form = getattr(iterable.kind, "form", list)
    if kinds.is_text(iterable.kind) or not issubclass(form, list | tuple | deque):
        raise Unsupported(f"{iterable.kind.noun} is written to the list {field.path}")
    if isinstance(iterable.kind, Iterator):
        iterable = lists.collected(context, iterable)
    few = lists.few_items(context, iterable)
    count = containers.length(context.fields, iterable) if few is None else word(len(few))
    body.require(body.compare("<=", count, word(field.capacity)), cause="the list is full")
    size, done = item.size * item.dtype.itemsize, body.variable(word(0))
    start = arena.allocate(body, body.bit_and(body.add(body.multiply(count, word(size)), word(7)), word(-8)))
    body.store(done, word(0))

    def add(value: Value) -> None:
        elements, index = encoded(context, item, value), body.load(I64, done)
        for number, each in enumerate(elements):
            body.store(body.offset(body.offset(start, index, size), word(number), each.type.size), each)
        body.store(done, body.add(index, word(1)))

    if few is None:
        loops.each(context, iterable, Visitor(add))
    for value in few or ():
        add(value)
    return start, count


class ListRecord:
    """The record at an address. Its writes keep unused room at zero, and are undone on a hand-back."""

    def __init__(self, context: Context, field: Field, address: Operand) -> None:
        self._translation, self._body, self._field, self._address = context, context.body, field, address
        self._item = field.element
        self._size = self._item.size * self._item.dtype.itemsize
        self._start = items_offset(self._item.dtype)

    def length(self) -> Operand:
        body = self._body
        length = body.convert(body.load(I32, self._address, region=self._field.path), I64, signed=False)
        body.sizes[length] = self._field.capacity
        return length

    def _at(self, index: Operand) -> Operand:
        return self._body.offset(self._body.offset(self._address, word(self._start)), index, self._size)

    def _element(self, index: Operand, number: int) -> Operand:
        return self._body.offset(self._at(index), word(number), self._item.dtype.itemsize)

    def read(self, index: Operand) -> Value:
        fields, item = self._translation.fields, self._item
        if item.size > containers.MAX_UNROLLED:
            raise Unsupported(f"the items of {item.path} are too large to be used in compiled code")
        values = [fields.load(item, self._element(index, number)) for number in range(item.size)]
        for length in reversed(item.shape):
            values = [kinds.group(tuple, values[at : at + length]) for at in range(0, len(values), length)]
        return values[0]

    def _store(self, place: Operand, value: Operand) -> None:
        self._translation.fields.require_writable()
        undo.store(self._body, place, value, self._field.path)

    def write(self, index: Operand, elements: list[Operand]) -> None:
        for number, each in enumerate(elements):
            self._store(self._element(index, number), each)

    def _resize(self, length: Operand) -> None:
        body = self._body
        body.require(body.compare("<=", length, word(self._field.capacity)), cause="the list is full")
        self._store(self._address, body.convert(length, I32))

    def append(self, elements: list[Operand]) -> None:
        length = self.length()
        self._resize(self._body.add(length, word(1)))
        self.write(length, elements)

    def drop_last(self) -> None:
        self._resize(last := self._body.subtract(self.length(), word(1)))
        self.write(last, [constant(machine_type(self._item), 0)] * self._item.size)

    def replace(self, first: Operand, stop: Operand, items: Items | None = None) -> None:
        """Put these items, or none, in place of those from `first` up to `stop`."""
        body, before, count = self._body, self.length(), items[1] if items else word(0)
        self._resize(after := body.add(body.subtract(before, body.subtract(stop, first)), count))
        end = body.intrinsic("smax", before, after)
        few = body.compare("<=", self._bytes(first, end), word(_FEW_BYTES))
        body.fork(few, lambda: self._keep(first, end, 8), lambda: self._keep(first, end, undo.PIECE))
        body.copy_bytes(self._at(body.add(first, count)), self._at(stop), self._bytes(stop, before))
        if items:
            body.copy_bytes(self._at(first), items[0], self._bytes(word(0), count))
        unused = self._at(after)
        body.repeat(
            self._bytes(after, before), lambda at: body.store(body.offset(unused, at), constant(I8, 0))
        )

    def _bytes(self, first: Operand, stop: Operand) -> Operand:
        return self._body.multiply(self._body.subtract(stop, first), word(self._size))

    def _keep(self, first: Operand, stop: Operand, piece: int) -> None:
        """Log these items, in pieces of one size, so that the log can tell which it has already."""
        body, whole = self._body, self._size * self._field.capacity
        piece = min(whole, piece)
        skipped = body.divide(self._bytes(word(0), first), word(piece))
        reached = body.divide(body.add(self._bytes(word(0), stop), word(piece - 1)), word(piece))

        def keep(number: Operand) -> None:
            start = body.multiply(body.add(skipped, number), word(piece))
            place = body.offset(self._at(word(0)), body.intrinsic("smin", start, word(whole - piece)))
            undo.before_write(body, place, piece)

        body.repeat(body.subtract(reached, skipped), keep)

    def fill(self, items: Items) -> None:
        """Make a new record here, of these items. Nothing is logged."""
        body = self._body
        words = word(self._field.dtype.itemsize // 8)
        body.repeat(words, lambda at: body.store(body.offset(self._address, at, 8), word(0)))
        body.store(self._address, body.convert(items[1], I32))
        body.copy_bytes(self._at(word(0)), items[0], self._bytes(word(0), items[1]))
