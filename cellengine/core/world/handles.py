"""Saves the engine's objects that a system keeps on `self` as what they stand for, and makes them again."""

from dataclasses import astuple
from typing import TYPE_CHECKING, Any

import numpy as np

from cellengine.addons.navigation.flow import FlowField
from cellengine.addons.navigation.tile_grid import TileGrid
from cellengine.addons.tilemap.layer import TileLayer
from cellengine.core.errors import error
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.json_containers import JsonDict, JsonList, places
from cellengine.core.store.query import Query, Terms
from cellengine.core.store.row import Row
from cellengine.core.store.store import Store

if TYPE_CHECKING:
    from cellengine.core.world.world import World

_STRAIGHT = 15
"""The steps of a flow field without diagonals."""
_PARTS = ("game", "grid", "input", "spatial")


class WorldHandles:
    def __init__(self, world: "World", store: Store) -> None:
        self._world, self._store = world, store

    def is_settled(self, value: Any) -> bool:
        return not isinstance(value, JsonList | JsonDict) and not (
            type(value) is Query and value._terms.changed
        )

    def tree_for(self, value: Any) -> Any:
        kind, world = type(value), self._world
        if kind is Query:
            if value._baseline is not None:
                cause = "it holds a query with mark_seen(), and what that has seen cannot be saved"
                raise error(cause, "Declare changed on the class instead.")
            return {"$query": [list(names) for names in astuple(value._terms)]}
        if isinstance(value, Row) and value._table.store is self._store:
            return {"$cell": [value._table.cell.name, value.eid]}
        if kind is TileLayer:
            return {"$tiles": value.entity}
        if kind is FlowField:
            goals, diagonal = value._goals, value._allowed > _STRAIGHT
            return {"$flow": [[list(map(repr, axis)) for axis in goals.tolist()], diagonal]}
        if kind in (JsonList, JsonDict):
            return self._place_in_a_field(value)
        if value is world or kind is TileGrid:
            return {"$world": "" if value is world else "grid"}
        return next(({"$world": name} for name in _PARTS if vars(world).get(name) is value), None)

    def _place_in_a_field(self, part: JsonList | JsonDict) -> Any:
        """None once it has been taken out of its field."""
        live = part.owner
        if live is None or live.column.store is not self._store or not live.is_current():
            return None
        waiting: list[tuple[Any, list[Any]]] = [(live.box[0], [])]
        for value, path in waiting:
            if value is part:
                field, entity = live.column.field, self._store.allocator.cells[live.slot] if live.slot else 0
                return {"$json": [field.cell, entity, field.name, path]}
            if isinstance(value, list | dict):
                waiting += [
                    (item, [*path, key]) for key, item in places(value) if isinstance(item, list | dict)
                ]
        return None

    def resolve(self, tag: str, payload: Any) -> Any:
        world = self._world
        match tag:
            case "$query":
                return Query(self._store, Terms(*map(tuple, payload)))
            case "$cell":
                return self._row(*payload)
            case "$tiles":
                return world._layers.layer_of(int(payload))
            case "$flow":
                return world.grid.flow(*np.array(payload[0], np.float64), diagonal=bool(payload[1]))
            case "$json":
                cell, entity, field, path = payload
                value = getattr(self._row(cell, entity), self._store.cells[cell].field(field).name)
                for key in path:
                    value = value[key]
                return value
            case "$world":
                return getattr(world, _PARTS[_PARTS.index(payload)]) if payload else world
        raise LookupError(f"the tag {tag} is unknown")

    def _row(self, cell: str, entity: int) -> Any:
        """Like the one that was saved, it raises when it is used if its entity or cell has gone."""
        if not entity:
            return self._world.resource(cell)
        if not 0 < entity & SLOT_MASK < self._store.capacity:
            raise ValueError(f"{entity} is not an id in this world")
        return self._store.table(cell).row(entity & SLOT_MASK, entity)
