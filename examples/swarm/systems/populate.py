"""Fills a new world: a few array writes, however many entities there are."""

import math

import numpy as np

from cellengine import System
from cellengine.math import cos, hypot, sin

RADIUS, FLOOR_Z, GUIDES = 13, -2.0, 900
PALETTE = np.array([(70, 240, 255), (80, 140, 255), (205, 95, 255), (255, 95, 150), (255, 210, 110)])


class Populate(System):
    motes: int = 1000

    def start(self):
        world, count = self.world, self.motes

        x, y = np.mgrid[-RADIUS:RADIUS, -RADIUS:RADIUS] + 0.5
        disc = hypot(x, y) < RADIUS
        world.spawn_many("tile", disc.sum(), transform={"x": x[disc], "y": y[disc], "z": FLOOR_Z})

        guides = world.spawn_many(None, GUIDES)
        world.add(guides, "guide", angle=np.arange(GUIDES) * math.tau / GUIDES, next=np.roll(guides, -1))

        lane = sin(math.tau * self.random(count))  # Crowded at both edges.
        color = np.full((count, 4), 215, np.uint8)
        place = (lane + 1) / 2 * (len(PALETTE) - 1)
        stop = np.minimum(place.astype(int), len(PALETTE) - 2)
        color[:, :3] = PALETTE[stop] + np.diff(PALETTE, axis=0)[stop] * (place - stop)[:, None]
        distance, bearing = (RADIUS - 1) * self.random(count) ** 0.5, math.tau * self.random(count)
        world.spawn_many(
            "mote",
            count,
            transform={"x": distance * cos(bearing), "y": distance * sin(bearing), "z": FLOOR_Z},
            sprite={"color": color},
            mote={
                "guide": guides[(GUIDES * self.random(count)).astype(int)],
                "progress": self.random(count),
                "pace": 18 + 8 * self.random(count),
                "lane": lane,
                # A few are sluggish and cut the corners, which gives the ribbon its haze.
                "agility": 3.5 - 3 * self.random(count) ** 8,
            },
        )
