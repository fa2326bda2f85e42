"""Converts fields' values to plain data, in the form that a save has, and back."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import orjson

from cellengine.core.save.snapshot import frozen
from cellengine.core.save.state import Array, unpack
from cellengine.core.save.writer import NOT_FINITE, column_pieces
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field
from cellengine.core.store.buffers import Slots
from cellengine.core.store.column import Column
from cellengine.core.store.table import Table

Plain = dict[str, Any]


def to_plain(field: Field, data: Array) -> list[Any]:
    """The rows of a column that has names in place of codes."""
    values: list[Any] = orjson.loads(b"".join(column_pieces(data, field.element.type)))
    return values


def column_values(column: Column, slots: Slots) -> list[Any]:
    field, stored = column.field, column.data[slots]
    if field.type == "json":
        return to_plain(field, frozen(stored))
    return to_plain(field, unpack(field, stored, column.store.strings).data)


def as_dicts(names: Iterable[str], columns: list[list[Any]], count: int) -> list[Plain]:
    names = list(names)
    rows = zip(*columns, strict=True) if columns else [()] * count
    return [dict(zip(names, row, strict=True)) for row in rows]


def cell_values(table: Table, slots: Slots) -> list[Plain]:
    """Each slot's fields. All of them have the cell."""
    columns = [column_values(column, slots) for column in table.columns.values()]
    return as_dicts(table.columns, columns, len(slots))


def one(slot: int) -> Slots:
    return np.array([slot], np.int64)


def from_plain(field: Field, value: Any, depth: int = 0) -> Any:
    """Convert back what JSON can only hold as text: NaN, infinity and very long integers."""
    if isinstance(value, list) and field.item:
        return [from_plain(field.item, each) for each in value]
    if isinstance(value, list) and depth < len(field.shape):
        return [from_plain(field, each, depth + 1) for each in value]
    if isinstance(value, str) and field.type in FLOAT_TYPES:
        return NOT_FINITE.get(value, value)
    if isinstance(value, str) and field.type in INTEGER_TYPES:
        digits = value.removeprefix("-")
        return int(value) if digits.isascii() and digits.isdigit() and len(digits) <= 20 else value
    return value
