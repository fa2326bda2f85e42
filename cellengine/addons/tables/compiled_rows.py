"""A table's rows in compiled code. A row is its number, and reads its columns from arrays."""

import ast
import operator
from functools import partial
from typing import Any

from cellengine.addons.tables import bindings
from cellengine.addons.tables.bindings import ANSWERS, FILL, QUESTION, SIZE, UNKNOWN, Columns
from cellengine.addons.tables.contents import TableContents, names_prefabs
from cellengine.addons.tables.schema import KEY
from cellengine.compiler.codegen.ir import I32, I64, POINTER, TRUE, MachineType, Operand, word
from cellengine.compiler.systems import comparison, kinds, lists, subset_library, text
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.fields import position
from cellengine.compiler.systems.kinds import Choice, Keyed, Maybe, Outside, Value, Walk
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.observations import VALUE
from cellengine.compiler.systems.python_objects import Objects
from cellengine.compiler.systems.storage import in_subset

REGION = "tables"
"""The memory of columns and indexes, which nothing writes."""
_FEW_KEYS = 16


def guarded(context: Context, value: Value) -> Any:
    """The Python object. The code is used only while the tables' columns are as they are now."""
    source = value.kind
    assert isinstance(source, Outside)
    outline = Outside((source.key, "outline"), source.label, partial(bindings.outline_of, source.read))
    if not (now := context.inputs.peek(outline, VALUE)):
        raise Unsupported(f"{source.label} is from the tables of another game")
    context.inputs.expect(outline, partial(operator.eq, now))
    return context.inputs.peek(source)


def word_at(context: Context, array: Operand, index: Operand, type: MachineType = I64) -> Operand:
    return context.body.load(type, context.body.offset(array, index, 8), region=REGION)


def looked_up(context: Context, kind: type, arguments: tuple[Any, ...], question: Operand) -> Operand:
    """A `LookUp`'s answer."""
    body = context.body
    header = body.given(PartOf(Bound(kind, 1, arguments), 0), POINTER)
    body.go_alone()

    def now(number: int, type: MachineType = I64) -> Operand:
        return body.load(type, body.offset(header, word(number), 8))

    def known() -> Value:
        return kinds.integer(
            body.convert(body.load(I32, body.offset(now(ANSWERS, POINTER), question, 4)), I64)
        )

    def work_out() -> Value:
        body.store(body.offset(header, word(QUESTION), 8), question)
        done = body.call_c("PyObject_CallObject", I64, now(FILL), word(0), cold=True)
        body.call_c("Py_DecRef", I64, done)
        body.require(body.nonzero(done), cause="a signal handler raised")
        return known()

    inside = body.compare("<", question, now(SIZE), signed=False)
    found = body.fork(inside, known, partial(kinds.integer, UNKNOWN), likely=True)
    return body.fork(body.same(found.operand, word(UNKNOWN)), work_out, lambda: found, likely=False).operand


def find(
    context: Context, table: str, key: Value, columns: Columns = None, weight: str | None = None
) -> Operand:
    """What `bindings.find` gives for a text."""
    body, kind = context.body, key.kind
    if isinstance(kind, Choice) and len(kind.options) <= _FEW_KEYS:
        bound = Bound(bindings.KnownKeys, len(kind.options), (table, columns, weight, *kind.options))
        return body.pick(key.operand, [body.given(PartOf(bound, number)) for number in range(bound.size)])
    return looked_up(
        context, bindings.KeysByCode, (table, columns, weight), body.widen(key, kinds.TEXT).operand
    )


def row_or_none(context: Context, table: TableContents, number: Operand) -> Value:
    """None for a negative number."""
    found = context.body.compare(">=", number, word(0))
    return Value(Maybe(CompiledRow(table), kinds.NONE), (found, context.body.select(found, number, word(0))))


def _column_word(context: Context, table: TableContents, name: str, number: int) -> Operand:
    return context.body.given(PartOf(Bound(bindings.ColumnWords, 2, (table.name, name)), number), POINTER)


def _part(context: Context, table: TableContents, name: str, shape: tuple[int, ...], index: Operand) -> Value:
    """Of a column's parts that have this shape, the one at an index."""
    body, field = context.body, table.fields[name].element
    if shape:
        length = word(shape[0])
        return Value(ColumnTuple(table, name, shape[1:]), (body.multiply(index, length, fits=True), length))
    elements = _column_word(context, table, name, 0)
    if field.type != "str":
        return context.fields.load(field, body.offset(elements, index, field.dtype.itemsize))
    number = word_at(context, elements, index)
    if target := table.target(field):
        return row_or_none(context, target, number)
    if names_prefabs(field):  # Known texts, so that a spawn is compiled for just these prefabs.
        return Value(Choice(tuple(table.packed(name).texts)), (number,))
    return Value(kinds.TEXT, (looked_up(context, bindings.CodesOfTexts, (table.name, name), number),))


