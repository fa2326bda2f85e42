"""Makes bodies fall and slow down."""

from typing import Any

from cellengine.core.schedule.system import BaseSystem


class Forces(BaseSystem):
    """Applies gravity and drag to the velocity. List it before Movement."""

    side = "shared"
    cells = ["rigid_body", "velocity"]

    def update(self, rigid_body: Any, velocity: Any) -> None:
        # Dividing never reverses the motion, however great the drag.
        slowing = 1 + rigid_body.drag * self.dt
        velocity.x = (velocity.x + rigid_body.gravity_x * self.dt) / slowing
        velocity.y = (velocity.y + rigid_body.gravity_y * self.dt) / slowing
        velocity.z = (velocity.z + rigid_body.gravity_z * self.dt) / slowing
