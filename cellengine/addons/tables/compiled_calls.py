"""`world.tables` and its tables in compiled code. Each method does what that of `DataTable` does."""

from functools import partial
from typing import Any

from cellengine.addons.tables import bindings
from cellengine.addons.tables.compiled_keys import key_to_write as key_to_write
from cellengine.addons.tables.compiled_keys import read_row as read_row
from cellengine.addons.tables.compiled_rows import (
    CompiledRow,
    TableTuple,
    find,
    guarded,
    row_or_none,
    word_at,
)
from cellengine.addons.tables.contents import TableContents, group_key
from cellengine.addons.tables.row import TABLE
from cellengine.addons.tables.table import DataTable
from cellengine.compiler.codegen.ir import F64, I64, POINTER, Operand, word
from cellengine.compiler.systems import kinds, text
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Keyed, Maybe, Outside, Value, Walk
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.core.schema.message import packed

_STARTS, _ORDER, _SUMS = range(3)
_NONE = Value(kinds.NONE)


def tables(context: Context, value: Value) -> Value:
    return Value(CompiledTables(tuple(each.contents for each in vars(guarded(context, value)).values())))


def table(context: Context, value: Value) -> Value:
    return Value(CompiledTable(guarded(context, value).contents))


def row(context: Context, value: Value) -> Value:
    source: Any = value.kind
    kind = CompiledRow(vars(guarded(context, value))[TABLE])
    return Value(
        kind, context.inputs.lift(context.body, source.part("row", source.label, bindings.number_of)).parts
    )


def message(context: Context, key: Value, /, **arguments: Value) -> Value:
    """`tr`."""
    names, values = list(map(kinds.constant, arguments)), list(arguments.values())
    return text.result_of(
        context, packed, kinds.TEXT, key, kinds.group(tuple, names), kinds.group(tuple, values)
    )


class CompiledTables(Keyed):
    noun = "the tables"

    def __init__(self, every: tuple[TableContents, ...]) -> None:
        self.every = every

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        return next((Value(CompiledTable(each)) for each in self.every if each.name == name), None)

    def item(self, context: Context, value: Value, index: Value) -> Value:
        def named(name: str) -> Value:
            if found := self.attribute(context, value, name):
                return found
            raise context.body.hand_back()

        return context.engine.each_name(index, named, [each.name for each in self.every])


class RowTuple(TableTuple):
    """Some rows, as a stretch of the order of some `RowGroups`. With no columns, it is all the rows."""

    def __init__(self, table: TableContents, columns: tuple[str, ...]) -> None:
        self.table, self.columns = table, columns

    def at(self, context: Context, index: Operand) -> Value:
        if self.columns:
            index = word_at(context, _group_word(context, self.table, self.columns, None, _ORDER), index)
        return Value(CompiledRow(self.table), (index,))


class KeyedRows(RowTuple):
    """What `items()` gives, which can only be gone over."""

    def at(self, context: Context, index: Operand) -> Value:
        found = super().at(context, index)
        return kinds.group(tuple, [CompiledRow(self.table).text(context, found), found])

    def item(self, context: Context, value: Value, index: Value) -> Value:
        raise context.body.hand_back()


def _group_word(
    context: Context, table: TableContents, columns: tuple[str, ...], weight: str | None, number: int
) -> Operand:
    bound = Bound(bindings.GroupWords, 3, (table.name, columns, weight))
    return context.body.given(PartOf(bound, number), POINTER)


