"""A list field in compiled code. Each operation does what that of `FieldList` does, or hands back."""

import ast

from cellengine.compiler.codegen.ir import F32, F64, I64, POINTER, MachineType, Operand, word
from cellengine.compiler.native import arrays
from cellengine.compiler.systems import arena, comparison, kinds, lists, loops, subset_library
from cellengine.compiler.systems.bindings import PlainWords
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import NONE, Keyed, Place, Value, Visitor, Walk, integer
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.list_records import ListRecord, encoded, parts_of, staged
from cellengine.compiler.systems.storage import in_subset
from cellengine.core.schema.field import Field

MAX_WORDS = 1024
"""The largest list, in 64-bit words, that a compiled spawn, add or emit can be given."""
_NONE = Value(NONE)
_REGION = "list assignments"


def _assignments(context: Context, field: Field) -> Operand:
    """The word that counts the assignments to a list field, of any entity."""
    return context.body.word_address(PartOf(Bound(PlainWords, 1, (field.path,)), 0))


def read(context: Context, field: Field, slot: Operand) -> Value:
    body = context.body
    body.wide = False
    count = body.load(I64, _assignments(context, field), region=_REGION)
    return Value(ListField(field), (context.fields.element(field, slot), count))


def _refuse_polygon(field: Field) -> None:
    if field.polygon:
        raise Unsupported(f"{field.path} is changed, and only Python checks a polygon")


def assign(context: Context, field: Field, slot: Operand, value: Value) -> None:
    _refuse_polygon(field)
    body, own = context.body, read(context, field, slot)

    def overwrite() -> None:
        items, record = staged(context, field, value), ListRecord(context, field, own.operand)
        record.replace(word(0), record.length(), items)
        counter = _assignments(context, field)
        body.store(counter, body.add(body.load(I64, counter, region=_REGION), word(1)), region=_REGION)

    if value.kind == own.kind:  # The second half of `+=` assigns the list to itself.
        ours, theirs = (body.reinterpret(each.operand, I64) for each in (own, value))
        itself = body.both(body.same(ours, theirs), body.same(own.parts[1], value.parts[1]))
        body.fork(itself, lambda: None, overwrite)
    else:
        overwrite()


