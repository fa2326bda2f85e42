"""The work that a server does once per send for all clients: grouping entities, and finding changes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.networking.cells import OWNER, PREFAB, SCOPE
from cellengine.addons.networking.wire_types import TEXT_BYTES, WireField
from cellengine.core.errors import MisfitError, show
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, grown
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table
from cellengine.net.replication.change_kernels import absorb, arrange
from cellengine.net.replication.families import (
    AVATAR,
    ICON,
    LISTED,
    PLACED,
    PRIVATE,
    SCENERY,
    VIEW,
    Families,
    Values,
)
from cellengine.net.replication.layout import JUMPED, CellLanes, LaneLayout
from cellengine.net.replication.texts import Texts

_SCENERY = ("tile_map", "map_layer")
_CLIENT_MADE = (*_SCENERY, "tile_chunk", "hud")
"""Clients make their own entities with these cells, so a transform alone is no reason to send one."""
_FAMILY_FIELDS = (
    (SCOPE, "to"),
    (SCOPE, "channel"),
    (SCOPE, "priority"),
    ("node", "parent"),
    (OWNER, "player"),
)
"""The fields from which families are computed."""


class Misfits(NamedTuple):
    """For each field, the entities whose values do not fit its wire type.

    `failure` describes one that was not already known, if there is one.
    """

    ids: dict[WireField, Ids]
    failure: MisfitError | None


class InterestIndex:
    """Tracks families and changed values by comparing the store with the last send.

    Slot 0, which no entity has, holds the resources.
    """

    def __init__(self, store: Store, layout: LaneLayout) -> None:
        self._store, self._layout, self._texts = store, layout, Texts()
        self.now = 0
        """The number of the latest send."""
        self._size = 1
        self._bits = np.zeros((layout.count, 1), np.int64)
        self._stamps = np.zeros((1, layout.count), np.int64)
        self._touched = np.zeros(1, np.int64)
        self._jumped = np.zeros(0, np.int64)
        self._arranged: tuple[object, Families] | None = None
        self._present: list[NDArray[np.bool_]] = []
        """For each part of the layout, the slots that have that cell and could be sent to some client."""
        self._present_taken = False
        self._fallible = [
            (index, self._table(part).columns[wire.field.name], wire)
            for index, part in enumerate(layout.parts)
            for wire in part.cell.fields
            if wire.is_text or wire.safe_range
        ]

    def teleport(self, slots: Slots | None) -> None:
        store = self._store
        if len(self._jumped) < store.capacity:
            self._jumped = grown(self._jumped, store.capacity, len(self._jumped))
        index = slice(0, store.extent) if slots is None else slots
        self._jumped[index] = store.allocator.ids[index]

    def families(self, players: int) -> Families:
        """The current families. They are recomputed only if something that they depend on has changed."""
        store = self._store
        # A restored world may be smaller, and clients still hold what was in the slots beyond it.
        size = self._size = max(self._size, store.extent)
        columns = (store.tables[cell].columns[name] for cell, name in _FAMILY_FIELDS)
        arrays: list[NDArray[Any]] = [store.allocator.ids, *(word.data for word in store.words)]
        arrays += [column.data for column in columns]
        basis = players, [each[:size].tobytes() for each in arrays]
        if self._arranged is None or self._arranged[0] != basis:
            self._arranged = basis, self._arrange(players)
        return self._arranged[1]

    def _arrange(self, players: int) -> Families:
        store, size = self._store, self._size
        ids = store.allocator.ids[:size].clip(0)
        head, member, gate, next_owned = np.zeros((4, size), np.int32)
        families = Families(
            ids,
            self._flags(),
            self._field(SCOPE, "to", VIEW, np.uint8),
            np.zeros(size, np.uint8),
            self._field(SCOPE, "channel", 0, np.uint32),
            self._field(SCOPE, "priority", 1, np.float32),
            (self._field("node", "parent", 0, np.int64) & SLOT_MASK).astype(np.int32),
            self._field(OWNER, "player", -1, np.int32),
            head,
            member,
            gate,
            next_owned,
            np.zeros(players, np.int32),
        )
        sendable = np.zeros(size, np.bool_)
        arrange(families, sendable)
        self._present = [
            np.ones(1, np.bool_) if part.cell.resource else self._having(part.cell.name) & sendable
            for part in self._layout.parts
        ]
        self._present_taken = False
        return families

    def _flags(self) -> NDArray[np.uint8]:
        """The flags that depend only on an entity's own cells."""
        listed = [part.cell for part in self._layout.parts if part.cell.listed and not part.cell.resource]
        for_all = {cell.name for cell in listed if not cell.owner_only}
        placed, looks = self._having("transform"), self._having(PREFAB)
        public = self._having(*for_all - {"transform"}) | (placed & looks)
        if "transform" in for_all:
            public |= placed & ~self._having(*_CLIENT_MADE)
        secret = self._having(*(cell.name for cell in listed if cell.owner_only))
        chosen = {
            LISTED: (public | secret | looks) & ~self._having("net_record"),
            PRIVATE: secret & ~public,
            ICON: looks & ~(public | secret),
            PLACED: placed,
            SCENERY: self._having(*_SCENERY),
            AVATAR: self._having("net_avatar"),
        }
        flags = np.zeros(self._size, np.uint8)
        for flag, slots in chosen.items():
            flags |= slots.view(np.uint8) * np.uint8(flag)
        return flags

    def _having(self, *cells: str) -> NDArray[np.bool_]:
        found = np.zeros(self._size, np.bool_)
        for table in map(self._store.tables.__getitem__, cells):
            if table.allocated:
                found |= table.has(slice(0, self._size))
        return found

    def _field(self, cell: str, name: str, missing: float, kind: Any) -> NDArray[Any]:
        table, values = self._store.tables[cell], np.full(self._size, missing, kind)
        if table.allocated:
            present = table.has(slice(0, self._size))
            np.copyto(values, table.columns[name].data[: self._size], "unsafe", present)
        return values

    def places(self, families: Families) -> NDArray[np.float64]:
        """World x, y and z by slot. They are meaningless for a slot with no transform and no parent."""
        places, table = np.zeros((3, self._size)), self._store.tables["transform"]
        if table.allocated:
            with np.errstate(invalid="ignore"):
                for axis, name in zip(places, "xyz", strict=True):
                    axis[:] = table.columns[name].data[: self._size]
        if not self._store.hierarchy.flat:
            children = np.flatnonzero(families.parent)
            composed = self._store.hierarchy.transforms(children)
            places[:, children] = composed.x, composed.y, composed.z
        return places

    def take(self, families: Families, tell: Callable[[MisfitError], None] | None = None) -> Values:
        """Begin a send by recording which values have changed.

        If a value does not fit its wire type, raises MisfitError with nothing changed. If `tell` is given, it
        receives the error instead, and the nearest value that fits is sent.
        """
        news: list[tuple[NDArray[Any], NDArray[np.bool_], int]] = []
        for part, present in zip(self._layout.parts, self._present, strict=True):
            if (table := self._table(part)).allocated:
                if not self._present_taken:
                    news.append((present.view(np.uint8)[:, None], present, part.lanes.start))
                for span in part.spans:
                    column = table.columns[span.wire.field.name]
                    news.append((self._bits_of(column, span.wire, present, tell), present, span.lanes.start))
        self._make_room()
        self.now, self._present_taken = self.now + 1, True
        for new, present, first in news:
            absorb(new, present, first, self._bits, self._stamps, self._touched, self.now)
        if len(jumped := self._jumped[: self._size]):
            slots = np.flatnonzero((jumped > 0) & (jumped == families.ids[: len(jumped)]))
            self._stamps[slots, JUMPED] = self._touched[slots] = self.now
            self._jumped = self._jumped[:0]
        self._texts.tidy(self._bits, self._layout.texts)
        return Values(self._bits, self._stamps, self._touched, self._texts.blob, self._texts.bounds)

    def _make_room(self) -> None:
        if (used := len(self._touched)) < self._size:
            capacity = self._store.capacity
            bits = np.zeros((self._layout.count, capacity), np.int64)
            bits[:, :used] = self._bits
            self._bits = bits
            self._stamps, self._touched = (
                grown(each, capacity, used) for each in (self._stamps, self._touched)
            )

    def _table(self, part: CellLanes) -> Table:
        return (self._store.resources if part.cell.resource else self._store.tables)[part.cell.name]

    def _pack(
        self, column: Column, wire: WireField, present: NDArray[np.bool_]
    ) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """A field's values in its wire type, one row per slot, and a mask of those that do not
        fit, or None.
        """
        stored = wire.values_in(column.data)[: len(present)].reshape(len(present), -1)
        wrong: NDArray[np.bool_] | None
        if wire.is_text:
            packed = self._texts.numbers(column, stored, present)
            wrong = self._texts.sizes(packed) > TEXT_BYTES
        else:
            packed, wrong = wire.pack(stored)
        if wrong is not None and wrong.any() and (wrong := wrong & present[:, None]).any():
            return packed, wrong
        return packed, None

    def _bits_of(
        self,
        column: Column,
        wire: WireField,
        present: NDArray[np.bool_],
        tell: Callable[[MisfitError], None] | None,
    ) -> NDArray[Any]:
        packed, wrong = self._pack(column, wire, present)
        if wrong is not None:
            failure = self._misfit(column, wire, wrong)
            if tell is None:
                raise failure
            tell(failure)
            stored = wire.values_in(column.data)[: len(present)].reshape(wrong.shape)
            packed = np.where(
                wrong, self._texts.blank(column) if wire.is_text else wire.nearest(stored), packed
            )
        return np.ascontiguousarray(packed).view(f"u{packed.itemsize}")

    def misfits(self, players: int, known: Mapping[WireField, Ids], *, texts: bool) -> Misfits:
        """The values that a send would refuse now.

        Text is slower to check, and is checked only with `texts`.
        """
        found, failure, families = dict[WireField, Ids](), None, None
        for index, column, wire in self._fallible:
            if wire.is_text and not texts:
                found |= {wire: known[wire]} if wire in known else {}
                continue
            stored = wire.values_in(column.data)[: self._store.extent]
            safe = wire.safe_range
            if not len(stored) or (safe and safe[0] <= stored.min().item() <= stored.max().item() <= safe[1]):
                continue
            families = families or self.families(players)
            if (wrong := self._pack(column, wire, self._present[index])[1]) is not None:
                ids = families.ids[: len(wrong)]
                found[wire] = ids[wrong.any(axis=1)]
                wrong &= ~np.isin(ids, known.get(wire, ()))[:, None]
                failure = failure or (self._misfit(column, wire, wrong) if wrong.any() else None)
        return Misfits(found, failure)

    def _misfit(self, column: Column, wire: WireField, wrong: NDArray[np.bool_]) -> MisfitError:
        slot, element = np.argwhere(wrong)[0]
        whose = f"entity {self._store.allocator.ids[slot]}" if slot else "the resource"
        if wire.is_text:
            cause = f"{whose} has more than {TEXT_BYTES:,} bytes of text, which is the most that can be sent"
            return wire.field.misfit(cause, "Keep it shorter.")
        value = wire.values_in(column.data)[slot].flat[element]
        if value != value:
            return wire.field.misfit(f"{whose} has NaN, which cannot be sent", "Find what computed it.")
        cause = f"{whose} has {show(value.item())}, and its wire type {wire.type} holds {wire.span()}"
        return wire.field.misfit(cause, "Clamp the value, or give it a wider type under net.replicate.")
