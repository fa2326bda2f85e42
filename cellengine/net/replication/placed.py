"""A receiver that shares a world with others, so that a client can show several instances at once."""

import numpy as np
from numpy.typing import NDArray

from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.buffers import as_index
from cellengine.net.replication.layout import YOURS
from cellengine.net.replication.mirror import Mirror, look_up
from cellengine.net.replication.receiver import Look, Receiver, _CellUpdate

Offset = tuple[float, float]
_NOBODY: Ids = np.zeros(0, np.int64)
_OFF_THE_FRAME = -1000
"""A HUD anchor far off screen, in frame widths. Removing `hud` instead would draw it in the world."""


class PlacedReceiver(Receiver):
    """A `Receiver` that can shift its entities, and hand the avatar over to another receiver."""

    offset: Offset | None = None
    """Set for a neighbouring instance. It is added to positions, and resources are then ignored."""
    spared: Ids = _NOBODY
    """Entities that stay in the world, as local ones, when the server removes them."""
    adoption: tuple[int, int] | None = None
    """A network id that has not arrived yet, and the existing entity to use for it."""

    def creates(self, body: bytes) -> bool:
        """Whether a body would create an entity. Raises WireError."""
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
        """Which rows have no ancestor with a transform."""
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
        """Disable a neighbour's cameras and HUD, which are meant for the players there."""
        cameras, hud, slots = self._store.table("camera"), self._store.table("hud"), self.entities & SLOT_MASK
        if (filming := cameras.has(slots)).any():
            self._structure.apply_remove(self.entities[filming], cameras)
        if (pinned := hud.has(slots)).any():
            hud.columns["anchor_x"].data[slots[pinned]] = _OFF_THE_FRAME
