"""Draws a whole map, as the only prefab of an otherwise empty game."""

import math
import os
import tempfile
from collections.abc import Collection, Iterator
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import numpy as np

from cellengine.addons.tilemap.layout import STAGGER_X
from cellengine.addons.tilemap.prefab import MapSource
from cellengine.addons.tilemap.tiled.model import TiledMap
from cellengine.addons.tilemap.tiled.pictures import MapPictures
from cellengine.addons.tilemap.tiled.properties import Property
from cellengine.core import limits
from cellengine.core.errors import Problem, error
from cellengine.core.game.data import read_data
from cellengine.core.game.game import build_game
from cellengine.core.plugin.draft import GameDraft
from cellengine.core.plugin.plugin import Plugin, Plugins
from cellengine.core.prefab.foreign import ForeignPrefab
from cellengine.core.schema.color import Color
from cellengine.draw import Camera, View
from cellengine.draw.formats import Parts, Pixels
from cellengine.draw.plugin import Drawing
from cellengine.draw.renderer import open_renderer
from cellengine.standard.api import Game, World
from cellengine.standard.assets import Assets
from cellengine.standard.plugins import ALWAYS_ON

_NAME = "map.tmx"
_PIECE = 2048
"""The side of one rendering, which any GL 3.3 can hold."""


class _OneMap(Assets):
    """Never lists the map's folder, which may be a whole home."""

    def __init__(self, tiled: TiledMap) -> None:
        super().__init__(tiled.file)
        self._pictures = MapPictures(self, tiled)

    def label(self, path: Path) -> str:
        return os.path.normpath(path)

    def find(self, name: str, suffixes: Collection[str], noun: str) -> Path:
        return self.roots[0] if name == _NAME else super().find(name, suffixes, noun)

    def contents(self, path: Path) -> Parts:
        return self._pictures

    def split(
        self, name: str, suffixes: Collection[str] = (), noun: str = "file"
    ) -> tuple[Parts, str] | None:
        file, _, part = name.partition("#")
        return (self._pictures, part) if file == _NAME else super().split(name, suffixes, noun)


def frame_of(tiled: TiledMap) -> tuple[int, int, int, int]:
    """Left, top, width and height in pixels from the map's root, as tmxrasterizer 1.8 chooses them.

    It is the box around the grid, widened by the layers' offsets. What sticks out of that is cut off.
    """
    (x, y, columns, rows), (across, down) = tiled.bounds, tiled.tile_size
    box = x * across, y * down, columns * across, rows * down
    if tiled.isometric:
        side = columns + rows
        box = (x - y - rows) * across // 2, (x + y) * down // 2, side * across // 2, side * down // 2
    elif tiled.layout.stagger[0]:
        box = _staggered_box(tiled)
    elif tiled.layout.orientation == "oblique":
        corners = tiled.cell_axes @ [[x, x + columns] * 2, [y, y, y + rows, y + rows]]
        low, high = np.floor(corners.min(1)), np.ceil(corners.max(1))
        box = int(low[0]), int(low[1]), int(high[0] - low[0]), int(high[1] - low[1])
    xs, ys = zip((0, 0), *(layer.style.offset for layer in tiled.leaves()), strict=True)
    left, top = math.floor(min(xs)), math.floor(min(ys))
    width, height = box[2] + math.ceil(max(xs)) - left, box[3] + math.ceil(max(ys)) - top
    if tiled.isometric and tiled.infinite:
        # That version takes the left edge from the wrong corner. It is followed unless that loses tiles.
        its_left = (x + y) * across // 2 - tiled.origin_x + left
        if all(its_left <= low and high <= its_left + width for low, high in _spans(tiled)):
            return its_left, box[1] + top, width, height
    return box[0] + left, box[1] + top, width, height


def _staggered_box(tiled: TiledMap) -> tuple[int, int, int, int]:
    (x, y, columns, rows), (across, _, _, down) = tiled.bounds, tiled.layout.axes
    by_columns, (left, top) = tiled.layout.stagger[0] == STAGGER_X, tiled.layout.corner
    width = (columns + (not by_columns and rows > 1) / 2) * across + 2 * left
    height = (rows + (by_columns and columns > 1) / 2) * down + 2 * top
    return int(x * across), int(y * down), int(width), int(height)


def _spans(tiled: TiledMap) -> Iterator[tuple[float, float]]:
    """How far left and right the used places of each isometric layer reach, in pixels."""
    for layer in tiled.leaves():
        rows, columns = layer.tiles.nonzero()
        if len(rows):
            halves = columns - rows + tiled.bounds[0] - tiled.bounds[1]
            low, high = np.array([halves.min() - 1, halves.max() + 1]) * tiled.tile_size[0] / 2
            yield low + layer.style.offset[0], high + layer.style.offset[0]


def draw_map(tiled: TiledMap, renderer: str = "gl") -> Pixels:
    """At 1:1 on a clear ground, at its first frame, with no parallax. Raises CellEngineError."""
    left, top, width, height = frame_of(tiled)
    if not 0 < width * height <= limits.PREVIEW_PIXELS:
        fix = f"A preview has from 1 to {limits.PREVIEW_PIXELS:,} pixels."
        raise error(f"the map is {width:,} x {height:,} pixels", fix, file=str(tiled.file))
    across, down = min(width, _PIECE), min(height, _PIECE)
    view = View(size=(across, down), background=Color(0, 0, 0, 0))
    world = _world(tiled, view)
    pixels = np.zeros((height, width, 4), np.uint8)
    with closing(open_renderer(renderer, view, world.game.assets)) as backend:
        for y in range(0, height, down):
            for x in range(0, width, across):
                draw_list = world.draw()
                draw_list.add_camera(Camera(left + x + across // 2, top + y + down // 2, snap=True))
                backend.render(draw_list)
                pixels[y : y + down, x : x + across] = backend.pixels()[: height - y, : width - x]
    return pixels


def _world(tiled: TiledMap, view: View) -> World:
    """With a top-down view, which keeps the order of the file, and with every layer where the file has it."""
    no_colliders = {"collider": Property("bool", False, tiled.file, tiled.line)}
    for layer in tiled.leaves():
        layer.properties, layer.style = no_colliders, replace(layer.style, parallax=(1, 1))

    class MapPreview(Plugin):
        def find_prefabs(self, draft: GameDraft) -> None:
            draft.catalog.files[_NAME], draft.catalog.names[_NAME] = tiled.file, _NAME

        def configure(self, draft: GameDraft) -> None:
            drawing = self.plugins.of(Drawing)
            drawing.assets, drawing.view = _OneMap(tiled), view
            draft.foreign[_NAME] = ForeignPrefab(MapSource(tiled, _NAME, tiled.file.parent, view, {}), [])

    problems: list[Problem] = []
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "game.yaml").write_text(f"name: preview\nstart: {_NAME}")
        data = read_data(Path(folder), Plugins({**ALWAYS_ON, "preview": MapPreview}), problems)
        return build_game(Game, replace(data, warnings=()), problems).new_world()
