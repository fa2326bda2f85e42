"""The native search of a store's masks, which takes one call where numpy takes a dozen."""

import numpy as np

from cellengine.compiler.native.declared import u8_1d, u64_1d
from cellengine.compiler.native.function import kernel

_RUN = 128
"""So many words of eight flags can be added up with no carry from one byte to the next."""
_EVEN = 0x00FF00FF00FF00FF


@kernel
def scan(
    a: u8_1d, b: u8_1d, c: u8_1d, masks: int, wanted: int, flags: u8_1d, eights: u64_1d
) -> tuple[int, int, int]:
    """Flag the slots whose bytes in three words, masked, are as wanted.

    `masks` and `wanted` have a byte for each word. `eights` is `flags`, eight at a time. Returns the count,
    the first slot, and one past the last.
    """
    mask_a, mask_b, mask_c = np.uint8(masks), np.uint8(masks >> 8), np.uint8(masks >> 16)
    want_a, want_b, want_c = np.uint8(wanted), np.uint8(wanted >> 8), np.uint8(wanted >> 16)
    for slot in range(len(flags)):
        flags[slot] = (a[slot] & mask_a ^ want_a) | (b[slot] & mask_b ^ want_b) | (
            c[slot] & mask_c ^ want_c
        ) == 0
    count = first = stop = 0
    for start in range(0, len(eights), _RUN):
        sums = np.uint64(0)
        for eight in range(start, min(start + _RUN, len(eights))):
            sums += eights[eight]
        if sums:
            first, stop = first if count else start, min(start + _RUN, len(eights))
            count += int((sums & _EVEN) + (sums >> 8 & _EVEN)) * 0x1000100010001 >> 48
    if not count:
        return 0, 0, 0
    while not eights[first]:
        first += 1
    while not eights[stop - 1]:
        stop -= 1
    first, stop = 8 * first, 8 * stop
    while not flags[first]:
        first += 1
    while not flags[stop - 1]:
        stop -= 1
    return count, first, stop
