"""Space that wraps round, as a torus or a cylinder. Along an axis whose period is 0, it does not."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.native.function import kernel
from cellengine.core.schema.cell import Cell
from cellengine.core.store.store import Store

WRAP = "space_wrap"
"""The resource that a game has if game.yaml has `wrap`."""
WRAP_FIELDS = "left", "top", "width", "height"
WRAP_DOC = "The space that wraps round. An axis whose size is 0 does not."
FLAT = 0.0, 0.0, 0.0, 0.0


def wraps(cells: Mapping[str, Cell]) -> bool:
    """Whether a game has `wrap`, and not just a cell of its own with the resource's name."""
    cell = cells.get(WRAP)
    return cell is not None and getattr(cell.fields.get("width"), "doc", "") == WRAP_DOC


def wrap_of(store: Store) -> tuple[float, float, float, float]:
    """The left, top, width and height of a world's space. They may change from one tick to the next."""
    if not wraps(store.cells):
        return FLAT
    table = store.resources[WRAP]
    left, top, width, height = (float(table.columns[name].readable[0]) for name in WRAP_FIELDS)
    return left, top, width, height


def short_ways(offsets: NDArray[Any], period: float) -> NDArray[Any]:
    """`shortest`, for an array."""
    return offsets - period * np.rint(offsets / period) if period > 0 else offsets


@kernel(inline=True)
def shortest(offset: float, period: float) -> float:
    """The same offset the short way round: from `-period / 2` to `period / 2`."""
    if period > 0 and abs(offset) > 0.5 * period:
        return offset - period * float(np.rint(offset / period))
    return offset


@kernel(inline=True)
def wrapped(value: float, start: float, period: float) -> float:
    """The same place, from `start` up to but not including `start + period`. One that is not finite stays."""
    if period > 0 and not start <= value < start + period and abs(value) < math.inf:
        value -= period * float(np.floor((value - start) / period))
        return value if start <= value < start + period else start
    return value
