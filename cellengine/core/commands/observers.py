"""Tells `on_enter` and `on_exit` hooks of the entities that start or cease to match their systems."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from cellengine.core.store.buffers import Slots
from cellengine.core.store.hierarchy import Hierarchy
from cellengine.core.store.match import Match
from cellengine.core.store.table import Table


@dataclass(frozen=True)
class MatchObserver:
    """Told of slots just after they start to fit `match`, and just before they cease to."""

    match: Match
    entered: Callable[[Slots], None] | None
    leaving: Callable[[Slots], None] | None


class Observers(list[MatchObserver]):
    """The `sees_` methods say whether a change may run a hook, so that other changes can take quick ways."""

    def sees_cell(self, name: str) -> bool:
        return any(name in observer.match.filter.names for observer in self)

    def sees_spawn(self, nodes: Iterable[frozenset[str]]) -> bool:
        """Given the cells of each entity."""
        return any(observer.match.filter.accepts(cells) for cells in nodes for observer in self)

    def sees_any_death(self) -> bool:
        return any(observer.leaving for observer in self)

    def sees_death(self, slots: int | Slots) -> bool:
        if isinstance(slots, int):
            return any(observer.leaving and observer.match.fits(slots) for observer in self)
        return any(observer.leaving and observer.match.test(slots).any() for observer in self)

    def born(self, slots: Slots) -> None:
        for observer in self:
            if observer.entered:
                observer.entered(slots[observer.match.test(slots)])

    def dying(self, roots: Slots, hierarchy: Hierarchy) -> Slots:
        """Tell of these distinct slots, then of each level below them. Returns all that must go.

        A hook may move entities in or out of the family, so each level is looked up after the one above.
        """
        doomed = hierarchy.descendants(roots)
        if not self.sees_death(doomed):
            return doomed
        told, level = [], roots
        while len(level):
            for observer in self:
                if observer.leaving:
                    observer.leaving(level[observer.match.test(level)])
            told.append(level)
            doomed = np.concatenate(told)
            level = np.setdiff1d(hierarchy.descendants(doomed, depth=1), doomed, assume_unique=True)
        return np.sort(doomed)

    def flip(self, table: Table, slots: Slots, change: Callable[[], None]) -> None:
        """Make a change by which each of `slots` gains or loses a cell."""
        affected = [
            (observer, observer.match.test(slots), observer.match.test(slots, table))
            for observer in self
            if table.cell.name in observer.match.filter.names
        ]
        for observer, before, after in affected:
            if observer.leaving:
                observer.leaving(slots[before & ~after])
        change()
        for observer, before, after in affected:
            if observer.entered:
                observer.entered(slots[after & ~before])
