"""What makes a built-in function of Python's out of the address of a C function."""

import ctypes
from functools import cache
from typing import Any

FAST_CALL_WITH_KEYWORDS = 0x80 | 0x2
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
_SSIZE_T, _READ_ONLY, _MEMBERS_SLOT, _HAS_VECTORCALL = 19, 1, 72, 1 << 11


@cache
def with_c_call(base: type) -> Any:
    """A subclass whose objects are called through the C function at `c_call_of(object)`, if that is set."""
    members = (_MemberDefinition * 2)(
        _MemberDefinition(b"__vectorcalloffset__", _SSIZE_T, base.__basicsize__, _READ_ONLY)
    )
    slots = (_TypeSlot * 2)(_TypeSlot(_MEMBERS_SLOT, ctypes.addressof(members)))
    name = f"{base.__module__}.{base.__name__}".encode()
    spec = _TypeSpec(name, base.__basicsize__ + 8, 0, _HAS_VECTORCALL, ctypes.addressof(slots))
    new = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.c_void_p, ctypes.py_object)
    made = new(("PyType_FromSpecWithBases", ctypes.pythonapi))(ctypes.addressof(spec), (base,))
    made.c_definition = spec, slots, members  # The type points into them.
    return made


def c_call_of(instance: object) -> ctypes.c_void_p:
    return ctypes.c_void_p.from_address(id(instance) + type(instance).__basicsize__ - 8)
