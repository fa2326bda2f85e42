"""Gives a prefab's nodes, and the links between them, the numbers that they have after an edit."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.core.prefab.outline import Outline, Removed, Template
from cellengine.core.prefab.template import Node, NodeLink, parent_of
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.core.schema.json_ids import LinkedJson
from cellengine.core.schema.json_value import FrozenJson


def renumber(old: Template, new: Template, pairs: Mapping[int, int]) -> tuple[Template, dict[int, int]]:
    """Returns `new`, with the unpaired nodes of `old` added as removed, and each old node's new index."""
    places = {was: now for now, was in pairs.items()}
    if len(places) == len(old.nodes):
        return new, places
    outline = Outline(old, {})
    # Leave out the chunks of a tile layer that still exists: hot reload carries its tiles over by position.
    gone = [
        at
        for at, node in enumerate(old.nodes)
        if at not in places and not ("tile_chunk" in node and outline.parents[at] in places)
    ]
    stayed = {
        was for now, was in pairs.items() if pairs.get(parent_of(new.nodes[now]) or 0) == outline.parents[was]
    }.union(gone)
    places.update((at, place) for place, at in enumerate(gone, len(new.nodes)))
    after: dict[int, int] = {}
    for family in outline.families:
        kept = [at for at in family if at in stayed]
        after.update(zip(kept, [-1, *map(places.__getitem__, kept)], strict=False))
    edit = max(outline.edits) + 1
    removed = tuple(
        Removed(
            relinked_node(old.nodes[at], old.cells_of(at), places),
            old.cells_of(at),
            outline.copies[at],
            outline.edits[at] or edit,
            after[at],
        )
        for at in gone
    )
    return Template(new.prefab, new.cells, removed), places


def may_link(field: Field) -> bool:
    """Whether a prefab's value for this field can refer to other nodes."""
    return field.element.type == "entity" or bool(field.ids)


def relinked(value: Any, places: Mapping[int, int]) -> Any:
    """A field's value with its links renumbered through `places`. A link to a node not in there becomes
    NO_ENTITY.
    """
    if type(value) is tuple:
        return tuple(relinked(each, places) for each in value)
    if isinstance(value, NodeLink):
        return NodeLink(places[value.node]) if value.node in places else NO_ENTITY
    if isinstance(value, LinkedJson):
        links = relinked(value.links, places)
        return FrozenJson(value.text) if NO_ENTITY in links else dataclasses.replace(value, links=links)
    return value


def resolved(field: Field, value: Any, grid: NDArray[np.int64]) -> Any:
    """The stored value, in each instance, of a field that may link. `grid` has each instance's ids."""
    if isinstance(value, LinkedJson):
        named = grid[:, [link.node for link in value.links]].tolist()
        return np.array([value.filled(field.ids, each) for each in named], object)
    if field.item:
        records = np.zeros(len(grid), field.record)
        if value:
            records["length"], records["items"][:, : len(value)] = (
                len(value),
                resolved(field.item, value, grid),
            )
        return records.view(field.dtype)
    if type(value) is tuple:
        return np.stack([resolved(field, each, grid) for each in value], 1)
    return grid[:, value.node] if isinstance(value, NodeLink) else np.full(len(grid), value, field.dtype)


def relinked_node(node: Node, cells: Mapping[str, Cell], places: Mapping[int, int]) -> Node:
    """`relinked` for each of a node's fields."""
    return {
        name: {
            key: relinked(value, places) if may_link(cells[name].fields[key]) else value
            for key, value in fields.items()
        }
        for name, fields in node.items()
    }
