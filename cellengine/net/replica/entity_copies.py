"""Copies of a few entities' cells, to compare and to put back."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.save.snapshot import frozen
from cellengine.core.save.state import pack
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table

Part = Table | Column
"""A column stands for its values, and a table for which entities have its cell."""
_NOBODY: Ids = np.zeros(0, np.int64)


class EntityCopies:
    """A copy of every cell but `node` of some living entities. `ids` must be sorted."""

    def __init__(self, store: Store, ids: Ids) -> None:
        self._store, self.ids = store, ids
        self.holders: dict[Table, Ids] = {}
        self.values: dict[Column, NDArray[Any]] = {}
        everyone = ids & SLOT_MASK
        for word in store.words_in_use if len(ids) else ():
            bits = word.data[everyone]
            some, all_ = int(np.bitwise_or.reduce(bits)), int(np.bitwise_and.reduce(bits))
            for table in word.tables:
                if some & table.bit and table is not store.hierarchy.nodes and table is not store.everyone:
                    holders = self.holders[table] = ids if all_ & table.bit else ids[bits & table.bit != 0]
                    self._copy(table, everyone if holders is ids else holders & SLOT_MASK)

    def _copy(self, table: Table, slots: Ids) -> None:
        for column in table.columns.values():
            values, field = column.data[slots], column.field
            self.values[column] = (
                frozen(values) if field.type == "json" else self._store.strings.with_texts(field, values)
            )

    def differences(self, other: "EntityCopies") -> Iterator[Part]:
        """Yield the parts that differ, bit for bit, among the entities that both copies have."""
        both = None if _same(self.ids, other.ids) else np.intersect1d(self.ids, other.ids)
        for table in self.holders.keys() | other.holders.keys():
            mine, theirs = self.holders.get(table, _NOBODY), other.holders.get(table, _NOBODY)
            here: Any = slice(None)
            there: Any = slice(None)
            if both is not None or not _same(mine, theirs):
                common, here, there = np.intersect1d(mine, theirs, return_indices=True)
                changed = np.setxor1d(mine, theirs)
                if len(changed if both is None else np.intersect1d(changed, both)):
                    yield table
                if not len(common):
                    continue
            for column in table.columns.values():
                if not _same(self.values[column][here], other.values[column][there]):
                    yield column

    def write(self, parts: Collection[Part], ids: Ids) -> None:
        """Write these parts back to the store, for those of `ids` that were copied. No hook runs."""
        if not self.holders:
            return
        store, everyone = self._store, _same(ids, self.ids)
        ids = ids if everyone else np.intersect1d(ids, self.ids)
        slots = ids & SLOT_MASK
        for table in (part for part in parts if isinstance(part, Table)):
            if self.holders.get(table) is not self.ids and (having := table.has(slots)).any():
                extra = having & ~np.isin(ids, self.holders.get(table, _NOBODY))
                if extra.any():
                    table.detach(slots[extra])
        for table, holders in self.holders.items():
            rows: Any = slice(None) if everyone else np.isin(holders, ids)
            slots = holders[rows] & SLOT_MASK
            if table in parts and (lacking := ~table.has(slots)).any():
                values = {column: self._stored(column)[rows][lacking] for column in table.columns.values()}
                table.attach(slots[lacking], values)
            for column in table.columns.values():
                if column in parts:
                    column.data[slots] = self._stored(column)[rows]
        store.tidy()

    def _stored(self, column: Column) -> NDArray[Any]:
        values = self.values[column]
        text = column.field.element.type == "str"
        return pack(column.field, values, self._store.strings) if text else values


def _same(first: NDArray[Any], second: NDArray[Any]) -> bool:
    if first.dtype.names:
        return bool((first == second).all())
    if first.dtype == object:
        return bool(first.tolist() == second.tolist())
    return first is second or first.tobytes() == second.tobytes()
