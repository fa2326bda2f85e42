"""The pictures of a map, as parts of its file: `village.tmx#terrain/12` is a tile."""

import os
import re
from pathlib import Path

from cellengine.addons.tilemap import MAPS
from cellengine.addons.tilemap.tiled.images import ImageFile
from cellengine.addons.tilemap.tiled.model import TiledMap
from cellengine.addons.tilemap.tiled.tileset import ImageRegion
from cellengine.core.errors import CellEngineError, Problem, error, show, suggest
from cellengine.draw.assets import BaseAssets
from cellengine.draw.formats import Pixels
from cellengine.draw.once import OnceCache


class MapPictures:
    """The `Parts` of a map: its tiles, and the images of its image layers."""

    def __init__(self, assets: BaseAssets, tiled: TiledMap) -> None:
        self.map, self._label = tiled, assets.label(tiled.file)
        self._sheets = OnceCache[ImageFile, Pixels](lambda image: image.pixels(assets.label(image.path)))
        images = (layer.image for layer in tiled.leaves() if layer.image)
        self.layer_images = {image_name(tiled, image): image for image in images}

    def size(self, part: str) -> tuple[int, int]:
        region = self._region(part)
        return region.width, region.height

    def image(self, part: str) -> Pixels:
        region = self._region(part)
        return self._sheets[region.image][
            region.y : region.y + region.height, region.x : region.x + region.width
        ].copy()

    def problems(self) -> list[Problem]:
        """Decode every image, and return the problems. Reading the map checks only their headers."""
        found: list[Problem] = []
        for image in self.map.images():
            try:
                self._sheets[image]
            except CellEngineError as failure:
                found += failure.problems
        return found

    def tile(self, part: str) -> tuple[int, int]:
        """The place of a tile's tileset in the palette, and its id. Raises CellEngineError."""
        palette = self.map.palette
        if (found := palette.named(part)) is not None:
            return found
        key = part.rpartition("/")[0] or part
        fix = f'Write "{key}/" and an id that Tiled shows.'
        if key in palette.keys:
            tileset, local = palette.tilesets[palette.keys.index(key)], part.rpartition("/")[2]
            if fault := tileset.fault_of(int(local) if re.fullmatch("[0-9]{1,9}", local) else -1):
                raise CellEngineError(fault)
        elif namesakes := [other for other in palette.keys if other.startswith(f"{key}@")]:
            cause = f"{self._label} has several tilesets called {show(key)}, so {show(part)} is ambiguous"
            raise error(
                cause, f"Rename the newer ones in Tiled, or write {show(namesakes[0])} for the first."
            )
        else:
            fix = suggest(key, palette.keys, "tilesets")
        raise error(f"{self._label} has no tile or image layer {show(part)}", fix)

    def _region(self, part: str) -> ImageRegion:
        if image := self.layer_images.get(part):
            if image.fault:
                raise CellEngineError(image.fault)
            return ImageRegion(image, 0, 0, image.width, image.height)
        index, local = self.tile(part)
        region = self.map.palette.tilesets[index].region(local)
        assert region is not None
        return region


def image_name(tiled: TiledMap, image: ImageFile) -> str:
    """The name of an image layer's picture, as it appears after the # in a texture."""
    return Path(os.path.relpath(image.path, tiled.file.parent)).as_posix() + str(image.trans or "")


def find_map(assets: BaseAssets, name: str) -> MapPictures:
    """The map that has this name among the assets. Raises CellEngineError."""
    pictures: MapPictures = assets.contents(assets.find(name, MAPS, "map"))
    return pictures
