"""Trails are in world coordinates, so they draw what the local motions add up to."""

import numpy as np

from cellengine import System
from cellengine.math import hypot

STRIDE = 2  # Ticks from one point of a trail to the next.
LONGEST_STEP = 200  # A longer one is a jump.


class LayTrails(System):
    cells = ["trail", "transform"]

    def update(self, trail, transform):
        x, y, _ = self.world.world_position(self.eid)
        if trail.age == 0:
            trail.x, trail.y = x, y
        elif trail.age % STRIDE == 0:
            trail.x[1:], trail.y[1:] = trail.x[:-1], trail.y[:-1]
            trail.x[0], trail.y[0] = x, y
        trail.age += 1


class DrawTrails(System):
    cells = ["trail", "transform"]
    services = ["draw_list", "scene"]

    def update_all(self, trail, transform):
        if not len(trail):
            return
        at = self.scene.place(transform)
        x, y = np.column_stack([at.x, trail.x[:, 1:]]), np.column_stack([at.y, trail.y[:, 1:]])
        ages = np.arange(x.shape[1] - 1) * STRIDE / self.world.game.tick_rate
        life = 1 - ages / trail.seconds[:, None]
        shown = (life > 0) & (trail.age[:, None] > 0) & (hypot(np.diff(x), np.diff(y)) < LONGEST_STEP)
        color, life = np.array(trail.color)[shown.nonzero()[0]], life[shown]
        color[:, 3] = color[:, 3] * life
        self.draw_list.add_lines(
            x[:, :-1][shown],
            y[:, :-1][shown],
            to_x=x[:, 1:][shown],
            to_y=y[:, 1:][shown],
            width=1 + 1.5 * life,
            color=color,
            layer=-1,
        )
