"""Finds the objects of maps that have no cell of the game's. They go to clients with their maps."""

import numpy as np

from cellengine.core.store.buffers import Slots
from cellengine.core.store.store import Store

SOLID_CELLS = frozenset(["collider", "rigid_body", "tile_collider"])
_DECORATION = SOLID_CELLS | {"node", "transform", "map_object", "tile_object", "footprint", "net_prefab"}


def scenery(store: Store) -> Slots:
    """The slots of plain tile objects, of plain objects that collide, and of the colliders below either."""
    pictures, shapes, collider = (store.tables[name] for name in ("tile_object", "map_object", "collider"))
    found = np.concatenate([shapes.slots(), pictures.slots()[~shapes.has(pictures.slots())]])
    if not len(objects := _plain(store, children_of(store, found, "map_layer"))):
        return objects
    chosen = np.zeros(store.extent, np.bool_)
    chosen[objects] = True
    below = collider.slots()[store.hierarchy.nodes.has(collider.slots())]
    below = below[chosen[_parents(store, below)]] if len(below) else below
    # A tile's shape may bring other cells, such as a hazard. It stops bodies all the same.
    from_tiles = store.tables["tile_collider"].has(below)
    chosen[objects] = pictures.has(objects) | collider.has(objects)
    chosen[below[from_tiles]] = chosen[_plain(store, below[~from_tiles])] = True
    return chosen.nonzero()[0]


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
