"""The list and dict subclasses used inside json fields. They check each item as it is put in, without copying
it.
"""

import sys
from collections.abc import Callable, Iterable
from typing import Any, Self, SupportsIndex

from cellengine.core.schema.json_value import MAX_DEPTH, ChangingJson, plain, plain_key


def admit(item: Any, room: int, owner: ChangingJson | None) -> Any:
    """Check an item that is being put into a json value, and return the object to store: lists and dicts as
    they are, tuples as lists. Raises MisfitError.
    """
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
"""The reference count that `admit` sees for a temporary, as in `items.append([])`. A higher count means that
the caller holds the item too.

From Python 3.14 a call may borrow a variable's reference, so every item is treated as held.
"""


def places(container: Any) -> Iterable[tuple[Any, Any]]:
    """The (key, item) pairs of a dict, or the (index, item) pairs of a list."""
    return container.items() if isinstance(container, dict) else enumerate(container)


def put(container: Any, key: Any, item: Any) -> None:
    """Set an item directly, bypassing the checks of JsonList and JsonDict."""
    (dict.__setitem__ if isinstance(container, dict) else list.__setitem__)(container, key, item)


def _comparing(compare: Callable[[Any, Any], Any]) -> Any:
    return lambda self, other: compare(self, list(other) if isinstance(other, tuple) else other)


class JsonList(list[Any]):
    """A list in a json field. It compares equal to a tuple, since it may have been put in as one."""

    __slots__ = ("owner", "room")
    owner: ChangingJson | None
    room: int
    """How many more levels of nesting its items may have."""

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
        """Copy and pickle as a plain list, which leaves out the reference to the world."""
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
