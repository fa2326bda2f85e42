"""Json values that game code has read or assigned, and so may change in place.

They are ordinary Python objects, so two entities could share one list, but a save holds a separate tree for
each entity. Values are therefore *settled* when a system ends and before the world is copied: unchecked
changes are checked, and a shared object is copied for every place but the first. A running world then behaves
exactly like one that was loaded from its save.
"""

import math
import sys
from collections.abc import Container, Iterable
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
import orjson

from cellengine.core.errors import MisfitError
from cellengine.core.schema.json_value import MAX_DEPTH, ChangingJson, FrozenJson, plain, plain_key, too_deep
from cellengine.core.store.base import ColumnBase, StoreBase
from cellengine.core.store.json_containers import JsonDict, JsonList, admit, places, put

_SIMPLE = frozenset((str, int, bool, type(None)))
_CONTAINERS = (list, dict)
_NESTING = (list, dict, tuple)
_TEXT = frozenset((str,))
_OWN = frozenset((JsonList, JsonDict))
_IDLE = 8
"""After this many snapshots with no read, a value that nothing refers to goes back to being a FrozenJson."""
_FOREIGN: WeakValueDictionary[int, "LiveJson"] = WeakValueDictionary()
"""Maps the `id` of each foreign list or dict (see `LiveJson`) to the value that holds it. The map is global,
so that an object put into two worlds is noticed and copied.
"""


class LiveJson(ChangingJson):
    """One entity's json value in its mutable form. The value itself is `box[0]`.

    `last` is a frozen copy from when it was last settled. `foreign` has the plain lists and dicts that a
    script put in between ticks, and still refers to.
    """

    __slots__ = ("assigned", "box", "column", "foreign", "idle", "last", "slot", "sources", "tracker")

    def __init__(self, column: ColumnBase, tracker: "PendingJson", slot: int, last: FrozenJson) -> None:
        self.column, self.tracker, self.slot, self.last = column, tracker, slot, last
        self.foreign: list[Any] = []
        self.idle = 0
        """How often it has been frozen since it was last read."""
        self.sources: set[LiveJson] = set()
        """The values from which it has received a list or dict since it was last read."""
        self.box: list[Any] = [None]
        self.assigned = False
        """Whether a system has assigned it since it was last read."""

    def read(self) -> Any:
        self.idle = 0
        if self.sources:
            self._separate()
        if self.assigned:
            # The assigning statement has finished, so the reference count shows whether anything else holds
            # the value.
            self.assigned, held = False, sys.getrefcount(self.box[0]) > 2
            self.box[0] = self._taken_over(self.box[0], self.column.field.json_depth, set(), held=held)
        if self not in self.tracker.pending:
            self.touch(rearranged=False)
        return self.box[0]

    def thaw(self) -> None:
        """Replace the value with a fresh, mutable copy of `last`."""
        self.box[0] = self._adopted(self.last.thaw(), self.column.field.json_depth)

    def _adopted(self, value: Any, room: int) -> Any:
        """Turn the lists and dicts of a checked, unshared copy into this value's JsonList and JsonDict."""
        if type(value) is not list and type(value) is not dict:
            return value
        for key, item in places(value):
            if type(item) is list or type(item) is dict:
                value[key] = self._adopted(item, room - 1)
        return self.own(value, room)

    def own(self, items: Any, room: int) -> Any:
        """A JsonList or JsonDict that belongs to this value, with the same items."""
        # Skip `__init__`, which would take longer than everything else here.
        own: Any
        if isinstance(items, dict):
            dict.update(own := dict.__new__(JsonDict), items)
        else:
            list.extend(own := list.__new__(JsonList), items)
        own.owner, own.room = self, room - 1
        return own

    def assign(self, value: Any) -> None:
        """Replace the whole value. Raises MisfitError."""
        self.check(value, self.column.field.json_depth)
        self.box[0] = value if isinstance(value, _CONTAINERS) else JsonList(value)
        self._note_sources(self.box[0])
        self.assigned = self.column.store.busy

    def receive(self, container: Any, room: int, *, held: bool) -> Any:
        """Take a checked list or dict that is being inserted into this value, and return the object to store.
        `held` says whether anything else refers to it.
        """
        if not held and type(container) not in _OWN and not _places_to_check(container):
            self.touch(rearranged=True)
            return self.own(container, room)
        self._note_sources(container)
        return self._taken_over(container, room, set(), held=held) if self.column.store.busy else container

    def _taken_over(self, item: Any, room: int, seen: set[int], *, held: bool) -> Any:
        """The object to store for a list or dict that a system put in. It may stay shared with the system's
        local variables, but is copied if it belongs to a global or to an attribute of a system.
        """
        if room <= 0 or id(item) in seen or (type(item) in _OWN and item.owner is not None):
            return item
        if held:
            if self.tracker.outlasts_run(item):
                return self._adopted(self.check(item, room), room)
            seen.add(id(item))
        for key in _places_to_check(item):
            inner_held, inner = sys.getrefcount(item[key]) > 2, item[key]
            # Leave a hashable tuple alone while the system holds its container: it may still be used as a
            # key.
            if isinstance(inner, tuple) and not (held and _is_hashable(inner)):
                inner, inner_held = list(inner), False
            if isinstance(inner, _CONTAINERS):
                put(item, key, self._taken_over(inner, room - 1, seen, held=inner_held))
            del inner
        return item if held else self.own(item, room)

    def _note_sources(self, container: Any) -> None:
        """Record which other json values a checked item's lists and dicts came from, for
        `_separate` to copy.
        """
        self.touch(rearranged=True)
        store, waiting = self.column.store, [container]
        while waiting:
            part = waiting.pop()
            source = self.tracker.received.get(id(part)) or getattr(part, "owner", None)
            if source is None and _FOREIGN:
                source = _FOREIGN.get(id(part))
            if type(source) is LiveJson and source is not self:
                self.sources.add(source)
            self.tracker.received[id(part)] = self
            for key in _places_to_check(part):
                item = part[key]
                # During a system the container may be a global, so it is not edited here. It is copied when
                # the system ends.
                if not store.busy and not isinstance(item, _CONTAINERS):
                    put(part, key, item := admit(item, MAX_DEPTH, None))
                if isinstance(item, _NESTING):
                    waiting.append(item)

    def _separate(self) -> None:
        """Copy each list or dict that came from another value and is still in that one too."""
        sources, self.sources = self.sources, set()
        theirs = [self.tracker.parts_of(source) for source in sources if source.is_current()]

        def visit(holder: Any, room: int) -> None:
            for key, item in places(holder):
                if isinstance(item, _CONTAINERS) and room > 0:
                    if any(id(item) in parts for parts in theirs):
                        put(holder, key, self._adopted(self.check(item, room), room))
                    else:
                        visit(item, room - 1)

        visit(self.box, self.column.field.json_depth)

    def check(self, value: Any, room: int) -> Any:
        try:
            return plain(value, room)
        except MisfitError as failure:
            raise self.column.field.misfit(failure.problems[0].cause, failure.problems[0].fix) from None

    def touch(self, *, rearranged: bool) -> None:
        """Queue this value to be settled. Unless lists or dicts were `rearranged`, settling skips a value
        whose JSON text has not changed.
        """
        pending = self.tracker.pending
        if not pending:
            self.column.store.unsettled[self.tracker] = None
        if rearranged or self not in pending:
            pending[self] = rearranged

    def is_current(self) -> bool:
        """Whether it is still some entity's value."""
        return self.column.memory[self.slot] is self and (
            not self.slot or self.column.table.has_one(self.slot)
        )

    def text(self) -> bytes | None:
        """The value as JSON, unchecked. None if orjson refuses it, though it may still be valid."""
        try:
            return orjson.dumps(self.box[0])
        except TypeError:
            return None

    def frozen(self) -> FrozenJson:
        store, changed = self.column.store, self.text() != self.last.text
        if store.busy:  # Settling now would detach a system's local variables from the field.
            room = self.column.field.json_depth
            return FrozenJson(orjson.dumps(self.check(self.box[0], room))) if changed else self.last
        if changed:
            self.touch(rearranged=True)
        if self.tracker.pending:
            self.tracker.settle()
        self.idle += 1
        if not self.idle % _IDLE and not self.foreign and self.is_current() and not _is_referred_to(self.box):
            self.column.memory[self.slot] = self.last
        return self.last


