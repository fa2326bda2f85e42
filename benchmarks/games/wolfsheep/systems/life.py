"""Sheep that eat grass and wolves that eat sheep, on a grid."""

from typing import Any

from cellengine import System

SIZE = 100
STEPS = [(dx, dy) for dx in (-1, 0, 1) for dy in (-1, 0, 1) if dx or dy]


class Animal(System):
    def walk(self, transform: Any, animal: Any) -> tuple[int, int]:
        while True:
            dx, dy = STEPS[int(self.random() * len(STEPS))]
            x, y = int(transform.x) + dx, int(transform.y) + dy
            if 0 <= x < SIZE and 0 <= y < SIZE:
                break
        transform.x, transform.y = x, y
        animal.energy -= 1
        return x, y

    def die_or_breed(self, prefab: str, animal: Any, x: int, y: int, least: int) -> None:
        if animal.energy < least:
            self.despawn()
        elif self.random() < animal.fertility:
            animal.energy /= 2
            self.spawn(prefab, transform={"x": x, "y": y}, animal={"energy": animal.energy})


class Sheep(Animal):
    cells = ["sheep", "transform", "animal"]
    resources = ["meadow"]

    def update(self, transform: Any, animal: Any, meadow: Any) -> None:
        x, y = self.walk(transform, animal)
        if meadow.wait[x, y] == 0:
            meadow.wait[x, y] = meadow.regrowth
            animal.energy += animal.meal
        self.die_or_breed("sheep", animal, x, y, 1)


class Wolves(Animal):
    cells = ["wolf", "transform", "animal"]

    def update(self, transform: Any, animal: Any) -> None:
        x, y = self.walk(transform, animal)
        for prey in self.world.spatial.within(x, y, 0.25, mask=1):
            meat: Any = self.get_cell("animal", prey)
            if meat.energy > 0:  # despawn is deferred, so mark the sheep or a second wolf eats it too
                meat.energy = 0
                self.despawn(prey)
                animal.energy += animal.meal
                break
        self.die_or_breed("wolf", animal, x, y, 0)


class Grass(System):
    resources = ["meadow"]

    def update(self, meadow: Any) -> None:
        for x in range(SIZE):
            for y in range(SIZE):
                if meadow.wait[x, y] > 0:
                    meadow.wait[x, y] -= 1
