"""Keeps the widgets that stand in the world, such as a bar over an orc, where each camera shows them."""

import numpy as np

from cellengine.addons.ui.view.widget import Spot, Widget
from cellengine.draw.camera import Camera, FittedCamera, fit
from cellengine.draw.draw_list import DrawList
from cellengine.draw.placement import Placement
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import scene_of


class StandingWidgets:
    """It lasts for as long as these are the roots that stand in the world."""

    def __init__(self, side: PlayerSide, roots: list[Widget]) -> None:
        self._side, self._roots, self._view = side, roots, side.world.services.own("view")
        self._entities = np.array([root.spec.key for root in roots])
        self._seen: object = None

    def follow(self, draw_list: DrawList | None, *, resized: bool) -> bool:
        """Give them their `spots`, as the frame that is being drawn has them. False if none has moved."""
        at, cameras = scene_of(self._side.world).place(self._entities), self._cameras(draw_list)
        seen = cameras, [each.tobytes() for each in (at.x, at.y, at.z, at.screen) if each is not None]
        if seen == self._seen and not resized:
            return False
        self._seen = seen
        for root, spots in zip(self._roots, self._spots(at, cameras), strict=True):
            root.spots = spots
        return True

    def _cameras(self, draw_list: DrawList | None) -> list[FittedCamera]:
        cameras = scene_of(self._side.world).cameras() if draw_list is None else draw_list.cameras
        (box, scale), found = self._side.canvas, []
        for camera in cameras or [Camera()]:
            fitted = fit(camera, self._view, box[2:], scale)
            if draw_list is not None and draw_list.finish:
                fitted = draw_list.finish.shaken(camera, fitted, cameras, scale)
            found += [fitted] if all(fitted.viewport[2:]) else []
        return found

    def _spots(self, at: Placement, cameras: list[FittedCamera]) -> list[list[Spot]]:
        (_, _, width, height), scale = self._side.canvas
        projected = self._view.project(at.x, at.y, at.z)
        on_hud = np.zeros(len(at), np.bool_) if at.screen is None else ~np.isnan(at.screen[:, 0])
        views = [(each.viewport, each.to_screen(*projected), ~on_hud) for each in cameras]
        if at.screen is not None:
            points = at.screen[:, 0] * width + at.x * scale, at.screen[:, 1] * height + at.y * scale
            views.append(((0, 0, width, height), points, on_hud))
        spots: list[list[Spot]] = [[] for _ in self._roots]
        reach = np.array([root.width + root.height + abs(root.x) + abs(root.y) for root in self._roots])
        for (left, top, across, down), (x, y), chosen in views:
            clip = left, top, left + across, top + down
            near = (x + reach > left) & (x - reach < clip[2]) & (y + reach > top) & (y - reach < clip[3])
            rows = np.flatnonzero(chosen & near)
            whole = (np.floor(each[rows] + 0.5).astype(int).tolist() for each in (x, y))
            for row, spot_x, spot_y in zip(rows.tolist(), *whole, strict=True):
                spots[row].append((spot_x, spot_y, clip))
        return spots
