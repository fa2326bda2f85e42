"""Reads and writes fields through arrays of ids. The ids may repeat, be NO_ENTITY or be dead."""

import operator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from cellengine.core.errors import MisfitError, error, show
from cellengine.core.schema.field import FLOAT_TYPES, INTEGER_TYPES, MAX_ID, NO_ENTITY
from cellengine.core.store.allocator import Ids
from cellengine.core.store.base import StoreBase
from cellengine.core.store.buffers import Slots, take
from cellengine.core.store.column import Column, PerEntity
from cellengine.core.store.column_array import for_arithmetic, up_to_date
from cellengine.core.store.held_arrays import span_of
from cellengine.core.store.labels import JsonValues, Labels, write_json
from cellengine.core.store.row import absent
from cellengine.core.store.table import Table, restart_changed
from cellengine.core.store.whole_numbers import extremes

_LOST_IN_ROUNDING = 1e30
"""An amount below this cannot overflow an f32: added to the largest one, it is lost in rounding."""


def as_entity(entity: Any) -> int:
    """One id as a plain int. None, which `find` gives for nothing, is NO_ENTITY."""
    try:
        return NO_ENTITY if entity is None else operator.index(entity)
    except TypeError:
        raise error(f"{show(entity)} is not an entity's id", "Pass what spawn() returned.") from None


def as_entities(entities: Any) -> int | Ids:
    """One id as a plain int, or a collection of them as a flat array."""
    if type(entities) is int:
        return entities
    return as_ids(entities).ravel() if is_many(entities) else as_entity(entities)


def is_many(entities: Any) -> bool:
    return (
        hasattr(entities, "__iter__") and not isinstance(entities, str) and getattr(entities, "ndim", 1) > 0
    )


def as_ids(entities: Any) -> Ids:
    """An id or a collection of them, as an array with at least one axis."""
    if not is_many(entities):
        entity = as_entity(entities)
        return np.array([entity if 0 <= entity <= MAX_ID else NO_ENTITY])
    ids = np.asarray(up_to_date(entities) if hasattr(entities, "__array__") else list(entities))
    if ids.dtype == object:
        return np.array([as_ids(as_entity(entity))[0] for entity in ids.ravel()], np.int64).reshape(ids.shape)
    if ids.size and ids.dtype.kind not in "iu":
        raise error(f"an array of {ids.dtype} does not hold entities' ids", "For a mask, pass ids[mask].")
    return ids.astype(np.int64, copy=False)


def living_slots(store: StoreBase, entities: Any) -> Slots:
    """The slots of an id or a collection of them. Raises CellEngineError if one is dead."""
    if type(entities) is int and (slot := store.allocator.slot(entities)):
        return np.array([slot], np.int64)
    ids = as_ids(entities).ravel()
    slots = store.allocator.slots(ids)
    if not slots.all():
        raise error(f"entity {ids[slots.argmin()]} is not alive", "Check with alive() first.")
    return slots


def as_count(count: Any, plural: str) -> int:
    """A number of entities or ticks as a plain int. Raises CellEngineError."""
    if not hasattr(count, "__index__") or operator.index(count) < 0:
        raise error(f"{show(count)} is not a number of {plural}", "Pass a whole number, 0 or more.")
    return operator.index(count)


def gather(store: StoreBase, entities: Ids, table: Table, column: Column, default: Any) -> Any:
    """A copy of one field for each entity. Entities without the cell give `default`, or raise
    if it is None.
    """
    slots = store.allocator.slots(entities.ravel())
    present = table.has(slots)
    restart_changed(table, column.field.name, slots)
    complete = bool(present.all())
    if not complete and default is None:
        failure = absent(table, int(entities.ravel()[present.argmin()]))
        raise error(failure.problems[0].cause, "Pass default= to stand in for it.")
    field = column.field
    if field.type == "json":
        copies = JsonValues(table, column, entities.ravel()).copy()
        return PerEntity(value if has else default for value, has in zip(copies, present, strict=True))
    values = column.fetch(
        slots, None if complete else present, None if default is None else column.encode(default)
    )
    if field.item:
        return PerEntity(field.read_lists(store.strings.with_texts(field, values)))
    values = values.reshape(*entities.shape, *values.shape[1:])
    return Labels(column, values).copy() if column.labelled else for_arithmetic(field, values)


