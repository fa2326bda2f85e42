"""The standard draw system."""

import functools
import warnings
from typing import Any

import numpy as np

from cellengine import Assets, CellEngineWarning, DrawList, Maps, System
from cellengine.draw import Placement, Scene


class Render(System):
    """Adds the cameras, and every entity with a transform and something to show, to the draw list."""

    services = ["assets", "draw_list", "maps", "scene"]
    assets: Assets
    draw_list: DrawList
    maps: Maps
    scene: Scene

    @functools.cached_property
    def _queries(self) -> tuple[Any, ...]:
        """Made for the first frame, as most worlds of a simulation or a server are never drawn."""
        return (
            self.world.query("transform", "sprite", without=["material"]).sprite,
            self.world.query("transform", "sprite", "material"),
            self.world.query("transform", "shape"),
            self.world.query("transform", "text", without=["map_text"]),
            self.world.query("camera"),
        )

    @functools.cached_property
    def _may_stall(self) -> bool:
        return all(system.name != "CameraFollow" for system in self.world.systems)

    def place(self, entities: Any) -> Placement:
        """Where to draw a query's cell, or ids, in this frame."""
        return self.scene.place(entities)

    def update_all(self) -> None:
        sprites, shaded, shapes, texts, cameras = self._queries
        if len(cameras):
            self._add_cameras(cameras)
        self.maps.add_to(self.draw_list)
        self.scene.add_sprites(self.draw_list, sprites)
        if len(shaded):
            self._add_shaded(shaded)
        if len(shapes):
            self.scene.add_shapes(self.draw_list, shapes.shape)
        if len(texts):
            self.scene.add_texts(self.draw_list, texts.text)

    def _add_shaded(self, shaded: Any) -> None:
        names, seconds = shaded.material.name, max(self.tick - 1 + self.alpha, 0) / self.world.game.tick_rate
        used = {names.names[code]: code for code in np.unique(names.codes).tolist()}
        # By name, because codes can be renumbered, and sprites that tie must not change places.
        for name, code in sorted(used.items()):
            rows = np.flatnonzero(names.codes == code)
            values = self.assets.material(name).read(self.world, shaded.ids[rows], seconds) if name else {}
            self.scene.add_sprites(self.draw_list, shaded.sprite, rows, material=name, values=values)

    def _add_cameras(self, cameras: Any) -> None:
        for camera in self.scene.cameras():
            self.draw_list.add_camera(camera)
        cell = cameras.camera
        if self._may_stall and ((cell.smoothing > 0) & (cell.follow != 0)).any():
            self._may_stall = False
            advice = "a camera with smoothing does not follow. Add CameraFollow to systems in game.yaml."
            warnings.warn(advice, CellEngineWarning, stacklevel=1)