class PendingJson:
    """A store's json values that have been used since they were last settled."""

    def __init__(self, store: StoreBase) -> None:
        self._store = store
        self.pending: dict[LiveJson, bool] = {}
        self.received: dict[int, LiveJson] = {}
        """By `id`, the value that each list or dict was last put into."""
        self._parts: dict[LiveJson, tuple[bytes | None, dict[int, Any]]] = {}
        self._long_lived: Container[object] | None = None

    def outlasts_run(self, item: Any) -> bool:
        """Whether a list or dict is part of a global, or of what a system keeps on `self`."""
        if self._long_lived is None and self._store.attributes:
            self._long_lived = self._store.attributes.long_lived()
        return self._long_lived is not None and item in self._long_lived

    def parts_of(self, live: LiveJson) -> dict[int, Any]:
        """A value's lists and dicts by `id`. Cached, since many entities may share one large source."""
        text = live.text()
        if text is None or self._parts.get(live, (None,))[0] != text:
            parts, waiting = {}, list[Any]([live.box])
            while waiting:
                for _, item in places(waiting.pop()):
                    if isinstance(item, _CONTAINERS) and id(item) not in parts:
                        parts[id(item)] = item
                        waiting.append(item)
            self._parts[live] = text, parts
        return self._parts[live][1]

    def settle(self) -> None:
        """Check the pending values and copy what they share. If one is not valid JSON, restore its last good
        value and raise MisfitError.
        """
        pending, self.pending = self.pending, {}
        self._store.unsettled.pop(self, None)
        self.received.clear()
        self._parts.clear()
        self._long_lived = None
        changed = []
        for live, rearranged in pending.items():
            text, live.assigned = live.text(), False
            if not rearranged and text == live.last.text:
                continue
            if text and not live.foreign and _is_own(live, live.box, live.column.field.json_depth, set()):
                live.last = FrozenJson(text)
                live.sources.clear()
            elif live.is_current():
                changed.append(live)
        if changed:
            _Settler(self._store).run(changed)


