"""A few hundred guides do the trigonometry, so that 100,000 motes need only chase them."""

import math

import numpy as np

from cellengine import System
from cellengine.math import exp

GRID = 32
BLUR = exp(-0.7 * np.subtract.outer(np.arange(GRID), np.arange(GRID)) ** 2)


class Weave(System):
    """Lays the guides along a trefoil knot, and rolls a twist and a swell along it."""

    cells = ["guide"]

    def update(self, guide):
        angle, now = guide.angle, self.tick * self.dt
        east, south = math.cos(2 * angle), math.sin(2 * angle)
        radius = 8.0 + 3.5 * math.cos(3 * angle)
        guide.middle = radius * east, radius * south, 1.9 + 1.9 * math.sin(3 * angle)

        width = 1.5 + 0.4 * math.sin(5 * angle - 0.7 * now)
        twist = 4 * angle + 0.4 * now
        across, up = width * math.cos(twist), width * math.sin(twist)
        guide.edge = across * east, across * south, up


class Follow(System):
    """Steers each mote for its lane at its guide, and hands it on to the next guide in good time."""

    cells = ["mote", "transform", "velocity"]

    def update(self, mote, transform, velocity):
        guide = self.get_cell("guide", mote.guide)
        velocity.x = (guide.middle[0] + guide.edge[0] * mote.lane - transform.x) * mote.agility
        velocity.y = (guide.middle[1] + guide.edge[1] * mote.lane - transform.y) * mote.agility
        velocity.z = (guide.middle[2] + guide.edge[2] * mote.lane - transform.z) * mote.agility
        mote.progress += mote.pace * self.dt
        if mote.progress >= 1:
            mote.progress -= 1
            mote.guide = guide.next


class LightFloor(System):
    """Each tile catches the colours of the motes above it, most strongly from those that fly low."""

    cells = ["tile", "transform", "sprite"]

    def update_all(self, tile, transform, sprite):
        motes = self.world.query("mote", "transform", "sprite")
        sample = slice(None, None, 10)
        at, color = motes.transform, (motes.sprite.color[sample] / 255) ** 3
        square = grid_index(at.x[sample]) * GRID + grid_index(at.y[sample])
        strength = 300 / len(color) / np.maximum(at.z[sample] - transform.z.min(), 1) ** 1.5
        for channel, unlit in enumerate((28, 30, 72)):
            light = np.bincount(square, color[:, channel] * strength, GRID * GRID).reshape(GRID, GRID)
            light = blurred(blurred(light))[grid_index(transform.x), grid_index(transform.y)]
            sprite.color[:, channel] = unlit + (255 - unlit) * light / (light + 2)


def blurred(light):
    """Along one axis, and transposed. The last bits of `BLUR @ light` would depend on the processor."""
    return (light[:, :, None] * BLUR[:, None, :]).sum(axis=0)


def grid_index(coordinate):
    return (coordinate + GRID / 2).astype(int).clip(0, GRID - 1)
