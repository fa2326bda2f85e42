"""The functions, methods and attributes of arrays and tuples that native code may use."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import Operand, word
from cellengine.compiler.native import arrays, routines
from cellengine.compiler.native.arrays import shape_of, size_of, type_of_array
from cellengine.compiler.native.code import FunctionCode, number_of
from cellengine.compiler.native.conversions import as_int, common_type, strides_of, truth
from cellengine.compiler.native.math_library import count_bits, extreme
from cellengine.compiler.native.types import (
    BOOL,
    FLOAT,
    INT,
    NONE,
    ArrayType,
    NotCompilable,
    NumberType,
    RowType,
    StaticType,
    TupleType,
    Typed,
    boolean,
    element_type,
    integer,
    literal,
    tuple_of,
)


class BuiltInMethod(NamedTuple):
    """A method of arrays or of numbers, as something to call with its receiver first."""

    name: str
    emit: Callable[..., Typed | None]


def _element(dtype: Typed | None, default: NumberType | RowType) -> NumberType | RowType:
    if dtype is None or dtype.type == NONE:
        return default
    if isinstance(dtype.type, StaticType) and isinstance(dtype.type.value, type | str | np.dtype):
        try:
            return element_type(np.dtype(dtype.type.value))
        except TypeError:
            pass
    raise NotCompilable(f"{dtype.type} is used as a dtype", "Give a type such as f32.")


def _lengths(code: FunctionCode, shape: Typed) -> list[Operand]:
    lengths = shape.items() if isinstance(shape.type, TupleType) else [shape]
    return [as_int(code, length, "an array's size") for length in lengths]


def _zeros(code: FunctionCode, shape: Typed, dtype: Typed | None = None) -> Typed:
    return arrays.new_array(code, _element(dtype, FLOAT), _lengths(code, shape), True)


def _empty(code: FunctionCode, shape: Typed, dtype: Typed | None = None) -> Typed:
    """A user's function gets zeros, so that forgetting to fill one gives the same result every time."""
    return arrays.new_array(code, _element(dtype, FLOAT), _lengths(code, shape), code.like_python)


def _full(code: FunctionCode, shape: Typed, fill_value: Typed, dtype: Typed | None = None) -> Typed:
    made = arrays.new_array(code, _element(dtype, number_of(fill_value)), _lengths(code, shape), False)
    arrays.assign(code, made, fill_value)
    return made


def _ones(code: FunctionCode, shape: Typed, dtype: Typed | None = None) -> Typed:
    return _full(code, shape, literal(FLOAT, 1), dtype)


def _like(make: Callable[..., Typed], code: FunctionCode, a: Typed, dtype: Typed | None = None) -> Typed:
    return make(code, _shape(code, a), dtype=dtype or _dtype(code, a))


def _full_like(code: FunctionCode, a: Typed, fill_value: Typed, dtype: Typed | None = None) -> Typed:
    return _like(partial(_full, fill_value=fill_value), code, a, dtype)


def _array(code: FunctionCode, values: Typed, dtype: Typed | None = None) -> Typed:
    if isinstance(values.type, ArrayType):
        return arrays.copy(code, values, _element(dtype, values.type.element))
    types = [number_of(leaf) for leaf in arrays.leaves(values)[1]]
    found = common_type("an element", types or [FLOAT])
    assert isinstance(found, NumberType)
    return arrays.from_tuple(code, values, _element(dtype, found))


def _arange(code: FunctionCode, stop: Typed, *, dtype: Typed | None = None) -> Typed:
    count, type = (
        code.intrinsic("smax", as_int(code, stop, "the end of arange()"), word(0)),
        _element(dtype, INT),
    )
    made = arrays.new_array(code, type, [count], False)
    code.repeat(count, lambda at: arrays.store(code, type, arrays.address_of(code, made, [at]), integer(at)))
    return made


