"""Lets an array's values leave their field's `min` and `max` for a while, to be clamped or despawned."""

import sys
from types import FrameType
from typing import Any

from cellengine.core.errors import MisfitError
from cellengine.core.store.base import ColumnBase


def check_for_column(column: ColumnBase, values: Any) -> Any:
    """`Field.check_array`, in which only the type's own range is refused at once."""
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
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("cellengine.core.store.", "numpy")
    ):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno
