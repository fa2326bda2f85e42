"""The cells that only networked games have, and the marks that such a game's prefabs get."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from typing import Any

from cellengine.core.prefab.changed import ChangedPrefabs
from cellengine.core.prefab.template import Prefab
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field

OWNER, REMOTE, SCOPE, PREFAB = "net_owner", "net_remote", "net_scope", "net_prefab"
SCOPES = ("view", "all", "owner", "nobody", "scene")
LOOKS = ("animation", "material", "particle_emitter", "shape", "sprite", "text")

REPLICATION_CELLS = (
    Cell(
        OWNER,
        {"player": Field(OWNER, "player", "u16")},
        doc="The player who owns this entity and all below it.",
    ),
    Cell(REMOTE, {}, doc="On a client: the server sends this entity, and the client does not own it."),
    Cell(
        SCOPE,
        {
            "to": Field(SCOPE, "to", "enum", values=SCOPES),
            "channel": Field(SCOPE, "channel", "str"),
            "priority": Field(SCOPE, "priority", "f32", 1, min=0.001, max=1000),
        },
        doc="Which clients get this entity and all below it, and how soon when bytes are short.",
    ),
    Cell(
        PREFAB,
        {"name": Field(PREFAB, "name", "str"), "node": Field(PREFAB, "node", "u32")},
        doc="The node of a prefab from which a client takes this entity's looks.",
    ),
)


class MarkedPrefabs(ChangedPrefabs):
    """A game's prefabs, marked for replication.

    Each node that has a cell which clients copy from their own prefabs gets `net_prefab`, which names the
    node. The root of a `start` prefab gets `net_scope: {to: scene}`.
    """

    def __init__(
        self, prefabs: Mapping[str, Prefab], copied: Collection[str], starts: Collection[str]
    ) -> None:
        super().__init__(prefabs, lambda prefab: _marked(prefab, set(copied), prefab.name in starts))


def _marked(prefab: Prefab, copied: set[str], is_start: bool) -> Prefab:
    nodes = [
        node if copied.isdisjoint(node) else {PREFAB: {"name": prefab.name, "node": index}, **node}
        for index, node in enumerate(prefab.nodes)
    ]
    if is_start and len(nodes) > 1:
        nodes[0] = {**nodes[0], SCOPE: {"to": "scene", **nodes[0].get(SCOPE, {})}}
    return replace(prefab, nodes=tuple(nodes))


def declare(name: str, kind: Any, doc: str, /, *more: Field, **types: str) -> Cell:
    """A built-in cell, whose fields are `more` and one of each of the given `types`."""
    fields = [*(Field(name, key, type_) for key, type_ in types.items()), *more]
    return Cell(name, {each.name: each for each in fields}, kind, doc=doc)
