"""Moves cameras after what they follow."""

import math
from typing import Any

from cellengine import System
from cellengine.math import hypot

# In pixels a second. A target that moves faster in the first tick was placed there, so the camera cuts to it.
_RUNNING = 1000


class CameraFollow(System):
    """Moves each camera `dt / (smoothing + dt)` of the way to its target. List it after what moves those.

    A new camera starts on its target, and so does one that is given the tag `camera_cut`.
    """

    side = "client"
    cells = ["transform", "camera"]

    def on_enter(self, entity: int, camera: Any) -> None:
        world = self.world
        if camera.smoothing <= 0:
            return
        if world.alive(camera.follow):
            here = world.world_position(entity)
            if here == world.world_position(camera.follow) and any(here):
                return
            for axis, step in zip("xyz", self._step(entity, camera.follow, 1.0), strict=True):
                world.scatter_add([entity], "transform", axis, [step])
        if self.tick:
            world.add(entity, "camera_cut")  # A later system may yet put the target in its place.

    def update_all(self, transform: Any, camera: Any) -> None:
        """Every step is worked out before any is taken, since one camera may follow or carry another."""
        world, steps = self.world, []
        for entity in camera.eid.tolist():
            lens = world.get(entity, "camera")
            target, smoothing = lens.follow, lens.smoothing
            if not world.alive(target):
                if self.tick == 0 and smoothing > 0:
                    world.add(entity, "camera_cut")
                continue
            share = self.dt / (max(smoothing, 0) + self.dt)
            if world.has(entity, "camera_cut") or (
                self.tick == 0 and smoothing > 0 and self._is_far(entity, target)
            ):
                world.remove(entity, "camera_cut")
                world.teleport(entity)
                share = 1.0
            steps.append((world.get(entity, "transform"), *self._step(entity, target, share)))
        for place, x, y, z in steps:
            place.x += x
            place.y += y
            place.z += z

    def _offset(self, entity: int, target: int) -> tuple[float, float, float]:
        here, there = self.world.world_position(entity), self.world.world_position(target)
        x, y = there[0] - here[0], there[1] - here[1]
        if "space_wrap" in self.world.game.cells:
            x, y = self.world.spatial.offset(0.0, 0.0, x, y)
        return x, y, there[2] - here[2]

    def _is_far(self, entity: int, target: int) -> bool:
        return bool(hypot(*self.world.game.view.project(*self._offset(entity, target))) > _RUNNING * self.dt)

    def _step(self, entity: int, target: int, share: float) -> tuple[float, float, float]:
        """What to add to a camera's transform to take it `share` of the way."""
        x, y, z = self._offset(entity, target)
        x, y, node = x * share, y * share, self.get_cell("node", entity)
        if node is not None and node.parent:
            a, b, c, d = self.world.transforms(node.parent).matrix.ravel().tolist()
            # A parent with a scale of zero has no inverse, so the step becomes 0.
            area = math.inf if a * d == b * c else a * d - b * c
            x, y = (d * x - b * y) / area, (a * y - c * x) / area
        return x, y, z * share
