"""A native loop bound to one world's arrays and one system object."""

import ctypes
from collections.abc import Callable
from functools import cached_property
from operator import call
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.compiler.systems.bindings import Binding
from cellengine.compiler.systems.errors import HandBackSite
from cellengine.compiler.systems.layout import (
    SITE_WORD,
    ColumnAddress,
    Header,
    LogAddress,
    Status,
    TextCode,
    WordAddress,
)
from cellengine.compiler.systems.loop_inputs import InputCheck
from cellengine.compiler.systems.signals import TURNS, SignalCheck
from cellengine.compiler.systems.sources import array_words
from cellengine.compiler.systems.translation import Site, Translation
from cellengine.compiler.systems.undo_log import UndoLog
from cellengine.core.store import random
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import address, grown
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store
from cellengine.core.store.strings import Strings
from cellengine.core.store.write_log import UNHEARD, WriteLog

STRETCH = 2**18
"""A system with loops of its own returns to Python, where signals are handled, after this many slots."""
_POSITION, _STOP, _MEMBERS, _TICK, _PASSED, _GROW = map(
    int, (Header.POSITION, Header.STOP, Header.MEMBERS, Header.TICK, Header.PASSED, Header.GROW)
)
_LISTED, _POOL = int(Header.LISTED), int(Header.POOL)
_RECORDS_FULL, _POOL_EMPTY = int(Status.RECORDS_FULL), int(Status.POOL_EMPTY)
_RECORDS_USED, _POOL_USED, _POOL_SIZE = map(int, (Header.RECORDS_USED, Header.POOL_USED, Header.POOL_SIZE))


class Recorded(NamedTuple):
    """Structural changes from a stretch of a native loop. `ids` are reserved for its spawns."""

    sites: tuple[Site, ...]
    records: NDArray[np.int64]
    ids: Ids


