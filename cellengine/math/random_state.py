"""numpy's `RandomState`, with integers of the same width on every platform.

Importing this imports `numpy.random`, which is slow, so it is done only where a game needs it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np


def _widened(result: Any) -> Any:
    return result.astype(np.int64, copy=False) if isinstance(result, np.ndarray) else result


def _counting(method: Callable[..., Any]) -> Any:
    return lambda self, /, *args, **kwargs: _widened(method(self, *args, **kwargs))


class PortableRandomState(np.random.RandomState):
    """It draws the same numbers as numpy's, whose integers are C's `long`: 32 bits on Windows."""

    def randint(self, low: Any, high: Any = None, size: Any = None, dtype: Any = int) -> Any:
        if dtype is not int:
            return super().randint(low, high, size, dtype)
        result = super().randint(low, high, size, np.int64)
        return result if isinstance(result, np.ndarray) else int(result)

    def choice(self, a: Any, *args: Any, **kwargs: Any) -> Any:
        result = super().choice(a, *args, **kwargs)
        if type(result) is np.str_:
            return str(result)
        return _widened(result) if isinstance(a, int | np.integer) else result

    def permutation(self, x: Any) -> Any:
        result = super().permutation(x)
        return _widened(result) if isinstance(x, int | np.integer) else result

    def shuffle(self, x: Any) -> None:
        if isinstance(x, np.ndarray) or getattr(x, "ndim", 1) < 2:
            super().shuffle(x)
        else:  # numpy would swap an array field's rows as a list's, and so lose one of each pair.
            x[...] = x[self.permutation(len(x))]

    binomial = _counting(np.random.RandomState.binomial)
    geometric = _counting(np.random.RandomState.geometric)
    hypergeometric = _counting(np.random.RandomState.hypergeometric)
    logseries = _counting(np.random.RandomState.logseries)
    multinomial = _counting(np.random.RandomState.multinomial)
    negative_binomial = _counting(np.random.RandomState.negative_binomial)
    poisson = _counting(np.random.RandomState.poisson)
    zipf = _counting(np.random.RandomState.zipf)

    def __reduce__(self) -> Any:
        """numpy's makes a copy of its own class."""
        return PortableRandomState, *super().__reduce__()[1:]
