"""A fire that spreads to the four neighbours of each burning tree."""

from typing import Any

from cellengine import System

SIZE = 500
EMPTY, GREEN, BURNING, BURNT = range(4)


class Spread(System):
    resources = ["forest"]

    def update(self, forest: Any) -> None:
        front = [(x, y) for x in range(SIZE) for y in range(SIZE) if forest.trees[x, y] == BURNING]
        for x, y in front:
            for nx, ny in ((x - 1, y), (x + 1, y), (x, y - 1), (x, y + 1)):
                if 0 <= nx < SIZE and 0 <= ny < SIZE and forest.trees[nx, ny] == GREEN:
                    forest.trees[nx, ny] = BURNING
            forest.trees[x, y] = BURNT
