"""Events as a reader sees them."""

from collections import namedtuple
from collections.abc import Iterator
from functools import cache
from typing import Any

import numpy as np

from cellengine.core.schema.color import unpack_color
from cellengine.core.store.column_array import for_arithmetic
from cellengine.core.store.event_bus import EventBatch
from cellengine.core.store.table import Table


class Events:
    """Events of one kind, oldest first, as `read` returns them and a subscriber gets them.

    Iterating or indexing gives a named tuple of plain values for each event. Each field, and `tick`, is also
    an attribute that gives a read-only array, or a list for json. An unknown field raises CellEngineError.
    """

    __slots__ = ("_batch", "_rows", "_table")

    def __init__(self, table: Table, batch: EventBatch) -> None:
        self._table, self._batch = table, batch
        self._rows: list[Any] | None = None

    def __len__(self) -> int:
        """The number of events."""
        return len(self._batch)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        array: Any = self._batch.ticks
        if name != "tick":
            field, array = self._table.cell.field(name), self._batch.columns[name]
            if field.type == "json":
                return [value.thaw() for value in array]
            if field.item:
                return field.read_lists(array)
            if field.refers:
                array = field.refers.rows(array)
            array = np.array(field.values, object)[array] if field.values else for_arithmetic(field, array)
        array = array.view()
        array.flags.writeable = False
        return array

    def _plain(self, name: str) -> Any:
        kind = self._table.cell.fields[name].type
        if kind == "color":
            return np.frompyfunc(unpack_color, 1, 1)(self._batch.columns[name]).tolist()
        return getattr(self, name) if kind in ("json", "list") else getattr(self, name).tolist()

    def _listed(self) -> list[Any]:
        """The named tuples. They are kept unless they hold lists, which one reader may change."""
        if self._rows is not None:
            return self._rows
        fields = self._table.cell.fields
        rows = list(map(event_class(tuple(fields)), self._batch.ticks.tolist(), *map(self._plain, fields)))
        if not any(each.shape or each.type in ("json", "list") for each in fields.values()):
            self._rows = rows
        return rows

    def __iter__(self) -> Iterator[Any]:
        """A named tuple for each event, with `tick` and then its fields."""
        return iter(self._listed())

    def __getitem__(self, index: int | slice) -> Any:
        """One of those named tuples, or for a slice a list of them. Raises IndexError."""
        return self._listed()[index]

    def __repr__(self) -> str:
        return f"<Events: {len(self)} of {self._table.cell.name}>"


@cache
def event_class(fields: tuple[str, ...]) -> Any:
    """The named tuple for an event with these fields."""
    return namedtuple("Event", ("tick", *fields))
