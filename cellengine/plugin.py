"""What the author of a plugin needs. `Plugin` and `Hooks` are also in `cellengine` itself."""

from cellengine.core.hooks import Hooks, RecordedCommands
from cellengine.core.plugin.check import Check, PrefabNode
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin, Plugins
from cellengine.core.prefab.catalog import PrefabKey
from cellengine.core.schedule.definition import Definition
from cellengine.core.schedule.entry import SystemEntry
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.services import SavedByReference
from cellengine.draw.player_side import PlayerSide

__all__ = [
    "Cell",
    "Check",
    "Definition",
    "Field",
    "GameDraft",
    "Hooks",
    "PlayerSide",
    "Plugin",
    "Plugins",
    "PrefabKey",
    "PrefabNode",
    "RecordedCommands",
    "SavedByReference",
    "SystemEntry",
]
