"""Finds which prefab each entity came from. A save does not say, so after a load it is worked out."""

import dataclasses
from collections import defaultdict

import numpy as np

from cellengine.core.prefab.capture import capture
from cellengine.core.prefab.origins import Origins, PrefabInstances
from cellengine.core.prefab.outline import Template
from cellengine.core.prefab.pairing import pair_nodes
from cellengine.core.prefab.template import Prefab
from cellengine.standard.api import World

FIRST_ID = 1
"""A new world's start prefab has the ids from here on, in the order of its nodes."""


def origins_of(world: World) -> Origins:
    """It knows the entities that the world was made with, and all that are spawned from now on."""
    world.store.tracks_origins = True
    return world.structure.plans.origins


def recognise(world: World) -> None:
    """Work out the origins of the `start` prefab's tree and of maps, by comparing them with their prefabs."""
    game, origins = world.game, origins_of(world)
    if game.config.start is not None and world.alive(FIRST_ID) and not origins.of(FIRST_ID):
        _recognise(world, game.prefabs[game.config.start], FIRST_ID)
    maps = defaultdict(list)
    for prefab in game.prefabs.values():
        if "tile_map" in prefab.nodes[0] and prefab.name.lower().endswith((".tmx", ".tmj")):
            maps[prefab.nodes[0].get("node", {}).get("name", "")].append(prefab)
    for root in world.query("tile_map", "node"):
        found = maps[world.get(root, "node").name]
        if len(found) == 1 and not origins.of(root):
            _recognise(world, found[0], root)


def _recognise(world: World, prefab: Prefab, root: int) -> None:
    """The live tree is paired with the prefab as if the game's changes were an edit."""
    cells = world.game.cells
    live, ids = capture(world.store, prefab.name, root)
    # Nothing in a live tree says which of its nodes are copies.
    pairs = pair_nodes(Template(live, cells), Template(dataclasses.replace(prefab, copies=()), cells))
    grid = np.zeros((1, len(prefab.nodes)), np.int64)
    grid[0, list(pairs)] = ids[list(pairs.values())]
    origins_of(world).note(PrefabInstances(Template(prefab, cells), grid[:, 0], grid))
