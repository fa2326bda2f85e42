"""What is shown of any entity: its name, cells, place and systems."""

from functools import cache
from typing import Any

import numpy as np

from cellengine.app.inspection.values import Plain, cell_values
from cellengine.core.save.state import Array
from cellengine.core.save.writer import plain_float
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.buffers import Slots
from cellengine.core.store.hierarchy import TRANSFORM_FIELDS
from cellengine.core.store.query import Terms
from cellengine.core.store.store import Store
from cellengine.standard.api import World


def parent_slots(store: Store) -> Slots:
    """For every slot, its parent's, or 0."""
    nodes, every = store.hierarchy.nodes, slice(0, store.extent)
    if not nodes.allocated:
        return np.zeros(store.extent, np.int64)
    parents: Slots = (store.hierarchy.parents.data[every] & SLOT_MASK) * nodes.has(every)
    return parents


def describe(world: World, slots: Slots) -> list[Plain]:
    """A node without its children for each of these living slots."""
    store = world.store
    cells: list[Plain] = [{} for _ in range(len(slots))]
    for name, table in store.tables.items():
        if len(rows := table.has(slots).nonzero()[0]):
            for row, values in zip(rows.tolist(), cell_values(table, slots[rows]), strict=True):
                cells[row][name] = values

    definitions = [runner.definition for runner in world.schedule.runners]
    filters = [(each.key, each.terms.filter) for each in definitions if each.terms != Terms()]

    @cache
    def matching(present: frozenset[str]) -> list[str]:
        return [name for name, wanted in filters if wanted.accepts(present)]

    local, composed = _places(store, slots)
    return [
        {
            "id": entity,
            "name": own["node"]["name"] if "node" in own else "",
            "cells": own,
            "local": _place(*near),
            "world": _place(*far),
            "systems": matching(frozenset(own)).copy(),
        }
        for entity, own, near, far in zip(
            store.allocator.ids[slots].tolist(), cells, _rows(local), _rows(composed), strict=True
        )
    ]


def _places(store: Store, slots: Slots) -> tuple[Array, Array]:
    """Local and world transforms, with a row for each of TRANSFORM_FIELDS."""
    table = store.table("transform")
    local = np.repeat([[0.0], [0.0], [0.0], [0.0], [1.0], [1.0]], len(slots), axis=1)
    present = table.has(slots)
    for row, name in zip(local, TRANSFORM_FIELDS, strict=True):
        row[present] = table.columns[name].data[slots[present]]
    composed, children = local.copy(), parent_slots(store)[slots] > 0
    if children.any():
        at = store.hierarchy.transforms(slots[children])
        composed[:, children] = at.x, at.y, at.z, *_turn_and_scale(at.matrix)
    return local, composed


def _turn_and_scale(matrix: Array) -> tuple[Array, Array, Array]:
    """The x axis gives the rotation, so a mirror image has a negative y scale. A shear is left out."""
    (a, b), (c, d) = matrix.transpose(1, 2, 0)
    with np.errstate(all="ignore"):
        across = np.hypot(a, c)
        rotation = np.where(across == 0, np.arctan2(0.0 - b, d), np.arctan2(c, a))
        return rotation, across, np.where(across == 0, np.hypot(b, d), (a * d - b * c) / across)


def _rows(places: Array) -> list[list[Any]]:
    rows: list[list[Any]] = places.T.tolist()
    for row in np.flatnonzero(~np.isfinite(places).all(axis=0)).tolist():
        rows[row] = list(map(plain_float, rows[row]))
    return rows


def _place(x: Any, y: Any, z: Any, rotation: Any, *scale: Any) -> Plain:
    return {"x": x, "y": y, "z": z, "rotation": rotation, "scale": list(scale)}
