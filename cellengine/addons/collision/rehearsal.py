"""Runs every kernel once, in a world of its own with the game's types of field."""

from typing import TYPE_CHECKING

import numpy as np

from cellengine.addons.collision.crowd import without_crowd
from cellengine.addons.collision.shapes import Colliders
from cellengine.core.store.store import Store
from cellengine.draw.scratch import Scratch

if TYPE_CHECKING:
    from cellengine.addons.collision.spatial import Spatial


def rehearse(store: Store, spatial: "Spatial") -> None:
    """Fill an empty store with two solids that meet and a wall, and ask about them."""
    index = store.create(store.allocator.reserve(3))
    solid = {"shape": "circle", "response": "push", "swept": True}
    for cell, fields in {"transform": {}, "velocity": {}, "collider": solid}.items():
        table = store.table(cell)
        table.attach(index, table.defaults | table.encode(fields))
    for field in ("layer", "mask"):
        store.table("collider").columns[field].data[index] = 1
    responses = store.cells["collider"].fields["response"].values
    store.table("collider").columns["response"].data[index] = [
        responses.index(name) for name in ("push", "push", "fixed")
    ]
    store.table("transform").columns["x"].data[index] = 1, 1, 1.5
    store.table("velocity").columns["x"].data[index] = 1, 1, 0
    spatial.pairs()
    spatial.nearest(np.full(100, 100), 0)
    spatial.ray(np.zeros(8), 0, 1, 1)
    if "contact_memory" in store.resources:
        spatial.collide(1.0)
        store.table("collider").columns["mask"].data[index] = 2
        without_crowd(Colliders(store, Scratch()), 1.0, smallest=1)
    store.hierarchy.transforms(np.zeros(0, np.int64))
