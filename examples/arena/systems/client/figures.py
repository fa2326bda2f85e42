"""Draw systems for what goes with things in the world: guns, shields, charms, names, health and signs."""

import numpy as np

from cellengine import System, add_text
from cellengine.math import cos, sin

from ..shared.rules import WEAPONS

INK = "#241c30"
GUNS = np.array([weapon.name for weapon in WEAPONS])


class DrawGear(System):
    cells = ["stance", "gun", "health", "transform"]
    services = ["draw_list", "scene"]

    def update_all(self, stance, gun, health, transform):
        at, up = self.scene.place(transform), health.hp > 0
        aim = stance.aim[up]
        upright = np.zeros((len(aim), 2, 2))  # Mirrored when it points left, so the grip stays below.
        side = np.where(cos(aim) < 0, -1, 1)
        upright[:, 0, 0], upright[:, 1, 1] = 1, side
        self.draw_list.add_sprites(
            at.x[up],
            at.y[up] + 1,
            texture=GUNS[gun.slot[up]].tolist(),
            anchor_x=0.2,
            rotation=aim * side,
            matrix=upright,
        )
        charms = self.scene.place(self.world.query("charm").ids)
        angle = (self.tick + self.alpha) * 0.1 + np.arange(len(charms.x)) * 2.1
        x, y = charms.x + cos(angle) * 25, charms.y + sin(angle) * 12
        self.draw_list.add_sprites(x, y, texture="relic", width=16, height=16)
        safe = at[health.shielded]
        for border, color in (0, "#60e8ff30"), (2, "#c0f8ffc0"):
            self.draw_list.add_circles(safe.x, safe.y - 7, radius=27, border=border, color=color, layer=1)
        wet = at[stance.wading]
        self.draw_list.add_circles(
            wet.x, wet.y + 11, radius=17, border=3, color="#f0fcf4", matrix=[[1, 0], [0, 0.4]], layer=-1
        )


class DrawLabels(System):
    cells = ["health", "transform", "collider"]
    optional = ["ranger"]
    services = ["draw_list", "scene", "assets"]

    def update_all(self, health, transform, collider, ranger):
        at, named = self.scene.place(transform), self.world.has(self.eid, "ranger")
        top = at.y - collider.radius - np.where(named, 21, 17)
        hurt = (health.hp < health.most) & (health.hp > 0)
        x, y, share = at.x[hurt] - 16, top[hurt], health.hp[hurt] / health.most[hurt]
        bar = {"anchor_x": 0, "layer": 4}
        self.draw_list.add_rectangles(x - 1, y, width=34, height=6, color=INK, **bar)
        colors = np.where(named[hurt, None], (112, 232, 128, 255), (255, 90, 82, 255)).astype(np.uint8)
        self.draw_list.add_rectangles(x, y, width=32 * share, height=4, color=colors, **bar)

        caption(self, at.x[named], top[named] - 3, ranger.name[named].tolist())


class DrawSigns(System):
    services = ["draw_list", "scene", "assets"]

    def update_all(self):
        stalls = self.world.query("stall", "transform")
        at, wares = self.scene.place(stalls.ids), stalls.stall.sells.tolist()
        self.draw_list.add_sprites(at.x, at.y - 12, texture=wares, depth=13)
        caption(self, at.x, at.y + 42, [f"E: {price} gems" for price in stalls.stall.price])
        gateways = self.world.query("portal", "sprite")
        at = self.scene.place(gateways.ids)
        caption(self, at.x, at.y - 84, [f"To the {name}" for name in gateways.portal.to.tolist()])
        at = self.scene.place(self.world.query("circle").ids)
        caption(self, at.x, at.y + 66, "E: take all in the circle to a vault")


def caption(system, x, y, value):
    style = {"value": value, "size": 13, "align": "center", "valign": "bottom"}
    for dx, dy in (-1, 0), (1, 0), (0, -1), (0, 1):  # An outline.
        add_text(system.draw_list, system.assets, x + dx, y + dy, color=INK, layer=4, **style)
    add_text(system.draw_list, system.assets, x, y, layer=5, **style)
