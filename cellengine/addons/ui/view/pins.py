"""Keeps the widgets that stand in the world, such as a bar over an orc, where each camera shows them."""

import numpy as np

from cellengine.addons.ui.view.widget import Spot, Widget
from cellengine.draw.camera import Camera, FittedCamera, fit
from cellengine.draw.draw_list import DrawList
from cellengine.draw.player_side import PlayerSide
from cellengine.draw.plugin import scene_of


def follow_world(side: PlayerSide, roots: list[Widget], draw_list: DrawList | None) -> bool:
    """Give these widgets their `spots`, as the frame that is being drawn has them. True if one has moved."""
    scene, (_, _, width, height) = scene_of(side.world), side.canvas.box
    at = scene.place(np.array([root.spec.key for root in roots]))
    projected = side.world.services.own("view").project(at.x, at.y, at.z)
    on_hud = np.zeros(len(roots), np.bool_) if at.screen is None else ~np.isnan(at.screen[:, 0])
    views = [(each.viewport, each.to_screen(*projected), ~on_hud) for each in _cameras(side, draw_list)]
    if at.screen is not None:
        points = at.screen[:, 0] * width + at.x * side.scale, at.screen[:, 1] * height + at.y * side.scale
        views.append(((0, 0, width, height), points, on_hud))
    spots: list[list[Spot]] = [[] for _ in roots]
    reach = np.array([max(root.width + abs(root.x), root.height + abs(root.y)) for root in roots])
    for (left, top, across, down), (x, y), chosen in views:
        clip = left, top, left + across, top + down
        near = (x + reach > left) & (x - reach < clip[2]) & (y + reach > top) & (y - reach < clip[3])
        rows = np.flatnonzero(chosen & near)
        whole = (np.floor(each[rows] + 0.5).astype(int).tolist() for each in (x, y))
        for row, spot_x, spot_y in zip(rows.tolist(), *whole, strict=True):
            spots[row].append((spot_x, spot_y, clip))
    if spots == [root.spots for root in roots]:
        return False
    for root, own in zip(roots, spots, strict=True):
        root.spots = own
    return True


def _cameras(side: PlayerSide, draw_list: DrawList | None) -> list[FittedCamera]:
    cameras = scene_of(side.world).cameras() if draw_list is None else draw_list.cameras
    view, (box, scale), found = side.world.services.own("view"), side.canvas, []
    for camera in cameras or [Camera()]:
        fitted = fit(camera, view, box[2:], scale)
        if draw_list is not None and draw_list.finish:
            fitted = draw_list.finish.shaken(camera, fitted, cameras, scale)
        found += [fitted] if all(fitted.viewport[2:]) else []
    return found
