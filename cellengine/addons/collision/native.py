"""Compiles this package's kernels, none of which allocates."""

from collections.abc import Callable
from typing import Any

import numba
from numpy.typing import NDArray

from cellengine.core.store import native

Array = NDArray[Any]
LOW = 2**32 - 1
"""A pair of rows is one number, `first << 32 | second`, so that sorting numbers sorts pairs."""


def kernel(function: Callable[..., Any]) -> Any:
    """Like the store's, but without reference counts, which cost more than the tests that they surround."""
    return native.kernel(function, _nrt=False, error_model="numpy")


def inlined(function: Callable[..., Any]) -> Any:
    """A function that only kernels call."""
    options = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True, "no_cpython_wrapper": True}
    return numba.njit(forceinline=True, **options)(function)
