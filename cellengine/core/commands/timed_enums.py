"""Restarts the time in state of timed enum fields.

A change is found by comparing values, so it makes no difference who wrote the field, or how.
"""

from cellengine.core.schema.timed import COUNTED, TICKS
from cellengine.core.store.buffers import as_slots, take
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table, Values


def with_counted(table: Table, values: Values) -> Values:
    """If `values` sets both a timed enum and its `_ticks`, set `_counted` too, so that the
    time is not reset.
    """
    for column in values:
        if column.field.timed and table.columns[column.field.name + TICKS] in values:
            values = {table.columns[column.field.name + COUNTED]: values[column], **values}
    return values


class TimedEnums:
    """The timed fields of one store."""

    def __init__(self, store: Store) -> None:
        self.columns = [
            (column, table.columns[name + COUNTED], table.columns[name + TICKS])
            for table in (*store.tables.values(), *store.resources.values())
            for name, column in table.columns.items()
            if column.field.timed
        ]

    def restart_changed(self) -> None:
        """Set the time in state to 0 wherever the state differs from the one that was being timed."""
        for state, counted, ticks in self.columns:
            holders = state.table.holders().index
            now, before = take(state.readable, holders), take(counted.readable, holders)
            if now.tobytes() != before.tobytes():
                differ = now != before
                changed = as_slots(holders)[differ]
                counted.data[changed], ticks.data[changed] = now[differ], 0
