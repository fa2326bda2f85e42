"""Describes a live tree as the prefab that would spawn it."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import orjson

from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.schema.json_ids import LinkedJson, convert_ids, is_id
from cellengine.core.schema.json_value import FrozenJson, freeze
from cellengine.core.store.allocator import SLOT_MASK, Ids
from cellengine.core.store.column import Column
from cellengine.core.store.store import Store


def capture(store: Store, name: str, root: int) -> tuple[Prefab, Ids]:
    """Make a prefab from the tree under `root`. Returns it with each node's entity. Transient fields and
    references to entities outside the tree are left out.
    """
    family = store.hierarchy.descendants(np.array([root & SLOT_MASK]))
    children: dict[int, list[int]] = {entity: [] for entity in store.allocator.ids[family].tolist()}
    for entity in children:
        if entity != root:
            children[store.hierarchy.parents.read(entity & SLOT_MASK)].append(entity)
    places: dict[int, int] = {}
    waiting = [root]
    while waiting:
        places[entity := waiting.pop()] = len(places)
        waiting += reversed(children[entity])
    ids = np.array(list(places), np.int64)
    nodes: list[dict[str, dict[str, Any]]] = [{} for _ in places]
    for cell, table in store.tables.items():
        lasting = {key: column for key, column in table.columns.items() if not column.field.transient}
        for node in table.has(ids & SLOT_MASK).nonzero()[0].tolist():
            slot = int(ids[node]) & SLOT_MASK
            nodes[node][cell] = {key: _value(column, slot, places) for key, column in lasting.items()}
    return Prefab(name, tuple(nodes)), ids


def _value(column: Column, slot: int, places: Mapping[int, int]) -> Any:
    if column.field.type == "json":
        return _json(freeze(column.data[slot]), column.field, places)

    def checked(stored: Any) -> Any:
        if isinstance(stored, list | tuple):
            return tuple(map(checked, stored))
        if column.field.element.type == "entity":
            return NodeLink(places[stored]) if stored in places else NO_ENTITY
        return column.decode(stored)

    if column.field.item:
        items = column.decode(column.data[slot])
        return checked(items) if column.field.item.type == "entity" else items
    return checked(column.data[slot].tolist())


def _json(value: FrozenJson, field: Field, places: Mapping[int, int]) -> FrozenJson:
    if not field.ids:
        return value
    links: list[NodeLink] = []

    def numbered(item: Any) -> Any:
        if item in places:
            links.append(NodeLink(places[item]))
            return len(links)
        return emptied(item)

    def emptied(item: Any) -> Any:
        return NO_ENTITY if is_id(item) else item

    plain = orjson.loads(value.text)
    text, layout = (orjson.dumps(convert_ids(plain, field.ids, each)) for each in (emptied, numbered))
    return LinkedJson(text, layout, tuple(links)) if links else FrozenJson(text)
