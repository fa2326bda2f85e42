"""Reads a .tmx or .tmj file, with the tilesets and templates that it refers to."""

import operator
import os
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap import CHUNK, NUMBER
from cellengine.addons.tilemap.tiled.document import read_document
from cellengine.addons.tilemap.tiled.element import Element, beside
from cellengine.addons.tilemap.tiled.encodings import decode
from cellengine.addons.tilemap.tiled.images import ImageFile, read_image
from cellengine.addons.tilemap.tiled.model import LayerStyle, TiledLayer, TiledMap
from cellengine.addons.tilemap.tiled.objects import ObjectReader
from cellengine.addons.tilemap.tiled.orientation import read_layout
from cellengine.addons.tilemap.tiled.palette import FLIPS, ROTATE_120, Palette
from cellengine.addons.tilemap.tiled.properties import Properties, merged, read_properties, weight
from cellengine.addons.tilemap.tiled.tileset import read_tileset, unreadable
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem

_LAYERS = ("layer", "objectgroup", "imagelayer", "group")
_ORDERS = ("right-down", "right-up", "left-down", "left-up")
_BLENDS = (
    *("normal", "add", "multiply", "screen", "overlay", "darken", "lighten", "color-dodge", "color-burn"),
    *("hard-light", "soft-light", "difference", "exclusion"),
)
_FARTHEST = 2**24

_Piece = tuple[int, int, NDArray[np.uint32]]


def read_map(path: Path) -> TiledMap:
    """Read a map. Raises CellEngineError, with a problem for each tileset, layer or object that has one."""
    return _MapReader(read_document(path, "map")).read()


