"""`cellengine run --headless`: what it writes, and what it says when something is wrong."""

import os
import re
import sys
from pathlib import Path

import pytest
from PIL import Image

import cellengine
from cellengine.core.version import __version__


def test_version(cli):
    done = cli("--version")
    assert (done.status, done.out) == (0, f"cellengine {__version__}\n")


@pytest.mark.parametrize("ticks", [0, 1, 25])
def test_ticks_are_exact_and_add_to_a_loaded_save(cli, ball, saved, ticks):
    game = ball()
    assert cli("run", game, "--headless", "--ticks", 10, "--save", "a.json").status == 0
    done = cli("run", game, "--headless", "--ticks", ticks, "--load", "a.json", "--save", "a.json")
    assert (done.status, done.err) == (0, "")
    assert done.out.endswith(f"1 entity at tick {10 + ticks}.\nWrote a.json\n")
    assert saved(game, "a.json") == (10 + ticks, 10 + ticks)


def test_the_screenshot_shows_the_last_tick(cli, ball, gl):
    assert cli("run", ball(), "--headless", "--ticks", 15, "--screenshot", "a.PNG").status == 0
    with Image.open("a.PNG") as picture:
        assert picture.size == (64, 48)
        assert picture.getpixel((0, 0)) == (0, 0, 128, 255)
        assert picture.getchannel("R").getbbox() == (32 + 15 - 4, 24 - 4, 32 + 15 + 4, 24 + 4)


def test_missing_folders_are_made(cli, ball, gl):
    done = cli("run", ball(), "--headless", "--ticks", 0, "--save", "a/b/c.json", "--screenshot", "d/e.png")
    assert (done.status, os.listdir("a/b"), os.listdir("d")) == (0, ["c.json"], ["e.png"])


def test_a_failed_screenshot_does_not_cost_the_save(cli, ball, saved, gl):
    game = ball({"prefabs/ball.yaml": "cells: {ball: {}, transform: {}, sprite: {texture: gone}}"})
    done = cli("run", game, "--headless", "--ticks", 3, "--save", "a.json", "--screenshot", "a.png")
    assert done.status == 1
    assert 'texture "gone"' in done.err
    assert "Traceback" not in done.err
    assert (saved(game, "a.json"), os.listdir()) == ((3, 3), ["a.json"])


def test_a_failed_save_does_not_cost_the_screenshot(cli, ball_doing, gl):
    os.mkdir("out")
    game = ball_doing("os.rmdir('out'); open('out', 'w').close()")
    done = cli("run", game, "--headless", "--ticks", 1, "--save", "out/a.json", "--screenshot", "a.png")
    assert done.status == 1
    assert "a.json" in done.err
    assert "Traceback" not in done.err
    assert re.findall("Wrote .*", done.out) == ["Wrote a.png"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (f"--save {os.devnull}/a.json", "--save cannot write here"),
        ("--save .", "it is a folder"),
        (f"--save {'a' * 300}.json", "--save cannot write here"),
        (f"--save {os.devnull}", "not an ordinary file"),
        (f"--screenshot {os.devnull}/a.png", "--screenshot cannot write here"),
        ("--screenshot a.jpg", 'End the name in ".png"'),
        ("--save a.png --screenshot ./a.png", "name the same file"),
        ("--load missing.json", "missing.json"),
        ("--renderer gll", 'Did you mean "gl"?'),
        ("--ticks -1", "--ticks"),
        ("--autosave 5", "Add --save FILE"),
        ("--autosave 0 --save a.json", "above 0"),
        ("--autosave nan --save a.json", "above 0"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_flag_is_refused_before_the_first_tick(cli, ball_doing, flags, message):
    done = cli("run", ball_doing("open('ticked', 'w').close()"), "--headless", "--ticks", 1, *flags.split())
    assert done.status in (1, 2)
    assert message in done.err
    assert "Traceback" not in done.err
    assert (done.out, os.listdir()) == ("", [])


def test_a_mistake_in_a_file_is_one_plain_line(cli, ball, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    done = cli("run", ball({"prefabs/ball.yaml": "cells:\n  transfrom: {}\n"}), "--headless")
    assert (done.status, done.out) == (1, "")
    assert re.fullmatch(r'\S*prefabs/ball.yaml:2: .*"transfrom".* Did you mean "transform"\?\n', done.err)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux names its display in the environment")
def test_with_no_display_the_message_names_the_flag(cli, ball):
    done = cli("run", ball())
    assert done.status == 1
    assert "--headless" in done.err
    assert "Traceback" not in done.err


@pytest.mark.parametrize(
    ("statement", "last_line"),
    [("1 / 0", "ZeroDivisionError"), ("raise EOFError", "EOFError"), ("ball.stesp = 1", "UnknownFieldError")],
)
def test_an_exception_in_a_system_keeps_its_traceback_and_the_old_save(cli, ball_doing, statement, last_line):
    game = ball_doing(f"if ball.steps == 3: {statement}")
    cli("run", game, "--headless", "--ticks", 2, "--save", "a.json")
    good = Path("a.json").read_bytes()
    done = cli("run", game, "--headless", "--ticks", 9, "--save", "a.json")
    assert done.status == 1
    assert "Traceback (most recent call last):" in done.err.splitlines()
    assert 'drift.py", line 8, in update' in done.err
    assert re.search(rf"{last_line}.*\n.*Drift.*tick \d", done.err)
    assert "not saved" in done.err
    assert (Path("a.json").read_bytes(), os.listdir()) == (good, ["a.json"])


def test_a_users_text_stays_text(cli, ball_doing):
    done = cli("run", ball_doing(r"raise ValueError('\x1b[2J[red]')"), "--headless")
    assert r"ValueError: \x1b[2J[red]" in done.err
    done = cli("run", ball_doing("pass"), "--headless", "--ticks", 0, "--save", "[red]a.json")
    assert "Wrote [red]a.json" in done.out


def test_a_warning_is_one_line(cli, ball):
    game = ball({"cells/transform.json": {"scaleX": 1}})
    with pytest.warns(cellengine.CellEngineWarning):
        (warning,) = cellengine.load(game).warnings
    done = cli("run", game, "--headless", "--ticks", 0)
    assert (done.status, done.err) == (0, f"warning: {warning}\n")


def test_profile_says_how_each_system_ran_and_what_stopped_compiling(cli, ball, monkeypatch):
    monkeypatch.delenv("CELLENGINE_JIT")
    talk = """
        from cellengine import System

        class Talk(System):
            cells = ["ball"]

            def update(self, ball):
                print(f"step {ball.steps}")
    """
    game = ball({"game.yaml": "{name: ball, start: ball, systems: [Drift, Talk]}", "systems/talk.py": talk})
    out = cli("run", game, "--headless", "--ticks", 4, "--profile").out
    assert re.search(r"^Drift +tick +compiled +1 +4 +\d+\.\d+ +\d+%$", out, re.MULTILINE)
    assert re.search(r"^Talk +tick +python +1 +4 ", out, re.MULTILINE)
    assert re.search(r"^Talk is not compiled: \S*systems/talk.py:7: ", out, re.MULTILINE)


def test_a_cell_whose_system_is_missing_is_named_once(cli, ball_doing):
    game = ball_doing("self.spawn(time_to_live={'ticks': 2})")
    done = cli("run", game, "--headless", "--ticks", 5)
    assert (done.status, done.err.count("does not run Expire")) == (0, 1)
