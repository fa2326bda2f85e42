"""Columns in the form in which a migration step reads and writes them."""

import operator
from typing import Any

import numpy as np
import orjson

from cellengine.core.errors import MisfitError, error
from cellengine.core.save.digest import comparable
from cellengine.core.save.state import Array, SavedColumn
from cellengine.core.schema import lists
from cellengine.core.schema.field import Field
from cellengine.core.store.column_array import ColumnArray, channels


class _InPlace(Field):
    """A stand-in field that checks in-place writes to integer and bool columns, which numpy would silently
    truncate.
    """

    needs_checks = True

    def misfit(self, cause: str, fix: str) -> MisfitError:
        return super().misfit(
            f"{cause.partition(' is ')[0]} cannot be written in place into a column of {self.dtype}",
            "Assign the whole column, as in cell[field] = cell[field] / 100, or round the values.",
        )


def writable(column: SavedColumn) -> Array:
    """A `widened` copy of a column for a step to edit. It refuses values that it could not hold exactly."""
    values = widened(column)
    if (kind := values.dtype.kind) not in "biu":
        return values
    name = "bool" if kind == "b" else f"{kind}{8 * values.itemsize}"
    checked: Array = ColumnArray.of(values, _InPlace(column.field.cell, column.field.name, name), None)
    return checked


def widened(column: SavedColumn) -> Array:
    """A copy in the form that a step sees. Numbers are widened, so that arithmetic does not wrap."""
    data, kind = column.data, column.field.type
    if column.written or kind in ("bool", "u64", "enum", "str"):
        return data.copy()
    if item := column.field.item:
        lengths, items = lists.split(data)
        return np.fromiter(
            lists.grouped(lengths, widened(SavedColumn(item, items)).tolist()), object, len(data)
        )
    if kind == "json":
        return np.fromiter((orjson.loads(value.text) for value in data), object, len(data))
    if kind == "color":
        return channels(data.copy())
    return data.astype(np.float64 if data.dtype.kind == "f" else np.int64)


def unchanged(changed: Array, original: Array) -> bool:
    if changed.dtype != object:
        return np.array_equal(comparable(changed), comparable(original))
    # Compare reprs, because `==` cannot tell 1, 1.0 and True apart, nor dicts in a different order.
    return repr(changed.tolist()) == repr(original.tolist())


def as_column(values: Any, count: int, path: str) -> Array:
    """A private array with a row for each entity, from an array, a list, or one value for all."""
    if isinstance(values, np.generic) or (isinstance(values, np.ndarray) and not values.ndim):
        values = values.item()
    if not isinstance(values, np.ndarray | list | range):
        return _from_list([values]).repeat(count)
    if len(values) != count:
        cause = f"{len(values)} values were given for {count} rows"
        raise error(cause, "Give one for each row. A list or an array always counts as that.", field=path)
    if not isinstance(values, np.ndarray):
        return _from_list(list(values))
    return np.array(values, values.dtype if values.dtype.kind in "biuf" else object)


def _from_list(values: list[Any]) -> Array:
    """A list as an array: numeric if all items are numbers of one type, and otherwise of objects."""
    types = set(map(type, values))
    if len(types) == 1 and issubclass(kind := types.pop(), bool | int | float | np.number | np.bool_):
        array = np.array(values)
        if kind is not int or array.dtype.kind in "iu":
            return array
    return np.fromiter(values, object, len(values))


def one_row(value: Any, like: Array) -> Array:
    """An array with `value` as its only row. A number is broadcast to the shape of a row of `like`."""
    row = _from_list([value])
    return row if row.dtype == object else np.broadcast_to(row, (1, *like.shape[1:]))


def join_rows(first: Array, second: Array) -> Array:
    if not len(first):
        return second
    if first.shape[1:] == second.shape[1:] and first.dtype.kind == second.dtype.kind:
        return np.concatenate([first, second])
    joined = np.fromiter([*first.tolist(), *second.tolist()], object, len(first) + len(second))
    if first.shape[1:] == second.shape[1:] and object not in (first.dtype, second.dtype):
        numbers = np.concatenate([first, second])
        if all(map(operator.eq, numbers.tolist(), joined)):
            return numbers
    return joined
