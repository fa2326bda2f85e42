"""The C functions through which Python calls the maths functions with numbers.

Each follows CPython's vectorcall protocol. Whatever is not plain numbers with a finite result goes on to
the Python of `this`, which is a `cellengine.math.from_python.Fallback`.
"""

import math
from types import ModuleType
from typing import Any

from cellengine.compiler.native.definition import routine
from cellengine.compiler.native.raw_memory import call_c, peek

# Where CPython keeps things, in words from the start of an object.
_TYPE = object.__basicsize__ // 8 - 1
_FLOAT, _INT, _NONE, _UNUSUAL = (ModuleType.__basicsize__ // 8 + slot for slot in range(4))


def _number(this: int, value: int) -> float:
    """NaN if it is no number."""
    if peek(value, _TYPE) == peek(this, _FLOAT):
        return float(peek(value, _TYPE + 1, float))
    if call_c("PySequence_Check", value) & 1:
        return math.nan
    number = call_c("PyFloat_AsDouble", value, returns=float)
    if number == -1 and call_c("PyErr_Occurred"):
        call_c("PyErr_Clear")
        return math.nan
    return float(number)


def _answer(result: float, this: int, arguments: int, count: int, keywords: int) -> Any:
    if math.isfinite(result):
        return call_c("PyFloat_FromDouble", result)
    return call_c("PyObject_Vectorcall", peek(this, _UNUSUAL), arguments, count, keywords)


@routine
def of_one(function: Any, this: int, arguments: int, count: int, keywords: int) -> Any:
    result = function(_number(this, peek(arguments, 0))) if count == 1 and not keywords else math.nan
    return _answer(result, this, arguments, count, keywords)


@routine
def of_two(function: Any, this: int, arguments: int, count: int, keywords: int) -> Any:
    result = math.nan
    if count == 2 and not keywords:
        a, b = _number(this, peek(arguments, 0)), _number(this, peek(arguments, 1))
        if a == a and b == b:
            result = function(a, b)
    return _answer(result, this, arguments, count, keywords)


@routine
def log(function: Any, this: int, arguments: int, count: int, keywords: int) -> Any:
    result = function(_number(this, peek(arguments, 0))) if 1 <= count <= 2 and not keywords else math.nan
    if count == 2:
        divisor = function(_number(this, peek(arguments, 1)))
        result = result / divisor if math.isfinite(divisor) else math.nan
    return _answer(result, this, arguments, count, keywords)


@routine
def hypot(function: Any, this: int, arguments: int, count: int, keywords: int) -> Any:
    result = math.nan
    if 2 <= count <= 3 and not keywords:
        x, y = _number(this, peek(arguments, 0)), _number(this, peek(arguments, 1))
        result = function(x, y) if count == 2 else function(x, y, _number(this, peek(arguments, 2)))
    return _answer(result, this, arguments, count, keywords)


def _gap(this: int, arguments: int, axis: int) -> float:
    p = _number(this, call_c("PyTuple_GetItem", peek(arguments, 0), axis))
    return p - _number(this, call_c("PyTuple_GetItem", peek(arguments, 1), axis))


@routine
def dist(function: Any, this: int, arguments: int, count: int, keywords: int) -> Any:
    result = math.nan
    if count == 2 and not keywords:
        size = call_c("PyTuple_Size", peek(arguments, 0))
        if 2 <= size <= 3 and call_c("PyTuple_Size", peek(arguments, 1)) == size:
            x, y = _gap(this, arguments, 0), _gap(this, arguments, 1)
            result = math.hypot(x, y) if size == 2 else math.hypot(x, y, _gap(this, arguments, 2))
        else:
            call_c("PyErr_Clear")
    return _answer(result, this, arguments, count, keywords)


@routine
def power(function: Any, this: int, arguments: int, count: int, keywords: int) -> Any:
    """`**`. Only Python's own floats and ints are taken, since other types have their own results."""
    result = math.nan
    if count == 2 and not keywords:
        base, exponent, reals, ints = peek(arguments, 0), peek(arguments, 1), 0, 0
        for value in (base, exponent):
            reals += peek(value, _TYPE) == peek(this, _FLOAT)
            ints += peek(value, _TYPE) == peek(this, _INT)
        if reals + ints == 2:
            a, b = _number(this, base), _number(this, exponent)
            if ints == 2 and b >= 0:
                return call_c("PyNumber_Power", base, exponent, peek(this, _NONE))
            if a == a and b == b:
                result = a * a if b == 2 else math.sqrt(a) if b == 0.5 and a > 0 else math.pow(a, b)
    return _answer(result, this, arguments, count, keywords)
