"""Adds entities and cells to a saved state. There is no world, so no hook runs."""

import dataclasses
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from cellengine.core.save.state import SavedCell, State, default_column, empty_rows, put_row
from cellengine.core.schema.cell import Cell
from cellengine.core.store.allocator import SLOT_MASK, Ids


def add_entities(state: State, count: int) -> Ids:
    """Add entities with no cells, and return their ids."""
    ids = np.arange(count) + len(state.slots)
    state.slots = np.concatenate([state.slots, ids])
    return ids


def add_rows(state: State, cell: Cell, ids: Ids, values: Mapping[str, Sequence[Any]]) -> None:
    """Add a cell to entities that lack it. `values` maps some of its fields to a checked value per entity."""
    rows, columns = state.cells.get(cell.name) or empty_rows(cell), {}
    for name, column in rows.columns.items():
        field = cell.fields[name]
        added = default_column(field, len(ids)).copy()
        for row, value in enumerate(values.get(name, ())):
            put_row(field, added, row, value)
        columns[name] = dataclasses.replace(column, data=np.concatenate([column.data, added]))
    joined = SavedCell(rows.kind, np.concatenate([rows.ids, ids]), columns)
    state.cells[cell.name] = joined.only(np.argsort(joined.ids & SLOT_MASK))
