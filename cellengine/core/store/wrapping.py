"""Space that wraps round, as a torus or a cylinder. Along an axis whose period is 0, it does not."""

import math

import numpy as np

from cellengine.compiler.native.function import kernel
from cellengine.core.store.store import Store

WRAP = "space_wrap"
"""The resource that a game has if game.yaml has `wrap`."""
WRAP_FIELDS = "left", "top", "width", "height"
FLAT = 0.0, 0.0, 0.0, 0.0


def wrap_of(store: Store) -> tuple[float, float, float, float]:
    """The left, top, width and height of a world's space. They may change from one tick to the next."""
    table = store.resources.get(WRAP)
    if table is None or not table.columns.keys() >= set(WRAP_FIELDS):
        return FLAT
    left, top, width, height = (float(table.columns[name].readable[0]) for name in WRAP_FIELDS)
    return left, top, width, height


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
