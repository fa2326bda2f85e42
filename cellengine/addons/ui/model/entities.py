"""Reads the widgets that are entities of a world."""

from collections.abc import Iterator
from typing import Any

from cellengine.addons.ui.model.cells import WIDGETS
from cellengine.addons.ui.model.spec import WidgetSpec
from cellengine.core.schema.json_value import freeze
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.world.world import BaseWorld


def entity_kind(world: BaseWorld, entity: int) -> str | None:
    slot, tables = world.store.allocator.slot(entity), world.store.tables
    return next((kind for kind in WIDGETS if tables[kind].has_one(slot)), None) if slot else None


def entity_values(world: BaseWorld, entity: int, kind: str) -> dict[str, Any]:
    slot = entity & SLOT_MASK
    return {
        name: freeze(column.cells[slot]).thaw() if column.field.type == "json" else column.read(slot)
        for name, column in world.store.tables[kind].columns.items()
    }


def entity_spec(world: BaseWorld, entity: int, kind: str) -> WidgetSpec:
    """One entity's widget, with no parent or children."""
    name = world.get(entity, "node").name if world.has(entity, "node") else ""
    if not name and world.is_replica and world.has(entity, "net_prefab"):
        origin, prefabs = world.get(entity, "net_prefab"), world.game.prefabs
        for node in prefabs[origin.name].nodes[origin.node :][:1] if origin.name in prefabs else ():
            name = node.get("node", {}).get("name", "")
    spec = WidgetSpec(kind, entity, name).load(entity_values(world, entity, kind))
    spec.in_world = True
    return spec


def ancestors(world: BaseWorld, entity: int) -> Iterator[int]:
    while world.has(entity, "node") and world.alive(entity := world.get(entity, "node").parent):
        yield entity


def owning_player(world: BaseWorld, entity: int) -> int | None:
    """The player whose entity this is in a networked game, or None."""
    family = (entity, *ancestors(world, entity)) if "net_owner" in world.game.cells else ()
    return next(
        (world.get(each, "net_owner").player for each in family if world.has(each, "net_owner")), None
    )
