"""One cell of many entities, as an object whose attributes are arrays."""

from collections.abc import Callable
from functools import cache
from operator import methodcaller
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.timed import TICKS
from cellengine.core.store.buffers import Index, take
from cellengine.core.store.column import Column
from cellengine.core.store.column_array import ColumnArray, channels, for_arithmetic, up_to_date
from cellengine.core.store.labels import JsonValues, Labels
from cellengine.core.store.members import Members
from cellengine.core.store.out_of_range import check_for_column
from cellengine.core.store.table import Table, restart_changed


class Batch:
    """One cell of a query's matches. Each field is an array in slot order, and writes to it reach the world.

    A match that lacks an `optional` cell reads the defaults, and ignores writes.
    """

    _table: Table
    _members: Callable[[], Members]
    _optional: bool

    def __new__(cls, table: Table, members: Callable[[], Members], *, optional: bool = False) -> "Batch":
        return super().__new__(_with_fields(tuple(table.columns)))

    def __init__(self, table: Table, members: Callable[[], Members], *, optional: bool = False) -> None:
        vars(self).update(_table=table, _members=members, _optional=optional)

    def __len__(self) -> int:
        return self._members().count

    @property
    def eid(self) -> NDArray[np.int64]:
        """The matches' ids, as a read-only array."""
        return self._members().ids(self._table.store.allocator).view()

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return self._array(name)

    def _array(self, name: str) -> Any:
        column = self._table.column(name)
        kind, members = column.field.type, self._members()
        if name.endswith(TICKS) or name == "finished":
            restart_changed(self._table, name, members.slots)
        if kind == "json":
            return JsonValues(self._table, column, members.ids(column.store.allocator))
        if kind == "list":
            from cellengine.core.store.field_list import ListColumn, ListValues

            assert isinstance(column, ListColumn)
            return ListValues(column, members.ids(column.store.allocator))
        if column.store.read_only:
            return self._to_read(column, members.index)
        held, array = column.arrays.hand_out(members, self._optional)
        if column.labelled:
            return Labels(column, array, held)
        if not (column.checked or column.arrays.copies):
            return array
        if held.wrapper is None:
            held.wrapper = ColumnArray.of(
                channels(array) if kind == "color" else array, column.field, held, True
            )
        return held.wrapper

    def _to_read(self, column: Column, index: Index) -> Any:
        if self._optional and not (present := self._table.has(index)).all():
            array = column.fetch(index, present)
        else:
            array = take(column.readable, index)
        array.setflags(write=False)
        if column.labelled:
            return Labels(column, array)
        return for_arithmetic(column.field, array) if column.checked else array

    def __setattr__(self, name: str, value: Any) -> None:
        column = self._table.column(name)
        store, field, members = column.store, column.field, self._members()
        if store.read_only:
            raise store.refusal()
        if name.endswith(TICKS):
            restart_changed(self._table, name, members.slots)
        for held in column.arrays.all:
            if held.members is members and (
                value is held.array or (type(value) is ColumnArray and value.is_all_of(held))
            ):
                if column.arrays.needs_sync:
                    column.arrays.sync()
                return  # The second half of `+=`, whose first half did the work.
        if column.labelled or field.type in ("json", "list"):
            getattr(self, name)[:] = value
        elif field.type == "color":
            self._assign(column, members, column.encode_many(up_to_date(value), members.count))
        elif column.checked or field.type == "bool" or value is None or isinstance(value, str):
            # Check these values first: numpy's cast would silently turn None into NaN and "1" into 1.
            self._assign(column, members, check_for_column(column, up_to_date(value)))
        else:
            self._assign(column, members, up_to_date(value))

    def _assign(self, column: Column, members: Members, stored: Any) -> None:
        index = members.index
        if self._optional or column.arrays.is_parent:
            present = self._table.has(index)
            index = members.slots[present]
            stored = np.broadcast_to(stored, (members.count, *column.field.shape))[present]
        column.put(index, stored)

    def __repr__(self) -> str:
        return f"<{self._table.cell.name} of {len(self)} entities: {', '.join(self._table.columns)}>"


def table_in(batch: Batch) -> Table:
    """The table that a batch reads. This is a function because a batch's attributes are fields."""
    table: Table = vars(batch)["_table"]
    return table


@cache
def _with_fields(names: tuple[str, ...]) -> type[Batch]:
    """A subclass with a property for each field. `__getattr__` is slower: Python raises an error first."""
    fields = {name: property(methodcaller("_array", name)) for name in names}
    return type("Batch", (Batch,), fields)
