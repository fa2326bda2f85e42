"""Functions of `math` and `bisect`, in the subset that compiles. They never run as Python.

Whatever Python's would refuse fails an operation here, and so hands the entity back.
"""

from math import copysign, fabs, fmod, isfinite, isinf, sqrt
from typing import Any


def isclose(a: float, b: float, *, rel_tol: float = 1e-09, abs_tol: float = 0.0) -> bool:
    a, b, rel_tol, abs_tol = copysign(a, a), copysign(b, b), rel_tol + 0.0, abs_tol + 0.0
    if rel_tol < 0 or abs_tol < 0:
        raise ValueError
    if a == b or isinf(a) or isinf(b):
        return a == b
    gap = fabs(b - a)
    return gap <= fabs(rel_tol * b) or gap <= fabs(rel_tol * a) or gap <= float(abs_tol)


def _index(number: int) -> int:
    return int(number >> 0)


def gcd(a: int, b: int, c: int = 0, /) -> int:
    a, b, c = abs(_index(a)), abs(_index(b)), abs(_index(c))
    while b or c:
        a, b, c = (b, a % b, c) if b else (a, c, 0)
    return a


def lcm(a: int, b: int, /) -> int:
    return abs(_index(a) // (gcd(a, b) or 1) * _index(b))


def isqrt(n: int, /) -> int:
    n = _index(n)
    root = int(sqrt(n))
    return root - 1 if root * root > n else root + 1 if n - root * root > 2 * root else root


def perm(n: int, k: int, /) -> int:
    n, k, result = _index(n), _index(k), 1
    if n < 0 or k < 0:
        raise ValueError
    if k > n:
        return 0
    for step in range(k):
        result *= n - step
    return result


def factorial(n: int, /) -> int:
    return perm(n, n)


def comb(n: int, k: int, /) -> int:
    n, k, result = _index(n), _index(k), 1
    if n < 0 or k < 0:
        raise ValueError
    for step in range(min(k, n - k)):
        result = result * (n - step) // (step + 1)
    return result if k <= n else 0


def prod(iterable: Any, /, *, start: Any = 1) -> Any:
    for each in iterable:
        start = start * each
    return start


def modf(x: float, /) -> tuple[float, float]:
    fraction = fmod(x, 1.0)
    return fraction, copysign(float(x) - fraction, x)


def remainder(x: float, y: float, /) -> float:
    size, rest = fabs(y), fmod(fabs(x), fabs(y))
    if not isfinite(rest):
        raise ValueError
    if rest == size - rest:
        rest -= 2.0 * fmod(0.5 * (fabs(x) - rest), size)
    elif rest > size - rest:
        rest = -(size - rest)
    return copysign(1.0, x) * rest


def bisect_left(a: Any, x: Any) -> int:
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if a[middle] < x else (low, middle)
    return low


def bisect_right(a: Any, x: Any) -> int:
    low, high = 0, len(a)
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if x < a[middle] else (middle + 1, high)
    return low
