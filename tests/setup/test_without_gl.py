"""Linux arm64 gets no moderngl. A server runs without it, and asking for GL says what to do."""

import subprocess
import sys

import pytest

import cellengine
from cellengine.net import connect

SCRIPT = """
import runpy, sys
sys.modules.update(moderngl=None, glfw=None)
runpy.run_module("cellengine", run_name="__main__")
"""
COMMAND = [sys.executable, "-c", SCRIPT]


@pytest.fixture
def inn(write_game, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = "name: inn\nnet: {replicate: {transform: [x]}, avatar: guest}\n"
    return write_game({"game.yaml": config, "prefabs/guest.yaml": "cells: {transform: {x: 7}, sprite: {}}"})


def test_a_server_takes_a_player(inn, wait_for):
    with subprocess.Popen(
        [*COMMAND, "serve", inn, "--port", "0"], stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            with connect(cellengine.load(inn), server.stdout.readline().split()[-1], "ada") as client:
                wait_for(lambda: client.poll() and client.avatar)
                assert client.world.get(client.avatar, "transform").x == 7
        finally:
            server.kill()


@pytest.mark.parametrize("flags", [[], ["--headless", "--screenshot", "a.png"]])
def test_asking_for_gl_names_what_is_missing(inn, flags):
    done = subprocess.run([*COMMAND, "run", inn, "--ticks", "1", *flags], capture_output=True, text=True)
    assert done.returncode == 1
    assert done.stderr.startswith('renderer "gl" needs moderngl, which is not installed. Run `pip install')
