"""The player's settings, and their file."""

import json

import pytest

from cellengine import CellEngineError, CellEngineWarning


@pytest.fixture
def file(tmp_path):
    return tmp_path / "user/games/my%2fgame/settings.json"


def test_they_outlast_the_run_and_no_save_has_them(play, file):
    first = play()
    first.loop.slots.save("one")
    before = first.world.hash()
    first.settings.update({"volume.master": 0.5, "speed": "fast", "language": "de"})
    first.settings.rebind("jump", "x")
    first.window.fullscreen = True
    first.frames()
    first.loop.slots.load("one")
    assert first.world.hash() == before and first.world.audio.volume("master") == 0.25
    first.window.close()
    assert json.loads(file.read_text())["controls"] == {"jump": ["x", "w", "pad_a"], "fire": ["space"]}
    later = play()
    assert (later.world.audio.volume("master"), later.world.translations.language) == (0.25, "de")
    assert (later.window.fullscreen, later.settings["speed"]) == (True, "fast")
    assert later.settings.controls["fire"] == ("space",)
    later.settings.reset_controls()
    del later.settings["speed"]
    assert (later.settings.controls["fire"], later.settings["speed"]) == (("x",), "normal")


def test_a_world_without_a_window_neither_reads_nor_writes_them(play, file):
    player = play()
    player.settings["shake"] = False
    player.window.close()
    settings = player.world.game.new_world().settings
    assert settings["shake"] is True
    settings["zoom"] = 4
    assert json.loads(file.read_text()) == {"shake": False}


@pytest.mark.parametrize("text", ['{"zoom": ', "[]", "\0\0\0"])
def test_a_damaged_file_is_kept_and_the_game_goes_on(play, file, text):
    file.parent.mkdir(parents=True)
    file.write_text(text)
    with pytest.warns(CellEngineWarning, match="defaults are used"):
        player = play()
    player.settings["zoom"] = 3
    player.window.close()
    assert (json.loads(file.read_text()), file.with_name("settings.json.1.bak").read_text()) == (
        {"zoom": 3},
        text,
    )


def test_a_value_that_does_not_fit_is_passed_over_and_an_unknown_one_stays(play, file):
    file.parent.mkdir(parents=True)
    stored = {
        "zoom": 9,
        "speed": "fast",
        "later": 1,
        "controls": {"jump": ["nope"], "gone": ["a"], "fire": ["f"]},
    }
    file.write_text(json.dumps(stored), "utf-8-sig")
    with pytest.warns(CellEngineWarning, match=r"zoom is 9.*from 1 to 4"):
        player = play()
    assert (player.settings["zoom"], player.settings["speed"]) == (2, "fast")
    assert [player.settings.controls[name][0] for name in ("jump", "fire")] == ["space", "f"]
    player.settings["shake"] = False
    player.window.close()
    assert json.loads(file.read_text()) == stored | {"shake": False}


def test_mistakes(play):
    settings = play().settings
    for name, value, message in (
        ("shak", True, 'mean "shake"'),
        ("zoom", 0, "from 1 to 4"),
        ("speed", 1, "one of"),
    ):
        with pytest.raises(CellEngineError, match=message):
            settings[name] = value
    with pytest.raises(CellEngineError, match=r'mean "walk\.plus"'):
        settings.rebind("walk.plu", "a")


def test_a_tick_system_cannot_read_them(play):
    reading = (
        "from cellengine import System\nclass Count(System):\n def update(self): self.world.settings['shake']"
    )
    with pytest.raises(CellEngineError, match="no replay has them"):
        play({"systems/count.py": reading}).world.step()
