"""Takes from the store only those columns of some entities that drawing has to look at."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.buffers import Index
from cellengine.draw import cell_kernels
from cellengine.draw.cell_kernels import SHARED, SlotList
from cellengine.draw.columns import DEFAULTS, Columns
from cellengine.draw.scratch import Scratch, sealed

_CONSECUTIVE = np.empty(0, np.int64)


def slot_list(index: Index) -> SlotList:
    if isinstance(index, slice):
        return index.start, index.stop - index.start, _CONSECUTIVE
    return index.item(0) if len(index) else 0, len(index), np.ascontiguousarray(index, np.int64)


def surveyed(
    survey: int, names: Sequence[str], sources: Sequence[NDArray[Any]], chosen: SlotList, scratch: Scratch
) -> Columns:
    """The columns that a survey found not to be at their defaults. Consecutive rows are not copied."""
    (first, count, slots), columns, at = chosen, {}, 0
    while survey:
        if verdict := survey & 3:
            if verdict == SHARED or slots is _CONSECUTIVE:
                column = sources[at][first : first + (1 if verdict == SHARED else count)]
                column.setflags(False)  # type: ignore[call-arg]
            else:
                column = scratch.take(sources[at], slots)
            columns[names[at]] = column
        survey, at = survey >> 2, at + 1
    return columns


class TextureNumbers:
    """Numbers the textures that some sprites use. A table of texts holds much else."""

    def __init__(self) -> None:
        self._numbers = self._used = np.empty(0, np.int32)

    def read(
        self, codes: NDArray[Any], chosen: SlotList, names: Sequence[str], limit: int, scratch: Scratch
    ) -> tuple[tuple[str, ...], NDArray[Any]]:
        """The names in use, and each sprite's index among them. Every code must be below `limit`."""
        if len(self._numbers) < limit:
            self._numbers, self._used = np.full((2, 2 * limit), -1, np.int32)
        out = scratch.array(chosen[1], np.int32)
        count = cell_kernels.renumber(codes, chosen, self._numbers, out, self._used)
        used = tuple(map(names.__getitem__, self._used.data[:count]))
        return used, sealed(out) if count > 1 else DEFAULTS["texture"]
