"""Run these with pytest. They need no window."""

from pathlib import Path

import cellengine

GAME = cellengine.load(Path(__file__).parent.parent)


def test_the_hero_goes_where_the_player_steers() -> None:
    world = GAME.only("Steer").new_world()
    hero = world.spawn("hero", hero={"speed": 3})
    world.input.set("move", 1, 0)
    world.step()
    assert world.get(hero, "velocity").x == 3


def test_a_hero_who_stands_still_is_caught() -> None:
    world = GAME.new_world()
    world.step(20 * 60)
    assert world.resource("game_state").current == "over"
