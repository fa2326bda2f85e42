"""Records which slots of a cell were written, for an index that must keep up with them.

A table has no log until a `WriteReader` listens to it. From then on the log is `table.log`, and also the
`log` of each column that is listened to. Whoever writes such a column reports the slot, or all slots if that
is simpler. Reporting too much costs only time, and reporting too little gives wrong answers.

The log is one array of 64-bit words, which never moves: a count, and then a ring of the latest slots. Native
code reports a slot with `words[1 + words[0] % RING] = slot; words[0] += 1`, and all with `words[0] += ALL`.
A reader keeps the count that it last saw. If it is more than RING behind, any slot may have been written.
"""

import numpy as np

from cellengine.core.store.buffers import Index, Slots, address

RING = 1024
ALL = RING + 1


class WriteLog:
    """The slots of one cell that were written lately."""

    __slots__ = ("address", "array", "version", "words")

    def __init__(self, version: int = 0) -> None:
        self.array: Slots = np.zeros(1 + RING, np.int64)
        self.words, self.address = self.array.data, address(self.array)
        self.version = version
        """The table's `version`, as far as the log accounts for it. Any other change counts as all slots."""

    def add(self, slot: int) -> None:
        words = self.words
        count = words[0]
        words[1 + count % RING], words[0] = slot, count + 1

    def add_all(self) -> None:
        self.words[0] += ALL

    def add_many(self, index: Index) -> None:
        size, count = index.stop - index.start if isinstance(index, slice) else index.size, self.words[0]
        if size > RING // 2:
            self.add_all()
        else:
            slots = np.arange(index.start, index.stop) if isinstance(index, slice) else index.ravel()
            self.array[1:].put(np.arange(count, count + size) % RING, slots)
            self.words[0] = count + size

    def add_member(self, slot: int) -> None:
        """Account for one step of the table's `version`, in which this slot got or lost the cell."""
        self.add(slot)
        self.version += 1

    def since(self, count: int) -> Slots | None:
        """The slots reported since the log had this count, with repeats, or None for all."""
        now = self.words[0]
        return None if now - count > RING else self.array[1:].take(np.arange(count, now) % RING)


UNHEARD = WriteLog()
"""A log that nobody reads. Native code that reports to it, for a column without one, needs no test."""
