"""Finds rows and writes single values: in Python at first, and natively once that has been done often."""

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


def slot_writer(column: Any) -> Callable[[int, Any], Any]:
    """A function that checks and stores a slot's value, and returns it as it was stored.

    Ask for it before each loop, since it turns native once it has been called often.
    """
    writers, calls = column.table.writers, 0
    if column in writers:
        return writers[column]  # type: ignore[no-any-return]

    def write(slot: int, value: Any) -> Any:
        nonlocal calls
        if (calls := calls + 1) == CALLS_BEFORE_NATIVE:
            from cellengine.core.store.native_row import native_writer  # Loads LLVM.

            writers[column] = native_writer(column, write)
        column.write(slot, value)
        return column.read(slot)

    writers[column] = write
    return write
