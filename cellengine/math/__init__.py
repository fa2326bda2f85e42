"""Maths functions that give the same bits on every platform: compiled, in Python and on arrays.

    transform.x += cellengine.math.cos(transform.rotation) * speed

With numbers, each acts like the function of Python's `math`: it returns a float, or raises ValueError or
OverflowError. With arrays or lists it acts like numpy's: they are broadcast, the result is NaN or infinite
where Python would raise, and `out=` takes it. `f32` arrays give the `f64` result rounded to `f32`. Every
result is within one unit in the last place of the true one.

In a game's systems, `import math` gives these same functions.
"""

from collections.abc import Callable
from typing import Any

from cellengine.math.from_python import maths_function

_function: Callable[[str, str, str], Callable[..., Any]] = maths_function

sin = _function("sin", "x", "The sine of an angle in radians.")
cos = _function("cos", "x", "The cosine of an angle in radians.")
tan = _function("tan", "x", "The tangent of an angle in radians.")
asin = _function("asin", "x", "The angle from -pi/2 to pi/2 whose sine is x.")
acos = _function("acos", "x", "The angle from 0 to pi whose cosine is x.")
atan = _function("atan", "x", "The angle from -pi/2 to pi/2 whose tangent is x.")
atan2 = _function("atan2", "y, x", "The angle from -pi to pi between the x axis and the point (x, y).")
sinh = _function("sinh", "x", "The hyperbolic sine.")
cosh = _function("cosh", "x", "The hyperbolic cosine.")
tanh = _function("tanh", "x", "The hyperbolic tangent.")
asinh = _function("asinh", "x", "The inverse hyperbolic sine.")
acosh = _function("acosh", "x", "The inverse hyperbolic cosine, of a number from 1 up.")
atanh = _function("atanh", "x", "The inverse hyperbolic tangent, of a number between -1 and 1.")
exp = _function("exp", "x", "e to the power of x.")
exp2 = _function("exp2", "x", "2 to the power of x.")
expm1 = _function("expm1", "x", "exp(x) - 1, which stays accurate near 0.")
log = _function("log", "x, base=2.718281828459045", "The natural logarithm, or log(x) / log(base).")
log2 = _function("log2", "x", "The logarithm to base 2.")
log10 = _function("log10", "x", "The logarithm to base 10.")
log1p = _function("log1p", "x", "log(1 + x), which stays accurate near 0.")
pow = _function("pow", "x, y", "x to the power of y, as a float.")
cbrt = _function("cbrt", "x", "The cube root, which has the sign of x.")
hypot = _function("hypot", "*coordinates", "The length of a vector, given as one argument for each axis.")
dist = _function("dist", "p, q", "The distance between two points, each with a number or an array per axis.")

__all__ = [
    *("acos", "acosh", "asin", "asinh", "atan", "atan2", "atanh", "cbrt", "cos", "cosh", "dist", "exp"),
    *("exp2", "expm1", "hypot", "log", "log10", "log1p", "log2", "pow", "sin", "sinh", "tan", "tanh"),
]
