"""Random numbers that are a pure function of a key and a count, so that there is almost no state to keep.

A stream is SplitMix64 started at its key. The compiler emits the same arithmetic.
"""

from typing import Any

import numpy as np

from cellengine.core.errors import error, show

GAMMA = 0x9E3779B97F4A7C15
ROUNDS = ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB))
LAST_SHIFT = 31
# PCG's own constants. The first spreads a few bits over its whole state.
PCG_MULTIPLIER, PCG_INCREMENT = 0x2360ED051FC65DA44385DF649FCCF645, 0x5851F42D4C957F2D14057B7EF767814F
_MASK = 2**64 - 1


def derive(key: int, count: int) -> int:
    """The stream's 64-bit number at position `count`. It can also be the key of another stream."""
    bits = (key + count * GAMMA) & _MASK
    for shift, factor in ROUNDS:
        bits = ((bits ^ bits >> shift) * factor) & _MASK
    return bits ^ bits >> LAST_SHIFT


def draw(key: int, drawn: int, length: int | None) -> tuple[Any, int]:
    """Draw one number in [0, 1), or an array of `length`, from a stream that has given `drawn` so far.
    Returns the result and the new count.
    """
    if length is None:
        return (derive(key, drawn + 1) >> 11) * 2.0**-53, drawn + 1
    if not hasattr(length, "__index__") or length < 0:
        raise error(f"{show(length)} is not a count of random numbers", "Pass a whole number, or nothing.")
    length = int(length)
    bits = np.arange(1, length + 1, dtype=np.uint64) * np.uint64(GAMMA) + np.uint64(
        (key + drawn * GAMMA) & _MASK
    )
    for shift, factor in ROUNDS:
        bits ^= bits >> np.uint64(shift)
        bits *= np.uint64(factor)
    bits ^= bits >> np.uint64(LAST_SHIFT)
    return (bits >> np.uint64(11)).astype(np.float64) * 2.0**-53, drawn + length