def as_words(context: Context, field: Field, value: Value) -> list[Operand]:
    """A list's stored form, for the record of a spawn, an add or an emit."""
    _refuse_polygon(field)
    body, size = context.body, field.dtype.itemsize
    if size > 8 * MAX_WORDS:
        raise Unsupported(f"{field.path} takes more than {8 * MAX_WORDS:,} bytes, too many to give in a call")
    items = staged(context, field, value)
    ListRecord(context, field, address := arena.allocate(body, word(size))).fill(items)
    return [body.load(I64, body.offset(address, word(number), 8)) for number in range(size // 8)]


def event_list(context: Context, field: Field, address: Operand) -> Value:
    """An event's list, which in Python is a plain one of that event's own."""
    context.body.wide = False
    return Value(ListField(field, of_event=True), (address, word(0)))


class ListField(Keyed):
    """A list's record, and the count of assignments when it was read.

    In Python, a variable keeps the old items once the field is assigned. Its use is then handed back.
    """

    has_identity = True

    def __init__(self, field: Field, *, of_event: bool = False) -> None:
        self.field, self.of_event = field, of_event

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return POINTER, I64

    @property
    def noun(self) -> str:
        return f"the list {self.field.path}"

    def _record(self, context: Context, value: Value, *, writing: bool = False) -> ListRecord:
        body = context.body
        if writing:
            _refuse_polygon(self.field)
        if not self.of_event:
            count = body.load(I64, _assignments(context, self.field), region=_REGION)
            cause = f"a list is used that was read before {self.field.path} was assigned"
            body.require(body.same(count, value.parts[1]), cause=cause)
        elif writing:
            raise Unsupported("an event's list is changed, where a copy of it could be")
        return ListRecord(context, self.field, value.operand)

    # Reading

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        return integer(self.field.capacity) if name == "capacity" and not self.of_event else None

    def length(self, context: Context, value: Value) -> Operand:
        return self._record(context, value).length()

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(self.length(context, value))

    def walk(self, context: Context, value: Value) -> Walk:
        def item(index: Operand) -> Value:
            record = self._record(context, value)
            context.body.require(context.body.compare("<", index, record.length()))
            return record.read(index)

        return Walk(self.length(context, value), item, True, lambda: self.length(context, value))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        if kinds.is_slice(index.kind):
            return lists.sliced(context, value, index, list)
        record = self._record(context, value)
        return record.read(position(context.body, index, record.length()))

    def call_copy(self, context: Context, value: Value, /) -> Value:
        return lists.collected(context, value)

    def binary(self, context: Context, op: type[ast.operator], left: Value, right: Value) -> Value | None:
        left, right = (
            lists.collected(context, each) if isinstance(each.kind, ListField) else each
            for each in (left, right)
        )
        return lists.binary(context, op, left, right)

    # Searching

    def _as_item(self, context: Context, value: Value, depth: int = 0) -> Value:
        """`FieldList.as_item`."""
        body, item = context.body, self.field.element
        if self.of_event:
            return value
        if depth < len(item.shape):
            parts = parts_of(context, value, item.shape[depth])
            return kinds.group(tuple, [self._as_item(context, part, depth + 1) for part in parts])
        if item.type == "f32":
            return kinds.real(body.convert(body.convert(context.fields.encode(item, value), F32), F64))
        return body.number(value) if depth and item.is_number else value

    def contains(self, context: Context, value: Value, item: Value) -> Operand:
        return in_subset(context, subset_library.contains, value, self._as_item(context, item)).operand

    def call_index(self, context: Context, value: Value, item: Value, start: Value | None = None, /) -> Value:
        return lists.index_of(context, value, self._as_item(context, item), start)

    def call_count(self, context: Context, value: Value, item: Value, /) -> Value:
        return in_subset(context, subset_library.count, value, self._as_item(context, item))

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body, (ours, theirs) = context.body, (left, right) if left.kind == self else (right, left)
        if op not in (ast.Eq, ast.NotEq) or not (
            isinstance(theirs.kind, ListField) or lists.form_of(theirs.kind) is list
        ):
            return None
        if self.of_event and isinstance(theirs.kind, ListField) and not theirs.kind.of_event:
            return theirs.kind.compare(context, op, theirs, ours)
        items = lists.new(context)
        loops.each(
            context, theirs, Visitor(lambda each: lists.append(context, items, self._as_item(context, each)))
        )
        equal = comparison.truth(body, in_subset(context, subset_library.are_equal, ours, items))
        return kinds.boolean(equal if op is ast.Eq else body.invert(equal))

    # Changing

    def item_place(self, context: Context, value: Value, index: Value) -> Place:
        def write(item: Value) -> None:
            if kinds.is_slice(index.kind):
                items = staged(context, self.field, item)
                first, stop = self._range(context, value, index)
                return self._record(context, value, writing=True).replace(first, stop, items)
            elements, record = (
                encoded(context, self.field.element, item),
                self._record(context, value, writing=True),
            )
            record.write(position(context.body, index, record.length()), elements)

        return lambda: self.item(context, value, index), write

    def _range(self, context: Context, value: Value, index: Value) -> tuple[Operand, Operand]:
        """Where a slice starts and stops."""
        body, length = context.body, self.length(context, value)
        bounds = [None if each.kind == NONE else body.whole(each) for each in index.items()]
        with body.native() as code:
            first, count, step = arrays.sliced(code, arrays.SliceBounds(*bounds), length)
        body.require(body.same(step, word(1)), cause="a list field is changed through a slice with a step")
        return first, body.add(first, count)

    def delete_item(self, context: Context, value: Value, index: Value) -> bool:
        if kinds.is_slice(index.kind):
            self._record(context, value, writing=True).replace(*self._range(context, value, index))
        else:
            self.call_pop(context, value, index)
        return True

    def call_append(self, context: Context, value: Value, item: Value, /) -> Value:
        elements = encoded(context, self.field.element, item)
        self._record(context, value, writing=True).append(elements)
        return _NONE

    def call_insert(self, context: Context, value: Value, index: Value, item: Value, /) -> Value:
        at = kinds.group(slice, [integer(context.body.whole(index))] * 2 + [_NONE])
        self.item_place(context, value, at)[1](kinds.group(tuple, [item]))
        return _NONE

    def call_extend(self, context: Context, value: Value, more: Value, /) -> Value:
        items, record = staged(context, self.field, more), self._record(context, value, writing=True)
        record.replace(length := record.length(), length, items)
        return _NONE

    def in_place(self, context: Context, op: type[ast.operator], value: Value, right: Value) -> Value:
        if op is not ast.Add:
            raise Unsupported(f"this change to {self.noun} cannot be compiled")
        self.call_extend(context, value, right)
        return value

    def call_pop(self, context: Context, value: Value, index: Value | None = None, /) -> Value:
        body, record = context.body, self._record(context, value, writing=True)
        item = record.read(at := position(body, index or integer(-1), record.length()))
        if index:
            record.replace(at, body.add(at, word(1)))
        else:
            record.drop_last()
        return item

    def call_remove(self, context: Context, value: Value, item: Value, /) -> Value:
        self.call_pop(context, value, self.call_index(context, value, item))
        return _NONE

    def call_clear(self, context: Context, value: Value, /) -> Value:
        record = self._record(context, value, writing=True)
        record.replace(word(0), record.length())
        return _NONE

    def call_reverse(self, context: Context, value: Value, /) -> Value:
        in_subset(context, subset_library.reverse, value)
        return _NONE

    def call_sort(
        self, context: Context, value: Value, /, *, key: Value = _NONE, reverse: Value | None = None
    ) -> Value:
        backward = integer(context.body.whole(reverse or integer(0)))
        ordered = in_subset(
            context, subset_library.sorted_list, lists.collected(context, value), key, backward
        )
        items, record = staged(context, self.field, ordered), self._record(context, value, writing=True)
        record.replace(word(0), record.length(), items)
        return _NONE
