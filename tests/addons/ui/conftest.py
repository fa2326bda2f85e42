import pytest

import cellengine

CELLS = {
    "cells/purse.json": {
        "$kind": "resource",
        "gold": {"type": "i32", "default": 10},
        "volume": {"type": "f32", "default": 0.5, "min": 0, "max": 1},
        "hard": False,
        "mode": {"type": "enum", "values": ["easy", "fair", "cruel"]},
        "name": "",
        "log": {"type": "list", "of": "str", "capacity": 5000},
        "counts": {"type": "json", "default": {"wood": 2}},
    },
    "cells/pack.json": {
        "hp": {"type": "i32", "default": 80},
        "slots": {"type": "str", "shape": [4], "default": ["sword", "", "hat", ""]},
        "head": "",
        "friend": {"type": "entity"},
    },
    "cells/act.json": {
        "$kind": "event",
        "what": "",
        "price": {"type": "i32"},
        "index": {"type": "i32", "default": -1},
        "dragged_index": {"type": "i32", "default": -1},
        "who": {"type": "entity"},
        "player": {"type": "u16"},
    },
    "systems/shop.py": """
        from cellengine import System


        class Shop(System):
            resources = ["purse"]

            def update(self, purse):
                for act in self.read("act"):
                    purse.gold -= act.price
    """,
}


@pytest.fixture(autouse=True)
def _uncompiled(monkeypatch):
    monkeypatch.setenv("CELLENGINE_JIT", "0")


@pytest.fixture
def ui_files():
    """A game's files, from its prefabs by name. `hud` is a listed screen, and `config` goes in game.yaml."""

    def files(config="", ui="", more=None, plugins="ui", **prefabs):
        screens = "[hud]" if "hud" in prefabs else "[]"
        text = f"name: t\nplugins: [{plugins}]\nsystems: [Shop]\nui: {{screens: {screens}, {ui}}}\n{config}"
        listed = {f"prefabs/{name}.yaml": each for name, each in prefabs.items()}
        return {**CELLS, "game.yaml": text, **listed, **(more or {})}

    return files


@pytest.fixture
def play(make_game, ui_files):
    """A new world of such a game, its interface, and the list of the events `act` that it emits."""

    def start(*arguments, **keywords):
        world, acts = make_game(ui_files(*arguments, **keywords)).new_world(), []
        world.subscribe("act", acts.extend)
        return world, cellengine.Interface(world), acts

    return start