class _MapReader:
    def __init__(self, root: Element) -> None:
        self.root = root
        self.tile_size = root.whole("tilewidth", None, 1, 2**16), root.whole("tileheight", None, 1, 2**16)
        self.layout = read_layout(root, *self.tile_size)
        self.bits = NUMBER | FLIPS | ROTATE_120 * (self.layout.orientation == "hexagonal")
        self.infinite = root.flag("infinite")
        self.problems: list[Problem] = []
        self.warnings: list[Problem] = []
        self.palette = Palette([], [])
        self.external: dict[str, int] = {}
        self.pieces: dict[TiledLayer, list[_Piece]] = {}
        self.layers_read = self.tiles_read = self.weight = 0

    def read(self) -> TiledMap:
        root = self.root
        size = root.whole("width", None, 0, _FARTHEST), root.whole("height", None, 0, _FARTHEST)
        self._read_tilesets()
        # Templates may add tilesets, whose numbers mean nothing in a layer.
        self.listed = self.palette
        self.objects = ObjectReader(self.listed, lambda: self.palette, self._adopt, self._leave_out)
        layers = self._layers(root, LayerStyle(), {})
        self._raise_problems()
        bounds = self._bounds() if self.infinite else (0, 0, *size)
        self._assemble(*bounds)
        return TiledMap(
            root.file,
            root.line,
            root.get("class", ""),
            self.layout,
            self.infinite,
            root.choice("renderorder", _ORDERS, "render order"),
            self.tile_size,
            size[1],
            bounds,
            (root.number("parallaxoriginx", 0), root.number("parallaxoriginy", 0)),
            self.palette,
            layers,
            read_properties(root),
            tuple(dict.fromkeys(self.warnings))[: limits.FILE_PROBLEMS],
        )

    def _collect(self, failure: CellEngineError) -> None:
        self.problems += failure.problems
        if len(self.problems) >= limits.FILE_PROBLEMS or self.weight > limits.MAP_PROPERTY_BYTES:
            self._raise_problems()

    def _warn(self, problem: Problem, outcome: str) -> None:
        self.warnings.append(replace(problem, fix=f"{outcome} {problem.fix}"))

    def _leave_out(self, problem: Problem) -> None:
        self._warn(problem, "What is hidden goes without such tiles, even if it is shown later.")

    def _raise_problems(self) -> None:
        if self.problems:
            raise CellEngineError(*dict.fromkeys(self.problems))

    def _read_tilesets(self) -> None:
        elements = sorted(self.root.all("tileset"), key=lambda element: element.whole("firstgid", None, 1))
        for element in elements[: limits.MAP_TILESETS + 1]:
            try:
                self._add_tileset(element, element.whole("firstgid"), needed=False)
            except CellEngineError as failure:
                self._collect(failure)
        self._raise_problems()

    def _add_tileset(self, element: Element, first: int, *, needed: bool) -> None:
        if len(self.palette.firsts) == limits.MAP_TILESETS:
            raise element.refusal(f"the map has more than {limits.MAP_TILESETS:,} tilesets, the limit", "")
        root = element
        try:
            if "source" in element.attributes:
                root = read_document(element.existing("source"), "tileset")
            tileset = read_tileset(root, self.warnings)
            if root is not element:
                self.external.setdefault(os.path.realpath(tileset.file), first)
        except CellEngineError as failure:
            if needed:
                raise
            tileset = unreadable(root, failure.problems[0])
        for fault in filter(None, [tileset.fault, *(tile.fault for tile in tileset.tiles.values())]):
            self._warn(fault, "The map works as long as it shows no tile that needs this.")
        if first + tileset.count > limits.MAP_TILE_IDS:
            cause = f"the tiles are numbered beyond {limits.MAP_TILE_IDS:,}, which is the limit"
            raise element.refusal(cause, "Use fewer or larger tiles.")
        self.palette = Palette([*self.palette.firsts, first], [*self.palette.tilesets, tileset])

    def _adopt(self, element: Element) -> int:
        source = os.path.realpath(element.existing("source"))
        if source not in self.external:
            self._add_tileset(element, self.palette.end, needed=True)
        return self.external[source]

    def _layers(self, parent: Element, style: LayerStyle, properties: Properties) -> list[TiledLayer]:
        layers = []
        for element in parent.children:
            if element.tag in _LAYERS:
                self.layers_read += 1
                if self.layers_read > limits.MAP_LAYERS:
                    cause = f"the map has more than {limits.MAP_LAYERS:,} layers, which is the limit"
                    raise element.refusal(cause, "Merge some, or split the map.")
                try:
                    layers.append(self._layer(element, style, properties))
                except CellEngineError as failure:
                    self._collect(failure)
        return layers

    def _layer(self, element: Element, outer: LayerStyle, inherited: Properties) -> TiledLayer:
        style, properties = _style(element, outer), merged(inherited, read_properties(element))
        self._count_bytes(element, weight(properties))
        name, kind = element.get("name", ""), element.get("class", "")
        layer = TiledLayer(element.tag, element.line, name, kind, style, properties)
        if element.tag == "group":
            layer.layers = self._layers(element, style, properties)
        elif element.tag == "layer":
            self.pieces[layer] = self._tiles(element, shown=style.visible)
        elif element.tag == "imagelayer":
            if (image := element.first("image")) and (image.get("source", "") or image.children):
                self._image(layer, image)
            layer.repeat = element.flag("repeatx"), element.flag("repeaty")
        else:
            objects = layer.objects = []
            for each in element.all("object"):
                try:
                    objects.append(read := self.objects.read(each, shown=style.visible))
                    words = read.name, read.kind, read.text.text if read.text else ""
                    self._count_bytes(
                        each, weight(read.properties) + 64 * len(read.points) + sum(map(len, words))
                    )
                except CellEngineError as failure:
                    self._collect(failure)
            if element.choice("draworder", ("topdown", "index"), "draw order") == "topdown":
                objects.sort(key=operator.attrgetter("y"))
        return layer

    def _image(self, layer: TiledLayer, image: Element) -> None:
        try:
            layer.image = read_image(image)
        except CellEngineError as failure:
            if layer.style.visible:
                raise
            path = beside(image.file, image.get("source", ""))
            layer.image = ImageFile(path, 0, 0, image.color("trans"), failure.problems[0])
            self._warn(failure.problems[0], "The map works as long as the layer stays hidden.")

    def _count_bytes(self, element: Element, size: int) -> None:
        """Enforce the limit on properties. They are inherited, so a small file can ask for many copies."""
        self.weight += size
        if self.weight > limits.MAP_PROPERTY_BYTES:
            cause = f"properties and points exceed {limits.MAP_PROPERTY_BYTES >> 20} MiB, the limit"
            raise element.refusal(cause, "Keep large data in a file or a prefab, and only name it here.")

    def _tiles(self, layer: Element, *, shown: bool) -> list[_Piece]:
        if (data := layer.first("data")) is None:
            return []
        chunks = list(data.all("chunk"))
        if self.infinite and not (chunks or data.children or data.text.strip()):
            return []
        left, top = (layer.whole(axis, 0, -_FARTHEST, _FARTHEST) for axis in "xy")
        pieces = []
        for part in chunks or [data]:
            sized = part if chunks else layer if "width" in layer.attributes else self.root
            width, height = (sized.whole(side, None, 0, _FARTHEST) for side in ("width", "height"))
            self.tiles_read += width * height
            self._check_size(self.tiles_read, part)
            tiles = decode(data, part, width, height)
            x, y = (part.whole(axis, None if chunks else 0, -_FARTHEST, _FARTHEST) for axis in "xy")
            numbers = tiles & NUMBER
            if (unknown := self.listed.unknown(numbers)).any():
                row, column = np.argwhere(unknown)[0].tolist()
                cause = (
                    f"tile {numbers[row, column]}, at ({x + column}, {y + row}), is in none of the tilesets"
                )
                stale = part.refusal(cause, "Erase it in Tiled, or restore the tileset that it came from.")
                problem = self.listed.fault(int(numbers[row, column])) or stale.problems[0]
                if shown:
                    raise CellEngineError(problem)
                self._leave_out(problem)
                numbers = np.where(unknown, 0, numbers)
            if numbers.any():
                pieces.append((left + x, top + y, np.where(numbers, tiles & self.bits, 0)))
        return pieces

    def _check_size(self, tiles: int, element: Element) -> None:
        if tiles > limits.MAP_TILES:
            cause = f"the layers span more than {limits.MAP_TILES:,} tiles together, which is the limit"
            raise element.refusal(cause, "Split the map, or move its far parts closer.")

    def _bounds(self) -> tuple[int, int, int, int]:
        """An infinite map's bounds: the CHUNK-aligned box around all its tiles, whatever chunk size the file
        uses.
        """
        corners = []
        for pieces in self.pieces.values():
            for x, y, tiles in pieces:
                columns, rows = np.flatnonzero(tiles.any(0)), np.flatnonzero(tiles.any(1))
                corners += [(x + columns[0], y + rows[0]), (x + columns[-1], y + rows[-1])]
        if not corners:
            return 0, 0, 1, 1
        blocks = np.array(corners) // CHUNK
        left, top = (blocks.min(0) * CHUNK).tolist()
        right, bottom = ((blocks.max(0) + 1) * CHUNK).tolist()
        return left, top, right - left, bottom - top

    def _assemble(self, left: int, top: int, width: int, height: int) -> None:
        # A layer is kept in whole chunks, so a thin one costs more than its tiles.
        self._check_size(len(self.pieces) * max(width, CHUNK) * max(height, CHUNK), self.root)
        for layer, pieces in self.pieces.items():
            layer.tiles = np.zeros((height, width), np.uint32)
            for x, y, tiles in pieces:
                rows, columns = tiles.nonzero()
                across, down = columns + (x - left), rows + (y - top)
                if across.min() < 0 or down[0] < 0 or across.max() >= width or down[-1] >= height:
                    where = Element("layer", self.root.file, layer.line)
                    raise where.refusal(f"the layer has tiles outside the map's {width} x {height}")
                layer.tiles[down, across] = tiles[rows, columns]


def _style(element: Element, outer: LayerStyle) -> LayerStyle:
    # Before Tiled 0.15, an image layer's x and y were its offset.
    x, y = (element.number(axis, 0) if element.tag == "imagelayer" else 0 for axis in "xy")
    tint = [channel / 255 for channel in element.color("tintcolor") or (255, 255, 255, 255)]
    tint[3] *= element.number("opacity", 1, 0, 1)
    across, down = (element.number(f"parallax{axis}", 1) for axis in "xy")
    parallax = outer.parallax[0] * across, outer.parallax[1] * down
    if max(map(abs, parallax)) > _FARTHEST:
        raise element.refusal("the parallax factor is too large", "Use one near 1.")
    return LayerStyle(
        (outer.offset[0] + element.number("offsetx", x), outer.offset[1] + element.number("offsety", y)),
        parallax,
        tuple(map(operator.mul, outer.tint, tint)),
        element.flag("visible", True) and outer.visible,
        element.choice("mode", _BLENDS, "blend mode").replace("-", "_"),
    )
