"""The arrays in which the engine answers questions such as which entities are near."""

from collections.abc import Sequence
from typing import Any

import numpy as np


class ResultArray(np.ndarray[Any, Any]):
    """A numpy array of ids or of a path's points. Like a list, it is true unless it is empty.

    Its slices and selections are the same. Arithmetic and comparisons give ordinary arrays.
    """

    __slots__ = ()

    def __bool__(self) -> bool:
        # Where numpy has an answer of its own, or this has become a mask, numpy decides.
        return super().__bool__() if self.size == 1 or self.dtype.kind == "b" else self.size > 0

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array

    def __repr__(self) -> str:
        return repr(self.view(np.ndarray))


Sequence.register(ResultArray)  # `random.sample` takes nothing else.
