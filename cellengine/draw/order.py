"""A stable sort on several keys that is quick enough to run on every sprite of every frame."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.draw import kernels
from cellengine.draw.scratch import Scratch, sealed


def stable_order(
    keys: Sequence[NDArray[Any]], rows: NDArray[np.int64], scratch: Scratch
) -> NDArray[np.int64]:
    """`rows`, sorted by the first key, ties by the next and so on, and last by their place in `rows`.

    Keys are read-only int16 or float32 columns, which `rows` index.

    Sorting `key << bits | place` as plain integers is stable and many times faster than `np.lexsort`. Keys
    that do not fit in 64 bits together are sorted in turn, the least significant first.
    """
    waiting = list(keys)
    place_bits = (len(rows) - 1).bit_length()
    while waiting:
        packed, used = scratch.array(len(rows), np.uint64), place_bits
        while waiting and used + (bits := _bits(waiting[-1])) <= 64:
            key = waiting.pop()
            if key.dtype.kind == "f":
                kernels.pack_floats(key.view(np.uint32), rows, used, used == place_bits, packed)
            else:
                kernels.pack_integers(key, int(key.min()), rows, used, used == place_bits, packed)
            used += bits
        packed.sort()
        kernels.unpack(packed, rows, place_bits)
        rows = sealed(packed.view(np.int64))
    return rows


def _bits(key: NDArray[Any]) -> int:
    return 32 if key.dtype.kind == "f" else max((int(key.max()) - int(key.min())).bit_length(), 1)
