"""Converts one saved column to the field that the game has today, and finds what would be lost."""

from collections.abc import Callable
from typing import Any

import numpy as np

from cellengine.core.errors import MisfitError, show
from cellengine.core.parsing.names import normal
from cellengine.core.save.digest import form, form_of
from cellengine.core.save.elements import owner
from cellengine.core.save.state import Array, SavedColumn, by_row, default_column, put_row
from cellengine.core.save.step_column import widened
from cellengine.core.save.writer import limits
from cellengine.core.schema import lists
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, Field
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.core.store.allocator import Ids

_FAMILIES = ({"bool", *INTEGER_TYPES, *FLOAT_TYPES}, {"enum", "str"})


@dataclass(frozen=True, eq=False)
class Loss:
    """Saved values that a field cannot keep. `rows` marks them; the losses of one enum share one array.

    `value` is the name of a removed enum value, which `dropped` can list by itself.
    """

    cause: str
    rows: Array
    value: str | None = None


Fitted = tuple[Array, list[Loss]]
"""A column that the field can hold, and what was lost in making it."""


def fit(column: SavedColumn, field: Field, ids: Ids) -> Fitted:
    """Convert a column. A value that does not fit becomes the default; a float is rounded, an array cut."""
    data, old = column.data, column.field.type
    if not len(ids):
        return default_column(field, 0), []
    if column.written:
        return _fit_written(column, field, ids)
    if {old, field.type} == {"json", "list"}:
        values = widened(column)
        if field.item:  # A json field starts as null.
            values = np.fromiter(([] if each is None else each for each in values), object, len(ids))
        return _fit_each(values, field, ids)
    every = np.ones(len(ids), np.bool_)
    if field.item and (column.field.item or data.ndim > 1):
        return _fit_lists(column, field, field.item, ids)
    if old != field.type and not any({old, field.type} <= family for family in _FAMILIES):
        loss = Loss(f"it was saved as {form(column)[0]}, and is now {form_of(field)[0]}", every)
        return default_column(field, len(ids)), [loss]
    shape = data.shape[1:]
    if shape == field.shape:
        return _fit_elements(column, data, field, ids)
    loss = Loss(f"it was saved with the shape {list(shape)}, and now has {list(field.shape)}", every)
    resized = default_column(field, len(ids)).copy()
    if len(shape) != len(field.shape):
        return resized, [loss]
    common = (slice(None), *map(slice, map(min, shape, field.shape)))
    resized[common], losses = _fit_elements(column, data[common], field, ids)
    return resized, losses if data[common].shape == data.shape else [loss, *losses]


def _fit_lists(column: SavedColumn, field: Field, item: Field, ids: Ids) -> Fitted:
    """Convert lists, or arrays, all of whose rows become items. A list that is too long is cut."""
    data = column.data
    if column.field.item:
        lengths, items = lists.split(data)
    else:
        lengths, items = np.full(len(ids), data.shape[1]), data.reshape(-1, *data.shape[2:])
    rows = np.arange(len(ids)).repeat(lengths)
    fitted, lost = fit(SavedColumn(column.field.element, items), item, ids[rows])
    # Only an array can be excused for a value that is out of range.
    if (outside := item.out_of_range(fitted)).any():
        lost.append(_loss(outside, fitted, ids[rows], lambda value: f"{value!s} is out of range"))
        fitted = _defaults_where(outside, fitted, item)
    losses = [Loss(each.cause, np.isin(np.arange(len(ids)), rows[each.rows]), each.value) for each in lost]
    if (long := lengths > field.capacity).any():
        room = f"items, and now holds at most {field.capacity:,}"
        losses.append(_loss(long, lengths, ids, lambda length: f"the list was saved with {length:,} {room}"))
        fitted = fitted[np.arange(len(rows)) - (lengths.cumsum() - lengths)[rows] < field.capacity]
    records = lists.join(lengths.clip(max=field.capacity), fitted, field.capacity)
    unchanged = not losses and records.dtype == data.dtype and (fitted is items or not len(items))
    return data if unchanged else records, losses


def _fit_elements(column: SavedColumn, data: Array, field: Field, ids: Ids) -> Fitted:
    if field.type == "enum":
        return _fit_names(data, field, ids)
    return _fit_numbers(column, data, field, ids) if field.is_number else (data, [])


def _defaults_where(wrong: Array, data: Array, field: Field) -> Array:
    return np.where(wrong, default_column(field, len(data))[tuple(map(slice, data.shape))], data)


def _loss(wrong: Array, data: Array, ids: Ids, explain: Callable[[Any], str]) -> Loss:
    rows = by_row(wrong)
    more = int(np.count_nonzero(rows)) - 1
    others = f" (and so for {more:,} more)" if more else ""
    return Loss(f"{owner(ids[rows.argmax()])}{explain(data[wrong][0])}{others}", rows)


