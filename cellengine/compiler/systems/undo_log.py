"""The memory of an undo log. `undo` emits the code that uses it."""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

from cellengine.core.store.buffers import address

SHORT = 256
"""The entries in the short log. An entity's count is one more once it uses the long log."""

# The words of a log, which the short log's entries follow. `DATA` has `SIZE` bytes of entries, each the old
# bytes, their address and their length. Then comes the table, whose rows are an address, a length and a turn.
DATA, SIZE, USED, SHORT_USED, TURN, FAILED, ENTRIES = range(7)


@cache
def _raw_free() -> Callable[[int], None]:
    """Each call of PYFUNCTYPE defines a class."""
    return ctypes.PYFUNCTYPE(None, ctypes.c_void_p)(("PyMem_RawFree", ctypes.pythonapi))


class UndoLog:
    """The memory of one loop's log."""

    def __init__(self) -> None:
        self._words = np.zeros(ENTRIES + 3 * SHORT, np.int64)
        self.address = address(self._words)
        self._free = _raw_free()

    def require_whole(self) -> None:
        """Raise if the last undo was incomplete."""
        if self._words[FAILED]:
            raise MemoryError("there is no room to keep what a compiled system overwrites")

    def __del__(self) -> None:
        self._free(int(self._words[DATA]))
