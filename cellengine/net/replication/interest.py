"""The work that a server does once per send for all clients: grouping entities, and finding changes."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.networking.cells import OWNER, PREFAB, SCOPE
from cellengine.addons.networking.wire_types import TEXT_BYTES, WireField
from cellengine.core.errors import MisfitError, show
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Index, Slots, as_slots, grown, take
from cellengine.core.store.column import Column
from cellengine.core.store.members import NO_MEMBERS, Members
from cellengine.core.store.pages import sparse_zeros
from cellengine.core.store.store import Store
from cellengine.core.store.table import Table
from cellengine.net.maps.scenery import SOLID_CELLS, children_of, scenery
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
_FEW_LANES = 64
"""Up to this many lanes, a slot's stamps lie side by side, which is quickest to read. With more, a lane's do,
so that the entities which lack a large cell take no memory for it.
"""


class _Rows(NamedTuple):
    """The slots that a send looks at for one cell: its `holders`, and those of the last send.

    `where` and `slots` are the same slots. `present` says which have the cell and could be sent to a client.
    """

    holders: Members
    where: Index
    slots: Slots
    present: NDArray[np.bool_]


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

    def __init__(self, store: Store, layout: LaneLayout, streams_maps: bool) -> None:
        self._streams_maps = streams_maps
        self._store, self._layout, self._texts = store, layout, Texts()
        self.now = 0
        """The number of the latest send."""
        self._size = 1
        self._bits = np.zeros((layout.count, 1), np.int64)
        self._stamps = np.zeros((layout.count, 1), np.int64)
        """By lane and slot, in either order in memory."""
        self._touched = np.zeros(1, np.int64)
        self._jumped = np.zeros(0, np.int64)
        self._arranged: tuple[object, Families] | None = None
        self._rows: list[_Rows] = []
        """For each part of the layout, as are the next two."""
        self._sent = [NO_MEMBERS] * len(layout.parts)
        self._spans = [slice(0, 0)] * len(layout.parts)
        """A range that covers every slot that was ever sent with the cell."""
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
        rows = (take(each.readable, each.table.holders().rows(8)) for each in columns if each.table.allocated)
        basis = players, size, store.structure, [each.tobytes() for each in rows]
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
        parts = zip(self._layout.parts, self._sent, strict=True)
        self._rows = [_rows_of(self._table(part), sent, sendable) for part, sent in parts]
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
        sent = (public | secret | looks) & ~self._having("net_record")
        tables = self._store.tables
        sent[children_of(self._store, tables["tile_collider"].slots(), "tile_chunk")] = False
        if self._streams_maps and tables["collider"].allocated and len(solid := scenery(self._store)):
            solid = solid[tables["collider"].has(solid)]  # A second copy would be in the first one's way.
            sent[solid] &= self._having(*{cell.name for cell in listed} - SOLID_CELLS - {"transform"})[solid]
        chosen = {
            LISTED: sent,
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
                holders = table.holders()
                found[holders.first : holders.stop] |= table.has(slice(holders.first, holders.stop))
        return found

    def _field(self, cell: str, name: str, missing: float, kind: Any) -> NDArray[Any]:
        table, values = self._store.tables[cell], np.full(self._size, missing, kind)
        if table.allocated:
            present = table.has(slice(0, self._size))
            np.copyto(values, table.columns[name].readable[: self._size], "unsafe", present)
        return values

    def places(self, families: Families) -> NDArray[np.float64]:
        """World x, y and z by slot. They are meaningless for a slot with no transform and no parent."""
        places, table = np.zeros((3, self._size)), self._store.tables["transform"]
        if table.allocated:
            with np.errstate(invalid="ignore"):
                for axis, name in zip(places, "xyz", strict=True):
                    axis[:] = table.columns[name].readable[: self._size]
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
        news: list[tuple[NDArray[Any], _Rows, int]] = []
        for part, rows in zip(self._layout.parts, self._rows, strict=True):
            if len(rows.slots):
                if not self._present_taken:
                    news.append((rows.present.view(np.uint8)[:, None], rows, part.lanes.start))
                for span in part.spans:
                    column = self._table(part).columns[span.wire.field.name]
                    news.append((self._bits_of(column, span.wire, rows, tell), rows, span.lanes.start))
        self._make_room()
        if not self._present_taken:
            self._sent = [rows.holders for rows in self._rows]
            self._spans = list(map(_widened, self._spans, self._sent))
        self.now, self._present_taken = self.now + 1, True
        values = self._values()
        for new, rows, first in news:
            absorb(new, rows.slots, rows.present, first, values, self.now)
        if len(jumped := self._jumped[: self._size]):
            slots = np.flatnonzero((jumped > 0) & (jumped == families.ids[: len(jumped)]))
            self._stamps[JUMPED, slots] = self._touched[slots] = self.now
            self._jumped = self._jumped[:0]
        self._texts.tidy(self._bits, self._layout.texts)
        return self._values()

    def _values(self) -> Values:
        stamps, texts = self._stamps, self._texts
        lane_step, slot_step = (stride // stamps.itemsize for stride in stamps.strides)
        return Values(
            self._bits, stamps.ravel("K"), slot_step, lane_step, self._touched, texts.blob, texts.bounds
        )

    def _make_room(self) -> None:
        if (used := len(self._touched)) >= self._size:
            return
        shape = self._layout.count, self._store.capacity
        bits = sparse_zeros(shape, np.int64)
        stamps = (
            sparse_zeros(shape[::-1], np.int64).T if shape[0] <= _FEW_LANES else sparse_zeros(shape, np.int64)
        )
        lanes = [part.lanes for part in self._layout.parts]
        for place in (slice(JUMPED, JUMPED + 1), slice(0, used)), *zip(lanes, self._spans, strict=True):
            for new, old in (bits, self._bits), (stamps, self._stamps):
                np.copyto(new[place], old[place], where=old[place] != 0)
        self._bits, self._stamps, self._touched = bits, stamps, grown(self._touched, shape[1], used)

    def _table(self, part: CellLanes) -> Table:
        return (self._store.resources if part.cell.resource else self._store.tables)[part.cell.name]

    def _pack(
        self, column: Column, wire: WireField, rows: _Rows
    ) -> tuple[NDArray[Any], NDArray[np.bool_] | None]:
        """A field's values in its wire type, and a mask of those that do not fit, or None."""
        stored, present = _stored(column, wire, rows.where), rows.present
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
        rows: _Rows,
        tell: Callable[[MisfitError], None] | None,
    ) -> NDArray[Any]:
        packed, wrong = self._pack(column, wire, rows)
        if wrong is not None:
            failure = self._misfit(column, wire, rows, wrong)
            if tell is None:
                raise failure
            tell(failure)
            stored = _stored(column, wire, rows.where)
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
            if not (holders := column.table.holders()).count:
                continue
            if safe := wire.safe_range:
                stored = _stored(column, wire, holders.rows(column.memory.strides[0]))
                if safe[0] <= stored.min().item() <= stored.max().item() <= safe[1]:
                    continue
            families = families or self.families(players)
            if (wrong := self._pack(column, wire, rows := self._rows[index])[1]) is not None:
                ids = families.ids[rows.where]
                found[wire] = ids[wrong.any(axis=1)]
                wrong &= ~np.isin(ids, known.get(wire, ()))[:, None]
                failure = failure or (self._misfit(column, wire, rows, wrong) if wrong.any() else None)
        return Misfits(found, failure)

    def _misfit(self, column: Column, wire: WireField, rows: _Rows, wrong: NDArray[np.bool_]) -> MisfitError:
        row, element = np.argwhere(wrong)[0]
        slot = rows.slots.item(row)
        whose = f"entity {self._store.allocator.ids[slot]}" if slot else "the resource"
        if wire.is_text:
            cause = f"{whose} has more than {TEXT_BYTES:,} bytes of text, which is the most that can be sent"
            return wire.field.misfit(cause, "Keep it shorter.")
        value = _stored(column, wire, slice(slot, slot + 1))[0, element]
        if value != value:
            return wire.field.misfit(f"{whose} has NaN, which cannot be sent", "Find what computed it.")
        cause = f"{whose} has {show(value.item())}, and its wire type {wire.type} holds {wire.span()}"
        return wire.field.misfit(cause, "Clamp the value, or give it a wider type under net.replicate.")


def _rows_of(table: Table, sent: Members, sendable: NDArray[np.bool_]) -> _Rows:
    holders = table.holders()
    index = holders.rows(table.widest)
    if sent is not holders and sent.count:
        before, span = sent.rows(table.widest), _widened(slice(sent.first, sent.stop), holders)
        overlap = sent.first <= holders.stop and holders.first <= sent.stop
        if isinstance(index, slice) and isinstance(before, slice) and overlap:
            index = span
        else:
            index = np.union1d(holders.slots, sent.slots)
    present = table.has(index) & sendable[index] if table.cell.kind == "cell" else np.ones(1, np.bool_)
    return _Rows(holders, index, as_slots(index), present)


def _widened(span: slice, members: Members) -> slice:
    """A range that also covers the members."""
    if not members.count:
        return span
    return slice(min(span.start, members.first) if span.stop else members.first, max(span.stop, members.stop))


def _stored(column: Column, wire: WireField, index: Index) -> NDArray[Any]:
    """What a field sends of some slots, with a flat row for each."""
    values = wire.values_in(take(column.readable, index))
    return values.reshape(len(values), -1)
