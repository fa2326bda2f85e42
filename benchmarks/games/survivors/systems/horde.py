"""A horde that chases the player and keeps its distance, and shots that home in on it."""

import math
from typing import Any

from cellengine import System

ROOM, RANGE, REACH = 16.0, 200.0, 8.0


class Chase(System):
    cells = ["enemy", "transform", "velocity"]
    resources = ["player"]

    def update(self, enemy: Any, transform: Any, velocity: Any, player: Any) -> None:
        dx, dy = player.x - transform.x, player.y - transform.y
        d = math.hypot(dx, dy) or 1.0
        vx, vy = dx / d, dy / d
        for other in self.world.spatial.within(transform.x, transform.y, ROOM, ignore=self.eid):
            there: Any = self.get_cell("transform", other)
            vx += (transform.x - there.x) / ROOM
            vy += (transform.y - there.y) / ROOM
        velocity.x, velocity.y = vx * enemy.speed, vy * enemy.speed


class Seek(System):
    cells = ["shot", "transform", "velocity"]

    def update(self, shot: Any, transform: Any, velocity: Any) -> None:
        target = self.world.spatial.nearest(transform.x, transform.y, RANGE)
        if not target:
            return
        there: Any = self.get_cell("transform", target)
        dx, dy = there.x - transform.x, there.y - transform.y
        d = math.hypot(dx, dy)
        if d < REACH:
            self.emit("damage", target=target, amount=shot.damage)
            self.despawn()
            self.spawn("shot", transform={"x": self.random() * 2000 - 1000, "y": self.random() * 2000 - 1000})
        else:
            velocity.x, velocity.y = dx / d * shot.speed, dy / d * shot.speed


class Hurt(System):
    resources = ["player"]

    def update(self, player: Any) -> None:
        for hit in self.read("damage"):
            enemy = self.get_cell("enemy", hit.target)
            if enemy is None or enemy.hp <= 0:
                continue
            enemy.hp -= hit.amount
            if enemy.hp <= 0:
                player.kills += 1
                self.despawn(hit.target)
