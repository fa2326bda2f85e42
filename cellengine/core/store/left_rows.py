"""Gives back the memory of large rows whose entities have lost the cell.

A row keeps its pages when its holder goes, since the next holder often takes the same slot. But a large cell
that passes from entity to entity would come to take a row for each of them.
"""

import numpy as np

from cellengine.core.store.members import NO_MEMBERS
from cellengine.core.store.table import Table

WIDE = 256
"""A column is looked after if a row has this many bytes."""
_SPARE = 2**22


class LeftRows:
    """Estimates how many rows of a cell were left since its wide columns last moved to new memory."""

    __slots__ = ("_count", "_holders", "_table", "_version")

    def __init__(self, table: Table) -> None:
        self._table, self._holders, self._version, self._count = table, NO_MEMBERS, table.version, 0

    def release(self) -> None:
        """Move the columns if the left rows outweigh the holders', so that the copy's cost is amortised."""
        table, before = self._table, self._holders
        if table.version == self._version:
            return
        holders = self._holders = table.holders()
        gone = before.count - int(np.count_nonzero(table.has(before.index)))
        # A holder that came and went since the last call shows only in the version.
        self._count += max(gone, (table.version - self._version + before.count - holders.count) // 2)
        self._version = table.version
        if (min(self._count, table.store.capacity - holders.count) - holders.count) * table.widest > _SPARE:
            self._count = 0
            for column in table.columns.values():
                if column.memory.strides[0] >= WIDE:
                    column.arrays.move()
