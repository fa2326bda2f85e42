"""A whole world as a tree of plain data."""

from typing import Any

from cellengine.app.history import as_world
from cellengine.app.inspection.nodes import describe, parent_slots
from cellengine.app.inspection.system_state import saved_state
from cellengine.standard.api import World


def inspect(world: World) -> dict[str, Any]:
    """`{"tick", "systems", "entities"}`: systems' state, and the roots, each with its `children`.

    It shares nothing with the world and changes no state. It makes Python objects for every entity, which
    is slow in a large world.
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
