"""The colliders of a map's objects, which are nodes of its prefab."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import orjson

from cellengine.addons.tilemap.colliders.pieces import Piece, PlaneMap, forms_of, to_ground, turned
from cellengine.addons.tilemap.colliders.settings import (
    FIXED,
    Settings,
    asks,
    checked_pieces,
    combined,
    flag,
    has_shapes,
    is_for_collision,
    is_off,
    read_settings,
    tile_shapes,
)
from cellengine.addons.tilemap.overrides import Overrides
from cellengine.addons.tilemap.space import object_axes
from cellengine.addons.tilemap.tiled.model import MapObject, TiledLayer, TiledMap
from cellengine.addons.tilemap.tiled.outline import Pair
from cellengine.addons.tilemap.tiled.properties import merged
from cellengine.draw.view import View

SHAPED_BY = "tile", "width", "height", "flip_x", "flip_y", "flip_diagonal"
"""The fields of `tile_object` that its colliders depend on."""
_GEOMETRY = frozenset(["shape", "radius", "width", "height", "points"])
_Shapes = list[tuple[list[Piece], Settings]]


class Recipe(NamedTuple):
    """How an object's shapes become colliders. A tile object keeps it, for when its tile changes."""

    outer: Settings
    """What goes under a shape's own settings."""
    inner: Settings
    whole: bool
    """Whether a tile with no shapes is solid all over."""
    local: Sequence[float]
    """The `PlaneMap` from the object's pixels to its entity's units."""
    kept: Sequence[str] | None
    """The cells that are the object's own, or None if its colliders must all be on children."""

    def colliders(self, shapes: _Shapes) -> list[dict[str, dict[str, Any]]]:
        """The cells of each, placed from the object. One that goes on the object has no transform."""
        found = [
            combined(self.outer, settings, self.inner, form.cells())
            for pieces, settings in shapes
            for piece in pieces
            for form in forms_of(piece.mapped(PlaneMap(*self.local)))
        ]
        if len(found) == 1 and found[0]["collider"]["points"] and self.kept is not None:
            del found[0]["transform"]
        return found


def shapes_of_tile(tiled: TiledMap, overrides: Overrides, tile: int, size: Pair, *, whole: bool) -> _Shapes:
    """Those of a tile object, in pixels from its position, before its rotation."""
    return [
        (shape.pieces, combined(shape.settings, shape.marker(overrides.folder)))
        for shape in tile_shapes(tiled, overrides, tile, size, whole=whole)
    ]


def source_of(tile_object: Mapping[str, Any]) -> str:
    """What `tile_object.shapes_from` is while the colliders are up to date."""
    return orjson.dumps([tile_object[name] for name in SHAPED_BY]).decode()


class ObjectColliders:
    """Works out the colliders of one map's objects."""

    def __init__(self, tiled: TiledMap, view: View, overrides: Overrides) -> None:
        self._map, self._overrides, self._ground = tiled, overrides, to_ground(view)
        self._to_pixels = PlaneMap(*object_axes(tiled, View()).ravel().tolist())
        self._tiles: dict[tuple[int, float, float, bool], _Shapes] = {}
        self._any_shape = any(map(has_shapes, tiled.palette.described.values()))

    def recipe(
        self, layer: TiledLayer, each: MapObject, cells: Settings, prefab: Sequence[Settings]
    ) -> Recipe | None:
        """None if it never collides. `cells` are the object's, and `prefab` has those of each node of the
        prefab that it spawns.
        """
        tiled, overrides, own = self._map, self._overrides, cells.get("collider", {})
        each = self._without_fields(each, cells)
        blank = own.get("shape") == "polygon" and not own.get("points")
        said = flag(each.properties, "collider") if "collider" in cells else asks(each.properties)
        whole = bool(blank or said or is_for_collision(layer))
        if not blank:
            # A collider would change the size of a grid's mover.
            has_one = any("collider" in node for node in prefab) or not _GEOMETRY.isdisjoint(own)
            if said is False or (said is None and (has_one or "grid_mover" in cells)):
                return None
            if not (whole or (each.tile and self._any_shape)):
                return None
            if is_off(tiled, layer) and not asks(each.own_properties):
                return None
        inherited = read_settings(overrides, merged(tiled.properties, layer.properties))
        return Recipe(
            combined({} if blank else combined(FIXED, inherited), {"collider": own}),
            read_settings(overrides, each.own_properties),
            whole,
            tuple(self._from_pixels(each, cells.get("transform", {}))),
            # A tile object with no cells but its own is sent to clients with its map.
            None if each.tile and not prefab else sorted(cells.keys() - {"collider"}),
        )

    def _without_fields(self, each: MapObject, cells: Settings) -> MapObject:
        """The object, less those properties that would mean a collider but set a field of its prefab."""
        known = self._overrides.cell_files.cells
        fields = (known[cell].fields for cell in cells if cell != "collider" and cell in known)
        if not (taken := {name for own in fields for name in ("collider", "one_way") if name in own}):
            return each
        inherited, own = (
            {name: value for name, value in properties.items() if name not in taken}
            for properties in (each.properties, each.own_properties)
        )
        return replace(each, properties=inherited, own_properties=own)

    def shapes(self, each: MapObject, *, whole: bool) -> _Shapes:
        """In pixels from the object's position, before its rotation."""
        if not each.tile:
            pieces = checked_pieces(self._overrides, each, self._map.file)
            return [([piece.mapped(self._to_pixels) for piece in pieces], {})]
        if (key := (each.tile, each.width, each.height, whole)) not in self._tiles:
            self._tiles[key] = shapes_of_tile(self._map, self._overrides, each.tile, key[1:3], whole=whole)
        return self._tiles[key]

    def _from_pixels(self, each: MapObject, transform: Mapping[str, Any]) -> PlaneMap:
        """From an object's own pixels to the units of its entity. Tiled turns an object on screen, but a
        collider is turned on the ground.
        """
        across, down = (1 / (transform.get(name, 1) or math.inf) for name in ("scale_x", "scale_y"))
        undone = turned(-transform.get("rotation", 0.0)).then(PlaneMap(across, 0, 0, down))
        return turned(math.radians(each.rotation)).then(self._ground).then(undone)
