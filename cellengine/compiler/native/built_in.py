"""What makes a built-in function of Python's out of the address of a C function."""

import ctypes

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
