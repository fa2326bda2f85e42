"""Gives a compiled system the spatial index."""

import ctypes
from typing import Any

import numpy as np

from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.sources import Source
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

ENTRY, STATE, REWINDS = range(3)


class IndexBinding(Binding):
    """Gives a loop the index of the `Spatial` that it calls."""

    def __init__(self, store: Store, system: Any, words: Any, source: Source) -> None:
        super().__init__(store, system, words)
        self._read = source.read

    def before(self) -> bool:
        spatial, words = self._read(self.system), self.words
        index = spatial.current_index()
        words[ENTRY], words[STATE], words[REWINDS] = index.entry, index.address, spatial.rewind is not None
        return bool(index.store is self.store)


class OwnWorldBinding(Binding):
    """Sees that the `Spatial` that a loop calls is of the loop's world, whose resource it reads."""

    def __init__(self, store: Store, system: Any, words: Any, source: Source) -> None:
        super().__init__(store, system, words)
        self._read = source.read

    def before(self) -> bool:
        return bool(self._read(self.system).is_of(self.store))


class PairsBinding(Binding):
    """Lets a loop call `Spatial.pairs` through Python, which costs little beside finding every pair."""

    def __init__(self, store: Store, system: Any, words: Any, source: Source) -> None:
        super().__init__(store, system, words)
        self._read, self._callback = source.read, ctypes.CFUNCTYPE(ctypes.c_int64)(self._find)
        self._found = np.zeros(0, np.int32)
        self._failure: BaseException | None = None
        words[0] = ctypes.cast(self._callback, ctypes.c_void_p).value

    def _find(self) -> int:
        """The address of the number of pairs, which their slots follow. 0 after a failure."""
        try:
            found = self._read(self.system).pairs()
            self._found = np.append(len(found), found & SLOT_MASK).astype(np.int32)
        except BaseException as failure:
            self._failure = failure
            return 0
        return address(self._found)

    def after(self) -> None:
        failure, self._failure = self._failure, None
        if failure:
            raise failure
