"""The client's half of replication: validates a whole body, then writes it to the world as arrays."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.networking.cells import PREFAB, REMOTE
from cellengine.addons.networking.config import NetConfig
from cellengine.addons.networking.wire_types import WireField, malformed, read_json
from cellengine.core.commands.structure import Structure
from cellengine.core.errors import CellEngineError
from cellengine.core.prefab.renumbering import relinked
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema import lists
from cellengine.core.schema.field import Field
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, as_index
from cellengine.core.store.column import Column
from cellengine.core.store.table import Table, Values
from cellengine.net.replication.layout import (
    EVERYONE,
    JUMPED,
    THE_OWNER,
    YOURS,
    CellLanes,
    LaneLayout,
    LaneSpan,
)
from cellengine.net.replication.mirror import BodyReader, Mirror, look_up
from cellengine.net.replication.texts import Recoding

Look = tuple[str, int]
"""The prefab name and node number in `net_prefab`. The name is empty for an entity without that cell."""
Offset = tuple[float, float]
_OFF_THE_FRAME = -1000
"""A HUD anchor far off screen, in frame widths. Removing `hud` instead would draw it in the world."""
_Rows = NDArray[np.int64]
_NONE = np.zeros(0, np.int64)


@dataclass(frozen=True, eq=False)
class Applied:
    """The entities that a body affected, by the client's ids. `partial`: the budget held something back."""

    changed: Ids
    teleported: Ids
    partial: bool = False


@dataclass(frozen=True)
class _CellUpdate:
    """The validated changes to one cell. Texts and references are still in the mirror's form."""

    table: Table
    having: _Rows
    lacking: _Rows
    values: dict[Column, NDArray[Any]]


def _defaults(mirror: Mirror, wire: WireField, count: int) -> NDArray[Any]:
    """The values of a field that this client is not sent."""
    field, whole = wire.field, wire.whole
    values = np.zeros((count, *field.shape), field.dtype)
    default = (
        whole.as_records([whole.default], names=False)[wire.part] if whole else field.stored(field.default)
    )
    if field.type == "str":
        values[:] = np.vectorize(lambda text: mirror.strings.code(text or ""))(np.array(default, object))
    elif field.type != "entity":
        values[:] = default
    return values


def _as_lists(field: Field, lengths: NDArray[Any], items: NDArray[Any]) -> NDArray[Any]:
    """Records of a list's two parts. Raises WireError."""
    if (lengths > field.capacity).any():
        raise malformed(f"{field.path} is longer than its capacity")
    used = np.arange(field.capacity) < lengths[:, None]
    return lists.join(lengths.astype(np.int64), items[used], field.capacity)


