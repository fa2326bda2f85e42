"""Describes a tree of entities as a prefab's data, changing as little as it can of what a file says already.

An instance of another prefab stays an instance, with its differences under `cells` and `overrides`. One that
has lost a node or a cell cannot be described so, and is unpacked: its nodes are listed one by one.
"""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

from cellengine.app.inspection.changes import NO_PREFAB, references, relinked
from cellengine.core.errors import error, show
from cellengine.core.parsing.yaml_data import Data, as_dict, as_list, lookup, with_value
from cellengine.core.parsing.yaml_rewrite import rewrite
from cellengine.core.prefab.catalog import stem
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.paths import NodePath
from cellengine.core.prefab.template import NodeLink, Prefab
from cellengine.tools.inspector.writing.entity_tree import Entity, differences, lost_cells
from cellengine.tools.inspector.writing.game_files import FileEdit, GameFiles, is_map
from cellengine.tools.inspector.writing.listings import (
    Keys,
    ListingTracer,
    as_data,
    authored,
    copies,
    names_down,
    node_name,
    override_key,
    parent_in,
)


class PrefabWriter:
    """Writes the tree at `root` as the prefab `name`. It renames an entity where a path needs that."""

    def __init__(self, files: GameFiles, root: Entity, name: str) -> None:
        self.files, self.tracer = files, ListingTracer(files.prefabs, files.data)
        self._root, self._name = root, name
        self._entities = {entity.origin: entity for entity in root.walk()}
        self._members = set(root.walk())
        self._usable: dict[str, bool] = {}
        self.unpacked: dict[Entity, str] = {}
        """The instances that had to be unpacked, each with its prefab's name."""
        self.renamed: dict[Entity, str] = {}
        """Each with its former name."""
        for entity in self._members:
            for cell, values in entity.cells.items():
                fields = files.cells[cell].fields
                values |= {name: relinked(fields[name], values[name], self._inside) for name in values}

    def data(self, revised: Prefab | None = None) -> Data:
        """With `revised`, whose instance the root is, that prefab's own data is changed to fit."""
        root = self._root
        while True:
            names, data = [entity.name for entity in root.walk()], None
            self.unpacked = {}
            if revised is not None:
                old = self.files.data(revised)
                data = _ListingUpdate(self, revised, self._instance(root.origin, revised)).listed(old, 0)
                if data is None:
                    data = {key: old[key] for key in old if key == "pool"} | self.describe(root)
                elif root.name != node_name(revised, 0):
                    data = {"name": root.name} | with_value(data, ("name",), None)
            data = self.describe(root) if data is None else data
            if names == [entity.name for entity in root.walk()]:
                return data

    def describe(self, entity: Entity) -> Data:
        """As an instance of the outermost prefab that still fits it."""
        if entity is not self._root and not entity.name and entity.origin.node == 0:
            entity.name = stem(entity.origin.prefab.name)
        for base in (*self._bases(entity.origin), NO_PREFAB):
            listed: dict[str, Data] = {"prefab": _reference(base, self.files)} if base.name else {}
            implied = stem(self._name) if entity is self._root else node_name(base, 0) or stem(base.name)
            if entity.name not in ("", implied):
                listed = {"name": entity.name} | listed
            data = _ListingUpdate(self, base, self._instance(entity.origin, base, entity)).listed(listed, 0)
            if data is not None:
                return data
            self.unpacked.setdefault(entity, base.name)
        raise AssertionError  # Any entity can be made from no prefab.

    def path(self, above: Entity, entity: Entity) -> tuple[str, ...] | None:
        """None unless each entity on the way down has a name of its own."""
        steps = []
        while entity is not above:
            if entity.parent is None or not entity.name or _has_namesake(entity):
                return None
            steps.append(entity.name)
            entity = entity.parent
        return tuple(reversed(steps))

    def reference(self, entity: Entity) -> str:
        above: Entity | None = entity
        while above is not None and above is not self._root:
            if not above.name or _has_namesake(above):
                self.rename(above)
            above = above.parent
        return "/" + "/".join(self.path(self._root, entity) or ())

    def rename(self, entity: Entity) -> None:
        self.renamed.setdefault(entity, entity.name)
        give_unique_name(entity, entity.name or "node")

    def check(self, draft: FileEdit, data: Data) -> list[str]:
        """What the person should know of the file. Raises CellEngineError unless it loads as the tree."""
        files = self.files
        loaded = files.load({draft.path: draft.after})
        if lost := next((name for name in files.prefabs if name not in loaded.prefabs), None):
            cause = f"with this file, the name {show(lost)} would no longer lead to its prefab"
            raise error(cause, "Choose another name.")
        # The data rests on the files as the game read them, so it is checked against those.
        if as_read := files.changed_since_loading():
            loaded = files.load(as_read | {draft.path: rewrite("", data).encode()})
        written = [each for each in loaded.prefabs.values() if files.path(each.file) == draft.path]
        if not written:
            raise error("the game ignores files in that folder", "Choose another name.")
        self._require_same(written[0])
        unpacked = [
            f"{entity.name or 'An entity'} differs from {show(base)} by more than overrides can say, so it "
            "is written out in full. Later edits of that file will not reach it."
            for entity, base in self.unpacked.items()
        ]
        return unpacked + [
            f"{was or 'An entity'} is named {entity.name}, so that a path can lead to it."
            for entity, was in self.renamed.items()
        ]

    def _require_same(self, loaded: Prefab) -> None:
        children: list[list[int]] = [[] for _ in loaded.nodes]
        for node in range(1, len(loaded.nodes)):
            children[parent_in(loaded, node)].append(node)
        entities: dict[int, Entity] = {0: self._root}
        for node in range(len(loaded.nodes)):
            if len(children[node]) != len(entities[node].children):
                raise _mismatch(entities[node], "other children")
            entities |= zip(children[node], entities[node].children, strict=True)
        for node, entity in entities.items():
            wrong = [*differences(entity, loaded, node, entities, self.files.cells)]
            if wrong := [*wrong, *lost_cells(entity, loaded, node)]:
                raise _mismatch(entity, f"another {wrong[0]}")

    def _inside(self, entity: Entity) -> Entity | None:
        return entity if entity in self._members else None

    def _bases(self, origin: Origin) -> Iterator[Prefab]:
        """The prefabs whose root the entity is, but not one that would make the file use itself."""
        for listing in self.tracer.trace(origin.prefab, origin.node) if origin.prefab.name else ():
            base = listing.prefab
            if listing.target == 0:
                if base.name not in self._usable:
                    circular = self._name in self.tracer.uses(base)
                    self._usable[base.name] = not circular and self._is_current(base)
                if self._usable[base.name]:
                    yield base

    @cached_property
    def _on_disk(self) -> Mapping[str, Prefab]:
        return self.files.load({}).prefabs if self.files.changed_since_loading() else self.files.prefabs

    def _is_current(self, base: Prefab) -> bool:
        """Whether its file still has the nodes that the game read from it."""
        now = self._on_disk.get(base.name, NO_PREFAB)
        return [node.get("node") for node in now.nodes] == [node.get("node") for node in base.nodes]

    def _instance(self, origin: Origin, base: Prefab, first: Entity | None = None) -> list[Entity | None]:
        """The entity that was spawned as each of the base's nodes, which are in a row in any prefab."""
        rest = (
            self._entities.get(origin._replace(node=origin.node + at)) for at in range(1, len(base.nodes))
        )
        return [first or self._root, *rest]


