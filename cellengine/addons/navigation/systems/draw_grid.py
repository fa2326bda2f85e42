"""Shows the tile grid without any art."""

import numpy as np

from cellengine.core.schedule.system import BaseSystem
from cellengine.draw import DrawList
from cellengine.draw.plugin import view_of


class DrawGrid(BaseSystem):
    """Fills each solid tile with a colour, flat on the ground of any projection."""

    services = ["draw_list"]
    draw_list: DrawList
    color: str = "#606878"
    layer: int = -1

    def __init__(self) -> None:
        self._grid = self.world.grid
        self._ground = np.array(view_of(self.world.game).axes)[:, :2]

    def update_all(self) -> None:
        if self._grid:
            (x, y), (width, height) = self._grid.solid_tiles(), self._grid.tile_size
            self.draw_list.add_rectangles(
                x, y, width=width, height=height, matrix=self._ground, color=self.color, layer=self.layer
            )
