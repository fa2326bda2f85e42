"""The types of values in a native function, and the machine values that each is made of."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from cellengine.compiler.codegen import ir
from cellengine.compiler.codegen.ir import MachineType, Operand
from cellengine.core.schema.quick_dataclass import dataclass


class NotCompilable(Exception):
    """The code is outside the subset, or its types do not fit. The translator adds the place."""

    def __init__(self, cause: str, fix: str = "") -> None:
        super().__init__(cause)
        self.cause, self.fix = cause, fix


@dataclass(frozen=True)
class NumberType:
    """`kind` is numpy's letter: b for bool, i, u or f."""

    kind: str
    bits: int

    def __str__(self) -> str:
        return "bool" if self.kind == "b" else f"{self.kind}{self.bits}"

    @cached_property
    def layout(self) -> tuple[MachineType, ...]:
        return (MachineType("float" if self.kind == "f" else "int", self.bits),)

    @cached_property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype("?" if self.kind == "b" else f"{self.kind}{self.bits // 8}")

    @property
    def bounds(self) -> tuple[int, int]:
        """An integer's lowest and highest value."""
        return (
            (-(1 << self.bits - 1), (1 << self.bits - 1) - 1)
            if self.kind == "i"
            else (0, (1 << self.bits) - 1)
        )


@dataclass(frozen=True)
class RowType:
    """An element of a structured array, which stays where it is: its address, and the array's owner."""

    dtype: np.dtype[Any]
    layout = (ir.POINTER, ir.I64)

    def __str__(self) -> str:
        return f"a row of {self.dtype}"


@dataclass(frozen=True)
class ArrayType:
    """The data's address, its owner (see `frame`), the shape and, unless C-contiguous, strides in bytes."""

    element: NumberType | RowType
    ndim: int
    contiguous: bool

    def __str__(self) -> str:
        element = self.element if isinstance(self.element, NumberType) else self.element.dtype
        return f"a {self.ndim}-D Array[{element}]"

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return (ir.POINTER, *[ir.I64] * (1 + self.ndim * (1 if self.contiguous else 2)))


@dataclass(frozen=True)
class TupleType:
    """Its items, one after another. `record` is the class of a named tuple."""

    items: tuple["NativeType", ...]
    record: Any = None

    def __str__(self) -> str:
        return f"a {self.record.__name__}" if self.record else f"a tuple ({', '.join(map(str, self.items))})"

    @cached_property
    def layout(self) -> tuple[MachineType, ...]:
        return tuple(part for item in self.items for part in item.layout)


@dataclass(frozen=True, eq=False)
class StaticType:
    """A Python object that is known when compiling, such as None, a module or a function."""

    value: Any
    layout = ()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, StaticType):
            return False
        return self.value is other.value or (
            type(self.value) is type(other.value) is str and self.value == other.value
        )

    def __hash__(self) -> int:
        return hash(type(self.value))

    def __str__(self) -> str:
        if self.value is None or isinstance(self.value, str):
            return "None" if self.value is None else "text"
        if isinstance(self.value, int):
            return "a number of more than 64 bits"
        return getattr(self.value, "__name__", None) or f"a {type(self.value).__name__}"


@dataclass(frozen=True)
class MaybeType:
    """A flag, then a value that counts only if it is set. Otherwise this is `missing`: NONE or UNBOUND."""

    inner: "NativeType"
    missing: StaticType

    def __str__(self) -> str:
        return f"{self.inner} or None" if self.missing == NONE else str(self.inner)

    @property
    def layout(self) -> tuple[MachineType, ...]:
        return (ir.I1, *self.inner.layout)


NativeType: TypeAlias = NumberType | RowType | ArrayType | TupleType | StaticType | MaybeType
BOOL, INT, UINT = NumberType("b", 1), NumberType("i", 64), NumberType("u", 64)
SINGLE, FLOAT = NumberType("f", 32), NumberType("f", 64)
NONE, UNBOUND = StaticType(None), StaticType(object())


class Typed(NamedTuple):
    """A value. It has a part for each entry of its type's `layout`."""

    type: NativeType
    parts: tuple[Operand, ...] = ()

    @property
    def operand(self) -> Operand:
        """A number's only part."""
        return self.parts[0]

    def items(self) -> list["Typed"]:
        """A tuple's."""
        assert isinstance(self.type, TupleType)
        return list(split_parts(self.type.items, self.parts))


def split_parts(types: Iterable[NativeType], parts: tuple[Operand, ...]) -> Iterator[Typed]:
    start = 0
    for type in types:
        yield Typed(type, parts[start : (start := start + len(type.layout))])


