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


def test_two_copies_of_the_game_keep_each_others_changes(play, file):
    first, second = play(), play()
    first.settings.update(shake=False, speed="fast")
    second.settings["zoom"] = 3
    del first.settings["speed"]
    for player in first, second:
        player.window.close()
    assert json.loads(file.read_text()) == {"shake": False, "zoom": 3}


def test_what_could_not_be_written_applies_and_is_written_later(play, file):
    player = play()
    file.mkdir(parents=True)
    player.settings["zoom"] = 3
    with pytest.warns(CellEngineWarning, match="until the game closes") as warned:
        for _ in range(3):
            player.world.player_side.frame(1)
    file.rmdir()
    player.window.close()
    assert len(warned) == 1 and json.loads(file.read_text()) == {"zoom": player.settings["zoom"]} == {
        "zoom": 3
    }


def test_a_window_that_was_opened_full_is_no_choice_of_the_players(play, file):
    file.parent.mkdir(parents=True)
    file.write_text('{"fullscreen": false}')
    player = play(fullscreen=True)
    player.frames()
    assert player.window.fullscreen and player.settings["fullscreen"]
    player.window.close()
    assert not play().window.fullscreen


def test_each_of_several_players_keeps_their_own_buttons(play):
    config = """
        name: t
        plugins: [menus]
        input:
          actions: {jump: [space, w, pad_a], climb: w}
          players: [{}, {}, {actions: {jump: pad_y}}, {actions: {jump: [enter, pad_a]}}]
    """
    player = play({"game.yaml": config})
    player.ui.press("new_game")
    for control, button in ("jump", "w"), ("jump", "pad_x"), ("4.jump", "space"):
        player.settings.rebind(control, button)
    assert {name: each for name, each in player.settings.controls.items() if each} == {
        "jump": ("pad_x", "w", "enter"),
        "climb": ("w",),
        "3.jump": ("pad_y",),
        "4.jump": ("space", "pad_a"),
    }
    player.ui.open("menu_controls")
    assert player.ui.text("bindings/2").startswith("Hop (3)")


def test_any_name_of_a_game_gives_it_a_folder_of_its_own_on_any_system(make_game, tmp_path):
    names = ["NUL", "com1", "a", "a ", "..", "a:b?", "界" * 120, "界" * 121]
    for name in names:
        game = make_game({"game.yaml": f"name: {json.dumps(name)}\nplugins: [settings]"})
        (settings := game.new_world().settings).use_file()
        settings["fullscreen"] = True
    folders = [path.parent.name for path in tmp_path.glob("user/games/*/settings.json")]
    assert len(folders) == len(names) and not {"NUL", "com1", "a ", "a:b?"} & set(folders)
