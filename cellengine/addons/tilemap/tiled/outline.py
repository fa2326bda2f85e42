"""The shapes that Tiled's collision editor puts on a tile."""

from typing import NamedTuple

from cellengine.addons.tilemap.tiled.document import read_document
from cellengine.addons.tilemap.tiled.element import Element
from cellengine.addons.tilemap.tiled.properties import Properties, merged, read_properties
from cellengine.core.errors import show

Pair = tuple[float, float]
_SHAPES = ("ellipse", "capsule", "point", "polygon", "polyline", "text")


class TileOutline(NamedTuple):
    """One shape, in pixels of its tile. `rotation` is in degrees, about (x, y)."""

    line: int
    kind: str
    shape: str
    x: float
    y: float
    width: float
    height: float
    rotation: float
    points: tuple[Pair, ...]
    properties: Properties


def read_outlines(tile: Element) -> tuple[TileOutline, ...]:
    """Raises CellEngineError."""
    return tuple(_outline(each) for group in tile.all("objectgroup") for each in group.all("object"))


def _outline(own: Element) -> TileOutline:
    base = own
    if own.get("template", ""):
        base = read_document(own.existing("template"), "template").first("object") or own
    shape = shape_of(own, base)
    width, height, rotation = (
        (own if name in own.attributes else base).number(name, 0) for name in ("width", "height", "rotation")
    )
    return TileOutline(
        own.line,
        own.kind or base.kind,
        shape.tag if shape else "rectangle",
        own.number("x", 0),
        own.number("y", 0),
        width,
        height,
        rotation,
        read_points(shape),
        merged(read_properties(base), read_properties(own)),
    )


def shape_of(own: Element, template: Element) -> Element | None:
    """The child that gives an object its shape. A rectangle has none."""
    return next((part for each in (own, template) for part in each.children if part.tag in _SHAPES), None)


def read_points(shape: Element | None) -> tuple[Pair, ...]:
    if shape is None or not shape.tag.startswith("poly"):
        return ()
    points = []
    for pair in shape.get("points").split():
        x, comma, y = pair.partition(",")
        if not comma:
            raise shape.refusal(f"{show(pair)} is not a point", "Write x,y, and spaces between points.")
        points.append((shape.parse_number(x, "points"), shape.parse_number(y, "points")))
    return tuple(points)
