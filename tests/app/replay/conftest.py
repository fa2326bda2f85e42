"""The game that the committed replay is of."""

from pathlib import Path

import pytest

import cellengine


@pytest.fixture(scope="session")
def pilot():
    return cellengine.load(Path(__file__).parent / "formats/1/game")


@pytest.fixture
def fly():
    """Play 14 ticks with every kind of command, and a quick load."""

    def play(world, saves):
        loop = cellengine.Loop(world, saves=saves)
        world.input.set("move", 0.6, -0.8)
        world.input.point(3.5, -2)
        world.input.tap("fire")
        world.input.tap("fire")
        loop.run(3)
        world.input.tap("quick_save")
        world.input.set("zoom", -1, tick=world.tick + 2)
        loop.run(5)
        world.input.press("fire")
        world.input.tap("quick_load")
        loop.run(6)

    return play
