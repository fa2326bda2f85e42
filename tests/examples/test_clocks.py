"""The wall of clocks, read as a person would read it."""

import runpy

import numpy as np
import pytest

import cellengine

ARMS = {"": " ", "lr": "─", "du": "│", "dr": "┌", "dl": "┐", "ru": "└", "lu": "┘"}
WAYS = {"d": (0, 1), "l": (-1, 0), "r": (1, 0), "u": (0, -1)}


@pytest.fixture(scope="module")
def game(examples):
    return cellengine.load(examples / "clocks")


def read_wall(pixels):
    """For each clock, the character made by the bright hands that point straight along a row or a column."""

    def read(x, y):
        return ARMS[
            "".join(way for way, (dx, dy) in WAYS.items() if pixels[y + 22 * dy, x + 22 * dx].sum() > 400)
        ]

    return ["".join(read(70 + 60 * column, 70 + 60 * row) for column in range(20)) for row in range(10)]


def test_at_tick_120_the_picture_spells_the_time_and_the_digits_are_still(game, photograph):
    world = game.new_world()
    world.step(120)
    assert read_wall(photograph(world)) == [
        "                    ",
        "                    ",
        " ┌─┐ ┌──┐  ┌┐┌┐┌──┐ ",
        " └┐│ └─┐│┌┐││││└─┐│ ",
        "  ││ ┌─┘│└┘│└┘│  ││ ",
        "  ││ │┌─┘┌┐└─┐│  ││ ",
        " ┌┘└┐│└─┐└┘  ││  ││ ",
        " └──┘└──┘    └┘  └┘ ",
        "                    ",
        "                    ",
    ]
    hands = world.query("hand").hand
    assert len(hands.spin) == 400
    assert np.abs(hands.spin[hands.light > 0.5]).max() < 0.05


def test_the_hands_dance_and_then_spell_the_next_minute_across_midnight(game, photograph):
    world = game.new_world()
    time = world.resource("time")
    time.hour, time.minute = 23, 59
    world.step(600)
    assert np.median(np.abs(world.query("hand").hand.spin)) > 0.3
    world.step(360)
    assert read_wall(photograph(world))[3:5] == [" │┌┐││┌┐│┌┐│┌┐││┌┐│ ", " ││││││││└┘││││││││ "]


def test_the_ten_digits_differ_and_each_is_a_closed_outline(examples):
    font = runpy.run_path(str(examples / "clocks" / "systems" / "font.py"))
    walls = set()
    for digit in range(10):
        shapes = np.array([[font["shape_at"](x, y, 0, digit) for x in range(20)] for y in range(10)])
        walls.add(shapes.tobytes())
        ends = np.exp(1j * np.array([[font["HANDS"].get(shape, (0, 0)) for shape in row] for row in shapes]))
        ends = ends.round() / 2
        ends += (np.arange(20) + 1j * np.arange(10)[:, None])[..., None]
        _, meetings = np.unique(ends[shapes != font["BLANK"]], return_counts=True)
        assert set(meetings) == {2}, digit
    assert len(walls) == 10


def test_its_updates_are_compiled_and_a_save_resumes_exactly(game, tmp_path):
    world = game.new_world()
    world.step(340)
    world.save(tmp_path / "wall.json")
    loaded = game.load_world(tmp_path / "wall.json")
    world.step(60)
    loaded.step(60)
    assert loaded.hash() == world.hash()
    compiled = {system.name: system.handed_back for system in world.systems if system.mode == "compiled"}
    assert compiled == {"KeepTime": 0, "Choreograph": 0, "Turn": 0, "Glow": 0}
