"""Products of vectors and small matrices, in which no step is fused or reordered."""

import math
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.definition import Checks
from cellengine.compiler.native.function import NativeFunction

_BLOCK = 1024
"""Longer vectors are added up a block at a time, in 64 bits, so that little is lost to rounding."""


def is_small(length: int, results: int) -> bool:
    """For matrices that meet along an axis of this length. numpy's is far quicker for any others."""
    return length <= 4 or (length <= 64 and length * results <= 2**16)


def _inner(a: Array, b: Array) -> float:
    """Eight running sums, as in numpy's `sum`. Not finite if `a[0]` is not."""
    total, zero = 0.0, a[0] - a[0]
    for start in range(0, len(a), _BLOCK):
        x, y = a[start : start + _BLOCK], b[start : start + _BLOCK]
        s0 = s1 = s2 = s3 = s4 = s5 = s6 = s7 = zero
        for at in range(0, len(x) - 7, 8):
            s0, s1 = s0 + x[at] * y[at], s1 + x[at + 1] * y[at + 1]
            s2, s3 = s2 + x[at + 2] * y[at + 2], s3 + x[at + 3] * y[at + 3]
            s4, s5 = s4 + x[at + 4] * y[at + 4], s5 + x[at + 5] * y[at + 5]
            s6, s7 = s6 + x[at + 6] * y[at + 6], s7 + x[at + 7] * y[at + 7]
        block = ((s0 + s1) + (s2 + s3)) + ((s4 + s5) + (s6 + s7))
        for at in range(len(x) & -8, len(x)):
            block += x[at] * y[at]
        total += float(block)
    return total


def _multiply(out: Array, a: Array, b: Array) -> bool:
    """Each result adds its terms from first to last. Returns whether all are finite."""
    length, width = b.shape
    odd = 0
    for row in range(len(a)):
        if width < 8:
            for column in range(width):
                total = a[row, 0] * b[0, column]
                for step in range(1, length):
                    total += a[row, step] * b[step, column]
                out[row, column] = total
                odd += not abs(total) < math.inf
            continue
        for column in range(width):
            out[row, column] = a[row, 0] * b[0, column]
        for step in range(1, length):
            factor = a[row, step]
            for column in range(width):
                out[row, column] += factor * b[step, column]
        for column in range(width):
            odd += not abs(out[row, column]) < math.inf
    return odd == 0


inner: Any = NativeFunction(_inner, Checks.NONE)
"""Of two contiguous vectors with one length, which is not 0, and one type of float."""
_multiplied: Any = NativeFunction(_multiply, Checks.NONE)


def matrix_product(a: Any, b: Any) -> tuple[Any, bool]:
    """`a @ b`, and whether it is finite. Both are contiguous and fit each other, and one is a matrix."""
    out, length = np.empty(a.shape[:-1] + b.shape[1:], a.dtype), len(b)
    a, b = a.reshape(-1, length), b.reshape(length, -1)
    return out, _multiplied(out.reshape(len(a), -1), a, b)