class _ListingUpdate:
    """Changes what one prefab's file lists, until it describes the entities that its nodes have become."""

    def __init__(self, writer: PrefabWriter, prefab: Prefab, entities: Sequence[Entity | None]) -> None:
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
            others = any(self._nodes.get(child, -1) not in nodes for child in entity.children)
            if others or lost_cells(entity, self._prefab, node):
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


def give_unique_name(entity: Entity, name: str) -> None:
    """Give the entity this name, with a number if a sibling has it."""
    taken = {each.name for each in entity.parent.children if each is not entity} if entity.parent else set()
    names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
    entity.name = next(each for each in names if each not in taken)


def _has_namesake(entity: Entity) -> bool:
    siblings = entity.parent.children if entity.parent else []
    return any(each.name == entity.name and each is not entity for each in siblings)


def _reference(prefab: Prefab, files: GameFiles) -> str:
    """A map goes by its stem where that means nothing else."""
    short = stem(prefab.name).rpartition(".")[0]
    return (
        short if is_map(prefab) and short in files.prefabs and files.prefabs[short] is prefab else prefab.name
    )


def _mismatch(entity: Entity, what: str) -> Exception:
    cause = f"nothing was written, as {show(entity.name or 'an entity')} would load again with {what}"
    return error(cause, "Write it under a new name, or save the world.")
