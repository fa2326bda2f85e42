"""Makes a question about one place serve numbers, arrays and compiled systems alike."""

import typing
from collections.abc import Callable
from typing import Annotated, Any

import numpy as np

from cellengine.compiler.native import arrays, conversions
from cellengine.compiler.native.annotations import Array
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.declared import f64_1d
from cellengine.compiler.native.function import kernel
from cellengine.compiler.native.registry import Intrinsic
from cellengine.compiler.native.types import TupleType, Typed, tuple_of
from cellengine.draw.arguments import shaped, stack

_NUMBERS = frozenset([float, int, bool, np.float64, np.float32, np.int64, np.int32])


def are_numbers(*values: Any) -> bool:
    """Whether each is one number of a usual type, which needs no arrays."""
    return _NUMBERS.issuperset(map(type, values))


class Question:
    """Decorates a kernel that takes a record and then floats, and returns a number or a tuple of numbers.

    Call the result with the record, and with numbers or with arrays that broadcast. `one` is the kernel.
    """

    def __init__(self, function: Callable[..., Any], *, thorough: bool = False) -> None:
        record, *parameters, result = typing.get_type_hints(function, include_extras=True).values()
        self._several = bool(typing.get_args(result))
        self._dtypes = typing.get_args(result) or (result,)
        self.one = one = kernel(thorough=thorough)(function)

        def for_each(record: Any, rows: Any, answers: Any) -> None:
            for i in range(len(rows[0])):
                _set_items(answers, i, one(record, *_items(rows, i)))

        answers: Any = tuple(Annotated[Array, dtype, 1] for dtype in self._dtypes)
        for_each.__module__ = function.__module__
        for_each.__annotations__ |= {
            "record": record,
            "rows": tuple.__class_getitem__((f64_1d,) * len(parameters)),
            "answers": tuple.__class_getitem__(answers),
            "question": function,  # Keeps the questions apart in the cache of machine code.
        }
        self._for_each = kernel(thorough=thorough)(for_each)

    def __call__(self, record: Any, *values: Any) -> Any:
        if _NUMBERS.issuperset(map(type, values)):
            return self.one(record, *map(float, values))
        rows, shape = stack(*values)
        answers = tuple([np.empty(rows.shape[1], dtype) for dtype in self._dtypes])
        self._for_each(record, tuple(rows), answers)
        results = tuple([shaped(each, shape) for each in answers])
        return results if self._several else results[0]


@Intrinsic
def _items(code: FunctionCode, rows: Typed, index: Typed) -> Typed:
    return tuple_of(arrays.item(code, row, index.operand) for row in rows.items())


@Intrinsic
def _set_items(code: FunctionCode, rows: Typed, index: Typed, values: Typed) -> None:
    items = values.items() if isinstance(values.type, TupleType) else [values]
    for row, value in zip(rows.items(), items, strict=True):
        element = arrays.type_of_array(row).element
        place = arrays.address_of(code, row, [index.operand])
        arrays.store(code, element, place, conversions.convert(code, value, element))
