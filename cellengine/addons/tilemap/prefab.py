"""Lays a map out as a prefab: a root, with groups, layers, chunks of tiles and objects below it."""

import math
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

import orjson

import cellengine.math
from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.chunks import write_chunks, write_numbering
from cellengine.addons.tilemap.colliders.objects import SHAPED_BY, ObjectColliders, source_of
from cellengine.addons.tilemap.colliders.settings import (
    Settings,
    asks,
    flag,
    has_shapes,
    is_for_collision,
    is_off,
    read_settings,
    tile_shapes,
)
from cellengine.addons.tilemap.footprints import as_cell, given, tile_footprint
from cellengine.addons.tilemap.overrides import Overrides, Reference
from cellengine.addons.tilemap.space import layer_position, object_axes
from cellengine.addons.tilemap.stacking import Stacking, stack
from cellengine.addons.tilemap.tiled.model import LayerStyle, MapObject, TiledLayer, TiledMap
from cellengine.addons.tilemap.tiled.palette import FLIP_DIAGONAL, FLIP_X, FLIP_Y
from cellengine.addons.tilemap.tiled.pictures import image_name
from cellengine.addons.tilemap.tiled.properties import Properties, merged, plain
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem, show
from cellengine.core.parsing.names import normal
from cellengine.core.parsing.report import Report
from cellengine.core.prefab.budget import Budget
from cellengine.core.prefab.flatten import FlatTree
from cellengine.core.prefab.paths import LinkOffsets
from cellengine.core.schema.cell_files import CellFiles
from cellengine.core.schema.quick_dataclass import dataclass
from cellengine.draw.arguments import LAYERS
from cellengine.draw.view import View

_Cells = dict[str, dict[str, Any]]
_DRAWN = ("sprite", "shape", "text", "map_layer")
"""The cells that have a `layer`."""
_ACROSS = {"left": 0, "justify": 0, "center": 0.5, "right": 1}
_DOWN = {"top": 0, "center": 0.5, "bottom": 1}


@dataclass(frozen=True)
class MapSource:
    """A map among a game's prefabs. `name` is its file among the assets, which are in `folder`."""

    map: TiledMap
    name: str
    folder: Path
    view: View
    prefabs: Mapping[str, str]
    """The prefab that each class of its objects names, for those that name one."""
    with_shapes: bool = True
    """Whether it has colliders and footprints."""

    @property
    def bases(self) -> dict[str, int]:
        objects = [each for layer in self.map.leaves() for each in layer.objects if each.kind in self.prefabs]
        return {self.prefabs[each.kind]: each.line for each in reversed(objects)}

    @property
    def solid_layers(self) -> list[TiledLayer]:
        """The tile layers that get colliders, now or once certain tiles are set."""
        if not self.with_shapes:
            return []
        any_shape = any(map(has_shapes, self.map.palette.described.values()))
        layers = (each for each in self.map.leaves() if each.tag == "layer" and not is_off(self.map, each))
        return [each for each in layers if any_shape or flag(each.properties, "collider")]

    @property
    def has_solid_tile_objects(self) -> bool:
        """Whether any tile object may get colliders, now or once its tile is changed."""
        any_shape = any(map(has_shapes, self.map.palette.described.values()))
        return self.with_shapes and any(
            each.tile
            and (any_shape or each.kind in self.prefabs or asks(each.properties) or is_for_collision(layer))
            for layer in self.map.leaves()
            for each in layer.objects
        )

    def flatten(
        self, trees: Mapping[str, FlatTree], cells: CellFiles, budget: Budget, report: Report
    ) -> FlatTree:
        """Build the map's tree of nodes. Raises TooLargeError."""
        return _MapBuilder(self, trees, cells, budget, report).build()