def tuple_of(items: Iterable[Typed], record: Any = None) -> Typed:
    items = list(items)
    parts = tuple(part for item in items for part in item.parts)
    return Typed(TupleType(tuple(item.type for item in items), record), parts)


def integer(operand: Operand) -> Typed:
    return Typed(INT, (operand,))


def boolean(operand: Operand) -> Typed:
    return Typed(BOOL, (operand,))


def real(operand: Operand) -> Typed:
    return Typed(FLOAT, (operand,))


def literal(type: NumberType, value: float) -> Typed:
    return Typed(type, (ir.constant(type.layout[0], value),))


def known_number(value: Typed) -> Any:
    """The Python number that a value is sure to be, or None."""
    type = value.type
    if isinstance(type, StaticType):
        return type.value if isinstance(type.value, int) else None
    if not isinstance(type, NumberType) or (known := value.operand.constant) is None:
        return None
    return bool(known) if type == BOOL else known % (1 << type.bits) if type.kind == "u" else known


def element_type(dtype: np.dtype[Any]) -> NumberType | RowType:
    """What an array of this dtype holds."""
    if dtype.names and not dtype.hasobject:
        return RowType(dtype)
    if dtype.kind not in "biuf" or not dtype.isnative or (dtype.kind == "f" and dtype.itemsize not in (4, 8)):
        fix = "Use bool, integers, f32 or f64, in this machine's byte order."
        raise NotCompilable(
            f"native code has no numbers of the dtype {dtype.str if dtype.kind in 'iuf' else dtype}", fix
        )
    return BOOL if dtype.kind == "b" else NumberType(dtype.kind, 8 * dtype.itemsize)


def number_type(cls: object) -> NumberType | None:
    """The type that `int`, `float`, `bool` or one of numpy's scalar types stands for."""
    if cls is int or cls is float or cls is bool:
        return INT if cls is int else FLOAT if cls is float else BOOL
    if isinstance(cls, type) and issubclass(cls, np.generic) and cls in np.sctypeDict.values():
        found = element_type(np.dtype(cls))
        return found if isinstance(found, NumberType) else None
    return None


def type_of(value: object) -> NativeType:
    """Of an object that Python passes in."""
    if isinstance(value, np.ndarray):
        if not value.ndim:
            raise NotCompilable("it is an array with no dimensions", "Give its item().")
        return ArrayType(element_type(value.dtype), value.ndim, value.flags.c_contiguous)
    if isinstance(value, np.number | np.bool_):
        return element_type(value.dtype)
    if isinstance(value, int | float):
        return BOOL if isinstance(value, bool) else INT if isinstance(value, int) else FLOAT
    if isinstance(value, tuple):
        return TupleType(tuple(map(type_of, value)), type(value) if hasattr(value, "_fields") else None)
    if value is None:
        return NONE
    fix = "Give numbers, numpy arrays, None, or tuples and named tuples of those."
    raise NotCompilable(
        f"it is a {type(value).__name__}", "Make it a numpy array." if type(value) is list else fix
    )


def unify(a: NativeType, b: NativeType) -> NativeType:
    """The narrowest type that holds the values of both."""
    if a == b:
        return a
    for missing in (UNBOUND, NONE):
        peeled = [
            each.inner if isinstance(each, MaybeType) and each.missing == missing else each for each in (a, b)
        ]
        if missing in peeled:
            return MaybeType(peeled[peeled[0] == missing], missing)
        if peeled != [a, b]:
            return MaybeType(unify(*peeled), missing)
    if isinstance(a, NumberType) and isinstance(b, NumberType):
        return wider(a, b)
    if isinstance(a, ArrayType) and isinstance(b, ArrayType) and (a.element, a.ndim) == (b.element, b.ndim):
        return ArrayType(a.element, a.ndim, False)
    if isinstance(a, TupleType) and isinstance(b, TupleType) and len(a.items) == len(b.items):
        return TupleType(tuple(map(unify, a.items, b.items)), a.record if a.record is b.record else None)
    raise NotCompilable(f"{a} in one case and {b} in another", "Give it one type.")


def wider(a: NumberType, b: NumberType) -> NumberType:
    """A float wins over an integer, and u64 over other integers."""
    if a == b:
        return a
    if "f" in (a.kind, b.kind):
        return SINGLE if SINGLE in (a, b) and min(a.bits, b.bits) <= 16 else FLOAT
    if UINT in (a, b):
        return UINT
    for one, other in ((a, b), (b, a)):
        if one.bounds[0] <= other.bounds[0] and other.bounds[1] <= one.bounds[1]:
            return one
    return INT
