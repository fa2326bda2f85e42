"""Smooth noise for flames and shakes. It depends only on its arguments, and draws from no stream."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray


def smooth_noise(time: float, seeds: ArrayLike) -> NDArray[np.float64]:
    """For each seed, a number from -1 to 1 that eases to a new value with each unit of time."""
    step = math.floor(time)
    bits = np.asarray(seeds, np.uint32) * np.uint32(0x9E3779B1)
    bits = bits + np.array([[step * 0x85EBCA6B % 2**32], [(step + 1) * 0x85EBCA6B % 2**32]], np.uint32)
    for factor in 0x7FEB352D, 0x846CA68B:
        bits = (bits ^ bits >> np.uint32(15)) * np.uint32(factor)
    (before, after), part = bits / 2**31 - 1, time - step
    values: NDArray[np.float64] = before + (after - before) * part * part * (3 - 2 * part)
    return values
