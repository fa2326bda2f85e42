"""Replaces the sets in system attributes with sorted sets, so that a loaded world iterates in
the same order.
"""

import gc
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Iterable
from types import SimpleNamespace
from typing import Any

from cellengine.core.store.sorted_set import SORTED

_CONTAINERS = frozenset((list, tuple, deque, dict, defaultdict, OrderedDict, Counter, SimpleNamespace))
_DEEPEST = 8


class SetSorter:
    """Replaces sets with sorted sets. A set that is in several places gets the same replacement in each."""

    def __init__(self, is_object: Callable[[type], object]) -> None:
        self._is_object = is_object
        self._sorted: dict[int, tuple[Any, Any]] = {}

    def sorted(self, value: Any) -> Any:
        if type(value) in SORTED:
            return self._sorted.setdefault(id(value), (value, SORTED[type(value)](value)))[1]
        if type(value) is tuple and has_unsorted(value):
            return tuple(map(self.sorted, value))
        return value

    def sort_within(self, values: Iterable[Any]) -> None:
        """Replace the sets nested inside these values. It goes level by level with `gc.get_referents`, which
        runs in C.
        """
        above: list[Any] = []
        level = list(values)
        for _ in range(_DEEPEST):
            kinds = {kind for kind in set(map(type, level)) if kind in _CONTAINERS or self._is_object(kind)}
            if not kinds:
                return
            containers = list({id(each): each for each in level if type(each) in kinds}.values())
            level = _containers_in(containers)
            if has_unsorted(level):
                for container in (*containers, *above):
                    self._sort_in(container)
                level = _containers_in(containers)
            above = containers

    def _sort_in(self, container: Any) -> None:
        places: Iterable[tuple[Any, Any]]
        if isinstance(container, list | deque | dict):
            places = container.items() if isinstance(container, dict) else enumerate(container)
            for place, item in list(places):
                if (replacement := self.sorted(item)) is not item:
                    container[place] = replacement
        elif not isinstance(container, tuple):
            for name, item in attributes_of(container).items():
                if (replacement := self.sorted(item)) is not item:
                    object.__setattr__(container, name, replacement)


def has_unsorted(values: Iterable[Any]) -> bool:
    return not SORTED.keys().isdisjoint(map(type, values))


def _containers_in(containers: list[Any]) -> list[Any]:
    """The children of these containers that may be or hold sets: those that the garbage collector tracks."""
    return list(filter(gc.is_tracked, gc.get_referents(*containers)))


def attributes_of(owner: object) -> dict[str, Any]:
    """An object's instance attributes, including those in `__slots__`."""
    state: Any = object.__getstate__(owner)
    return {**(state[0] or {}), **state[1]} if isinstance(state, tuple) else dict(state or {})
