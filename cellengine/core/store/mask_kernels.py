"""The native search of a store's masks, which takes one call where numpy takes a dozen."""

import numpy as np

from cellengine.compiler.native.declared import u8_1d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.raw_memory import address_of, peek

_RUN = 128
"""So many words of eight flags can be added up with no carry from one byte to the next."""
_EVEN = 0x00FF00FF00FF00FF


@kernel(inline=True)
def _bytes(four: int) -> tuple[np.uint8, np.uint8, np.uint8, np.uint8]:
    return np.uint8(four), np.uint8(four >> 8), np.uint8(four >> 16), np.uint8(four >> 24)


@kernel
def scan(
    words: tuple[u8_1d, u8_1d, u8_1d, u8_1d], tests: tuple[int, int, int], flags: u8_1d
) -> tuple[int, int, int, int]:
    """Flag the slots whose bytes in four words pass the tests.

    Each test has a byte for each word: the bits to look at, what those must be, and the bits of which one
    must be set, if there are any. The length of `flags` is a multiple of eight. Returns the count, the first
    slot, one past the last, and the address of `flags`.
    """
    (a, b, c, d), mask, want, some = words, _bytes(tests[0]), _bytes(tests[1]), _bytes(tests[2])
    for slot in range(len(flags)):
        p, q, r, s = a[slot], b[slot], c[slot], d[slot]
        wrong = (
            (p & mask[0] ^ want[0])
            | (q & mask[1] ^ want[1])
            | (r & mask[2] ^ want[2])
            | (s & mask[3] ^ want[3])
        )
        has_some = (p & some[0] | q & some[1] | r & some[2] | s & some[3] != 0) | (tests[2] == 0)
        flags[slot] = (wrong == 0) & has_some
    count = first = stop = 0
    eights, length = address_of(flags), len(flags) >> 3
    for start in range(0, length, _RUN):
        sums = np.uint64(0)
        for eight in range(start, min(start + _RUN, length)):
            sums += peek(eights, eight, np.uint64)
        if sums:
            first, stop = first if count else start, min(start + _RUN, length)
            count += int((sums & _EVEN) + (sums >> 8 & _EVEN)) * 0x1000100010001 >> 48
    if not count:
        return 0, 0, 0, eights
    while not peek(eights, first):
        first += 1
    while not peek(eights, stop - 1):
        stop -= 1
    first, stop = 8 * first, 8 * stop
    while not flags[first]:
        first += 1
    while not flags[stop - 1]:
        stop -= 1
    return count, first, stop, eights
