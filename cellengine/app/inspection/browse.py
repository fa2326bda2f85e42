"""What an inspector lists: one entity, the resources, the cells' definitions and the scenes."""

from pathlib import Path

import numpy as np

from cellengine.addons.states import STATE
from cellengine.addons.states.plugin import states_of
from cellengine.app.inspection.nodes import describe, parent_slots
from cellengine.app.inspection.tree import ancestors
from cellengine.app.inspection.values import Plain, cell_values, one, to_plain
from cellengine.core.save.state import default_column
from cellengine.core.save.writer import plain_float
from cellengine.core.schema.field import NO_ENTITY, Field
from cellengine.standard.api import World

ENGINE_WRITES = f"{STATE}.current"
_KINDS = ("scene", "map", "prefab")


def detail(world: World, entity: int) -> Plain | None:
    """All about an entity, or None if it is dead."""
    store = world.store
    if not (slot := store.allocator.slot(entity)):
        return None
    above = ancestors(store, slot)
    return describe(world, one(slot))[0] | {
        "parent": above[-1] if above else NO_ENTITY,
        "ancestors": above,
        "children": int(np.count_nonzero(parent_slots(store) == slot)),
    }


def resources(world: World) -> Plain:
    return {name: cell_values(table, one(0))[0] for name, table in world.store.resources.items()}


def schema(world: World) -> Plain:
    return {
        name: {
            "kind": cell.kind,
            "doc": cell.doc,
            "fields": {key: _field(world, field) for key, field in cell.fields.items()},
        }
        for name, cell in world.game.cells.items()
    }


def is_editable(world: World, field: Field) -> bool:
    return not (states_of(world.game) and field.path == ENGINE_WRITES)


def _field(world: World, field: Field) -> Plain:
    element = field.element
    return {
        "type": field.type,
        **({"of": element.type, "capacity": field.capacity} if field.item else {}),
        "shape": list(element.shape),
        "values": list(element.values),
        "min": None if element.min is None else plain_float(element.min),
        "max": None if element.max is None else plain_float(element.max),
        "default": to_plain(field, default_column(field, 1))[0],
        "doc": field.doc,
        "transient": field.transient,
        "editable": is_editable(world, field),
    }


def scenes(world: World) -> list[Plain]:
    """Every prefab and map, likely scenes first: the `start` prefab, and those under prefabs/scenes."""
    game = world.game
    start = None if game.config.start is None else game.prefabs[game.config.start]
    listed: list[Plain] = []
    for name, prefab in game.prefabs.items():
        kind = "prefab"
        if "tile_map" in prefab.nodes[0] and Path(prefab.file).suffix.lower() not in (".yaml", ".yml"):
            kind = "map"
        elif prefab is start or Path(prefab.file).is_relative_to(game.folder / "prefabs" / "scenes"):
            kind = "scene"
        listed.append({"name": name, "kind": kind, "entities": len(prefab.nodes)})
    return sorted(listed, key=lambda each: _KINDS.index(each["kind"]))
