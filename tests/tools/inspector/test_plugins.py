"""The inspector shows what an installed plugin adds, and writes to none of its files."""

import io

import pytest
from PIL import Image

import cellengine
from cellengine.tools.inspector.requests import LookRequest

PACKAGE = ".venv/site-packages/fogbank"
FILES = {
    "game.yaml": "{name: sky, start: sky, plugins: [fogbank], systems: [Drift], view: {size: [32, 32]}}",
    "prefabs/sky.yaml": "children: [{name: low, prefab: cloud}]",
    f"{PACKAGE}/plugin.py": """
        import numpy as np
        from cellengine import Plugin, System

        class Drift(System):
            cells = ["cloud"]

            def update_all(self, cloud):
                pass

        class Swatch:
            def size(self, part):
                return 32, 32

            def image(self, part):
                return np.full((32, 32, 4), (0, 200, 0, 255), np.uint8)

        class Fog(Plugin):
            def asset_readers(self):
                return {".swatch": lambda assets, path: Swatch()}
    """,
    f"{PACKAGE}/cells/cloud.json": {"rain": 1},
    f"{PACKAGE}/cells/wind.json": {"$kind": "resource", "speed": 1},
    f"{PACKAGE}/prefabs/cloud.yaml": "cells: {cloud: {}, transform: {}, sprite: {texture: 'fog#green'}}",
    f"{PACKAGE}/assets/fog.swatch": "",
}


@pytest.fixture
def folder(write_game, monkeypatch):
    """The package is installed inside the game's folder, as a virtual environment there would have it."""
    folder = write_game(FILES)
    monkeypatch.syspath_prepend((folder / PACKAGE).parent)
    return folder


def test_its_cells_systems_and_prefabs_are_shown(bench, folder):
    catalogue = bench(folder).controller.look(LookRequest())["catalogue"]
    assert {"cloud", "wind"} <= catalogue["schema"].keys() and "Drift" in catalogue["systems"]
    assert "cloud" in [each["name"] for each in catalogue["scenes"]]


def test_a_value_goes_into_the_games_own_file_or_is_refused_with_the_reason(bench, folder):
    bench = bench(folder, reloads=True)
    before = {path: path.read_bytes() for path in (folder / PACKAGE).rglob("*.*")}
    loose = bench.world.spawn("cloud")
    for entity, path in (("low", "cloud.rain"), (loose, "cloud.rain"), (0, "wind.speed")):
        bench.tune(entity, path, 7)
    low, *refused = bench.rows
    assert [place["file"] for place in low["places"]] == ["prefabs/sky.yaml"]
    assert [('part of the plugin "fogbank"' in row["refusal"], row["places"]) for row in refused] == [
        (True, [])
    ] * 2
    with pytest.raises(cellengine.CellEngineError, match='part of the plugin "fogbank"'):
        bench.write("selection", entity=loose, name="cloud")
    bench.apply()
    fresh = bench.fresh()
    assert fresh.get(fresh.find("low"), "cloud").rain == 7
    assert before == {path: path.read_bytes() for path in (folder / PACKAGE).rglob("*.*")}


def test_the_picture_shows_its_own_kind_of_asset(start, folder, gl):
    with start(cellengine.load(folder).new_world()).client() as ask:
        file = ask("picture", width=32, height=32)["file"]
    assert Image.open(io.BytesIO(file)).getpixel((16, 16)) == (0, 200, 0)
