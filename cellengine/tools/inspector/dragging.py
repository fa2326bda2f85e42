"""Moves an entity with the pointer. The game is paused meanwhile, and the drop is one edit."""

import math

import numpy as np

from cellengine.app.inspection.tree import ancestors
from cellengine.app.loop.loop import Loop
from cellengine.core.errors import error
from cellengine.tools.inspector.requests import PictureRequest
from cellengine.tools.inspector.viewer import Viewer


class Drag:
    """Until `end`, the entity's x and y are a preview, so nothing may tick, save or edit the world."""

    def __init__(self, loop: Loop, shot: PictureRequest) -> None:
        world, self.entity = loop.world, shot.selected
        if not world.has(self.entity, "transform"):
            raise error("it has no transform, so it cannot be moved", "Add one first.")
        above = ancestors(world.store, world.store.allocator.slot(self.entity))
        on_screen = bool(world.has([*above, self.entity], "hud").any())
        to_page = Viewer(world, shot).page_axes(on_screen=on_screen)
        if above:
            to_page = to_page @ world.transforms(above[-1]).matrix[0]
        if not 0 < abs(np.linalg.det(to_page)) < math.inf:
            raise error("a parent's scale is 0, so it cannot be moved", "Change that scale first.")
        self._to_local = np.linalg.inv(to_page)
        # A file should get 12.3, and not 12.34567, if a pixel cannot tell them apart.
        self._decimals = math.ceil(math.log10(2 * np.linalg.norm(to_page, 2)))
        row = world.get(self.entity, "transform")
        self.cameras = list(world.draw().cameras)
        """The cameras when the drag began. One that follows the entity would otherwise move the view."""
        self._loop, self._start = loop, (row.x, row.y)
        self._was_paused, loop.paused = loop.paused, True

    def place(self, dx: float, dy: float, *, snap: bool) -> dict[str, float]:
        """The x and y after the pointer has moved so many of the page's pixels. `snap` makes them whole."""
        moved = self._start + self._to_local @ (dx, dy)
        rounded = (round(float(each), 0 if snap else max(self._decimals, 0)) + 0.0 for each in moved)
        return dict(zip("xy", rounded, strict=True))

    def show(self, x: float, y: float) -> None:
        world = self._loop.world
        if world.has(self.entity, "transform"):
            row = world.get(self.entity, "transform")
            row.x, row.y = x, y
            world.teleport(self.entity)

    def end(self) -> None:
        """Put the entity back, and let the game go on."""
        self.show(*self._start)
        self._loop.paused = self._was_paused
