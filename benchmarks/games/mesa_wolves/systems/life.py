"""The rules of Mesa's example of wolves and sheep, who look round before they step."""

import random
from typing import Any

from cellengine import System

SIZE = 100
SHEEP, WOLF = 1, 2
STEPS = (-1, 0), (0, -1), (0, 1), (1, 0)


def around(transform: Any) -> list[tuple[int, int]]:
    return [((int(transform.x) + dx) % SIZE, (int(transform.y) + dy) % SIZE) for dx, dy in STEPS]


class Animal(System):
    order = "random"

    def found_at(self, x: int, y: int, layer: int) -> list[int]:
        found = self.world.spatial.within(x, y, 0.25, mask=layer)
        return [other for other in found if not self.despawning(other)]

    def die_or_breed(self, prefab: str, transform: Any, animal: Any) -> None:
        animal.energy -= 1
        if animal.energy < 0:
            self.despawn()
        elif random.random() < animal.fertility:
            animal.energy /= 2
            self.spawn(
                prefab, transform={"x": transform.x, "y": transform.y}, animal={"energy": animal.energy}
            )


class Sheep(Animal):
    cells = ["sheep", "transform", "animal"]
    resources = ["meadow"]

    def update(self, transform: Any, animal: Any, meadow: Any) -> None:
        safe = [(x, y) for x, y in around(transform) if not self.found_at(x, y, WOLF)]
        if safe:
            grassy = [(x, y) for x, y in safe if meadow.grown_at[x, y] <= self.tick]
            transform.x, transform.y = random.choice(grassy or safe)
        x, y = int(transform.x), int(transform.y)
        if meadow.grown_at[x, y] <= self.tick:
            meadow.grown_at[x, y] = self.tick + meadow.regrowth + 1
            animal.energy += animal.meal
        self.die_or_breed("sheep", transform, animal)


class Wolves(Animal):
    cells = ["wolf", "transform", "animal"]

    def update(self, transform: Any, animal: Any) -> None:
        squares = around(transform)
        x, y = random.choice([(x, y) for x, y in squares if self.found_at(x, y, SHEEP)] or squares)
        transform.x, transform.y = x, y
        if prey := self.found_at(x, y, SHEEP):
            self.despawn(random.choice(prey))
            animal.energy += animal.meal
        self.die_or_breed("wolf", transform, animal)
