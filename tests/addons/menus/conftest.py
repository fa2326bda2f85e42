"""A game with the standard menus, in a window that is made up."""

from types import SimpleNamespace

import numpy as np
import pytest

import cellengine
from cellengine.draw import FrameStats, Window
from cellengine.draw.renderer import Renderer

FILES = {
    "game.yaml": """
        name: my/game
        plugins: [menus, audio]
        systems: [Count]
        input:
          actions: {jump: [space, w, pad_a], fire: x}
          axes: {walk: {minus: a, plus: d}}
        settings: {shake: true, zoom: {default: 2, min: 1, max: 4, step: 1}, speed: [normal, fast]}
        menus: {summary: "Jumps: {score.jumps}", credits: [Made by us], random_seed: true}
    """,
    "cells/score.json": '{"$kind": "resource", "jumps": {"type": "i32"}, "luck": 0}',
    "tables/translations.csv": "key,en,de\ncontrols.jump,Hop,Hüpfen\n",
    "systems/count.py": """
        from cellengine import System

        class Count(System):
            resources = ["score", "input"]

            def update(self, score, input):
                score.jumps += input.jump_pressed
                score.luck = self.random()
    """,
}


class Pane(Window):
    size, should_close = (800, 600), False
    present = set_title = lambda *_: None
    poll = staticmethod(list)


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    monkeypatch.setattr("platformdirs.user_data_path", lambda *_, **__: tmp_path / "user")


@pytest.fixture
def play(make_game, tmp_path):
    """Starts the game anew, as a player would."""

    def start(files=None, size=(800, 600), fullscreen=False):
        game = make_game(FILES | (files or {}))
        world = game.new_world()
        loop = cellengine.Loop(world, saves=tmp_path / "saves")
        backend = SimpleNamespace(window=Pane(), draw=lambda frame: FrameStats(), close=lambda: None)
        backend.window.size, backend.window.fullscreen = size, fullscreen
        backend.switch_assets = lambda *_: None
        backend.pixels = lambda: np.full((600, 800, 4), 255, np.uint8)
        window = Renderer("made up", backend, game.view, game.assets)
        window.render(world.draw())

        def frames(count=1):
            for _ in range(count):
                window.poll()
                loop.advance(1 / 60)
                window.render(world.draw())

        ui = cellengine.Interface(world)
        return SimpleNamespace(
            world=world, loop=loop, window=window, ui=ui, frames=frames, settings=world.settings
        )

    return start