def scatter(store: StoreBase, entities: Ids, table: Table, column: Column, values: Any) -> None:
    """Write one field of many entities: one value for all, or one each. Entities without the cell are
    skipped.
    """
    if store.read_only:
        raise store.refusal()
    slots = store.allocator.slots(entities.ravel())
    present = table.has(slots)
    restart_changed(table, column.field.name, slots)
    if column.field.type == "json":
        write_json(column, slots * present, values)
        return
    if (
        entities.ndim > 1
        and isinstance(values, np.ndarray)
        and values.shape[: entities.ndim] == entities.shape
    ):
        values = values.reshape(entities.size, *values.shape[entities.ndim :])
    stored = column.encode_many(values, len(slots))
    if not present.all():
        each = isinstance(stored, np.ndarray) and stored.ndim > len(column.field.shape)
        slots, stored = slots[present], stored[present] if each else stored
    column.put(slots, stored)
    store.tidy()


def scatter_add(store: StoreBase, entities: Ids, table: Table, column: Column, amounts: ArrayLike) -> None:
    """Add each amount to its entity, as often as that appears. Those that lack the cell are skipped.

    Raises MisfitError, having changed nothing, unless each entity's total fits the field.
    """
    field = column.field
    if store.read_only:
        raise store.refusal()
    if field.type not in FLOAT_TYPES + INTEGER_TYPES:
        raise field.misfit(f"nothing can be added to a field of type {field.type}", "Use a number field.")
    steps: NDArray[Any] = np.asarray(up_to_date(amounts))
    shape = (*entities.shape, *field.shape)
    if steps.dtype.kind not in "biuf" or steps.shape not in ((), field.shape, shape):
        raise field.misfit(f"{show(amounts)} cannot be added", "Give a number, or one for each id.")
    if field.type in INTEGER_TYPES and steps.dtype.kind == "f":
        if (odd := ~(np.abs(steps) < 2.0**63) | (steps != np.floor(steps))).any():
            raise field.misfit(f"{steps[odd].flat[0]} is not a whole number that fits", "Round the amounts.")
        steps = steps.astype(np.int64)
    slots = store.allocator.slots(entities)
    restart_changed(table, column.field.name, slots)
    present = table.has(slots)
    if entities.ndim > 1 or not present.all():
        slots, steps = slots[present], steps[present] if steps.shape == shape else steps
    if not len(slots):
        return
    if column.arrays.copies:
        column.arrays.push(span_of(slots))
    if column.log:
        column.log.add_many(slots)
    if _surely_fits(column, slots, steps):
        # Amounts of the column's own type take numpy's fast path; negative ones wrap round to subtract.
        np.add.at(column.memory, slots, steps.astype(field.dtype, copy=False))
    else:
        (_add_floats if field.type in FLOAT_TYPES else _add_whole)(column, slots, steps)
    if column.arrays.copies:
        column.arrays.pull(span_of(slots))


def _surely_fits(column: Column, slots: Slots, steps: NDArray[Any]) -> bool:
    """Whether the totals would fit the field even if one entity got every amount."""
    least, most = steps.item(steps.argmin()), steps.item(steps.argmax())
    if column.field.type in FLOAT_TYPES:
        return not column.field.bounded and -_LOST_IN_ROUNDING < least <= most < _LOST_IN_ROUNDING
    before, (low, high) = extremes(take(column.memory, slots)), column.field.bounds
    assert before is not None
    return bool(
        low <= before[0] + len(slots) * min(least, 0) and before[1] + len(slots) * max(most, 0) <= high
    )


def _add_floats(column: Column, slots: Slots, steps: NDArray[Any]) -> None:
    field, memory, before = column.field, column.memory, take(column.memory, slots)
    with np.errstate(over="ignore"):
        np.add.at(memory, slots, steps.astype(field.dtype, copy=False))
    after = take(memory, slots)
    try:
        if (
            not np.isfinite(after).all()
            and np.isfinite(steps).all()
            and (np.isinf(after) > np.isinf(before)).any()
        ):
            raise field.misfit(
                f"the total is too large for {field.type}", "Keep it smaller, or use a wider type."
            )
        field.check_numbers(after)
    except MisfitError:
        memory[slots] = before
        raise


def _add_whole(column: Column, slots: Slots, steps: NDArray[Any]) -> None:
    before = take(column.memory, slots)
    most = len(slots) * max(int(steps.max()), -int(steps.min()))
    if before.itemsize == 8:
        most += max(int(before.max()), -int(before.min()))
    kind: Any = np.int64 if most < 2**62 else object
    # Compacting the slots to 0..n takes a sort, which only pays when they are sparse.
    span = int(slots.max()) + 1
    places = np.unique(slots, return_inverse=True)[1] if span > 4096 + 32 * len(slots) else slots
    totals = np.zeros((span if places is slots else len(slots), *column.field.shape), kind)
    np.add.at(totals, places, steps.astype(kind, copy=False))
    column.memory[slots] = column.field.check_array(take(totals, places) + before.astype(kind))
