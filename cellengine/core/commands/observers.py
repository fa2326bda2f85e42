"""Reports structural changes to systems' `on_enter` and `on_exit` hooks, and to plugins' hooks."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np

from cellengine.core.hooks import Listeners, WorldHooks
from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Index, Slots, as_slots, distinct, take
from cellengine.core.store.match import Match
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table


@dataclass(frozen=True)
class MatchObserver:
    """Callbacks that get slots just after they start matching `match`, and just before they stop."""

    match: Match
    entered: Callable[[Slots], None] | None
    leaving: Callable[[Slots], None] | None


class Observers(list[MatchObserver]):
    """A world's match observers. Code that changes structure reports here, which also calls `Hooks`.

    Where a method takes `slots`, an int stands for one slot, and spares the work of arrays.
    """

    def __init__(self, store: Store, hooks: WorldHooks) -> None:
        self._store, self._hooks = store, hooks
        self.dying: Slots | None = None
        """While a despawn runs `on_exit`, the slots of its entities, down to the level that is being told."""

    def sees_cell(self, name: str) -> bool:
        """Whether adding or removing this cell may call anything."""
        listeners: Any = self._hooks.after_add + self._hooks.before_remove
        return any(name in each.match.filter.names for each in self) or any(
            each.__self__.watched_cell in (None, name) for each in listeners
        )

    def sees_spawn(self, cells: frozenset[str], *, admitted: bool = False) -> bool:
        """Whether spawning an entity with these cells may call anything. Nothing refuses one `admitted`."""
        listeners: Any = (() if admitted else self._hooks.refuse_spawn) + self._hooks.after_spawn
        return any(each.entered and each.match.filter.accepts(cells) for each in self) or any(
            each.__self__.watched_cell in (None, *cells) for each in listeners
        )

    def despawn_watches(self) -> list[frozenset[str]]:
        """Sets of cells. A despawn calls nothing unless the entity has all the cells of one."""
        listeners: Any = self._hooks.refuse_despawn + self._hooks.before_despawn
        watched = [frozenset({each.__self__.watched_cell} - {None}) for each in listeners]
        return watched + [each.match.filter.cells for each in self if each.leaving]

    def sees_despawn(self, slot: int) -> bool:
        """Whether despawning this entity would run an `on_exit` hook."""
        return any(each.leaving and each.match.fits(slot) for each in self)

    def _watched(self, listener: Any, slots: int | Index) -> Ids | None:
        """The ids of the living entities in `slots` that a plugin's hook watches, if there are any."""
        store, cell = self._store, listener.__self__.watched_cell
        table = store.everyone if cell is None else store.table(cell)
        if isinstance(slots, int):
            return store.allocator.ids[slots : slots + 1].copy() if table.has_one(slots) else None
        ids: Ids = take(store.allocator.ids, slots)[table.has(slots)]
        return ids if len(ids) else None

    def tell(self, listeners: Listeners, slots: int | Index) -> None:
        for listener in listeners:
            if (ids := self._watched(listener, slots)) is not None:
                listener(ids)

    def refused(self, listener: Callable[[Ids], Any], slots: int | Index) -> Ids | None:
        """The ids that one `refuse_spawn` or `refuse_despawn` hook refuses, if there are any."""
        if (ids := self._watched(listener, slots)) is None or (flags := listener(ids)) is False:
            return None
        refused = ids if flags is True else ids[np.full(len(ids), flags, np.bool_)]
        return refused if len(refused) else None

    def spawned(self, slots: int | Index, kinds: Collection[frozenset[str]] = ()) -> None:
        """`kinds`, if given, has each set of cells that the entities have. It spares testing them."""
        if self._hooks.after_spawn:
            self.tell(self._hooks.after_spawn, slots)
        for each in self:
            if each.entered and not isinstance(slots, int):
                if not kinds or any(map(each.match.filter.accepts, kinds)):
                    each.entered(as_slots(slots)[each.match.test(slots)])
            elif each.entered and isinstance(slots, int) and each.match.fits(slots):
                each.entered(np.array([slots]))

    def despawning(self, roots: Slots) -> Slots:
        """Run `on_exit` for these distinct slots, then for their descendants, level by level. Returns all the
        slots to destroy.

        A hook may move entities into or out of the tree, so each level is looked up after the one above.
        """
        hierarchy = self._store.hierarchy
        doomed = roots if hierarchy.flat else hierarchy.descendants(roots)
        if not self or not any(each.leaving and each.match.test(doomed).any() for each in self):
            return doomed
        told, level = [], roots
        try:
            while len(level):
                told.append(level)
                self.dying = doomed = np.concatenate(told)
                for each in self:
                    if each.leaving:
                        each.leaving(level[each.match.test(level)])
                level = np.setdiff1d(hierarchy.descendants(doomed, depth=1), doomed, assume_unique=True)
        finally:
            self.dying = None
        return np.sort(doomed)

    def changing(
        self, table: Table, slots: Slots, change: Callable[[], None], added: Slots | None = None
    ) -> None:
        """Call `change`, which adds a cell to `slots` or removes it, and run the hooks before and after.

        For an add, `added` is every slot that is written, including those that already have the cell.
        """
        if not self and not self._hooks.structural:
            return change()
        name = table.cell.name
        affected = [
            (each, each.match.test(slots), each.match.test(slots, table))
            for each in self
            if name in each.match.filter.names
        ]
        for each, before, after in affected:
            if each.leaving:
                each.leaving(slots[before & ~after])
        if added is None:
            self._tell_of_cell(self._hooks.before_remove, slots, name)
        change()
        if added is not None:
            self._tell_of_cell(self._hooks.after_add, added, name)
        for each, before, after in affected:
            if each.entered:
                each.entered(slots[after & ~before])

    def _tell_of_cell(self, listeners: Any, slots: Slots, name: str) -> None:
        for listener in listeners:
            if listener.__self__.watched_cell in (None, name):
                listener(self._store.allocator.ids[distinct(slots)], name)
