"""The one part of the HUD that is no widget. The rest is prefabs/hud.yaml."""

from cellengine import System

PANEL, FLOOR, CYAN, GOLD, PINK = "#0b1020", "#2a3558", "#50e0ff", "#ffc850", "#ff4f8b"


class Radar(System):
    """In the top right corner, with two pixels for a tile. It shows up once the game has begun."""

    services = ["draw_list"]

    def update(self):
        if self.tick == 0:
            return
        self.squares(64, 64, 134, FLOOR)
        self.squares(64, 64, 132, PANEL)
        rows, columns = (~self.world.grid.solid).nonzero()
        self.squares(columns * 2 + 1, rows * 2 + 1, 2, FLOOR)
        for cell, size, color in ("enemy", 2, GOLD), ("hive", 7, PINK), ("player", 5, CYAN):
            at = self.world.query(cell, "transform").transform
            self.squares(at.x / 16, at.y / 16, size, color)

    def squares(self, x, y, size, color):
        self.draw_list.add_rectangles(x - 143, y + 15, width=size, height=size, color=color, screen=(1, 0))
