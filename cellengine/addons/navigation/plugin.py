"""Attaches `world.grid`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cellengine.compiler.native.function import warm_up
from cellengine.compiler.systems.registry import lazily
from cellengine.core.game.data import GameData
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.schema.json_value import freeze
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld

_QUESTIONS = {
    "flow_kernels": ("flow",),
    "route_kernels": ("path", "reachable"),
    "view_kernels": ("field_of_view", "visible_tiles", "can_see", "explore"),
    "sight_kernels": ("ray", "line_of_sight"),
    "wall_kernels": ("slide", "move_entities"),
    "open_ground": ("move_entities",),
    "mover_parts": ("move_entities",),
}
"""The modules that only these methods of the grid lead to."""


class Navigation(Plugin):
    """The plugin behind `world.grid` and the GridMovement and DrawGrid systems."""

    requires = ["draw", "tilemap", "collision"]

    def check(self, check: Check) -> None:
        from cellengine.addons.navigation import text

        for node in check.nodes("grid_mover"):
            check.needs("GridMovement", "the entity will not move", "grid_mover", node)
        for node in check.nodes("tile_grid"):
            grid = check.values(node, "tile_grid")
            with check.catching("tile_grid", node):
                # A system may supply the tiles when it spawns the prefab.
                if grid["rows"]:
                    text.check_source(grid["rows"], grid["layers"])
                    text.read_rows(grid["rows"])
                text.read_edits(grid["edits"])
                text.read_edges(grid["open_edges"])
                text.read_costs(freeze(grid["costs"]).thaw())
                for name in ("opaque_edits", "cost_edits", "explored"):
                    text.read_runs(grid[name], name)

    def warm_up(self, game: GameData) -> None:
        nodes = (node for prefab in game.prefabs.values() for node in prefab.nodes)
        if any("tile_grid" in node or "grid_mover" in node for node in nodes):
            from cellengine.addons.navigation import tile_grid, wall_kernels  # noqa: F401 - the first imports all the kernels.
            from cellengine.core.game.mentions import unmentioned

            has_lights = any(plugin.name == "lights" for plugin in self.plugins)
            unused = [
                each for each in unmentioned(game, _QUESTIONS) if not (has_lights and each == "sight_kernels")
            ]
            warm_up("cellengine.addons.navigation", but=unused)
            wall_kernels.tiles_of.prepare()  # Collide needs it too.

    def calls(self) -> Mapping[Any, Any]:
        return {
            "value cellengine.addons.navigation.flow.FlowField": lazily(_compiled, "flow"),
            "value cellengine.addons.navigation.tile_grid.TileGrid": lazily(_compiled, "grid"),
        }

    def services(self) -> Mapping[str, Factory]:
        return {"grid": _new_grid}

    def references(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        return {"$flow": _flow}


def _new_grid(world: BaseWorld) -> object:
    from cellengine.addons.navigation.tile_grid import TileGrid

    return TileGrid(world, world.store)


def _flow(world: BaseWorld, saved: Any) -> Any:
    goals, size = (
        np.array(saved[0], np.float64),
        dict(zip(("radius", "width", "height"), saved[2:], strict=False)),
    )
    return world.services.own("grid").flow(*goals, diagonal=bool(saved[1]), **size)


def _compiled() -> Any:
    from cellengine.addons.navigation import compiled_calls

    return compiled_calls
