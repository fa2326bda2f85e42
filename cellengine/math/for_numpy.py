"""What a game's systems get in place of those of numpy's functions whose last bits depend on the processor.

Each takes what numpy's takes, and gives a result of the same type and shape. Whatever is not real numbers or
plain arrays of them is passed on to numpy's.
"""

import math
import operator
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import numpy as np

import cellengine.math as ours
from cellengine.compiler.native.registry import STANDS_FOR
from cellengine.math import on_arrays, products
from cellengine.math.from_python import as_operand

_RENAMED = {"power": "pow", "arctan2": "atan2"} | {f"arc{name}": f"a{name}" for name in ours.__all__}
_FLOATS = np.dtype(np.float32), np.dtype(np.float64)
_NUMBERS = frozenset((int, float, np.float32, np.float64, np.int64))
_SINGLE_LIMIT = float(np.finfo(np.float32).max)


class NumpyFunction:
    """Stands for one of numpy's functions, whose attributes it has. `portable` may return NotImplemented."""

    def __init__(self, real: Any, name: str, portable: Callable[..., Any]) -> None:
        self.real, self._portable = real, portable
        self.compiles_as, self.__doc__ = f"numpy.{name}", real.__doc__
        STANDS_FOR[self] = real

    def __call__(self, /, *args: Any, **kwargs: Any) -> Any:
        result = self._portable(*args, **kwargs)
        return self.real(*args, **kwargs) if result is NotImplemented else result

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "real"), name)

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(np.sin, np.ufunc)` holds."""
        return type(self.real)

    def __reduce__(self) -> Any:
        return _named, (self.compiles_as.removeprefix("numpy."),)

    def __repr__(self) -> str:
        return repr(self.real)


def _plain(value: Any) -> Any:
    """A Python number as it is, other real numbers as an array, and None for anything else."""
    if type(value) is not np.ndarray:
        if type(value) in (int, float):
            return value
        value = as_operand(value)
        is_column = isinstance(value, np.ndarray) and type(value).__module__.startswith("cellengine.")
        if not (is_column or type(value) in (np.ndarray, list, tuple, bool) or isinstance(value, np.generic)):
            return None
        value = np.asarray(value)
    return value if value.dtype.kind in "biuf" else None


@cache
def _float_type(real: np.ufunc, *types: Any) -> Any:
    """The result's dtype for numbers of these classes, or None unless it is f32 or f64."""
    if type(None) in types:
        return None
    given = (each if each in (int, float) and real.nin > 1 else np.dtype(each) for each in types)
    found = real.resolve_dtypes((*given, None))[-1]
    return found if found in _FLOATS else None


def _each(real: np.ufunc, name: str, function: Any, /, *args: Any, out: Any = None, **others: Any) -> Any:
    if len(args) == real.nin + 1 and out is None:
        *args, out = args  # type: ignore[assignment]
    if others or len(args) != real.nin:
        return NotImplemented
    if out is None and type(args[0]) in _NUMBERS and type(args[-1]) in _NUMBERS:
        dtype = _float_type(real, *map(type, args))
        try:
            if dtype is not None and abs(result := function(*map(dtype.type, args))) < _SINGLE_LIMIT:
                return dtype.type(result)
        except (ValueError, OverflowError):
            pass
    inputs = list(map(_plain, args))
    types: list[Any] = [each.dtype.type if type(each) is np.ndarray else type(each) for each in inputs]
    dtype = _float_type(real, *types)
    if dtype is None or not (out is None or getattr(out, "dtype", None) in _FLOATS):
        return NotImplemented
    arrays = [np.asarray(each, dtype) for each in inputs]
    if name == "pow" and type(inputs[1]) in (int, float) and inputs[1] == 2 and out is None:
        return np.square(arrays[0])
    if not arrays[-1].ndim and arrays[0].ndim:  # This is quicker than broadcasting.
        arrays[-1] = np.full(arrays[0].shape, arrays[-1])
    result = on_arrays.apply(name, arrays, None)
    if not on_arrays.are_finite(result.ravel()):
        real(*arrays)  # For its warning.
    if out is None:
        return result if result.ndim else result[()]
    out[...] = result
    return out


def _floats(a: Any, b: Any) -> tuple[Any, Any] | None:
    """The values as contiguous arrays of one type of float, if that is the type of their products."""
    a, b = _plain(a), _plain(b)
    if not (type(a) is type(b) is np.ndarray and a.size and b.size and a.ndim and b.ndim):
        return None
    dtype = np.promote_types(a.dtype, b.dtype)
    return (np.ascontiguousarray(a, dtype), np.ascontiguousarray(b, dtype)) if dtype in _FLOATS else None


def _inner(a: Any, b: Any) -> Any:
    """numpy's own infinities and NaN are the same everywhere, and come with its warnings."""
    total = products.inner(a, b)
    fits = abs(total) <= (_SINGLE_LIMIT if a.itemsize == 4 else sys.float_info.max)
    return a.dtype.type(total) if fits else NotImplemented


def _product(*args: Any, **others: Any) -> Any:
    """Of two vectors, or of small matrices."""
    if len(args) != 2 or others or not (arrays := _floats(*args)):
        return NotImplemented
    a, b = arrays
    if a.ndim > 2 or b.ndim > 2 or a.shape[-1] != (length := len(b)):
        return NotImplemented
    if a.ndim == b.ndim == 1:
        return _inner(a, b)
    if not products.is_small(length, a.size * b.size // length**2):
        return NotImplemented
    result, finite = products.matrix_product(a, b)
    if not finite:
        np.matmul(a, b)  # For its warning.
    return result


def _norm(*args: Any, **others: Any) -> Any:
    """With an axis, or another order than the usual one, numpy's is the same everywhere."""
    array = _plain(args[0]) if len(args) == 1 and not others else None
    if type(array) is not np.ndarray or not array.size:
        return NotImplemented
    flat = (array if array.dtype.kind == "f" else array.astype(float)).ravel()
    square = _inner(flat, flat) if flat.dtype in _FLOATS else NotImplemented
    return square if square is NotImplemented else flat.dtype.type(math.sqrt(square))


def _where(*args: Any, **kwargs: Any) -> Any:
    """Single numbers give a number, where numpy gives an array with no dimensions."""
    result = np.where(*args, **kwargs)
    return result[()] if type(result) is np.ndarray and not result.ndim else result


def _argwhere(a: Any) -> Any:
    """numpy's is stored by columns, and the order in memory decides how later sums round."""
    return np.ascontiguousarray(np.argwhere(a))


def _replacements() -> dict[str, NumpyFunction]:
    plain = {"dot": _product, "matmul": _product, "where": _where, "argwhere": _argwhere}
    found = {name: NumpyFunction(getattr(np, name), name, function) for name, function in plain.items()}
    for name in {*_RENAMED, *ours.__all__}.intersection(vars(np)):
        real, own = getattr(np, name), _RENAMED.get(name, name)
        found[name] = NumpyFunction(real, real.__name__, partial(_each, real, own, getattr(ours, own)))
    return found


FUNCTIONS = _replacements()
"""By their names in numpy."""
NORM = NumpyFunction(np.linalg.norm, "linalg.norm", _norm)


def _named(name: str) -> NumpyFunction:
    return FUNCTIONS.get(name, NORM)


def matrix_product(a: Any, b: Any) -> Any:
    """`@`."""
    lists = isinstance(a, list | tuple) and isinstance(b, list | tuple)
    result = NotImplemented if lists else _product(a, b)
    return operator.matmul(a, b) if result is NotImplemented else result


def dot_method(owner: Any) -> Any:
    """`owner.dot`."""
    is_array = type(owner) is np.ndarray or as_operand(owner) is not owner
    return partial(FUNCTIONS["dot"], owner) if is_array else owner.dot
