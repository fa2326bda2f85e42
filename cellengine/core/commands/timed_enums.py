"""Restarts the time in state of timed enum fields.

A change is found by comparing values, so it makes no difference who wrote the field, or how.
"""

from cellengine.core.schema.timed import COUNTED, TICKS
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table, Values


def with_counted(table: Table, values: Values) -> Values:
    """Where a spawn or an `add` gives a state along with its time, that time is the new state's."""
    for column in values:
        if column.field.timed and table.columns[column.field.name + TICKS] in values:
            values = {table.columns[column.field.name + COUNTED]: values[column], **values}
    return values


class TimedEnums:
    """False if the game has no timed field."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._columns = [
            (column, table.columns[name + COUNTED], table.columns[name + TICKS])
            for table in (*store.tables.values(), *store.resources.values())
            for name, column in table.columns.items()
            if column.field.timed
        ]

    def __bool__(self) -> bool:
        return bool(self._columns)

    def notice(self) -> None:
        # Rows without the cell hold garbage, which is cheaper to treat alike than to leave out.
        end = self._store.extent
        for state, counted, ticks in self._columns:
            now, before = state.data[:end], counted.data[:end]
            if now.tobytes() != before.tobytes():
                changed = (now != before).nonzero()[0]
                before[changed], ticks.data[changed] = now[changed], 0
