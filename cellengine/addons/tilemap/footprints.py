"""The footprints that tiles and objects are given in Tiled."""

from typing import Any

from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.colliders.pieces import PlaneMap, from_picture, on_tile, rectangle, to_ground
from cellengine.addons.tilemap.tiled.model import TiledMap
from cellengine.addons.tilemap.tiled.outline import Pair
from cellengine.addons.tilemap.tiled.properties import Properties
from cellengine.addons.tilemap.tiled.tileset import Tile
from cellengine.draw.view import View

Ground = tuple[float, float, float, float, float]
"""The least x and y, the greatest x and y, and the height, in world units."""
_FIELDS = "width", "height", "anchor_x", "anchor_y", "z_height"


def given(properties: Properties) -> dict[str, float]:
    """The fields of a footprint that properties such as `footprint.width` give."""
    whole = properties.get("footprint")
    found = dict(whole.value) if whole and whole.type == "class" else {}
    found |= {name: properties[key] for name in _FIELDS if (key := f"footprint.{name}") in properties}
    return {
        name: each.value for name, each in found.items() if name in _FIELDS and each.type in ("int", "float")
    }


def tile_footprint(
    tiled: TiledMap, view: View, tile: int, size: Pair | None, own: Properties
) -> Ground | None:
    """The ground under a tile with its flags: from the middle of its place in a layer or, with a `size`, from
    the position of an object whose properties are `own`.
    """
    index, local = tiled.palette.locate(tile & NUMBER)
    tileset, asked = tiled.palette.tilesets[index], given(own)
    described, region = tileset.tiles.get(local, Tile()), tileset.region(local)
    fields = given(described.properties) | asked
    drawn = [each for each in described.outlines if each.kind == "footprint"]
    if region is None or not (drawn or fields.get("width") or fields.get("height")):
        return None
    placed, ground, points = from_picture(tiled, tile, size), to_ground(view), list[Pair]()
    if "width" in fields or "height" in fields:
        # It lies under the middle of the picture, with its front at the picture's foot.
        width, height = fields.get("width", 1), fields.get("height", 1)
        (a, b, _), (c, d, _) = view.axes
        foot = region.width / 2, float(region.height)
        if "width" in asked or "height" in asked:
            foot, placed = placed.of(*foot), PlaneMap(1, 0, 0, 1)
        box = PlaneMap(a, b, c, d, foot[0], foot[1] - (abs(c) * width + abs(d) * height) / 2)
        points += rectangle(-width / 2, -height / 2, width / 2, height / 2).mapped(box).points
    else:
        for each in drawn:
            by = on_tile(each, tileset, region.height)
            points += [
                by.of(*point) for point in each.points or rectangle(0, 0, each.width, each.height).points
            ]
    xs, ys = zip(*(ground.of(*placed.of(*point)) for point in points), strict=True)
    return min(xs), min(ys), max(xs), max(ys), fields.get("z_height", 0)


def as_cell(ground: Ground) -> dict[str, Any]:
    left, top, right, bottom, tall = ground
    width, height = right - left, bottom - top
    anchor = {"anchor_x": -left / width if width else 0.5, "anchor_y": -top / height if height else 0.5}
    return {"width": width, "height": height, "z_height": tall, **anchor}
