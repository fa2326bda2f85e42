"""What a game's systems get in place of those of numpy's functions whose last bits depend on the processor.

Each takes what numpy's takes, and gives a result of the same type and shape. Whatever is not real numbers or
plain arrays of them is passed on to numpy's.
"""

import math
import operator
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np

import cellengine.math as ours
from cellengine.compiler.native.registry import STANDS_FOR
from cellengine.math.from_python import as_operand, power

_RENAMED = {"power": "pow", "arctan2": "atan2"} | {f"arc{name}": f"a{name}" for name in ours.__all__}
_FLOATS = np.dtype(np.float32), np.dtype(np.float64)
_SHORT_AXIS = 64
"""No array that compiled code multiplies has a longer one."""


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

    def __reduce__(self) -> Any:
        return _named, (self.compiles_as.removeprefix("numpy."),)

    def __repr__(self) -> str:
        return repr(self.real)


def _plain(value: Any) -> Any:
    """A Python number as it is, other real numbers as an array, and None for anything else."""
    if type(value) in (int, float):
        return value
    value = as_operand(value)
    is_column = isinstance(value, np.ndarray) and type(value).__module__.startswith("cellengine.")
    if not (is_column or type(value) in (np.ndarray, list, tuple, bool) or isinstance(value, np.generic)):
        return None
    return array if (array := np.asarray(value)).dtype.kind in "biuf" else None


def _each(real: np.ufunc, function: Any, /, *args: Any, out: Any = None, **others: Any) -> Any:
    if out is None and not others and len(args) == real.nin and function is not power:
        with suppress(ValueError, OverflowError):
            if all(type(each) is float or type(each) is np.float64 for each in args):
                return np.float64(function(*args))
    if len(args) == real.nin + 1 and out is None:
        *args, out = args  # type: ignore[assignment]
    inputs = list(map(_plain, args))
    if others or len(args) != real.nin or any(each is None for each in inputs):
        return NotImplemented
    types = [
        type(each) if type(each) in (int, float) and real.nin > 1 else np.result_type(each) for each in inputs
    ]
    dtype = real.resolve_dtypes((*types, None))[-1] if np.dtype(object) not in types else None
    if dtype not in _FLOATS or not (out is None or getattr(out, "dtype", None) in _FLOATS):
        return NotImplemented
    arrays = [np.asarray(each, dtype) for each in inputs]
    if function is power:
        result = power(arrays[0], inputs[1] if type(inputs[1]) in (int, float) else arrays[1])
    else:
        result = function(*map(np.atleast_1d, arrays))
        result = result if any(array.ndim for array in arrays) else result[0]
    if not np.isfinite(result).all():
        real(*arrays)  # For its warning.
    if out is None:
        return result
    out[...] = result
    return out


def _floats(*values: Any) -> list[Any] | None:
    """The values as arrays of one type of float, if that is the type of their products."""
    arrays = list(map(_plain, values))
    if not all(isinstance(each, np.ndarray) and each.size and each.ndim for each in arrays):
        return None
    dtype = np.result_type(*arrays)
    return [np.ascontiguousarray(each, dtype) for each in arrays] if dtype in _FLOATS else None


def _product(*args: Any, **others: Any) -> Any:
    """Of two vectors, or of matrices that meet along a short axis. No step is fused or reordered."""
    arrays = _floats(*args) if len(args) == 2 and not others else None
    if not arrays:
        return NotImplemented
    a, b = arrays
    if max(a.ndim, b.ndim) > 2 or a.shape[-1] != len(b):
        return NotImplemented
    if a.ndim == b.ndim == 1:
        return np.add.reduce(a * b)
    if len(b) > _SHORT_AXIS:
        return NotImplemented
    total = np.multiply.outer(a[..., 0], b[0])
    for step in range(1, len(b)):
        total += np.multiply.outer(a[..., step], b[step])
    return total


def _norm(*args: Any, **others: Any) -> Any:
    """With an axis, or another order than the usual one, numpy's is the same everywhere."""
    arrays = _floats(*args) if len(args) == 1 and not others else None
    if not arrays:
        return NotImplemented
    flat = arrays[0].ravel()
    return flat.dtype.type(math.sqrt(np.add.reduce(flat * flat)))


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
        function = power if own == "pow" else getattr(ours, own)
        found[name] = NumpyFunction(real, real.__name__, partial(_each, real, function))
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