class CompiledLoop:
    """Runs a translation's machine code. Call `ready` before each `run`."""

    def __init__(
        self, translation: Translation, load: Callable[[], Callable[[int], int]], store: Store, system: object
    ) -> None:
        self.translation, self._load, self._store = translation, load, store
        self._block = np.zeros(translation.layout.size, np.int64)
        self.address = address(self._block)
        self._words: Any = self._block.data
        self.inputs = InputCheck(translation, self._block, store, system)
        self._bindings: dict[int, Binding] = {
            first: key.kind(store, system, self._words[first : first + key.size], *key.arguments)
            for key, first in translation.layout.bound.items()
        }
        self._befores = [each.before for each in self._bindings.values()]
        self._afters = [
            each.after for each in self._bindings.values() if type(each).after is not Binding.after
        ]
        self._site_word = translation.layout.words.get(SITE_WORD, 0)
        self.ready: Callable[[], bool] = self._ready_with_bindings if self._bindings else self.inputs.holds
        """Read the inputs again. False if one is no longer what the code was made for."""
        self._links = np.array([array_words(each)[:2] for each in translation.links], np.int64)
        self._words[Header.LINKS] = address(self._links)
        self._layout = self._seed = -1
        self._strings: Strings | None = None
        self.logs: list[WriteLog] = []
        """Those of the columns that the code writes without reporting each slot."""
        self._undo = UndoLog() if translation.uses_undo else None
        self._words[Header.UNDO] = self._undo.address if self._undo else 0
        self._records = np.empty((0, translation.record_width), np.int64)
        self._pool: Ids = np.empty(0, np.int64)
        self._spawned = 0
        """How many ids the last delivery took."""
        self._signals = SignalCheck() if translation.has_loops else None
        if self._signals:
            self._words[Header.TURNS_LEFT], self._words[Header.CHECK_SIGNALS] = TURNS, self._signals.address

    @cached_property
    def function(self) -> Callable[[int], int]:
        """The machine code. The first use waits for it, if it is still being made."""
        return self._load()

    @cached_property
    def _call(self) -> Any:
        if any(binding.needs_gil for binding in self._bindings.values()):
            return ctypes.cast(self.function, ctypes.PYFUNCTYPE(ctypes.c_int64, ctypes.c_void_p))  # type: ignore[arg-type]
        return self.function

    @property
    def stale(self) -> str:
        """The input that `ready` last refused."""
        return self.inputs.stale or "something that it uses"

    def _ready_with_bindings(self) -> bool:
        return self.inputs.holds() and all(map(call, self._befores))

    def _column(self, cell: str, field: str) -> Column:
        return (self._store.tables.get(cell) or self._store.resources[cell]).columns[field]

    def _bind(self) -> None:
        store, words = self._store, self._words
        for what, word in self.translation.layout.words.items():
            if isinstance(what, ColumnAddress):
                words[word] = address(self._column(what.cell, what.field).data)
            elif isinstance(what, LogAddress):
                words[word] = (self._column(what.cell, what.name).log or UNHEARD).address
            elif isinstance(what, WordAddress):
                store.allocate_word(store.tables[what.cell].word)
                words[word] = address(store.tables[what.cell].word.data)
            elif isinstance(what, TextCode):
                words[word] = store.strings.code(what.text)
        logs = (self._column(*each).log for each in self.translation.unlogged)
        self.logs = list(dict.fromkeys(filter(None, logs)))
        words[Header.IDS], words[Header.CAPACITY] = address(store.allocator.ids), store.capacity
        self._block.view(np.uint64)[Header.SYSTEM_KEY] = random.derive(store.seed, self.translation.salt)
        self._layout, self._strings, self._seed = store.layout, store.strings, store.seed

    def aim(self, members: int, start: int, stop: int, listed: bool) -> None:
        """Set the positions to run. `members` is the address of a list of slots, or of a byte for each."""
        store, words = self._store, self._words
        if self._layout != store.layout or self._strings is not store.strings or self._seed != store.seed:
            self._bind()
        words[_POSITION], words[_STOP], words[_MEMBERS] = start, stop, members
        words[_TICK], words[_PASSED], words[_LISTED] = store.tick, 0, listed
        words[_RECORDS_USED] = 0  # Ctrl-C may have come just as a chain returned.

    def step_over(self) -> None:
        """Set the loop to go on after the entity that it handed back."""
        store, words = self._store, self._words
        if self._layout != store.layout or self._strings is not store.strings:
            self._bind()
        words[_POSITION] += 1
        words[_PASSED] = 0

    def run(self, deliver: Callable[[Recorded], None], status: int | None = None) -> bool:
        """Run what `aim` set, or go on from the `status` with which the code returned to another caller.

        Returns False if it stopped at an entity that is to be handed back.
        """
        words = self._words
        for log in self.logs:
            log.add_all()
        try:
            if self._spawned and status is None:
                self._fill_pool()
            if self._signals and words[_STOP] > STRETCH:
                status = self._run_in_stretches()
            elif status := self._call(self.address) if status is None else status:
                status = self._retry(status)
        except BaseException:  # From a signal handler. What was recorded goes with the tick.
            words[_RECORDS_USED] = words[_POOL_USED] = words[_POOL_SIZE] = words[_GROW] = 0
            raise
        finally:
            if self._bindings:
                for after in self._afters:
                    after()
        if words[_RECORDS_USED] or words[_POOL_SIZE]:
            self._deliver(deliver, not status)
        return not status

    def last_stop(self) -> tuple[int, HandBackSite]:
        """After a hand-back: how many entities were done since `aim`, and where the next one stopped."""
        return self._words[_PASSED], self.translation.hand_back_sites[self._words[self._site_word]]

    def _retry(self, status: int) -> int:
        """Make room and go on, until the loop is done or hands an entity back."""
        words = self._words
        while status:
            if self._undo:
                self._undo.require_whole()
            if self._signals and (failure := self._signals.take_failure()):
                words[Header.CHECK_SIGNALS] = self._signals.address
                raise failure
            if status == _RECORDS_FULL:
                self._records = grown(self._records, 4 * len(self._records) + 256, len(self._records))
                words[Header.RECORDS], words[Header.RECORDS_SIZE] = address(self._records), len(self._records)
            elif status == _POOL_EMPTY:
                self._fill_pool()
            elif first := words[_GROW]:
                words[_GROW] = 0
                self._bindings[first].grow()
            else:
                break
            for binding in self._bindings.values():
                binding.retrying()
            status = self._call(self.address)
        return status

    def _fill_pool(self) -> None:
        """Nothing is reserved until delivery, so a longer look ahead starts with the same ids."""
        words = self._words
        count = max(self._spawned * 5 // 4 + 64, 4 * words[_POOL_SIZE])
        if not count <= len(self._pool) <= 16 * count:
            self._pool = np.empty(2 * count, np.int64)
            words[_POOL] = address(self._pool)
        self._store.allocator.peek_into(self._pool, count)
        words[_POOL_SIZE] = count

    def _run_in_stretches(self) -> int:
        words, end = self._words, self._words[_STOP]
        while True:
            words[_STOP] = stop = min(words[_POSITION] // STRETCH * STRETCH + STRETCH, end)
            if (status := self._retry(self._call(self.address))) or stop == end:
                words[_STOP] = end
                return status
            words[_POSITION] = stop

    def _deliver(self, deliver: Callable[[Recorded], None], finished: bool) -> None:
        """A run's last records and ids need no copy, since they are applied before the next run."""
        words = self._words
        count, spawned = words[_RECORDS_USED], words[_POOL_USED]
        words[_RECORDS_USED] = words[_POOL_USED] = words[_POOL_SIZE] = 0
        self._spawned = spawned
        if count:
            ids, records = self._pool[:spawned], self._records[:count]
            if not finished:
                ids, records = ids.copy(), records.copy()
            if spawned:
                self._store.allocator.claim(ids)
            deliver(Recorded(self.translation.sites, records, ids))
