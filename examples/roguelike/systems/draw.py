from cellengine import System

from .dig import near
from .floors import REMEMBERED, SIGHT


class DrawDungeon(System):
    """What the hero sees is bright, what they remember is dim, and the rest fades into the dark."""

    resources = ["quest", "input", "game_state"]
    services = ["draw_list", "tables"]

    def update(self, quest, input):
        grid, hero = self.world.grid, self.get_cell("place", self.world.find("hero"))
        seen = grid.field_of_view(hero.x, hero.y, SIGHT)
        self.add_tiles(seen, quest.floor.tint)
        self.add_tiles(grid.explored & ~seen, REMEMBERED)
        self.add_tiles(near(grid.explored & ~grid.opaque, (-1, 0, 1)) & ~grid.explored, "#646488")
        x, y = grid.to_world(*grid.to_tile(input.pointer_x, input.pointer_y))
        if grid.explored_at(x, y) and not grid.solid_at(x, y):
            with self.draw_list.unlit():
                self.draw_list.add_sprites(x, y, texture="ground#cursor", layer=-1)
        if self.game_state.current == "playing":
            x, y = grid.positions()
            ground, stairs = grid.explored & ~grid.solid, grid.explored & (grid.characters == ">")
            self.add_to_map(x[ground], y[ground], "#6c6490c0")
            self.add_to_map(x[stairs], y[stairs], "#a0e8f8")
            self.add_to_map(hero.x, hero.y, "#ffc860")

    def add_tiles(self, which, color):
        x, y = (each[which] for each in self.world.grid.positions())
        for column, anchor, layer in ("floor", 0.5, -2), ("block", 5 / 6, 0):
            texture = self.tables.tiles.gather(self.world.grid.characters[which], column)
            has = texture != ""
            self.draw_list.add_sprites(
                x[has], y[has], texture=texture[has], anchor_y=anchor, color=color, layer=layer
            )

    def add_to_map(self, x, y, color):
        right, down = (x - y) * 2 - 62, x + y + 14
        self.draw_list.add_rectangles(right, down, width=4, height=2, color=color, screen=(1, 0))