class _MapBuilder:
    def __init__(
        self,
        source: MapSource,
        trees: Mapping[str, FlatTree],
        cells: CellFiles,
        budget: Budget,
        report: Report,
    ) -> None:
        self.source, self.map, self.trees = source, source.map, trees
        self.cells, self.budget, self.report = cells.cells, budget, report
        self.overrides = Overrides(cells, source.folder, report)
        self.stacking: Mapping[TiledLayer, Stacking] = stack(self.map, source.prefabs, source.view, report)
        self.axes = object_axes(self.map, source.view).tolist()
        self.solid_layers = source.solid_layers
        self.colliders = ObjectColliders(self.map, source.view, self.overrides)
        self.collider_cells: dict[object, tuple[str, list[_Cells]]] = {}
        """What `_collider_cells` has given."""
        self.tree = FlatTree([], [], [], [], [], [], [])
        self.nodes: dict[int, int] = {}
        self.warned: set[TiledLayer] = set()
        self.references: list[tuple[int, str, str, Reference]] = []

    def build(self) -> FlatTree:
        tiled = self.map
        x, y = tiled.parallax_origin
        about = self._class_and_properties(tiled.kind, tiled.properties) | {
            "origin_x": x - tiled.origin_x,
            "origin_y": y,
        }
        root = self._checked({"transform": {}, "tile_map": about}, tiled.line)
        self._add(0, PurePosixPath(self.source.name).stem, root)
        self._layers(0, tiled.layers, LayerStyle())
        for number in tiled.palette.described if self.solid_layers else ():
            list(tile_shapes(tiled, self.overrides, number, None, whole=False))  # For its problems.
        self.tree.sizes[0] = len(self.tree.cells)
        for node, cell, field, reference in self.references:
            if reference.id not in self.nodes:
                problem = Problem(f"the map has no object with the id {reference.id}", "Choose one in Tiled.")
                self.overrides.report_at(reference.origin, problem, f"{cell}.{field}")
            self.tree.merge(node, {cell: {field: _link(node, self.nodes.get(reference.id, node))}})
        self.budget.spend(len(self.tree.cells), self.tree.values, tiled.line)
        return self.tree

    def _add(self, parent: int, name: str, cells: Mapping[str, Any], base: FlatTree | None = None) -> int:
        tree, node = self.tree, len(self.tree.cells)
        base = base or FlatTree.of_one_node()
        for column in ("cells", "names", "ups", "sizes", "partial", "copies", "places"):
            getattr(tree, column).extend(getattr(base, column))
        tree.values += base.values
        tree.ups[node] = node - parent
        tree.names[node] = _node_name(name) or tree.names[node]
        tree.merge(node, cells)
        self.budget.check(len(tree.cells), tree.values, self.map.line)
        return node

    def _checked(self, cells: _Cells, line: int) -> _Cells:
        """Check values against their fields, and report misfits: a game may have narrowed a
        standard field.
        """
        checked: _Cells = {cell: {} for cell in cells}
        for cell, fields in cells.items():
            for name, value in fields.items():
                try:
                    checked[cell][name] = self.cells[cell].fields[name].check(value)
                except CellEngineError as failure:
                    self.report.absorb(failure, line)
        return checked

    def _class_and_properties(self, kind: str, properties: Properties) -> dict[str, Any]:
        return {"kind": kind, "properties": plain(properties, self.source.folder)}

    def _layers(self, parent: int, layers: Sequence[TiledLayer], outer: LayerStyle) -> None:
        for layer in layers:
            x, y = (own - above for own, above in zip(layer.style.offset, outer.offset, strict=True))
            x -= self.map.origin_x if layer.tag == "imagelayer" else 0
            cells = {"transform": layer_position(self.source.view, x, y), **self._layer_cells(layer)}
            node = self._add(parent, layer.name, self._checked(cells, layer.line))
            if layer.tag != "group":
                self.tree.merge(node, {"map_layer": {"map": _link(node, 0)}})
            self._layers(node, layer.layers, layer.style)
            for index, text in enumerate(write_chunks(layer.tiles)):
                self._add(node, "", {"tile_chunk": {"index": index, "tiles": text}})
            for each in layer.objects:
                self._object(node, layer, each)
            self.tree.sizes[node] = len(self.tree.cells) - node

    def _layer_cells(self, layer: TiledLayer) -> _Cells:
        if layer.tag == "group":
            return {}
        style, file = layer.style, self.source.name
        shown = {"visible": style.visible, "color": [round(255 * channel) for channel in style.tint]}
        shown |= {"parallax_x": style.parallax[0], "parallax_y": style.parallax[1]}
        shown |= {} if style.blend == "normal" else {"blend": style.blend}
        cells = {
            "map_layer": self._class_and_properties(layer.kind, layer.properties)
            | shown
            | self.stacking[layer]._asdict()
        }
        if layer.tag == "layer":
            bounds = dict(zip(("left", "top", "width", "height"), self.map.bounds, strict=True))
            cells["tile_layer"] = {"file": file, "tilesets": write_numbering(self.map.palette), **bounds}
            if layer in self.solid_layers:
                settings: Any = read_settings(self.overrides, merged(self.map.properties, layer.properties))
                settings |= {"whole": True} if flag(layer.properties, "collider") else {}
                cells["tile_collision"] = {"settings": orjson.dumps(settings).decode()}
        elif layer.image:
            repeat = dict(zip(("repeat_x", "repeat_y"), layer.repeat, strict=True))
            cells["image_layer"] = {"texture": f"{file}#{image_name(self.map, layer.image)}", **repeat}
        return cells

    def _object(self, parent: int, layer: TiledLayer, each: MapObject) -> None:
        prefab = self.source.prefabs.get(each.kind)
        base = self.trees.get(prefab) if prefab else None
        inherited = base.cells[0] if base else {}
        cells = {"transform": self._transform(each, inherited), "map_object": self._shape(each)}
        if each.tile and not (base and any("sprite" in node or "shape" in node for node in base.cells)):
            cells["tile_object"] = self._tile(each)
        elif each.tile:
            # The prefab has its own sprite or shape, so apply the tile's flips to its scale.
            for field, flip in (("scale_x", FLIP_X), ("scale_y", FLIP_Y)):
                if each.tile & flip:
                    default = self.cells["transform"].fields[field].default
                    cells["transform"][field] = -inherited.get("transform", {}).get(field, default)
        elif each.text and base:
            cells["text"] = {"value": each.text.text}
        cells = self._checked(cells, each.line)
        name = each.name or (base.names[0] or each.kind.rpartition("/")[2] if base else "")
        node = self._add(parent, name, cells, base)
        self.nodes.setdefault(each.id, node)
        if prefab and base:
            changes = self.overrides.read(each.properties, prefab, {"transform": {}, **inherited})
            self.tree.merge(node, changes)
            if self._raise_layers(node, self.stacking[layer].layer, changes):
                self._warn_of_style(layer, each, prefab)
            self.references += [
                (node, cell, field, value)
                for cell, fields in changes.items()
                for field, value in fields.items()
                if isinstance(value, Reference)
            ]
        elif each.text:
            self._add(node, "", self._checked(self._text(each), each.line))
            self.tree.sizes[node] += 1
        if self.source.with_shapes:
            self._add_footprint(node, each)
            self._add_colliders(node, layer, each)

    def _add_footprint(self, node: int, each: MapObject) -> None:
        """Give an object its tile's footprint or, if its prefab has one of no size, its rectangle's."""
        if not self.cells["footprint"].is_new:
            return
        cells, asked = self.tree.cells[node], given(each.properties)
        sized = any(cells.get("footprint", {}).get(side) for side in ("width", "height"))
        if each.tile and (asked or not sized):
            # A prefab's own sprite is flipped by its scale, which a footprint follows.
            tile = each.tile if "tile_object" in cells else each.tile & NUMBER
            size = each.width, each.height
            if ground := tile_footprint(self.map, self.source.view, tile, size, each.own_properties):
                anchors = {name: value for name, value in asked.items() if name.startswith("anchor")}
                self.tree.merge(node, self._checked({"footprint": as_cell(ground) | anchors}, each.line))
        elif "footprint" in cells and not sized:
            corners = (self._place(x, y) for x in (0, each.width) for y in (0, each.height))
            xs, ys = zip(*corners, strict=True)
            ground = min(xs), min(ys), max(xs), max(ys), cells["footprint"].get("z_height", 0)
            self.tree.merge(node, self._checked({"footprint": as_cell(ground)}, each.line))

    def _add_colliders(self, node: int, layer: TiledLayer, each: MapObject) -> None:
        """One polygon goes on the object itself, and anything else on children."""
        tree = self.tree
        own, plain_object = tree.cells[node], each.kind not in self.source.prefabs
        # A forest has thousands of objects that are alike.
        alike = each.tile and plain_object and not each.own_properties
        key = (layer, each.tile, each.width, each.height, each.rotation) if alike else node
        if key not in self.collider_cells:
            self.collider_cells[key] = self._collider_cells(layer, each, own)
        settings, found = self.collider_cells[key]
        if settings and each.tile and own.get("tile_object", {}).keys() >= set(SHAPED_BY):
            made = {"shape_settings": settings, "shapes_from": source_of(own["tile_object"])}
            tree.merge(node, {"tile_object": made})
        if found and "transform" not in found[0]:
            tree.merge(node, found[0])
        elif settings:
            tree.cells[node] = {
                name: fields for name, fields in tree.cells[node].items() if name != "collider"
            }
            for cells in found:
                self._add(node, "", cells)
            tree.sizes[node] += len(found)

    def _collider_cells(self, layer: TiledLayer, each: MapObject, own: Settings) -> tuple[str, list[_Cells]]:
        """The object's recipe as JSON, and the cells of its colliders."""
        prefab = self.trees.get(self.source.prefabs.get(each.kind, ""))
        if not (recipe := self.colliders.recipe(layer, each, own, prefab.cells if prefab else [])):
            return "", []
        found = recipe.colliders(self.colliders.shapes(each, whole=recipe.whole))
        if not (found or "tile_object" in own):
            return "", []
        return orjson.dumps(tuple(recipe)).decode(), [self._checked(cells, each.line) for cells in found]

    def _raise_layers(self, root: int, by: int, changes: _Cells) -> bool:
        """Add `by` to the draw layer of everything in an instance that is not on the HUD. Returns whether it
        draws anything.
        """
        tree, node, draws = self.tree, root, False
        while node < root + tree.sizes[root]:
            if "hud" in tree.cells[node]:
                node += tree.sizes[node]
                continue
            for cell in filter(tree.cells[node].__contains__, _DRAWN):
                draws = True
                if by and not (node == root and "layer" in changes.get(cell, ())):
                    own = tree.cells[node][cell].get("layer", self.cells[cell].fields["layer"].default)
                    raised = {cell: {"layer": min(max(own + by, LAYERS[0]), LAYERS[1])}}
                    tree.merge(node, self._checked(raised, self.map.line))
            node += 1
        return draws

    def _warn_of_style(self, layer: TiledLayer, each: MapObject, prefab: str) -> None:
        """Warn, once for a layer, that Tiled shows an object in a way that its prefab will not be drawn."""
        style = layer.style
        ignored = {
            "its layer is hidden": not style.visible,
            "the object is hidden": not each.visible,
            "its layer has an opacity or a tint": min(style.tint) < 1,
            "the object has an opacity": each.opacity < 1,
            "its layer has a blend mode": style.blend != "normal",
            "its layer has parallax": style.parallax != (1, 1),
        }
        if layer not in self.warned and (reason := next(filter(ignored.get, ignored), None)):
            self.warned.add(layer)
            cause = f"prefab {show(prefab)} is spawned and drawn as it is, although {reason}"
            fix = 'Undo that in Tiled. To change its look, give it a property such as "sprite.color".'
            self.report.warn(each.line, cause, fix)

    def _place(self, x: float, y: float) -> list[float]:
        return [across * x + down * y for across, down in self.axes]

    def _transform(self, each: MapObject, inherited: Mapping[str, Mapping[str, Any]]) -> dict[str, Any]:
        transform = dict(zip("xy", self._place(each.x, each.y), strict=True))
        if each.rotation:
            own = inherited.get("transform", {}).get("rotation", 0.0)
            transform["rotation"] = own + math.radians(each.rotation)
        return transform

    def _shape(self, each: MapObject) -> dict[str, Any]:
        across, down = (cellengine.math.hypot(*axis) for axis in zip(*self.axes, strict=True))
        size = {"width": each.width * across, "height": each.height * down}
        outline = {"shape": each.shape, "points": [self._place(*point) for point in each.points]}
        return {"id": each.id} | self._class_and_properties(each.kind, each.properties) | size | outline

    def _tile(self, each: MapObject) -> dict[str, Any]:
        palette = self.map.palette
        return {
            "tile": f"{self.source.name}#{palette.name(*palette.locate(each.tile & NUMBER))}",
            "width": each.width,
            "height": each.height,
            "flip_x": bool(each.tile & FLIP_X),
            "flip_y": bool(each.tile & FLIP_Y),
            "flip_diagonal": bool(each.tile & FLIP_DIAGONAL),
            "visible": each.visible,
            "color": (255, 255, 255, round(255 * each.opacity)),
        }

    def _text(self, each: MapObject) -> _Cells:
        """The cells for a text object's child, which is placed at the point of the box that the text is
        aligned to.
        """
        text = each.text
        assert text is not None
        # Tiled rotates the box on screen, but a child's offset is rotated in the world, so convert.
        cos, sin = (
            cellengine.math.cos(math.radians(each.rotation)),
            cellengine.math.sin(math.radians(each.rotation)),
        )
        across, down = each.width * _ACROSS[text.halign], each.height * _DOWN[text.valign]
        x, y = map(float, self.source.view.unproject(cos * across - sin * down, sin * across + cos * down))
        if text.size > limits.FONT_SIZE:
            cause = f"the text {show(text.text)} is larger than {limits.FONT_SIZE} pixels, which is the limit"
            self.report.add(each.line, cause, "Choose a smaller size.")
        return {
            "transform": {"x": cos * x + sin * y, "y": cos * y - sin * x},
            "text": {
                "value": text.text,
                "size": min(text.size, limits.FONT_SIZE),
                "color": (*text.color[:3], round(text.color.a * each.opacity)),
                "align": text.halign.replace("justify", "left"),
                "valign": text.valign.replace("center", "middle"),
                "wrap": min(max(round(each.width), 0), 2**16 - 1) * text.wrap,
            },
            "map_text": {"visible": each.visible},
        }


def _link(node: int, target: int) -> LinkOffsets:
    return LinkOffsets(1, (target - node,), 1)


def _node_name(name: str) -> str:
    """A valid node name for a name from Tiled, which allows any text."""
    name = normal(name).replace("/", "_")[: limits.NAME_LENGTH]
    return "_" * len(name) if name in (".", "..") else name
