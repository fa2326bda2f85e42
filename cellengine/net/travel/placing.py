"""Shifts entities in a client's world when its coordinates change at a seam."""

import numpy as np

from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.store import Store
from cellengine.draw.plugin import scene_of
from cellengine.net.replication.receiver import Offset
from cellengine.standard.api import World


def topmost(store: Store, slots: Slots) -> Slots:
    """The slots that have a transform but no ancestor with one. Moving these moves all the others."""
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


def move_local(world: World, theirs: Ids, by: Offset) -> None:
    """Move everything in a client's world except the HUD and the entities in `theirs`."""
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
