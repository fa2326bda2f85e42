"""Finds the objects of maps that have no cell of the game's. They go to clients with their maps."""

import numpy as np

from cellengine.core.store.buffers import Slots
from cellengine.core.store.store import Store

SOLID_CELLS = frozenset(["collider", "rigid_body", "tile_collider"])
_DECORATION = SOLID_CELLS | {"node", "transform", "map_object", "tile_object", "footprint", "net_prefab"}


def scenery(store: Store) -> Slots:
    """The slots of plain tile objects, of plain objects that collide, and of the colliders below either."""
    pictures, collider = store.tables["tile_object"], store.tables["collider"]
    found = np.union1d(pictures.slots(), store.tables["map_object"].slots())
    if not len(objects := _plain(store, children_of(store, found, "map_layer"))):
        return objects
    below = children_of(store, collider.slots(), "map_object")
    below = below[np.isin(_parents(store, below), objects)]
    # A tile's shape may bring other cells, such as a hazard. It stops bodies all the same.
    below = np.union1d(below[store.tables["tile_collider"].has(below)], _plain(store, below))
    return np.union1d(objects[pictures.has(objects) | collider.has(objects)], below)


def children_of(store: Store, slots: Slots, cell: str) -> Slots:
    """Those slots whose parent has a cell."""
    if not len(slots := slots[store.hierarchy.nodes.has(slots)]):
        return slots
    return slots[store.tables[cell].has(_parents(store, slots))]


def _parents(store: Store, slots: Slots) -> Slots:
    return store.allocator.slots(store.hierarchy.parents.readable[slots])


def _plain(store: Store, slots: Slots) -> Slots:
    """Anything with another cell is a game entity, which replication may have to hide."""
    for name, table in store.tables.items():
        if len(slots) and table.allocated and name not in _DECORATION:
            slots = slots[~table.has(slots)]
    return slots
