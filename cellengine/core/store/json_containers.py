"""The lists and dicts inside a json field. They refuse at once what JSON cannot hold, and copy nothing."""

import sys
from collections.abc import Callable, Iterable
from typing import Any, Self, SupportsIndex

from cellengine.core.schema.json_value import MAX_DEPTH, ChangingJson, plain, plain_key


def admit(item: Any, room: int, owner: ChangingJson | None) -> Any:
    """What to store for `item`: a list or dict as it is, and a tuple as a list. Raises MisfitError."""
    held = sys.getrefcount(item) > _UNHELD
    checked = plain(item, room) if owner is None else owner.check(item, room)
    if type(checked) is not list and type(checked) is not dict:
        return checked
    if not isinstance(item, list | dict):
        item, held = JsonList(item if isinstance(item, tuple) else checked), False
    return item if owner is None else owner.receive(item, room, held=held)


def _count_references(item: Any) -> int:
    return (lambda passed_on: sys.getrefcount(passed_on))(item)


_UNHELD = _count_references([]) if sys.version_info < (3, 14) else 0
"""The fewest references that `admit` sees to an item, as in `items.append([])`.

From Python 3.14, a variable lends its own reference to a call, so any item may be held.
"""


def places(container: Any) -> Iterable[tuple[Any, Any]]:
    """Each key or index with its item."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def put(container: Any, key: Any, item: Any) -> None:
    """Assign with no check."""
    (dict.__setitem__ if isinstance(container, dict) else list.__setitem__)(container, key, item)


def _comparing(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(self, list(other) if isinstance(other, tuple) else other)


class JsonList(list[Any]):
    """A list in a json field. It compares equal to a tuple, since it may have been put in as one."""

    __slots__ = ("owner", "room")
    owner: ChangingJson | None
    room: int
    """How deep its items may be."""

    def __init__(self, items: Iterable[Any] = (), /) -> None:
        super().__init__(items)
        self.owner, self.room = None, MAX_DEPTH

    __eq__, __ne__ = _comparing(list.__eq__), _comparing(list.__ne__)
    __lt__, __le__ = _comparing(list.__lt__), _comparing(list.__le__)
    __gt__, __ge__ = _comparing(list.__gt__), _comparing(list.__ge__)

    def append(self, item: Any) -> None:
        super().append(admit(item, self.room, self.owner))

    def insert(self, index: SupportsIndex, item: Any) -> None:
        super().insert(index, admit(item, self.room, self.owner))

    def extend(self, items: Iterable[Any]) -> None:
        super().extend([admit(item, self.room, self.owner) for item in items])

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, slice):
            super().__setitem__(index, [admit(item, self.room, self.owner) for item in value])
        else:
            super().__setitem__(index, admit(value, self.room, self.owner))

    def __iadd__(self, items: Iterable[Any]) -> Self:  # type: ignore[misc]
        self.extend(items)
        return self

    def __imul__(self, times: SupportsIndex) -> Self:
        self[:] = list(self) * times
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        """A copy or a pickle is a plain list, and does not take the world along."""
        return list, (), None, iter(self)


class JsonDict(dict[str, Any]):
    __slots__ = ("owner", "room")
    owner: ChangingJson | None
    room: int

    def __init__(self, items: Any = (), /, **more: Any) -> None:
        super().__init__(items, **more)
        self.owner, self.room = None, MAX_DEPTH

    def __setitem__(self, key: str, value: Any) -> None:
        super().__setitem__(plain_key(key), admit(value, self.room, self.owner))

    def update(self, other: Any = (), /, **items: Any) -> None:
        pairs = dict(other, **items).items()
        super().update({plain_key(key): admit(value, self.room, self.owner) for key, value in pairs})

    def setdefault(self, key: str, default: Any = None) -> Any:
        if key not in self:
            self[key] = default
        return self[key]

    def __ior__(self, other: Any) -> Self:  # type: ignore[override,misc]
        self.update(other)
        return self

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return dict, (), None, None, iter(self.items())
