"""A whole world as a tree of plain data."""

from typing import Any

from cellengine.app.history import as_world
from cellengine.app.inspection.nodes import describe, parent_slots
from cellengine.app.inspection.system_state import saved_state
from cellengine.standard.api import World


def inspect(world: World) -> dict[str, Any]:
    """The world as plain data: `tick`, the `systems`' attributes, and the root `entities`.

    Each entity has `id`, `name`, `cells`, its `local` and `world` transforms, `systems` and `children`.
    It shares nothing with the world and changes no state. It makes Python objects for every entity, which
    is slow in a large world. Raises CellEngineError if it is not given a world.
    """
    store = as_world(world).store
    slots = store.everyone.slots()
    nodes = dict(zip(slots.tolist(), describe(world, slots), strict=True))
    for node in nodes.values():
        node["children"] = []
    roots: list[dict[str, Any]] = []
    for node, parent in zip(nodes.values(), parent_slots(store)[slots].tolist(), strict=True):
        (nodes[parent]["children"] if parent else roots).append(node)
    return {"tick": store.tick, "systems": saved_state(world), "entities": roots}
