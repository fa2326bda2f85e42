import pytest

from cellengine import Color
from cellengine.core.config import GameConfig
from cellengine.draw import View
from cellengine.standard.plugins import load_data


@pytest.fixture
def read(write_game):
    def read(text):
        problems = []
        return load_data(
            write_game({"game.yaml": text, "prefabs/a/level1.yaml": ""}), problems
        ).config, problems

    return read


@pytest.mark.parametrize("rest", ["", "start:\nsystems:\ndraw:\nview:\ndropped:", "start: #level1"])
def test_only_the_name_is_required(read, rest):
    config, problems = read(f"name: a\n{rest}")
    assert (config, problems) == (GameConfig("a"), [])
    assert (config.version, config.tick_rate, config.seed, config.draw[0].system) == (1, 60, 0, "Render")


def test_every_key(read):
    config, problems = read("""
        name: 1.10
        version: 010
        tick_rate: 1e2
        seed: 18446744073709551615
        start: a/level1
        systems:
          - Movement
          - {system: Think, every: 4, with: {range: 200}}
        draw: []
        view: {projection: isometric, size: [320, 2e2], tile: [64, 37.5], z_scale: 8, background: "#101018"}
        dropped: [old, unit.hp, unit.state.1.5]
    """)
    assert problems == []
    assert (config.name, config.version, repr(config.tick_rate), config.seed) == (
        "1.10",
        10,
        "100",
        2**64 - 1,
    )
    assert (config.start, config.draw, config.dropped) == ("level1", (), ("old", "unit.hp", "unit.state.1.5"))
    assert [(entry.system, entry.every, entry.line) for entry in config.systems] == [
        ("Movement", 1, 7),
        ("Think", 4, 8),
    ]


def test_every_key_of_the_view(make_game):
    view = "{projection: isometric, size: [320, 200], tile: [64, 37.5], z_scale: 8, background: '#101018'}"
    game = make_game({"game.yaml": f"name: a\nview: {view}"})
    assert game.view == View("isometric", (320, 200), (64, 37.5), 8, Color(16, 16, 24))


@pytest.mark.parametrize(
    ("text", "field", "words"),
    [
        ("tickrate: 30", None, 'Did you mean "tick_rate"?'),
        ("tick_rate: 0", "tick_rate", "greater than"),
        ("tick_rate: .nan", "tick_rate", "does not fit"),
        ("tick_rate: 59,94", "tick_rate", "decimal comma"),
        ("tick_rate: true", "tick_rate", "not a number"),
        ("version: 1.10", "version", "not a whole number"),
        ("seed: -1", "seed", "greater than or equal to 0"),
        ("seed: 18446744073709551616", "seed", "less than"),
        ("start: level", "start", 'Did you mean "level1"?'),
        ("dropped: {unit: hp}", "dropped", "valid list"),
        ("systems: Movement", "systems", "expected a list"),
        ("systems: [[Movement]]", "systems", "found a list"),
        ("systems: [{Think: {every: 2}}]", "systems", "{system: Think"),
        ("systems: [{every: 2}]", "systems", "names no system"),
        ("systems: [{sytem: Think}]", "systems", 'Did you mean "system"?'),
        ("systems: [{system: Think, every: 0}]", "systems.every", "greater than or equal to 1"),
        ("systems: [{system: Think, states: []}]", "systems.states", "would run in no state"),
        ("systems: [{system: Think, with: 3}]", "systems.with", "expected a mapping"),
        ("draw: [{system: Render, every: 2}]", "draw", "each frame"),
        ("view: isometric", "view", "{projection: isometric}"),
        ("view: {projection: top-down}", "view.projection", 'Did you mean "top_down"?'),
        ("view: {size: [800]}", "view.size", "too short"),
        ("view: {size: 800x600}", "view.size", "valid list"),
        ("view: {size: [800, 100000]}", "view.size", "16384"),
        ("view: {tile: [0, 32]}", "view.tile", "greater than 0"),
        ("view:\n  background: #101018", "view.background", "as a comment"),
    ],
)
def test_one_mistake_is_one_problem(read, text, field, words):
    config, (problem,) = read(f"name: a\n{text}")
    assert words in str(problem)
    assert (problem.line, problem.field, config.name) == (2 + text.count("\n"), field, "a")


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "no name"),
        ("seed: 1", "no name"),
        ("nmae: a", '"name"?'),
        ("name: ''", "at least 1"),
        ("a", "mapping"),
    ],
)
def test_a_missing_name(read, text, words):
    _, (problem,) = read(text)
    assert words in str(problem)


def test_one_name_needs_no_brackets(read):
    config, problems = read("name: a\nwas: b\ndropped: c.u")
    assert (config.was, config.dropped, problems) == (("b",), ("c.u",), [])


@pytest.mark.parametrize("entry", ["health/hp", "c.h p", "c.", ".hp", "c.*", "c.e.", "c.u, c.v"])
def test_a_malformed_dropped_entry(read, entry):
    (problem,) = read(f"name: a\ndropped:\n  - c.ok\n  - {entry}")[1]
    assert (problem.line, problem.field) == (4, "dropped")
    assert "is not cell, cell.field or" in problem.cause


def test_a_dropped_entry_with_a_space_for_its_dot(write_game):
    (warning,) = load_data(write_game({"game.yaml": "name: a\ndropped: [sprite hp, old cell]"}), []).warnings
    assert warning.fix == "For a field, write sprite.hp."


def test_a_key_that_holds_anchors(read):
    config, problems = read("name: a\ndefaults: {rate: &r 30}\ntick_rate: *r")
    assert (config.tick_rate, problems) == (30, [])


def test_a_colour_in_place_of_the_view(read):
    (problem,) = read("name: a\nview: #101018")[1]
    assert "#101018 as a comment" in problem.cause
