"""Puts another instance's entities and maps into a client's world, moved to where that instance lies."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import Slots, as_index
from cellengine.core.store.store import Store
from cellengine.draw.plugin import scene_of
from cellengine.net.maps.receiver import MapReceiver
from cellengine.net.protocol.map_format import FieldGroup
from cellengine.net.replication.layout import YOURS
from cellengine.net.replication.mirror import Mirror, look_up
from cellengine.net.replication.prefab_cells import Look
from cellengine.net.replication.receiver import Receiver, _CellUpdate

if TYPE_CHECKING:
    from cellengine.standard.api import World

Offset = tuple[float, float]
_NOBODY: Ids = np.zeros(0, np.int64)
_OFF_THE_FRAME = -1000
"""In widths of the frame. Without its `hud` cell, a HUD would be drawn on the ground."""


def topmost(store: Store, slots: Slots) -> Slots:
    """Those that have a transform, and are below nothing that has. Moving these moves all."""
    table = store.table("transform")
    slots = slots[table.has(slots)]
    if (parents := store.hierarchy.parent_slots(slots)) is None:
        return slots
    above = parents.astype(np.int64)
    while (climbing := (above != 0) & ~table.has(above)).any():
        above[climbing] = np.asarray(store.hierarchy.parent_slots(above[climbing]))
    found: Slots = slots[above == 0]
    return found


def move(store: Store, slots: Slots, by: Offset) -> None:
    if len(slots):
        for name, amount in zip("xy", by, strict=True):
            data = store.table("transform").columns[name].data
            data[slots] = data[slots] + amount


def move_local(world: "World", theirs: Ids, by: Offset) -> None:
    """Move all that stands in a client's world, but for what is `theirs` or on the HUD."""
    store = world.store
    hud = store.hierarchy.descendants(store.table("hud").slots())
    slots = np.setdiff1d(
        store.table("transform").slots(), np.concatenate([hud, store.allocator.slots(theirs)])
    )
    move(store, topmost(store, slots), by)
    cameras = store.table("camera")
    for slot in cameras.slots().tolist():
        if (bounds := cameras.columns["bounds"].data[slot]).any():
            bounds[:2] += by
    scene_of(world).last_tick.forget()


class PlacedReceiver(Receiver):
    """One of several that write to a world."""

    offset: Offset | None = None
    """With one it is a neighbour's: it adds that to positions, and leaves the resources alone."""
    spared: Ids = _NOBODY
    """These stay in the world, as local entities, when the server takes them away."""
    adoption: tuple[int, int] | None = None
    """A network id that is yet to come, and the living entity to use for it."""

    def creates(self, body: bytes) -> bool:
        """Whether a body would bring a new entity. Raises WireError."""
        return bool(body) and self._reader.read(self._mirror, body).mirror.next_id != self._mirror.next_id

    def clear(self) -> None:
        gone = np.setdiff1d(self.entities, self.spared)
        self._mirror, self._ids = Mirror.empty(self._layout), self._ids[:1]
        self._structure.submit(self._structure.apply_despawn, gone)

    def _check(self, mirror: Mirror, dirty: NDArray[np.bool_]) -> list[_CellUpdate]:
        changes = super()._check(mirror, dirty)
        if self.offset is None:
            return changes
        for change in changes:
            if change.table.cell.name == "transform":
                moved = self._topmost(mirror, change.having)
                for name, amount in zip("xy", self.offset, strict=True):
                    if (column := change.table.columns[name]) in change.values:
                        change.values[column] = change.values[column] + moved * amount
        rows = np.flatnonzero(dirty[1:, YOURS]) + 1
        marking = _CellUpdate(self._store.table("net_neighbour"), rows, _NOBODY, {})
        return [marking, *(each for each in changes if each.table.cell.kind != "resource")]

    def _topmost(self, mirror: Mirror, rows: Ids) -> NDArray[np.bool_]:
        """As `topmost`, for rows that are not in the store yet."""
        layout, bits = self._layout, mirror.bits
        named = bits[:, layout.lane("node.parent")] * bits[:, layout.part("node").lanes.start]
        parents = look_up(mirror.net_ids, np.arange(len(bits)), named)
        placed, above = bits[:, layout.part("transform").lanes.start] != 0, parents[rows]
        while (climbing := (above != 0) & ~placed[above]).any():
            above[climbing] = parents[above[climbing]]
        found: NDArray[np.bool_] = above == 0
        return found

    def _write(
        self,
        changes: list[_CellUpdate],
        fresh: Ids,
        turned: Ids,
        removed: Ids,
        restyled: Ids,
        before: list[Look],
    ) -> None:
        if self.adoption is not None and (own := self._mirror.net_ids[fresh] == self.adoption[0]).any():
            unused = self._ids[fresh[own]]
            self._store.extend(int(unused[0] & SLOT_MASK) + 1)
            self._store.allocator.free(as_index(unused & SLOT_MASK), unused)
            self._ids[fresh[own]], fresh = self.adoption[1], fresh[~own]
        if len(self.spared):
            removed = np.setdiff1d(removed, self.spared)
        super()._write(changes, fresh, turned, removed, restyled, before)
        if self.offset is not None:
            self._keep_off_the_screen()

    def _keep_off_the_screen(self) -> None:
        """A neighbour's cameras and HUD are for those who play there."""
        cameras, hud, slots = self._store.table("camera"), self._store.table("hud"), self.entities & SLOT_MASK
        if (filming := cameras.has(slots)).any():
            self._structure.apply_remove(self.entities[filming], cameras)
        if (pinned := hud.has(slots)).any():
            hud.columns["anchor_x"].data[slots[pinned]] = _OFF_THE_FRAME


class PlacedMaps(MapReceiver):
    """A neighbour's maps have no names and no grid, so `world.tiles` and `world.grid` pass them by."""

    def __init__(self, world: "World", groups: list[FieldGroup]) -> None:
        super().__init__(world, groups)
        self._anchor = 0

    def place(self, offset: Offset) -> None:
        """Make them a neighbour's, for good."""
        world = self._world
        if not self._anchor:
            self._anchor = world.spawn(transform={}, persistent={})
            pieces = np.array(list(self._pieces.values()), np.int64)
            pieces = pieces[world.has(pieces, "node")]
            world.remove(pieces, "tile_grid")
            world.scatter(pieces, "node", "name", "")
            world.set_parent(pieces[world.gather(pieces, "node", "parent") == 0], self._anchor)
        world.add(self._anchor, "transform", x=offset[0], y=offset[1])

    def entities(self) -> list[int]:
        return [self._anchor, *self._pieces.values()]

    def clear(self) -> None:
        self.reset()
        self._world.despawn(self._anchor)

    def _set(self, piece: int, cell: str, values: Mapping[str, Any]) -> None:
        if self._anchor and cell == "node":
            values = {"name": "", "parent": values["parent"] or self._anchor}
        if not (self._anchor and cell == "tile_grid"):
            super()._set(piece, cell, values)
