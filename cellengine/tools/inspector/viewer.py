"""The inspector's own view of the world: a frame to paint, overlays, and what lies under a click."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cellengine.app.inspection.overlays import overlays
from cellengine.draw.camera import Camera, FittedCamera, fit
from cellengine.draw.frame import Sprites
from cellengine.draw.placement import Placer
from cellengine.draw.plugin import scene_of
from cellengine.draw.scene import Scene
from cellengine.draw.view import View
from cellengine.standard.api import World
from cellengine.tools.inspector.painter import detach
from cellengine.tools.inspector.requests import PictureRequest, Viewpoint

_MOST_PIXELS = 4_000_000
_MOST_OUTLINED = 32
_NEAR = 8
"""In the page's pixels: how close a click must be to the position of an entity that shows nothing."""


@dataclass(frozen=True)
class FrameCopy:
    """What `Painter` needs, and what the page draws over its picture."""

    frame: bytes
    static: dict[int, Sprites]
    about: dict[str, Any]


class _SceneThrough(Scene):
    """Picks through cameras that are not the world's."""

    def __init__(self, world: World, view: View, cameras: Sequence[Camera]) -> None:
        super().__init__(world.store, view, world.game.assets)
        self._given = dict(enumerate(cameras))

    def cameras_by_entity(self, placer: Placer) -> dict[int, Camera]:
        return self._given


