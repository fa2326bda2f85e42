"""What is only for the eye."""

import numpy as np

from cellengine import System
from cellengine.math import cos, sin

HOT, COOL = range(2)
COLORS = np.array([(255, 170, 80, 255), (110, 255, 220, 255)], np.uint8)


def burst(sparks, at, size, color=HOT):
    """Takes the place of the oldest. A compiled `update` may call it."""
    slot = sparks.next = (sparks.next + 1) % len(sparks.x)
    sparks.x[slot], sparks.y[slot], sparks.born[slot] = at.x, at.y, sparks.now
    sparks.size[slot], sparks.color[slot] = size, color


class AgeSparks(System):
    resources = ["sparks"]

    def update(self, sparks):
        sparks.now += 1


class DrawSparks(System):
    resources = ["sparks"]
    services = ["draw_list"]

    def update_all(self, sparks):
        x, y, size, born = (np.array(field) for field in (sparks.x, sparks.y, sparks.size, sparks.born))
        age = (sparks.now - born + 1) / (8 + 0.3 * size)
        of = np.repeat(np.arange(len(x)), np.where(age < 1, size / 3, 0).astype(int))  # Each spark's burst.
        index = np.arange(len(of)) - np.searchsorted(of, of)
        angle = index * 2.4 + x[of]
        flown = size[of] * np.sqrt(age[of]) * (1 - index * 0.37 % 0.8)
        width = (10 + size[of] * 0.3) * (1 - age[of])
        self.draw_list.add_sprites(
            x[of] + cos(angle) * flown,
            y[of] + sin(angle) * flown,
            texture="spark",
            width=width * 1.6,
            height=width,
            rotation=angle,
            color=COLORS[np.array(sparks.color)[of]],
            layer=5,
            additive=True,
        )


class Liven(System):
    """Reddens what has been hit, and makes hives and items throb."""

    cells = ["transform", "sprite"]
    any_of = ["health", "item"]
    optional = ["hive"]
    compiled = True

    def update(self, transform, sprite, health, item, hive):
        if health is not None and health.flash > 0:
            health.flash -= 1
            sprite.color = "#ff5050" if health.flash else "#ffffff"
        if hive is not None:
            transform.rotation += 0.4 * self.dt
        if hive is not None or item is not None:
            transform.scale_x = transform.scale_y = 1 + 0.06 * sin(self.tick * 0.09 + transform.x)
