"""Reads a map's objects, each over its template and its tile."""

from collections.abc import Callable
from dataclasses import field
from pathlib import Path

import numpy as np

from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.tiled.document import read_document
from cellengine.addons.tilemap.tiled.element import Element
from cellengine.addons.tilemap.tiled.model import MapObject, TiledText
from cellengine.addons.tilemap.tiled.outline import Pair, read_points, shape_of
from cellengine.addons.tilemap.tiled.palette import FLIPS, Palette
from cellengine.addons.tilemap.tiled.properties import merged, read_properties
from cellengine.addons.tilemap.tiled.tileset import Tile
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.schema.color import Color
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass
class ObjectReader:
    """Reads the objects of one map.

    `adopt` adds a template's `tileset` element to the map, and returns that tileset's first tile number.
    `listed` is the palette without those tilesets, whose numbers mean nothing in the map's own file.
    """

    listed: Palette
    palette: Callable[[], Palette]
    adopt: Callable[[Element], int]
    warn: Callable[[Problem], None]
    """Reports as a warning the problem of a hidden object, which is then read without its tile."""
    _templates: dict[Path, tuple[Element, int | Problem]] = field(default_factory=dict)

    def read(self, own: Element, *, shown: bool) -> MapObject:
        """Read one object. `shown` is whether its layer is visible. Raises CellEngineError."""
        base, tile = self._template(own) if own.get("template", "") else (own, 0)

        def source(name: str) -> Element:
            return own if name in own.attributes else base

        tile, visible = self._own_tile(own) or tile, source("visible").flag("visible", True)
        if isinstance(tile, Problem):
            if shown and visible:
                raise CellEngineError(tile)
            self.warn(tile)
            tile = 0
        described, size = self._tile(tile & NUMBER)
        shape = shape_of(own, base)
        properties = merged({} if base is own else read_properties(base), read_properties(own))
        return MapObject(
            own.line,
            own.whole("id", 0, 0),
            source("name").get("name", ""),
            own.kind or base.kind or described.kind,
            "tile" if tile else shape.tag if shape else "rectangle",
            own.number("x", 0),
            own.number("y", 0),
            source("width").number("width", 0) or size[0],
            source("height").number("height", 0) or size[1],
            source("rotation").number("rotation", 0),
            source("opacity").number("opacity", 1, 0, 1),
            visible,
            tile,
            read_points(shape),
            _text(shape) if shape and shape.tag == "text" and not tile else None,
            merged(described.properties, properties),
            properties,
        )

    def _own_tile(self, element: Element) -> int | Problem:
        number = (tile := _gid(element)) & NUMBER
        if not (number and self.listed.unknown(np.array(number))):
            return tile
        cause = f"the object shows tile {number}, which is in none of the map's tilesets"
        return self.listed.fault(number) or element.refusal(cause).problems[0]

    def _tile(self, number: int) -> tuple[Tile, Pair]:
        if not number:
            return Tile(), (0, 0)
        palette = self.palette()
        index, local = palette.locate(number)
        region = palette.tilesets[index].region(local)
        assert region is not None
        return palette.tilesets[index].tiles.get(local, Tile()), (region.width, region.height)

    def _template(self, user: Element) -> tuple[Element, int | Problem]:
        """The template's object, and its tile as the map numbers it, or why it has no number."""
        path = user.existing("template")
        if path not in self._templates:
            root = read_document(path, "template")
            if (element := root.first("object")) is None:
                raise root.refusal("the template has no object")
            try:
                self._templates[path] = element, self._adopted_tile(root, element)
            except CellEngineError as failure:
                self._templates[path] = element, failure.problems[0]
        return self._templates[path]

    def _adopted_tile(self, template: Element, element: Element) -> int:
        if not (tile := _gid(element)):
            return 0
        if not (tileset := template.first("tileset")):
            raise template.refusal("the template shows a tile, but has no tileset")
        local = (tile & NUMBER) - tileset.whole("firstgid", 1, 1)
        number, palette = self.adopt(tileset) + local, self.palette()
        if local >= 0 and palette.locate(number)[1] == local:
            if not palette.unknown(np.array(number)):
                return tile & FLIPS | number
            if fault := palette.fault(number):
                raise CellEngineError(fault)
        raise element.refusal(f"the object shows tile {local}, which its tileset lacks")


def _gid(element: Element) -> int:
    gid = element.whole("gid", 0, 0, 2**32 - 1)
    return gid & (FLIPS | NUMBER) if gid & NUMBER else 0


def _text(element: Element) -> TiledText:
    return TiledText(
        element.text,
        element.whole("pixelsize", 16, 1),
        element.color("color") or Color(0, 0, 0),
        element.flag("wrap"),
        element.choice("halign", ("left", "center", "right", "justify"), "alignment"),
        element.choice("valign", ("top", "center", "bottom"), "alignment"),
    )
