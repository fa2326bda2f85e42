"""Kinds of file and folders that plugins add."""

import json
import shutil
import wave

import numpy as np
import pytest
from PIL import Image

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
