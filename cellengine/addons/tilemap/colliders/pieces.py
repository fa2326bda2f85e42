"""Convex pieces of Tiled's shapes, and the cells that make one a collider. The results are the same bits on
every platform, since they are world state.
"""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

import cellengine.math
from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.colliders.cutting import convex_parts, hull
from cellengine.addons.tilemap.pictures import fit, picture, table
from cellengine.addons.tilemap.tiled.model import MapObject, TiledMap
from cellengine.addons.tilemap.tiled.outline import Pair, TileOutline
from cellengine.addons.tilemap.tiled.palette import FLAGS
from cellengine.addons.tilemap.tiled.tileset import Tileset
from cellengine.core.schema.polygon import polygon_fault
from cellengine.draw.view import View

_FINE = 2**16


class PlaneMap(NamedTuple):
    """Takes the point (u, v) to `(a * u + b * v + x, c * u + d * v + y)`."""

    a: float
    b: float
    c: float
    d: float
    x: float = 0.0
    y: float = 0.0

    def of(self, u: float, v: float) -> Pair:
        return self.a * u + self.b * v + self.x, self.c * u + self.d * v + self.y

    def then(self, outer: "PlaneMap") -> "PlaneMap":
        linear = PlaneMap(*outer[:4])
        (a, c), (b, d) = linear.of(self.a, self.c), linear.of(self.b, self.d)
        return PlaneMap(a, b, c, d, *outer.of(self.x, self.y))


class Piece(NamedTuple):
    """A convex polygon, a line or a point. With a `length` it is a capsule that many widths long, or an
    ellipse with 1, and its points are its middle and the ends of one radius across it and one along it.
    """

    points: tuple[Pair, ...]
    length: float = 0.0

    def mapped(self, by: PlaneMap) -> "Piece":
        return Piece(tuple(by.of(*point) for point in self.points), self.length)


class Form(NamedTuple):
    """The `transform` and the geometry of a `collider`."""

    x: float
    y: float
    points: tuple[Pair, ...] = ()
    """A polygon's. With none it is a capsule."""
    radius: float = 0.0
    height: float = 0.0
    rotation: float = 0.0
    scale_y: float = 1.0

    def cells(self) -> dict[str, dict[str, Any]]:
        transform = {"x": self.x, "y": self.y, "rotation": self.rotation, "scale_y": self.scale_y}
        shape = {"shape": "polygon" if self.points else "capsule", "points": self.points}
        return {"transform": transform, "collider": shape | {"radius": self.radius, "height": self.height}}


def turned(radians: float, x: float = 0.0, y: float = 0.0) -> PlaneMap:
    cos, sin = float(cellengine.math.cos(radians)), float(cellengine.math.sin(radians))
    return PlaneMap(cos, -sin, sin, cos, x, y)


def to_ground(view: View) -> PlaneMap:
    """From pixels to world units."""
    (a, b), (c, d) = (each.tolist() for each in view.unproject([1, 0], [0, 1]))
    return PlaneMap(a, b, c, d)


def fine(number: float) -> float:
    """Rounded, so that edges which are meant to meet do."""
    return round(number * _FINE) / _FINE


def rectangle(left: float, top: float, right: float, bottom: float) -> Piece:
    return Piece(((left, top), (right, top), (right, bottom), (left, bottom)))


def pieces_of(shape: TileOutline | MapObject, most: int) -> list[Piece]:
    """A shape's pieces, from its position and before its rotation. Raises CellEngineError."""
    width, height = shape.width, shape.height
    if shape.shape == "polygon":
        return list(map(Piece, convex_parts(shape.points, most)))
    if shape.shape == "polyline":
        return [Piece(ends) for ends in pairwise(shape.points) if ends[0] != ends[1]]
    if shape.shape in ("point", "text") or not (width or height):
        return []
    if shape.shape not in ("ellipse", "capsule") or not (width and height):
        return [rectangle(0, 0, width, height)]
    x, y = width / 2, height / 2
    if shape.shape == "ellipse":
        return [Piece(((x, y), (width, y), (x, height)), 1.0)]
    radius, half = sorted((abs(x), abs(y)))
    ends = (x + radius, y), (x, y + radius)
    return [Piece(((x, y), *(ends if abs(y) >= abs(x) else ends[::-1])), half / radius)]