class Viewer:
    """It is valid for one moment of one world. It writes to no camera entity, so the game cannot tell."""

    def __init__(self, world: World, shot: PictureRequest, cameras: Sequence[Camera] | None = None) -> None:
        """`cameras` stand in for the game's in the picture."""
        self._world, self._shot, self._view = world, shot, replace(world.game.view, scale="none")
        self._fixed_cameras = cameras
        # The game's whole view fits the page, as in a window of the page's shape.
        self._fit = min(shot.width / self._view.size[0], shot.height / self._view.size[1])
        self._selected = shot.selected if world.alive(shot.selected) else 0
        self._own = None if shot.eye is None else self._camera(shot.eye)

    def capture(self) -> FrameCopy:
        shot, game = self._shot, self._world.game
        density = min(shot.density, math.sqrt(_MOST_PIXELS / (shot.width * shot.height)))
        draw_list = self._world.draw()
        if self._own is not None:
            draw_list.cameras[:] = [self._own]
        elif self._fixed_cameras is not None:
            draw_list.cameras[:] = self._fixed_cameras
        size = math.ceil(shot.width * density), math.ceil(shot.height * density)
        frame, static = detach(draw_list.frame(self._view, game.assets, size, self._fit * density))
        lens = self._lens(draw_list.cameras)
        lines = {kind: each for kind, (each, _) in self._lines(lens, shot.overlays).items()}
        if self._selected:
            lines["selected"] = self._outline(lens)
        x, y = lens.from_screen(shot.width / 2, shot.height / 2)
        about = {
            "eye": {"x": float(x), "y": float(y), "scale": math.hypot(*lens.affine[0][:2])},
            "lines": {kind: each.round(1).astype(np.float32).ravel() for kind, each in lines.items()},
        }
        return FrameCopy(frame, static, about)

    def pick(self, x: float, y: float) -> int:
        """The topmost entity that shows at a point of the page, or else a position or collider there."""
        cameras = scene_of(self._world).cameras() if self._own is None else [self._own]
        size = [max(round(side / self._fit), 1) for side in (self._shot.width, self._shot.height)]
        if found := _SceneThrough(self._world, self._view, cameras).pick(
            x / self._fit, y / self._fit, (), size
        ):
            return int(found)
        box = x - _NEAR, y - _NEAR, x + _NEAR, y + _NEAR
        segments, owners = self._lines(self._lens(cameras), ["positions"], box=box)["positions"]
        gaps = np.hypot(*((segments[:, :2] + segments[:, 2:]) / 2 - (x, y)).T)
        if len(gaps) and gaps.min() <= _NEAR:
            return int(owners[gaps.argmin()])
        return self._collider_at(self._lens(cameras), x, y) if "colliders" in self._shot.overlays else 0

    def _collider_at(self, lens: FittedCamera, x: float, y: float) -> int:
        """The last collider whose outline on the page surrounds a point, or 0."""
        segments, owners = self._lines(lens, ["colliders"], box=(x, y, x, y))["colliders"]
        x0, y0, x1, y1 = (segments - (x, y, x, y)).T
        # An outline is convex, so the point is inside if the outline passes on both sides of it.
        crosses, side = (y0 > 0) != (y1 > 0), (x0 * y1 - x1 * y0) * (y1 - y0)
        around = np.intersect1d(owners[crosses & (side >= 0)], owners[crosses & (side <= 0)])
        return int(around[-1]) if len(around) else 0

    def page_axes(self, *, on_screen: bool) -> NDArray[np.float64]:
        """The matrix that takes a step on the ground, or `on_screen` in the HUD, to the page's pixels."""
        if on_screen:
            return np.eye(2) * self._fit
        lens = self._lens(scene_of(self._world).cameras() if self._own is None else [self._own])
        return np.asarray(np.array(lens.affine)[:, :2] @ np.array(self._view.axes)[:, :2])

    def _outline(self, lens: FittedCamera) -> NDArray[Any]:
        """The selection's position and wireframe. If it has none, those of a few below it stand in."""
        own = self._lines(lens, ("wireframes", "positions"), only=[self._selected])
        store = self._world.store
        family = store.allocator.ids[store.hierarchy.descendants(self._world.slots_of(self._selected))]
        if not len(own["wireframes"][0]) and len(family) <= _MOST_OUTLINED:
            own |= self._lines(lens, ["wireframes"], only=family.tolist())
        return np.concatenate([each for each, _ in own.values()])

    def _camera(self, eye: Viewpoint) -> Camera:
        x, y = eye.x, eye.y
        if self._shot.follow and self._selected:
            there = self._view.project(*self._world.world_position(self._selected))
            x, y = map(float, there) if np.isfinite(there).all() else (x, y)
        ground_x, ground_y = self._view.unproject(x, y)
        return Camera(float(ground_x), float(ground_y), zoom=eye.scale / self._fit)

    def _lens(self, cameras: Sequence[Camera]) -> FittedCamera:
        """In the page's pixels, of the camera that has the most of them."""
        size = self._shot.width, self._shot.height
        lenses = [fit(camera, self._view, size, self._fit) for camera in cameras or [Camera()]]
        return max(lenses, key=lambda lens: lens.viewport[2] * lens.viewport[3])

    def _lines(
        self,
        lens: FittedCamera,
        kinds: Sequence[str],
        *,
        only: list[int] | None = None,
        box: tuple[float, float, float, float] | None = None,
    ) -> dict[str, tuple[NDArray[Any], NDArray[Any]]]:
        """For each kind, its segments in the page's pixels, and their owners."""
        if not kinds:
            return {}
        size = self._shot.width, self._shot.height
        left, top, right, bottom = box or (0, 0, *size)
        xs, ys = lens.from_screen([left, right, left, right], [top, top, bottom, bottom])
        region = float(xs.min()), float(ys.min()), float(xs.max()), float(ys.max())
        pixel, found = 1 / math.hypot(*lens.affine[0][:2]), {}
        for kind, lines in overlays(self._world, kinds, pixel=pixel, region=region, only=only).items():
            ends, pins = lines.segments.reshape(-1, 2, 2), lines.screen[:, None]
            with np.errstate(all="ignore"):
                seen = np.stack(lens.to_screen(ends[..., 0], ends[..., 1]), -1)
                seen = np.where(np.isnan(pins), seen, pins * size + ends * self._fit).reshape(-1, 4)
                finite = (abs(seen) < 1e9).all(1)
            found[kind] = seen[finite], lines.owners[finite]
        return found
