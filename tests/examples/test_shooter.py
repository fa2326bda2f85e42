"""The shooter, played by scripts and by real keys."""

import os
import runpy
import subprocess
import sys
from pathlib import Path

import pytest

import cellengine


@pytest.fixture(scope="module")
def game(examples):
    return cellengine.load(examples / "shooter")


@pytest.fixture(scope="module")
def play(game):
    return runpy.run_path(str(game.folder / "pilot.py"))["play"]


def state(world):
    return world.resource("game_state").current


def command(game, verb, *flags):
    return [sys.executable, "-m", "cellengine", verb, str(game.folder), *map(str, flags)]


def test_check_is_clean(game):
    done = subprocess.run(command(game, "check"), capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, "") and "no problems" in done.stdout
    world = game.new_world()
    assert world.grid.solid.shape == (64, 64)
    assert (world.pool("bullet").limit, world.pool("wasp").limit) == (512, 128)


def test_a_scripted_player_goes_from_the_title_to_the_credits(game, play):
    world, states = game.new_world(), set()
    ui, mission = cellengine.Interface(world), world.resource("mission")
    ui.open("menu_title")
    ui.key("enter")
    events = {"hit": [], "spawn": [], "pickup": []}
    for name, heard in events.items():
        world.subscribe(name, heard.append)
    while play(world, 6) == "playing" and world.tick < 9000:
        states.update(world.query("enemy").enemy.state.tolist())
    assert states == {"patrol", "chase", "attack", "stunned", "dying"} and all(events.values())

    score = mission.score
    for level in 2, 3:
        assert state(world) == "level_complete" and not ui.shown("go_on") and len(world.draw())
        world.step(60)
        ui.key("enter")
        world.step()
        assert (mission.level, int(ui.text("score")), len(world.query("hive"))) == (level, score, 5)
        world.despawn(world.query("hive").ids)
        world.step()
    world.step(60)
    ui.key("down", "enter")
    assert (state(world), ui.opened) == ("won", ["menu_credits"])
    ticking = [report for report in world.systems if report.phase == "tick"]
    assert [report.name for report in ticking if report.handed_back or report.mode == "python"] == []


def test_a_player_who_never_shoots_loses(game):
    world = game.new_world()
    while world.resource("game_state").current == "playing" and world.tick < 3000:
        x, y, _ = world.world_position(world.find("player"))
        hives = world.query("hive", "transform").transform
        world.input.set("move", *world.grid.flow(hives.x, hives.y).direction(x, y))
        world.step(10)
    assert world.resource("game_state").current == "game_over" and len(world.draw())
    world.step(60)
    ui = cellengine.Interface(world)
    assert ui.shown("GAME OVER") and ui.shown("Credits")
    ui.press("Play again")
    world.step()
    assert (state(world), ui.value("hull")) == ("playing", 100)


def test_each_weapon_has_its_cooldown_and_its_price(game):
    world = game.new_world()
    player, shots = world.get(world.find("player"), "player"), []
    for _ in range(3):
        before = world.pool("bullet").spawned
        world.input.press("fire")
        world.step(40)
        world.input.release("fire")
        shots.append((world.pool("bullet").spawned - before, player.energy))
        world.input.tap("switch")
        world.step(11)
    assert shots == [(5, 60), (14, 56), (2, 46)]


def test_the_mouse_alone_flies_and_chooses_a_weapon(game):
    world = game.new_world()
    player = world.find("player")
    x, y, _ = world.world_position(player)
    cellengine.Interface(world).press("lance")
    world.input.point(x, y - 500)
    world.input.press("thrust")
    world.step(6)
    assert world.world_position(player)[:2] == pytest.approx((x, y - 23), abs=0.01)
    assert world.get(player, "gun").mode == "lance"


def test_a_save_in_mid_fight_resumes_exactly(game, play, tmp_path):
    world = game.new_world()
    play(world, 420)
    assert len(world.query("bullet")) and (world.query("enemy").enemy.state != "patrol").any()
    world.save(tmp_path / "fight.json")
    loaded, score = game.load_world(tmp_path / "fight.json"), world.resource("mission").score
    for each in world, loaded:
        play(each, 180)
    assert loaded.hash() == world.hash() and loaded.resource("mission").score > score


def test_quick_save_and_quick_load(game, play, tmp_path):
    def scene():
        bullets = world.query("bullet", "transform")
        return bullets.ids.tolist(), bullets.transform.x.tolist(), world.resource("mission").score

    world = game.new_world()
    loop = cellengine.Loop(world, saves=tmp_path)
    play(world, 420)
    world.input.tap("quick_save")
    loop.step()
    saved = scene()
    play(world, 30)
    assert scene() != saved and saved[0]
    world.input.tap("quick_load")
    loop.step()
    assert scene() == saved


def test_real_keys_replay_to_the_same_hash(game, x_server, wait_for, tmp_path, monkeypatch):
    display = {
        **os.environ,
        "DISPLAY": x_server("960x600"),
        "WAYLAND_DISPLAY": "",
        "XDG_DATA_HOME": str(tmp_path),
    }
    record, end = tmp_path / "keys.replay", tmp_path / "end.json"

    def xdotool(*words):
        return subprocess.run(["xdotool", *words], capture_output=True, text=True, env=display).stdout.strip()

    def keys(words, ticks):
        xdotool(*words.split())
        goal = record.read_text().count('["hash"') + ticks
        wait_for(lambda: record.read_text().count('["hash"') >= goal)

    flags = "--record", record, "--save", end, "--saves", tmp_path
    with subprocess.Popen(command(game, "run", *flags), env=display) as run:
        try:
            window = wait_for(lambda: xdotool("search", "--name", r"^Hivebreaker \| [0-9]+ fps"))
            keys(f"windowfocus --sync {window} key Return keydown d keydown Right", 70)
            keys("key q key F5", 50)
            keys(f"keyup Right mousemove --window {window} 900 200 mousedown 1", 40)
            keys("key F9", 20)
            keys("keyup d mouseup 1", 20)
            run.terminate()
            run.wait(60)
        finally:
            run.kill()

    played = game.load_world(end)
    assert played.pool("bullet").spawned > 10
    assert played.world_position(played.find("player"))[0] > 1200 and '["load"' in record.read_text()
    for jit, mode in ("1", "compiled"), ("0", "python"):
        monkeypatch.setenv("CELLENGINE_JIT", jit)
        result = cellengine.replay(cellengine.load(game.folder), record)
        assert (result.ending, result.world.hash()) == ("end", played.hash())
        assert {report.name: report.mode for report in result.world.systems}["Think"] == mode


@pytest.mark.parametrize(("saved", "opens_in"), [("paused", "playing"), ("menu", "game_over")])
def test_saves_of_the_first_release_open(game, saved, opens_in):
    world = game.load_world(Path(__file__).parent / "formats" / f"shooter_{saved}.json.gz")
    assert state(world) == opens_in
    world.resource("game_state").next = "game_over" if opens_in == "playing" else "playing"
    world.step(2)
    assert state(world) != opens_in and len(world.query("hive")) == 5
