"""The platformer, played by its pilot."""

import runpy

import pytest

import cellengine


@pytest.fixture(scope="module")
def game(examples):
    return cellengine.load(examples / "platformer")


def test_a_scripted_player_goes_from_the_title_to_the_credits_and_the_run_replays_exactly(game, tmp_path):
    world, play = game.new_world(), runpy.run_path(str(game.folder / "pilot.py"))["play"]
    ui = cellengine.Interface(world)
    with cellengine.Recording(world, tmp_path / "run.replay", hash_every=60, new=True):
        ui.open("menu_title")
        ui.key("enter")
        assert play(world, 9000) == "won"
        world.step(70)
        ui.key("enter")
    assert ui.opened == ["menu_credits"] and int(ui.text("coins")) == world.resource("progress").coins
    assert world.resource("progress").level == 3 and world.resource("progress").coins > 20
    again = cellengine.replay(game, tmp_path / "run.replay")
    assert again.differs_at is None and again.world.hash() == world.hash()


def test_a_fall_leads_back_to_the_last_checkpoint(game):
    world = game.new_world()
    world.step(2)
    fox, things = world.get(world.find("fox"), "transform"), world.query("touchable", "transform")
    first = min(things.ids[things.touchable.kind == "checkpoint"], key=world.world_position)
    fox.x, fox.y, _ = flag = world.world_position(first)
    world.step(2)
    fox.x -= 80
    world.step(60)
    assert fox.x == flag[0] and world.get(first, "animation").clip == "checkpoint#up"
