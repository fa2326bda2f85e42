"""Copies a query's fields into one flat array each, as a data frame wants them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.color import unpack_color
from cellengine.core.schema.json_value import freeze
from cellengine.core.schema.timed import COUNTED, outdated_by
from cellengine.core.store.buffers import Slots
from cellengine.core.store.column import Column
from cellengine.core.store.table import Table


def copy_columns(tables: Mapping[Table, bool], slots: Slots) -> dict[str, NDArray[Any]]:
    """The fields of these slots, by path. `tables` says of each cell whether a slot may lack it."""
    found: dict[str, NDArray[Any]] = {}
    for table, optional in tables.items():
        present = table.has(slots) if optional else None
        if present is not None:
            found[table.cell.name] = present
        holders = slots if present is None else slots[present]
        internal = {name + COUNTED for name, field in table.cell.fields.items() if field.timed}
        for name, column in table.columns.items():
            if name not in internal:
                values = _values(column, holders)
                found[column.field.path] = values if present is None else _spread(values, present)
    return found


def _values(column: Column, slots: Slots) -> NDArray[Any]:
    field, table = column.field, column.table
    values = column.fetch(slots, None)
    if names := outdated_by(table.cell.fields, field.name):
        state, counted = (table.columns[name].fetch(slots, None) for name in names)
        values[state != counted] = 0
    if field.type == "json":
        return _objects(freeze(value).thaw() for value in values)
    if field.item:
        return _objects(field.read_lists(column.store.strings.with_texts(field, values)))
    if field.type == "enum":
        values = np.array(field.values, object)[values]
    elif field.type == "str":
        values = column.store.strings.decode(values)
    elif field.type == "color":
        colors, which = np.unique(values, return_inverse=True)
        values = _objects(str(unpack_color(each)) for each in colors.tolist())[which].reshape(values.shape)
    return _objects(values) if field.shape else values


def _objects(values: Iterable[Any]) -> NDArray[np.object_]:
    return np.fromiter(values, object)


def _spread(values: NDArray[Any], present: NDArray[np.bool_]) -> NDArray[Any]:
    """The values in the rows that are `present`. The others are NaN, None or masked, as the type allows."""
    kind = values.dtype.kind
    spread = np.full(len(present), {"f": np.nan, "O": None}.get(kind, 0), values.dtype)
    spread[present] = values
    return spread if kind in "fO" else np.ma.MaskedArray(spread, ~present)
