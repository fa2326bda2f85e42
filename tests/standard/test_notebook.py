"""What IPython shows for a world."""

import base64
import importlib.util
import io

import numpy as np
import pytest
from PIL import Image

from cellengine.core.errors import error


@pytest.fixture
def shown(unavailable):
    if not importlib.util.find_spec("IPython"):
        unavailable("needs ipython")
    from IPython.core.formatters import DisplayFormatter

    def show(world):
        before = world.hash()
        bundle = DisplayFormatter().format(world)[0]
        assert world.hash() == before and bundle["text/plain"].startswith(repr(world))
        return bundle

    return show


def pixels(bundle):
    png = bundle["image/png"]
    return np.array(Image.open(io.BytesIO(base64.b64decode(png) if isinstance(png, str) else png)))[..., :3]


@pytest.fixture(scope="module")
def game(make_game):
    return make_game({"game.yaml": "name: t\nview: {size: [64, 48]}", "cells/ant.json": {}})


@pytest.fixture
def red(game):
    world = game.new_world()
    world.spawn(transform={}, shape={"width": 500, "height": 500, "color": "#f00"})
    return world


def test_a_world_shows_its_frame(gl, shown, red):
    picture = pixels(shown(red))
    assert picture.shape == (48, 64, 3) and picture[24, 32].tolist() == [255, 0, 0]


def test_without_gl_the_frame_is_svg(shown, red, monkeypatch):
    from cellengine.draw import renderer

    def find(name, usual=renderer.find_backend):
        if name == "gl":
            raise error("there is no GL")
        return usual(name)

    monkeypatch.setattr(renderer, "find_backend", find)
    assert 'fill="#ff0000"' in shown(red)["image/svg+xml"]


def test_a_world_that_draws_nothing_is_plotted_or_counted(shown, game, make_game):
    world = game.new_world()
    world.spawn_many(None, 3, ant={})
    assert shown(world) == {"text/plain": f"{world!r}\n  ant: 3"}
    world.spawn_many(None, 3, transform={"x": [0, 1e30, 5]}, ant={})
    world.spawn(transform={"y": 1e30})
    picture = pixels(shown(world))[:372]
    assert [(picture == color).all(-1).sum() for color in [(86, 180, 233), (230, 159, 0)]] == [32, 16]

    land = {"$kind": "resource", "heat": {"type": "f32", "shape": [4, 2]}}
    world = make_game({"game.yaml": "name: t\ndraw: []", "cells/land.json": land}).new_world()
    world.resource("land").heat[3, 0] = 5
    assert pixels(shown(world))[20, 360].tolist() == [250, 230, 90]
