"""A game with one control of each kind."""

import pytest

CONTROLS = {
    "pointer": True,
    "actions": {"fire": ["space", "enter", "mouse_left", "pad_a", "pad_right_trigger"], "menu": "f6"},
    "axes": {
        "move": {"left": "a", "right": "d", "up": "w", "down": "s", "stick": "left"},
        "zoom": {"minus": ["q", "pad_left_trigger"], "plus": ["e", "wheel_up"]},
    },
}


@pytest.fixture(autouse=True)
def _as_python(monkeypatch):
    monkeypatch.setenv("CELLENGINE_JIT", "0")


@pytest.fixture
def game_with(make_game):
    """`controls` is merged over the usual `input`, and keywords are further keys of game.yaml."""

    def make(controls=None, files=None, **keys):
        config = {"name": "test", "input": CONTROLS | (controls or {}), **keys}
        return make_game({"game.yaml": config, **(files or {})})

    return make
