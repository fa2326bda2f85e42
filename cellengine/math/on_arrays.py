"""The maths functions on arrays. Each works in 64 bits, in a loop that reads and writes f32s or f64s."""

import math
from collections.abc import Callable, Sequence
from functools import cache, reduce
from typing import Any

import numpy as np

from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.definition import Checks
from cellengine.compiler.native.function import NativeFunction, kernel
from cellengine.compiler.native.maths import ORDINARY, exponentials, trigonometry

_COUNTS = {"atan2": (2,), "log": (1, 2), "pow": (2,)}


def _unchecked(function: Callable[..., Any]) -> Callable[..., Any]:
    """A kernel that is vectorised under the tests too."""
    return NativeFunction(function, Checks.NONE)


@kernel
def length(parts: Array) -> Any:
    return exponentials.norm(parts)


def _are_finite(numbers: Array) -> bool:
    others = 0
    for number in numbers:
        others += not abs(number) < math.inf
    return others == 0


are_finite = _unchecked(_are_finite)


@cache
def _loop(name: str, count: int) -> Callable[..., Any]:
    function = getattr(math, name)

    def of_one(out: Array, x: Array) -> None:
        for index in range(len(out)):
            out[index] = function(float(x[index]))

    def of_two(out: Array, x: Array, y: Array) -> None:
        for index in range(len(out)):
            out[index] = function(float(x[index]), float(y[index]))

    def of_three(out: Array, x: Array, y: Array, z: Array) -> None:
        for index in range(len(out)):
            out[index] = function(x[index], y[index], z[index])

    def of_many(out: Array, rows: Array) -> None:
        for index in range(len(out)):
            out[index] = exponentials.norm(rows[index])

    loops: dict[int, Callable[..., None]] = {1: of_one, 2: of_two, 3: of_three}
    return _unchecked(loops.get(count, of_many))


@cache
def _angle_loop(name: str) -> Callable[..., Any]:
    function = getattr(math, name)

    def of_ordinary_angles(out: Array, x: Array) -> int:
        """Returns how many are not ordinary, and so have no result yet."""
        others = 0
        for index in range(len(out)):
            out[index] = trigonometry.of_ordinary_angle(function, float(x[index]))
            others += not abs(x[index]) < ORDINARY
        return others

    return _unchecked(of_ordinary_angles)


def _results(name: str, inputs: list[Any]) -> Any:
    results = np.empty_like(inputs[0])
    if name in ("sin", "cos", "tan"):
        if _angle_loop(name)(results, *inputs):
            others = ~(np.abs(inputs[0]) < ORDINARY)
            _loop(name, 1)(redone := results[others], inputs[0][others])
            results[others] = redone
    elif name == "log" and len(inputs) == 2:
        with np.errstate(all="ignore"):
            return reduce(np.divide, (_results(name, [each]) for each in inputs))
    else:
        _loop(name, min(len(inputs), 4))(results, *(inputs if len(inputs) < 4 else [np.stack(inputs, 1)]))
    return results


def _alike(arguments: Sequence[Any]) -> bool:
    """Whether they are arrays of one shape and one type of float."""
    first = arguments[0]
    for each in arguments:
        if not isinstance(each, np.ndarray) or each.shape != first.shape or each.dtype != first.dtype:
            return False
    return first.dtype.char in "fd"


def _broadcast(name: str, arguments: Sequence[Any], out: Any) -> tuple[Sequence[Any], bool]:
    """Arrays of the result's shape, and whether the result is rounded to f32."""
    arrays = [np.asarray(float(each) if type(each) is int else each) for each in arguments]
    for array in arrays:
        if array.dtype.kind not in "biuf":
            raise TypeError(f"{name}() takes real numbers, not an array of {array.dtype}")
    if out is not None and not (isinstance(out, np.ndarray) and out.dtype.kind == "f"):
        raise TypeError(f"out= of {name}() must be an array of floats")
    # As in numpy, one of Python's numbers takes the type of the arrays beside it.
    typed = [
        array.dtype for array, each in zip(arrays, arguments, strict=True) if type(each) not in (int, float)
    ]
    single = np.float32 in typed and np.result_type(*typed) == np.float32
    shape = np.broadcast(*arrays).shape if out is None else out.shape
    return [array if array.shape == shape else np.broadcast_to(array, shape) for array in arrays], single


def apply(name: str, arguments: Sequence[Any], out: Any) -> Any:
    """A function of `math`, with numpy's broadcasting, and IEEE 754's results in place of exceptions."""
    counts = _COUNTS.get(name, (1,))
    if not arguments or (name != "hypot" and len(arguments) not in counts):
        wanted = "at least 1" if name == "hypot" else " or ".join(map(str, counts))
        raise TypeError(f"{name}() takes {wanted} before out=, but {len(arguments)} arguments were given")
    if out is None and _alike(arguments):
        single = arguments[0].dtype.char == "f"
    else:
        arguments, single = _broadcast(name, arguments, out)
    narrow = single and len(arguments) <= (1 if name == "log" else 2)
    narrow = narrow and arguments[0].dtype == arguments[-1].dtype == np.float32
    inputs = [np.ascontiguousarray(each, np.float32 if narrow else np.float64).ravel() for each in arguments]
    results = _results(name, inputs).reshape(arguments[0].shape)
    if single and not narrow:
        with np.errstate(over="ignore"):
            results = results.astype(np.float32)
    if out is None:
        return results
    out[...] = results
    return out
