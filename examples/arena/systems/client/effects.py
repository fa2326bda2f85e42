"""Turns events into things to see. All that is spawned here is local, and clears itself away."""

import math

from cellengine import System

from ..shared.rules import WEAPONS, trace
from .looks import my_ranger

MUZZLE = 28


class ShowShots(System):
    def update_all(self):
        # The player's own shots show as they are predicted, so the server's word of them is old news.
        others = [shot for shot in self.read("shot") if not self.world.has(shot.shooter, "net_owner")]
        for shot in [*self.read("fired"), *others]:
            if self.world.grid:
                self.show(shot)

    def show(self, shot):
        weapon, ends = WEAPONS[shot.slot], trace(self.world.grid, self.world.spatial, shot)
        x, y = shot.x + math.cos(shot.aim) * MUZZLE, shot.y + math.sin(shot.aim) * MUZZLE
        line = {"color": weapon.color, "thickness": 3 + weapon.damage // 15}
        for to_x, to_y, distance in zip(ends.x, ends.y, ends.distance, strict=True):
            if distance > MUZZLE:
                self.spawn(
                    "tracer", transform={"x": x, "y": y}, shape={"to_x": to_x - x, "to_y": to_y - y, **line}
                )
            if distance < weapon.reach - 1:
                self.spawn("burst", transform={"x": to_x, "y": to_y})
        self.spawn(
            "burst", transform={"x": x, "y": y}, particle_emitter={"direction": shot.aim, "spread": 0.9}
        )


class ShowHurts(System):
    def update(self):
        for hurt in self.read("hurt"):
            color = "#ff4058" if self.world.has(hurt.target, "net_owner") else "#ffffff"
            above = {"x": hurt.x + self.random() * 24 - 12, "y": hurt.y - 44}
            self.spawn("floater", transform=above, text={"value": str(hurt.damage), "color": color})
            if hurt.fatal:
                blast = {"burst": 36, "life": 0.55, "start_size": 2.2, "end_color": "#f0568f"}
                self.spawn("burst", transform={"x": hurt.x, "y": hurt.y}, particle_emitter=blast)
            elif sprite := self.get_cell("sprite", hurt.target):
                sprite.color = "#ff7070"


class Blush(System):
    """Takes the red of a hit away again."""

    cells = ["health", "sprite"]
    compiled = True

    def update(self, health, sprite):
        level = min(sprite.color.g + 32, 255)
        sprite.color = (255, level, level, 255)


class Fade(System):
    cells = ["fading", "time_to_live"]
    any_of = ["shape", "text"]
    compiled = True

    def update(self, time_to_live, shape, text):
        alpha = min(time_to_live.ticks * 55, 255)
        if shape is not None:
            shape.color.a = alpha
        if text is not None:
            text.color.a = alpha


class ShowNews(System):
    def update(self):
        for news in self.read("news"):
            self.spawn(headline={"text": news.text, "tick": self.tick}, time_to_live={"ticks": 180})
        for notice in self.read("notice"):
            if (me := my_ranger(self.world)) is not None:
                x, y, _ = self.world.world_position(me)
                self.spawn(
                    "floater",
                    transform={"x": x, "y": y - 70},
                    text={"value": notice.text, "color": "#fff6a0"},
                )
