"""Attaches lighting to each frame."""

from cellengine.core.plugin.check import Check
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin
from cellengine.core.world.world import BaseWorld
from cellengine.draw.plugin import Drawing

_WIDEST = 4
"""A light that reaches across this many views was probably given in pixels."""


class LightsPlugin(Plugin):
    requires = ("draw", "navigation")

    def configure(self, draft: GameDraft) -> None:
        self.plugins.of(Drawing).finishers.append(_new_lights)

    def check(self, check: Check) -> None:
        view = self.plugins.of(Drawing).view
        for node in check.nodes("light"):
            light = check.values(node, "light")
            if (
                view.projection != "top_down"
                and light["radius"] * view.depth_unit > _WIDEST * max(view.size) / 2
            ):
                cause = f"a radius of {light['radius']:g} world units is many times the size of the view"
                check.warn(cause, "Give it in tiles, as in radius: 6.", "light.radius", node)
            if light["cone"] > 7:
                cause = f"a cone of {light['cone']:g} radians is more than a full turn"
                fix = f"For {light['cone']:g} degrees, write {light['cone'] / 57.29578:.2f}."
                check.warn(cause, fix, "light.cone", node)


def _new_lights(world: BaseWorld) -> object:
    from cellengine.addons.lights.world_lights import WorldLights

    return WorldLights(world)
