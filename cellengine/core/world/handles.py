"""Saves and restores the engine objects, such as queries and rows, that a system keeps on `self`."""

from dataclasses import astuple
from typing import Any

from cellengine.core.attributes.references import no_longer_there
from cellengine.core.errors import error
from cellengine.core.services import SavedByReference, Services
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.json_containers import JsonDict, JsonList, places
from cellengine.core.store.live_json import LiveJson
from cellengine.core.store.query import Query, Terms, has_baseline, terms_of
from cellengine.core.store.row import Row, table_of
from cellengine.core.store.store import Store


class WorldHandles:
    """Converts between a world's own objects and their saved form.

    A service that the world also has as a property is tagged "$world", and any other "$service".
    """

    def __init__(self, world: Any) -> None:
        self._world = world
        self._store: Store = world.store
        self._services: Services = world.services

    def may_include(self, kind: type) -> bool:
        own = self._world, self._world.game, *self._services.given.values(), *self._services.made.values()
        return kind in map(type, own) or issubclass(kind, (Query, Row, SavedByReference, JsonList, JsonDict))

    def service_tree(self, value: Any) -> Any:
        for name, service in self._services.given.items():
            if service is value:
                return {"$service": name}
        for name, service in self._services.made.items():
            if service is value:
                return {"$world" if hasattr(type(self._world), name) else "$service": name}
        return None

    def is_settled(self, value: Any) -> bool:
        return not isinstance(value, JsonList | JsonDict) and not (
            type(value) is Query and terms_of(value).changed
        )

    def tree_for(self, value: Any) -> Any:
        kind, world = type(value), self._world
        if (tree := self.service_tree(value)) is not None:
            return tree
        if kind is Query:
            if has_baseline(value):
                cause = "it holds a query with mark_seen(), and what that has seen cannot be saved"
                raise error(cause, "Declare changed on the class instead.")
            return {"$query": [list(names) for names in astuple(terms_of(value))]}
        if isinstance(value, Row) and table_of(value).store is self._store:
            return {"$cell": [table_of(value).cell.name, value.eid]}
        if isinstance(value, SavedByReference):
            return dict([value.saved_as()])
        if kind in (JsonList, JsonDict):
            return self._place_in_a_field(value)
        if value is world or value is world.game:
            return {"$world": "" if value is world else "game"}
        return None

    def _place_in_a_field(self, part: JsonList | JsonDict) -> Any:
        """The entity, field and path at which a list or dict lies. None if it is no longer in a field."""
        live = part.owner
        if not isinstance(live, LiveJson) or live.column.store is not self._store or not live.is_current():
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
            case "$json":
                cell, entity, field, path = payload
                value = getattr(self._row(cell, entity), self._store.cells[cell].field(field).name)
                for key in path:
                    value = value[key]
                return value
            case "$world" if payload in ("", "game"):
                return world.game if payload else world
            case "$world":
                return self._services.own(payload)
            case "$service":
                if payload not in self._services:
                    raise no_longer_there(payload)
                return self._services[payload]
        for plugin in world.game.plugins:
            if tag in (makers := plugin.references()):
                return makers[tag](world, payload)
        raise LookupError(f"the tag {tag} is unknown")

    def _row(self, cell: str, entity: int) -> Any:
        """The row for a saved reference. Like any row, it raises when used if its entity or cell has gone."""
        if not entity:
            return self._world.resource(cell)
        if not 0 < entity & SLOT_MASK < self._store.capacity:
            raise ValueError(f"{entity} is not an id in this world")
        return self._store.table(cell).row(entity & SLOT_MASK, entity)