def on_tile(shape: TileOutline, tileset: Tileset, height: int) -> PlaneMap:
    """From a shape's own pixels to those of its tile's picture, which is `height` high."""
    grid, top = PlaneMap(1, 0, 0, 1), 0
    if tileset.isometric_grid:
        across, down = tileset.isometric_grid
        grid, top = PlaneMap(across / down / 2, -across / down / 2, 0.5, 0.5, across // 2), height - down
    x, y = grid.of(shape.x, shape.y)
    return PlaneMap(*grid[:4]).then(turned(math.radians(shape.rotation), x, y + top))


def from_picture(tiled: TiledMap, tile: int, size: Pair | None) -> PlaneMap:
    """From pixels of a tile's picture, flipped as `tile` says, to pixels from where it is: the position of
    an object of this size or, with None, the middle of its place in a layer.
    """
    shown = [picture(tiled, "", *tiled.palette.locate(tile & NUMBER))]
    box = table(shown, "layer_size") if size is None else np.array([size], np.float64)
    corner = tiled.layout.foot - box * (0, 1) if size is None else -table(shown, "alignment") * box
    fitted = fit(shown, np.zeros(1, np.intp), corner, box, np.array([[bool(tile & bit) for bit in FLAGS]]))
    width, height, x, y = (fitted[name].item() for name in ("width", "height", "anchor_x", "anchor_y"))
    scaled = PlaneMap(width / shown[0].size[0], 0, 0, height / shown[0].size[1], -x * width, -y * height)
    return scaled.then(PlaneMap(*fitted["matrix"].ravel().tolist()))


def forms_of(piece: Piece) -> Iterator[Form]:
    """The colliders that have a piece's shape. A polygon is at (0, 0)."""
    if not piece.length:
        corners = hull((fine(x), fine(y)) for x, y in piece.points)
        stored = np.array(corners, np.float32).ravel().tolist()
        if len(corners) > 2 and not polygon_fault(stored, 0, len(corners)):
            yield Form(0.0, 0.0, corners)
        else:
            ends = ((one, other) for one in corners for other in corners)
            (x, y), (u, v) = max(ends, key=lambda pair: _distance(*pair))
            yield Form((x + u) / 2, (y + v) / 2, (), 0.0, _distance((x, y), (u, v)), _angle(v - y, x - u))
        return
    (x, y), across, along = piece.points
    a, c, b, d = across[0] - x, across[1] - y, along[0] - x, along[1] - y
    radius, reach = math.sqrt(a * a + c * c), math.sqrt(b * b + d * d)
    if radius and abs(a * b + c * d) <= 1e-9 * radius * reach:
        yield Form(fine(x), fine(y), (), radius, 2 * radius * piece.length, _angle(d, -b), reach / radius)
        return
    # Sheared, which a transform cannot say. It is then a parallelogram with an ellipse at each end.
    sheared, straight = PlaneMap(a, b, c, d, x, y), piece.length - 1
    if straight:
        yield from forms_of(rectangle(-1, -straight, 1, straight).mapped(sheared))
    one, other = _distance((a, c), (-d, b)) / 2, _distance((a, c), (d, -b)) / 2
    rotation = (_angle(a - d, c + b) + _angle(a + d, c - b)) / 2
    for end in (-straight, straight) if straight else (0.0,):
        if radius := one + other:
            yield Form(*sheared.of(0, end), (), radius, 2 * radius, rotation, abs(one - other) / radius)


def _distance(one: Pair, other: Pair) -> float:
    x, y = other[0] - one[0], other[1] - one[1]
    return math.sqrt(x * x + y * y)


def _angle(x: float, y: float) -> float:
    return float(cellengine.math.atan2(y + 0.0, x + 0.0))
