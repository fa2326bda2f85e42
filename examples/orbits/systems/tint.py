"""A prefab's `offset` adds to numbers, so repeated children get their colours from one."""

import numpy as np

from cellengine import System

PALETTE = np.array([(255, 200, 87), (255, 107, 139), (183, 148, 246), (76, 201, 240), (110, 231, 183)])


class Tint(System):
    cells = ["tint", "sprite"]

    def on_enter(self, tint, sprite):
        place = min(max(tint.hue, 0), 1) * (len(PALETTE) - 1)
        stop = min(int(place), len(PALETTE) - 2)
        before, after = PALETTE[stop : stop + 2]
        sprite.color = [round(channel) for channel in before + (after - before) * (place - stop)]
