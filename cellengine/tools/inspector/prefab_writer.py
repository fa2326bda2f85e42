"""Describes a tree of entities as a prefab's data, changing as little as it can of what a file says already.

An instance of another prefab stays an instance, with its differences under `cells` and `overrides`. One that
has lost a node or a cell cannot be described so, and is unpacked: its nodes are listed one by one.
"""

import itertools
from collections.abc import Iterator, Mapping
from functools import cached_property

from cellengine.app.inspection.changes import NO_PREFAB, relinked
from cellengine.core.errors import error, show
from cellengine.core.parsing.yaml_data import Data, with_value
from cellengine.core.parsing.yaml_rewrite import rewrite
from cellengine.core.prefab.catalog import stem
from cellengine.core.prefab.origins import Origin
from cellengine.core.prefab.template import Prefab
from cellengine.tools.inspector.entity_tree import Entity, differences, lost_cells
from cellengine.tools.inspector.game_files import Draft, GameFiles, is_map
from cellengine.tools.inspector.listings import (
    Tracer,
    node_name,
    parent_in,
)
from cellengine.tools.inspector.revision import Revision


class PrefabWriter:
    """Writes the tree at `root` as the prefab `name`. It renames an entity where a path needs that."""

    def __init__(self, files: GameFiles, root: Entity, name: str) -> None:
        self.files, self.tracer = files, Tracer(files.prefabs, files.data)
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
                data = Revision(self, revised, self._instance(root.origin, revised)).listed(old, 0)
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
            data = Revision(self, base, self._instance(entity.origin, base, entity)).listed(listed, 0)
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
        number_apart(entity, entity.name or "node")

    def check(self, draft: Draft, data: Data) -> list[str]:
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
                raise _unfaithful(entities[node], "other children")
            entities |= zip(children[node], entities[node].children, strict=True)
        for node, entity in entities.items():
            wrong = [*differences(entity, loaded, node, entities, self.files.cells)]
            if wrong := [*wrong, *lost_cells(entity, loaded, node)]:
                raise _unfaithful(entity, f"another {wrong[0]}")

    def _inside(self, entity: Entity) -> Entity | None:
        return entity if entity in self._members else None

    def _bases(self, origin: Origin) -> Iterator[Prefab]:
        """The prefabs whose root the entity is, but not one that would make the file use itself."""
        for listing in self.tracer.trace(origin.prefab, origin.node) if origin.prefab.name else ():
            base = listing.prefab
            if listing.target == 0:
                if base.name not in self._usable:
                    self._usable[base.name] = self._name not in self.tracer.uses(base) and self._is_current(
                        base
                    )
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


def number_apart(entity: Entity, name: str) -> None:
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


def _unfaithful(entity: Entity, what: str) -> Exception:
    cause = f"nothing was written, as {show(entity.name or 'an entity')} would load again with {what}"
    return error(cause, "Write it under a new name, or save the world.")
