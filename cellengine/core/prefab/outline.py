"""What can be compared of a prefab's nodes across an edit: their order, names and contents."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from cellengine.core.prefab.template import Node, NodeLink, Prefab, parent_of
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.json_ids import LinkedJson


@dataclass(frozen=True, eq=False)
class Removed:
    """A node that an edit took out, and that may be put back. `cells` are the game's of that time.

    Nodes that went in one edit have the same `edit`, from 1. `after` is the sibling before it, or -1.
    """

    node: Node
    cells: Mapping[str, Cell]
    copy: int
    edit: int
    after: int


@dataclass(frozen=True)
class Template:
    """One version of a prefab, with the cells of that time, whose defaults it relies on.

    The nodes that edits have `removed` are numbered on from the prefab's own, in links too.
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
    """Lists with an item for each of a template's nodes. Outlines that share `codes` can be compared.

    `contents` is a code for a node's cells and all that is below it. `nameless` ignores the names below too.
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
        """Each of a node's cells, each value that is not a default, and each child."""
        self.contents, self.nameless = [0] * len(nodes), [0] * len(nodes)
        self.branches: list[frozenset[Hashable]] = [frozenset()] * len(nodes)
        """Those of the `traits` that are children."""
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
        """What a map's object is known by, whatever else changes. None for any other node."""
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
    """A checked value in which all links are alike, since an edit renumbers them."""
    if type(value) is tuple:
        return tuple(map(without_links, value))
    if isinstance(value, LinkedJson):
        return value.layout
    return NodeLink if isinstance(value, NodeLink) else value