def _fit_names(data: Array, field: Field, ids: Ids) -> Fitted:
    names = data.ravel().tolist()
    if set(names) <= field.codes.keys():
        return data, []
    spellings = {normal(value): value for value in field.values}
    respelt = {name: spellings.get(normal(name), name) for name in set(names)}
    names = list(map(respelt.__getitem__, names))
    data = np.array(names, object).reshape(data.shape)
    wrong = ~np.fromiter(map(field.codes.__contains__, names), np.bool_).reshape(data.shape)
    rows = by_row(wrong)
    holders = dict(zip(data[wrong][::-1].tolist(), ids[wrong.nonzero()[0]][::-1].tolist(), strict=True))
    losses = [
        Loss(f"{owner(entity)}{show(name)} is no longer one of its values", rows, name)
        for name, entity in sorted(holders.items())
    ]
    return _defaults_where(wrong, data, field), losses


def _fit_numbers(column: SavedColumn, data: Array, field: Field, ids: Ids) -> Fitted:
    result, wrong = field.cast(data)
    with np.errstate(all="ignore"):
        inexact = None if column.written else _inexact(data, result)
        if (column.field.type, field.type) == ("f32", "f64") and field.bounded:
            result = _onto_bounds(result, field)
    if (outside := field.out_of_range(result)).any():
        wrong |= outside & ~_is_excused(column, result, field, ids)
    losses = []
    if wrong.any():
        low, high = field.written_bounds
        span = f" from {low} to {high}" if field.bounded or field.type not in FLOAT_TYPES else ""
        losses.append(_loss(wrong, data, ids, lambda value: f"{value!s} does not fit {field.type}{span}"))
        result = _defaults_where(wrong, result, field)
    if inexact is not None and (inexact := inexact & ~wrong).any():
        losses.append(_loss(inexact, data, ids, lambda value: f"{value!s} would be rounded as {field.type}"))
    return result, losses


def _onto_bounds(wide: Array, field: Field) -> Array:
    """Snap to `min` or `max` each f64 that lies just outside it only because it was saved as f32."""
    for bound, outside in zip(field.bounds, (np.less, np.greater), strict=True):
        if np.isfinite(narrow := np.float32(bound)):
            wide = np.where((wide == float(narrow)) & outside(wide, bound), bound, wide)
    return wide


def _is_excused(column: SavedColumn, result: Array, field: Field, ids: Ids) -> Any:
    """Which out-of-range values may stay: those that were already so when saved, unless that limit is tighter
    now.
    """
    (low, high), (old_low, old_high) = limits(field), limits(column.field)
    below, above = ~(result >= field.bounds[0]), ~(result <= field.bounds[1])
    excused = ~(below & (low > old_low) | above & (high < old_high))
    return (excused.T & np.isin(ids, column.excused)).T if column.written else excused


def _inexact(data: Array, result: Array) -> Any:
    if result is data or result.dtype.kind != "f" or data.dtype.kind == "b":
        return None
    if data.dtype.kind == "f":
        return (result != data) & ~np.isnan(data)
    # Casting back saturates on some processors, which would hide a value rounded up past the type's end.
    return (result.astype(data.dtype) != data) | (result >= float(np.iinfo(data.dtype).max + 1))


def _fit_written(column: SavedColumn, field: Field, ids: Ids) -> Fitted:
    """Convert a column that a migration step wrote, by the same rule as any other write."""
    data = column.data
    if data.ndim == 1 and field.shape and (data.dtype != object or set(map(type, data)) == {str}):
        data = np.broadcast_to(data.reshape(-1, *[1] * len(field.shape)), (len(ids), *field.shape))
    if data.shape[1:] == field.shape:
        if field.is_number and data.dtype != object:
            return _fit_numbers(column, data, field, ids)
        if field.type == "enum" and set(map(type, data.flat)) == {str}:
            return _fit_names(data, field, ids)
    if field.type == "color" and data.dtype == np.uint8 and data.shape[1:] == (*field.shape, 4):
        return np.ascontiguousarray(data).view("<u4")[..., 0], []
    return _fit_each(data, field, ids)


def _fit_each(data: Array, field: Field, ids: Ids) -> Fitted:
    """Check each row as a value that game code writes."""
    result, causes = default_column(field, len(ids)).copy(), {}
    for row, value in enumerate(data.tolist()):
        try:
            checked = field.check(value)
        except MisfitError as failure:
            checked, causes[row] = field.default, failure.problems[0].cause
        put_row(field, result, row, checked)
    if not causes:
        return result, []
    wrong = np.isin(np.arange(len(ids)), list(causes))
    return result, [_loss(wrong, ids, ids, lambda _: causes[min(causes)])]
