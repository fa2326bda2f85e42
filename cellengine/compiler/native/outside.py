"""Turns the Python objects that a native function reads into its values."""

from typing import Any

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import word
from cellengine.compiler.native.code import FunctionCode
from cellengine.compiler.native.frame import LINKS, READ_ONLY
from cellengine.compiler.native.hints import is_record, refuse_special_methods
from cellengine.compiler.native.operators import python_number, settled
from cellengine.compiler.native.types import (
    ArrayType,
    NumberType,
    StaticType,
    Typed,
    literal,
    tuple_of,
    type_of,
)


def lift(code: FunctionCode, value: Any) -> Typed:
    """Numbers become constants, and tuples and lists become tuples. What has no other type stays static."""
    reads = code.facts.reads
    if isinstance(value, np.number | np.bool_):
        found = type_of(value)
        assert isinstance(found, NumberType)
        return literal(found, value.item())
    if isinstance(value, int | float):
        return python_number(value)
    if isinstance(value, tuple | list):
        items = (
            item if isinstance(item, int | float) else reads.read("item", value, index)
            for index, item in enumerate(value)
        )
        record = reads.read("class", value) if is_record(type(value)) else None
        if record:
            refuse_special_methods(record)
        return tuple_of((settled(lift(code, item)) for item in items), record)
    if isinstance(value, np.ndarray):
        return _array(code, value)
    return Typed(StaticType(value))


def _array(code: FunctionCode, array: np.ndarray[Any, Any]) -> Typed:
    """A user's function shares a global array with Python. In a kernel it is a constant table."""
    type, links, shape = type_of(array), code.facts.links, tuple(map(word, array.shape))
    assert isinstance(type, ArrayType)
    if not code.like_python or code.facts.reads.number_of(array) is None:
        data = ir.ConstantData(code.facts.reads.read("contents", array))
        return Typed(ArrayType(type.element, type.ndim, True), (data, word(READ_ONLY), *shape))
    number = next((number for number, each in enumerate(links) if each is array), len(links))
    links[number : number + 1] = [array]
    with code.at(code.entry):
        link = code.offset(code.load(ir.POINTER, code.frame_word(LINKS)), word(number), 16)
        parts = code.load(ir.POINTER, link), code.load(ir.I64, code.offset(link, word(8)))
    return Typed(type, (*parts, *shape, *(() if type.contiguous else map(word, array.strides))))
