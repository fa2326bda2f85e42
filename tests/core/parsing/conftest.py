"""A small game with a field of every type, to write files against."""

import pytest

UNIT = {
    "speed": 0,
    "label": "",
    "angry": False,
    "hp": {"type": "i32"},
    "level": {"type": "u8"},
    "big": {"type": "u64"},
    "exact": {"type": "f64"},
    "mood": {"type": "enum", "values": ["calm", "no", "on", "010", "1.10", "1:30", "2024-01-01", "null"]},
    "tint": {"type": "color"},
    "palette": {"type": "color", "shape": [2]},
    "bag": {"type": "json"},
    "target": {"type": "entity"},
}


@pytest.fixture(scope="session")
def read(write_game, try_load):
    """Load these files beside cells/unit.json, and return the game and the problems."""

    return lambda files: try_load(write_game({"cells/unit.json": UNIT, **files}))


@pytest.fixture(scope="session")
def nodes_of(read):
    """The nodes of a prefab file that has no problem."""

    def nodes_of(content):
        game, problems = read({"prefabs/a.yaml": content})
        assert problems == []
        return game.prefabs["a"].nodes

    return nodes_of


@pytest.fixture(scope="session")
def problem_in(read):
    """The one problem that a file has."""

    def problem_in(name, content):
        (problem,) = read({name: content})[1]
        assert problem.file.endswith(name)
        assert problem.fix
        return problem

    return problem_in
