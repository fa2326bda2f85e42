"""The set of slots that a filter matched at one moment."""

import ctypes
from bisect import bisect_left
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.allocator import Allocator, Ids
from cellengine.core.store.buffers import BLOCK, Index, Slots, address, as_slots, take

_NOTHING = ctypes.c_char * 0
_SHORT = 4096
"""A range of this many slots is never sparse, since scanning it costs less than a call."""
_WIDE = 64
"""Rows of this many bytes are picked one by one as quickly as they are copied in a run."""
_MOST_GAPS = 4


class Members:
    """A fixed set of `count` slots, all in `range(first, stop)`. Its memory is in proportion to `count`.

    It is a byte for each slot of that range, or if it is `sparse`, with less than one member to a block, only
    the list `slots`.
    """

    __slots__ = ("_address", "_bytes", "_ids", "_slots", "count", "first", "sparse", "stop")

    def __init__(self, flags: NDArray[np.bool_], base: int = 0) -> None:
        """`flags` says which slots from `base` on, a multiple of BLOCK, are members."""
        raw = bytearray(flags.data)
        count, stop = int(np.count_nonzero(flags)), raw.rfind(1) + 1
        first = raw.find(1, 0, stop) if count else 0
        self.count, self.sparse = count, stop - first > _SHORT + BLOCK * count
        self.first, self.stop = (base + first, base + stop) if count else (0, 0)
        self._ids: Ids | None = None
        self._address = 0
        self._slots: Slots | None = None
        self._bytes: bytearray | memoryview | None = None
        start, end = first & -BLOCK, stop + BLOCK - 1 & -BLOCK
        if self.sparse:
            self._slots = flags.nonzero()[0] + base
        else:
            self._bytes = (
                raw if len(raw) == end - start and not start else raw[start:end].ljust(end - start, b"\0")
            )

    @classmethod
    def of_slots(cls, ascending: Slots) -> "Members":
        """The set of these distinct slots. It keeps the array."""
        self = cls.__new__(cls)
        self.count = count = len(ascending)
        self.first, self.stop = (ascending.item(0), ascending.item(-1) + 1) if count else (0, 0)
        self.sparse = self.stop - self.first > _SHORT + BLOCK * count
        self._slots, self._ids, self._bytes, self._address = ascending, None, None, 0
        return self

    @classmethod
    def of_flags(cls, flags: bytearray, at: int, count: int, first: int, stop: int) -> "Members":
        """The set of some flags by slot, whose address, count and bounds are known. It may keep them."""
        if stop - first > _SHORT + BLOCK * count:
            return cls(np.frombuffer(flags, np.bool_))
        self = cls.__new__(cls)
        self.count, self.first, self.stop, self.sparse = count, first, stop, False
        self._slots = self._ids = None
        start, end = first & -BLOCK, stop + BLOCK - 1 & -BLOCK
        if len(flags) == end - start:
            self._bytes, self._address = flags, at
        elif len(flags) <= 2 * (end - start):
            self._bytes, self._address = memoryview(flags)[start:end], at
        else:
            self._bytes, self._address = flags[start:end], 0
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return (
            (Members.of_slots, (self.slots,))
            if self.sparse
            else (Members, (self._flags(), self.first & -BLOCK))
        )

    def _flags(self) -> NDArray[np.bool_]:
        """A flag for each slot of the blocks from that of `first` to that of the last member."""
        if self._bytes is None:
            base = self.first & -BLOCK
            raw = bytearray((self.stop + BLOCK - 1 & -BLOCK) - base)
            np.frombuffer(raw, np.bool_)[self.slots - base] = True
            self._bytes = raw
        return np.frombuffer(self._bytes, np.bool_)

    @property
    def window(self) -> NDArray[np.bool_]:
        """A flag for each slot from `first` to `stop`. Avoid it for a sparse set."""
        start = self.first % BLOCK
        return self._flags()[start : start + self.stop - self.first]

    @property
    def address(self) -> int:
        """Where the flag of slot 0 would be. Only the blocks that `window` lies in may be read."""
        if not self._address:
            raw: Any = self._bytes or self._flags()
            # This is several times as fast as asking numpy.
            self._address = ctypes.addressof(_NOTHING.from_buffer(raw)) - (self.first & -BLOCK)
        return self._address

    @property
    def slots(self) -> Slots:
        if self._slots is None:
            self._slots = self.new_slots()
        return self._slots

    def new_slots(self) -> Slots:
        """`slots` as an array of the caller's own."""
        if self._slots is not None:
            return self._slots.copy()
        slots = self._flags().nonzero()[0]
        if self.first >= BLOCK:
            slots += self.first & -BLOCK
        return slots

    @property
    def slots_address(self) -> int:
        return address(self.slots)

    @property
    def index(self) -> Index:
        return slice(self.first, self.stop) if self.stop - self.first == self.count else self.slots

    @property
    def nbytes(self) -> int:
        return len(self._bytes or b"") + (0 if self._slots is None else self._slots.nbytes)

    def rows(self, width: int) -> Index:
        """The rows to copy for the members, given a row's bytes. They include the gaps if that is quicker."""
        span = self.stop - self.first
        whole = span == self.count or (width < _WIDE and span <= _MOST_GAPS * self.count)
        return slice(self.first, self.stop) if whole else self.slots

    def ids(self, allocator: Allocator) -> Ids:
        """The members' ids, read-only. The first call must come before any of them has been despawned."""
        if self._ids is None:
            self._ids = np.array(take(allocator.ids, self.index))
            self._ids.flags.writeable = False
        return self._ids

    def __contains__(self, slot: int) -> bool:
        if not self.first <= slot < self.stop:
            return False
        if self._bytes is not None:
            return self._bytes[slot - (self.first & -BLOCK)] != 0
        return self.slots.data[bisect_left(self.slots.data, slot)] == slot

    def each(self, start: int = 0) -> range | list[int]:
        """The slots from `start` on, for a Python loop."""
        if self.stop - self.first == self.count:
            return range(max(self.first, start), self.stop)
        slots: list[int] = self.slots[self.slots.searchsorted(start) :].tolist()
        return slots

    def without(self, index: Index, chosen: NDArray[np.bool_]) -> "Members":
        """This set less the `chosen` slots of `index`, which is ascending."""
        if index is self._slots:
            return Members.of_slots(self.slots[~chosen])
        if self.sparse:
            return Members.of_slots(np.setdiff1d(self.slots, as_slots(index)[chosen], assume_unique=True))
        flags, base = self._flags().copy(), self.first & -BLOCK
        if not isinstance(index, slice):
            slots = index[chosen]
            flags[slots[(slots >= base) & (slots < self.stop)] - base] = False
        elif (first := max(index.start, base)) < (stop := min(index.stop, self.stop)):
            flags[first - base : stop - base] &= ~chosen[first - index.start : stop - index.start]
        return Members(flags, base)


NO_MEMBERS = Members.of_slots(np.zeros(0, np.int64))
ONLY_ROW = Members.of_slots(np.zeros(1, np.int64))
"""The one row of a resource."""
