"""Makes built-in functions and types of Python's out of the addresses of C functions."""

import ctypes
from collections.abc import Mapping
from functools import cache
from types import FunctionType
from typing import Any

FAST_CALL_WITH_KEYWORDS, ONE_ARGUMENT = 0x80 | 0x2, 0x8
NEW_FUNCTION = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.py_object)(
    ("PyCFunction_NewEx", ctypes.pythonapi)
)
"""Takes the address of a MethodDefinition that outlives the function, its `__self__` and its `__module__`."""


class MethodDefinition(ctypes.Structure):
    """CPython's PyMethodDef."""

    _fields_ = [
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    ]


class _MemberDefinition(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("type", ctypes.c_int),
        ("offset", ctypes.c_ssize_t),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    ]


class _TypeSlot(ctypes.Structure):
    _fields_ = [("slot", ctypes.c_int), ("value", ctypes.c_void_p)]


class _TypeSpec(ctypes.Structure):
    _fields_ = [
        ("name", ctypes.c_char_p),
        ("size", ctypes.c_int),
        ("item_size", ctypes.c_int),
        ("flags", ctypes.c_uint),
        ("slots", ctypes.c_void_p),
    ]


# Numbers of CPython's stable ABI.
_DESCRIPTOR_GET_SLOT, GET_ATTRIBUTE_SLOT, SET_ATTRIBUTE_SLOT, _MEMBERS_SLOT = 54, 58, 69, 72
_SSIZE_T, _READ_ONLY = 19, 1
_HAS_VECTORCALL, _METHOD_DESCRIPTOR = 1 << 11, 1 << 17
_SLOT_OF = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_int)(
    ("PyType_GetSlot", ctypes.pythonapi)
)
_NEW_TYPE = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object)(
    ("PyType_FromSpecWithBases", ctypes.pythonapi)
)


def with_c_slots(base: type, slots: Mapping[int, int], *, flags: int = 0, extra_bytes: int = 0) -> Any:
    """A subclass of the same name, with these addresses in the slots of its C type."""
    table = (_TypeSlot * (len(slots) + 1))(*(_TypeSlot(*each) for each in slots.items()))
    name = f"{base.__module__}.{base.__name__}".encode()
    spec = _TypeSpec(name, base.__basicsize__ + extra_bytes, 0, flags, ctypes.addressof(table))
    return _NEW_TYPE(ctypes.addressof(spec), (base,))


@cache
def with_c_call(base: type, *, method: bool = False) -> Any:
    """A subclass whose objects are called through the C function at `c_call_of(object)`, if that is set.

    With `method`, such an object in a class is a method, as a function is.
    """
    members = (_MemberDefinition * 2)(
        _MemberDefinition(b"__vectorcalloffset__", _SSIZE_T, base.__basicsize__, _READ_ONLY)
    )
    flags = _HAS_VECTORCALL | _METHOD_DESCRIPTOR * method
    slots = {_MEMBERS_SLOT: ctypes.addressof(members)}
    if method:  # A function's `__get__` binds whatever it is given.
        slots[_DESCRIPTOR_GET_SLOT] = _SLOT_OF(FunctionType, _DESCRIPTOR_GET_SLOT)
    made = with_c_slots(base, slots, flags=flags, extra_bytes=8)
    made.c_definition = members  # The type points into them.
    return made


def c_call_of(instance: object) -> ctypes.c_void_p:
    return ctypes.c_void_p.from_address(id(instance) + type(instance).__basicsize__ - 8)
