"""Reads `footprint` cells, and corrects the order of a frame that has any. Other games never import it."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.store import Store
from cellengine.draw import footprint_kernels
from cellengine.draw.columns import Columns, DrawRows
from cellengine.draw.scratch import sealed
from cellengine.draw.view import View

Footprints = NDArray[np.float32]
"""For each row, the least x and y and the greatest x and y from its position, and its height. NaN is none."""
_FIELDS = "width", "height", "anchor_x", "anchor_y", "z_height"
_OUTLINE = "x", "y", "matrix", "texture", "width", "height", "anchor_x", "anchor_y"


def read_footprints(store: Store, view: View, slots: NDArray[Any], matrix: NDArray[Any]) -> Footprints | None:
    """The footprints of some entities, whose pictures `matrix` turns and scales. None if none has one."""
    table = store.table("footprint")
    if not len(rows := np.flatnonzero(table.has(slots))):
        return None
    width, height, x, y, tall = (table.columns[name].readable[slots[rows]] for name in _FIELDS)
    boxes = np.stack([-x * width, -y * height, (1 - x) * width, (1 - y) * height, tall], 1)
    boxes[(width == 0) & (height == 0)] = np.nan
    footprints = np.full((len(slots), 5), np.nan, np.float32)
    footprints[rows] = following(view, boxes, matrix if len(matrix) == 1 else matrix[rows])
    return footprints


def following(view: View, boxes: NDArray[Any], matrix: NDArray[Any]) -> NDArray[Any]:
    """Footprints that follow their pictures. One that is mirrored in an isometric view swaps its sides."""
    if (matrix == np.eye(2)).all():
        return boxes
    axes = np.array(view.axes)[:, :2]
    with np.errstate(all="ignore"):
        corners = np.linalg.inv(axes) @ matrix @ axes @ boxes[:, [[0, 2, 0, 2], [1, 1, 3, 3]]]
        return np.hstack([corners.min(2), corners.max(2), boxes[:, 4:] * abs(matrix[:, 1, 1:])])


class FootprintOrder(NamedTuple):
    """One frame's footprints, and the other arguments of `reorder` that no camera affects."""

    boxes: Footprints
    ground: Any
    view: tuple[float, float, float, float]

    @classmethod
    def of(cls, added: Sequence[DrawRows], columns: Columns, view: View) -> "FootprintOrder":
        """`columns` are all the rows, before they are projected."""
        boxes, start = np.full((sum(rows.count for rows in added), 5), np.nan, np.float32), 0
        for rows in added:
            if "footprint" in rows.columns:
                boxes[start : start + rows.count] = rows.columns["footprint"]
            start += rows.count
        ground, (x, y) = (
            (columns[name] for name in ("x", "y", "z", "depth")),
            view.unproject(0, view.depth_unit),
        )
        return cls(boxes, tuple(ground), (view.axes[1][0], view.axes[1][1], float(x), float(y)))

    def repeated(self, rows: NDArray[np.int64], shifts: NDArray[np.float32]) -> "FootprintOrder":
        """For copies of these rows, each moved by an x and a y."""
        x, y, z, depth = (each.take(rows, mode="clip") for each in self.ground)
        ground = x + shifts[:, 0], y + shifts[:, 1], z, depth
        return FootprintOrder(self.boxes[rows], tuple(map(sealed, ground)), self.view)

    def corrected(self, rows: NDArray[np.int64], columns: Columns, sizes: NDArray[Any]) -> NDArray[np.int64]:
        """`rows`, which are sorted by their positions, in the order that the footprints call for."""
        outline: Any = tuple(columns[name] for name in _OUTLINE)
        ordered = np.empty_like(rows)
        footprint_kernels.reorder(
            rows, columns["layer"], self.boxes, self.ground, self.view, outline, sizes, ordered
        )
        return sealed(ordered)
