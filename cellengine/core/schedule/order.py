"""The random order in which a system may ask to visit its entities."""

import numpy as np

from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import Slots
from cellengine.core.store.random import GAMMA, LAST_SHIFT, ROUNDS

(_FIRST_SHIFT, _FIRST_FACTOR), (_SECOND_SHIFT, _SECOND_FACTOR) = ROUNDS
_GAMMA, _FIRST, _SECOND = map(np.uint64, (GAMMA, _FIRST_FACTOR, _SECOND_FACTOR))


@kernel
def shuffle(slots: i64_1d, order: i64_1d, key: np.uint64) -> None:
    """Fill the start of `order` with the slots, by Fisher and Yates's method and the stream of `key`."""
    for i in range(len(slots)):
        key += _GAMMA
        bits = (key ^ key >> _FIRST_SHIFT) * _FIRST
        bits = (bits ^ bits >> _SECOND_SHIFT) * _SECOND
        other = int(int((bits ^ bits >> LAST_SHIFT) >> 11) * 2.0**-53 * (i + 1))
        order[i] = order[other]
        order[other] = slots[i]


def shuffled(slots: Slots, key: int) -> Slots:
    """The slots in an order that depends only on them and on the key. Every order is as likely."""
    order = np.empty(len(slots), np.int64)
    shuffle(slots, order, np.uint64(key))
    return order
