"""The rules of Mesa's example of Schelling's model: those with too few like neighbours move at random."""

import random
from typing import Any

from cellengine import System

SIZE, RADIUS, EMPTY = 100, 2, 0


class MoveHouse(System):
    cells = ["resident"]
    resources = ["town"]
    order = "random"

    def update(self, resident: Any, town: Any) -> None:
        if resident.happy:
            return
        while True:
            x, y = random.randrange(SIZE), random.randrange(SIZE)
            if town.group[x, y] == EMPTY:
                break
        town.group[resident.x, resident.y] = EMPTY
        town.group[x, y] = resident.group
        resident.x, resident.y = x, y


class Judge(System):
    cells = ["resident"]
    resources = ["town"]
    homophily: float = 0.4

    def update(self, resident: Any, town: Any) -> None:
        neighbours = alike = -1  # The resident is counted too.
        for x in range(max(resident.x - RADIUS, 0), min(resident.x + RADIUS + 1, SIZE)):
            for y in range(max(resident.y - RADIUS, 0), min(resident.y + RADIUS + 1, SIZE)):
                neighbours += town.group[x, y] != EMPTY
                alike += town.group[x, y] == resident.group
        resident.happy = neighbours > 0 and alike / neighbours >= self.homophily
