"""A set whose order depends only on its members."""

import heapq
from collections.abc import Collection, Iterable, Iterator
from collections.abc import Set as AbstractSet
from enum import Enum
from itertools import chain
from numbers import Real
from typing import Any, Self

_NUMBERS = frozenset((int, float, bool))


def in_order(members: Iterable[Any]) -> list[Any]:
    """The members sorted, even those that Python's `<` cannot compare."""
    listed = list(members)
    return sorted(listed, key=None if _are_plain(listed) else _key)


def _are_plain(members: Collection[Any]) -> bool:
    """Whether they are all numbers or all texts, or tuples of those, which `<` sorts as `_key` does."""
    kinds = set(map(type, members))
    if kinds == {tuple}:
        kinds = set(map(type, chain.from_iterable(members)))
    return kinds <= _NUMBERS or kinds == {str}


def _key(member: Any) -> tuple[Any, ...]:
    if isinstance(member, Enum):
        return 3, type(member).__name__, repr(member.value)
    if isinstance(member, str):
        return 1, member
    if isinstance(member, tuple):
        return 2, *map(_key, member)
    if isinstance(member, int | float | Real):
        return 0, member
    if isinstance(member, frozenset):
        return 4, *sorted(map(_key, member))
    kind: Any = type(member)
    if kind.__repr__ is object.__repr__:  # That would give an address.
        plain = (int, float, str, tuple, Enum)
        fields = getattr(member, "__dict__", {}).values()
        return 5, kind.__name__, *(_key(each) for each in fields if isinstance(each, plain))
    return 6, repr(member)


def _is_constant(member: Any) -> bool:
    """Whether a member is immutable, so that its sort key can be cached."""
    if isinstance(member, tuple | frozenset):
        return all(map(_is_constant, member))
    frozen = getattr(getattr(member, "__dataclass_params__", None), "frozen", False)
    return frozen or member is None or isinstance(member, int | float | str | bytes | Enum | Real)


def _keeping_order(method: Any) -> Any:
    def call(self: Any, *others: Any) -> Any:
        result = method(self, *others)
        return SORTED[type(result)](result) if type(result) in SORTED else result

    return call


class SortedSet(set[Any]):
    """A set that iterates in sorted order. Python's order depends on history and on the hash seed."""

    __slots__ = ("_heap", "_order")

    def __init__(self, members: Iterable[Any] = ()) -> None:
        super().__init__(members)
        self._order: list[Any] | None = None
        """The members in order, cached until one is added."""
        self._heap: list[tuple[Any, int, Any]] | None = None
        """A heap of (key, id, member) for `pop`. It may still list members that have been removed."""

    def __reduce__(self) -> tuple[Any, ...]:
        return SortedSet, (list(self),)

    def __iter__(self) -> Iterator[Any]:
        if self._order is not None and len(self._order) == len(self):
            return iter(self._order)
        members = list(super().__iter__())
        if _are_plain(members):
            self._order = sorted(members)
            return iter(self._order)
        members.sort(key=_key)
        self._order = members if all(map(_is_constant, members)) else None
        return iter(members)

    def pop(self) -> Any:
        if not self:
            raise KeyError("pop from an empty set")
        if self._heap is None and all(map(_is_constant, super().__iter__())):
            self._heap = sorted((_key(each), id(each), each) for each in super().__iter__())
        if self._heap is None:
            first = min(super().__iter__(), key=_key)
        else:
            while (first := heapq.heappop(self._heap)[2]) not in self:
                pass
        self.remove(first)
        return first

    def add(self, member: Any, /) -> None:
        if member not in self:
            set.add(self, member)
            self._order = None
            if self._heap is not None:
                self._note_added([member])

    def update(self, *others: Iterable[Any]) -> None:
        self._order = None
        if self._heap is None:
            super().update(*others)
        else:
            super().update(added := set[Any]().union(*others))
            self._note_added(added)

    def symmetric_difference_update(self, other: Iterable[Any], /) -> None:
        self._order = self._heap = None
        super().symmetric_difference_update(other)

    def __ior__(self, other: AbstractSet[Any], /) -> Self:  # type: ignore[misc]
        if not isinstance(other, set | frozenset):
            return NotImplemented
        self.update(other)
        return self

    def __ixor__(self, other: AbstractSet[Any], /) -> Self:  # type: ignore[misc]
        self._order = self._heap = None
        return super().__ixor__(other)

    def _note_added(self, members: Collection[Any]) -> None:
        if self._heap is None or len(self._heap) > 2 * len(self) or not all(map(_is_constant, members)):
            self._heap = None
            return
        for member in members:
            heapq.heappush(self._heap, (_key(member), id(member), member))

    def __repr__(self) -> str:
        return f"{{{', '.join(map(repr, self))}}}" if self else "set()"

    copy, union, difference = map(_keeping_order, (set.copy, set.union, set.difference))
    intersection, symmetric_difference = map(_keeping_order, (set.intersection, set.symmetric_difference))
    __or__, __ror__, __and__ = map(_keeping_order, (set.__or__, set.__ror__, set.__and__))
    __rand__, __sub__, __rsub__ = map(_keeping_order, (set.__rand__, set.__sub__, set.__rsub__))
    __xor__, __rxor__ = map(_keeping_order, (set.__xor__, set.__rxor__))


class SortedFrozenSet(frozenset[Any]):
    __slots__ = ()

    def __iter__(self) -> Iterator[Any]:
        return iter(in_order(super().__iter__()))

    def __repr__(self) -> str:
        return f"frozenset({SortedSet(self) or ''})"

    copy, union, difference = map(_keeping_order, (frozenset.copy, frozenset.union, frozenset.difference))
    intersection = _keeping_order(frozenset.intersection)
    symmetric_difference = _keeping_order(frozenset.symmetric_difference)
    __or__, __ror__, __and__ = map(_keeping_order, (frozenset.__or__, frozenset.__ror__, frozenset.__and__))
    __rand__, __sub__ = map(_keeping_order, (frozenset.__rand__, frozenset.__sub__))
    __rsub__, __xor__ = map(_keeping_order, (frozenset.__rsub__, frozenset.__xor__))
    __rxor__ = _keeping_order(frozenset.__rxor__)


SORTED: dict[type, type] = {set: SortedSet, frozenset: SortedFrozenSet}
"""Maps `set` and `frozenset` to their sorted replacements."""
