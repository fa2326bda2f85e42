"""Everything that a loop takes from Python: globals, attributes and the functions that it calls.

Each is read again before every run. A number or an array is passed in; anything else is checked to be as it
was, and if it is not, the loop is not used. So nothing that changes is ever frozen into native code.
"""

import inspect
import operator
import re
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from enum import Enum, EnumType
from functools import partial
from types import (
    BuiltinFunctionType,
    FunctionType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    SimpleNamespace,
)
from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import (
    F64,
    word,
)
from cellengine.compiler.native.frame import READ_ONLY
from cellengine.compiler.native.reads import OutsideReads
from cellengine.compiler.native.types import ArrayType, NotCompilable, type_of
from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.body import Body
from cellengine.compiler.systems.errors import Missing, Unsupported
from cellengine.compiler.systems.kinds import Method, Outside, Value
from cellengine.compiler.systems.layout import PartOf
from cellengine.core.schema.color import Color
from cellengine.core.store.buffers import address
from cellengine.core.store.held_arrays import is_field_array
from cellengine.core.store.query import Query, terms_of
from cellengine.core.store.row import Row, table_of
from cellengine.core.store.sorted_set import SortedFrozenSet, SortedSet
from cellengine.core.store.store import Store

SELF = Outside("self", "self", lambda system: system)
MAX_PASSED = 16
"""A container with more leaves than this becomes a table in the code, and is checked as a whole."""
MAX_TABLE = 1024

_PLAIN_LOOKUP: list[object] = [kind.__getattribute__ for kind in (object, type, ModuleType, SimpleNamespace)]
_OPERATOR = re.compile(
    r"__([ri]?(add|sub|mul|truediv|floordiv|(div)?mod|pow|and|x?or|[lr]shift)|eq|ne|[lg][te]|neg|pos|abs"
    r"|invert|bool|index|int|float|round|floor|ceil|trunc|len|contains|iter|reversed|hash|getitem|getattr.*)__"
)
_PLAIN_FORMS: dict[type, type] = {SortedSet: set, SortedFrozenSet: frozenset}
_CONTAINERS = (tuple, list, dict, set, frozenset, SortedSet, SortedFrozenSet)


@dataclass(frozen=True)
class LoopInput:
    """`passed` is the type of a value that goes into the block. A `mutable` one is checked on every run."""

    source: Outside
    accepts: Callable[[Any, Store], bool]
    passed: type | None = None
    mutable: bool = False