class _Settler:
    """Checks changed values, and copies each list or dict that is in two places. Its older place keeps it."""

    def __init__(self, store: StoreBase) -> None:
        self._store = store
        self._seen: set[int] = set()
        self._begun: dict[LiveJson, None] = {}
        self._former_foreign: dict[int, LiveJson] = {}
        self._waiting: list[LiveJson] = []
        self._later: list[tuple[LiveJson, Any, Any, int]] = []
        """Places to revisit once the value that their list or dict came from has been visited."""

    def run(self, values: list[LiveJson]) -> None:
        self._waiting = values[::-1]
        failures: dict[LiveJson, MisfitError] = {}
        while self._waiting or self._later:
            if self._waiting:
                if (live := self._waiting.pop()) in self._begun:
                    continue
                self._begin(live)
                place = live, live.box, 0, live.column.field.json_depth
            else:
                place = self._later.pop()
            try:
                self._visit(*place)
            except MisfitError as failure:
                failures[place[0]] = failure
        for live in self._begun:
            try:
                if live not in failures:
                    live.last = FrozenJson(live.text() or orjson.dumps(plain(live.box[0])))
            except MisfitError as failure:
                failures[live] = failure
        for live in failures:
            live.thaw()
        for live, misfit in failures.items():
            whose = f"entity {self._store.allocator.cells[live.slot]}: " if live.slot else ""
            cause = f"{whose}{misfit.problems[0].cause}, so the field has gone back to its last good value"
            raise live.column.field.misfit(cause, misfit.problems[0].fix)

    def _begin(self, live: LiveJson) -> None:
        self._begun[live] = None
        for key in map(id, live.foreign):
            if _FOREIGN.get(key) is live:
                self._former_foreign[key] = _FOREIGN.pop(key)
        live.foreign.clear()
        live.sources.clear()

    def _visit(self, live: LiveJson, holder: Any, key: Any, room: int) -> None:
        referred_to = sys.getrefcount(holder[key]) > 2  # By more than the holder and this call.
        item = holder[key]
        kind = type(item)
        if kind in _OWN:
            owner = item.owner
        elif isinstance(item, _NESTING) or (isinstance(item, np.ndarray) and item.ndim):
            owner = self._former_foreign.get(id(item)) or _FOREIGN.get(id(item))
        else:
            put(holder, key, plain(item, room))
            return
        if room <= 0:
            raise too_deep()
        elsewhere = False
        if owner is not None and owner not in self._begun:
            elsewhere = owner.column.store is not self._store
            if not elsewhere and owner.is_current():
                self._waiting.append(owner)
                self._later.append((live, holder, key, room))
                return
        # Only a script may keep sharing a plain list or dict. A system's may be a global or a parameter,
        # which a rollback would not restore.
        stays_shared = kind in (list, dict) and referred_to and (owner is not None or not self._store.busy)
        if elsewhere or id(item) in self._seen or not (kind in _OWN or stays_shared):
            put(holder, key, item := live.own(item, room))
        self._seen.add(id(item))
        if type(item) in _OWN:
            item.owner, item.room = live, room - 1
        else:
            live.foreign.append(item)
            _FOREIGN[id(item)] = live
        for inner in _places_to_check(item):
            self._visit(live, item, inner, room - 1)


def _is_own(live: LiveJson, items: Iterable[Any], room: int, seen: set[int]) -> bool:
    """Whether settling would change nothing: each list and dict belongs to `live`, and is there only once."""
    for item in items:
        kind = type(item)
        if kind in _SIMPLE or (kind is float and math.isfinite(item)):
            continue
        if kind not in _OWN or item.owner is not live or item.room != room - 1 or id(item) in seen:
            return False
        seen.add(id(item))
        if not _is_own(live, item if kind is JsonList else item.values(), room - 1, seen):
            return False
    return True


def _is_hashable(items: tuple[Any, ...]) -> bool:
    return all(
        _is_hashable(each) if isinstance(each, tuple) else not isinstance(each, _CONTAINERS) for each in items
    )


def _is_referred_to(holder: Any) -> bool:
    """Whether anything else refers to a list or dict inside `holder`, however deep."""
    return any(
        sys.getrefcount(holder[key]) > 2 or _is_referred_to(holder[key]) for key in _places_to_check(holder)
    )


def _places_to_check(container: Any) -> list[Any]:
    """The keys or indices of the items that need checking: all but the scalars that are plainly valid."""
    keys = []
    pairs: Iterable[tuple[Any, Any]]
    if not isinstance(container, dict):
        pairs = enumerate(container)
    else:
        if not _TEXT.issuperset(map(type, container)):
            renamed = {plain_key(key): item for key, item in container.items()}
            container.clear()
            dict.update(container, renamed)
        pairs = container.items()
    for key, item in pairs:
        if type(item) not in _SIMPLE and not (type(item) is float and math.isfinite(item)):
            keys.append(key)
    return keys
