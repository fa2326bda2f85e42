"""The columns in which a draw list keeps what is added to it."""

from dataclasses import field, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw import kernels
from cellengine.draw.scratch import Scratch, sealed

Columns = dict[str, NDArray[Any]]
"""Arrays by name. Each is read-only and contiguous, with a row per sprite or one row for all of them."""


def one_row(value: Any, dtype: Any) -> NDArray[Any]:
    return sealed(np.array([value], dtype))


DEFAULTS: Columns = {
    **dict.fromkeys(("x", "y", "z", "width", "height", "border", "depth"), one_row(0, np.float32)),
    **dict.fromkeys(("anchor_x", "anchor_y"), one_row(0.5, np.float32)),
    **dict.fromkeys(("additive", "ellipse", "seamless"), one_row(False, np.bool_)),
    "matrix": one_row(np.eye(2), np.float32),
    "texture": one_row(0, np.int32),
    "color": one_row([255] * 4, np.uint8),
    "layer": one_row(0, np.int16),
    "parallax": one_row([1, 1], np.float32),
    "screen": one_row([np.nan] * 2, np.float32),
}
DRAWN = (
    *("x", "y", "matrix", "texture", "width", "height", "anchor_x", "anchor_y"),
    *("color", "additive", "ellipse", "border", "seamless"),
)
"""The columns that a back end gets."""
_BYTE = np.dtype(np.uint8)


@dataclass
class DrawRows:
    """The rows that one draw call added. `texture` indexes `textures`. Lines also have `to_x`, `to_y` and
    `to_z`, and rows that cover ground a `footprint`.
    """

    count: int
    columns: Columns
    textures: tuple[str, ...] = ("",)
    material: str = ""
    values: Columns = field(default_factory=dict)
    blend: str = "normal"

    def only(self, chosen: NDArray[np.bool_], scratch: Scratch) -> "DrawRows":
        """The rows that a mask selects. The mask has an entry per row, or one for all."""
        if np.count_nonzero(chosen) == len(chosen):
            return self
        rows = np.flatnonzero(chosen)
        columns, values = gather(self.columns, rows, scratch), gather(self.values, rows, scratch)
        return replace(self, count=len(rows), columns=columns, values=values)


def gather(columns: Columns, rows: NDArray[Any], scratch: Scratch) -> Columns:
    return {name: each if len(each) == 1 else scratch.take(each, rows) for name, each in columns.items()}


def shrunk(column: NDArray[Any]) -> NDArray[Any]:
    """The column cut to one row if all rows are equal, which saves work in every later step."""
    count = len(column)
    if count > 1 and kernels.is_uniform(np.ndarray((count, column.strides[0]), _BYTE, column)):
        return column[:1]
    return column
