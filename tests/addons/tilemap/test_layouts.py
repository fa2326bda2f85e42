"""Staggered, hexagonal and oblique maps: where their tiles are."""

import itertools
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

SAMPLES = Path(__file__).parents[4] / "shared/assets/hex-maps"


@pytest.mark.parametrize(("side", "axis", "index"), list(itertools.product((0, 6), "xy", ("odd", "even"))))
def test_to_tile_finds_the_shape_that_holds_a_point(side, axis, index, maps):
    more = f'hexsidelength="{side}" staggeraxis="{axis}" staggerindex="{index}"'
    kind = "hexagonal" if side else "staggered"
    floor = maps.world(maps.tmx(maps.layer([[0] * 3] * 2), tile=(20, 20), orientation=kind, more=more)).tiles(
        "floor"
    )
    points = np.random.default_rng(0).uniform(-100, 100, (2, 2000))
    tiles = floor.to_tile(*points)
    (place, line), flipped = (tiles if axis == "y" else tiles[::-1]), 1 if axis == "y" else -1
    shifted = line % 2 == (index == "odd")
    middles = np.array([20 * place + 10 + 10 * shifted, (10 + side / 2) * line + 10])[::flipped]
    assert np.array_equal(floor.to_world(*tiles), middles)
    along, across = abs(points - middles)[::flipped]
    assert (along <= 10).all() and (across <= 10 - along * (10 - side / 2) / 10).all()


@pytest.mark.parametrize(("version", "pitch", "foot"), [("1.8.2", 5, 8), ("1.10.1", 6, 9)])
def test_an_odd_side_is_rounded_as_by_the_tiled_that_saved_the_map(version, pitch, foot, maps, preview):
    more = f'hexsidelength="3" tiledversion="{version}"'
    layer = maps.layer([[0, 0, 0], [2, 0, 0]])
    pixels = preview(
        maps.write(maps.tmx(maps.tileset(), layer, tile=(8, 9), orientation="hexagonal", more=more))
    )
    assert np.array_equal(
        pixels[pitch + foot - 8 : pitch + foot, 4:12], maps.picture(1)[: len(pixels) - pitch - foot + 8]
    )


def test_an_oblique_map_shears_its_grid_and_its_objects_but_no_picture(maps, preview):
    parts = (
        maps.tileset(),
        maps.layer([[0, 0, 0], [0, 2, 0]]),
        maps.objects('<object name="a" x="16" y="4"/>'),
    )
    text = maps.tmx(*parts, orientation="oblique", more='skewx="-4" skewy="2"')
    pixels, world = preview(maps.write(text)), maps.world(text)
    # The bottom left corner of the place (1, 1) is at (8 - 8, 2 + 16), and the frame starts 8 to the left.
    assert pixels.shape[:2] == (22, 32) and np.array_equal(pixels[10:18, 8:16], maps.picture(1))
    assert world.world_position(world.find("a")) == (14, 8, 0) and not world.game.warnings
    floor = world.tiles("floor")
    assert floor.to_world(1, 1) == (6, 15) and floor.to_tile(6, 15) == (1, 1)


def test_a_system_turns_hexagons_and_a_save_keeps_them(maps, shot, tmp_path):
    system = """
from cellengine import System
class Turn(System):
    cells = ["tile_map"]
    def update(self, tile_map):
        floor = self.world.tiles("floor")
        x, y = floor.to_tile(*floor.to_world(1, 1))
        floor.set(x, y, 1, flip_diagonal=True, rotate_120=not floor.rotated_120(x, y))
"""
    text = maps.tmx(
        maps.tileset(), maps.layer([[0] * 3] * 2), orientation="hexagonal", more='hexsidelength="4"'
    )
    world = maps.world(text, {"systems/turn.py": system}, "systems: [Turn]\nview: {size: [48, 32]}")
    world.step()
    world.save(tmp_path / "save")
    assert world.systems[0].mode == "compiled"
    world = world.game.load_world(tmp_path / "save")
    assert world.tiles("floor").rotated_120(1, 1) and world.tiles("floor").get(1, 1) == 1
    assert np.array_equal(shot(world)[22:30, 36:44], maps.picture(0)[::-1, ::-1])


@pytest.mark.parametrize("path", sorted(SAMPLES.glob("*/*.tmx")), ids=lambda path: path.stem)
def test_real_hexagonal_maps_look_as_in_tiled(path, preview, differing):
    ours, theirs = preview(path), np.array(Image.open(path.with_name("reference.png")).convert("RGBA"))
    # Tiled's picture of a turned tile is not smoothed, so the edges in that may differ.
    around = np.array([np.roll(theirs, (y, x), (0, 1)) for x in (-1, 0, 1) for y in (-1, 0, 1)])
    compared = (around == theirs).all((0, 3)) | (path.parent.name != "hex-rotated")
    assert (compared & (theirs[..., 3] > 0)).sum() > 1000 and (differing(ours, theirs) & compared).sum() < 20
