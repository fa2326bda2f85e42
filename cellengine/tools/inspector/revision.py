"""Changes what a prefab's file lists, until it describes the entities that those have become."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cellengine.app.inspection.changes import references
from cellengine.core.parsing.yaml_data import Data, as_dict, as_list, lookup, with_value
from cellengine.core.prefab.paths import NodePath
from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.tools.inspector.entity_tree import Entity, differences, lost_cells
from cellengine.tools.inspector.listings import (
    Keys,
    as_data,
    authored,
    copies,
    names_down,
    node_name,
    override_key,
    parent_in,
)

if TYPE_CHECKING:
    from cellengine.tools.inspector.prefab_writer import PrefabWriter


class Revision:
    """Fits the listings of one prefab to the entities that its nodes have become."""

    def __init__(self, writer: "PrefabWriter", prefab: Prefab, entities: Sequence[Entity | None]) -> None:
        self._writer, self._prefab, self._entities = writer, prefab, entities
        self._nodes = {entity: node for node, entity in enumerate(entities)}
        self._unwritten = {
            node: differences(entity, prefab, node, entities, writer.files.cells)
            for node, entity in enumerate(entities)
            if entity is not None
        }
        self._dropped: set[int] = set()
        """The nodes whose listings are gone, so that no override may name them."""

    def listed(self, data: Data, node: int) -> Data | None:
        """The listing of a node that is not repeated, revised. None if it cannot describe the entity."""
        writer, entity, data = self._writer, self._entities[node], as_dict(data)
        assert entity is not None
        start, base = node + writer.tracer.base_size(data), writer.tracer.base(data)
        lost = lost_cells(entity, self._prefab, node)
        if base is not None and not lost.isdisjoint(base.nodes[0]):
            return None
        overridden = self._overridden(data, node)
        for key, target in overridden.items():
            data = self._write(data, ("overrides", key), target, only_given=True)
        if not self._is_intact(inherited := range(node + 1, start), entity):
            return None
        for cell in lost:
            data = with_value(data, ("cells", cell), None)
        data = self._write(data, ("cells",), node)
        children, kept, order = [], [*inherited], self._children(entity, inherited)
        names = {each.name for each in order}
        for child, size, count in writer.tracer.children(data):
            nodes = range(start, start := start + size * copies(count))
            own = self._children(entity, nodes)
            if count is not None and self._is_intact(nodes, entity):
                children.append(child)
                kept += nodes
            elif (
                count is None
                and own
                and self._stays(nodes[0])
                and (new := self.listed(child, nodes[0])) is not None
            ):
                children.append(new)
            else:
                self._dropped.update(nodes)
                children += map(writer.describe, own)
            order += own
        placed = set(order)
        for new in (added := [each for each in entity.children if each not in placed]):
            children.append(writer.describe(new))
            if new.name in names and new.name:
                writer.rename(new)
        entity.children = order + added
        for target in kept:
            if self._unwritten[target]:
                steps = writer.path(entity, self._entities[target] or entity) or ()
                data = self._write(data, ("overrides", override_key(data, steps)), target)
        for key in [key for key, target in overridden.items() if target in self._dropped]:
            data = with_value(data, ("overrides", key), None)
        if overridden and not data["overrides"]:
            data = with_value(data, ("overrides",), None)
        if children != as_list(data.get("children")):
            data = with_value(data, ("children",), children or None)
        return data

    def _children(self, parent: Entity, nodes: range) -> list[Entity]:
        """Those of the parent's children that it was spawned with, among these nodes."""
        above, found = self._nodes[parent], (self._entities[at] for at in nodes)
        return [
            each
            for node, each in zip(nodes, found, strict=True)
            if each is not None and each.parent is parent and parent_in(self._prefab, node) == above
        ]

    def _stays(self, node: int) -> bool:
        """Whether the entity has the name and the parent that it was spawned with."""
        entity, parent = self._entities[node], self._entities[parent_in(self._prefab, node)]
        return entity is not None and (entity.parent, entity.name) == (parent, node_name(self._prefab, node))

    def _is_intact(self, nodes: range, above: Entity) -> bool:
        """Whether overrides from `above` are enough to describe these nodes."""
        for node in nodes:
            if (entity := self._entities[node]) is None or not self._stays(node):
                return False
            strangers = any(self._nodes.get(child, -1) not in nodes for child in entity.children)
            if strangers or lost_cells(entity, self._prefab, node):
                return False
            if self._unwritten[node] and self._writer.path(above, entity) is None:
                return False
            entity.children.sort(key=self._nodes.__getitem__)
        return True

    def _overridden(self, data: Data, node: int) -> dict[str, int]:
        """The node that each of the listing's overrides names, the one that wins first."""
        wanted = {NodePath.parse(key, 0, "").steps: key for key in as_dict(data.get("overrides"))}
        below = range(node + 1, len(self._prefab.nodes)) if wanted else ()
        return {wanted[path]: at for at in below if (path := names_down(self._prefab, node, at)) in wanted}

    def _write(self, data: Data, keys: Keys, node: int, *, only_given: bool = False) -> Data:
        """Put the node's differences into the cells at `keys`: all, or only those of fields given there."""
        if (entity := self._entities[node]) is None:
            return data
        unwritten, given = self._unwritten[node], as_dict(lookup(data, keys))
        for cell, fields in given.items():
            if cell in lost_cells(entity, self._prefab, node):
                data = with_value(data, (*keys, cell), None)
            for name in as_dict(fields).keys() & entity.cells.get(cell, {}).keys():
                field = self._writer.files.cells[cell].fields[name]
                if self._has_moved(references(field, authored(self._prefab, node, field))):
                    unwritten.setdefault(cell, {})[name] = entity.cells[cell][name]
        for cell, fields in list(unwritten.items()):
            if not (only_given or fields or cell in given):
                data = with_value(data, (*keys, cell), {})
            for name in [name for name in fields if not only_given or name in as_dict(given.get(cell))]:
                field = self._writer.files.cells[cell].fields[name]
                value = as_data(field, fields.pop(name), self._writer.reference)
                data = with_value(data, (*keys, cell, name), value)
            if not fields and cell in self._prefab.nodes[node]:
                del unwritten[cell]
        return data

    def _has_moved(self, links: list[NodeLink]) -> bool:
        """Whether a path that the file gives may no longer lead to its node."""
        for node in (link.node for link in links):
            root, target = self._entities[0], self._entities[node]
            if not (root and target) or self._writer.path(root, target) != names_down(self._prefab, 0, node):
                return True
        return False
