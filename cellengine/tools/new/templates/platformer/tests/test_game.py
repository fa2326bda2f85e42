"""Run these with pytest. They need no window."""

from pathlib import Path

import cellengine

GAME = cellengine.load(Path(__file__).parent.parent)


def test_the_fox_jumps_and_lands_where_it_stood() -> None:
    world = GAME.new_world()
    world.step(30)
    (fox,) = world.query("hero")
    ground = world.get(fox, "transform").y
    world.input.press("jump")
    world.step(20)
    assert world.get(fox, "transform").y < ground - 48
    world.step(40)
    assert world.get(fox, "character_mover").on_floor
    assert abs(world.get(fox, "transform").y - ground) < 0.1


def test_the_fox_runs_up_the_hill_and_gathers_its_coins() -> None:
    world = GAME.new_world()
    world.input.set("run", 1)
    world.step(100)
    assert world.resource("progress").coins == 4
