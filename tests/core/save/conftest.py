"""A game with a field of every type, and ways to change a game or a save."""

import json
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

import cellengine


@pytest.fixture(scope="session")
def format_1():
    return Path(__file__).parent / "formats" / "1"


@pytest.fixture(scope="session")
def game(format_1):
    return cellengine.load(format_1 / "game")


@pytest.fixture
def still(game, format_1):
    """The world of the committed save."""
    return game.load_world(format_1 / "save.json")


@pytest.fixture
def busy(game):
    """A world that spawns and despawns on every tick."""
    world = game.new_world()
    world.spawn_many("pair", 60)
    world.step(5)
    return world


@pytest.fixture
def path(tmp_path):
    return tmp_path / "a.json"


@pytest.fixture(scope="session")
def future():
    """Run a world on, and return what happened."""

    def run(world):
        hashes = []
        for _ in range(8):
            world.step()
            hashes.append(world.hash())
        return hashes, world.spawn_many(None, 40).tolist(), world.random()

    return run


@pytest.fixture(scope="session")
def game_with(make_game):
    """A game from its cells, steps as {file name: body of migrate}, and lines of game.yaml."""

    def make(cells, steps=None, files=None, **settings):
        written = {f"cells/{name}.json": cell for name, cell in cells.items()}
        for name, body in (steps or {}).items():
            body = textwrap.indent(textwrap.dedent(body), "    ")
            written[f"migrations/{name}.py"] = f"import numpy as np\ndef migrate(save):\n{body}\n"
        config = json.dumps({"name": "test", "draw": [], **settings})
        return make_game({**written, **(files or {}), "game.yaml": config})

    return make


@pytest.fixture(scope="session")
def python():
    """Run a script in a new process, and return what it printed."""

    def run(script, *arguments, **options):
        command = [sys.executable, "-c", textwrap.dedent(script), *map(str, arguments)]
        result = subprocess.run(command, capture_output=True, text=True, timeout=120, **options)
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run
