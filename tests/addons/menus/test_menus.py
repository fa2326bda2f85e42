"""The standard menus, used as a player does."""

import errno

import pytest
from PIL import Image

import cellengine

from ..audio.conftest import Heard, sine, wav
from .conftest import FILES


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


@pytest.mark.parametrize("size", [(320, 180), (480, 270), (240, 320)])
def test_the_menus_fit_a_small_view_and_a_games_own_lengths_stay(play, size):
    config = FILES["game.yaml"] + f"    view: {{size: {list(size)}, scale: fit}}\n"
    files = {"game.yaml": config, "prefabs/box.yaml": "{name: box, cells: {panel: {width: 50, height: 20}}}"}
    player = play(files, size=(size[0] * 4, size[1] * 4))
    player.loop.slots.save("slot1")
    player.ui.open("box")
    assert player.ui.box("box")[2:] == (50, 20)
    for screen, last in {"title": "quit", "pause": "leave", "options": "back", "load": "back"}.items():
        player.ui.open(f"menu_{screen}")
        left, top, width, height = player.ui.box(last)
        assert 0 < left < left + width < size[0] and 0 < top < top + height < size[1], screen
        assert size[1] / 24 < height < size[1] / 10


def test_the_title_has_music_in_place_of_the_worlds(play, tmp_path):
    def tone(hertz):
        return wav(sine(hertz, 0.1))

    config = FILES["game.yaml"].replace("random_seed: true", "music: title")
    files = {
        "game.yaml": config + "    start: band\n",
        "assets/title.wav": tone(300),
        "assets/level.wav": tone(500),
    }
    player = play(files | {"prefabs/band.yaml": "cells: {sound: {clip: level, bus: music, loop: true}}"})
    with player.world.audio.record(tmp_path / "heard.wav"):
        player.frames()
        player.world.step(30)  # A recording has only the time of ticks.
        player.ui.press("new_game")
        player.frames(90)
    heard = Heard.read(tmp_path / "heard.wav")
    levels = [heard.level(hertz, start, start + 0.3) for start in (0.1, 1.6) for hertz in (300, 500)]
    assert levels == pytest.approx([0.25, 0, 0, 0.25], abs=0.01)
    with pytest.raises(cellengine.CellEngineError, match='needs the plugin "audio"'):
        play({"game.yaml": config.replace(", audio]", "]")})


def test_a_hud_can_name_the_key_that_is_bound(play):
    player = play({"prefabs/hint.yaml": "{name: hint, cells: {label: {text: '{menu.key.jump}'}}}"})
    for step in ("options", "controls", "bindings/0/key"):
        player.ui.press(step)
    player.ui.key("left_shift")
    player.ui.open("hint")
    assert player.ui.text("hint") == "Left shift"


def test_the_title_hides_the_hud_and_a_menu_hides_the_one_below(play):
    def drawn(*screens):
        for screen in screens:
            player.ui.open(screen)
        count = sum(len(overlay.run.sprites) for overlay in player.world.draw().overlays)
        for screen in screens:
            player.ui.close(screen)
        return count

    player = play({"prefabs/hud.yaml": "cells: {label: {text: Lives}}"})
    player.ui.press("new_game")
    assert drawn("hud", "menu_title") == drawn("menu_title")
    assert drawn("hud", "menu_pause", "menu_leave") == drawn("hud", "menu_leave") > drawn("menu_leave")


def test_a_gamepad_alone_backs_out_of_a_key_and_binds_its_own_button(play):
    ui = (player := play()).ui
    ui.key("pad_dpad_down", "pad_a")
    ui.press("controls")
    for column in "key", "pad":
        ui.press(f"bindings/0/{column}")
        ui.key("pad_b")
        assert ui.opened[-1] == "menu_controls"
    assert player.settings.controls["jump"] == ("pad_b", "space", "w")


def test_an_edit_leaves_an_open_menu_working(play):
    player = play()
    reloader, config = cellengine.Reloader(player.loop), player.world.game.folder / "game.yaml"
    for step in ("options", "controls", "bindings/1/key"):
        player.ui.press(step)
    asked = player.ui.text("menu_waiting")
    config.write_text(config.read_text().replace("fire: x", "duck: c"))
    reloader.reload()
    player.frames()
    assert player.ui.text("menu_waiting") == asked and "Fire" in asked
    player.ui.key("j")
    assert player.ui.text("bindings/1").startswith("Duck") and player.settings.controls["duck"] == ("c",)


def test_new_game_starts_over_after_a_start_that_failed_and_after_a_save_of_tick_0(play):
    source = """
        import os
        from cellengine import System
        class Count(System):
            def start(self):
                self.world.resource("score").jumps = 6 // (not os.path.exists(__file__ + ".fail"))
            def update(self): pass
    """
    config = "name: t\nplugins: [menus]\nsystems: [Count]"
    player = play({"game.yaml": config, "systems/count.py": source})
    player.world.resource("score").jumps = 7
    player.loop.slots.save("slot1")
    player.loop.slots.load("slot1")
    (mark := player.world.game.folder / "systems/count.py.fail").touch()
    with pytest.raises(ZeroDivisionError):
        player.ui.press("new_game")
    mark.unlink()
    player.ui.press("new_game")
    player.frames(2)
    assert jumps(player) == 6 and player.world.tick and not player.ui.opened


def test_a_loop_that_is_made_after_the_first_frame_gets_the_title_and_the_saves(play):
    player = play()
    world = player.world.game.new_world()
    player.window.render(world.draw())
    loop, ui = cellengine.Loop(world, saves=player.loop.saves), cellengine.Interface(world)
    player.window.poll()
    assert loop.advance(0.1) == 0 and ui.opened == ["menu_title"]
    ui.key("enter", "escape")
    ui.press("save")
    ui.press("saves/0")
    assert len(loop.slots.list()) == 1


def test_a_full_disk_is_told_and_the_slot_stays_whole(play, monkeypatch):
    def fail(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    ui = (player := play()).ui
    player.loop.slots.save("slot1", "Old")
    before = {path: path.read_bytes() for path in player.loop.saves.rglob("*.*")}
    ui.key("enter", "escape")
    monkeypatch.setattr("cellengine.core.parsing.filesystem.sync", fail)
    for step in ("save", "saves/0", "confirm"):
        ui.press(step)
    assert ui.opened[-1] == "menu_failed" and "No space" in ui.text("error")
    assert {path: path.read_bytes() for path in player.loop.saves.rglob("*.*")} == before


def test_a_clients_menu_stops_nothing_and_its_keys_can_be_changed(play):
    config = """
        name: t
        plugins: [menus]
        systems: [Count]
        input: {actions: {jump: space}}
        net: {replicate: {score: [jumps]}}
    """
    player = play({"game.yaml": config})
    with cellengine.net.Server(player.world.game.new_world()) as server:
        client = server.connect_local()
        player.window.render(client.world.draw())
        ui = cellengine.Interface(client.world)

        def press(key):
            ui.key(key)
            for _ in range(30):
                server.step(), client.step()
            return client.world.resource("score").jumps

        assert (press("x"), ui.opened, press("escape")) == (0, [], 0)
        assert ui.opened == ["menu_pause"] and not ui.shown("save") and client.world.tick > 60
        for step in ("options", "controls", "bindings/0/key"):
            ui.press(step)
        ui.key("j", "escape", "escape", "escape")
        assert (press("space"), press("j")) == (0, 1)
