"""The names with which a native function's parameters are annotated.

The numbers are numpy's own scalar types, so `f32(x)` converts, and `np.zeros(n, f32)` makes an array.
"""

from typing import TYPE_CHECKING, Any, TypeAlias, TypeVar

import numpy as np

if TYPE_CHECKING:
    # Type checkers know of defaults, which Python itself has from 3.13.
    _Element = TypeVar("_Element", bound=np.generic, default=Any)  # type: ignore[call-arg, unused-ignore]
else:
    _Element = TypeVar("_Element")

Array: TypeAlias = np.ndarray[Any, np.dtype[_Element]]
"""`Array[f32]` is a numpy array of that dtype, with any shape and strides. A bare `Array` has any dtype."""

f32: TypeAlias = np.float32
"""A float of 32 bits. It is `np.float32`."""
f64: TypeAlias = np.float64
"""A float of 64 bits, as Python's is. It is `np.float64`."""
i8: TypeAlias = np.int8
"""An integer from `-2**7` to `2**7 - 1`. It is `np.int8`."""
i16: TypeAlias = np.int16
"""An integer from `-2**15` to `2**15 - 1`. It is `np.int16`."""
i32: TypeAlias = np.int32
"""An integer from `-2**31` to `2**31 - 1`. It is `np.int32`."""
i64: TypeAlias = np.int64
"""An integer from `-2**63` to `2**63 - 1`. It is `np.int64`."""
u8: TypeAlias = np.uint8
"""An integer from 0 to `2**8 - 1`. It is `np.uint8`."""
u16: TypeAlias = np.uint16
"""An integer from 0 to `2**16 - 1`. It is `np.uint16`."""
u32: TypeAlias = np.uint32
"""An integer from 0 to `2**32 - 1`. It is `np.uint32`."""
u64: TypeAlias = np.uint64
"""An integer from 0 to `2**64 - 1`, whose arithmetic wraps. It is `np.uint64`."""