class Receiver:
    """One server's entities in a client's world, which may show several instances at once."""

    offset: Offset | None = None
    """Set for a neighbouring instance. It is added to positions, and resources are then ignored."""
    spared: Ids = _NONE
    """Entities that stay in the world, as local ones, when the server removes them."""
    adoption: tuple[int, int] | None = None
    """A network id that has not arrived yet, and the existing entity to use for it."""

    def __init__(self, structure: Structure, net: NetConfig, prefabs: Mapping[str, Prefab]) -> None:
        self._structure, self._store = structure, structure.store
        layout = self._layout = LaneLayout(net)
        self._reader, self._mirror = BodyReader(layout), Mirror.empty(layout)
        self._recode = Recoding()
        self._prefabs, self._copied = prefabs, {*net.from_prefab, "transform"}
        self._ids = np.zeros(1, np.int64)
        """The replica's id for each row of the mirror."""
        tables = {**self._store.tables, **self._store.resources}
        self._parts = {tables[part.cell.name]: part for part in layout.parts}
        self._look = layout.part(PREFAB).lanes
        self._look_name = layout.lane(f"{PREFAB}.name")
        self._look_node = layout.lane(f"{PREFAB}.node")

    @property
    def entities(self) -> Ids:
        return self._ids[1:]

    @property
    def owned(self) -> Ids:
        owned: Ids = self._ids[self._mirror.bits[:, YOURS] != 0]
        return owned

    def net_ids(self, entities: Ids) -> Ids:
        """The network ids of entities, with 0 for any that the server did not send."""
        order = self._ids.argsort()
        return look_up(self._ids[order], self._mirror.net_ids[order], entities)

    def entities_of(self, net_ids: Ids) -> Ids:
        """The entities for network ids, with NO_ENTITY for any that the client does not hold."""
        return look_up(self._mirror.net_ids, self._ids, net_ids)

    def apply(self, body: bytes) -> Applied:
        """Apply a packet's body. Raises WireError, with nothing changed, if any part of it is invalid."""
        if not body:
            self._revive()
            return Applied(_NONE, _NONE)
        news = self._reader.read(self._mirror, bytes(body))
        changes = self._check(news.mirror, news.dirty)
        self._revive()
        old, survivors = self._mirror, np.flatnonzero(news.kept)
        removed, fresh = self._ids[~news.kept], np.arange(len(survivors), len(news.dirty))
        created = self._store.allocator.reserve(len(fresh))
        self._mirror, self._ids = news.mirror, np.concatenate([self._ids[survivors], created])
        restyled = np.flatnonzero(news.dirty[: len(survivors), self._look].any(axis=1))
        before = self._looks_of(old, survivors[restyled])
        turned = np.flatnonzero(news.dirty[:, YOURS])
        self._structure.submit(self._write, changes, fresh, turned, removed, restyled, before)
        stayed, dirty = self._ids[1 : len(survivors)], news.dirty[1 : len(survivors)]
        return Applied(stayed[dirty.any(axis=1)], stayed[dirty[:, JUMPED]], news.partial)

    def restore(self, entities: Ids | None = None) -> None:
        """Reset these entities to what the server last sent. By default, all entities and the resources."""
        self._revive()
        chosen = np.ones(len(self._ids), np.bool_) if entities is None else np.isin(self._ids, entities)
        chosen[0] = entities is None
        self._rewrite(chosen, _NONE)

    def creates(self, body: bytes) -> bool:
        """Whether a body would create an entity. Raises WireError."""
        return bool(body) and self._reader.read(self._mirror, body).mirror.next_id != self._mirror.next_id

    def clear(self) -> None:
        gone = np.setdiff1d(self.entities, self.spared)
        self._mirror, self._ids = Mirror.empty(self._layout), self._ids[:1]
        self._structure.submit(self._structure.apply_despawn, gone)

    def _rewrite(self, chosen: NDArray[np.bool_], fresh: _Rows) -> None:
        changes = self._check(self._mirror, np.broadcast_to(chosen[:, None], self._mirror.bits.shape))
        self._structure.submit(self._write, changes, fresh, np.flatnonzero(chosen[1:]) + 1, _NONE, _NONE, [])

    def _revive(self) -> None:
        """Recreate replicated entities that client code has despawned: the server will not
        send them again.
        """
        dead = np.flatnonzero(self._store.allocator.slots(self._ids[1:]) == 0) + 1
        if len(dead):
            self._ids = self._ids.copy()
            self._ids[dead] = self._store.allocator.reserve(len(dead))
            self._rewrite(np.ones(len(self._ids), np.bool_), dead)

    # Checking, which changes nothing

    def _check(self, mirror: Mirror, dirty: NDArray[np.bool_]) -> list[_CellUpdate]:
        changes, any_dirty = [], np.asarray(dirty.any(axis=0)).tolist()
        for table, part in self._parts.items():
            if any(any_dirty[part.lanes]):
                rows = np.flatnonzero(dirty[:, part.lanes].any(axis=1))
                present = mirror.bits[rows, part.lanes.start] != 0
                having = rows[present]
                values = self._values(mirror, table, part, having) if len(having) else {}
                changes.append(_CellUpdate(table, having, rows[~present & (rows > 0)], values))
        if self.offset is None:
            return changes
        for change in changes:
            if change.table.cell.name == "transform":
                moved = self._topmost(mirror, change.having)
                for name, amount in zip("xy", self.offset, strict=True):
                    if (column := change.table.columns[name]) in change.values:
                        change.values[column] = change.values[column] + moved * amount
        rows = np.flatnonzero(dirty[1:, YOURS]) + 1
        marking = _CellUpdate(self._store.table("net_neighbour"), rows, _NONE, {})
        return [marking, *(each for each in changes if each.table.cell.kind != "resource")]

    def _topmost(self, mirror: Mirror, rows: Ids) -> NDArray[np.bool_]:
        """Which rows have no ancestor with a transform."""
        layout, bits = self._layout, mirror.bits
        named = bits[:, layout.lane("node.parent")] * bits[:, layout.part("node").lanes.start]
        parents = look_up(mirror.net_ids, np.arange(len(bits)), named)
        placed, above = bits[:, layout.part("transform").lanes.start] != 0, parents[rows]
        while (climbing := (above != 0) & ~placed[above]).any():
            above[climbing] = parents[above[climbing]]
        found: NDArray[np.bool_] = above == 0
        return found

    def _values(
        self, mirror: Mirror, table: Table, part: CellLanes, rows: _Rows
    ) -> dict[Column, NDArray[Any]]:
        values: dict[Column, NDArray[Any]] = {}
        lengths: dict[Column, NDArray[Any]] = {}
        for span in part.spans:
            column = table.columns[span.wire.field.name]
            found = lengths if span.wire.part == "length" else values
            if span.audience == EVERYONE:
                found[column] = self._unpack(mirror, span, rows)
                continue
            if column not in found:
                found[column] = _defaults(mirror, span.wire, len(rows))
            told = (mirror.bits[rows, YOURS] != 0) == (span.audience == THE_OWNER)
            if told.any():
                found[column][told] = self._unpack(mirror, span, rows[told])
        for column, each in lengths.items():
            values[column] = _as_lists(column.field, each, values[column])
        return values

    def _unpack(self, mirror: Mirror, span: LaneSpan, rows: _Rows) -> NDArray[Any]:
        wire = span.wire
        if wire.type == "json":
            codes = mirror.bits[rows, span.lanes.start].tolist()
            checked = {code: read_json(wire.field, mirror.strings.texts[code]) for code in set(codes)}
            values = np.fromiter(map(checked.__getitem__, codes), object)
        elif wire.type in ("str", "entity"):
            values = mirror.bits[rows, span.lanes]
        else:
            values = wire.unpack(
                mirror.bits[rows, span.lanes].astype(f"u{wire.dtype.itemsize}").view(wire.dtype)
            )
        return values.reshape(len(rows), *wire.field.shape)

    # Writing, which cannot fail

    def _write(
        self,
        changes: list[_CellUpdate],
        fresh: _Rows,
        turned: _Rows,
        removed: Ids,
        restyled: _Rows,
        before: list[Look],
    ) -> None:
        """Write validated changes. `on_enter` hooks for `fresh` rows run last, so they see whole entities."""
        if self.adoption is not None and (own := self._mirror.net_ids[fresh] == self.adoption[0]).any():
            unused = self._ids[fresh[own]]
            self._store.extend(int(unused[0] & SLOT_MASK) + 1)
            self._store.allocator.free(as_index(unused & SLOT_MASK), unused)
            self._ids[fresh[own]], fresh = self.adoption[1], fresh[~own]
        if len(self.spared):
            removed = np.setdiff1d(removed, self.spared)
        store, slots = self._store, self._ids & SLOT_MASK
        is_fresh = np.zeros(len(slots), np.bool_)
        if len(fresh):
            is_fresh[fresh] = True
            store.create(self._ids[fresh])
            self._copy_prefab_cells(fresh, [("", 0)] * len(fresh), is_fresh)
        if len(restyled):
            self._copy_prefab_cells(restyled, before, is_fresh)
        if len(turned):
            mine = self._mirror.bits[turned, YOURS] != 0
            changes = [*changes, _CellUpdate(store.tables[REMOTE], turned[~mine], turned[mine], {})]
        for change in changes:
            values = {column: self._stored(column.field, value) for column, value in change.values.items()}
            if change.table.cell.kind == "resource":
                for column, value in values.items():
                    column.data[:1] = value
                continue
            if len(change.lacking) and (losing := change.table.has(slots[change.lacking])).any():
                self._structure.apply_remove(self._ids[change.lacking[losing]], change.table)
            if len(change.having):
                self._fill(change.table, slots[change.having], values, is_fresh[change.having])
        if len(removed):
            self._structure.apply_despawn(removed)
        if len(fresh):
            self._structure.observers.spawned(slots[fresh])
        if self.offset is not None:
            self._keep_off_the_screen()

    def _keep_off_the_screen(self) -> None:
        """Disable a neighbour's cameras and HUD, which are meant for the players there."""
        cameras, hud, slots = self._store.table("camera"), self._store.table("hud"), self.entities & SLOT_MASK
        if (filming := cameras.has(slots)).any():
            self._structure.apply_remove(self.entities[filming], cameras)
        if (pinned := hud.has(slots)).any():
            hud.columns["anchor_x"].data[slots[pinned]] = _OFF_THE_FRAME

    def _stored(self, field: Field, values: NDArray[Any]) -> NDArray[Any]:
        if item := field.item:
            records = lists.converted(values, lambda items: self._stored(item, items).astype(item.dtype))
            return records.view(field.dtype)
        if field.type == "str":
            strings = self._store.strings
            return self._recode.of(values, self._mirror.strings, strings, strings.code)
        return self.entities_of(values) if field.type == "entity" else values

    def _fill(
        self, table: Table, slots: Slots, values: Mapping[Column, Any], is_fresh: NDArray[np.bool_]
    ) -> None:
        gaining = ~table.has(slots)
        write = partial(self._attach, table, slots, slots[gaining], values)
        if (heard := gaining & ~is_fresh).any():
            self._structure.observers.changing(table, added := np.sort(slots[heard]), write, added)
        else:
            write()

    def _attach(self, table: Table, slots: Slots, gaining: Slots, values: Mapping[Column, Any]) -> None:
        hierarchy = self._store.hierarchy
        if len(gaining):
            table.attach(gaining, table.defaults)
        for column, value in values.items():
            if column is not hierarchy.parents:
                column.data[slots] = value
            elif (moved := column.data[slots] != value).any():
                hierarchy.reparent(slots[moved], np.broadcast_to(value, slots.shape)[moved])

    def _looks_of(self, mirror: Mirror, rows: _Rows) -> list[Look]:
        codes = mirror.bits[rows, self._look.start] * mirror.bits[rows, self._look_name]
        names = mirror.strings.decode(codes)
        return list(zip(names.tolist(), mirror.bits[rows, self._look_node].tolist(), strict=True))

    def _copy_prefab_cells(self, rows: _Rows, before: list[Look], is_fresh: NDArray[np.bool_]) -> None:
        """Copy cells from the client's own prefabs.

        For a cell that is also replicated, the server decides.
        """
        groups: dict[tuple[Look, Look], list[int]] = {}
        for row, change in zip(
            rows.tolist(), zip(before, self._looks_of(self._mirror, rows), strict=True), strict=True
        ):
            groups.setdefault(change, []).append(row)
        for (old, new), group in groups.items():
            members, cells = np.array(group), self._prefab_cells(new)
            for table in self._prefab_cells(old):
                if table not in cells and table not in self._parts:
                    self._structure.apply_remove(self._ids[members], table)
            for table, values in cells.items():
                chosen = members
                if part := self._parts.get(table):
                    sent = {table.columns[wire.field.name] for wire in part.cell.fields}
                    values = {column: value for column, value in values.items() if column not in sent}
                    chosen = members[self._mirror.bits[members, part.lanes.start] != 0]
                if len(chosen):
                    self._fill(table, self._ids[chosen] & SLOT_MASK, values, is_fresh[chosen])

    def _prefab_cells(self, look: Look) -> dict[Table, Values]:
        """The cells to copy from a prefab's node, in stored form. Empty if this client lacks the node."""
        try:
            node = self._prefabs[look[0]].nodes[look[1]] if look[0] else {}
        except (LookupError, CellEngineError):
            return {}
        found: dict[Table, Values] = {}
        for table in (self._store.tables[name] for name in node if name in self._copied):
            values = found[table] = dict(table.defaults)
            for key, value in node[table.cell.name].items():
                column = table.columns[key]
                linked = column.field.element.type == "entity"
                values[column] = column.stored(relinked(value, {}) if linked else value)
        return found