def _contiguous(array: Typed, use: str) -> ArrayType:
    if not (type := type_of_array(array)).contiguous:
        raise NotCompilable(f"{use}() is used on an array that is not contiguous", "Use it on a copy().")
    return type


def _ravel(code: FunctionCode, a: Typed) -> Typed:
    if type_of_array(a).ndim == 1:
        return a
    return Typed(ArrayType(_contiguous(a, "ravel").element, 1, True), (*a.parts[:2], size_of(code, a)))


def _flat(code: FunctionCode, a: Typed) -> Typed:
    """All the elements, to be read."""
    type = type_of_array(a)
    return _ravel(code, a if type.contiguous or type.ndim == 1 else arrays.copy(code, a))


def _reshape(code: FunctionCode, a: Typed, first: Typed, *others: Typed) -> Typed:
    shape, size = _lengths(code, tuple_of([first, *others]) if others else first), size_of(code, a)
    free = next((axis for axis, length in enumerate(shape) if length.constant == -1), None)
    if not shape or (len(shape) == 1 and free == 0):
        return _ravel(code, a)
    element, product, fits = _contiguous(a, "reshape").element, word(1), ir.TRUE
    for length in (length for axis, length in enumerate(shape) if axis != free):
        product, overflowed = code.overflowing("mul", product, length)
        fits = code.both(
            fits, code.invert(overflowed), code.compare(">=", length, word(0 if free is None else 1))
        )
    if free is not None:
        shape[free] = code.divide(size, code.select(fits, product, word(1)))
        product = code.multiply(product, shape[free])
    fits = code.both(fits, code.compare("==", product, size))
    code.require(fits, ValueError, "an array of size ", integer(size), " cannot take this shape")
    return Typed(ArrayType(element, len(shape), True), (*a.parts[:2], *shape))


def _view(code: FunctionCode, a: Typed, dtype: Typed) -> Typed:
    """The same bits as another type of the same size, for an array or a number."""
    old = a.type.element if isinstance(a.type, ArrayType) else number_of(a)
    new = _element(dtype, old)
    if new.dtype.itemsize != old.dtype.itemsize or (isinstance(a.type, NumberType) and BOOL in (old, new)):
        raise NotCompilable(f"{old} cannot be viewed as {new}", "Choose a type of the same size.")
    if isinstance(a.type, ArrayType):
        return Typed(ArrayType(new, a.type.ndim, a.type.contiguous), a.parts)
    if not isinstance(new, NumberType):
        raise NotCompilable(f"a number cannot be viewed as {new}")
    return Typed(new, (code.reinterpret(a.operand, new.layout[0]),))


def _one_axis(a: Typed, use: str) -> Typed:
    if type_of_array(a).ndim != 1:
        raise NotCompilable(f"{use}() is used on {a.type}", "Use it on a row, or on its ravel().")
    return a


def _argsort(
    code: FunctionCode, a: Typed, *, kind: Typed | None = None, stable: Typed | None = None
) -> Typed:
    """Every kind is stable here."""
    return code.invoke(routines.argsort, _one_axis(a, "argsort"))


def _sorted(code: FunctionCode, a: Typed, *, kind: Typed | None = None, stable: Typed | None = None) -> Typed:
    return code.invoke(routines.in_order, _one_axis(a, "sort"))


def _place_of_extreme(highest: bool, code: FunctionCode, a: Typed) -> Typed:
    return code.invoke(routines.place_of_extreme, _flat(code, a), literal(BOOL, highest))


def _numpy_extreme(highest: bool, code: FunctionCode, a: Typed) -> Typed:
    return arrays.item(code, a := _flat(code, a), _place_of_extreme(highest, code, a).operand)


def _builtin_extreme(test: str, code: FunctionCode, first: Typed, *others: Typed) -> Typed:
    if others:
        return extreme(test, code, first, *others)
    if isinstance((first := code.present(first)).type, TupleType) and first.items():
        return extreme(test, code, *first.items())
    return code.invoke(routines.least if test == "<" else routines.greatest, _one_axis(first, "min() or max"))


