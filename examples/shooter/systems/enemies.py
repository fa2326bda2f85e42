"""What enemies do, and where they come from."""

import math

from cellengine import System

from .effects import burst, play


def distance(a, b):
    return math.hypot(a.x - b.x, a.y - b.y)


def steer(velocity, x, y):
    velocity.x += (x - velocity.x) * 0.12
    velocity.y += (y - velocity.y) * 0.12


class Think(System):
    cells = ["enemy", "transform", "velocity", "gun", "grid_mover"]
    resources = ["mission", "sparks"]
    sight: float = 400

    def update(self, enemy, transform, velocity, gun, grid_mover):
        player = self.get_cell("transform", self.world.find("player"))
        gun.trigger = False
        match enemy.state:
            case "patrol":
                if grid_mover.touching or enemy.state_ticks % 150 == 0:
                    transform.rotation = self.random() * math.tau
                steer(velocity, math.cos(transform.rotation) * 45, math.sin(transform.rotation) * 45)
                if self.sees(transform, player, self.sight):
                    enemy.state = "chase"
            case "chase":
                x, y = self.world.grid.flow(player.x, player.y).direction(transform.x, transform.y)
                steer(velocity, x * enemy.speed, y * enemy.speed)
                transform.rotation = math.atan2(velocity.y, velocity.x)
                if gun.cooldown == 0 and self.sees(transform, player, enemy.reach):
                    enemy.state = "attack"
                elif enemy.state_ticks > 420 and not self.sees(transform, player, self.sight):
                    enemy.state = "patrol"
            case "attack":  # It stops to take aim, which is the player's warning.
                steer(velocity, 0, 0)
                if self.sees(transform, player, self.sight):
                    transform.rotation = math.atan2(player.y - transform.y, player.x - transform.x)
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

    def sees(self, a, b, reach):
        return distance(a, b) < reach and self.world.grid.line_of_sight(a.x, a.y, b.x, b.y)

    def die(self, enemy, transform):
        self.mission.score += enemy.worth
        burst(self.sparks, transform, 64)
        play(self, "sounds/pop", transform)
        self.despawn()
        luck = self.random()
        if luck < 0.3:
            self.emit("spawn", prefab="medkit" if luck < 0.08 else "battery", x=transform.x, y=transform.y)


class Breed(System):
    cells = ["hive", "transform", "health"]
    resources = ["mission"]

    def update(self, hive, transform, health, mission):
        if health.hp <= 0:
            mission.score += 500
            play(self, "sounds/blast", transform)
            self.emit("shake", strength=12, seconds=0.6)
            self.spawn("blast", transform={"x": transform.x, "y": transform.y})
            self.emit("spawn", prefab="medkit", x=transform.x, y=transform.y)
            self.despawn()
            return
        if distance(transform, self.get_cell("transform", self.world.find("player"))) < 620:
            hive.wait -= 1 + mission.level + (2 if health.hp < health.most else 0)
        if hive.wait < 0:
            hive.wait = 220
            luck, angle = self.random(), self.random() * math.tau
            prefab = "wasp" if luck < 0.6 else "gunner" if luck < 0.92 else "brute"
            x, y = transform.x + math.cos(angle) * 56, transform.y + math.sin(angle) * 56
            self.emit("spawn", prefab=prefab, x=x, y=y)
