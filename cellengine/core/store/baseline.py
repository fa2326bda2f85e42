"""The values that a `changed` filter last saw.

Changes are found by comparing values, not by tracking writes. That costs nothing in a game without such a
filter, and finds every write: by a native loop, by numpy, or to a list in place.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.json_value import freeze
from cellengine.core.schema.timed import COUNTED, TICKS
from cellengine.core.store.allocator import Ids
from cellengine.core.store.base import StoreBase
from cellengine.core.store.buffers import Index, as_slots, copy_rows, take
from cellengine.core.store.column import Column
from cellengine.core.store.match import TableSource
from cellengine.core.store.members import Members
from cellengine.core.store.strings import Strings


class Baseline(NamedTuple):
    """A copy of the watched columns at the slots `rows`. `ids` is 0 for one of those that did not match.

    It is never modified, so snapshots share it. `columns` is keyed by cell and field. It holds codes into
    `strings` for text, and FrozenJson for json. Transient fields are left out, since a loaded world must find
    the same changes.
    """

    rows: Index
    ids: Ids
    columns: Mapping[tuple[str, str], NDArray[Any]]
    strings: Strings


def watched_columns(store: TableSource, cells: Iterable[str]) -> list[Column]:
    columns = (column for name in cells for column in store.table(name).columns.values())
    return [column for column in columns if not column.field.transient]


def take_baseline(store: StoreBase, columns: list[Column], members: Members) -> Baseline:
    rows = members.rows(max((column.memory.strides[0] for column in columns), default=0))
    ids = copy_rows(store.allocator.ids, rows)
    if len(ids) > members.count:
        ids *= members.window
    values = {
        (column.field.cell, column.field.name): _frozen(column, rows, ids != 0)
        if column.field.type == "json"
        else copy_rows(column.readable, rows)
        for column in columns
    }
    return Baseline(rows, ids, values, store.strings)


def changed_since(
    store: StoreBase, columns: list[Column], members: Members, baseline: Baseline | None
) -> Members:
    """The members that are new since the baseline, or whose watched values differ from it."""
    if baseline is None or not members.count or not len(baseline.ids):
        return members
    rows = baseline.rows
    same = (baseline.ids == take(store.allocator.ids, rows)) & (baseline.ids != 0)
    # A timed enum's tick counter rises every tick, so it is ignored. Only a change of state counts.
    counts = {each.field.path + suffix for each in columns if each.field.timed for suffix in (TICKS, COUNTED)}
    for column in [each for each in columns if each.field.path not in counts] if counts else columns:
        old = baseline.columns[column.field.cell, column.field.name]
        if column.field.type == "json":
            new = _frozen(column, rows, same & column.table.has(rows))
        else:
            new = take(column.readable, rows)
        if column.field.element.type == "str" and baseline.strings is not store.strings:
            same &= column.table.has(rows)  # Other rows may hold codes that no longer exist.
            equal = np.zeros(old.shape, np.bool_)
            before = baseline.strings.with_texts(column.field, old[same])
            equal[same] = before == store.strings.with_texts(column.field, new[same])
        else:
            equal = old == new
            if new.dtype.kind == "f":
                equal |= np.isnan(old) & np.isnan(new)
        same &= equal.all(axis=tuple(range(1, equal.ndim))) if equal.ndim > 1 else equal
    return members.without(rows, same)


def _frozen(column: Column, rows: Index, wanted: NDArray[np.bool_]) -> NDArray[Any]:
    frozen = np.empty(len(wanted), object)
    frozen[wanted] = np.frompyfunc(freeze, 1, 1)(column.memory[as_slots(rows)[wanted]])
    return frozen
