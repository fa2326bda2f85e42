"""The native search of a store's masks, which takes one call where numpy takes a dozen."""

import numpy as np

from cellengine.compiler.native.declared import u8_1d
from cellengine.compiler.native.function import kernel


@kernel
def scan(
    a: u8_1d, b: u8_1d, c: u8_1d, masks: int, wanted: int, length: int, flags: u8_1d
) -> tuple[int, int, int]:
    """Flag the slots below `length` whose bytes in three words, masked, are as wanted.

    `masks` and `wanted` have a byte for each word. Returns the count, the first slot, and one past the last.
    """
    mask_a, mask_b, mask_c = np.uint8(masks), np.uint8(masks >> 8), np.uint8(masks >> 16)
    want_a, want_b, want_c = np.uint8(wanted), np.uint8(wanted >> 8), np.uint8(wanted >> 16)
    count = np.uint32(0)
    for slot in range(length):
        fits = np.uint8(
            (a[slot] & mask_a ^ want_a) | (b[slot] & mask_b ^ want_b) | (c[slot] & mask_c ^ want_c) == 0
        )
        flags[slot] = fits
        count = np.uint32(count + fits)
    if not count:
        return 0, 0, 0
    first, stop = 0, length
    while not flags[first]:
        first += 1
    while not flags[stop - 1]:
        stop -= 1
    return int(count), first, stop
