"""`self.read`, and the events that it gives."""

import math

from cellengine.compiler.codegen.ir import I64, POINTER, Operand, word
from cellengine.compiler.systems import containers, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Group, Keyed, Value, Walk
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.lazy_kinds import module
from cellengine.compiler.systems.world_bindings import COUNT, WAS_READ, ColumnBinding, InboxBinding
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.field import Field
from cellengine.core.store.events import event_class

_MAX_ELEMENTS = 64


def read(context: Context, system: Value, /, event: Value) -> Value:
    body = context.body

    def of_kind(name: str) -> Value:
        find_cell(context.fields.subject.cells, name, "event")
        body.go_alone()
        body.require(body.compare(">=", _count(context, name), word(0)))
        body.store(body.word_address(PartOf(Bound(InboxBinding, 2, (name,)), WAS_READ)), word(1))
        return Value(EventsKind(name))

    return context.engine.each_name(event, of_kind)


def _count(context: Context, event: str) -> Operand:
    return context.body.given(PartOf(Bound(InboxBinding, 2, (event,)), COUNT))


def _field(context: Context, event: str, name: str) -> Field:
    return Field(event, name, "i64") if name == "tick" else context.fields.field(event, name)


def _value(context: Context, field: Field, index: Operand) -> Value:
    """One event's field, as Python's named tuple has it."""
    body = context.body
    column = body.given(PartOf(Bound(ColumnBinding, 1, (field.cell, field.name)), 0), POINTER)
    if math.prod(field.shape) > _MAX_ELEMENTS or (field.item and field.text_dtype != field.dtype):
        raise Unsupported(f"only Python can read {field.path} of an event")
    if field.item:
        record = body.offset(column, index, field.dtype.itemsize)
        items: Value = module(context, "list fields").event_list(context, field, record)
        return items

    def part(at: Operand, shape: tuple[int, ...]) -> Value:
        if not shape:
            return context.fields.load(field, body.offset(column, at, field.dtype.itemsize))
        first = body.multiply(at, word(shape[0]))
        return kinds.group(list, [part(body.add(first, word(each)), shape[1:]) for each in range(shape[0])])

    return part(index, field.shape)


class EventsKind(Keyed):
    """All the events of one kind."""

    def __init__(self, event: str) -> None:
        self.event = event

    @property
    def noun(self) -> str:
        return f'the "{self.event}" events'

    def walk(self, context: Context, value: Value) -> Walk:
        return Walk(_count(context, self.event), lambda index: Value(OneEvent(self.event), (index,)), True)

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(_count(context, self.event))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        count = _count(context, self.event)
        if not (isinstance(index.kind, Group) and index.kind.form is slice):
            return Value(OneEvent(self.event), (position(context.body, index, count),))
        as_list: Value = context.registry.find(list).emit(context, value)
        return containers.subscript(context.fields, as_list, index)

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        from cellengine.compiler.systems.column_values import ColumnValues

        field = _field(context, self.event, name)
        if field.type == "u64" or name.startswith("_"):
            raise Unsupported(f"only Python can use {field.path} as an array")
        return Value(ColumnValues(field, _count_of, _value))


def _count_of(context: Context, field: Field) -> Operand:
    return _count(context, field.cell)


class OneEvent(Keyed):
    """An event, by its index. A field is read only if it is used."""

    layout = (I64,)

    def __init__(self, event: str) -> None:
        self.event = event

    @property
    def noun(self) -> str:
        return f'a "{self.event}" event'

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        return _value(context, _field(context, self.event, name), value.operand)

    def _whole(self, context: Context, value: Value) -> Value:
        names = tuple(context.fields.subject.cells[self.event].fields)
        return kinds.group(
            event_class(names), [self.attribute(context, value, each) for each in ("tick", *names)]
        )

    def walk(self, context: Context, value: Value) -> Walk:
        return containers.walk(context.fields, self._whole(context, value))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return containers.subscript(context.fields, self._whole(context, value), index)

    def truth(self, context: Context, value: Value) -> Operand:
        return kinds.constant(True).operand
