"""A data-driven ECS game framework. `load` a game's folder, make a world, and step it."""

import importlib
from typing import TYPE_CHECKING

from cellengine import draw
from cellengine.addons.collision.spatial import RayHit, Spatial
from cellengine.addons.input.queue import Command, Input
from cellengine.addons.navigation.flow import FlowField
from cellengine.addons.navigation.tile_grid import TileGrid
from cellengine.addons.pools.pools import PoolStats
from cellengine.addons.tilemap.layer import TileLayer
from cellengine.addons.tilemap.maps import Maps
from cellengine.app.autosave import Autosave
from cellengine.app.history import History
from cellengine.app.inspection.snapshot import inspect
from cellengine.app.loop.loop import Loop
from cellengine.app.replay.playback import Replayed, replay
from cellengine.app.replay.recording import Recording
from cellengine.compiler.native.annotations import Array, f32, f64, i8, i16, i32, i64, u8, u16, u32, u64
from cellengine.compiler.native.function import native
from cellengine.core.errors import CellEngineError, CellEngineWarning, Problem
from cellengine.core.game.game import Game, load
from cellengine.core.save.snapshot import Snapshot
from cellengine.core.schedule.system import System
from cellengine.core.schema.color import Color
from cellengine.core.schema.field import NO_ENTITY
from cellengine.core.store.events import Events
from cellengine.core.store.query import Query
from cellengine.core.version import __version__
from cellengine.core.world.world import World
from cellengine.draw import DrawList
from cellengine.draw.assets import Assets
from cellengine.draw.renderer import Renderer
from cellengine.draw.text.add_text import add_text
from cellengine.tools.reload.reloader import Reloader

if TYPE_CHECKING:
    from cellengine import hosting, net
    from cellengine.tools.inspector.inspector import Inspector
else:

    def __getattr__(name: str) -> object:
        """What needs sockets is imported when it is first asked for."""
        if name in ("hosting", "net"):
            return importlib.import_module(f"cellengine.{name}")
        if name == "Inspector":
            return importlib.import_module("cellengine.tools.inspector.inspector").Inspector
        raise AttributeError(f"module 'cellengine' has no attribute {name!r}")


__all__ = [
    "NO_ENTITY",
    "Array",
    "Assets",
    "Autosave",
    "CellEngineError",
    "CellEngineWarning",
    "Color",
    "Command",
    "DrawList",
    "Events",
    "FlowField",
    "Game",
    "History",
    "Input",
    "Inspector",
    "Loop",
    "Maps",
    "PoolStats",
    "Problem",
    "Query",
    "RayHit",
    "Recording",
    "Reloader",
    "Renderer",
    "Replayed",
    "Snapshot",
    "Spatial",
    "System",
    "TileGrid",
    "TileLayer",
    "World",
    "__version__",
    "add_text",
    "draw",
    "f32",
    "f64",
    "hosting",
    "i8",
    "i16",
    "i32",
    "i64",
    "inspect",
    "load",
    "native",
    "net",
    "replay",
    "u8",
    "u16",
    "u32",
    "u64",
]
