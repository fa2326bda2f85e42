"""Small maps of our own, the art that they use, and Tiled's programs to compare with."""

import io
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cellengine
from cellengine.addons.tilemap.tiled.reader import read_map
from cellengine.tools.cli.map_preview import draw_map


def noise(width, height, seed):
    """No two pixels alike, so any flip or shift shows."""
    pixels = np.random.default_rng(seed).integers(0, 256, (height, width, 4), np.uint8)
    pixels[..., 3] = 255
    return pixels


def encoded(pixels, kind="PNG"):
    file = io.BytesIO()
    Image.fromarray(pixels).convert("RGBA" if kind == "PNG" else "RGB").save(file, kind)
    return file.getvalue()


class Maps:
    """Writes TMX. `ground` has 4 x 2 tiles of 8 x 8, and `tall` has 2 of 8 x 20."""

    H, V, D = 2**31, 2**30, 2**29
    noise, encoded = staticmethod(noise), staticmethod(encoded)
    art = {"ground": noise(32, 16, 1), "tall": noise(16, 20, 2), "wide": noise(14, 6, 3)}

    def __init__(self, write_game):
        self._write_game = write_game

    def tileset(self, name="ground", first=1, more="", inside="", size=None):
        width, height = size or {"ground": (8, 8), "tall": (8, 20), "wide": (14, 6)}[name]
        return (
            f'<tileset firstgid="{first}" name="{name}" tilewidth="{width}" tileheight="{height}" {more}>\n'
            f'<image source="{name}.png"/>{inside}</tileset>'
        )

    def layer(self, rows, name="floor", more="", inside=""):
        data = ",".join(str(tile) for row in rows for tile in row)
        return (
            f'<layer name="{name}" width="{len(rows[0])}" height="{len(rows)}" {more}>{inside}\n'
            f'<data encoding="csv">{data}</data></layer>'
        )

    def chunks(self, tiles, name="floor", more=""):
        """An infinite layer, with a chunk for each of {(x, y): tile}."""
        data = "".join(
            f'<chunk x="{x}" y="{y}" width="1" height="1">{n}</chunk>' for (x, y), n in tiles.items()
        )
        return f'<layer name="{name}" width="3" height="2" {more}><data encoding="csv">{data}</data></layer>'

    def objects(self, *objects, more=""):
        return f'<objectgroup name="things" {more}>\n' + "\n".join(objects) + "\n</objectgroup>"

    def properties(self, *rows):
        listed = (f'\n<property name="{name}" type="{kind}" value="{value}"/>' for name, kind, value in rows)
        return f"<properties>{''.join(listed)}</properties>"

    def tmx(self, *parts, size=(3, 2), tile=(8, 8), orientation="orthogonal", more=""):
        head = f'<map orientation="{orientation}" width="{size[0]}" height="{size[1]}"'
        return "\n".join([f'{head} tilewidth="{tile[0]}" tileheight="{tile[1]}" {more}>', *parts, "</map>\n"])

    def write(self, text, files=None, name="level.tmx", game=""):
        """A game that starts from this map. Returns the map's path."""
        art = {f"assets/{each}.png": encoded(pixels) for each, pixels in self.art.items()}
        own = {"game.yaml": f"name: test\nstart: {name}\n{game}\n", f"assets/{name}": text}
        return self._write_game({**art, **own, **(files or {})}) / "assets" / name

    def read(self, text, files=None, name="level.tmx"):
        return read_map(self.write(text, files, name))

    def game(self, text, files=None, game=""):
        return cellengine.load(self.write(text, files, game=game).parent.parent)

    def world(self, text, files=None, game=""):
        return self.game(text, files, game).new_world()

    def picture(self, number, name="ground"):
        width, height = {"ground": (8, 8), "tall": (8, 20)}[name]
        row, column = divmod(number, self.art[name].shape[1] // width)
        return self.art[name][row * height : (row + 1) * height, column * width : (column + 1) * width]


@pytest.fixture(scope="session")
def maps(write_game):
    return Maps(write_game)


@pytest.fixture(scope="session")
def preview():
    """The picture of a map's file. It needs GL, which only a developer's machine may lack."""
    try:
        cellengine.draw.renderer.open_renderer("gl", cellengine.draw.View(), cellengine.Assets(".")).close()
    except cellengine.CellEngineError as failure:
        if os.environ.get("CI") == "true":
            raise
        pytest.skip(str(failure))
    return lambda path: draw_map(read_map(Path(path)))


@pytest.fixture(scope="session")
def shot(preview):
    def draw(world):
        with world.game.open_renderer() as renderer:
            renderer.render(world.draw())
            return renderer.pixels()

    return draw


@pytest.fixture(scope="session")
def run_tiled(tmp_path_factory):
    if not shutil.which("tmxrasterizer") and os.environ.get("CI") != "true":
        pytest.skip("Tiled is not installed")
    home = str(tmp_path_factory.mktemp("tiled"))
    private = dict.fromkeys(("HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME", "XDG_DATA_HOME"), home)
    environment = {**os.environ, **private, "QT_QPA_PLATFORM": "offscreen"}
    return lambda *command: subprocess.run(
        command, env=environment, check=True, capture_output=True, timeout=120
    )


@pytest.fixture
def rasterize(run_tiled, tmp_path):
    def draw(path, *options):
        run_tiled("tmxrasterizer", "--no-smoothing", *options, path, tmp_path / "tiled.png")
        return np.array(Image.open(tmp_path / "tiled.png").convert("RGBA"))

    return draw


@pytest.fixture(scope="session")
def differing():
    """Where two pictures differ by more than rounding, once colours are weighted by their alpha."""

    def compare(ours, theirs):
        assert ours.shape == theirs.shape
        unequal = ours.view(np.uint32)[..., 0] != theirs.view(np.uint32)[..., 0]
        a, b = (each[unequal].astype(int) for each in (ours, theirs))
        for each in (a, b):
            each[:, :3] = each[:, :3] * each[:, 3:] // 255
        unequal[unequal.copy()] = np.abs(a - b).max(1) > 3
        return unequal

    return compare