class Inputs:
    """Collects a system's inputs in `found`, as its code is translated."""

    def __init__(self, system: object) -> None:
        self._system = system
        self.found: dict[Hashable, LoopInput] = {}

    def peek(self, source: Outside) -> Any:
        """The present value."""
        try:
            return source.read(self._system)
        except (AttributeError, LookupError, ValueError):
            raise Missing(f"{source.label} does not exist yet") from None

    def expect(self, source: Outside, accepts: Callable[[Any], bool], **options: Any) -> None:
        self.found.setdefault(source.key, LoopInput(source, lambda value, store: accepts(value), **options))

    def expect_same(self, source: Outside) -> None:
        """Require the very object that is there now. `lift` already does so for built-ins and classes."""
        value = self.peek(source)
        if not isinstance(value, BuiltinFunctionType | type):
            self.expect(Outside((source.key, "same"), source.label, source.read), lambda v: v is value)

    def guard(self, reads: OutsideReads) -> None:
        """Require that the globals which native functions were compiled with stay as they are."""
        for holder, key, value, equal_will_do in reads.guards():
            read = partial(operator.getitem if type(holder) is dict else getattr, holder, key)
            source = Outside(("native", id(holder), key), str(key), lambda _, read=read: read())  # type: ignore[misc]
            self.expect(source, partial(_is_unchanged, value, equal_will_do), mutable=equal_will_do)

    def bind(
        self, body: Body, source: Outside, arguments: list[Value], keywords: dict[str, Value]
    ) -> dict[str, Value]:
        """A Python function's parameters, in order, with the values that a call gives them."""
        code = self.peek(source).__code__
        names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
        given = dict(zip(names, arguments, strict=False))
        if len(arguments) > code.co_argcount or any(
            name in given or name not in names[code.co_posonlyargcount :] for name in keywords
        ):
            raise Unsupported(f"{source.label}() does not take these arguments")
        given |= keywords

        def default(name: str) -> Value:
            label = f"a value for {name} in {source.label}()"
            return self.lift(
                body,
                source.part(
                    ("default", name), label, partial(_default, name, names.index(name) - code.co_argcount)
                ),
            )

        return {name: given.get(name) or default(name) for name in names}

    def lift(self, body: Body, source: Outside) -> Value:
        """The compiled form of a Python value, recording what that assumes."""
        value = self.peek(source)
        kind = type(value)
        if kind in (bool, int, float):
            kinds.constant(value)
            self.expect(
                source, lambda v: type(v) is kind and (kind is float or v.bit_length() < 64), passed=kind
            )
            if kind is float:
                return kinds.real(body.given(source, F64))
            number = body.given(source)
            return kinds.integer(number) if kind is int else kinds.boolean(body.nonzero(number))
        if value is None or kind is str:
            self.expect(source, lambda v: type(v) is kind and v == value)
            return kinds.constant(value)
        if (plain := _plain_member(value)) is not value:
            self.expect(source, lambda v: v is value)
            return kinds.constant(plain)
        if isinstance(value, np.generic):
            raise Unsupported(
                f"{source.label} is a numpy {kind.__name__}, where float() or int() of it would compile"
            )
        if kind is Query and not terms_of(value).changed:
            self.expect(
                source, lambda v: type(v) is Query and not terms_of(v).changed, passed=Query, mutable=True
            )
            return _passed_in_parts(body, source, kinds.IDS)
        if array := _array_type(value):
            self.expect(source, lambda v: _array_type(v) == array, passed=np.ndarray, mutable=True)
            return _passed_in_parts(body, source, kinds.NumpyArray(array))
        if _is_container(value):
            return self._container(body, source, value)
        if isinstance(value, Row) and table_of(value).cell.kind == "resource":
            name = table_of(value).cell.name
            self.found[source.key] = LoopInput(source, lambda v, store: type(v) is store.resources[name].row)
            return Value(kinds.CellRef(name, own=True), (word(0),))
        if kind is MethodType:
            function = source.part("function", source.label, operator.attrgetter("__func__"))
            self.lift(body, function)
            receiver = SELF
            if value.__self__ is self._system:
                owner = Outside((source.key, "mine"), source.label, lambda s: source.read(s).__self__ is s)
                self.expect(owner, bool)
            else:
                receiver = source.part("receiver", source.label, operator.attrgetter("__self__"))
                if self.lift(body, receiver).kind != receiver:
                    raise Unsupported(f"{source.label} cannot be compiled")
            return Value(Method(function, receiver))
        if kind is FunctionType:
            code, names = value.__code__, value.__globals__
            self.expect(
                source,
                lambda v: type(v) is kind and v.__code__ is code and v.__globals__ is names,
                mutable=True,
            )
        elif isinstance(value, ModuleType | BuiltinFunctionType | type):
            self.expect(source, lambda v: v is value)
        else:
            self.expect(source, lambda v: type(v) is kind)
        return Value(source)

    def _container(self, body: Body, source: Outside, value: Any) -> Value:
        form, leaves = type(value), _count_leaves(value)
        if leaves > MAX_TABLE:
            raise Unsupported(f"{source.label} has more than {MAX_TABLE} items, or contains itself")
        if leaves > MAX_PASSED or issubclass(form, set | frozenset):
            table, text = _table(value), repr(value)
            self.expect(
                source, lambda v: type(v) is form and repr(v) == text, mutable=not _is_hashable(value)
            )
            return table
        steps = _steps(value)
        self.expect(
            source, lambda v: type(v) is form and _steps(v) == steps, mutable=not isinstance(value, tuple)
        )
        parts = (
            source.part(("item", step), f"{source.label}[{step!r}]", operator.itemgetter(step))
            for step in steps
        )
        return kinds.group(form, [self.lift(body, part) for part in parts], _keys(value))

    def static_attribute(self, source: Outside, name: str) -> Any:
        """What defines an attribute, found without running any of the game's code."""
        owner = self.peek(source)
        if isinstance(owner, EnumType) and name in owner.__members__:
            return None
        if type(owner).__getattribute__ not in _PLAIN_LOOKUP:
            raise Unsupported(f"{source.label} is a {type(owner).__name__}, which cannot be compiled")
        try:
            found = inspect.getattr_static(owner, name)
        except AttributeError:
            raise Missing(f"{source.label}.{name} does not exist yet") from None
        harmless = (FunctionType, staticmethod, classmethod, MemberDescriptorType)
        if type(found) is property and not isinstance(owner, type):
            return found
        if hasattr(type(found), "__get__") and not isinstance(found, harmless):
            raise Unsupported(f"{source.label}.{name} cannot be compiled")
        return found


