"""Makes a floor as an array of the characters in tables/tiles.yaml."""

import random

import numpy as np

PLOT = 10  # Each room lies in one of three by three plots of this size.


def dig(count):
    """The tiles, and the middle of each room as (column, row)."""
    rooms, ways = np.zeros((2, 3 * PLOT + 1, 3 * PLOT + 1), bool)
    furniture, middles = np.full(rooms.shape, ""), {}
    plot = joined = random.randrange(3), random.randrange(3)
    while True:  # A random walk from plot to plot, which digs wherever it has not been.
        if plot not in middles:
            width, height = random.randint(5, 8), random.randint(5, 8)
            x = plot[0] * PLOT + random.randint(1, PLOT - 1 - width)
            y = plot[1] * PLOT + random.randint(1, PLOT - 1 - height)
            rooms[y : y + height, x : x + width] = True
            furnish(furniture[y : y + height, x : x + width])
            middles[plot] = x + width // 2, y + height // 2
            (x, y), (to_x, to_y) = middles[plot], middles[joined]
            ways[y, min(x, to_x) : max(x, to_x) + 1] = ways[min(y, to_y) : max(y, to_y) + 1, to_x] = True
        if len(middles) == count:
            break
        joined = plot
        plot = random.choice(
            [(x, y) for x, y in np.ndindex(3, 3) if abs(x - plot[0]) + abs(y - plot[1]) == 1]
        )

    ground = rooms | ways
    tiles = np.full(ground.shape, " ")
    tiles[near(ground, (-1, 0, 1))] = "#"
    tiles[near(ground, (0, 1))] = "_"  # A wall in front of the ground is low, so that it hides nothing.
    tiles[tiles == "#"] = random.choices("#%BG", (6, 6, 1, 1), k=(tiles == "#").sum())
    tiles[ground] = random.choices(".:',x", (14, 14, 4, 3, 1), k=ground.sum())
    return np.where((furniture != "") & ~ways, furniture, tiles), list(middles.values())


def furnish(room):
    """Something in each corner, one of them a fire, and pillars if there is space."""
    room[[0, 0, -1, -1], [0, -1, 0, -1]] = random.sample(["f", *random.choices("fbcu", k=3)], 4)
    if min(room.shape) >= 7:
        room[[2, 2, -3, -3], [2, -3, 2, -3]] = "P"


def near(mask, steps):
    return np.any([np.roll(mask, (down, right), (0, 1)) for down in steps for right in steps], axis=0)
