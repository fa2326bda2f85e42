"""The bindings through which compiled code uses Python's own objects, and assigns attributes."""

from typing import Any

import numpy as np

from cellengine.compiler.codegen.ir import I32, I64, word
from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.layout import Bound, PartOf
from cellengine.compiler.systems.packer import ABSENT
from cellengine.core.schema.json_value import is_text
from cellengine.core.store.buffers import address
from cellengine.core.store.store import Store

CONSTANTS, ROOTS, TEXTS, INTERN, SURPRISED, OBJECT_WORDS = range(6)
"""The words of `ObjectWords`."""
_UNSEEN = object()
_KEPT_NOTES = 2**10
"""A journal drops the notes of finished entities once it has more than this."""


class ObjectPlan:
    """The objects that one translation names. It is `outdated` once a container held something new to it.

    Its containers are then added to `changed`, the subject's, so that later code expects any text in them.
    """

    def __init__(self, changed: set[str]) -> None:
        self.changed = changed
        self.constants: list[Any] = []
        self.numbers: dict[int, int] = {}
        self.roots: list[Any] = []
        self.outdated = False


class ObjectWords(Binding):
    """Gives a loop the addresses of its objects."""

    needs_gil = True

    def __init__(self, store: Store, system: Any, words: Any, plan: ObjectPlan) -> None:
        super().__init__(store, system, words)
        self._plan, self._held = plan, list[Any]()
        self._constants = np.array(list(map(id, plan.constants)), np.int64)
        self._roots = np.zeros(len(plan.roots), np.int64)
        self._intern = lambda text: store.strings.code(text) if is_text(text) else -1
        words[CONSTANTS], words[ROOTS] = address(self._constants), address(self._roots)
        words[INTERN] = id(self._intern)

    def before(self) -> bool:
        self._held = [root.read(self.system) for root in self._plan.roots]
        self._roots[:] = list(map(id, self._held))
        self.words[TEXTS] = id(self.store.strings.texts)
        return not self._plan.outdated

    def after(self) -> None:
        if self.words[SURPRISED]:
            plan, self._plan.outdated = self._plan, True
            pairs = zip(plan.roots, self._held, strict=True)
            plan.changed.update(root.label for root, held in pairs if not isinstance(held, tuple | frozenset))


class Journal(Binding):
    """Lets an entity be handed back after it has written to one of Python's lists or dicts.

    A write is made at once, and noted: the container, the key, and what was there or ABSENT. The undo log
    restores the count of notes, so whatever lies beyond that count afterwards is rolled back from here.
    """

    NOTES, COUNT = range(2)

    def __init__(self, store: Store, system: Any, words: Any) -> None:
        super().__init__(store, system, words)
        self._notes: list[Any] = []
        words[self.NOTES] = id(self._notes)

    def after(self) -> None:
        notes = self._notes
        while len(notes) > 3 * self.words[self.COUNT]:
            old, key, container = notes.pop(), notes.pop(), notes.pop()
            if old is ABSENT:
                del container[key]
            else:
                container[key] = old
        notes.clear()
        self.words[self.COUNT] = 0

    retrying = after

    @staticmethod
    def commit(fields: Any, key: Bound) -> None:
        body = fields.body
        count = body.load(I64, counter := body.word_address(PartOf(key, Journal.COUNT)))
        with body.when(body.compare(">", count, word(_KEPT_NOTES)), likely=False):
            notes, stop = body.given(PartOf(key, Journal.NOTES)), body.multiply(count, word(3))
            body.call_c("PyList_SetSlice", I32, notes, word(0), stop, word(0), effects="hidden")
            body.store(counter, word(0))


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
