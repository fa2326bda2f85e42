"""`cellengine run` in a real window, on an X server of the tests' own."""

import ctypes
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

import cellengine

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="drives the window through X11")


@pytest.fixture(autouse=True)
def _display(x_server, _scratch, monkeypatch):
    monkeypatch.setenv("DISPLAY", x_server("320x240"))


def xdotool(*arguments):
    return subprocess.run(["xdotool", *arguments], capture_output=True, text=True).stdout.strip()


class ClientMessage(ctypes.Structure):
    _fields_ = [
        ("type", ctypes.c_int),
        ("serial", ctypes.c_ulong),
        ("send_event", ctypes.c_int),
        ("display", ctypes.c_void_p),
        ("window", ctypes.c_ulong),
        ("message_type", ctypes.c_ulong),
        ("format", ctypes.c_int),
        ("data", ctypes.c_long * 24),
    ]


def click_close(window):
    """Send what a window manager's close button sends. Debian 12's xdotool can only destroy a window."""
    x11 = ctypes.CDLL("libX11.so.6")
    x11.XOpenDisplay.restype, x11.XInternAtom.restype = ctypes.c_void_p, ctypes.c_ulong
    display = ctypes.c_void_p(x11.XOpenDisplay(os.environ["DISPLAY"].encode()))
    protocols, delete = (x11.XInternAtom(display, name, 0) for name in (b"WM_PROTOCOLS", b"WM_DELETE_WINDOW"))
    message = ClientMessage(type=33, window=int(window), message_type=protocols, format=32, data=(delete,))
    x11.XSendEvent(display, ctypes.c_ulong(int(window)), 0, ctypes.c_long(0), ctypes.byref(message))
    x11.XCloseDisplay(display)


def test_ticks_are_exact_in_a_window(ball, start, finish, saved):
    game = ball()
    done = finish(start("run", game, "--ticks", 15, "--save", "a.json", "--screenshot", "a.png"))
    assert (done.status, done.err) == (0, "")
    assert saved(game, "a.json") == (15, 15)
    with Image.open("a.png") as picture:
        assert picture.getchannel("R").getbbox() == (43, 20, 51, 28)


def test_keys_control_time_and_closing_saves(ball, start, finish, saved, wait_for):
    game = ball()
    process = start("run", game, "--save", "a.json", "--screenshot", "a.png")
    window = wait_for(lambda: xdotool("search", "--name", r"^ball \| [0-9]+ fps"))

    def press(key, expected):
        xdotool("windowfocus", "--sync", window, "key", key)
        return wait_for(lambda: re.search(expected, xdotool("getwindowname", window)))

    tick = int(press("F6", r"paused at tick (\d+)$")[1])
    press("F7", f"paused at tick {tick + 1}$")
    press("F4", rf"x2 \| paused at tick {tick + 1}$")
    click_close(window)
    done = finish(process)
    assert (done.status, done.err) == (0, "")
    assert saved(game, "a.json") == (tick + 1, tick + 1)
    assert done.out.endswith("Wrote a.json\nWrote a.png\n")


def test_a_failure_to_draw_does_not_cost_the_save(ball, start, finish, saved):
    glitch = """
        from cellengine import System

        class Glitch(System):
            cells = ["ball"]

            def update(self, ball):
                assert ball.steps < 3
    """
    config = "{name: ball, start: ball, systems: [Drift], draw: [Glitch], view: {size: [64, 48]}}"
    game = ball({"game.yaml": config, "systems/glitch.py": glitch})
    done = finish(start("run", game, "--save", "a.json"))
    assert done.status == 1
    assert "AssertionError" in done.err
    tick, steps = saved(game, "a.json")
    assert tick == steps >= 3


def test_play_opens_a_window_from_python(ball):
    script = (
        "import sys, cellengine as c; w = c.load(sys.argv[1]).new_world(); c.Loop(w).play(4); print(w.tick)"
    )
    assert subprocess.check_output([sys.executable, "-c", script, ball()], text=True, timeout=60) == "4\n"


def test_real_keys_and_mouse_replay_headless(start, finish, wait_for, cli, monkeypatch):
    game = Path(__file__).parents[2] / "app/replay/formats/1/game"
    process = start("run", game, "--record", "a", "--save", "a.json", "--saves", ".")
    window = wait_for(lambda: xdotool("search", "--name", r"^pilot \| [0-9]+ fps"))

    def do(*arguments, until, times=1):
        xdotool(*arguments)
        wait_for(lambda: Path("a").read_text().count(until) >= times)

    do("windowfocus", "--sync", window, "key", "--delay", "0", "space", until='"fire",0')
    # On X11, glfw takes a press straight after a release for the key repeating.
    do("sleep", "0.05", "key", "space", until='"fire",0', times=2)
    do("keydown", "w", "key", "F5", until='"quick_save",0')
    # The key is still down when the focus leaves.
    root = xdotool("search", "--maxdepth", "0", "--name", "")
    do("windowfocus", root, until='"move",0.0,0.0')
    do("keyup", "w", "windowfocus", "--sync", window, "key", "space", until='"fire",0', times=3)
    do("key", "F6", until='["load"')
    do("windowsize", "--sync", window, "200", "100", "key", "space", until='"fire",0', times=4)
    do("mousemove", "--window", window, "130", "10", until='"pointer",30.0,-40.0')
    do("click", "1", "click", "4", until='"zoom",0.0')
    xdotool("key", "Escape")
    done = finish(process)
    assert (done.status, done.err) == (0, "")

    world = cellengine.load(game).load_world("a.json")
    pilot, now = world.get(world.find("pilot"), "pilot"), world.resource("input")
    assert (pilot.shots, pilot.aim_x, pilot.aim_y, pilot.zoom, pilot.x, now.move_y) == (4, 30, -40, 1, 0, 0)
    assert pilot.y < 0
    Path("quick.json").unlink()
    monkeypatch.delenv("DISPLAY")
    for jit in "01":
        monkeypatch.setenv("CELLENGINE_JIT", jit)
        done = cli("replay", game, "a")
        assert done.status == 0 and world.hash() in done.out
