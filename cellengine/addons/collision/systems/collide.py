"""Makes colliders meet."""

from cellengine.core.schedule.system import BaseSystem


class Collide(BaseSystem):
    """Keeps solids apart, and emits `contact_enter` and `contact_exit`. List it after what moves them."""

    def update_all(self) -> None:
        entered, left = self.world.spatial.collide(self.dt)
        if len(entered["a"]):
            self.emit("contact_enter", **entered)
        if len(left["a"]):
            self.emit("contact_exit", **left)
