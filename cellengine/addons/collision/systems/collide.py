"""Makes colliders meet."""

from cellengine.core.schedule.system import BaseSystem


class Collide(BaseSystem):
    """Keeps solids apart, and emits `contact_enter` and `contact_exit`. List it after what moves them."""

    def update_all(self) -> None:
        entered, left = self.world.spatial.collide(self.dt)
        for event, fields in ("contact_enter", entered), ("contact_exit", left):
            if len(fields["a"]) and self.world.store.event_bus.has_readers(event):
                self.emit(event, **fields)
