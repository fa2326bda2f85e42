"""Keeps the arrays that game code holds in step with their columns.

A held array has one column's rows for a fixed list of entities, as contiguous memory that any code may write.
If their slots are consecutive it is a view of the column. Otherwise it is a copy, and a second copy, the
shadow, shows which elements have been written since. Those are *pushed* to the column before anything else
uses it, and the copy is *pulled* from the column after anything else has written it.

A view turns into a copy when the column moves to new memory, and the column moves before a new entity takes
one of the view's slots. So an array stands for the same entities for as long as it is held.
"""

import weakref
from bisect import bisect_left
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.base import ColumnBase
from cellengine.core.store.buffers import Index, Slots, as_slots
from cellengine.core.store.members import Members

Span = tuple[int, int]
"""A half-open range of slots: (first, stop)."""

EVERYWHERE: Span = (0, SLOT_MASK + 1)
_ALL = slice(None)
_IDLE_VIEWS = 8
"""How many views a column keeps ready before it looks for those that nobody holds."""
_SPARES = 3
"""How many unused copies a column keeps, to reuse their memory."""
_SHORT = 16384
"""Up to this many bytes, it is quicker to compare bytes than arrays."""


class _Marker(np.ndarray[Any, Any]):
    """Tags the memory behind every array given to game code, so that `is_field_array` can recognise it."""


def is_field_array(array: NDArray[Any]) -> bool:
    """Whether this is a field's array, or a view of one, so that its values are the world's."""
    base: Any = array
    while isinstance(base, np.ndarray):
        base = base.base
    return isinstance(base, memoryview) and isinstance(base.obj, _Marker)


def span_of(index: Index) -> Span:
    if isinstance(index, slice):
        return index.start, index.stop
    return (int(index.min()), int(index.max()) + 1) if index.size else (0, 0)


class HeldArray:
    """A column's rows as given to game code, in `array`. It is in use while that or any view
    of it is alive.
    """

    def __init__(self, arrays: "HeldArrays", members: Members, optional: bool) -> None:
        table, column = arrays.table, arrays.column
        self.arrays, self.members, self.optional = arrays, members, optional
        self.version = table.version
        self._ids = members.ids(table.store.allocator)
        self.complete = not optional or bool(table.has(members.index).all())
        """Whether all the members had the cell at `version`."""
        self.shadow: NDArray[Any] | None = None
        if isinstance(members.index, slice) and self.complete and not arrays.is_parent:
            self.rows = column.memory[members.index]
        else:
            self.rows = column.load(members.slots, None if self.complete else table.has(members.slots))
            self.shadow = self.rows.copy()
        self._buffer = self.rows.view(_Marker).data
        # Going through a memoryview makes `array` the numpy base of all its views, so they keep it alive.
        self.array: Any = np.asarray(self._buffer)
        self.wrapper: Any = None
        """The ColumnArray of `array`, once one has been made."""

    def is_for(self, members: Members, optional: bool) -> bool:
        return (
            self.members is members
            and self.version == self.arrays.table.version
            and self.optional == optional
        )

    def renew(self) -> None:
        """Refill an unused copy so that it can be handed out again, which is cheaper than allocating a new
        one.
        """
        assert self.shadow is not None
        if self.complete:
            self.shadow[...] = self.arrays.column.memory.take(self.members.slots, 0, self.rows, "clip")
        else:
            self.pull(EVERYWHERE)
        self.array = np.asarray(self._buffer)

    def is_in_use(self) -> bool:
        """Whether game code still refers to the array. If not, `array` becomes None."""
        if self.array is not None:
            probe, self.array, self.wrapper = weakref.ref(self.array), None, None
            self.array = probe()
        return self.array is not None

    def span(self, first: int, stop: int) -> Span:
        """The range of slots that rows `first` to `stop` of this array cover."""
        slots = self.members.slots.data
        return (slots[first], slots[stop - 1] + 1) if first < stop else (0, 0)

    def _within(self, span: Span) -> slice:
        if span is EVERYWHERE:
            return _ALL
        slots = self.members.slots.data
        return slice(bisect_left(slots, span[0]), bisect_left(slots, span[1]))

    def present(self, part: slice) -> NDArray[np.bool_] | None:
        """Which of these rows' entities are alive and have the cell, or None if all do."""
        table = self.arrays.table
        if self.complete and self.version == table.version:
            return None
        index = self.members.index if part is _ALL else self.members.slots[part]
        present: NDArray[np.bool_] = table.has(index) & (table.store.allocator.ids[index] == self._ids[part])
        if not present.all():
            return present
        if part is _ALL and self.complete:
            self.version = table.version
        return None

    def push(self, span: Span, *, alone: bool = False) -> None:
        """Write this copy's changes to the column. `alone` means that nothing else can have written the
        column.
        """
        assert self.shadow is not None
        part, rows, shadow, column = _ALL, self.rows, self.shadow, self.arrays.column
        if span is not EVERYWHERE:
            part = self._within(span)
            rows, shadow = rows[part], shadow[part]
        if rows.nbytes <= _SHORT and rows.tobytes() == shadow.tobytes():
            return
        bits = f"u{rows.itemsize}"
        changed = rows.view(bits) != shadow.view(bits)
        count = np.count_nonzero(changed)
        if not count:
            return
        slots, present = self.members.slots[part], self.present(part)
        if alone and present is None and 8 * count > changed.size and not self.arrays.is_parent:
            column.memory[slots] = shadow[...] = rows
            return
        if present is not None:
            changed[~present] = False
        at = changed.nonzero()
        before, shadow[...] = shadow[at], rows
        if not self.arrays.is_parent:
            column.memory[(slots[at[0]], *at[1:])] = rows[at]
            return
        try:
            column.store.reparent(slots[at], rows[at])
        except BaseException:
            rows[at] = shadow[at] = before
            raise

    def pull(self, span: Span) -> None:
        """Refresh this copy from the column. The row of an entity that has died or lost the cell keeps its
        last value, or gets the default if the cell is optional.
        """
        assert self.shadow is not None
        part, column = self._within(span), self.arrays.column
        slots, present = self.members.slots[part], self.present(part)
        if present is None:
            self.shadow[part] = column.memory.take(slots, 0, self.rows[part], "clip")
            return
        values = column.load(slots, present)
        if not self.optional:
            values[~present] = self.rows[part][~present]
        self.rows[part] = self.shadow[part] = values


