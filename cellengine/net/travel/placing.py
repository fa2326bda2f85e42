"""Puts another instance's entities and maps into a client's world, moved to where that instance lies."""

import numpy as np

from cellengine.core.store.allocator import Ids
from cellengine.core.store.buffers import Slots
from cellengine.core.store.store import Store
from cellengine.draw.plugin import scene_of
from cellengine.net.replication.placed import Offset
from cellengine.standard.api import World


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


def move_local(world: World, theirs: Ids, by: Offset) -> None:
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
