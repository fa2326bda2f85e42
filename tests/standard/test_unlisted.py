"""A name from a standard plugin that the game does not list is refused with the plugin to list."""

import pytest

import cellengine

SYSTEM = "from cellengine import System\nclass A(System):\n {}\n def start(self): {}\n"


def system(declares="pass", does="pass"):
    return {"game.yaml": "name: a\nsystems: [A]", "systems/a.py": SYSTEM.format(declares, does)}


@pytest.mark.filterwarnings("ignore::cellengine.CellEngineWarning")
@pytest.mark.parametrize(
    ("files", "plugin"),
    [
        ({"prefabs/a.yaml": "cells: {light: {}}"}, "lights"),
        ({"prefabs/a.yaml": "cells: {button: {text: Go}}"}, "ui"),
        ({"game.yaml": "name: a\nstart: menu_title"}, "menus"),
        ({"game.yaml": "name: a\naudio: {voices: 8}"}, "audio"),
        ({"game.yaml": "name: a\nsettings: {hard: true}"}, "settings"),
        ({"game.yaml": "name: a\nnet: {events: {shake: all}}"}, "effects"),
        (system(does="self.emit('play_sound', clip='a')"), "audio"),
        (system(does="self.world.spawn(screen_effect={})"), "effects"),
        (system("resources = ['screen_fade']"), "effects"),
        (system("services = ['translations']"), "tables"),
    ],
)
def test_the_error_names_the_plugin(make_game, files, plugin):
    with pytest.raises(cellengine.CellEngineError, match=rf"plugins: \[{plugin}\]") as failure:
        make_game(files).new_world()
    assert len(failure.value.problems) == 1


def test_so_does_a_call_and_a_near_name_of_the_games_own_is_still_offered(make_game):
    world = make_game({"cells/labels.json": {}}).new_world()
    with pytest.raises(cellengine.CellEngineError, match=r'\[ui\]\. Did you mean "labels"'):
        world.spawn(label={})
    with pytest.raises(KeyError, match=r"\[audio\]"):
        world.services["audio"]
    assert world.services.get("audio") is None