def attribute_of(source: Outside, name: str) -> Outside:
    get = operator.attrgetter(name)
    label = f"{source.label}.{name}"
    return Outside((SELF.key, name), label, get) if source == SELF else source.part(name, label, get)


def _default(name: str, from_end: int, function: Any) -> Any:
    """Defaults come from the function object, where they were evaluated."""
    return (function.__defaults__ or ())[from_end] if from_end < 0 else (function.__kwdefaults__ or {})[name]


def _is_unchanged(before: Any, equal_will_do: bool, now: Any) -> bool:
    return now is before or (equal_will_do and type(now) is type(before) and bool(now == before))


def _passed_in_parts(body: Body, source: Outside, kind: kinds.Kind) -> Value:
    return Value(
        kind, tuple(body.given(PartOf(source, number), type) for number, type in enumerate(kind.layout))
    )


def _array_type(value: Any) -> ArrayType | None:
    """None for all but a plain array that native code can use. A field's array would miss staged writes."""
    if type(value) is not np.ndarray or is_field_array(value):
        return None
    try:
        found = type_of(value)
    except NotCompilable:
        return None
    assert isinstance(found, ArrayType)
    return found


def array_words(array: np.ndarray[Any, Any]) -> tuple[int, ...]:
    """The parts of a `NumpyArray`."""
    strides = () if array.flags.c_contiguous else array.strides
    return address(array), 0 if array.flags.writeable else READ_ONLY, *array.shape, *strides


def is_plain_record(kind: object) -> bool:
    """Whether it is a named tuple's class that does not redefine what a tuple does."""
    named = isinstance(kind, type) and kind.__bases__ == (tuple,) and hasattr(kind, "_fields")
    return kind is Color or (named and not _redefines(kind, tuple))  # type: ignore[arg-type]


def _is_container(value: Any) -> bool:
    return type(value) in _CONTAINERS or is_plain_record(type(value))


def _redefines(kind: type, base: type) -> bool:
    """Whether an operator or built-in function may treat a subclass unlike its base."""
    operators = {name for parent in kind.__mro__ for name in vars(parent) if _OPERATOR.fullmatch(name)}
    return any(getattr(kind, name) is not getattr(base, name, None) for name in operators)


def _plain_member(value: Any) -> Any:
    """An IntEnum's or a StrEnum's member as the int or text that it acts as. Anything else as it is."""
    for base in (int, str) if isinstance(value, Enum) else ():
        if issubclass(type(value), base) and not _redefines(type(value), base):
            return value.value
    return value


def _children(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)  # In an order that is the same in every process, for the cache's sake.
    return list(value.values() if isinstance(value, dict) else value)


def _count_leaves(value: Any, depth: int = 0) -> int:
    if not _is_container(value):
        return 1
    count = 0 if depth < 8 and len(value) <= MAX_TABLE else MAX_TABLE + 1
    for child in () if count else _children(value):
        count += _count_leaves(child, depth + 1)
        if count > MAX_TABLE:
            break
    return count


def _is_hashable(value: Any) -> bool:
    return type(value) not in (list, dict, set, SortedSet) and (
        not _is_container(value) or all(map(_is_hashable, value))
    )


def _steps(value: Any) -> tuple[Any, ...] | range:
    return tuple(value) if isinstance(value, dict) else range(len(value))


def _keys(value: Any) -> tuple[Any, ...]:
    keys = tuple(value) if isinstance(value, dict) else ()
    if any(type(key) not in (str, int) for key in keys):
        raise Unsupported("a dict's keys must be text or ints to be compiled")
    return keys


def _table(value: Any) -> Value:
    if not _is_container(value):
        return kinds.constant(_plain_member(value))
    return kinds.group(
        _PLAIN_FORMS.get(type(value), type(value)), list(map(_table, _children(value))), _keys(value)
    )
