"""Attaches collision: `world.spatial`, and the resource in which Collide remembers contacts."""

from collections.abc import Mapping

from cellengine.compiler.native.function import warm_up
from cellengine.core.game.data import GameData
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.save.state import State
from cellengine.core.schema.cell import Cell
from cellengine.core.schema.field import Field
from cellengine.core.services import Factory
from cellengine.core.world.world import BaseWorld

_CONTACTS = Cell(
    "contact_memory",
    {"pairs": Field("contact_memory", "pairs", "json")},
    "resource",
    doc="What touched when Collide last ran, so that it can tell what is new.",
)


class Collision(Plugin):
    """The plugin behind `world.spatial` and the Collide and Forces systems."""

    requires = ["draw"]

    def finish(self, draft: GameDraft) -> None:
        if any(entry.system == "Collide" for entry in draft.config.every_system):
            draft.add_cells([_CONTACTS], "Collide")

    def before_migrate(self, game: GameData, state: State) -> None:
        """The contacts go when Collide does. A game's own fields beside them stay."""
        if "pairs" not in getattr(game.cells.get(_CONTACTS.name), "fields", ()):
            state.discard_fields(_CONTACTS.name, ["pairs"])

    def check(self, check: Check) -> None:
        from cellengine.addons.collision.checks import check_colliders

        check_colliders(check)

    def warm_up(self, game: GameData) -> None:
        nodes = (node for prefab in game.prefabs.values() for node in prefab.nodes)
        if _CONTACTS.name in game.cells or any("collider" in node for node in nodes):
            from cellengine.addons.collision import spatial  # noqa: F401 - it imports all the kernels

            warm_up("cellengine.addons.collision")

    def services(self) -> Mapping[str, Factory]:
        return {"spatial": _new_spatial}


def _new_spatial(world: BaseWorld) -> object:
    from cellengine.addons.collision.spatial import Spatial

    return Spatial(world.store)
