"""One entity's cell, as an object whose attributes are its fields."""

from collections.abc import Callable
from typing import Any, ClassVar, NoReturn

from cellengine.core.errors import CellEngineError, error
from cellengine.core.schema.timed import companions_of, outdated_by
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.base import TableBase
from cellengine.core.store.column import Column
from cellengine.core.store.field_array import FieldArray


class Row:
    """One entity's cell. Fields read and write the columns directly, and raise once the entity or cell is
    gone.
    """

    __slots__ = ("_entity", "_native")
    _table: ClassVar[TableBase[Column]]
    _entity: int

    def __init__(self, slot: int, entity: int) -> None:
        _set_entity(self, entity)

    def _slot(self) -> int:
        entity, table = self._entity, self._table
        slot = entity & SLOT_MASK
        if slot and (table.store.allocator.cells[slot] != entity or not table.word.cells[slot] & table.bit):
            raise absent(table, entity)
        return slot

    @property
    def eid(self) -> int:
        """The id of the entity that has the cell."""
        return self._entity

    def __getattr__(self, name: str) -> Any:
        raise self._table.cell.unknown_field(name)

    def __setattr__(self, name: str, value: Any) -> None:
        table, slot = self._table, self._slot()
        table.column(name).write(slot, value)
        if names := companions_of(table.cell.fields, name):
            state, counted = map(table.column, names)
            counted.write(slot, state.read(slot))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Row) and other._table is self._table and other._entity == self._entity

    def __hash__(self) -> int:
        return hash((self._entity & SLOT_MASK, self._entity))

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise error(
            f'one entity\'s "{self._table.cell.name}" is part of its world, and cannot be copied',
            "Keep the entity's id, or the values of the fields.",
        )

    def __repr__(self) -> str:
        cell = self._table.cell
        try:
            fields = [f"{name}={getattr(self, name)!r}" for name in cell.fields]
        except CellEngineError:
            fields = ["gone"]
        return (
            f"{cell.name}({', '.join(fields if cell.kind == 'resource' else [f'eid={self.eid}', *fields])})"
        )


_set_entity = vars(Row)["_entity"].__set__


def table_of(row: Row) -> TableBase[Column]:
    """The table that a row reads. This is a function because a row's attributes are the names of fields."""
    return row._table


def absent(table: TableBase[Column], entity: int) -> CellEngineError:
    """The error for using a cell that the entity lacks, or an entity that is dead."""
    if table.store.allocator.slot(entity):
        return error(f'entity {entity} has no cell "{table.cell.name}"', "Check with has() first.")
    return error(
        f'entity {entity} is not alive, so it has no cell "{table.cell.name}"',
        "Check with alive() first. What a system spawns comes to life when that system ends.",
    )


# The functions below inline the checks of `Row._slot`, because the call would cost more than the checks.
# Every field access goes through the table or the store, so that it raises after a reload has closed them.


def row_class(table: TableBase[Column]) -> type[Row]:
    members: dict[str, Any] = {
        name: property(_reader(table, column)) for name, column in table.columns.items()
    }
    members["__setattr__"] = _writer(table)
    return type(table.cell.name, (Row,), {"__slots__": (), "_table": table, **members})


def _reader(table: TableBase[Column], column: Column) -> Callable[[Row], Any]:
    if column.field.shape:
        return lambda row: FieldArray(column, row._slot)
    if names := outdated_by(table.cell.fields, column.field.name):
        (state, counted), zero = names, False if column.field.type == "bool" else 0
        return lambda row: column.read(row._slot()) if getattr(row, state) == getattr(row, counted) else zero
    if not column.plain:
        return lambda row: column.read(row._slot())
    if table.cell.kind != "cell":
        name = column.field.name
        return lambda row: table.columns[name].cells[0]
    allocator, bit = table.store.allocator, table.bit

    def read(row: Row) -> Any:
        slot = (entity := row._entity) & SLOT_MASK
        if allocator.cells[slot] == entity and table.word.cells[slot] & bit:
            return column.cells[slot]
        return column.cells[row._slot()]

    return read


def _writer(table: TableBase[Column]) -> Callable[[Row, str, Any], None]:
    store, allocator, word, bit = table.store, table.store.allocator, table.word, table.bit
    is_resource = table.cell.kind != "cell"
    columns = {
        name: column
        for name, column in table.columns.items()
        if column.field.path != "node.parent" and not companions_of(table.cell.fields, name)
    }

    def write(row: Row, name: str, value: Any) -> None:
        slot = (entity := row._entity) & SLOT_MASK
        column = columns.get(name)
        if (
            column is not None
            and type(value) in column.plain_types
            and column.low <= value <= column.high
            and (is_resource or (allocator.cells[slot] == entity and word.cells[slot] & bit))
            and not store.read_only
            and column.log is None
        ):
            column.cells[slot] = value
        else:
            Row.__setattr__(row, name, value)

    return write
