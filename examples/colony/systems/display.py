"""What the player sees, besides the sprites: the ground, progress bars and the preview."""

from functools import lru_cache
from itertools import product

import numpy as np

from cellengine import System
from cellengine.draw import StaticSprites

from .controls import spot

TILE = np.array([[16, -16], [8, 8]])  # Turns a square of one pixel into a tile's diamond.


@lru_cache(1)
def paint(rows):
    """The ground's batches, from the bottom up. Each piece lies between the middles of four tiles."""
    land = np.array([list(row) for row in rows.split()]) != "~"
    corners = land[:-1, :-1] + 2 * land[:-1, 1:] + 4 * land[1:, 1:] + 8 * land[1:, :-1]
    y, x = np.indices(corners.shape) + 1
    inland, chance = corners == 15, (x * 7919 + y * 104729 + x * y * 31) % 23

    def pictures(where, atlas, frames, **more):
        return StaticSprites(x[where], y[where], texture=[f"{atlas}#{n}" for n in frames[where]], **more)

    # The sea is the background, and grass a plain strip for each run of tiles: few pixels are drawn twice.
    edges = np.diff(inland.astype(int), prepend=0)
    (row, first), (_, end) = np.nonzero(edges > 0), np.nonzero(edges < 0)
    return [
        pictures((corners == 0) & (chance < 4), "shore", corners, anchor_y=1 / 3),
        pictures((corners > 0) & ~inland, "shore", corners, anchor_y=1 / 3),
        StaticSprites(
            (first + end + 1) / 2, row + 1, width=end - first + 0.1, height=1.1, matrix=TILE, color="#54895a"
        ),
        pictures(inland & (chance < 12), "meadow", chance),
    ]


class Ground(System):
    services = ["draw_list"]

    def __init__(self):
        self.island = self.world.query("tile_grid")

    def update_all(self):
        for sprites in paint(self.island.tile_grid.rows[0]):
            self.draw_list.add_static(sprites, layer=-1)


class Progress(System):
    """Over each large site, a bar for wood and one for stone."""

    cells = ["site", "inventory", "transform", "footprint"]
    services = ["draw_list"]

    def update(self, site, inventory, transform, footprint):
        if footprint.size == 1:
            return
        x, y, add = transform.x, transform.y, self.draw_list.add_rectangles
        add(x, y, 2.5, width=26, height=7, color="#2a2140", layer=1)
        for good, color in enumerate(("#f0b060", "#d8d8f0")):
            left, share = (
                (x - 0.375, y + 0.375, 2.5 + (1.5 - 3 * good) / 16),
                inventory.goods[good] / site.cost[good],
            )
            add(*left, width=24, height=2, anchor_x=0, color="#4a4668", layer=2)
            add(*left, width=24 * share, height=2, anchor_x=0, color=color, layer=2)


class Preview(System):
    """A ghost of the chosen building, on tiles that are green where they are free."""

    resources = ["colony"]
    services = ["draw_list"]

    def update(self):
        plan = self.get_cell("plan", self.colony.chosen)
        if plan is None:
            return
        x, y = spot(self.colony, plan)
        tint, reach = "#ffffffc0", (plan.size - 1) / 2
        for row, column in product(range(plan.size), repeat=2):
            tile, color = (x - reach + column, y - reach + row), "#96ff8c78"
            if self.world.grid.solid_at(*tile):
                color, tint = "#ff463caa", "#ff807090"
            self.draw_list.add_rectangles(*tile, width=1, height=1, matrix=TILE, color=color, layer=4)
        self.draw_list.add_sprites(x, y, texture=f"{plan.building}#0", anchor_y=0.786, color=tint, layer=3)
