"""Moves cameras after what they follow."""

from typing import Any

import numpy as np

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
            ids = np.array([entity])
            for axis, step in zip("xyz", self._steps(ids, [camera.follow], 1.0), strict=True):
                world.scatter_add(ids, "transform", axis, step)
        if self.tick:
            world.add(entity, "camera_cut")  # A later system may yet put the target in its place.

    def update_all(self, transform: Any, camera: Any) -> None:
        if not len(camera):
            return
        world = self.world
        following = world.alive(camera.follow)
        if self.tick == 0 and (waiting := ~following & (camera.smoothing > 0)).any():
            world.add(camera.eid[waiting], "camera_cut")
        if not len(rows := np.flatnonzero(following)):
            return
        ids, targets, smoothing = camera.eid[rows], camera.follow[rows], camera.smoothing[rows]
        cut = world.has(ids, "camera_cut")
        if self.tick == 0:
            here, there = world.transforms(ids), world.transforms(targets)
            gap = hypot(*world.game.view.project(there.x - here.x, there.y - here.y, there.z - here.z))
            cut = cut | ((gap > _RUNNING * self.dt) & (smoothing > 0))
        if cut.any():
            world.remove(ids[cut], "camera_cut")
            world.teleport(ids[cut])
        share = np.where(cut, 1.0, self.dt / (np.maximum(smoothing, 0, dtype=np.float64) + self.dt))
        x, y, z = self._steps(ids, targets, share)
        transform.x[rows] += x
        transform.y[rows] += y
        transform.z[rows] += z

    def _steps(self, ids: Any, targets: Any, share: Any) -> tuple[Any, Any, Any]:
        """What to add to these cameras' transforms to take them `share` of the way."""
        world = self.world
        here, there = world.transforms(ids), world.transforms(targets)
        x, y = (there.x - here.x) * share, (there.y - here.y) * share
        parents = world.gather(ids, "node", "parent", default=0)
        if (held := parents != 0).any():
            (a, b), (c, d) = world.transforms(parents[held]).matrix.transpose(1, 2, 0)
            # A parent with a scale of zero has no inverse, so the step becomes 0.
            area = np.where(a * d == b * c, np.inf, a * d - b * c)
            x[held], y[held] = (d * x[held] - b * y[held]) / area, (a * y[held] - c * x[held]) / area
        return x, y, (there.z - here.z) * share
