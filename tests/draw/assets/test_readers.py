"""Kinds of file and folders that plugins add."""

import json
import shutil
import wave

import numpy as np
import pytest
from PIL import Image

import cellengine
from cellengine import Assets, CellEngineError, Problem


class Stripes:
    """A file of pictures: each line is a name and a shade of grey."""

    def __init__(self, assets, path):
        self.shades = dict(line.split() for line in path.read_text().splitlines())

    def size(self, part):
        return 2, 1

    def image(self, part):
        return np.full((1, 2, 4), int(self.shades[part]), np.uint8)


def read_table(assets, path):
    if "," not in (text := path.read_text()):
        raise CellEngineError(Problem("there is no comma", line=1))
    return text.split(",")


def read_sound(assets, path):
    with wave.open(str(path)) as sound:
        return sound.getnframes()


READERS = {".stripes": Stripes, ".CSV": read_table, ".wav": read_sound}


def picture(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (1, 1), shade).save(path)


def test_a_kind_of_file_that_holds_pictures(tmp_path):
    (tmp_path / "zebra.stripes").write_text("dark 9\nlight 200")
    assets = Assets(tmp_path, readers=READERS)
    assert (assets.size("zebra#dark"), assets.image("zebra.stripes#light")[0, 0, 0]) == ((2, 1), 200)


def test_any_other_kind_is_read_once_under_all_its_names(tmp_path):
    (tmp_path / "loot.csv").write_text("gold,gem")
    picture(tmp_path / "loot.png", 0)
    assets = Assets(tmp_path, readers=READERS)
    assert assets.read("loot") == ["gold", "gem"]
    assert assets.read("loot") is assets.read("loot.csv") is assets.read("loot", ".csv", ".wav")
    with pytest.raises(CellEngineError, match=r"loot\.csv holds no pictures"):
        assets.image("loot#gold")
    with pytest.raises(CellEngineError, match='Did you mean "loot"'):
        assets.read("lot")
    with pytest.raises(CellEngineError, match=r'no plugin reads "\.ogg" files'):
        assets.read("loot", ".ogg")


def test_whatever_a_reader_raises_names_the_file(tmp_path):
    (tmp_path / "a.csv").write_text("gold")
    (tmp_path / "a.wav").write_text("no sound at all")
    assets = Assets(tmp_path, readers=READERS)
    with pytest.raises(CellEngineError, match=r"a\.csv:1: there is no comma"):
        assets.read("a.csv")
    with pytest.raises(CellEngineError, match=r"a\.wav: the file cannot be read .*RIFF"):
        assets.read("a", ".wav")
    with pytest.raises(CellEngineError, match="could be either"):
        assets.read("a")


def test_a_table_or_a_sound_does_not_hide_an_atlas_of_its_name(tmp_path):
    picture(tmp_path / "hero.png", 7)
    (tmp_path / "hero.json").write_text(
        json.dumps({"frames": {"f": {"frame": dict.fromkeys("xy", 0) | {"w": 1, "h": 1}}}})
    )
    (tmp_path / "hero.csv").write_text("a,b")
    (tmp_path / "hero.wav").write_text("damaged")
    assets = Assets(tmp_path, readers=READERS)
    assert assets.clip("hero").frames == ("hero#f",)
    assert assets.image("hero#f")[0, 0, 0] == 7


def test_the_games_file_wins_and_two_plugins_files_are_refused(tmp_path):
    game, rain, snow = (tmp_path / name / "assets" for name in ("game", "rain", "snow"))
    for shade, path in enumerate(
        [game / "sky.webp", rain / "sky.png", rain / "drop.png", rain / "cloud.png"]
    ):
        picture(path, 50 * shade)
    snow.mkdir(parents=True)
    shutil.copy(rain / "cloud.png", snow)
    (snow / "torn.png").write_text("damaged")
    assets = Assets(game, plugin_folders=[rain, snow])
    assert [assets.image(name)[0, 0, 0] for name in ("sky", "sky.png", "drop")] == [0, 50, 100]
    with pytest.raises(CellEngineError, match=r"rain/assets/cloud\.png and .*snow/assets/cloud\.png"):
        assets.image("cloud")
    with pytest.raises(CellEngineError, match=r"snow/assets/torn\.png: the image is damaged"):
        assets.image("torn")


TABLES = """
from cellengine import Plugin

class Tables(Plugin):
    def asset_readers(self):
        return {".csv": lambda assets, path: path.read_text().split(",")}
"""
MAP = """<map orientation="orthogonal" width="1" height="1" tilewidth="1" tileheight="1">
<tileset firstgid="1" name="t" tilewidth="1" tileheight="1"><image source="drop.png"/></tileset>
<layer name="ground" width="1" height="1"><data encoding="csv">1</data></layer></map>"""


@pytest.fixture
def modded(tmp_path):
    for plugin in ("tables", "rain"):
        (tmp_path / plugin / "assets").mkdir(parents=True)
    (tmp_path / "tables/plugin.py").write_text(TABLES)
    (tmp_path / "rain/assets/puddle.tmx").write_text(MAP)
    (tmp_path / "rain/assets/hero.json").write_text('{"frames": [{"frame": {"x":0, "y":0, "w":1, "h":1}}]}')
    picture(tmp_path / "rain/assets/drop.png", 9)
    picture(tmp_path / "rain/assets/hero.png", 5)
    (tmp_path / "game/assets").mkdir(parents=True)
    (tmp_path / "game/assets/hero.csv").write_text("a,b")
    (tmp_path / "game/game.yaml").write_text("name: wet\nplugins: [../tables, ../rain]\nstart: puddle")
    return tmp_path / "game"


def test_a_game_has_its_plugins_readers_pictures_and_maps(modded):
    game = cellengine.load(modded)
    assert isinstance(game.assets, Assets) and game.assets.read("hero") == ["a", "b"]
    assert [game.assets.image(name)[0, 0, 0] for name in ("hero#0", "puddle#t/0")] == [5, 9]
    assert game.new_world().tiles("ground").get(0, 0) == 1


def test_a_reload_reads_a_plugins_kind_of_file_again(modded):
    world = cellengine.load(modded).new_world()
    assert world.game.assets.read("hero") == ["a", "b"]
    with cellengine.Reloader(loop := cellengine.Loop(world)) as reloader:
        (modded / "assets/hero.csv").write_text("c,d,e")
        reloader.reload()
    assert loop.world.game.assets.read("hero") == ["c", "d", "e"]


def test_two_plugins_with_one_file_do_not_load_unless_the_game_has_it_too(modded):
    picture(modded.parent / "tables/assets/drop.png", 1)
    with pytest.raises(CellEngineError, match=r'two plugins have the asset "drop\.png"'):
        cellengine.load(modded)
    picture(modded / "assets/drop.png", 2)
    assert cellengine.load(modded).assets.image("drop")[0, 0, 0] == 2


def test_assets_without_a_game_read_maps(modded):
    assert Assets(modded.parent / "rain/assets").image("puddle#t/0")[0, 0, 0] == 9
