"""Summarises a prefab's nodes by order, name and contents, so that two versions of it can be compared."""

from collections.abc import Hashable, Mapping
from dataclasses import field
from functools import cached_property
from typing import Any

from cellengine.core.prefab.template import Node, NodeLink, Prefab, parent_of
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.json_ids import LinkedJson
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True, eq=False)
class Removed:
    """A node that an edit removed, kept in case a later edit puts it back.

    `cells` are the game's cell definitions at that time. `edit` numbers the edit that removed it, from 1.
    `after` is the sibling before it, or -1.
    """

    node: Node
    cells: Mapping[str, Cell]
    copy: int
    edit: int
    after: int


@dataclass(frozen=True)
class Template:
    """One version of a prefab, with the cell definitions of that time, whose defaults it relies on.

    The nodes that edits have `removed` get the indices after the prefab's own, and links use those too.
    """

    prefab: Prefab
    cells: Mapping[str, Cell] = field(compare=False)
    removed: tuple[Removed, ...] = ()

    @cached_property
    def nodes(self) -> tuple[Node, ...]:
        return self.prefab.nodes + tuple(each.node for each in self.removed)

    def cells_of(self, node: int) -> Mapping[str, Cell]:
        own = len(self.prefab.nodes)
        return self.cells if node < own else self.removed[node - own].cells


class Outline:
    """A template's nodes as parallel lists, for comparison with another Outline that was given the same
    `codes`.

    Two nodes have equal `contents` if their cells and subtrees are equal. `nameless` is the same, but ignores
    the names of descendants.
    """

    def __init__(self, template: Template, codes: dict[Hashable, int]) -> None:
        nodes, own, removed = template.nodes, len(template.prefab.nodes), template.removed
        self.nodes = nodes
        self.parents = [parent_of(node) or 0 for node in nodes]
        self.names: list[str] = [node.get("node", {}).get("name", "") for node in nodes]
        self.copies = [*(template.prefab.copies or [0] * own), *(each.copy for each in removed)]
        self.edits = [0] * own + [each.edit for each in removed]
        self.families = self._families(own, removed)
        """Each node's children in order, with the removed ones where they were."""
        self.traits = [_traits(node, template.cells_of(at)) for at, node in enumerate(nodes)]
        """For each node, the set of its cell names, its values that are not defaults, and its children."""
        self.contents, self.nameless = [0] * len(nodes), [0] * len(nodes)
        self.branches: list[frozenset[Hashable]] = [frozenset()] * len(nodes)
        """For each node, only the children among its `traits`."""
        top_down = [0]
        for at in top_down:
            top_down += self.families[at]
        for at in reversed(top_down):
            children = [child for child in self.families[at] if self.edits[child] == self.edits[at]]
            named = sorted((self.contents[child], self.names[child]) for child in children)
            unnamed = sorted(self.nameless[child] for child in children)
            self.contents[at] = codes.setdefault((self.traits[at], tuple(named)), len(codes))
            self.nameless[at] = codes.setdefault((self.traits[at], tuple(unnamed)), len(codes))
            self.branches[at] = frozenset(named)
            self.traits[at] |= self.branches[at]

    def _families(self, own: int, removed: tuple[Removed, ...]) -> list[list[int]]:
        following: dict[tuple[int, int], list[int]] = {}
        for at, each in enumerate(removed, own):
            following.setdefault((self.parents[at], each.after), []).append(at)
        families: list[list[int]] = [[] for _ in self.nodes]
        for at in range(1, own):
            families[self.parents[at]].append(at)
        for parent in {parent for parent, _ in following}:
            waiting, family = [*reversed(families[parent]), -1], []
            while waiting:
                family.append(waiting.pop())
                waiting += reversed(following.get((parent, family[-1]), ()))
            families[parent] = family[1:]
        return families

    def object_id(self, at: int) -> Hashable:
        """The id and kind of a map object, which identify it across any edit. None for any other node."""
        about = self.nodes[at].get("map_object", {})
        return (about["id"], about.get("kind", "")) if about.get("id") else None


def _traits(node: Node, cells: Mapping[str, Cell]) -> frozenset[Hashable]:
    values = (
        (name, key, without_links(value))
        for name, fields in node.items()
        for key, value in fields.items()
        if value != cells[name].fields[key].default and (name != "node" or key not in ("name", "parent"))
    )
    return frozenset((*(node.keys() - {"node"}), *values))


def without_links(value: Any) -> Any:
    """A checked value with every link replaced by one placeholder, since an edit renumbers links."""
    if type(value) is tuple:
        return tuple(map(without_links, value))
    if isinstance(value, LinkedJson):
        return value.layout
    return NodeLink if isinstance(value, NodeLink) else value
