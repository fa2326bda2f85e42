"""Lets an array write go past `min` and `max` until the tick ends, so that a system can clamp it."""

import inspect
import traceback
from typing import Any

from cellengine.core.errors import MisfitError
from cellengine.core.store.base import ColumnBase


def check_for_column(column: ColumnBase, values: Any) -> Any:
    """`Field.check_array`, but a value past `min` or `max` is only noted, for the end of the tick."""
    field, store = column.field, column.store
    try:
        return field.check_array(values)
    except MisfitError:
        if not (field.bounded or field.type == "entity") or field.path == "node.parent":
            raise
    checked = field.unbounded.check_array(values)
    if store.busy and field not in store.out_of_range:
        store.out_of_range[field] = _line_of_the_game()
    return checked


def _line_of_the_game() -> tuple[str, int]:
    """The file and line of the innermost caller that is outside this package and numpy."""
    inside = ("cellengine.core.store.", "cellengine.compiler.", "contextlib", "numpy")
    frames = traceback.walk_stack(inspect.currentframe())
    return next(
        (frame.f_code.co_filename, line)
        for frame, line in frames
        if not frame.f_globals.get("__name__", "").startswith(inside)
    )
