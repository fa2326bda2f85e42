"""A prefab after loading: a flat list of nodes, with inheritance and overrides already applied."""

from collections.abc import Mapping
from dataclasses import field
from typing import Any

from cellengine.core.schema.quick_dataclass import dataclass

Node = Mapping[str, Mapping[str, Any]]
Places = Mapping[str, tuple[str, int]]
"""For "cell" and "cell.field", the file and line that gave it last."""


@dataclass(frozen=True, slots=True)
class NodeLink:
    """In an entity field: the node at this index, in the same instance."""

    node: int


@dataclass(frozen=True, eq=False)
class Prefab:
    """Each node maps its cells' names to the fields that it sets, in checked form (see `Field`).

    Node 0 is the root, and a parent comes before its children. The tree's shape is ordinary data: when there
    are several nodes, each has the `node` cell, whose `parent` is a NodeLink on all but the root.
    """

    name: str
    """Its file's name without the suffix, or its path in the folder if another file has that name."""
    nodes: tuple[Node, ...]
    """The root, then its descendants in depth-first order."""
    file: str = ""
    """The file that it was read from."""
    options: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)
    """What its own file gives for the keys that plugins add. They are not inherited."""
    copies: tuple[int, ...] = ()
    """Which copy of a repeated child each node is, from 0. Empty if nothing is repeated."""
    places: tuple[Places, ...] = ()
    """Internal: where each node's cells were written. Empty for a prefab that came from no file."""

    def __repr__(self) -> str:
        return f"<prefab {self.name}: {len(self.nodes)} node{'s' * (len(self.nodes) != 1)}>"


def parent_of(node: Node) -> int | None:
    """The index of a node's parent, or None for the root."""
    parent = node.get("node", {}).get("parent")
    return parent.node if isinstance(parent, NodeLink) else None
