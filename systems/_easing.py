"""The curves that a tween's `easing` names."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cellengine.math import cos, exp2

Floats = NDArray[np.float64]

_OVERSHOOT = 1.70158  # Swings a tenth of the way past the end.


def _bounce(share: Floats) -> Floats:
    """The ease-in bounce curve: four parabolic arcs, each four times as high as the one before, with the last
    cut at its top.
    """
    place = (1 - share) * 2.75
    arc = np.searchsorted([1.0, 2.0, 2.5], place, "right")
    middle, half = np.array([0, 1.5, 2.25, 2.625])[arc], np.array([1, 0.5, 0.25, 0.125])[arc]
    heights: Floats = half * half - (place - middle) * (place - middle)
    return heights


_INWARD: dict[str, Callable[[Floats], Floats]] = {
    "quad": lambda t: t * t,
    "cubic": lambda t: t * t * t,
    "sine": lambda t: 1 - cos(t * (np.pi / 2)),
    "expo": lambda t: (exp2(10 * t) - 1) / 1023,
    "back": lambda t: t * t * (t + _OVERSHOOT * (t - 1)),
    "elastic": lambda t: (exp2(10 * t) - 1) / 1023 * cos((1 - t) * (np.pi * 20 / 3)),
    "bounce": _bounce,
}


def ease(name: str, share: Floats) -> Floats:
    """Apply the easing `name` to fractions of a tween's time. 0 and 1 map to themselves exactly."""
    if name == "linear":
        return share
    way, _, family = name.rpartition("_")
    curve = _INWARD[family]
    if way == "in":
        eased = curve(share)
    elif way == "out":
        eased = 1 - curve(1 - share)
    else:
        half = curve(1 - np.abs(2 * share - 1)) / 2
        eased = np.where(share < 0.5, half, 1 - half)
    return np.where((share == 0) | (share == 1), share, eased)
