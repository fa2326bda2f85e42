"""Arrays that take memory only where they are written.

A column has a row for every slot, so that code finds a row with one multiplication. Its pages come straight
from the operating system, which backs a page when it is first written. The C library's allocator will not do:
it clears memory that it reuses, and numpy asks for huge pages, of which one byte written costs 2 MB.
"""

import math
import mmap
import sys
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from cellengine.core.store.buffers import PAGE, Index, stagger, zeros

_HUGE_PAGE = 2**21


def sparse_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Like `zeros`, for an array of which any part may stay unused. It may be far larger than the memory."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size <= PAGE:
        return zeros(shape, dtype)
    start = next(stagger) % PAGE
    try:
        return np.ndarray(shape, dtype, _map(start + size), start)
    except OSError as failure:
        raise MemoryError(f"the system refused {size:,} bytes of address space: {failure}") from None


def expect_writes(array: NDArray[Any], index: Index) -> None:
    """Say that all these rows will be written. A long run of them gets huge pages, which are quicker."""
    if sys.platform == "linux" and type(index) is slice:
        row = array.strides[0]
        if (size := (index.stop - index.start) * row) >= _HUGE_PAGE and isinstance(array.base, mmap.mmap):
            with suppress(OSError):  # The kernel may have no huge pages.
                array.base.madvise(
                    mmap.MADV_HUGEPAGE, index.start * row // mmap.PAGESIZE * mmap.PAGESIZE, size
                )


if sys.platform == "win32":
    _MOST_COMMITTED = 2**30
    _FSCTL_SET_SPARSE = 0x900C4

    def _map(size: int) -> mmap.mmap:
        """Windows counts all anonymous memory against its commit limit, used or not, but no mapped file."""
        if size <= _MOST_COMMITTED:
            with suppress(OSError):
                return mmap.mmap(-1, size)
        import ctypes
        import msvcrt
        import tempfile

        with tempfile.TemporaryFile() as file:  # The mapping has a handle of its own.
            handle, returned = ctypes.c_void_p(msvcrt.get_osfhandle(file.fileno())), ctypes.c_ulong()
            control = ctypes.windll.kernel32.DeviceIoControl
            if not control(handle, _FSCTL_SET_SPARSE, None, 0, None, 0, ctypes.byref(returned), None):
                raise ctypes.WinError()
            return mmap.mmap(file.fileno(), size)

elif sys.platform == "linux":
    _MAP_NORESERVE = getattr(mmap, "MAP_NORESERVE", 0x4000)  # Python has the name from 3.13 on.

    def _map(size: int) -> mmap.mmap:
        """Neighbouring mappings with these same settings merge, and count once against `max_map_count`."""
        pages = mmap.mmap(-1, size, mmap.MAP_PRIVATE | _MAP_NORESERVE)
        with suppress(OSError):
            pages.madvise(mmap.MADV_NOHUGEPAGE)
        return pages

else:

    def _map(size: int) -> mmap.mmap:
        return mmap.mmap(-1, size, mmap.MAP_PRIVATE)
