"""A native loop bound to one world's arrays and one system object."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.systems.engine_calls import Site
from cellengine.compiler.systems.inputs import array_words
from cellengine.compiler.systems.layout import (
    UNDO_ENTRIES,
    ColumnAddress,
    Header,
    PartOf,
    Status,
    TextCode,
    WordAddress,
)
from cellengine.compiler.systems.signals import TURNS, SignalCheck
from cellengine.compiler.systems.translate import Translation
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import address, grown
from cellengine.core.store.members import Members
from cellengine.core.store.query import Query
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings

MAX_BUFFER = 2**22
"""An entity that needs more records or ids than this by itself is handed back."""
STRETCH = 2**18
"""A system with loops of its own returns to Python, where signals are handled, after this many slots."""
_UNSEEN = object()
_POSITION, _STOP, _MEMBERS, _TICK = (
    int(word) for word in (Header.POSITION, Header.STOP, Header.MEMBERS, Header.TICK)
)


@dataclass(frozen=True, eq=False)
class Recorded:
    """Structural changes from a stretch of a native loop. `ids` are reserved for its spawns."""

    sites: tuple[Site, ...]
    records: NDArray[np.int64]
    ids: Ids


class CompiledLoop:
    """Runs a translation's machine code. `stale` names the input that `ready` last refused."""

    def __init__(
        self, translation: Translation, function: Callable[[int], int], store: Store, system: object
    ) -> None:
        self.translation = translation
        self.stale = ""
        self._function, self._store, self._system = function, store, system
        self._block = np.zeros(translation.layout.size, np.int64)
        self._address = address(self._block)
        self._words: Any = self._block.data
        self._views: dict[type, Any] = {
            float: self._block.view(np.float64).data,
            int: self._words,
            bool: self._words,
        }
        self._readers = [(index, given.source.read) for index, given in enumerate(translation.inputs)]
        self._last: list[Any] = [_UNSEEN] * len(self._readers)
        self._arrays: dict[int, NDArray[Any]] = {}
        self._links = np.array([array_words(each)[:2] for each in translation.links], np.int64)
        self._words[Header.LINKS] = address(self._links)
        self._first_words: dict[int, int] = {}
        self._layout = -1
        self._strings: Strings | None = None
        self._undo = np.empty(3 * UNDO_ENTRIES if translation.uses_undo else 0, np.int64)
        self._words[Header.UNDO] = address(self._undo)
        self._records = np.empty((0, translation.record_width), np.int64)
        self._pool: Ids = np.empty(0, np.int64)
        self._pool_size = 64
        self._signals = SignalCheck() if translation.has_loops else None
        if self._signals:
            self._words[Header.TURNS_LEFT], self._words[Header.CHECK_SIGNALS] = TURNS, self._signals.address

    def ready(self) -> bool:
        """Read the inputs again. False if one is no longer what the code was made for."""
        last, system, index = self._last, self._system, 0
        try:
            for index, read in self._readers:
                value = read(system)
                if value is not last[index] and not self._accept(index, value):
                    break
            else:
                return True
        except (AttributeError, LookupError, TypeError, ValueError):
            pass
        self.stale = self.translation.inputs[index].source.label
        return False

    def _accept(self, index: int, value: Any) -> bool:
        given = self.translation.inputs[index]
        if not given.accepts(value, self._store):
            return False
        if given.passed in (Query, np.ndarray):
            array = self._arrays[index] = value.ids if given.passed is Query else value  # Keeps it alive.
            if index not in self._first_words:
                self._first_words[index] = self.translation.layout.word(PartOf(given.source, 0))
            parts = (address(array), len(array)) if given.passed is Query else array_words(array)
            for word, part in enumerate(parts, self._first_words[index]):
                self._words[word] = part
        elif given.passed:
            self._views[given.passed][self.translation.layout.word(given.source)] = value
        if not given.mutable:
            self._last[index] = value
        return True

    def _bind(self) -> None:
        store, words = self._store, self._words
        for what, word in self.translation.layout.words.items():
            if isinstance(what, ColumnAddress):
                table = store.tables.get(what.cell) or store.resources[what.cell]
                words[word] = address(table.columns[what.field].data)
            elif isinstance(what, WordAddress):
                store.allocate_word(store.tables[what.cell].word)
                words[word] = address(store.tables[what.cell].word.data)
            elif isinstance(what, TextCode):
                words[word] = store.strings.code(what.text)
        words[Header.IDS], words[Header.CAPACITY] = address(store.allocator.ids), store.capacity
        self._layout, self._strings = store.layout, store.strings

    def seed(self, key: int) -> None:
        self._block.view(np.uint64)[Header.RANDOM_KEY] = key

    def run(self, members: Members, start: int, deliver: Callable[[Recorded], None]) -> int:
        """Run the members from the slot `start` on. Returns 0 when done, or else a slot to hand back."""
        store, words = self._store, self._words
        if self._layout != store.layout or self._strings is not store.strings:
            self._bind()
        words[_POSITION], words[_STOP], words[_MEMBERS], words[_TICK] = (
            start,
            members.stop,
            members.address,
            store.tick,
        )
        try:
            status = self._run_in_stretches(self._signals) if self._signals else self._run()
        except BaseException:  # From a signal handler. What was recorded goes with the tick.
            words[Header.RECORDS_USED] = words[Header.POOL_USED] = words[Header.POOL_SIZE] = 0
            self._pool = self._pool[:0]
            raise
        if self.translation.sites:
            self._deliver(deliver)
        return words[_POSITION] if status else 0

    def _run(self) -> int:
        while status := self._function(self._address):
            if status == Status.HAND_BACK or not self._make_room(status):
                break
        return status

    def _run_in_stretches(self, signals: SignalCheck) -> int:
        words, end = self._words, self._words[_STOP]
        while True:
            words[_STOP] = stop = min(words[_POSITION] // STRETCH * STRETCH + STRETCH, end)
            status = self._run()
            if status and (failure := signals.take_failure()):
                words[Header.CHECK_SIGNALS] = signals.address
                raise failure
            if status or stop == end:
                return status
            words[_POSITION] = stop

    def _make_room(self, status: int) -> bool:
        words = self._words
        if status == Status.RECORDS_FULL:
            if len(self._records) - words[Header.RECORDS_USED] >= MAX_BUFFER:
                return False
            self._records = grown(self._records, 2 * len(self._records) + 64, len(self._records))
            words[Header.RECORDS], words[Header.RECORDS_SIZE] = address(self._records), len(self._records)
        else:
            # Nothing is reserved until delivery, so a longer look ahead starts with the same ids.
            if len(self._pool) - words[Header.POOL_USED] >= MAX_BUFFER:
                return False
            self._pool = self._store.allocator.peek(max(self._pool_size, 4 * len(self._pool)))
            words[Header.POOL], words[Header.POOL_SIZE] = address(self._pool), len(self._pool)
        return True

    def _deliver(self, deliver: Callable[[Recorded], None]) -> None:
        words = self._words
        count, spawned = words[Header.RECORDS_USED], words[Header.POOL_USED]
        words[Header.RECORDS_USED] = words[Header.POOL_USED] = words[Header.POOL_SIZE] = 0
        ids, self._pool, self._pool_size = self._pool[:spawned], self._pool[:0], 2 * spawned + 64
        if count:
            self._store.allocator.claim(ids)
            deliver(Recorded(self.translation.sites, self._records[:count].copy(), ids))
