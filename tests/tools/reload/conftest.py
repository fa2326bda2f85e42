"""A small game that is running while its files are edited."""

import io
import json
import textwrap

import pytest
from PIL import Image

import cellengine
from cellengine import Reloader

FILES = {
    "game.yaml": """
        name: pond
        start: pond
        systems: [Swim]
        view: {size: [64, 48], background: "#000080"}
    """,
    "cells/fish.json": {"age": {"type": "i32"}, "speed": 1, "mood": {"type": "str", "transient": True}},
    "prefabs/fish.yaml": "cells: {fish: {speed: 2}, transform: {}}",
    "prefabs/pond.yaml": "children: [{name: carp, prefab: fish}]",
    "systems/rates.py": "AGEING = 1\n",
    "systems/swim.py": """
        from cellengine import System

        from .rates import AGEING

        class Swim(System):
            cells = ["fish"]

            def update(self, fish):
                fish.age += AGEING
    """,
}


class Running:
    def __init__(self, folder, wait_for):
        self.folder, self._wait_for = folder, wait_for
        self.world = cellengine.load(folder).new_world()
        self.loop = cellengine.Loop(self.world)
        self.reloader = Reloader(self.loop)

    def write(self, files):
        """None deletes a file, and a pair replaces one text in it by another."""
        for name, content in files.items():
            path = self.folder / name
            path.parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                path.unlink()
            elif isinstance(content, tuple):
                text = path.read_text()
                assert content[0] in text
                path.write_text(text.replace(*content))
            elif isinstance(content, bytes):
                path.write_bytes(content)
            else:
                path.write_text(textwrap.dedent(content) if isinstance(content, str) else json.dumps(content))

    def edit(self, files):
        self.write(files)
        self.reloader.reload()

    def refuse(self, files, match, kind=cellengine.CellEngineError):
        game, before = self.world.game, self.world.hash()
        with pytest.raises(kind, match=match):
            self.edit(files)
        assert (self.world.game, self.world.hash()) == (game, before)
        self.loop.step()

    def get(self, name="carp", cell="fish"):
        return self.world.get(self.world.find(name), cell)

    def until(self, condition):
        """Let frames pass, in which no tick falls due."""
        self._wait_for(lambda: self.loop.advance(0) or condition())


@pytest.fixture(autouse=True)
def _as_python(monkeypatch):
    monkeypatch.setenv("CELLENGINE_JIT", "0")


@pytest.fixture
def pond(write_game):
    return lambda files=None: write_game({**FILES, **(files or {})})


@pytest.fixture
def run(pond, wait_for):
    return lambda files=None: Running(pond(files), wait_for)


@pytest.fixture
def png():
    def encode(color, size=(8, 8)):
        file = io.BytesIO()
        Image.new("RGBA", size, color).save(file, "PNG")
        return file.getvalue()

    return encode
