"""The C functions that generated code may call by name."""

import ctypes
import math
import sys
from typing import Any

_PYTHON_FUNCTIONS = (
    *("PyBool_FromLong", "PyCapsule_GetPointer", "PyCapsule_New", "PyErr_CheckSignals", "PyErr_Clear"),
    *(
        "PyErr_Occurred",
        "PyEval_RestoreThread",
        "PyEval_SaveThread",
        "PyFloat_AsDouble",
        "PyFloat_FromDouble",
    ),
    *("PyGILState_Ensure", "PyGILState_Release", "PyLong_AsLongLong", "PyLong_AsUnsignedLongLong"),
    *("PyLong_FromLongLong", "PyLong_FromUnsignedLongLong", "PyMem_RawCalloc", "PyMem_RawFree"),
    *("PyMem_RawMalloc", "PyNumber_Index", "PyObject_CallObject", "PyObject_GetAttr", "PyObject_GetItem"),
    *("PyObject_IsTrue", "PyObject_RichCompareBool", "PyObject_Vectorcall", "PyTuple_New"),
    *("PyBytes_FromStringAndSize", "Py_DecRef", "Py_IncRef"),
    *("PyNumber_Power", "PySequence_Check", "PyTuple_GetItem", "PyTuple_Size"),
    *("PyByteArray_AsString", "PyDict_GetItem", "PyDict_Next", "PyErr_ExceptionMatches"),
    *("PyList_Append", "PyList_GetItem", "PyList_Size", "PyLong_AsLongLongAndOverflow", "PySet_Contains"),
    *("PyObject_GenericGetAttr", "PyObject_GenericSetAttr", "PyObject_SetAttr", "PyObject_SetItem"),
    *("PyList_SetSlice", "PyObject_Size", "PyTuple_SetItem", "PyType_GenericAlloc"),
)
_CALLED_BY_LLVM = (
    *("ceil", "ceilf", "floor", "floorf", "fma", "fmaf", "memcpy", "memmove", "memset", "rint", "rintf"),
    *("trunc", "truncf"),
)
"""LLVM calls these itself where the processor has no instruction for them."""


def _address(library: Any, name: str) -> int:
    return ctypes.cast(library[name], ctypes.c_void_p).value or 0


def addresses() -> dict[str, int]:
    """By the symbol that machine code refers to."""
    # Looking up from the math module finds the very library that it calls.
    libc = ctypes.CDLL("ucrtbase" if sys.platform == "win32" else getattr(math, "__file__", None))
    found = {"cellengine_fmod": _address(libc, "fmod")}
    found |= {f"cellengine_{name}": _address(ctypes.pythonapi, name) for name in _PYTHON_FUNCTIONS}
    found |= {name: _address(libc, name) for name in _CALLED_BY_LLVM}
    if sys.platform == "win32":
        # A function with more than a page of locals calls this, to touch the stack's pages in order.
        found["__chkstk"] = _address(ctypes.CDLL("ntdll"), "__chkstk")
    return found
