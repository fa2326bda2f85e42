"""Python's objects, as native code that holds the GIL sees them. There, an object is its address.

`Packed` and `place_of` are for Python, and the other functions for native code. None of those takes a
reference unless it says so.
"""

import array
import ctypes
import struct
from typing import Any, NoReturn

import numpy as np

from cellengine.compiler.native.raw_memory import call_c, peek, poke, stack_words

# Where CPython and numpy keep things, in words from the start of an object.
_HEAD = object.__basicsize__ // 8
CLASS, LENGTH, ITEMS = _HEAD - 1, _HEAD, tuple.__basicsize__ // 8
DATA, NDIM, SHAPE, STRIDES, _, DTYPE, FLAGS = range(_HEAD, _HEAD + 7)
FIRST = bytes.__basicsize__ // 8
"""The first word of a bytes object's content."""

_ALLOCATE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.py_object, ctypes.c_ssize_t)(
    ("PyType_GenericAlloc", ctypes.pythonapi)
)

NOT_WHOLE = -(2**63)
"""What `whole` gives for anything that it cannot read."""


class Packed(bytes):
    """Words for native code, from FIRST on. An int is itself, a float its bits, and any other its address.

    It keeps those others alive, where the garbage collector can see them.
    """

    items: tuple[Any, ...]

    def __new__(cls, *items: Any) -> "Packed":
        words = [
            each if type(each) is int else _bits(each) if type(each) is float else id(each) for each in items
        ]
        packed = bytes.__new__(cls, array.array("q", words))
        packed.items = items
        return packed

    def __reduce_ex__(self, protocol: object) -> NoReturn:
        raise TypeError("addresses cannot be copied or pickled")


def _bits(real: float) -> int:
    return int.from_bytes(struct.pack("<d", real), "little", signed=True)


def places(count: int) -> range:
    """The indexes for `peek` of the first items of a `Packed`."""
    return range(FIRST, FIRST + count)


def place_of(kind: type, name: str) -> int:
    """The index for `peek` of an attribute that a class has in its `__slots__`."""
    sample = _ALLOCATE(kind, 0)  # Unlike `object.__new__`, it takes an abstract class.
    getattr(kind, name).__set__(sample, kind)
    return list((ctypes.c_int64 * (kind.__basicsize__ // 8)).from_address(id(sample))).index(id(kind), _HEAD)


BUILT_INS = Packed(
    None, True, int, bool, float, str, dict, np.int64, np.float32, np.float64, np.ndarray, AttributeError
)
"""Objects that native code needs. Their addresses differ between runs, so it is passed this as `known`."""
NONE, TRUE, INT, BOOL, FLOAT, STR, DICT, NUMPY_INT, NUMPY_F32, NUMPY_F64, NUMPY_ARRAY, ATTRIBUTE_ERROR = (
    places(12)
)


def count_of(packed: int) -> int:
    """How many items a `Packed` has."""
    return int(peek(packed, LENGTH) >> 3)


def item(packed: int, index: int) -> int:
    return int(peek(packed, FIRST + index))


def owned(value: int) -> int:
    """A new reference to the object."""
    call_c("Py_IncRef", value)
    return value


def is_sole_reference(value: int) -> bool:
    """In a Python without the GIL, this word is a thread's id, and so never 1."""
    return bool(peek(value, 0) == 1)


def attribute(holder: int, name: int) -> int:
    """An attribute. It gives 0 after an exception, and for one that was made only for this call."""
    value = call_c("PyObject_GetAttr", holder, name)
    kept = value != 0 and not is_sole_reference(value)
    call_c("Py_DecRef", value)
    return int(value) if kept else 0


def whole(known: int, value: int) -> int:
    """The number of an int or a numpy int64, if it fits a word, or else NOT_WHOLE."""
    if peek(value, CLASS) != peek(known, INT) and peek(value, CLASS) != peek(known, NUMPY_INT):
        return NOT_WHOLE
    overflow = stack_words(1)
    number = call_c("PyLong_AsLongLongAndOverflow", value, overflow)
    return NOT_WHOLE if peek(overflow, 0, np.int32) else int(number)


def counter(holder: int, place: int) -> int:
    """The int in one of an object's `__slots__`."""
    return int(call_c("PyLong_AsLongLong", peek(holder, place)))


def replace(holder: int, place: int, value: int) -> None:
    """Put a new reference in one of an object's `__slots__`. With 0, from a call that raised, do nothing."""
    if value:
        old = peek(holder, place)
        poke(holder, place, value)
        call_c("Py_DecRef", old)


def add_to(holder: int, place: int, amount: int) -> None:
    """Add to the int in one of an object's `__slots__`."""
    if amount:
        replace(holder, place, call_c("PyLong_FromLongLong", counter(holder, place) + amount))


def data_with(known: int, values: int, index: int) -> int:
    """The address of an array's data, or 0 unless it is an array with a row at this index."""
    if peek(values, CLASS) != peek(known, NUMPY_ARRAY) or index >= peek(peek(values, SHAPE), 0):
        return 0
    return int(peek(values, DATA))


def byte_at(address: int) -> int:
    return int(peek(address, 0, np.uint8))
