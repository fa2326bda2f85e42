"""Moves whatever has a velocity."""

from typing import Any

from cellengine import System


class Movement(System):
    """Adds `velocity * dt` to the local position.

    A `grid_mover` is left to GridMovement, and a `character_mover` to Collide.
    """

    side = "shared"
    cells = ["transform", "velocity"]
    without = ["grid_mover", "character_mover"]

    def update(self, transform: Any, velocity: Any) -> None:
        transform.x += velocity.x * self.dt
        transform.y += velocity.y * self.dt
        transform.z += velocity.z * self.dt
