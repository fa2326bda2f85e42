"""What compiled code calls to change one of Python's containers in a way that can be undone.

Each function takes a `Change` that is already in the journal, and fills it in. It returns a result that the
change keeps alive, or the change itself if it has done nothing and the entity must be handed back.
"""

import ctypes
from collections import deque
from typing import Any

import numpy as np

from cellengine.core.store.result_array import ResultArray
from cellengine.core.store.sorted_set import SortedSet

_LARGEST_COPY = 512
"""Only a copy can restore the order of a dict, so a larger one is left to Python."""


class Change(list[Any]):
    """A function that undoes it, and that function's arguments.

    It goes in the journal as a container, so rolling back assigns to it.
    """

    def __setitem__(self, key: Any, value: Any) -> None:
        if self:
            self[0](*self[1:])


def pop(change: Change, items: list[Any] | deque[Any], index: int) -> Any:
    change += items.insert, index, (item := items[index])
    del items[index]
    return item


def insert(change: Change, items: list[Any] | deque[Any], index: int, item: Any) -> Change | None:
    if len(items) == getattr(items, "maxlen", None):
        return change
    index = max(index + len(items), 0) if index < 0 else min(index, len(items))
    items.insert(index, item)
    change += items.__delitem__, index
    return None


def clear(change: Change, container: Any) -> Change | None:
    if type(container) is set:
        return change
    change += _refill, container, container.copy()
    container.clear()
    return None


def _refill(container: Any, contents: Any) -> None:
    container.clear()
    if isinstance(container, dict):
        dict.update(container, contents)
    else:
        (container.update if isinstance(container, set) else container.extend)(contents)


def pop_key(change: Change, mapping: dict[Any, Any], key: Any) -> Any:
    if len(mapping) > _LARGEST_COPY:
        return change
    change += _refill, mapping, dict(mapping)
    return mapping.pop(key)


def toggle(change: Change, members: set[Any], member: Any) -> Change | None:
    """Add or remove. The order of an ordinary set depends on its history, which cannot be undone."""
    if type(members) is not SortedSet:
        return change
    do, undo = (members.remove, members.add) if member in members else (members.add, members.remove)
    do(member)
    change += undo, member
    return None


def listed(change: Change, members: set[Any]) -> Any:
    if type(members) is set:  # Python refuses a change to it during a loop.
        return change
    change += len, (found := list(members))
    return found


def is_full(items: deque[Any]) -> bool:
    return len(items) == items.maxlen


def copied_array(address: int, dtype: str, is_result: bool, *shape: int) -> Any:
    array = np.empty(shape, dtype)
    ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array.view(ResultArray) if is_result else array
