"""The colliders of a map's objects, which are nodes of its prefab."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from cellengine.addons.tilemap.colliders.pieces import Piece, PlaneMap, forms_of, to_ground, turned
from cellengine.addons.tilemap.colliders.settings import (
    FIXED,
    Settings,
    asks,
    checked_pieces,
    combined,
    flag,
    is_for_collision,
    is_off,
    read_settings,
    tile_shapes,
)
from cellengine.addons.tilemap.overrides import Overrides
from cellengine.addons.tilemap.space import object_axes
from cellengine.addons.tilemap.tiled.model import MapObject, TiledLayer, TiledMap
from cellengine.addons.tilemap.tiled.properties import merged
from cellengine.draw.view import View

_GEOMETRY = frozenset(["shape", "radius", "width", "height", "points"])
_Shapes = list[tuple[list[Piece], Settings]]


class ObjectColliders:
    """Works out the colliders of one map's objects."""

    def __init__(self, tiled: TiledMap, view: View, overrides: Overrides) -> None:
        self._map, self._overrides, self._ground = tiled, overrides, to_ground(view)
        self._to_pixels = PlaneMap(*object_axes(tiled, View()).ravel().tolist())
        self._tiles: dict[tuple[int, float, float, bool], _Shapes] = {}

    def of(
        self, layer: TiledLayer, each: MapObject, cells: Settings, prefab: Sequence[Settings]
    ) -> list[dict[str, dict[str, Any]]]:
        """The cells of each collider, placed from the object. `cells` are the object's, and `prefab` has
        those of each node of the prefab that it spawns.
        """
        tiled, overrides, own = self._map, self._overrides, cells.get("collider", {})
        each = self._without_fields(each, cells)
        blank = own.get("shape") == "polygon" and not own.get("points")
        said = flag(each.properties, "collider") if "collider" in cells else asks(each.properties)
        if not blank:
            has_one = any("collider" in node for node in prefab) or not _GEOMETRY.isdisjoint(own)
            if said is False or (said is None and has_one):
                return []
            if not (each.tile or said or is_for_collision(layer)):
                return []
            if is_off(tiled, layer) and not asks(each.own_properties):
                return []
        if not (shapes := self._shapes(each, whole=bool(blank or said or is_for_collision(layer)))):
            return []
        inherited = read_settings(overrides, merged(tiled.properties, layer.properties))
        outer = combined({} if blank else combined(FIXED, inherited), {"collider": own})
        inner = read_settings(overrides, each.own_properties)
        local = self._from_pixels(each, cells.get("transform", {}))
        return [
            combined(outer, settings, inner, form.cells())
            for pieces, settings in shapes
            for piece in pieces
            for form in forms_of(piece.mapped(local))
        ]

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

    def _shapes(self, each: MapObject, *, whole: bool) -> _Shapes:
        """In pixels from the object's position, before its rotation."""
        if not each.tile:
            pieces = checked_pieces(self._overrides, each, self._map.file)
            return [([piece.mapped(self._to_pixels) for piece in pieces], {})]
        if (key := (each.tile, each.width, each.height, whole)) not in self._tiles:
            found = tile_shapes(self._map, self._overrides, each.tile, key[1:3], whole=whole)
            self._tiles[key] = [(shape.pieces, shape.settings) for shape in found]
        return self._tiles[key]

    def _from_pixels(self, each: MapObject, transform: Mapping[str, Any]) -> PlaneMap:
        """From an object's own pixels to the units of its entity. Tiled turns an object on screen, but a
        collider is turned on the ground.
        """
        across, down = (1 / (transform.get(name, 1) or math.inf) for name in ("scale_x", "scale_y"))
        undone = turned(-transform.get("rotation", 0.0)).then(PlaneMap(across, 0, 0, down))
        return turned(math.radians(each.rotation)).then(self._ground).then(undone)
