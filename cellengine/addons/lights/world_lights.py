"""Reads a world's lights for a frame, and works out what each camera needs of them."""

import math
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.lights.shadows import Shadows
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.store.wrapping import wrap_of
from cellengine.core.world.world import BaseWorld
from cellengine.draw.camera import Camera, FittedCamera
from cellengine.draw.draw_list import DrawList
from cellengine.draw.lighting import Lighting, ground_to_pixels, lit_area
from cellengine.draw.noise import smooth_noise
from cellengine.draw.plugin import scene_of, view_of

_X, _Y, _RADIUS = range(3)
_FLICKERS = (5.0, 0.6), (13.0, 0.4)
"""A flame's slow and quick wavering: the changes a second of each, and its share."""
_SHRINKS = 0.15
"""The part of its radius that a flame would lose if it lost all its intensity."""


class WorldLights:
    """Gives a draw list its lighting, once the draw systems have run."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, self._view = world, view_of(world.game)
        self._lights: Any = world.query("light")
        self._ambients: Any = world.query("ambient_light")
        self._shadows = Shadows(world)

    def finish(self, draw_list: DrawList, seconds: float) -> None:
        if not (len(self._lights) or len(self._ambients)):
            return
        ambient, layers = (1.0, 1.0, 1.0), (-(2**15), 2**15 - 1)
        if len(self._ambients):
            cell = self._ambients.ambient_light
            ambient = tuple(_strengths(cell).sum(0).tolist())
            layers = int(cell.layers[:, 0].max()), int(cell.layers[:, 1].min())
        draw_list.light_with(partial(self._for_camera, ambient, *self._read(seconds)), layers)

    def _read(self, seconds: float) -> tuple[NDArray[Any], NDArray[Any]]:
        """The rows of `Lighting.lights`, and for each the distance to which it casts shadows, or 0."""
        cell, scene, rows = self._lights.light, scene_of(self._world), np.zeros((len(self._lights), 9))
        if not len(rows):
            return rows, np.zeros(0)
        at, slots = scene.place(cell), self._lights.ids & SLOT_MASK
        with np.errstate(all="ignore"):
            lost = np.zeros(len(rows))
            if cell.flicker.any():
                for rate, share in _FLICKERS:
                    lost += cell.flicker * share * (smooth_noise(seconds * rate, slots) + 1) / 2
            rows[:, _X], rows[:, _Y], rows[:, _RADIUS] = at.x, at.y, cell.radius * (1 - _SHRINKS * lost)
            rows[:, 3:6] = _strengths(cell) * ((1 - lost) * scene.opacity(cell))[:, None]
            heading = np.arctan2(at.matrix[:, 1, 0], at.matrix[:, 0, 0])
            rows[:, 6], rows[:, 7] = np.cos(heading), np.sin(heading)
            rows[:, 8] = np.where((cell.cone > 0) & (cell.cone < math.tau), cell.cone / 2, math.tau)
            shines = (abs(rows) < 1e30).all(1) & rows[:, 3:6].any(1)
        if at.screen is not None:
            shines &= np.isnan(at.screen[:, 0])
        rows[~shines] = 0
        return rows, np.where(cell.shadows & shines, cell.radius, 0)

    def _for_camera(
        self, ambient: Any, rows: NDArray[Any], reach: NDArray[Any], camera: Camera, fitted: FittedCamera
    ) -> Lighting | None:
        world = self._world
        if camera.entity and world.alive(camera.entity) and world.has(camera.entity, "unlit"):
            return None
        to_pixels, (left, top, width, height) = (
            ground_to_pixels(self._view, fitted),
            lit_area(fitted.viewport),
        )
        low, high = np.array([left, top]), np.array([left + width, top + height])
        extents = rows[:, _RADIUS, None] * np.hypot(*to_pixels[:2, :2].T)
        chosen, shifts = [], []
        for shift in self._copies():
            middles = (rows[:, :2] + shift) @ to_pixels[:2, :2].T + to_pixels[:2, 2]
            seen = ((middles + extents > low) & (middles - extents < high) & (extents > 0)).all(1)
            chosen.append(found := np.flatnonzero(seen))
            shifts.append(np.broadcast_to(shift, (len(found), 2)))
        which = np.concatenate(chosen)
        lights, depths, walls = rows[which], None, None
        if self._shadows.refresh():
            corners = np.array([[left, left + width] * 2, [top] * 2 + [top + height] * 2, [1] * 4])
            walls = self._shadows.walls(np.linalg.solve(to_pixels, corners)[:2])
            if reach[which].any():
                lights[:, :2], depths = self._shadows.cast(rows[:, :2], reach, which)
        lights[:, :2] += np.concatenate(shifts)
        ground = np.array(self._view.axes)[:, :2]
        return Lighting(
            ambient, lights, depths, walls, ground, self._view.is_upright, (left, top, width, height)
        )

    def _copies(self) -> list[tuple[float, float]]:
        """The shifts at which a light shows. There are several in a space that wraps."""
        across, down = ((0, -period, period) if period else (0,) for period in wrap_of(self._world.store)[2:])
        return [(x, y) for x in across for y in down]


def _strengths(cell: Any) -> NDArray[np.float64]:
    """The red, green and blue of each light, where 1 is full."""
    color: NDArray[np.float64] = np.asarray(cell.color) / 255
    color[:, :3] *= (color[:, 3] * np.clip(np.nan_to_num(cell.intensity), 0, 1e3))[:, None]
    return color[:, :3]
