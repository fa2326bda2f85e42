"""The roguelike, played through its menus with keys, clicks and a gamepad."""

import runpy

import pytest

import cellengine


@pytest.fixture(scope="module")
def game(examples):
    return cellengine.load(examples / "roguelike")


@pytest.fixture(scope="module")
def play(game):
    return runpy.run_path(str(game.folder / "pilot.py"))["play"]


@pytest.fixture
def started(game):
    """A world just after the name has been given, and its interface."""
    world = game.new_world(seed=1)
    ui = cellengine.Interface(world)
    ui.press("begin")
    world.step()
    return world, ui


def test_check_is_clean(game, cli):
    done = cli("check", game.folder)
    assert not done.status and "no problems" in done.out and not done.err


def test_a_pilot_plays_from_the_title_to_the_credits(game, play, tmp_path, monkeypatch):
    monkeypatch.setattr("secrets.randbits", lambda bits: 0)
    world = game.new_world()
    loop, ui, quest = (
        cellengine.Loop(world, saves=tmp_path),
        cellengine.Interface(world),
        world.resource("quest"),
    )
    ui.open("menu_title")
    ui.press("New game")
    with cellengine.Recording(world, tmp_path / "start.replay", hash_every=50):
        ui.type("name", "[icon=x]Zoë", enter=True)
        world.step()
        play(world, 20, "mouse")
    assert quest.turns == 20 and world.resource("pack").worn[0] == "dagger"
    replayed = cellengine.replay(game, tmp_path / "start.replay")
    assert replayed.differs_at is None and replayed.world.hash() == world.hash()

    ui.press("open_menu")
    ui.press("Save")
    ui.press("saves/0")
    assert ui.text("saves/0").startswith("[icon=x]Zoë, level 1 · The Cellars") and loop.advance(1) == 0
    ui.key("escape", "escape")
    play(world, 10, "gamepad")
    assert quest.turns == 30
    ui.key("pad_start", "down", "down", "enter", "enter")
    assert world.resource("quest").turns == 20 and ui.opened == []

    world.resource("quest").level = 20  # So that luck does not decide it.
    assert play(world) == "won" and world.resource("quest").floor == "forge"
    ui.press("Credits")
    assert "Thank you for playing!" in ui.text("lines")


def test_the_log_follows_the_language(started):
    world, ui = started
    world.get(world.find("hero"), "fighter").hp = 29
    ui.press("drink")
    world.step()
    assert ui.text("log").endswith("1 wound closes.")
    world.translations.language = "de"
    try:
        assert "Viel Glück, Wren." in ui.text("log") and ui.text("log").endswith("1 Wunde heilt.")
    finally:
        world.translations.language = "en"


def test_an_item_goes_only_where_it_belongs(started):
    world, ui = started
    pack = world.resource("pack")
    ui.key("i")
    assert ui.tooltip("bag/1").startswith("Healing potion") and ui.tooltip("bag/2") == ""
    for source, target in ("bag/0", "worn/1"), ("bag/0", "worn/0"), ("worn/0", "bag/1"), ("bag/1", "bin"):
        ui.drag(source, target)
        world.step(2)
    assert pack.worn == ["dagger", "", ""] and not any(pack.bag) and not pack.bin
    assert world.get(world.find("hero"), "fighter").attack == 3


def test_a_scroll_burns_the_monsters_in_sight_and_no_others(started):
    world, ui = started
    hero, monsters = world.get(world.find("hero"), "place"), world.query("monster", "place", "sprite")
    monsters.place.x[0], monsters.place.y[0] = hero.x + 1, hero.y
    world.resource("pack").bag[5] = "scroll"
    world.step()
    unseen = monsters.ids[~monsters.sprite.visible].tolist()
    ui.key("i")
    ui.press("bag/5")
    world.step()
    assert unseen and monsters.ids.tolist() == unseen and world.resource("quest").kills == 7 - len(unseen)


def test_a_click_walks_all_the_way_and_lights_the_floor(started, photograph):
    world, ui = started
    world.despawn(world.query("monster").ids)
    place = world.get(world.find("hero"), "place")
    x, y, _ = world.grid.reachable(place.x, place.y, 4, diagonal=False)
    goal = [each for each in zip(x, y, strict=True) if world.grid.explored_at(*each)][-1]
    ui.click(*world.to_screen(*goal))
    world.step(30)
    assert (place.x, place.y) == world.world_position(world.find("hero"))[:2] == goal
    assert world.resource("quest").turns == 4
    assert photograph(world)[120:150, 220:260].mean() > 60


def test_all_of_every_floor_can_be_reached(game):
    for seed in range(4):
        floor = game.new_world(seed, resources={"quest": {"floor": ("crypt", "forge")[seed % 2]}})
        hero, (x, y) = floor.get(floor.find("hero"), "place"), floor.grid.find(".:',x>")
        assert floor.grid.flow(hero.x, hero.y, diagonal=False).distance(x, y).max() < 200
        assert len(floor.grid.find(">")[0]) + (floor.query("monster").monster.kind == "king").sum() == 1
