"""Entries of game.yaml under which a system would miss something are refused when the game loads."""

import pytest

import cellengine

SYSTEMS = """
    from cellengine import System

    class Shoot(System):
        resources = ["input"]

        def update(self, input):
            if input.fire_pressed:
                self.world.resource("game_state").next = "paused"

    class Lay(System):
        cells = ["event_timer"]

        def update(self, event_timer):
            if event_timer.fired:
                self.spawn()
"""


@pytest.fixture
def load(make_game, monkeypatch):
    monkeypatch.setenv("CELLENGINE_JIT", "0")
    start = "name: g\ninput: {actions: {fire: space}}\n"
    return lambda text: make_game({"game.yaml": start + text, "systems/all.py": SYSTEMS})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("systems: [{system: Shoot, every: 2}]", "all.py:7: fire_pressed lasts one tick"),
        ("systems: [RunTimers, {system: Lay, every: 2}]", "all.py:14: fired lasts for one run"),
        ("systems: [{system: RunTimers, every: 2}, Lay]", "see them twice"),
        (
            "systems:\n- {system: Shoot, states: [playing]}\n- {system: Lay, states: [playng]}",
            'game.yaml:5: states: .*"playng", which is much like "playing"',
        ),
    ],
)
def test_refused(load, text, message):
    with pytest.raises(cellengine.CellEngineError, match=message):
        load(text)


@pytest.mark.parametrize(
    "text",
    [
        "systems: [{system: RunTimers, every: 2}, {system: Lay, every: 2}]",
        "systems: [{system: Shoot, states: [unpaused, paused]}, {system: Lay, states: [level1, level2]}]",
        "systems: [{system: Shoot, states: [paused, play, replay]}, {system: Lay, states: [act_a, act_b]}]",
        "states: [playing, playng, paused]\nsystems: [Shoot, {system: Lay, states: [playng]}]",
    ],
)
def test_accepted(load, text):
    assert len(load(text).new_world().systems) == 3


def test_a_state_that_only_data_asks_for_is_accepted(make_game):
    files = {
        "game.yaml": "name: g\nsystems: [{system: Movement, states: [shop, shops]}]",
        "cells/button.json": {"leads_to": ""},
        "prefabs/sign.yaml": "cells: {button: {leads_to: shops}}",
    }
    assert make_game(files).new_world().resource("game_state").current == "shop"
