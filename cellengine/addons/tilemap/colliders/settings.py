"""Which of a map's shapes collide, and with what fields, as their properties in Tiled say."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from cellengine.addons.tilemap import NUMBER
from cellengine.addons.tilemap.colliders.pieces import (
    Piece,
    PlaneMap,
    from_picture,
    on_tile,
    pieces_of,
    rectangle,
)
from cellengine.addons.tilemap.layout import STAGGER_X
from cellengine.addons.tilemap.overrides import Overrides
from cellengine.addons.tilemap.tiled.model import MapObject, TiledLayer, TiledMap
from cellengine.addons.tilemap.tiled.outline import Pair, TileOutline
from cellengine.addons.tilemap.tiled.properties import Properties, Property, merged, plain
from cellengine.addons.tilemap.tiled.tileset import Tile
from cellengine.core.errors import CellEngineError

Settings = Mapping[str, Mapping[str, Any]]
"""Values by cell and field."""
FIXED: Settings = {"collider": {"response": "fixed"}}
_INHERITED = ("collider", "rigid_body")
_LAYER_NAMES = ("collision", "collisions", "collider", "colliders")


class TileShape(NamedTuple):
    """One shape of a tile, in pixels from where the tile is. The rest includes what the tile says."""

    pieces: list[Piece]
    kind: str
    properties: Properties
    settings: Settings

    def marker(self, folder: Path) -> Settings:
        """The `tile_collider` of its colliders."""
        return {"tile_collider": {"kind": self.kind, "properties": plain(self.properties, folder)}}


def combined(*layers: Settings) -> dict[str, dict[str, Any]]:
    """Each over those before it."""
    result: dict[str, dict[str, Any]] = {}
    for each in layers:
        for cell, fields in each.items():
            result.setdefault(cell, {}).update(fields)
    return result


def flag(properties: Properties, name: str) -> bool | None:
    """A property of the type bool, or None."""
    found = properties.get(name)
    return found.value if found and found.type == "bool" else None


def asks(properties: Properties) -> bool | None:
    """Whether properties ask for a collider, or for none. None if they do not say."""
    if (said := flag(properties, "collider")) is not None:
        return said
    fields = any(name.startswith("collider.") for name in properties)
    whole = "collider" in properties and properties["collider"].type == "class"
    return True if fields or whole or flag(properties, "one_way") else None


def is_off(tiled: TiledMap, layer: TiledLayer) -> bool:
    """Whether nothing on a layer collides, but for objects that ask to."""
    said = flag(layer.properties, "collider")
    if said is None:
        return flag(tiled.properties, "collider") is False or layer.style.parallax != (1, 1)
    return not said


def is_for_collision(layer: TiledLayer) -> bool:
    """Whether an object layer's plain shapes collide."""
    return bool(asks(layer.properties)) or any(
        name.strip().casefold() in _LAYER_NAMES for name in (layer.name, layer.kind)
    )


def has_shapes(tile: Tile) -> bool:
    said = asks(tile.properties)
    return bool(tile.outlines) if said is None else said


def read_settings(overrides: Overrides, properties: Properties, *, any_cell: bool = False) -> Settings:
    """The fields that properties give colliders. Problems go to the report."""
    known = overrides.cell_files.cells.keys() - {"node", "transform"} if any_cell else _INHERITED
    chosen = {
        name: each
        for name, each in properties.items()
        if name.partition(".")[0] in known and ("." in name or each.type == "class")
    }
    if flag(properties, "one_way") is not None:
        chosen = {"collider.one_way": properties["one_way"], **chosen}
    return overrides.read(chosen, "", {}, links=False)


def tile_shapes(
    tiled: TiledMap, overrides: Overrides, tile: int, size: Pair | None, *, whole: bool
) -> Iterator[TileShape]:
    """The shapes of a tile with its flags, in a layer or, with a `size`, as an object. One that has none is
    solid all over if it asks for that, or with `whole`. Problems go to the report.
    """
    index, local = tiled.palette.locate(tile & NUMBER)
    tileset = tiled.palette.tilesets[index]
    own, region = tileset.tiles.get(local, Tile()), tileset.region(local)
    refuses = size is None and asks(own.properties) is False
    if region is None or refuses or not (whole or has_shapes(own)):
        return
    settings, placed = read_settings(overrides, own.properties), from_picture(tiled, tile, size)
    if not own.outlines:
        piece = rectangle(0, 0, region.width, region.height).mapped(placed) if size else _place(tiled)
        yield TileShape([piece], own.kind, own.properties, settings)
    for outline in own.outlines:
        if flag(outline.properties, "collider") is not False:
            by = on_tile(outline, tileset, region.height).then(placed)
            yield TileShape(
                [piece.mapped(by) for piece in checked_pieces(overrides, outline, tileset.file)],
                outline.kind or own.kind,
                merged(own.properties, outline.properties),
                combined(settings, read_settings(overrides, outline.properties, any_cell=True)),
            )


def checked_pieces(overrides: Overrides, shape: TileOutline | MapObject, file: Path) -> list[Piece]:
    """A shape's pieces, or none and a problem in the report."""
    try:
        return pieces_of(shape, overrides.cell_files.cells["collider"].fields["points"].capacity)
    except CellEngineError as failure:
        overrides.report_at(Property("", None, file, shape.line), failure.problems[0], "points")
        return []


def _place(tiled: TiledMap) -> Piece:
    """The outline of a place in the grid, in pixels from its middle."""
    (axis, _, side), axes = tiled.layout.stagger, PlaneMap(*tiled.layout.axes)
    if not axis:
        return rectangle(-0.5, -0.5, 0.5, 0.5).mapped(axes)
    tip = 1 / (1 + side)
    half = (0.0, -tip), (0.5, -tip * side), (0.5, tip * side)
    corners = Piece((*half, *((-x, -y) for x, y in half)))
    return corners.mapped(PlaneMap(0, 1, 1, 0).then(axes) if axis == STAGGER_X else axes)
