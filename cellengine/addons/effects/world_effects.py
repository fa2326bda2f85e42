"""Gives a frame its shake, its screen effects and its fade."""

from typing import Any

import numpy as np

from cellengine.addons.effects.fades import Fades
from cellengine.addons.effects.shakes import Shakes
from cellengine.core.world.world import BaseWorld
from cellengine.draw.draw_list import DrawList
from cellengine.draw.finish import ScreenEffect, ScreenFinish
from cellengine.draw.noise import smooth_noise
from cellengine.draw.plugin import assets_of, scene_of

SETTING = "screen_shake"
_TURNS = 24.0
"""How many times a second a shake changes direction."""


class WorldEffects:
    def __init__(self, world: BaseWorld) -> None:
        self._world, self._effects = world, world.query("screen_effect")
        (self._fades,), (self._shakes,) = world.hooks.of(Fades), world.hooks.of(Shakes)

    def finish(self, draw_list: DrawList, seconds: float) -> None:
        world = self._world
        cover = self._fades.cover(scene_of(world).alpha)
        strengths = self._shakes.strengths(seconds)
        if cover is None and not strengths and not len(self._effects):
            return
        draw_list.finish = finish = ScreenFinish()
        if strengths and (share := self._wanted_shake()):
            # Each turn goes to the other side, so that a short shake is never by chance a weak one.
            angles = np.pi * seconds * _TURNS + np.array([0.8, 2.0]) * seconds * _TURNS
            across, down = np.sin(
                angles + np.array([1.2, 0.6]) + smooth_noise(seconds * _TURNS / 2, [1, 2])
            ).tolist()
            finish.shakes = {
                key: (across * each * share, down * each * share) for key, each in strengths.items()
            }
        if len(self._effects):
            self._add_effects(finish, seconds)
        # A menu that has paused the game must be seen, as the fade cannot end under it.
        if world.resource("screen_fade").hud and not world.services.own("player_side").pauses:
            finish.cover_over_hud = cover
        else:
            finish.cover_under_hud = cover

    def _wanted_shake(self) -> float:
        """The player's setting, which may be a switch or a slider."""
        if any(plugin.name == "settings" for plugin in self._world.game.plugins):
            value = self._world.services.own("settings").get(SETTING, 1)
            return float(value) if isinstance(value, int | float) else float(value != "off")
        return 1.0

    def _add_effects(self, finish: ScreenFinish, seconds: float) -> None:
        world = self._world
        cell: Any = self._effects.screen_effect
        ids, opacities = self._effects.ids, scene_of(world).opacity(cell)
        for row in np.argsort(cell.order, kind="stable").tolist():
            if not ((name := str(cell.name[row])) and opacities[row]):
                continue
            values = assets_of(world.game).material(name).read(world, ids[row : row + 1], seconds)
            effect, camera = ScreenEffect(name, values, float(opacities[row])), int(ids[row])
            while camera and not world.has(camera, "camera"):
                camera = world.get(camera, "node").parent if world.has(camera, "node") else 0
            if camera:
                finish.camera_effects.setdefault(camera, []).append(effect)
            else:
                (finish.over_hud if cell.hud[row] else finish.under_hud).append(effect)
