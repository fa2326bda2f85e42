"""The bindings through which compiled code uses Python's own objects, and assigns attributes."""

from typing import Any

import numpy as np

from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.packer import ABSENT
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

CONSTANTS, ROOTS, TEXTS, INTERN, JOURNAL, JOURNALLED, SURPRISED, OBJECT_WORDS = range(8)
"""The words of `ObjectWords`."""
_UNSEEN = object()


class ObjectPlan:
    """The objects that one translation names. It is `outdated` once a container held something new to it."""

    def __init__(self) -> None:
        self.constants: list[Any] = []
        self.numbers: dict[int, int] = {}
        self.roots: list[Any] = []
        self.outdated = False


class ObjectWords(Binding):
    """Gives a loop the addresses of its objects, and keeps its journal."""

    needs_gil = True

    def __init__(self, store: Store, system: Any, words: Any, plan: ObjectPlan) -> None:
        super().__init__(store, system, words)
        self._plan, self._journal, self._held = plan, list[Any](), list[Any]()
        self._constants = np.array(list(map(id, plan.constants)), np.int64)
        self._roots = np.zeros(len(plan.roots), np.int64)
        self._intern = lambda text: store.strings.code(text)
        words[CONSTANTS], words[ROOTS] = address(self._constants), address(self._roots)
        words[JOURNAL], words[INTERN] = id(self._journal), id(self._intern)

    def before(self) -> bool:
        self._held = [root.read(self.system) for root in self._plan.roots]
        self._roots[:] = list(map(id, self._held))
        self.words[TEXTS] = id(self.store.strings.texts)
        return not self._plan.outdated

    def after(self) -> None:
        journal, words = self._journal, self.words
        self._plan.outdated |= bool(words[SURPRISED])
        while len(journal) > 3 * words[JOURNALLED]:
            old, key, container = journal.pop(), journal.pop(), journal.pop()
            if old is ABSENT:
                del container[key]
            else:
                container[key] = old
        journal.clear()
        words[JOURNALLED] = 0

    retrying = after


class KeptAttribute:
    """An attribute that compiled code assigns. `owner` is an `Outside` or a `Source`."""

    def __init__(self, owner: Any, name: str, packing: Any) -> None:
        self.owner, self.name, self.packing = owner, name, packing

    def __reduce__(self) -> tuple[Any, ...]:
        return KeptAttribute, (self.owner, self.name, self.packing)


class AttributeWords(Binding):
    """Keeps one attribute and its words alike."""

    def __init__(self, store: Store, system: Any, words: Any, attribute: KeptAttribute) -> None:
        super().__init__(store, system, words)
        self._owner, self._name, self._packing = attribute.owner.read, attribute.name, attribute.packing
        self._value, self._strings = _UNSEEN, store.strings

    def before(self) -> bool:
        value, store = getattr(self._owner(self.system), self._name, ABSENT), self.store
        if value is not self._value or store.strings is not self._strings:
            self._value, self._strings = _UNSEEN, store.strings
            if not self._packing.pack(store, value, self.words):
                return False
            self._value = value
        return True

    def after(self) -> None:
        if self.words[-1]:
            self.words[-1], self._value = 0, self._packing.unpack(self.store, self.words)
            setattr(self._owner(self.system), self._name, self._value)