def _sum(code: FunctionCode, values: Typed, start: Typed | None = None) -> Typed:
    return code.invoke(routines.total, values, start or literal(INT, 0))


def _any(code: FunctionCode, values: Typed) -> Typed:
    return code.invoke(routines.has, values, literal(BOOL, True))


def _all(code: FunctionCode, values: Typed) -> Typed:
    return boolean(code.invert(code.invoke(routines.has, values, literal(BOOL, False)).operand))


def _length(code: FunctionCode, value: Typed) -> Typed:
    if isinstance((value := code.present(value)).type, TupleType):
        return literal(INT, len(value.items()))
    return integer(shape_of(value)[0])


def _shape(code: FunctionCode, a: Typed) -> Typed:
    return tuple_of(map(integer, shape_of(a)))


def _dtype(code: FunctionCode, a: Typed) -> Typed:
    return Typed(StaticType(type_of_array(a).element.dtype))


def _transposed(code: FunctionCode, a: Typed) -> Typed:
    type = type_of_array(a)
    parts = *a.parts[:2], *shape_of(a)[::-1], *strides_of(code, a)[::-1]
    return Typed(ArrayType(type.element, type.ndim, False), parts) if type.ndim > 1 else a


ATTRIBUTES: dict[str, Callable[[FunctionCode, Typed], Typed]] = {
    "T": _transposed,
    "dtype": _dtype,
    "itemsize": lambda code, a: literal(INT, type_of_array(a).element.dtype.itemsize),
    "ndim": lambda code, a: literal(INT, type_of_array(a).ndim),
    "shape": _shape,
    "size": lambda code, a: integer(size_of(code, a)),
}
METHODS: dict[str, Callable[..., Typed | None]] = {
    "all": lambda code, a: _all(code, _flat(code, a)),
    "any": lambda code, a: _any(code, _flat(code, a)),
    "argmax": partial(_place_of_extreme, True),
    "argmin": partial(_place_of_extreme, False),
    "argsort": _argsort,
    "astype": lambda code, a, dtype: _array(code, a, dtype),
    "copy": lambda code, a: arrays.copy(code, a),
    "fill": lambda code, a, value: arrays.assign(code, a, value),
    "max": partial(_numpy_extreme, True),
    "min": partial(_numpy_extreme, False),
    "nonzero": lambda code, a: code.invoke(routines.nonzero, _one_axis(a, "nonzero")),
    "ravel": _ravel,
    "reshape": _reshape,
    "sort": lambda code, a, **options: arrays.assign(code, a, _sorted(code, a, **options)),
    "sum": lambda code, a: _sum(code, _flat(code, a)),
    "view": _view,
}
NUMBER_METHODS: dict[str, Callable[..., Typed | None]] = {
    "bit_count": partial(count_bits, "bit_count"),
    "bit_length": partial(count_bits, "bit_length"),
    "view": _view,
}
_ALSO_IN_NUMPY = (
    "all",
    "any",
    "argmax",
    "argmin",
    "argsort",
    "copy",
    "max",
    "min",
    "nonzero",
    "ravel",
    "sum",
)
FUNCTIONS: dict[Any, Callable[..., Typed | None]] = {
    **{getattr(np, name): METHODS[name] for name in _ALSO_IN_NUMPY},
    all: _all,
    any: _any,
    bool: lambda code, x: boolean(truth(code, x)),
    len: _length,
    max: partial(_builtin_extreme, ">"),
    min: partial(_builtin_extreme, "<"),
    sum: _sum,
    np.arange: _arange,
    np.array: _array,
    np.empty: _empty,
    np.empty_like: partial(_like, _empty),
    np.full: _full,
    np.full_like: _full_like,
    np.ones: _ones,
    np.ones_like: partial(_like, _ones),
    np.sort: _sorted,
    np.zeros: _zeros,
    np.zeros_like: partial(_like, _zeros),
}
"""Each takes the `FunctionCode`, then the call's arguments."""
