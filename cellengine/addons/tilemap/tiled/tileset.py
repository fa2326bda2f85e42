"""A tileset: one image cut into a grid, or a collection of images."""

from collections.abc import Mapping
from dataclasses import field, replace
from pathlib import Path

from cellengine.addons.tilemap.tiled.element import Element
from cellengine.addons.tilemap.tiled.images import ImageFile, read_image
from cellengine.addons.tilemap.tiled.outline import TileOutline, read_outlines
from cellengine.addons.tilemap.tiled.properties import Properties, read_properties
from cellengine.core import limits
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.schema.quick_dataclass import dataclass

ALIGNMENTS = {"unspecified": None} | {
    row + column or "center": (x, y)
    for row, y in (("top", 0.0), ("", 0.5), ("bottom", 1.0))
    for column, x in (("left", 0.0), ("", 0.5), ("right", 1.0))
}


@dataclass(frozen=True, slots=True)
class ImageRegion:
    """A rectangle of an image."""

    image: ImageFile
    x: int
    y: int
    width: int
    height: int


@dataclass(frozen=True, slots=True)
class Tile:
    """What a file says of one tile. `frames` holds each frame's tile and its milliseconds."""

    kind: str = ""
    properties: Properties = field(default_factory=dict)
    frames: tuple[tuple[int, int], ...] = ()
    region: ImageRegion | None = None
    fault: Problem | None = None
    """What keeps it from being drawn."""
    outlines: tuple[TileOutline, ...] = ()


@dataclass(frozen=True, eq=False)
class Tileset:
    """A tileset, whose ids run from 0 up to `count`. A collection has no `image`, no `columns`, and may skip
    ids.
    """

    name: str
    file: Path
    image: ImageFile | None
    tile_size: tuple[int, int]
    margin: int
    spacing: int
    columns: int
    count: int
    tiles: Mapping[int, Tile]
    offset: tuple[int, int]
    alignment: tuple[float, float] | None
    grid_sized: bool
    keeps_aspect: bool
    fault: Problem | None = None
    """Why it could not be read. It then has no tiles."""
    isometric_grid: tuple[int, int] | None = None
    """The size of the diamond on which its tiles' shapes are drawn, if they are."""

    def fault_of(self, number: int) -> Problem | None:
        return self.tiles[number].fault if number in self.tiles else self.fault

    def region(self, number: int) -> ImageRegion | None:
        """The picture of a tile, or None if there is no such tile."""
        if self.image is None or not 0 <= number < self.count:
            return self.tiles[number].region if number in self.tiles else None
        (row, column), (width, height) = divmod(number, self.columns), self.tile_size
        x, y = self.margin + column * (width + self.spacing), self.margin + row * (height + self.spacing)
        return ImageRegion(self.image, x, y, width, height)


def unreadable(element: Element, fault: Problem) -> Tileset:
    """An empty stand-in for an unreadable tileset, which keeps its numbers from meaning other tiles."""
    name = element.get("name", "") or Path(element.get("source", "")).stem
    return Tileset(name, element.file, None, (0, 0), 0, 0, 0, 0, {}, (0, 0), None, False, False, fault)


def read_tileset(element: Element, warnings: list[Problem]) -> Tileset:
    """Read a tileset. Raises CellEngineError, except for faults in single tiles, which are kept on those
    tiles.
    """
    sheet = element.first("image")
    image = read_image(sheet) if sheet else None
    size = (element.whole("tilewidth", low=1), element.whole("tileheight", low=1)) if image else (0, 0)
    margin, spacing = element.whole("margin", 0, 0), element.whole("spacing", 0, 0)
    described = {tile.whole("id", None, 0, limits.MAP_TILE_IDS): tile for tile in element.all("tile")}
    tiles = {number: _read_tile(tile, collected=not image) for number, tile in described.items()}
    columns, count = 0, max(tiles, default=-1) + 1
    if image:
        # Tiled counts the margin on the left and top only.
        columns, rows = (
            max(0, (whole - margin + spacing) // (each + spacing))
            for whole, each in zip((image.width, image.height), size, strict=True)
        )
        count = columns * rows
        if (written := element.whole("columns", 0)) not in (0, columns):
            cause = f"the image has {columns} columns of tiles, but the tileset was saved with {written}"
            warnings += element.refusal(cause, "Open the map in Tiled, and let it adjust the tiles.").problems
    offset, grid, diamond = element.first("tileoffset"), element.first("grid"), None
    if grid and grid.get("orientation", "") == "isometric":
        diamond = max(grid.whole("width", 1), 1), max(grid.whole("height", 1), 1)
    tileset = Tileset(
        element.get("name", ""),
        element.file,
        image,
        size,
        margin,
        spacing,
        columns,
        count,
        tiles,
        (offset.whole("x", 0), offset.whole("y", 0)) if offset else (0, 0),
        ALIGNMENTS[element.choice("objectalignment", list(ALIGNMENTS), "object alignment")],
        element.choice("tilerendersize", ("tile", "grid"), "tile render size") == "grid",
        element.choice("fillmode", ("stretch", "preserve-aspect-fit"), "fill mode") != "stretch",
        isometric_grid=diamond,
    )
    for number, tile in tiles.items():
        for frame, _ in tile.frames:
            if tileset.region(frame) is None and not tiles[number].fault:
                lacks = described[number].refusal(
                    f"its animation shows tile {frame}, which the tileset lacks"
                )
                tiles[number] = replace(tile, fault=tileset.fault_of(frame) or lacks.problems[0])
    return tileset


def _read_tile(element: Element, *, collected: bool) -> Tile:
    frames = tuple(
        (frame.whole("tileid", low=0), frame.whole("duration", low=0))
        for animation in element.all("animation")
        for frame in animation.all("frame")
    )
    region = None
    if collected and (source := element.first("image")):
        try:
            image = read_image(source)
        except CellEngineError as failure:
            return Tile(element.kind, read_properties(element), frames, fault=failure.problems[0])
        x, y = element.whole("x", 0, 0, image.width - 1), element.whole("y", 0, 0, image.height - 1)
        # An image that has shrunk since the tileset was saved leaves the recorded size too large.
        width = min(element.whole("width", 0, 0) or image.width, image.width - x)
        height = min(element.whole("height", 0, 0) or image.height, image.height - y)
        region = ImageRegion(image, x, y, width, height)
    return Tile(element.kind, read_properties(element), frames, region, outlines=read_outlines(element))
