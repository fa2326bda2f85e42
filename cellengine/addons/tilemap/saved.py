"""Checks that the maps still have the pictures that a loaded world names."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import PurePosixPath
from typing import Any

import numpy as np

from cellengine.addons.tilemap import MAPS
from cellengine.addons.tilemap.pictures import named_picture
from cellengine.addons.tilemap.tiled.pictures import MapPictures
from cellengine.core.errors import CellEngineError, Problem
from cellengine.core.parsing.names import normal
from cellengine.core.store.store import Store
from cellengine.draw.assets import BaseAssets

_FIX = "Undo that change to the map: a save needs its pictures, under the names that they had."


def check_pictures(store: Store, assets: BaseAssets) -> None:
    """Raises CellEngineError for each picture that its map no longer has. It decodes no image."""
    problems: list[Problem] = []
    for field, name, shown in _names(store, assets):
        try:
            if field == "tile_object.tile":
                named_picture(assets, name)
                continue
            parts, part = assets.split(name) or (None, "")
            # Skip a hidden layer's image: a new world allows its file to be missing too.
            if isinstance(parts, MapPictures) and (shown or part not in parts.layer_images):
                parts.size(part)
        except CellEngineError as failure:
            problem = failure.problems[0]
            problems.append(problem if problem.file else replace(problem, fix=_FIX, field=field))
    if problems:
        raise CellEngineError(*dict.fromkeys(problems))


def _names(store: Store, assets: BaseAssets) -> Iterator[tuple[str, str, bool]]:
    """Each distinct picture that the world names, with its field and whether it is drawn."""
    yield from (("tile_object.tile", name, True) for name in _texts(store, "tile_object", "tile"))
    images, layers = store.table("image_layer"), store.table("map_layer")
    for slot in images.slots().tolist():
        shown = layers.has_one(slot) and layers.column("visible").read(slot)
        yield "image_layer.texture", images.column("texture").read(slot), shown
    if parts := [name for name in _texts(store, "sprite", "texture") if "#" in name]:
        files = [normal(file) for file in assets.file_names(MAPS)]
        starts = tuple(f"{way}#" for file in files for way in (file, PurePosixPath(file).with_suffix("")))
        yield from (("sprite.texture", name, True) for name in parts if normal(name).startswith(starts))


def _texts(store: Store, cell: str, field: str) -> list[str]:
    table = store.table(cell)
    slots = table.slots()
    codes: Any = np.unique(table.column(field).data[slots]).tolist() if len(slots) else []
    return [text for code in codes if (text := store.strings.texts[code])]
