"""The set of slots that a filter matched at one moment."""

import ctypes
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.allocator import Allocator, Ids
from cellengine.core.store.buffers import BLOCK, Index, Slots, take

_NOTHING = ctypes.c_char * 0


class Members:
    """A fixed set of slots, as a byte for each. All of them lie in `range(first, stop)`."""

    def __init__(self, flags: NDArray[np.bool_]) -> None:
        self._bytes = bytearray(-(-len(flags) // BLOCK) * BLOCK)
        self.flags = np.frombuffer(self._bytes, np.bool_)
        self.flags[: len(flags)] = flags
        self.count = int(np.count_nonzero(flags))
        self.first = max(self._bytes.find(1), 0)
        self.stop = self._bytes.rfind(1) + 1
        self._ids: Ids | None = None

    def ids(self, allocator: Allocator) -> Ids:
        """The members' ids, read-only. The first call must come before any of them has been despawned."""
        if self._ids is None:
            self._ids = np.array(take(allocator.ids, self.index))
            self._ids.flags.writeable = False
        return self._ids

    @cached_property
    def address(self) -> int:
        return ctypes.addressof(_NOTHING.from_buffer(self._bytes))  # Several times as fast as asking numpy.

    @cached_property
    def slots(self) -> Slots:
        return self.flags.nonzero()[0]

    @cached_property
    def index(self) -> Index:
        return slice(self.first, self.stop) if self.stop - self.first == self.count else self.slots

    def each(self, start: int = 0) -> range | list[int]:
        """The slots from `start` on, for a Python loop."""
        if isinstance(self.index, slice):
            return range(max(self.first, start), self.stop)
        slots: list[int] = self.slots[self.slots.searchsorted(start) :].tolist()
        return slots
