"""Plays a recording of release 0.1.0 on its maps as they were then, with no colliders or footprints."""

import warnings

from cellengine.addons.tilemap.plugin import Tilemaps
from cellengine.core.errors import CellEngineWarning, Problem
from cellengine.core.game.data import read_data
from cellengine.core.game.game import build_game
from cellengine.core.plugin.plugin import Plugins
from cellengine.standard.api import Game
from cellengine.standard.plugins import ALWAYS_ON, OPTIONAL

_FROM_SHAPES = frozenset(["collider", "tile_collision", "footprint"])


def as_first_released(game: Game) -> Game:
    """The game itself, unless one of its maps may have got any. Then it is loaded again."""
    maps = (each.nodes for each in game.prefabs.values() if any("tile_map" in node for node in each.nodes))
    if not any(
        not _FROM_SHAPES.isdisjoint(node) or node.get("tile_object", {}).get("shape_settings")
        for nodes in maps
        for node in nodes
    ):
        return game
    plugins, problems = Plugins(ALWAYS_ON, OPTIONAL), list[Problem]()
    plugins.of(Tilemaps).with_shapes = False
    with warnings.catch_warnings(action="ignore", category=CellEngineWarning):  # They have been given.
        loaded = build_game(Game, read_data(game.folder, plugins, problems), problems)
    return loaded.variants[game.config.variant]
