"""Real maps, against Tiled's own pictures of them."""

import re
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cellengine
from cellengine.addons.tilemap.tiled.reader import read_map

SAMPLES = Path(__file__).parents[4] / "shared/assets/maps"
FILES = sorted(path.relative_to(SAMPLES).as_posix() for path in SAMPLES.rglob("*.tm[xj]"))
pytestmark = pytest.mark.skipif(not FILES, reason="the sample maps are absent")


def picture(path):
    return np.array(Image.open(path).convert("RGBA"))


def editor_marks(tiled, shape):
    """Where Tiled shows shapes and draws text in its own font, and where it stretches without smoothing."""
    marks, stretched = np.zeros(shape, bool), np.zeros(shape, bool)
    for each in (each for layer in tiled.leaves() for each in layer.objects):
        xs, ys = np.array(each.points or [(0, 0), (each.width, each.height)]).T
        pad, rise, mask = 8, 0, marks
        if each.shape == "point":
            pad = 32
        elif each.tile:
            index, local = tiled.palette.locate(each.tile % 2**28)
            cut = tiled.palette.tilesets[index].region(local)
            if (cut.width, cut.height) == (each.width, each.height) and not each.rotation % 90:
                continue
            pad, rise, mask = 2 + each.width * bool(each.rotation), each.height, stretched
        box = np.array([xs.min() - pad, xs.max() + pad, ys.min() - rise - pad, ys.max() - rise + pad])
        left, right, top, bottom = np.maximum(box + np.repeat([each.x, each.y], 2), 0).astype(int)
        mask[top:bottom, left:right] = True
    return marks, stretched & ~marks


@pytest.mark.parametrize(
    "file", [file for file in FILES if (SAMPLES / file).with_name("reference.png").exists()]
)
def test_a_sample_matches_its_reference(file, preview, differing):
    path = SAMPLES / file
    wrong = differing(preview(path), picture(path.with_name("reference.png")))
    marks, stretched = editor_marks(read_map(path), wrong.shape)
    assert marks.mean() < 0.7
    assert wrong[~marks & ~stretched].sum() == 0
    assert wrong[stretched].sum() <= 0.05 * stretched.sum()


def test_grass_and_water_matches_tmxrasterizer(preview, rasterize, differing):
    path = SAMPLES / "iso-grass-water/isometric_grass_and_water.tmx"
    assert differing(preview(path), rasterize(path)).sum() == 0


def test_the_infinite_isometric_map_matches_tmxrasterizer(preview, rasterize, differing, tmp_path):
    path = SAMPLES / "iso-infinite/maps/isometric/infinite_diamond.tmx"
    text = path.read_text().replace('source="', f'source="{path.parent}/')
    without_shapes = re.sub(r"<object (?![^>]*gid=)", '<object visible="0" ', text)
    (tmp_path / "map.tmx").write_text(without_shapes)
    assert differing(preview(path), rasterize(tmp_path / "map.tmx")).sum() == 0


def test_the_forest_shows_the_rectangles_that_its_tileset_names(preview):
    pixels, sheet = preview(SAMPLES / "forest/forest.tmx"), picture(SAMPLES / "forest/squirrel.png")
    assert pixels.shape == (256, 640, 4)
    assert np.array_equal(pixels[:64, 160:320], sheet[146:210, 521:681])
    squirrel = sheet[824:849, 116:141]
    solid = squirrel[..., 3] == 255
    assert solid.any() and np.array_equal(pixels[135:160, 192:217][solid], squirrel[solid])


@pytest.mark.filterwarnings("ignore::cellengine.CellEngineWarning")
def test_every_sample_is_a_prefab_that_a_save_keeps(write_game):
    folder = write_game()
    (folder / "assets").symlink_to(SAMPLES)
    game = cellengine.load(folder)
    world = game.new_world()
    for file in FILES:
        world.spawn(file)
    world.save(folder / "save.json")
    loaded = game.load_world(folder / "save.json")
    assert loaded.hash() == world.hash()
    assert len(loaded.draw()) == len(world.draw()) > 1000
    block = world.get(world.find("block"), "map_object")
    assert block.properties["bodyType"] == "dynamic"
