"""Lets an array's values leave their field's `min` and `max` for a while, to be clamped or despawned."""

import sys
from functools import cache
from types import FrameType
from typing import TYPE_CHECKING, Any

from cellengine.core.errors import MisfitError, error
from cellengine.core.schema.field import Field

if TYPE_CHECKING:
    from cellengine.core.store.column import Column

OutOfRange = dict["Column", tuple[str, int]]
"""Each column that a system has taken out of range in this tick, with the file and line that first did."""


@cache
def unbounded(cell: str, name: str, kind: str) -> Field:
    return Field(cell, name, kind)


def check_for_column(column: "Column", values: Any) -> Any:
    """`Field.check_array`, in which only the type's own range is refused at once."""
    field, store = column.field, column.store
    try:
        return field.check_array(values)
    except MisfitError:
        if not (field.bounded or field.type == "entity") or column.arrays.is_parent:
            raise
    checked = unbounded(field.cell, field.name, "i64" if field.type == "entity" else field.type).check_array(
        values
    )
    if store.busy and column not in store.out_of_range:
        store.out_of_range[column] = _line_of_the_game()
    return checked


def _line_of_the_game() -> tuple[str, int]:
    frame: FrameType = sys._getframe()
    while frame.f_back and frame.f_globals.get("__name__", "").startswith(
        ("cellengine.core.store.", "numpy")
    ):
        frame = frame.f_back
    return frame.f_code.co_filename, frame.f_lineno


def refuse_out_of_range(out_of_range: OutOfRange) -> None:
    """At the end of a tick. Raises CellEngineError if a living entity still has such a value."""
    while out_of_range:
        column, (file, line) = out_of_range.popitem()
        try:
            column.field.check_numbers(column.data[column.arrays.table.slots()])
        except MisfitError as failure:
            problem = failure.problems[0]
            cause = f"at the end of the tick, {problem.cause}"
            raise error(cause, problem.fix, file=file, line=line, field=problem.field) from None