class TextLike(Keyed):
    """A kind that does all that its `text` does."""

    layout, has_identity, stands_for_text = (I64,), True, True

    def text(self, context: Context, value: Value) -> Value:
        raise NotImplementedError

    def length(self, context: Context, value: Value) -> Operand:
        return text.length(context, self.text(context, value))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return text.item(context, self.text(context, value), index)

    def contains(self, context: Context, value: Value, item: Value) -> Operand:
        return text.contains(context, self.text(context, value), item)

    def binary(self, context: Context, op: type[ast.operator], left: Value, right: Value) -> Value:
        return text.binary(context, op, left, right)

    def formatted(self, context: Context, value: Value, conversion: str, spec: Value | None) -> Value:
        return text.formatted(context, self.text(context, value), conversion, spec)


class CompiledRow(TextLike):
    """A `TableRow`."""

    def __init__(self, table: TableContents) -> None:
        self.table = table

    @property
    def noun(self) -> str:
        return f'a row of "{self.table.name}"'

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        body, table, row = context.body, self.table, value.operand
        if name not in table.fields and hasattr(str, name):
            return Value(kinds.Method(name, kinds.TEXT), self.text(context, value).parts)
        field = table.field(name)
        if field.type == "json":
            raise Unsupported(f"{field.path} is a json column, which only Python can use")
        if not field.item:
            return _part(context, table, name, field.shape, row)
        starts = _column_word(context, table, name, 1)
        start, stop = (word_at(context, starts, at) for at in (row, body.add(row, word(1))))
        return Value(ColumnTuple(table, name, field.item.shape), (start, body.subtract(stop, start)))

    def text(self, context: Context, value: Value) -> Value:
        code = looked_up(context, bindings.CodesOfTexts, (self.table.name, KEY), value.operand)
        return Value(kinds.TEXT, (code,))

    def boxed(self, context: Context, value: Value) -> Operand:
        objects, name = Objects(context), self.table.name
        rows = objects.root(kinds.Outside(("rows", name), name, partial(bindings.rows_of, name)))
        return objects.kept(objects.call("PyTuple_GetItem", rows, value.operand))

    def truth(self, context: Context, value: Value) -> Operand:
        return TRUE

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body, (row, other) = context.body, (left, right) if left.kind == self else (right, left)
        if op not in (ast.Eq, ast.NotEq, ast.Is):
            sides = (each.kind.text(context, each) or each for each in (left, right))
            return kinds.boolean(comparison.order(body, op, *sides))
        if other.kind == self:
            same = body.same(row.operand, other.operand)
        elif op is ast.Is or isinstance(other.kind, Maybe | kinds.Either):
            return None
        elif isinstance(other.kind, Choice):
            same = body.same(row.operand, find(context, self.table.name, other))
        else:
            same = comparison.equal(body, self.text(context, row), other)
        return kinds.boolean(body.invert(same) if op is ast.NotEq else same)


class TableTuple(Keyed):
    """A tuple that is a stretch of one of a table's arrays: its start, and its length."""

    layout, noun, python_type = (I64, I64), "a tuple from a table", tuple

    def at(self, context: Context, index: Operand) -> Value:
        raise NotImplementedError

    def walk(self, context: Context, value: Value) -> Walk:
        start, length = value.parts
        return Walk(length, lambda index: self.at(context, context.body.add(start, index)), True)

    def item(self, context: Context, value: Value, index: Value) -> Value:
        if kinds.is_slice(index.kind):
            return lists.sliced(context, value, index, tuple)
        context.body.go_alone()
        return self.walk(context, value).item(position(context.body, index, value.parts[1]))

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(value.parts[1])

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        if op not in (ast.Eq, ast.NotEq) or isinstance(left.kind, Maybe) or isinstance(right.kind, Maybe):
            return None
        sides = (
            lists.collected(context, each, tuple) if isinstance(each.kind, TableTuple) else each
            for each in (left, right)
        )
        same = comparison.equal(context.body, *sides)
        return kinds.boolean(same if op is ast.Eq else context.body.invert(same))

    def call_index(self, context: Context, value: Value, item: Value, /) -> Value:
        return lists.index_of(context, value, item)

    def call_count(self, context: Context, value: Value, item: Value, /) -> Value:
        return in_subset(context, subset_library.count, value, item)


class ColumnTuple(TableTuple):
    """A row's list or array, whose items have a `shape`."""

    def __init__(self, table: TableContents, name: str, shape: tuple[int, ...]) -> None:
        self.table, self.name, self.shape = table, name, shape

    def at(self, context: Context, index: Operand) -> Value:
        return _part(context, self.table, self.name, self.shape, index)
