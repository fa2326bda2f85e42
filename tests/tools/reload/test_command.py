"""`cellengine run --watch` as a real process, in a window on an X server of the test's own."""

import os
import signal
import subprocess
import sys

import pytest
from PIL import ImageGrab

import cellengine

BANNER = (0x8C, 0x14, 0x20)
GAME = """
    name: pond
    start: pond
    systems: [Swim]
    view: {size: [200, 200]}
    input: {actions: {dive: [a]}}
"""
DIVE = """
    from cellengine import System

    class Swim(System):
        cells = ["transform", "sprite"]

        def update(self, transform, sprite):
            transform.x = 40 * self.world.resource("input").dive
"""


@pytest.fixture
def display(x_server):
    return x_server("320x240")


def test_a_window_shows_each_edit_and_each_error(display, pond, png, wait_for, tmp_path):
    fish = "cells: {transform: {}, sprite: {texture: carp}, material: {name: glow}}"
    shader = "vec4 shade(vec4 color, vec2 uv) { return color.rgba; }"
    files = {"game.yaml": GAME, "systems/swim.py": DIVE, "prefabs/fish.yaml": fish}
    folder = pond(files | {"assets/carp.png": png("red"), "assets/glow.glsl": shader})
    environment = {**os.environ, "DISPLAY": display}

    def xdotool(*words):
        return subprocess.run(["xdotool", *words], capture_output=True, text=True, env=environment).stdout

    def shows(place, color):
        wait_for(lambda: game.poll() is not None or ImageGrab.grab(xdisplay=display).getpixel(place) == color)
        assert game.poll() is None, game.stderr.read()

    def outlined():
        """Nothing else in the window has any green."""
        return ImageGrab.grab((100, 60, 140, 100), xdisplay=display).getextrema()[1][1] > 100

    def edit(name, old, new):
        (spare := tmp_path / "spare").write_text((folder / name).read_text().replace(old, new))
        spare.replace(folder / name)

    outputs = ["--save", tmp_path / "a.json", "--screenshot", tmp_path / "a.png", "--autosave", "0.2"]
    command = [sys.executable, "-m", "cellengine", "run", folder, "--watch", *outputs]
    with subprocess.Popen(command, env=environment, stderr=subprocess.PIPE, text=True) as game:
        try:
            assert game.stderr.readline().startswith("Watching")
            window = wait_for(lambda: xdotool("search", "--name", "^pond").strip())
            xdotool("windowmove", "--sync", window, "0", "0", "windowfocus", "--sync", window, "keydown", "a")
            shows((140, 100), (255, 0, 0))
            (folder / "assets/carp.png").write_bytes(png("lime"))
            shows((140, 100), (0, 255, 0))
            edit("assets/glow.glsl", "color.rgba", "colour.rbga")
            shows((2, 2), BANNER)
            edit("assets/glow.glsl", "colour", "color")
            shows((140, 100), (0, 0, 255))
            edit("systems/swim.py", "40 *", "1 / 0 *")
            shows((2, 2), BANNER)
            edit("systems/swim.py", "1 / 0 *", "60 *")
            shows((160, 100), (0, 0, 255))
            edit(
                "game.yaml",
                "[200, 200]}\ninput: {actions: {dive: [a",
                "[240, 160]}\ninput: {actions: {dive: [b, a",
            )
            shows((180, 80), (0, 0, 255))
            xdotool("keyup", "a")
            shows((120, 80), (0, 0, 255))
            xdotool("key", "F8")
            wait_for(outlined)
            xdotool("key", "F8")
            wait_for(lambda: not outlined())
            game.send_signal(signal.SIGINT)
            errors = game.communicate(timeout=60)[1]
        finally:
            game.kill()
    assert game.returncode == 0
    assert "glow.glsl:1" in errors and "ZeroDivisionError" in errors
    assert len(cellengine.load(folder).load_world(tmp_path / "a.json").query("sprite")) == 1
    assert cellengine.Assets(tmp_path).image("a")[80, 120].tolist() == [0, 0, 255, 255]


@pytest.mark.parametrize(
    ("flags", "status", "said"),
    [
        (["--watch", "--record", "a.replay"], 1, "--record is for one version of a game"),
        (["--watch", "--movie", "a.gif"], 1, "--movie is for one version of a game"),
        (["--inspect-port", "0"], 1, "Add --inspect"),
        (["--watch"], 0, "ran 2 ticks"),
    ],
)
def test_flags(pond, flags, status, said, monkeypatch, cli, tmp_path):
    monkeypatch.chdir(tmp_path)
    ran = cli("run", pond(), "--headless", "--ticks", "2", *flags)
    assert (ran.status, said in ran.out + ran.err) == (status, True)
