"""The scripts that make the examples' art and the gallery."""

import runpy

import numpy as np
from PIL import Image


def read(path):
    with Image.open(path) as image:
        return np.asarray(image.convert("RGBA").convert("RGBa")).astype(int)


def test_the_committed_art_is_what_the_script_draws(examples, tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(examples)
    runpy.run_path(str(examples / "make_art.py"))["main"](tmp_path)
    drawn = {path.relative_to(tmp_path) for path in tmp_path.rglob("*.png")}
    assert drawn == {path.relative_to(examples) for path in examples.glob("*/assets/**/*.png")}
    for name in drawn:
        assert np.abs(read(tmp_path / name) - read(examples / name)).mean() < 0.1, name
    atlases = {path.relative_to(examples): path.read_text() for path in examples.glob("*/assets/**/*.json")}
    assert {path.relative_to(tmp_path): path.read_text() for path in tmp_path.rglob("*.json")} == atlases


def test_the_gallery_shows_the_examples_as_they_are(examples, tmp_path, gl):
    runpy.run_path(str(examples / "make_gallery.py"))["main"](tmp_path)
    games = [path.parent.name for path in examples.glob("*/game.yaml")]
    assert games
    for name in (*games, "menus"):
        committed = examples.parent / "docs" / "images" / f"{name}.png"
        # Rasterisers differ a little, and numpy may change its random streams.
        assert np.abs(read(tmp_path / f"{name}.png") - read(committed)).mean() < 2, name


def test_the_picture_of_the_coordinates_is_current(examples, tmp_path, gl):
    runpy.run_path(str(examples / "make_coordinates.py"))["main"](tmp_path)
    committed = examples.parent / "docs" / "images" / "coordinates.png"
    assert np.abs(read(tmp_path / "coordinates.png") - read(committed)).mean() < 0.5
