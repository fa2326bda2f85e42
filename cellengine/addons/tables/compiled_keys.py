"""A cell's field of the type `row` in compiled code. It holds the code of a key."""

import ast
from functools import partial
from operator import attrgetter

from cellengine.addons.tables.compiled_rows import CompiledRow, TextLike, find, guarded, row_or_none
from cellengine.addons.tables.contents import TableContents
from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.systems import comparison, kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import Kind, Maybe, Outside, Value
from cellengine.compiler.systems.python_objects import Objects
from cellengine.core.schema.field import Field

_TABLES = Outside("tables of fields", "world.tables", attrgetter("world.tables"))


class HeldRow(TextLike):
    """What such a field reads as: a row, or the empty text. The row is looked up only for its columns."""

    def __init__(self, table: str) -> None:
        self.table = table

    @property
    def noun(self) -> str:
        return f'a row of "{self.table}"'

    def _contents(self, context: Context) -> TableContents:
        contents: TableContents = guarded(context, Value(_TABLES))[self.table].contents
        return contents

    def _row(self, context: Context, value: Value) -> Value:
        return row_or_none(
            context, self._contents(context), find(context, self.table, self.text(context, value))
        )

    def text(self, context: Context, value: Value) -> Value:
        return Value(kinds.TEXT, value.parts)

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        if name not in (table := self._contents(context)).fields and hasattr(str, name):
            return Value(kinds.Method(name, kinds.TEXT), value.parts)
        row = context.body.present(self._row(context, value), "the field names no row")
        return CompiledRow(table).attribute(context, row, name)

    def boxed(self, context: Context, value: Value) -> Operand:
        (found, row), box = self._row(context, value).items(), Objects(context).box
        cases = (lambda each=each: kinds.integer(box(each)) for each in (row, kinds.constant("")))
        return context.body.fork(found.operand, *cases).operand

    def truth(self, context: Context, value: Value) -> Operand:
        return comparison.truth(context.body, self.text(context, value))

    def compare(self, context: Context, op: type[ast.cmpop], left: Value, right: Value) -> Value | None:
        body, other = context.body, right.kind if left.kind == self else left.kind
        if isinstance(other, Maybe | kinds.Either) or (
            op is ast.Is and other != self and not self.united(other)
        ):
            return None
        sides = (each.kind.text(context, each) or each for each in (left, right))
        if op not in (ast.Eq, ast.NotEq, ast.Is):
            return kinds.boolean(comparison.order(body, op, *sides))
        same = comparison.equal(body, *sides)
        return kinds.boolean(body.invert(same) if op is ast.NotEq else same)

    def united(self, other: Kind) -> Kind | None:
        return self if isinstance(other, CompiledRow) and other.table.name == self.table else None

    def widened(self, context: Context, value: Value, to: Kind) -> Value | None:
        is_row = isinstance(value.kind, CompiledRow) and to == self
        return Value(self, (value.kind.text(context, value) or value).parts) if is_row else None


def read_row(context: Context, field: Field, code: Operand) -> Value:
    return Value(HeldRow(field.refers.table if field.refers else ""), (code,))


def key_to_write(context: Context, field: Field, value: Value) -> Value:
    """The code of the key that a field which refers to a table is given. An unknown one is handed back."""
    body, table = context.body, field.refers.table if field.refers else ""

    def checked(key: Value) -> Value:
        if key.kind == kinds.NONE:
            return body.widen(kinds.constant(""), kinds.TEXT)
        if isinstance(key.kind, Maybe):
            flag, inner = key.items()
            return body.fork(flag.operand, partial(checked, inner), partial(checked, Value(kinds.NONE)))
        if key.kind == HeldRow(table) or (isinstance(key.kind, CompiledRow) and key.kind.table.name == table):
            return key.kind.text(context, key) or key
        key = key.kind.text(context, key) or key
        if not kinds.is_text(key.kind):
            raise Unsupported(f"{key.kind.noun} is written to {field.path}, which holds a row's key")
        is_row = body.compare(">=", find(context, table, key), word(0))
        body.require(body.either(is_row, body.invert(comparison.truth(body, key))))
        return body.widen(key, kinds.TEXT)

    return body.each_case(checked, value)
