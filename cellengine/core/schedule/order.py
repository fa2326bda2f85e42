"""The random order in which a system may ask to visit its entities."""

from collections.abc import Sequence

import numpy as np

from cellengine.compiler.native.declared import i64_1d
from cellengine.compiler.native.function import kernel
from cellengine.core.store.buffers import Slots, address
from cellengine.core.store.random import GAMMA, LAST_SHIFT, ROUNDS

(_FIRST_SHIFT, _FIRST_FACTOR), (_SECOND_SHIFT, _SECOND_FACTOR) = ROUNDS
_GAMMA, _FIRST, _SECOND = map(np.uint64, (GAMMA, _FIRST_FACTOR, _SECOND_FACTOR))
_NO_ID = np.uint64(2**64 - 1)
"""The order's stream is derived as an entity's is, with this in place of the id."""


class RandomOrder:
    """One system's order. `address` is that of the slots which `shuffle` last gave."""

    __slots__ = ("_order", "_salt", "address")

    def __init__(self, salt: int) -> None:
        self._salt, self._order, self.address = salt, np.empty(0, np.int64), 0
        self.shuffle(self._order, 0, 0)  # So that no tick waits for the kernel.

    def shuffle(self, slots: Slots, seed: int, tick: int) -> Sequence[int]:
        """The slots in an order that depends only on the arguments and the system. All are as likely."""
        if len(slots) > len(self._order):
            self._order = np.empty(len(slots) * 3 // 2, np.int64)
            self.address = address(self._order)
        _shuffle(slots, self._order, seed, self._salt, tick)
        return self._order.data[: len(slots)]


def _derive(key: np.uint64, count: np.uint64) -> np.uint64:
    bits = key + count * _GAMMA
    bits = (bits ^ bits >> _FIRST_SHIFT) * _FIRST
    bits = (bits ^ bits >> _SECOND_SHIFT) * _SECOND
    return bits ^ bits >> LAST_SHIFT


@kernel
def _shuffle(slots: i64_1d, order: i64_1d, seed: np.uint64, salt: np.uint64, tick: np.uint64) -> None:
    """Fisher and Yates's method, inside out."""
    key = _derive(_derive(_derive(seed, salt), tick), _NO_ID)
    for i in range(len(slots)):
        other = int(int(_derive(key, np.uint64(i + 1)) >> 11) * 2.0**-53 * (i + 1))
        order[i] = order[other]
        order[other] = slots[i]
