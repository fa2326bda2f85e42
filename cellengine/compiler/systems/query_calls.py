"""Queries, whether kept or made inline. Their matches cannot change while a system runs."""

from functools import partial

from cellengine.compiler.codegen.ir import I64, POINTER, TRUE, MachineType, Operand, word
from cellengine.compiler.native.frame import READ_ONLY
from cellengine.compiler.native.types import INT, ArrayType
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.context import Context
from cellengine.compiler.systems.errors import Unsupported
from cellengine.compiler.systems.kinds import CellRef, Choice, Group, Keyed, Kind, Maybe, Outside, Value, Walk
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.lazy_kinds import Result
from cellengine.compiler.systems.observations import VALUE
from cellengine.compiler.systems.sources import LoopInput
from cellengine.compiler.systems.world_bindings import CountBinding, IdsBinding, is_same_query
from cellengine.core.schema.cell import find_cell
from cellengine.core.schema.field import Field
from cellengine.core.schema.timed import TICKS
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.match import Filter
from cellengine.core.store.query import Query, Terms, has_baseline, terms_of


def count_of(context: Context, filter: Filter) -> Operand:
    """How many entities match."""
    return context.body.given(PartOf(Bound(CountBinding, 1, (filter,)), 0))


def inline(context: Context, world: Value, /, *cells: Value, **lists: Value) -> Value:
    """`world.query`. With `changed` it matches all, since a new query has seen nothing."""

    def name(value: Value) -> str:
        if not isinstance(value.kind, Choice) or len(value.kind.options) > 1:
            raise Unsupported("only the first cell of a query can be one of several")
        return find_cell(context.fields.subject.cells, value.kind.options[0]).name

    if not lists.keys() <= {"without", "optional", "any_of", "changed"}:
        raise Unsupported("a query with these arguments cannot be compiled")
    more = {
        key: tuple(map(name, value.items() if isinstance(value.kind, Group) else [value]))
        for key, value in lists.items()
    }
    if not cells:
        return Value(Matches(Terms((), **more)))
    rest = tuple(map(name, cells[1:]))
    return context.engine.each_name(
        cells[0], lambda first: Value(Matches(Terms((name(kinds.constant(first)), *rest), **more)))
    )


def kept(context: Context, query: Value) -> Value:
    source = query.kind
    assert isinstance(source, Outside)
    terms = terms_of(context.inputs.peek(source))
    if context.inputs.peek(source.part("has baseline", source.label, has_baseline), VALUE):
        raise Unsupported(f"only Python can tell what has changed for {source.label}")
    accepts = partial(is_same_query, terms)
    context.inputs.found[source.key] = LoopInput(source, accepts, mutable=bool(terms.changed))
    return Value(Matches(terms))


class Matches(Keyed):
    """A query. With no terms, it is one of several, and is held as the address and the number of its ids."""

    def __init__(self, terms: Terms | None) -> None:
        self.terms = terms

    noun = "a query"

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return () if self.terms else (POINTER, I64)

    def united(self, other: Kind) -> Kind | None:
        return Matches(None) if isinstance(other, Matches) else None

    def widened(self, context: Context, value: Value, to: Kind) -> Value | None:
        if not isinstance(to, Matches) or value.kind != self:
            return None
        return Value(to, (self._ids(context, value), self.length(context, value)))

    def _ids(self, context: Context, value: Value) -> Operand:
        if self.terms is None:
            return value.parts[0]
        return context.body.given(PartOf(Bound(IdsBinding, 1, (self.terms.filter,)), 0), POINTER)

    def length(self, context: Context, value: Value) -> Operand:
        return count_of(context, self.terms.filter) if self.terms else value.parts[1]

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(self.length(context, value))

    def id_at(self, context: Context, value: Value, index: Operand) -> Operand:
        context.body.go_alone()
        return context.body.load(I64, context.body.offset(self._ids(context, value), index, 8), region="ids")

    def walk(self, context: Context, value: Value) -> Walk:
        return Walk(
            self.length(context, value), lambda at: context.fields.living(self.id_at(context, value, at))
        )

    def contains(self, context: Context, value: Value, item: Value) -> Operand | None:
        body, fields = context.body, context.fields
        if self.terms is None:
            return None
        slot, filter = fields.slot_of(item), self.terms.filter

        def has(cell: str) -> Operand:
            row = fields.row(cell, slot)
            return row.parts[0] if isinstance(row.kind, Maybe) else TRUE

        tests = [
            *map(has, sorted(filter.cells)),
            *(body.invert(has(each)) for each in sorted(filter.without)),
        ]
        some = body.either(*map(has, sorted(filter.any_of))) if filter.any_of else TRUE
        return body.both(body.nonzero(slot), *tests, some)

    def ids(self, context: Context, value: Value) -> Value:
        context.body.go_alone()
        parts = self._ids(context, value), word(READ_ONLY), self.length(context, value)
        return Value(Result(ArrayType(INT, 1, True)), parts)

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        return self.ids(context, value) if name == "ids" else self._cell(name, hasattr(Query, name))

    def item(self, context: Context, value: Value, index: Value) -> Value:
        return context.engine.each_name(index, self._cell)

    def _cell(self, name: str, hidden: bool = False) -> Value:
        if hidden or self.terms is None or self.terms.readable.get(name, True):
            raise Unsupported(f"a query's {name} cannot be compiled, as it is no cell that every match has")
        return Value(_MatchedCell(self.terms, name))


class _MatchedCell(Keyed):
    """`query.transform`."""

    def __init__(self, terms: Terms, cell: str) -> None:
        self.terms, self.cell = terms, cell

    @property
    def noun(self) -> str:
        return f"a query's {self.cell}"

    def length(self, context: Context, value: Value) -> Operand:
        return count_of(context, self.terms.filter)

    def truth(self, context: Context, value: Value) -> Operand:
        return context.body.nonzero(self.length(context, value))

    def attribute(self, context: Context, value: Value, name: str) -> Value:
        from cellengine.compiler.systems.column_values import ColumnValues

        if name == "eid":
            return Matches(self.terms).ids(context, value)
        field = context.fields.field(self.cell, name)
        if name.endswith(TICKS) or name == "finished":
            raise Unsupported(f"only Python can use {field.path} as an array")
        return Value(ColumnValues(field, _count_of, _value, self.terms))


def _count_of(context: Context, field: Field, terms: Terms) -> Operand:
    return count_of(context, terms.filter)


def _value(context: Context, field: Field, index: Operand, terms: Terms) -> Value:
    entity = Matches(terms).id_at(context, Value(Matches(terms)), index)
    row = Value(CellRef(field.cell, own=False), (context.body.bit_and(entity, word(SLOT_MASK)),))
    return context.fields.read(row, field.name)
