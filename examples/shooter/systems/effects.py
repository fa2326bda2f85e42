"""What is only for the eye and the ear."""

import math

from cellengine import System

HOT, COOL = range(2)
COLORS = "#ffaa50", "#6effdc"


def play(system, clip, at):
    system.emit("play_sound", clip=clip, x=at.x, y=at.y, variation=0.06)


def burst(sparks, at, size, color=HOT):
    """Takes the place of the oldest."""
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

    def update(self, sparks):
        for slot, born in enumerate(sparks.born):
            x, y, size = sparks.x[slot], sparks.y[slot], sparks.size[slot]
            age = (sparks.now - born + 1) / (8 + 0.3 * size)
            if age >= 1:
                continue
            width = (10 + size * 0.3) * (1 - age)
            for index in range(int(size / 3)):
                angle = index * 2.4 + x
                flown = size * math.sqrt(age) * (1 - index * 0.37 % 0.8)
                self.draw_list.add_sprites(
                    x + math.cos(angle) * flown,
                    y + math.sin(angle) * flown,
                    texture="spark",
                    width=width * 1.6,
                    height=width,
                    rotation=angle,
                    color=COLORS[sparks.color[slot]],
                    layer=5,
                    additive=True,
                )


class Liven(System):
    """Reddens what has been hit, and makes hives and items throb."""

    cells = ["transform", "sprite"]
    any_of = ["health", "item"]
    optional = ["hive"]

    def update(self, transform, sprite, health, item, hive):
        if health is not None and health.flash > 0:
            health.flash -= 1
            sprite.color = "#ff5050" if health.flash else "#ffffff"
        if hive is not None:
            transform.rotation += 0.4 * self.dt
        if hive is not None or item is not None:
            transform.scale_x = transform.scale_y = 1 + 0.06 * math.sin(self.tick * 0.09 + transform.x)
