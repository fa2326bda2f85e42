"""Memory that is reused each frame, because allocating fresh pages costs more than the work done in them."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

_LINE = 64
_SHORT = 8192
"""Up to so many numbers come sooner from the C library, which reuses its memory too."""


class Scratch:
    """An arena: hands out arrays that are valid until `reset`, from one block that grows to fit a frame."""

    def __init__(self) -> None:
        self._block = np.empty(0, np.uint8).data
        self._used = 0

    def reset(self) -> None:
        self._used = 0

    def array(self, count: int, dtype: Any, each: tuple[int, ...] = ()) -> NDArray[Any]:
        """An uninitialised array of `count` rows of the shape `each`."""
        if count <= _SHORT and not each:
            return np.empty(count, dtype)
        start = self._used
        size = count * math.prod(each) * np.dtype(dtype).itemsize
        self._used += size + _LINE - size % _LINE
        if self._used > len(self._block):
            # Earlier arrays keep the old block alive. Pages cost nothing until they are written.
            self._block = np.empty(2 * self._used, np.uint8).data
        return np.ndarray((count, *each), dtype, self._block, start)

    def copy(self, column: NDArray[Any]) -> NDArray[Any]:
        out = self.array(len(column), column.dtype, column.shape[1:])
        fill(out, column)
        return out

    def take(self, column: NDArray[Any], rows: NDArray[Any]) -> NDArray[Any]:
        """`column[rows]`, read-only."""
        # With the default mode, `take` would go through a temporary buffer. "clip" writes straight into
        # `out`.
        return sealed(column.take(rows, 0, self.array(len(rows), column.dtype, column.shape[1:]), "clip"))


def sealed(array: NDArray[Any]) -> NDArray[Any]:
    """The array, made read-only. Kernels are compiled only for such inputs."""
    array.setflags(False)  # type: ignore[call-arg]  # By keyword it takes twice as long.
    return array


def fill(out: NDArray[Any], column: NDArray[Any]) -> None:
    """`out[:] = column`, with a fast path for repeating one row, which numpy does slowly when
    rows are short.
    """
    if column.ndim > 1 and len(out) and (len(column) == 1 or not column.strides[0]):
        item = f"V{out[:1].nbytes}"
        np.ndarray(len(out), item, out)[:] = np.ndarray(1, item, column[:1].copy())
    else:
        out[:] = column


def spread(column: NDArray[Any], count: int) -> NDArray[Any]:
    """A read-only column of one row or of `count`, as `count` rows. Far quicker than `np.broadcast_to`."""
    if len(column) == count:
        return column
    if column.ndim == 1:
        return np.ndarray(count, column.dtype, column, 0, (0,))
    return np.ndarray((count, *column.shape[1:]), column.dtype, column, 0, (0, *column.strides[1:]))
