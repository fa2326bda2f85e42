"""Draws the maps of a world."""

import functools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap.batches import LayerBatches
from cellengine.addons.tilemap.grid import Grid
from cellengine.addons.tilemap.layers import layers_of
from cellengine.addons.tilemap.pictures import Floats, Picture, fit, named_picture, picture, table
from cellengine.addons.tilemap.repeated import LayerImage, RepeatedImage, copies
from cellengine.core.errors import error
from cellengine.core.schema.color import Color
from cellengine.core.store.allocator import SLOT_MASK
from cellengine.core.world.world import BaseWorld
from cellengine.draw import DrawList
from cellengine.draw.add_text import add_text
from cellengine.draw.arguments import LAYERS, TextColumn
from cellengine.draw.from_cells import SomeRows
from cellengine.draw.plugin import assets_of, scene_of, view_of
from cellengine.draw.static import StaticCall


class _ObjectStyles(NamedTuple):
    """Each object's style, taken from its layer. `shift` is the offset that the map's parallax
    origin adds.
    """

    visible: NDArray[np.bool_]
    sorted: NDArray[np.bool_]
    layer: NDArray[np.int64]
    color: NDArray[np.int64]
    parallax: Floats
    shift: Floats
    blend: NDArray[np.int64]


class MapPainter:
    """Does the work of `Maps`, and keeps each layer's sprites from frame to frame."""

    def __init__(self, world: BaseWorld) -> None:
        self._world, self._layers, self._scene = world, layers_of(world), scene_of(world)
        self._view, self._assets = view_of(world.game), assets_of(world.game)
        self._shown: Any = world.query("map_layer")
        self._objects: Any = world.query("transform", "tile_object", optional=["node"])
        self._texts: Any = world.query("transform", "text", "map_text", optional=["node"])
        self._batches: dict[int, tuple[tuple[Any, ...], LayerBatches]] = {}
        self._blends = world.game.cells["map_layer"].fields["blend"].values
        self._pictures: dict[Any, Picture] = {}

    def add_to(self, draw_list: DrawList) -> None:
        if not (len(self._shown) or len(self._objects) or len(self._texts)):
            self._batches.clear()
            return
        milliseconds = int(self._world.tick * 1000 / self._world.game.tick_rate)
        layers = self._shown.ids
        shifts = self._parallax_shifts()
        placed = self._scene.place(layers)
        if placed.screen is not None:
            entity = layers[np.isnan(placed.screen[:, 0]).argmin()]
            cause = f"a map cannot be drawn on the HUD, but entity {entity}, a layer of one, is on it"
            fix = "Remove the hud cell. To keep a map in a corner, give it a camera with a viewport."
            raise error(cause, fix, field="hud")
        kept, self._batches = self._batches, {}
        positions = np.array([placed.x + shifts[:, 0], placed.y + shifts[:, 1], placed.z]).T
        matrices = placed.matrix.astype(np.float64)
        each = layers.tolist(), positions.tolist(), matrices, self._scene.opacity(layers).tolist()
        for entity, position, matrix, opacity in zip(*each, strict=True):
            layer = self._world.get(entity, "map_layer")
            color = Color(layer.color.r, layer.color.g, layer.color.b, round(layer.color.a * opacity))
            if entity in kept:
                self._batches[entity] = kept[entity]
            if layer.visible and color.a and np.isfinite(matrix).all():
                if self._world.has(entity, "tile_layer"):
                    self._add_tiles(draw_list, layer, color, position, matrix, milliseconds)
                if self._world.has(entity, "image_layer"):
                    self._add_image(draw_list, layer, color, position, matrix)
        if len(self._objects):
            self._add_objects(draw_list, shifts, milliseconds)
        if len(self._texts):
            self._add_texts(draw_list, shifts)

    def _parallax_shifts(self) -> Floats:
        """For each layer, the offset that moves its parallax origin from the world's (0, 0) to the map's own
        origin.
        """
        cell, world = self._shown.map_layer, self._world
        lag = np.array([cell.parallax_x, cell.parallax_y], np.float64) - 1
        if not lag.any() or not (rooted := world.has(cell.map, "tile_map")).any():
            return np.zeros((len(cell), 2))
        roots = cell.map[rooted]
        at = self._scene.place(roots)
        origin = np.array([world.gather(roots, "tile_map", name) for name in ("origin_x", "origin_y")]).T
        pixels = np.zeros((len(cell), 2))
        pixels[rooted] = (at.matrix @ origin[:, :, None])[:, :, 0]
        pixels[rooted] += np.stack(self._view.project(at.x, at.y, at.z), 1)
        return np.stack(self._view.unproject(*(lag * pixels.T)), 1)

    def _add_tiles(
        self,
        draw_list: DrawList,
        layer: Any,
        color: Color,
        position: list[float],
        matrix: Floats,
        milliseconds: int,
    ) -> None:
        grid = self._layers.grid(layer.eid)
        key = grid, grid.file, grid.left, grid.top, grid.tiles.shape, matrix.tobytes(), layer.sorted
        if self._batches.get(layer.eid, (None,))[0] != key:
            pictures = functools.partial(self._numbered, grid)
            self._batches[layer.eid] = key, LayerBatches(grid, self._view, matrix, layer.sorted, pictures)
        x, y, z = position
        shown = {"layer": layer.layer, "parallax": (layer.parallax_x, layer.parallax_y)}
        for batch in self._batches[layer.eid][1]:
            if not layer.sorted:
                sprites = batch.static(milliseconds, color[:3])
                call = StaticCall(
                    sprites, (x, y, z), layer.layer, shown["parallax"], color.a / 255, layer.blend
                )
                draw_list.add_static_call(call)
                continue
            columns: dict[str, Any] = {**batch.columns, **shown}
            columns |= {"x": columns["x"] + x, "y": columns["y"] + y} if x or y else {}
            if shown["parallax"] == (1, 1):
                del columns["parallax"]
            draw_list.set_extras(blend=layer.blend, footprints=batch.footprints)
            draw_list.add_tiles(**columns, z=z, texture=batch.texture(milliseconds), color=color)

    def _add_image(
        self, draw_list: DrawList, layer: Any, color: Color, position: list[float], matrix: Floats
    ) -> None:
        cell, (x, y, z) = self._world.get(layer.eid, "image_layer"), position
        if not cell.texture:
            return
        size = self._assets.size(cell.texture)
        image = LayerImage(cell.texture, size, color[:3], tuple(matrix.ravel().tolist()), self._view)
        parallax, repeat = (layer.parallax_x, layer.parallax_y), (cell.repeat_x, cell.repeat_y)
        shown = RepeatedImage(
            copies(image, 1, 1), (x, y, z), layer.layer, parallax, color.a / 255, layer.blend, image, repeat
        )
        draw_list.add_static_call(shown)

    def _styles(self, parents: NDArray[Any], shifts: Floats) -> _ObjectStyles:
        """The style of each object, given its parent. An object whose parent is not a layer gets the default
        style.
        """
        layers = self._shown.map_layer
        # One more row stands for an object that is in no layer.
        ids = np.append(self._shown.ids, -1)
        order = ids.argsort()
        owners = order[ids[order].searchsorted(parents, "right") - 1]
        owners[ids[owners] != parents] = -1
        parallax = np.array([np.append(each, 1) for each in (layers.parallax_x, layers.parallax_y)]).T
        return _ObjectStyles(
            np.append(layers.visible, True)[owners],
            np.append(layers.sorted, False)[owners],
            np.append(layers.layer, 0)[owners],
            np.vstack([layers.color, [255] * 4])[owners],
            parallax[owners],
            np.vstack([shifts, [0, 0]])[owners],
            np.append(layers.blend.codes, 0)[owners],
        )

    def _add_objects(self, draw_list: DrawList, shifts: Floats, milliseconds: int) -> None:
        cell, styles = self._objects.tile_object, self._styles(self._objects.node.parent, shifts)
        opacity = self._scene.opacity(cell)
        styles.color[:, 3] = np.rint(styles.color[:, 3] * opacity)
        shown = cell.visible & styles.visible & (cell.tile != "") & (opacity > 0)
        for blend in dict.fromkeys(styles.blend[shown].tolist() if styles.blend.any() else [0]):
            if len(rows := np.flatnonzero(shown & (styles.blend == blend))):
                self._add_some_objects(draw_list, rows, styles, self._blends[blend], milliseconds)

    def _add_some_objects(
        self, draw_list: DrawList, rows: NDArray[Any], styles: _ObjectStyles, blend: str, milliseconds: int
    ) -> None:
        cell = self._objects.tile_object
        box = np.stack([cell.width, cell.height], 1).astype(np.float64)
        styles, names = _ObjectStyles._make(each[rows] for each in styles), cell.tile.names
        used, codes = np.unique(cell.tile.codes[rows], return_inverse=True)
        pictures = [self._named(names[code]) for code in used.tolist()]
        box = np.where(box[rows] == 0, table(pictures, "size")[codes], box[rows])
        flips = np.stack([cell.flip_x, cell.flip_y, cell.flip_diagonal, np.zeros(len(cell), np.bool_)], 1)[
            rows
        ]
        with np.errstate(all="ignore"):
            corner = -table(pictures, "alignment")[codes] * box
            columns: dict[str, Any] = fit(pictures, codes, corner, box, flips)
            placed = self._scene.place(self._objects.ids[rows])
            columns["matrix"] = placed.matrix @ columns["matrix"]
            # Sort it like a tile in a layer: by the middle of the grid cell at the foot of its box.
            middle = corner + box * (0.5, 1) - table(pictures, "place_height")[codes] * (0, 0.5)
            down = (placed.matrix[:, 1] * middle).sum(1)
            columns["depth"] = np.where(styles.sorted, down / self._view.depth_unit, 0)
        slots = self._objects.ids[rows] & SLOT_MASK
        draw_list.set_extras(blend=blend, footprints=self._scene.footprints(slots, placed))
        draw_list.add_sprites(
            placed.x + styles.shift[:, 0],
            placed.y + styles.shift[:, 1],
            placed.z,
            texture=TextColumn(codes.astype(np.uint32), [each.frame(milliseconds) for each in pictures]),
            color=(styles.color * cell.color[rows] + 127) // 255,
            layer=styles.layer,
            parallax=None if (styles.parallax == 1).all() else styles.parallax,
            screen=placed.screen,
            **columns,
        )

    def _add_texts(self, draw_list: DrawList, shifts: Floats) -> None:
        world, objects = self._world, self._texts.node.parent
        parents, nested = np.zeros_like(objects), world.has(objects, "node")
        parents[nested] = world.gather(objects[nested], "node", "parent")
        styles = self._styles(parents, shifts)
        opacity = self._scene.opacity(self._texts.text)
        styles.color[:, 3] = np.rint(styles.color[:, 3] * opacity)
        rows = np.flatnonzero(self._texts.map_text.visible & styles.visible & (opacity > 0))
        if not len(rows):
            return
        text, placed = SomeRows(self._texts.text, rows), self._scene.place(self._texts.ids[rows])
        add_text(
            draw_list,
            self._assets,
            placed.x,
            placed.y,
            placed.z,
            matrix=placed.matrix,
            screen=placed.screen,
            color=(styles.color[rows] * text.color + 127) // 255,
            layer=np.clip(styles.layer[rows] + text.layer, *LAYERS),
            **{name: getattr(text, name) for name in ("value", "font", "size", "align", "valign", "wrap")},
        )

    def _numbered(self, grid: Grid, number: int) -> Picture:
        if (key := (grid.file, number)) not in self._pictures:
            self._pictures[key] = picture(grid.map, grid.file, *grid.map.palette.locate(number))
        return self._pictures[key]

    def _named(self, name: str) -> Picture:
        if name not in self._pictures:
            self._pictures[name] = named_picture(self._assets, name)
        return self._pictures[name]
