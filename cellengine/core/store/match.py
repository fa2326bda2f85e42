"""Finds the slots that match a filter, and caches them until one of its cells is added or removed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.base import Word
from cellengine.core.store.buffers import Index, Slots
from cellengine.core.store.members import Members
from cellengine.core.store.table import Table

LARGE = 16384
"""Below this many slots, testing them all is cheap enough that no shortcut is tried."""
_FEW = 8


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


class Tables(Protocol):
    """What a query needs of a `Store`."""

    everyone: Table
    matches: dict[Filter, "Match"]

    def table(self, name: str) -> Table: ...


class Match:
    """One filter's members in one store. Get it from `match_for`, so that equal filters share the work."""

    def __init__(self, store: Tables, filter: Filter) -> None:
        self.store = store.everyone.store
        self.filter = filter
        self._required = [store.table(name) for name in sorted(filter.cells)] or [store.everyone]
        self._without = [store.table(name) for name in sorted(filter.without)]
        self._any_of = [store.table(name) for name in sorted(filter.any_of)]
        self._tables = self._required + self._without + self._any_of
        wanted = _by_word(self._required)
        self._tests = [
            (word, mask, wanted.get(word, np.uint8(0)))
            for word, mask in _by_word(self._required + self._without).items()
        ]
        self._any_masks = list(_by_word(self._any_of).items())
        self._impossible = bool(filter.cells & filter.without)
        self._store_version = self._table_versions = -1
        self._members: Members
        self._rare: tuple[Table, int, Slots] | None = None
        """The rarest required cell: its table, that table's version, and its slots, which include every
        match.
        """
        self._versions = [-1] * len(self._required)

    def members(self) -> Members:
        if self._store_version != self.store.version:
            self._store_version = self.store.version
            versions = 0
            for table in self._tables:
                versions += table.version
            if versions != self._table_versions:
                self._table_versions = versions
                if not self._is_unchanged():
                    self._members = Members(self.test(slice(0, self.store.extent)))
        return self._members

    def _is_unchanged(self) -> bool:
        """Whether the members are surely the same, tested only on the few slots that have a rare cell.

        This keeps a query of the players cheap while many other entities that share one of its cells come and
        go.
        """
        if self.store.extent < LARGE:
            return False
        before, self._versions = self._versions, [table.version for table in self._required]
        if self._rare is None or self._rare[0].version != self._rare[1]:
            steady = [
                table for table, old in zip(self._required, before, strict=True) if table.version == old
            ]
            found = [(table, table.version, table.slots()) for table in steady]
            self._rare = min(found, key=lambda each: len(each[2]), default=None)
        if self._rare is None or len(slots := self._rare[2]) > _FEW:
            return False
        fitting: list[int] = self._members.slots.tolist()
        return [slot for slot in slots.tolist() if self.fits(slot)] == fitting

    def fits(self, slot: int) -> bool:
        return (
            all(table.has_one(slot) for table in self._required)
            and not any(table.has_one(slot) for table in self._without)
            and (not self._any_of or any(table.has_one(slot) for table in self._any_of))
        )

    def test(self, index: Index, flipped: Table | None = None) -> NDArray[np.bool_]:
        """Which of these slots fit, or would if each gained or lost the cell `flipped`."""
        fits: NDArray[np.bool_] | None = None
        for word, mask, wanted in self._tests:
            test = self._bits(word, mask, index, flipped) == wanted
            fits = test if fits is None else np.logical_and(fits, test, out=fits)
        assert fits is not None
        if self._any_masks:
            fits &= np.logical_or.reduce([self._bits(*each, index, flipped) != 0 for each in self._any_masks])
        if self._impossible:
            fits[...] = False
        return fits

    def _bits(self, word: Word, mask: np.uint8, index: Index, flipped: Table | None) -> NDArray[Any]:
        self.store.allocate_word(word)
        values: NDArray[Any] = word.data[index] & mask
        if flipped is not None and flipped.word is word:
            values ^= flipped.bit & mask
        return values


def _by_word(tables: list[Table]) -> dict[Word, np.uint8]:
    masks: dict[Word, np.uint8] = {}
    for table in tables:
        masks[table.word] = masks.get(table.word, np.uint8(0)) | np.uint8(table.bit)
    return masks


def match_for(store: Tables, filter: Filter) -> Match:
    """The store's shared Match for a filter. Raises CellEngineError for an unknown cell."""
    if filter not in store.matches:
        store.matches[filter] = Match(store, filter)
    return store.matches[filter]
