"""Which of Python's containers are small and plain enough to be copied into a loop, and their copies."""

import re
from collections import Counter, defaultdict
from enum import Enum, Flag
from typing import Any

from cellengine.compiler.systems import kinds
from cellengine.compiler.systems.kinds import Value
from cellengine.compiler.systems.lazy_kinds import Copied
from cellengine.core.schema.color import Color
from cellengine.core.store.sorted_set import SortedFrozenSet, SortedSet

MAX_PASSED = 16
"""A container with more leaves than this is read in place, unless it is a small table that cannot change."""
MAX_TABLE = 256
CONTAINERS = (tuple, list, dict, defaultdict, Counter, set, frozenset, SortedSet, SortedFrozenSet)
_OPERATOR = re.compile(
    r"__([ri]?(add|sub|mul|truediv|floordiv|(div)?mod|pow|and|x?or|[lr]shift)|eq|ne|[lg][te]|neg|pos|abs"
    r"|invert|bool|index|int|float|round|floor|ceil|trunc|len|contains|iter|reversed|hash|getitem|getattr.*)__"
)
_PLAIN_FORMS: dict[type, type] = {SortedSet: set, SortedFrozenSet: frozenset}


def is_plain_record(kind: object) -> bool:
    """Whether it is a named tuple's class that does not redefine what a tuple does."""
    named = isinstance(kind, type) and kind.__bases__ == (tuple,) and hasattr(kind, "_fields")
    return kind is Color or (named and not redefines(kind, tuple))  # type: ignore[arg-type]


def is_container(value: Any) -> bool:
    return type(value) in CONTAINERS or is_plain_record(type(value))


def redefines(kind: type, base: type) -> bool:
    """Whether an operator or built-in function may treat a subclass unlike its base."""
    operators = {name for parent in kind.__mro__ for name in vars(parent) if _OPERATOR.fullmatch(name)}
    return any(getattr(kind, name) is not getattr(base, name, None) for name in operators)


def _children(value: Any) -> list[Any]:
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)  # In an order that is the same in every process, for the cache's sake.
    return list(value.values() if isinstance(value, dict) else value)


def count_leaves(value: Any, depth: int = 0) -> int:
    """An empty container counts as one, since it too would be checked on every run."""
    if not is_container(value):
        return 1
    count = 0 if depth < 8 and len(value) <= MAX_TABLE else MAX_TABLE + 1
    for child in () if count else _children(value):
        count += count_leaves(child, depth + 1)
        if count > MAX_TABLE:
            break
    return count or 1


def is_frozen(value: Any) -> bool:
    """Whether it is a container that cannot change, with no other kind of container in it."""
    return isinstance(value, tuple | frozenset) and all(
        is_frozen(each) for each in value if type(each) not in (int, float) and is_container(each)
    )


def _is_plain_key(key: Any) -> bool:
    if type(key) is tuple:
        return all(map(_is_plain_key, key))
    return (
        type(key) is str
        or (type(key) is int and key.bit_length() < 64)
        or (isinstance(key, Enum) and not isinstance(key, Flag))
    )


def has_plain_keys(value: Any) -> bool:
    return not isinstance(value, dict) or all(map(_is_plain_key, value))


def is_plain_table(value: Any) -> bool:
    if is_container(value):
        return has_plain_keys(value) and all(map(is_plain_table, _children(value)))
    return type(value) in (bool, float, str, type(None)) or (type(value) is int and value.bit_length() < 64)


def copied(form: type, items: list[Value], value: Any) -> Value:
    found = kinds.group(form, items, tuple(value) if isinstance(value, dict) else ())
    kind: Any = found.kind
    return (
        found
        if issubclass(form, tuple | frozenset)
        else Value(Copied(form, kind.items, kind.keys), found.parts)
    )


def as_table(value: Any) -> Value:
    if not is_container(value):
        return kinds.constant(value)
    return copied(_PLAIN_FORMS.get(type(value), type(value)), list(map(as_table, _children(value))), value)
