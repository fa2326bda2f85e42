"""Finds the slots that match a filter, and caches them until one of its cells is added or removed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.buffers import Index
from cellengine.core.store.masks import Selection
from cellengine.core.store.members import NO_MEMBERS, Members
from cellengine.core.store.table import Table

_FEW = 256
"""In a large store, a required cell with at most this many holders is tested on those alone."""
_MANY_SLOTS = 16384
_HANDFUL = 8
"""So many slots are tested one by one in less time than numpy's calls take."""


@dataclass(frozen=True)
class Filter:
    """Entities with all of `cells`, none of `without` and, if it is not empty, one of `any_of`."""

    cells: frozenset[str] = frozenset()
    without: frozenset[str] = frozenset()
    any_of: frozenset[str] = frozenset()

    @cached_property
    def names(self) -> frozenset[str]:
        return self.cells | self.without | self.any_of

    def accepts(self, present: frozenset[str]) -> bool:
        """Whether an entity with exactly these cells fits."""
        return (
            self.cells <= present
            and not self.without & present
            and bool(self.any_of & present or not self.any_of)
        )


class TableSource(Protocol):
    """What a query needs of a `Store`."""

    everyone: Table
    matches: dict[Filter, "Match"]

    def table(self, name: str) -> Table: ...


class Match:
    """One filter's members in one store. Get it from `match_for`, so that equal filters share the work."""

    def __init__(self, store: TableSource, filter: Filter) -> None:
        self.store = store.everyone.store
        self.filter = filter
        self._required = [store.table(name) for name in sorted(filter.cells)] or [store.everyone]
        self._without = [store.table(name) for name in sorted(filter.without)]
        self._any_of = [store.table(name) for name in sorted(filter.any_of)]
        self._tables = self._required + self._without + self._any_of
        self._has_words = False
        self._selection = Selection(self._required, self._without, self._any_of)
        self._store_version = self._table_versions = -1
        self._members = NO_MEMBERS
        self._rare: tuple[Table, int] | None = None
        """The cell among whose holders the members were last found, and its version then."""

    def members(self) -> Members:
        if self._store_version != self.store.version:
            self._store_version = self.store.version
            versions = 0
            for table in self._tables:
                versions += table.version
            if versions != self._table_versions:
                self._table_versions = versions
                if not self._has_words:
                    self._allocate_words()
                extent = self.store.extent
                few = self._among_few() if self._rare or extent >= _MANY_SLOTS else None
                self._members = few or self._selection.find(extent)
        return self._members

    def _allocate_words(self) -> None:
        """This waits for the first use, because each word in use adds to every despawn and snapshot."""
        for table in self._tables:
            self.store.allocate_word(table.word)
        self._has_words = True

    def _among_few(self) -> Members | None:
        """The members, if a required cell has few holders.

        This keeps a query of the players cheap however many entities that share one of its cells come and go.
        """
        before, self._rare = self._rare, None
        if self.store.extent < _MANY_SLOTS or len(self._tables) == 1:
            return None
        for table in self._required:
            if table.last_holders.count <= _FEW and (holders := table.holders()).count <= _FEW:
                self._rare = table, table.version
                if holders.count > _HANDFUL:
                    slots = holders.slots[self.test(holders.slots)]
                else:
                    slots = np.array([*filter(self.fits, holders.slots.data)], np.int64)
                # If that cell has not changed either, the same slots hold the same entities.
                same = self._rare == before and slots.tobytes() == self._members.slots.tobytes()
                return self._members if same else Members.of_slots(slots)
        return None

    def fits(self, slot: int) -> bool:
        for table in self._required:
            if not table.has_one(slot):
                return False
        for table in self._without:
            if table.has_one(slot):
                return False
        return not self._any_of or any(table.has_one(slot) for table in self._any_of)

    def test(self, index: Index, flipped: Table | None = None) -> NDArray[np.bool_]:
        """Which of these slots fit, or would if each gained or lost the cell `flipped`."""
        if not self._has_words:
            self._allocate_words()
        return self._selection.test(index, flipped)


def match_for(store: TableSource, filter: Filter) -> Match:
    """The store's shared Match for a filter. Raises CellEngineError for an unknown cell."""
    if filter not in store.matches:
        store.matches[filter] = Match(store, filter)
    return store.matches[filter]
