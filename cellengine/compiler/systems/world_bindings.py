"""The bindings behind the calls of `System` and `World`."""

from typing import Any

import numpy as np

from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.layout import BlockLayout, TextCode
from cellengine.core.store import random
from cellengine.core.store.buffers import address, grown
from cellengine.core.store.event_bus import Inbox
from cellengine.core.store.match import Filter, match_for
from cellengine.core.store.members import Members
from cellengine.core.store.query import Query, Terms, has_baseline, members_of, terms_of
from cellengine.core.store.store import Store


class MarksBinding(Binding):
    """The marks of a `Despawning`, and the value that counts."""

    _marks = None

    def before(self) -> bool:
        waiting = self.system.world.waiting_despawns()
        waiting.catch_up()
        if waiting.marks is not self._marks:
            self._marks, self.words[0] = waiting.marks, address(waiting.marks)
        self.words[1] = waiting.round
        return True


class StreamBinding(Binding):
    """The stream's key, and how many numbers it has given."""

    def before(self) -> bool:
        key = random.derive(self.store.seed, 1)
        self.words[0], self.words[1] = key - (key >> 63 << 64), self.store.rolls
        return True

    def after(self) -> None:
        self.store.rolls = self.words[1]


class LivingBinding(Binding):
    def before(self) -> bool:
        self.words[0] = self.store.allocator.living
        return True


class TeleportBinding(Binding):
    """A flag for each slot, the list of those that are flagged, and its length.

    None of that is undone: an entity that is handed back comes to the same call in Python.
    """

    def __init__(self, store: Store, system: Any, words: Any) -> None:
        super().__init__(store, system, words)
        self._flags, self._slots = np.zeros(0, np.bool_), np.zeros(0, np.int64)

    def before(self) -> bool:
        if len(self._flags) < (capacity := self.store.capacity):
            self._flags, self._slots = np.zeros(capacity, np.bool_), np.empty(capacity, np.int64)
            self._flags[0], self.words[0], self.words[1] = True, address(self._flags), address(self._slots)
        return True

    def after(self) -> None:
        if count := self.words[2]:
            slots = self._slots[:count]
            self._flags[slots], self.words[2] = False, 0
            self.system.world.teleport(self.store.allocator.ids[slots])


class CountBinding(Binding):
    def __init__(self, store: Store, system: Any, words: Any, filter: Filter) -> None:
        super().__init__(store, system, words)
        self.match = match_for(store, filter)
        self.members: Members | None = None

    def before(self) -> bool:
        self.words[0] = self.match.members().count
        return True


class IdsBinding(CountBinding):
    def before(self) -> bool:
        if (members := self.match.members()) is not self.members:
            self.members, self.words[0] = members, address(members.ids(self.store.allocator))
        return True


COUNT, WAS_READ = range(2)
"""The words of an `InboxBinding`."""


class InboxBinding(Binding):
    """The number of events, or -1 if the system does not read them. Native code says whether it did."""

    def __init__(self, store: Store, system: Any, words: Any, event: str) -> None:
        super().__init__(store, system, words)
        self._event = event
        self._inbox: Inbox | None = None

    def inbox(self) -> Inbox | None:
        if self._inbox is None:
            for runner in self.system.world.schedule.runners:
                if runner.system is self.system:
                    self._inbox = runner.inboxes.get(self._event)
        return self._inbox

    def before(self) -> bool:
        self.words[COUNT] = inbox.count if (inbox := self.inbox()) else -1
        return True

    def after(self) -> None:
        if self.words[WAS_READ] and self.words[COUNT] > 0:
            self.system.read(self._event)  # Only an inbox that was read is emptied.
        self.words[WAS_READ] = 0


class ColumnBinding(InboxBinding):
    """The address of one field of the events, as a column would store it."""

    def __init__(self, store: Store, system: Any, words: Any, event: str, name: str) -> None:
        super().__init__(store, system, words, event)
        self._name = name
        self._made_from: tuple[Any, Any] = None, None

    def before(self) -> bool:
        inbox, strings = self.inbox(), self.store.strings
        if inbox and inbox.count and self._made_from != (batch := inbox.peek(), strings):
            values: Any = batch.ticks if self._name == "tick" else batch.columns[self._name]
            if values.dtype == object:
                values = np.fromiter(map(strings.code, values.ravel().tolist()), np.uint32, values.size)
            self._values, self._made_from = np.ascontiguousarray(values), (batch, strings)
            self.words[0] = address(self._values)
        return True

    def after(self) -> None:
        pass


class PathsBinding(Binding):
    """For each text's code, whether it has a "/": the address of those flags, and their number."""

    def __init__(self, store: Store, system: Any, words: Any, layout: BlockLayout) -> None:
        super().__init__(store, system, words)
        self._written = [each.text for each in layout.words if isinstance(each, TextCode)]
        self._strings, self._flags = None, np.zeros(0, np.bool_)

    def before(self) -> bool:
        strings: Any = self.store.strings
        known, self._strings = self.words[1] if strings is self._strings else 0, strings
        for text in () if known else self._written:  # The loop would add these only after this call.
            strings.code(text)
        if (count := len(strings.texts)) > known:
            self._flags = self._flags if len(self._flags) >= count else grown(self._flags, 2 * count, known)
            self._flags[known:count] = ["/" in text for text in strings.texts[known:]]
            self.words[0], self.words[1] = address(self._flags), count
        return True


class UnobservedBinding(Binding):
    """Whether nothing can tell several despawns from one of several entities."""

    def before(self) -> bool:
        structure = self.system.world.structure
        hooks = structure.hooks.refuse_despawn or structure.hooks.before_despawn
        self.words[0] = not (hooks or any(each.leaving for each in structure.observers))
        return True


def is_same_query(terms: Terms, value: Any, store: Store) -> bool:
    if type(value) is not Query or terms_of(value) != terms or has_baseline(value):
        return False
    return members_of(value) is match_for(store, terms.filter).members()
