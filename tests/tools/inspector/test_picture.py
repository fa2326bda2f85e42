"""The picture: through the game's cameras or the page's own eye, with GL or without."""

import io
import pickle
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import cellengine
from cellengine.tools.inspector import painter
from cellengine.tools.inspector.requests import PictureRequest
from cellengine.tools.inspector.viewer import Viewer

EXAMPLES = Path(__file__).parents[3] / "examples"


def pixels(reply):
    return np.asarray(Image.open(io.BytesIO(reply["file"])))


def test_it_is_the_games_own_picture_until_the_page_looks_elsewhere(start, unavailable):
    game = cellengine.load(EXAMPLES / "village")
    world, (width, height) = game.new_world(), game.view.size
    try:
        with game.open_renderer() as renderer:
            renderer.render(world.draw())
            expected = renderer.pixels()[..., :3]
    except cellengine.CellEngineError as failure:
        unavailable(str(failure))
    run, before = start(world), world.hash()
    with run.client() as ask:
        assert np.array_equal(pixels(ask("picture", width=width, height=height)), expected)
        away = ask("picture", width=64, height=48, density=2.0, eye={"x": 1e5, "y": 0, "scale": 3})
        assert pixels(away).shape == (96, 128, 3)
        assert tuple(pixels(away)[48, 64]) == game.view.background[:3]
        assert away["result"]["eye"] == pytest.approx({"x": 1e5, "y": 0, "scale": 3}, abs=1e-6)

        # The map's tiles are sent only once, so they must be sent again to a new process.
        ask("picture", width=width, height=height - 1)
        run.inspector._bridge._painter._process.kill()
        assert "stopped" in ask("picture", width=width, height=height)["error"]
        assert np.array_equal(pixels(ask("picture", width=width, height=height)), expected)
    assert world.hash() == before


def test_overlays_are_in_the_pages_pixels(yard):
    world = yard.new_world()
    eye = {"x": 0, "y": 0, "scale": 2}
    shot = PictureRequest(
        width=200, height=100, eye=eye, follow=True, selected=world.find("crate"), overlays=["wireframes"]
    )
    about = Viewer(world, shot).capture().about
    corners = about["lines"]["wireframes"].reshape(-1, 2)
    assert about["eye"] == {"x": 100, "y": 20, "scale": 2}
    assert (corners.min(0).tolist(), corners.max(0).tolist()) == ([60, 10], [140, 90])


def test_a_collider_that_shows_nothing_is_picked_while_it_is_outlined(yard):
    world, eye = yard.new_world(), {"x": 5000, "y": 0, "scale": 1}
    points = [[0, 0], [80, 0], [80, 40]]
    slope = world.spawn(transform={"x": 5000}, collider={"shape": "polygon", "points": points})
    outlined, bare = (
        Viewer(world, PictureRequest(width=200, height=100, eye=eye, overlays=kinds))
        for kinds in (["colliders"], [])
    )
    assert (outlined.pick(170, 60), outlined.pick(130, 80), bare.pick(170, 60)) == (slope, 0, 0)


@pytest.mark.parametrize("scale", ["fit", "integer", "fill"])
def test_the_page_is_the_same_however_the_game_scales_and_shows_its_widgets(make_game, scale):
    config = f"name: g\nplugins: [ui]\nview: {{size: [100, 100], scale: {scale}}}"
    world = make_game({"game.yaml": config}).new_world()
    box = world.spawn(transform={"x": 40}, shape={"width": 4, "height": 4})
    world.spawn(panel={"anchor": "bottom_right", "width": 20, "height": 20})
    viewer = Viewer(world, PictureRequest(width=400, height=250))
    assert viewer.pick(300, 125) == box and viewer.capture().about["eye"]["scale"] == 2.5
    widgets = (
        world.draw().frame(replace(world.game.view, scale="none"), world.game.assets, (400, 250)).passes[-1]
    )
    assert (widgets.viewport, widgets.affine) == ((75, 0, 250, 250), ((2.5, 0, 0), (0, 2.5, 0)))


def test_without_gl_it_is_svg_and_says_so(yard, monkeypatch):
    def find_backend(name, find=painter.find_backend):
        if name == "gl":
            raise cellengine.CellEngineError(cellengine.Problem("there is no driver"))
        return find(name)

    monkeypatch.setattr(painter, "find_backend", find_backend)
    frame = pickle.loads(Viewer(yard.new_world(), PictureRequest(width=400, height=300)).capture().frame)
    backend, note = painter._open(yard.assets)
    painted = painter._paint(backend, frame, note, True)
    assert painted.media_type == "image/svg+xml" and b'fill="#ff0000"' in painted.file
    assert "there is no driver" in painted.note
    monkeypatch.setattr(painter, "MOST_IN_SVG", 0)
    with pytest.raises(cellengine.CellEngineError, match="Zoom in"):
        painter._paint(backend, frame, note, True)
