"""Two ways to run the command: in this process, which is quick, and in a real one."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

import cellengine

PATIENCE = 60
BALL = {
    "game.yaml": """
        name: ball
        start: ball
        systems: [Drift]
        view: {size: [64, 48], background: "#000080"}
    """,
    "cells/ball.json": {"steps": {"type": "i64"}, "luck": 0},
    "prefabs/ball.yaml": """
        cells:
          ball: {}
          transform: {}
          sprite: {width: 8, height: 8, color: "#ff0000"}
    """,
    "systems/drift.py": """
        from cellengine import System

        class Drift(System):
            cells = ["transform", "ball"]

            def update(self, transform, ball):
                transform.x = min(transform.x + 1, 20)
                ball.steps += 1
                ball.luck += self.random()
    """,
}


@pytest.fixture(autouse=True)
def _scratch(tmp_path, monkeypatch):
    """Work in an empty folder with no display, and as Python, which starts a second sooner."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    for name in ("DISPLAY", "WAYLAND_DISPLAY"):
        monkeypatch.delenv(name, raising=False)


@pytest.fixture
def ball(write_game):
    """Write a game whose red ball drifts right, with `files` added or replaced."""
    return lambda files=None: write_game({**BALL, **(files or {})})


@pytest.fixture
def ball_doing(ball):
    """The ball game, with a system that runs `statement` in each tick before it counts the tick."""

    def write(statement):
        source = f"""
            import os, signal, threading, time
            from cellengine import System

            class Drift(System):
                cells = ["ball"]

                def update(self, ball):
                    {statement}
                    ball.steps += 1
        """
        return ball({"systems/drift.py": source})

    return write


@pytest.fixture
def saved():
    """The tick of a save of the ball game, and how many ticks its system completed."""

    def read(game, path):
        world = cellengine.load(game).load_world(path)
        return world.tick, int(world.query("ball").ball.steps[0])

    return read


@pytest.fixture
def start():
    """Start `python -m cellengine`. Whatever is still running at the end of the test is killed."""
    processes = []

    def popen(*arguments, **options):
        options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True, **options}
        processes.append(
            subprocess.Popen([sys.executable, "-m", "cellengine", *map(str, arguments)], **options)
        )
        return processes[-1]

    yield popen
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def finish():
    def wait(process):
        out, err = process.communicate(timeout=PATIENCE)
        return SimpleNamespace(status=process.returncode, out=out, err=err)

    return wait
