"""The standard draw system."""

import functools
import warnings
from typing import Any

import numpy as np

from cellengine import Assets, CellEngineWarning, DrawList, Maps, System
from cellengine.draw import Material, Placement, Scene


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
        names = shaded.material.name
        used = {names.names[code]: code for code in np.unique(names.codes).tolist()}
        # By name, because codes can be renumbered, and sprites that tie must not change places.
        for name, code in sorted(used.items()):
            rows = np.flatnonzero(names.codes == code)
            values = self._shader_inputs(self.assets.material(name), shaded.ids[rows]) if name else {}
            self.scene.add_sprites(self.draw_list, shaded.sprite, rows, material=name, values=values)

    def _shader_inputs(self, material: Material, ids: Any) -> dict[str, Any]:
        world, values = self.world, dict[str, Any]()
        if (clock := material.uniforms.get("time")) and clock.size == 1 and not clock.has_value:
            values["time"] = max(self.tick - 1 + self.alpha, 0) / world.game.tick_rate
        for name, (cell, field) in material.sources(world.game.cells).items():
            if cell.kind == "resource":
                value = np.array([getattr(world.resource(cell.name), field.name)])
            else:
                value = world.gather(ids, cell.name, field.name, default=field.default)
            values[name] = value / 255 if field.type == "color" else value
        return values

    def _add_cameras(self, cameras: Any) -> None:
        for camera in self.scene.cameras():
            self.draw_list.add_camera(camera)
        cell = cameras.camera
        if self._may_stall and ((cell.smoothing > 0) & (cell.follow != 0)).any():
            self._may_stall = False
            advice = "a camera with smoothing does not follow. Add CameraFollow to systems in game.yaml."
            warnings.warn(advice, CellEngineWarning, stacklevel=1)
