"""Attaches `world.grid`."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from cellengine.core.plugin.plugin import Plugin
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld


class Navigation(Plugin):
    requires = ["tilemap"]

    def services(self) -> Mapping[str, Factory]:
        return {"grid": _new_grid}

    def references(self) -> Mapping[str, Callable[[Any, Any], Any]]:
        return {"$flow": _flow}


def _new_grid(world: BaseWorld) -> object:
    from cellengine.addons.navigation.tile_grid import TileGrid

    return TileGrid(world, world.store)


def _flow(world: BaseWorld, saved: Any) -> Any:
    return world.services.own("grid").flow(*np.array(saved[0], np.float64), diagonal=bool(saved[1]))
