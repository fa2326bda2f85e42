"""A radix sort, for the orders that the solver needs in every tick."""

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.function import subroutine

INDEX_BITS = 23
INDEX = 2**INDEX_BITS - 1
_DIGIT = 11
_FEW = 48


@subroutine
def in_key_order(keys: Array) -> Array:
    """The indexes of some keys of up to 40 bits, from the lowest key up. Ties keep their order.

    The keys are overwritten, and may be the result.
    """
    count, used = len(keys), 0
    for i in range(count):
        used |= keys[i]
        keys[i] = keys[i] << INDEX_BITS | i
    bits = 0
    while used >> bits and count > _FEW:
        bits += 1
    for i in range(count if count <= _FEW else 0):
        key, at = keys[i], i
        while at and keys[at - 1] > key:
            keys[at] = keys[at - 1]
            at -= 1
        keys[at] = key
    passes = 1 if 0 < bits < 16 and 1 << bits <= 4 * count else (bits + _DIGIT - 1) // _DIGIT
    width = (bits + passes - 1) // passes if passes else 0
    spare, places, digit = np.empty(count, np.int64), np.empty(1 << width, np.int32), (1 << width) - 1
    for turn in range(passes):
        shift, total = INDEX_BITS + turn * width, 0
        places[:] = 0
        for i in range(count):
            places[keys[i] >> shift & digit] += 1
        for i in range(digit + 1):
            places[i], total = total, total + places[i]
        for i in range(count):
            key = keys[i]
            at = places[key >> shift & digit]
            spare[at], places[key >> shift & digit] = key, at + 1
        keys, spare = spare, keys
    for i in range(count):
        keys[i] &= INDEX
    return keys
