"""A map as its files describe it, with templates applied. Positions and sizes are in Tiled's pixels."""

from collections.abc import Sequence
from dataclasses import field
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from cellengine.addons.tilemap.tiled.images import ImageFile
from cellengine.addons.tilemap.tiled.orientation import MapLayout
from cellengine.addons.tilemap.tiled.outline import Pair
from cellengine.addons.tilemap.tiled.palette import Palette
from cellengine.addons.tilemap.tiled.properties import Properties
from cellengine.core.errors import Problem
from cellengine.core.schema.color import Color
from cellengine.core.schema.quick_dataclass import dataclass


@dataclass(frozen=True, slots=True)
class TiledText:
    text: str
    size: int
    color: Color
    wrap: bool
    halign: str
    valign: str


@dataclass(frozen=True, slots=True)
class MapObject:
    """An object in a map. `tile` is a tile number with its flip bits, or 0. `kind` and `properties` include
    the tile's.
    """

    line: int
    id: int
    name: str
    kind: str
    shape: str
    x: float
    y: float
    width: float
    height: float
    rotation: float
    opacity: float
    visible: bool
    tile: int
    points: tuple[Pair, ...]
    text: TiledText | None
    properties: Properties
    own_properties: Properties
    """Those of the object and its template, without the tile's."""


@dataclass(frozen=True, slots=True)
class LayerStyle:
    """How a layer is shown, with its groups' settings multiplied in. `tint` is RGBA from 0 to 1."""

    offset: Pair = (0, 0)
    parallax: Pair = (1, 1)
    tint: tuple[float, ...] = (1, 1, 1, 1)
    visible: bool = True
    blend: str = "normal"
    """The layer's own. Tiled gives a group's no effect."""


@dataclass(eq=False)
class TiledLayer:
    """A layer or a group. `tag` is its kind, which decides the optional fields that apply. `properties`
    include its groups'.
    """

    tag: str
    line: int
    name: str
    kind: str
    style: LayerStyle
    properties: Properties
    layers: Sequence["TiledLayer"] = ()
    tiles: NDArray[np.uint32] = field(default_factory=lambda: np.zeros((0, 0), np.uint32))
    """Tile numbers with their flip bits, by row, over the map's `bounds`."""
    objects: Sequence[MapObject] = ()
    """In the order in which they are drawn."""
    image: ImageFile | None = None
    repeat: tuple[bool, bool] = (False, False)

    def leaves(self) -> list["TiledLayer"]:
        return [leaf for layer in self.layers for leaf in layer.leaves()] if self.tag == "group" else [self]


@dataclass(frozen=True, eq=False)
class TiledMap:
    """A whole map. `bounds` is the left, top, width and height of its tiles. `rows` is the height that the
    file states.
    """

    file: Path
    line: int
    kind: str
    layout: MapLayout
    infinite: bool
    render_order: str
    tile_size: tuple[int, int]
    rows: int
    bounds: tuple[int, int, int, int]
    parallax_origin: Pair
    palette: Palette
    layers: Sequence[TiledLayer]
    properties: Properties
    warnings: tuple[Problem, ...]

    @property
    def isometric(self) -> bool:
        return self.layout.orientation == "isometric"

    @property
    def hexagonal(self) -> bool:
        return self.layout.orientation == "hexagonal"

    @property
    def cell_axes(self) -> NDArray[np.float64]:
        """The matrix from columns and rows to pixels, before any stagger."""
        return np.reshape(self.layout.axes, (2, 2))

    @property
    def origin_x(self) -> int:
        """The x of tile (0, 0)'s top corner from Tiled's own origin, which images and parallax are measured
        from.
        """
        return self.rows * self.tile_size[0] // 2 if self.isometric else 0

    def leaves(self) -> list[TiledLayer]:
        """The layers that are not groups, from back to front."""
        return [leaf for layer in self.layers for leaf in layer.leaves()]

    def images(self) -> list[ImageFile]:
        """The image files of its tilesets and layers."""
        tilesets = self.palette.tilesets
        collected = [tile.region.image for each in tilesets for tile in each.tiles.values() if tile.region]
        whole = [each.image for each in tilesets] + [each.image for each in self.leaves()]
        return [image for image in dict.fromkeys(whole + collected) if image and not image.fault]
