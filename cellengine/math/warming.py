"""Gets ready the loops over arrays that the engine's own features use."""

import numpy as np

from cellengine.math import atan2, cos, exp2, hypot, sin


def warm_up_maths() -> None:
    """Each loop is compiled or loaded at its first call, which would otherwise stall a tick."""
    values = np.ones(256)
    for of_one in (cos, exp2, sin):
        of_one(values)
    for of_two in (atan2, hypot):
        of_two(values, values)
