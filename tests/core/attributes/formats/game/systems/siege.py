from collections import deque
from dataclasses import dataclass

import numpy as np

from cellengine import System


@dataclass
class Wave:
    size: int = 0


class Waves(System):
    pause: float = 2

    def __init__(self):
        self.timer, self.wave, self.sent = 0.0, Wave(), []

    def start(self):
        self.gate = self.world.find("gate")

    def update(self):
        self.timer += self.dt
        if self.timer >= self.pause:
            self.timer = 0.0
            self.wave.size += 1
            place = {"y": self.random()}
            self.sent.append(
                self.spawn(node={"parent": self.gate}, transform=place, health={"hp": self.wave.size})
            )


class Gun(System):
    cells = ["health"]
    resources = ["input"]

    def __init__(self):
        self.hit, self.heat, self.latest = set(), np.zeros(2, np.float32), deque(maxlen=2)

    def update(self, health, input):
        if input.fire_pressed and self.eid not in self.hit:
            health.hp -= 1
            self.hit.add(self.eid)
            self.heat += 0.5
            self.latest.append((self.tick, self.eid))
