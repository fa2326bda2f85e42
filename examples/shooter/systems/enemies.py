"""What enemies know, what they do about it, and where they come from."""

import math

import numpy as np

from cellengine import NO_ENTITY, System
from cellengine.math import hypot

from .effects import burst


class Sense(System):
    """Asks the grid once for the whole crowd, and leaves the answers where Think can read them."""

    cells = ["enemy", "transform"]
    sight: float = 400

    def update_all(self, enemy, transform):
        grid, player = self.world.grid, self.world.query("player", "transform")
        x, y = player.transform.x[0], player.transform.y[0]
        seen = hypot(transform.x - x, transform.y - y) < self.sight
        seen[seen] = grid.line_of_sight(transform.x[seen], transform.y[seen], x, y)
        enemy.target = np.where(seen, player.ids[0], NO_ENTITY)
        enemy.way_x, enemy.way_y = grid.flow(x, y).direction(transform.x, transform.y)


def distance(a, b):
    return hypot(a.x - b.x, a.y - b.y)


def steer(velocity, x, y):
    velocity.x += (x - velocity.x) * 0.12
    velocity.y += (y - velocity.y) * 0.12


class Think(System):
    cells = ["enemy", "transform", "velocity", "gun", "grid_mover"]
    resources = ["mission", "sparks"]
    compiled = True

    def update(self, enemy, transform, velocity, gun, grid_mover):
        target = self.get_cell("transform", enemy.target)
        gun.trigger = False
        match enemy.state:
            case "patrol":
                if grid_mover.touching or enemy.state_ticks % 150 == 0:
                    transform.rotation = self.random() * math.tau
                steer(velocity, math.cos(transform.rotation) * 45, math.sin(transform.rotation) * 45)
                if target is not None:
                    enemy.state = "chase"
            case "chase":
                steer(velocity, enemy.way_x * enemy.speed, enemy.way_y * enemy.speed)
                transform.rotation = math.atan2(velocity.y, velocity.x)
                if target is None:
                    if enemy.state_ticks > 420:
                        enemy.state = "patrol"
                elif gun.cooldown == 0 and distance(transform, target) < enemy.reach:
                    enemy.state = "attack"
            case "attack":  # It stops to take aim, which is the player's warning.
                steer(velocity, 0, 0)
                if target is not None:
                    transform.rotation = math.atan2(target.y - transform.y, target.x - transform.x)
                if enemy.state_ticks >= 20:
                    gun.trigger = True
                    enemy.state = "chase"
            case "stunned":
                steer(velocity, 0, 0)
                transform.rotation += 0.2
                if enemy.state_ticks >= enemy.stun:
                    enemy.state = "chase"
            case "dying":
                transform.scale_x = transform.scale_y = 1 + enemy.state_ticks * 0.07
                if enemy.state_ticks >= 6:
                    self.die(enemy, transform)

    def die(self, enemy, transform):
        self.mission.score += enemy.worth
        burst(self.sparks, transform, 64)
        self.despawn()
        luck = self.random()
        if luck < 0.3:
            self.emit("spawn", prefab="medkit" if luck < 0.08 else "battery", x=transform.x, y=transform.y)


class Breed(System):
    cells = ["hive", "transform", "health"]
    resources = ["mission"]
    compiled = True

    def __init__(self):
        self.players = self.world.query("player")

    def update(self, hive, transform, health, mission):
        if health.hp <= 0:
            mission.score += 500
            self.spawn("blast", transform={"x": transform.x, "y": transform.y})
            self.emit("spawn", prefab="medkit", x=transform.x, y=transform.y)
            self.despawn()
            return
        for player in self.players:
            if distance(transform, self.world.get(player, "transform")) < 620:
                hive.wait -= 1 + mission.level + (2 if health.hp < health.most else 0)
        if hive.wait < 0:
            hive.wait = 220
            luck, angle = self.random(), self.random() * math.tau
            prefab = "wasp" if luck < 0.6 else "gunner" if luck < 0.92 else "brute"
            x, y = transform.x + math.cos(angle) * 56, transform.y + math.sin(angle) * 56
            self.emit("spawn", prefab=prefab, x=x, y=y)
