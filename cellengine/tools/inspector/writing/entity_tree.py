"""A tree of entities as plain objects, from which a prefab's file is written."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from cellengine.addons.pools import POOL_MEMBER
from cellengine.app.inspection.changes import relinked, same
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.core.schema.cell import Cell
from cellengine.tools.inspector.writing.listings import authored, node_name, parent_in

UNWRITTEN = ("node", POOL_MEMBER, "net_prefab")
"""The loader adds these cells by itself."""
_PLACEMENT = ("transform", "map_object")


@dataclass(eq=False, repr=False)
class Entity:
    """`cells` are as in a Prefab's node, but with an Entity for each reference."""

    name: str
    origin: Origin
    cells: dict[str, dict[str, Any]] = field(default_factory=dict)
    parent: "Entity | None" = None
    children: list["Entity"] = field(default_factory=list)

    def move_under(self, parent: "Entity | None") -> None:
        if self.parent is not None:
            self.parent.children.remove(self)
        self.parent = parent
        if parent is not None:
            parent.children.append(self)

    def walk(self) -> Iterator["Entity"]:
        """Itself and all below it, each before its children."""
        waiting = [self]
        while waiting:
            yield (entity := waiting.pop())
            waiting += reversed(entity.children)


def entities_of(
    prefab: Prefab, cells: Mapping[str, Cell], origins: Sequence[Origin], ids: Sequence[int] = ()
) -> list[Entity]:
    """An Entity for each node. `ids` are those of a live tree, whose json values may hold them."""
    entities = [Entity(node_name(prefab, node), origin) for node, origin in enumerate(origins)]
    by_id = dict(zip(ids, entities, strict=False))

    def target(reference: Any) -> Entity | None:
        return entities[reference.node] if isinstance(reference, NodeLink) else by_id.get(reference)

    for node, entity in enumerate(entities):
        entity.cells = {
            cell: {name: relinked(cells[cell].fields[name], value, target) for name, value in fields.items()}
            for cell, fields in prefab.nodes[node].items()
            if cell not in UNWRITTEN
        }
        entity.move_under(entities[parent_in(prefab, node)] if node else None)
    return entities


def leave_out_placement(root: Entity, prefab: Prefab) -> None:
    """Give an instance's root the prefab's own name and transform, and not those that a level gave it."""
    root.name = node_name(prefab, 0)
    for cell in _PLACEMENT:
        root.cells.pop(cell, None)
        if cell in prefab.nodes[0]:
            root.cells[cell] = dict(prefab.nodes[0][cell])


def differences(
    entity: Entity, prefab: Prefab, node: int, entities: Any, cells: Mapping[str, Cell]
) -> dict[str, dict[str, Any]]:
    """The cells and fields that a file must give, to make the entity from this node."""
    found, given = {}, prefab.nodes[node]
    for cell, values in entity.cells.items():
        fields = {
            name: values[name]
            for name, each in cells[cell].fields.items()
            if name in values
            and not same(
                values[name], relinked(each, authored(prefab, node, each), lambda link: entities[link.node])
            )
        }
        if fields or cell not in given:
            found[cell] = fields
    return found


def lost_cells(entity: Entity, prefab: Prefab, node: int) -> set[str]:
    return set(prefab.nodes[node]).difference(entity.cells, UNWRITTEN)
