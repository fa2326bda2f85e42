"""The standard menus, used as a player does."""

import pytest
from PIL import Image

import cellengine


def jumps(player):
    return player.world.resource("score").jumps


def jump(player, key="space"):
    player.ui.key(key)
    player.frames(2)


def test_from_the_title_to_a_save_and_back_by_keys_alone_and_it_replays(play, tmp_path):
    player = play()
    ui, world = player.ui, player.world
    with cellengine.Recording(world, tmp_path / "a.replay"):
        ui.key("escape")
        player.frames(3)
        assert (ui.opened, ui.focused, world.tick) == (["menu_title"], "new_game", 0)
        ui.key("enter")
        jump(player)
        ui.key("escape", "down", "enter", "enter")
        assert ui.text("saves/0").startswith("Jumps: 1")
        ui.key("escape", "escape")
        jump(player)
        ui.key("pad_start", "pad_dpad_down", "pad_dpad_down", "pad_dpad_down", "pad_dpad_down", "pad_a")
        ui.press("to_title")
        assert (ui.opened, ui.focused, world.tick, jumps(player)) == (["menu_title"], "continue", 0, 0)
        ui.key("enter")
        player.frames(2)
        assert (ui.opened, jumps(player)) == ([], 1)
    again = cellengine.replay(world.game, tmp_path / "a.replay")
    assert again.differs_at is None and again.world.hash() == world.hash()
    assert Image.open(player.loop.slots.list()[0].picture).size == (384, 288)


def test_each_new_game_has_another_seed(play):
    player, luck = play(), set()
    for _ in range(3):
        player.ui.open("menu_title")
        player.ui.press("new_game")
        player.frames()
        luck.add(player.world.resource("score").luck)
    assert len(luck) == 3


def test_replacing_or_deleting_a_save_asks_first(play):
    player = play()
    ui, slots = player.ui, player.loop.slots
    slots.save("slot2", "Old")
    ui.press("new_game")
    ui.key("escape")
    for step in ("save", "saves/1", "back"):
        ui.press(step)
    assert slots.list()[0].summary == "Old"
    for step in ("saves/1", "confirm"):
        ui.press(step)
    assert slots.list()[0].summary == "Jumps: 0"
    for step in ("back", "load", "saves/1/delete", "confirm"):
        ui.press(step)
    assert slots.list() == [] and not ui.enabled("saves/1/delete")


def test_a_damaged_save_says_why_and_changes_nothing(play):
    player = play()
    player.ui.press("new_game")
    jump(player)
    player.loop.slots.save("slot1")
    path = player.loop.slots.folder / "slot1.json"
    path.write_bytes(path.read_bytes()[:90])
    before = player.world.hash()
    player.ui.key("escape")
    player.ui.press("load")
    player.ui.press("saves/0")
    assert player.ui.opened[-1] == "menu_failed" and player.ui.text("error")
    assert player.world.hash() == before


@pytest.mark.parametrize(
    ("pressed", "bound"), [("j", "j"), ("escape", "space"), ("mouse_right", "mouse_right")]
)
def test_a_key_is_bound_from_the_menu(play, pressed, bound):
    player = play()
    for step in ("options", "controls", "bindings/0/key"):
        player.ui.press(step)
    player.ui.key("pad_x", pressed)
    assert player.ui.opened[-1] == "menu_controls" and player.ui.text("bindings/0").startswith("Hop")
    player.ui.key("escape", "escape")
    player.ui.press("new_game")
    jump(player, bound)
    assert jumps(player) == 1 and player.settings.controls["jump"] == (bound, "w", "pad_a")


def test_the_options_change_the_settings_and_the_menus_own_language(play):
    player = play()
    ui, rows = player.ui, {}
    ui.press("options")
    rows = {row["name"]: f"settings/{at}" for at, row in enumerate(ui.value("settings"))}
    for name, value in {"volume.music": 0.5, "fullscreen": True, "zoom": 3.2, "language": "de"}.items():
        ui.choose(rows[name], value)
    assert (player.world.audio.volume("music"), player.window.fullscreen) == (0.25, True)
    assert (player.settings["zoom"], ui.text("back")) == (3, "Zurück")


def test_a_run_of_so_many_ticks_goes_straight_to_the_game(play):
    player = play()
    world = player.world.game.new_world()
    cellengine.Loop(world).run_in_real_time(2, player.window)
    assert world.tick == 2
