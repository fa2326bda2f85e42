"""Where monsters come from, what they know and what they do. A client is sent none of their plans."""

import math
import random

from cellengine import NO_ENTITY, System

from ..shared.rules import RANGERS

WIND_UP_TICKS, LEAP_TICKS, LEAP_SPEED, ORB_SPEED, BITE, LEASH = 12, 8, 330, 170, 15, 130


class Breed(System):
    cells = ["lair"]
    seconds: float = 7

    def start(self):
        for entity in self.world.query("lair"):
            for _ in range(self.world.get(entity, "lair").most):
                self.hatch(entity)

    def update(self, lair):
        brood = sum(self.get_cell("monster", each).lair == self.eid for each in self.world.query("monster"))
        if brood >= lair.most:
            lair.wait = self.seconds * 3 / lair.most
        elif lair.wait > 0:
            lair.wait -= self.dt
        else:
            lair.wait = self.seconds
            self.hatch(self.eid)

    def hatch(self, lair):
        x, y, _ = self.world.world_position(lair)
        at = {"x": x + random.uniform(-20, 20), "y": y + random.uniform(-20, 20)}
        self.spawn(self.world.get(lair, "lair").breeds, transform=at, monster={"lair": lair})


def head(monster, angle):
    monster.way_x, monster.way_y = math.cos(angle), math.sin(angle)


def bearing(here, there):
    return math.atan2(there.y - here.y, there.x - here.x)


def distance(here, there):
    return math.hypot(there.x - here.x, there.y - here.y)


class Think(System):
    cells = ["monster", "transform", "velocity", "health"]
    compiled = True
    sight: float = 330

    def update(self, monster, transform, velocity, health):
        if self.tick % 4 == 0:
            monster.target = self.look(transform, health)
        target, speed = self.get_cell("transform", monster.target), 0.0
        monster.wait = max(monster.wait - 1, 0)
        match monster.state:
            case "roam":
                speed = monster.speed * 0.4
                if target is not None:
                    monster.state, monster.wait = "chase", 10
                elif monster.wait == 0:
                    self.wander(monster, transform)
            case "chase":
                speed = monster.speed
                if target is not None:
                    near = distance(transform, target) < monster.reach
                    head(monster, bearing(transform, target) + (1.4 if near else 0))
                    if near and monster.wait == 0:
                        monster.state, monster.wait = "wind_up", WIND_UP_TICKS
                elif monster.wait == 0:
                    monster.state, monster.wait = "roam", 45
            case "wind_up":  # It stands still and swells, which is the player's warning.
                if target is not None:
                    head(monster, bearing(transform, target))
                if monster.wait == 0:
                    monster.state, monster.wait = "strike", LEAP_TICKS
                    self.spit(monster, transform)
            case "strike":
                speed = 0.0 if monster.orbs else LEAP_SPEED
                bites = monster.orbs == 0 and target is not None and distance(transform, target) < 26
                if bites:
                    self.emit("hit", target=monster.target, attacker=self.eid, damage=BITE)
                if bites or monster.wait == 0:
                    monster.state, monster.wait = "chase", monster.rest
        velocity.x, velocity.y = monster.way_x * speed, monster.way_y * speed

    def look(self, transform, health):
        sight = 2 * self.sight if health.hp < health.most else self.sight  # No gun outranges the hurt.
        ranger = self.world.spatial.nearest(transform.x, transform.y, sight, mask=RANGERS)
        if ranger == NO_ENTITY or self.get_cell("health", ranger).shielded:
            return NO_ENTITY
        there = self.get_cell("transform", ranger)
        return (
            ranger if self.world.grid.line_of_sight(transform.x, transform.y, there.x, there.y) else NO_ENTITY
        )

    def wander(self, monster, transform):
        home = self.get_cell("transform", monster.lair)
        monster.wait = 25 + int(self.random() * 40)
        if home is not None and distance(transform, home) > LEASH:
            head(monster, bearing(transform, home) + self.random() * 2 - 1)
        else:
            head(monster, self.random() * math.tau)

    def spit(self, monster, transform):
        for index in range(monster.orbs):
            angle = math.atan2(monster.way_y, monster.way_x) + (index - monster.orbs // 2) * monster.fan
            self.spawn(
                "orb",
                transform={"x": transform.x, "y": transform.y},
                velocity={"x": math.cos(angle) * ORB_SPEED, "y": math.sin(angle) * ORB_SPEED},
            )


class BreakOrbs(System):
    cells = ["orb", "grid_mover"]
    compiled = True

    def update(self, orb, grid_mover):
        if grid_mover.touching:
            self.despawn()
