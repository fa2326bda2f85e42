"""What `run` draws without a window: movies, other back ends, and the cost of frames."""

import os
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageSequence

import cellengine
from cellengine.core import limits

PLUGIN = """
from cellengine.draw import Backend, FrameStats

class Tally(Backend):
    suffix = ".txt"

    def draw(self, frame):
        self.xs = [float(x) for view in frame.passes for run in view.runs for x in run.sprites.x]
        return FrameStats(instances=len(self.xs))

    def encode(self):
        return repr(self.xs).encode()
"""


def frames_of(path):
    """For each frame: the ball's left and right edges, and how long it is shown."""
    with Image.open(path) as movie:
        for frame in ImageSequence.Iterator(movie):
            red = np.flatnonzero((np.asarray(frame.convert("RGBA"))[24] == (255, 0, 0, 255)).all(-1))
            yield red[0], red[-1], frame.info["duration"]


@pytest.mark.parametrize("name", ["a.gif", "a.WEBP"])
@pytest.mark.parametrize("ground", ["#000080", "#00000000"])
def test_a_movie_shows_every_other_tick_at_the_games_speed(gl, cli, ball, name, ground):
    settings = f"name: ball\nstart: ball\nsystems: [Drift]\nview: {{size: [64, 48], background: '{ground}'}}"
    result = cli("run", ball({"game.yaml": settings}), "--headless", "--ticks", 16, "--movie", name)
    assert (result.status, result.err) == (0, "") and f"Wrote {name}" in result.out
    left, right, delays = zip(*frames_of(name), strict=True)
    assert (left, right) == (tuple(range(28, 45, 2)), tuple(range(35, 52, 2)))
    assert sum(delays) == 300 and min(delays) >= 30


@pytest.mark.parametrize("name", ["a.gif", "a.webp"])
def test_a_movie_of_no_ticks_is_one_picture(gl, cli, ball, name):
    assert cli("run", ball(), "--headless", "--ticks", 0, "--movie", name).status == 0
    assert Image.open(name).convert("RGB").getpixel((32, 24)) == (255, 0, 0)


def test_a_full_movie_keeps_its_start_and_the_run_goes_on(gl, cli, ball, monkeypatch):
    monkeypatch.setattr(limits, "MOVIE_PIXELS", 3 * 64 * 48)
    result = cli("run", ball(), "--headless", "--ticks", 20, "--movie", "a.gif")
    assert result.status == 0 and "ran 20 ticks" in result.out
    assert result.err.count("the movie is full at 3 frames") == 1
    assert [left for left, _, _ in frames_of("a.gif")] == [28, 30, 32]


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--movie", "a.mp4"], '".gif" or ".webp"'),
        (["--movie", "a.gif", "--save", "a.gif"], "the same file"),
        (["--movie", "a.gif", "--renderer", "svg"], "--renderer gl"),
        (["--screenshot", "a.png", "--renderer", "svg"], '".svg"'),
        (["--screenshot", "a.svg"], "--renderer svg"),
        (["--fullscreen"], "--fullscreen is for a window"),
        (["--no-vsync"], "--no-vsync is for a window"),
    ],
)
def test_flags_that_cannot_work_are_refused_before_the_first_tick(cli, ball, flags, words):
    result = cli("run", ball(), "--headless", "--ticks", 1, *flags)
    assert (result.status, result.out, os.listdir()) == (1, "", [])
    assert words in result.err


def test_profile_reports_what_frames_cost(gl, cli, ball):
    out = cli("run", ball(), "--headless", "--ticks", 2, "--screenshot", "a.png", "--profile").out
    assert "gl drew 1 frame." in out
    assert "The last frame: draw calls 1, instances 1, bytes uploaded " in out


def test_svg_needs_no_gl(ball, start, finish):
    Path("blocked").mkdir()
    for module in ("moderngl", "glfw"):
        Path(f"blocked/{module}.py").write_text("raise ImportError")
    flags = ["--headless", "--ticks", 5, "--renderer", "svg", "--screenshot", "a.svg"]
    result = finish(start("run", ball(), *flags, env=os.environ | {"PYTHONPATH": "blocked"}))
    assert (result.status, result.err) == (0, "")
    assert 'fill="#ff0000" transform="matrix(8 0 0 8 33 20)"' in Path("a.svg").read_text()


def test_python_gets_frames_as_arrays_and_screenshots(gl, ball):
    game = cellengine.load(ball())
    world = game.new_world()
    with game.open_renderer() as renderer:
        frames = []
        for _ in range(2):
            renderer.render(world.draw())
            frames.append(renderer.pixels())
            world.step(10)
        renderer.screenshot("made/a.png")
        assert repr(renderer) == "<Renderer gl: 64 x 48, headless>"
        with pytest.raises(cellengine.CellEngineError, match=r"world\.draw\(\)"):
            renderer.render(world)
    assert renderer.closed
    assert [frame[24, 32].tolist() for frame in frames] == [[255, 0, 0, 255], [0, 0, 128, 255]]
    assert np.array_equal(Image.open("made/a.png"), frames[1])


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """A package on the path, laid out as pip leaves one."""
    about = tmp_path / "site/tally-1.0.dist-info"
    about.mkdir(parents=True)
    (about / "METADATA").write_text("Metadata-Version: 2.1\nName: tally\nVersion: 1.0\n")
    entries = ["tally = tally:Tally", "svg = tally:Tally", "gone = tally:Gone", "odd = tally:FrameStats"]
    (about / "entry_points.txt").write_text("\n".join(["[cellengine.renderers]", *entries]))
    (tmp_path / "site/tally.py").write_text(PLUGIN)
    monkeypatch.syspath_prepend(tmp_path / "site")
    yield
    sys.modules.pop("tally", None)


def test_a_package_adds_a_back_end_through_an_entry_point(cli, ball, installed):
    flags = ["run", ball(), "--headless", "--ticks", 7, "--renderer"]
    assert cli(*flags, "tally", "--screenshot", "a.txt").status == 0
    assert Path("a.txt").read_text() == "[7.0]"
    assert cli(*flags, "svg", "--screenshot", "a.svg").status == 0
    for name, words in {"taly": 'mean "tally"', "gone": "cannot be loaded", "odd": "not a subclass"}.items():
        result = cli(*flags, name)
        assert result.status == 1 and words in result.err and "Traceback" not in result.err


def test_check_finds_a_missing_material_and_a_misspelt_input(cli, ball):
    files = {
        "prefabs/a.yaml": "cells:\n  material: {name: glwo}",
        "prefabs/b.yaml": "cells:\n  material: {name: glow}",
        "assets/glow.glsl": "vec4 shade(vec4 color, vec2 uv) { return color; }\nin float a = ball.lock;",
    }
    found = cli("check", ball(files), "--json").json()["problems"]
    assert [(Path(each["file"]).name, each["line"], each["fix"]) for each in found] == [
        ("glow.glsl", 2, 'Did you mean "luck"?'),
        ("a.yaml", 2, 'Did you mean "glow"?'),
    ]