class CompiledTable(Keyed):
    def __init__(self, table: TableContents) -> None:
        self.table = table

    @property
    def noun(self) -> str:
        return f'the table "{self.table.name}"'

    def length(self, context: Context, value: Value) -> Operand:
        return context.body.given(PartOf(Bound(bindings.RowCount, 1, (self.table.name,)), 0))

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(self.length(context, value))

    def call_values(self, context: Context, value: Value, /) -> Value:
        return Value(RowTuple(self.table, ()), (word(0), self.length(context, value)))

    call_keys = call_values

    def call_items(self, context: Context, value: Value, /) -> Value:
        return Value(KeyedRows(self.table, ()), self.call_values(context, value).parts)

    def walk(self, context: Context, value: Value) -> Walk:
        return RowTuple(self.table, ()).walk(context, self.call_values(context, value))

    def attribute(self, context: Context, value: Value, name: str) -> Value | None:
        if name == "rows":
            return self.call_values(context, value)
        return None if hasattr(DataTable, name) else self._column(context, name)

    def call_column(self, context: Context, value: Value, /, name: Value) -> Value:
        return context.engine.each_name(name, partial(self._column, context))

    def _column(self, context: Context, name: str) -> Value:
        if not (field := self.table.field(name)).is_number and field.type != "color":
            raise Unsupported(f"{field.path} is used as a whole, where a loop over the rows would compile")
        read = partial(bindings.column_of, self.table.name, name)
        return context.inputs.lift(context.body, Outside(("table", field.path), field.path, read))

    def _number(self, context: Context, key: Value) -> Value:
        """The number of the row with a key, or a negative one."""
        body, kind = context.body, key.kind
        if isinstance(kind, kinds.Either):
            return body.each_case(partial(self._number, context), key)
        if isinstance(kind, Maybe):
            flag, inner = key.items()
            return body.fork(flag.operand, partial(self._number, context, inner), partial(kinds.integer, -1))
        if kind == kinds.NONE or kind == CompiledRow(self.table):
            return kinds.integer(key.operand if key.parts else -1)
        if kind == kinds.INT:
            key = text.result_of(context, str, kinds.TEXT, key)
        key = kind.text(context, key) or key
        if not kinds.is_text(key.kind):
            raise Unsupported(f"{kind.noun} is used as the key of a row")
        return kinds.integer(find(context, self.table.name, key))

    def contains(self, context: Context, value: Value, item: Value) -> Operand:
        return context.body.compare(">=", self._number(context, item).operand, word(0))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return context.body.present(self.call_get(context, value, index), "the table has no such row")

    def call_get(self, context: Context, value: Value, /, key: Value, default: Value = _NONE) -> Value:
        found = row_or_none(context, self.table, self._number(context, key).operand)
        if default.kind == kinds.NONE:
            return found
        flag, inner = found.items()
        return context.body.fork(flag.operand, lambda: inner, lambda: default)

    def _group(
        self, context: Context, values: dict[str, Value], weight: str | None
    ) -> tuple[Operand, Operand]:
        """The start and the length of the rows that have these values."""
        body, columns = context.body, tuple(values)
        given = [self._wanted(context, name, each) for name, each in values.items()]
        is_text = len(given) == 1 and kinds.is_text(given[0].kind)
        key = given[0] if is_text else text.result_of(context, group_key, kinds.TEXT, *given)
        number = find(context, self.table.name, key, columns, weight)
        body.go_alone()
        body.require(body.compare(">=", number, word(0)))
        starts = _group_word(context, self.table, columns, weight, _STARTS)
        start, stop = (word_at(context, starts, at) for at in (number, body.add(number, word(1))))
        return start, body.subtract(stop, start)

    def _wanted(self, context: Context, name: str, value: Value) -> Value:
        field, kind = self.table.field(name), value.kind
        if isinstance(kind, Maybe):
            flag, inner = value.items()
            return context.body.fork(
                flag.operand, *(partial(self._wanted, context, name, each) for each in (inner, _NONE))
            )
        value = kinds.constant("") if kind == kinds.NONE else kind.text(context, value) or value
        if not (value.kind in (kinds.INT, kinds.BOOL) if field.is_number else kinds.is_text(value.kind)):
            raise Unsupported(f"{field.path} is compared with {kind.noun}")
        return value

    def call_where(self, context: Context, value: Value, /, **values: Value) -> Value:
        if not values:
            return self.call_values(context, value)
        return Value(RowTuple(self.table, tuple(values)), self._group(context, values, None))

    def call_pick(self, context: Context, value: Value, /, by: Value = _NONE, **values: Value) -> Value:
        if context.fields.subject.read_only:
            raise Unsupported("a draw system cannot draw from the world's random numbers")
        if by.kind == kinds.NONE:
            return self._pick(context, values, None)
        return context.engine.each_name(by, partial(self._pick, context, values), list(self.table.fields))

    def _pick(self, context: Context, values: dict[str, Value], weight: str | None) -> Value:
        body, (start, length) = context.body, self._group(context, values, weight)
        order, sums = (
            _group_word(context, self.table, tuple(values), weight, each) for each in (_ORDER, _SUMS)
        )

        def draw() -> Value:
            total = word_at(context, sums, body.add(start, body.subtract(length, word(1))), F64)
            point, first = body.multiply(context.engine.random().operand, total), body.variable(word(0))
            left = body.variable(word(0))
            body.store(first, start)
            body.store(left, length)

            def halve(_: Operand) -> None:
                low, count = body.load(I64, first), body.load(I64, left)
                half = body.shift_right(count, word(1), signed=False)
                middle = body.add(low, half)
                above = body.compare("<=", word_at(context, sums, body.subtract(middle, word(1)), F64), point)
                body.store(first, body.select(above, middle, low))
                body.store(left, body.subtract(count, half))

            body.repeat(
                body.subtract(word(64), body.intrinsic("ctlz", body.subtract(length, word(1)))), halve
            )
            return Value(CompiledRow(self.table), (word_at(context, order, body.load(I64, first)),))

        return body.fork(body.nonzero(length), draw, lambda: _NONE)
