"""Attaches fades, shakes and screen effects."""

from cellengine.addons.effects.fades import Fades
from cellengine.addons.effects.shakes import Shakes
from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import Drawing


class EffectsPlugin(Plugin):
    requires = ("draw", "states")
    saved_events = ("fade",)

    def configure(self, draft: GameDraft) -> None:
        self.plugins.of(Drawing).finishers.append(_new_effects)

    def attach(self, world: BaseWorld) -> None:
        world.hooks.add(Fades(world), Shakes(world))

    def check(self, check: Check) -> None:
        from cellengine.draw.checks import check_material

        for node in check.nodes("screen_effect"):
            if name := check.values(node, "screen_effect")["name"]:
                check_material(check, self.plugins.of(Drawing).assets, name, "screen_effect.name", node)


def _new_effects(world: BaseWorld) -> object:
    from cellengine.addons.effects.world_effects import WorldEffects

    return WorldEffects(world)