class _LateWrite(HeldArray):
    """Stands among a column's copies for one value that is worked out when it is pushed."""

    def __init__(self, arrays: "HeldArrays", slot: int, stored: Callable[[], Any]) -> None:
        self.arrays, self.members, self._stored = arrays, Members.of_slots(np.array([slot])), stored
        # Like any copy, it is kept until a push finds that nobody holds its array.
        self.version, self.shadow, self.array = -1, np.zeros(0), np.zeros(0)

    def push(self, span: Span, *, alone: bool = False) -> None:
        self.arrays.column.memory[self.members.first] = self._stored()

    def pull(self, span: Span) -> None:
        """It has no rows."""


class HeldArrays:
    """One column's held arrays. `stale` says that the column may have changed since the last pull."""

    __slots__ = ("_spares", "_watched", "all", "column", "copies", "is_parent", "stale", "table")

    def __init__(self, column: ColumnBase) -> None:
        self.table, self.column = column.table, column
        self.is_parent = column.field.path == "node.parent"
        self.all: list[HeldArray] = []
        self.copies: list[HeldArray] = []
        self.stale = False
        self._watched: _WatchedCells | None = None
        self._spares: list[HeldArray] = []

    @property
    def needs_sync(self) -> bool:
        """Whether some array may lack a write that was made to another, or to the column."""
        return bool(self.copies) and (self.stale or len(self.all) > 1)

    def hand_out(self, members: Members, optional: bool) -> tuple[HeldArray, NDArray[Any]]:
        """The HeldArray for these members, and its array, which is up to date."""
        if self.column.log:
            self.column.log.add_all()
        for held in self.all:
            if held.is_for(members, optional):
                array = held.array
                if self.copies and self.needs_sync:
                    self.sync()
                return held, array
        if self.copies or len(self.all) >= _IDLE_VIEWS:
            self.sync()
        for held in self._spares:
            if held.is_for(members, optional):
                self._spares.remove(held)
                held.renew()
                break
        else:
            held = HeldArray(self, members, optional)
        array = held.array
        self.all.append(held)
        self.table.has_held_arrays = True
        if held.shadow is not None:
            self.copies = [*self.copies, held]
            self.stale = False
            self._watch()
        return held, array

    def write_later(self, slot: int, stored: Callable[[], Any]) -> None:
        """Write what `stored` returns, just before anything next uses the column or a system ends.

        It suits a value that changes often and is costly to encode.
        """
        self.push()
        if self.all:  # Game code would see the old value in the array that it holds.
            self.column.memory[slot] = stored()
            self.pull()
        else:
            self.copies = [late := _LateWrite(self, slot, stored)]
            self.all, self.table.has_held_arrays = [late], True
            self._watch()
        if self.column.log:
            self.column.log.add(slot)

    def push(self, span: Span = EVERYWHERE) -> None:
        """Write the copies' changes to the column, and forget the arrays that are no longer in use."""
        alone, ended = not self.stale and len(self.all) == 1, span is EVERYWHERE
        try:
            for held in self.copies:
                in_use = held.is_in_use()
                ended |= not in_use
                held.push(span if in_use else EVERYWHERE, alone=alone)
        finally:
            if ended:
                self._forget_unused()

    def pull(self, span: Span = EVERYWHERE) -> None:
        """Update the copies after a write to the column. A `push` must have come before that write."""
        for held in self.copies:
            held.pull(span)
        if span is EVERYWHERE:
            self.stale = False

    def sync(self, span: Span = EVERYWHERE) -> None:
        self.push(span)
        self.pull(span)

    def settle(self) -> None:
        stale = self.stale or len(self.all) > 1
        self.push()
        if stale:
            self.pull()

    def _forget_unused(self) -> None:
        """Forget the views that nobody holds, and the copies that `push` found unused."""
        kept, copies = [], []
        for held in self.all:
            if held.shadow is None:
                if held.is_in_use():
                    kept.append(held)
            elif held.array is not None:
                kept.append(held)
                copies.append(held)
            elif type(held.members.index) is not slice:
                self._spares.insert(0, held)
                del self._spares[_SPARES:]
        self.stale = bool(copies) and (self.stale or len(kept) < len(self.all))
        self.all, self.copies = kept, copies
        self._watch()

    def _watch(self) -> None:
        column = self.column
        if self.copies:
            column.cells = self._watched = self._watched or _WatchedCells(self)
            column.store.unsettled[self] = None
        else:
            column.cells = column.bare_cells
            column.store.unsettled.pop(self, None)

    def move(self) -> None:
        """Give the column new memory, and leave the old to the views that game code holds."""
        column = self.column
        column.reallocate(len(column.memory))
        self.moved()
        column.store.layout += 1

    def moved(self) -> None:
        """Turn the views into copies, after the column has moved to new memory."""
        for held in self.all:
            if held.shadow is None and held.is_in_use():
                held.shadow = held.rows.copy()
        self._forget_unused()

    def make_room(self, index: Index) -> None:
        """Call before these slots get the cell. It moves the column if a view covers one of them."""
        self.push(span_of(index))
        self._forget_unused()
        if self.all:
            fresh: Slots = as_slots(index)[~self.table.has(index)]
            views = [held.members for held in self.all if held.shadow is None]
            if any(((fresh >= view.first) & (fresh < view.stop)).any() for view in views):
                self.move()

    def replaced(self, same_structure: bool) -> None:
        """Resync the held arrays after a restore or load, when a view's slots may hold different entities."""
        version = self.table.version
        if same_structure and not self.copies and all(held.version == version - 1 for held in self.all):
            for held in self.all:
                held.version = version
            return
        self._forget_unused()
        outdated = [
            (held, present)
            for held in self.all
            if held.shadow is None and (present := held.present(_ALL)) is not None
        ]
        if outdated:
            self.move()
        for held, present in outdated:
            held.rows[~present] = self.column.default
        self.sync()

    def close(self) -> None:
        """Make the arrays read-only, because the store has been replaced and a write would be lost."""
        for held in self.all:
            if held.array is not None:
                held.array.flags.writeable = False


class _WatchedCells:
    """Replaces `Column.cells` while there are copies, and syncs only the slot that is read or written."""

    def __init__(self, arrays: HeldArrays) -> None:
        self._arrays = arrays

    def __getitem__(self, slot: Any) -> Any:
        if type(slot) is slice:
            return map(self.__getitem__, range(slot.start, slot.stop))
        self._arrays.push((slot, slot + 1))
        return self._arrays.column.bare_cells[slot]

    def __setitem__(self, slot: int, value: Any) -> None:
        arrays, span = self._arrays, (slot, slot + 1)
        arrays.push(span)
        arrays.column.bare_cells[slot] = value
        arrays.pull(span)
