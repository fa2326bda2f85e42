"""Resets a timed enum's `_ticks`, and `animation.finished`, once the state or the clip has changed."""

from cellengine.core.schema.timed import companions_of, outdated_by
from cellengine.core.store.buffers import Slots
from cellengine.core.store.table import Table


def restart_changed(table: Table, name: str, slots: Slots) -> None:
    """Call before using the field `name` as an array. It does nothing for any other kind of field."""
    if (names := outdated_by(table.cell.fields, name)) and table.allocated and not table.store.read_only:
        state, counted = map(table.column, names)
        slots = slots.ravel()
        now = state.fetch(slots, None)
        if (changed := now != counted.fetch(slots, None)).any():
            if companions_of(table.cell.fields, name):  # Animate alone says what is playing.
                counted.put(slots[changed], now[changed])
            table.columns[name].put(slots[changed], 0)
