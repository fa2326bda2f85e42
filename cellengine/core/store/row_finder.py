"""Finds an entity's row: in Python at first, and natively once that has been done often."""

from collections.abc import Callable
from typing import Any

from cellengine.core.store.row import Row

CALLS_BEFORE_NATIVE = 2000
"""So many calls in Python take about as long as loading the native code, which a short script is spared."""


def row_finder(table: Any) -> Callable[[int], Row | None]:
    """A function from any int to that entity's row, or to None if it is dead or lacks the cell."""
    slot_of, calls = table.store.allocator.slot, 0

    def find(entity: int) -> Row | None:
        nonlocal calls
        if (calls := calls + 1) == CALLS_BEFORE_NATIVE:
            from cellengine.core.store.native_row import make_rows_native  # Loads LLVM.

            make_rows_native(table)
        slot = slot_of(entity)
        return table.row(slot, entity) if table.has_one(slot) else None

    return find
