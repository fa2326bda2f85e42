"""Restarts the time in state of timed enum fields.

A change is found by comparing values, so it makes no difference who wrote the field, or how.
"""

from typing import Any

from cellengine.compiler.native.declared import i64_1d, u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.schema.timed import COUNTED, TICKS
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
        self._store, self._known = store, (-1, -1)
        self._arrays: list[tuple[Any, ...]] = []
        """The kernel's arguments for each field, as of the store's version and layout that are `_known`."""
        self.columns = [
            (table.columns[name], table.columns[name + COUNTED], table.columns[name + TICKS])
            for table in (*store.tables.values(), *store.resources.values())
            for name, field in table.cell.fields.items()
            if field.timed
        ]

    def restart_changed(self) -> None:
        """Set the time in state to 0 wherever the state differs from the one that was being timed."""
        store = self._store
        for state, _, _ in self.columns:
            if state.table.has_held_arrays or state.table.log:  # Those must hear of each use.
                self._known = -1, -1
        if self._known != (store.version, store.layout):
            self._arrays = [
                (holders.slots, state.readable, counted.data, ticks.data)
                for state, counted, ticks in self.columns
                if (holders := state.table.holders()).count
            ]
            self._known = store.version, store.layout
        for arrays in self._arrays:
            _restart(*arrays)

    def advance(self, step: int) -> None:
        """Add to every time in state."""
        for state, _, ticks in self.columns:
            if (holders := state.table.holders()).count:
                _advance(holders.slots, ticks.data, step)


@kernel
def _restart(slots: i64_1d, states: u8_1d, counted: u8_1d, ticks: i64_1d) -> None:
    for slot in slots:
        if states[slot] != counted[slot]:
            counted[slot], ticks[slot] = states[slot], 0


@kernel
def _advance(slots: i64_1d, ticks: i64_1d, step: int) -> None:
    for slot in slots:
        ticks[slot] += step
