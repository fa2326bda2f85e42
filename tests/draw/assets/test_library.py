"""Finding images by name."""

import os
import threading
import unicodedata

import pytest
from PIL import Image

from cellengine import Assets, CellEngineError
from cellengine.draw.assets import png


@pytest.fixture
def assets(tmp_path):
    files = [
        "orc.png",
        "trees/old oak.PNG",
        unicodedata.normalize("NFD", "café.png"),
        "v1.2.png",
        "../out.png",
    ]
    for red, name in enumerate(files):
        path = tmp_path / "assets" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.new("RGB", (3, 2), (red, 0, 0)).save(path, "png")
    return Assets(tmp_path / "assets")


@pytest.mark.parametrize(
    ("name", "red"),
    [
        ("orc", 0),
        ("orc.png", 0),
        ("./orc.png", 0),
        ("trees/old oak", 1),
        ("trees/old oak.PNG", 1),
        ("trees\\old oak.png", 1),
        ("café", 2),
        ("v1.2", 3),
    ],
)
def test_spellings_of_a_name(assets, name, red):
    assert assets.image(name).tolist() == [[[red, 0, 0, 255]] * 3] * 2


def test_an_image_is_read_once_and_shared_read_only(assets):
    assert assets.image("orc") is assets.image("orc.png")
    assert not assets.image("orc").flags.writeable


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        ("ork", 'Did you mean "orc"?'),
        ("Orc", 'Did you mean "orc"?'),
        ("assets/orc.png", 'Did you mean "orc"?'),
        ("old oak", 'Did you mean "trees/old oak"?'),
        ("orc.bmp", "Textures are PNG, JPEG or WebP files"),
        ("orc.jpg", 'Did you mean "orc.png"?'),
        ("../out", "The textures are:"),
    ],
)
def test_a_missing_image_says_where_it_looked_and_what_is_near(assets, name, advice):
    with pytest.raises(CellEngineError) as caught:
        assets.image(name)
    assert str(assets.folder) in str(caught.value)
    assert advice in str(caught.value)


def test_a_missing_folder_is_said_and_a_file_made_later_is_found(tmp_path):
    assets = Assets(tmp_path / "assets")
    with pytest.raises(CellEngineError, match="folder does not exist"):
        assets.image("late")
    assets.folder.mkdir()
    Image.new("L", (1, 1), 7).save(assets.folder / "late.png")
    assert assets.image("late").tolist() == [[[7, 7, 7, 255]]]


def test_two_files_of_one_name_are_refused(assets):
    if (assets.folder / "orc.PNG").exists():
        pytest.skip("this file system ignores letter case")
    Image.new("L", (1, 1)).save(assets.folder / "orc.PNG")
    with pytest.raises(CellEngineError, match=r"assets/orc\.PNG and assets/orc\.png"):
        assets.image("orc")


def test_a_change_of_working_directory_loses_nothing(assets, monkeypatch):
    monkeypatch.chdir(assets.folder.parent)
    relative = Assets("assets")
    monkeypatch.chdir(assets.folder / "trees")
    assert relative.image("orc").shape == (2, 3, 4)


def test_load_reports_all_that_failed_once_and_keeps_the_rest(assets):
    (assets.folder / "torn.png").write_bytes(b"not a picture")
    with pytest.raises(CellEngineError) as caught:
        assets.load(["orc", "", "ork", "torn", "torn.png", "hero#run", "#ff0000"])
    starts = ['texture "ork" was not', "the image is damaged", 'file "hero" was not', '"#ff0000" names no']
    assert [p.cause[: len(start)] for p, start in zip(caught.value.problems, starts, strict=True)] == starts
    (assets.folder / "orc.png").unlink()
    assert assets.size("orc") == (3, 2)


def test_load_reads_files_side_by_side_and_each_once(assets, monkeypatch):
    # Each read waits for the other, so reading them in turn would break the barrier.
    barrier, read, original = threading.Barrier(2, timeout=30), [], png.decode

    def decode(data):
        barrier.wait()
        read.append(data)
        return original(data)

    monkeypatch.setattr(png, "decode", decode)
    monkeypatch.setattr(os, "cpu_count", lambda: 4)
    assets.load(["orc", "orc.png", "./orc", "v1.2"])
    assert sorted(read) == sorted((assets.folder / name).read_bytes() for name in ("orc.png", "v1.2.png"))
