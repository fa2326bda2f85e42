"""Moves what walls stop."""

from cellengine.core.schedule.system import BaseSystem


class GridMovement(BaseSystem):
    """Adds `velocity * dt` to the position of each `grid_mover`, as far as the solid tiles let it."""

    side = "shared"

    def __init__(self) -> None:
        self._grid = self.world.grid

    def update_all(self) -> None:
        self._grid.move_entities(self.dt)
