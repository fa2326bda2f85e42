"""The JSON Schemas accept the files that the engine does, and mark the usual mistakes."""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from cellengine.tools.new.new_game import TEMPLATES, new_game
from cellengine.tools.types.generated import generate

ROOT = Path(__file__).parents[3]
EXAMPLES = sorted(path.parent for path in (ROOT / "examples").rglob("game.yaml"))
GAME = {
    "cells/orc.json": {
        "hp": {"type": "u8", "max": 100},
        "mood": {"type": "enum", "values": ["calm", "1"]},
        "grid": {"type": "u8", "shape": [2, 2]},
    },
    "cells/score.json": {"$kind": "resource"},
    "cells/roar.json": {"$kind": "event", "at": {"type": "entity"}},
    "prefabs/foes/orc.yaml": "cells: {orc: {}}",
    "systems/think.py": """
        import dataclasses, enum
        from cellengine import Color, System

        class Pace(enum.Enum):
            SLOW = "slow"

        @dataclasses.dataclass
        class Plan:
            pace: Pace
            at: tuple[int, int] = (0, 0)

        class Think(System):
            reach: float = 1
            tint: Color = None
            plan: Plan = None

            def update(self): ...
    """,
}


def validators(folder):
    problems = []
    list(generate(folder, problems))
    assert problems == []
    schemas = {path.stem: json.loads(path.read_text()) for path in (folder / ".schemas").iterdir()}
    return {name: jsonschema.Draft7Validator(schema) for name, schema in schemas.items()}


@pytest.fixture(scope="module")
def schemas(write_game):
    return validators(write_game(GAME))


def test_each_is_a_schema(schemas):
    assert schemas.keys() == {"cell", "prefab", "game"}
    for validator in schemas.values():
        jsonschema.Draft7Validator.check_schema(validator.schema)


@pytest.mark.parametrize("game", [*EXAMPLES, *map(Path, TEMPLATES)], ids=lambda path: path.name)
def test_the_examples_and_the_templates_fit(game, tmp_path):
    folder = tmp_path / "null"  # Unquoted, YAML would read this name as nothing.
    if game in EXAMPLES:
        shutil.copytree(game, folder)
        shutil.copytree(ROOT / "examples/plugins/weather", tmp_path / "weather")
    else:
        new_game(folder, game.name)
    found = validators(folder)
    for kind, pattern in (
        ("game", "game.yaml"),
        ("prefab", "prefabs/**/*.yaml"),
        ("cell", "cells/**/*.json"),
    ):
        for path in folder.glob(pattern):
            errors = found[kind].iter_errors(yaml.safe_load(path.read_text("utf-8")))
            assert [error.message[:200] for error in errors] == [], path.name


def test_the_standard_cells_fit(schemas):
    for path in (ROOT / "cells").glob("*.json"):
        schemas["cell"].validate(json.loads(path.read_text("utf-8")))


@pytest.mark.parametrize(
    ("kind", "right", "wrong"),
    [
        ("cell", "{hp: {type: u8}}", "{hp: {type: int}}"),
        ("cell", "{hp: {type: u8, default: 1}}", "{hp: {type: u8, defualt: 1}}"),
        ("cell", "{$kind: event}", "{$kind: events}"),
        ("cell", "{$doc: a}", "{$dco: a}"),
        ("cell", "{max_hp: 1}", "{max hp: 1}"),
        ("cell", "{a: {type: u8, shape: 2}}", "{a: {type: u8, shape: [0]}}"),
        ("cell", "{a: {type: enum, values: [a]}}", "{a: {type: u8, values: [a]}}"),
        ("prefab", "cells: {orc: }", "cells: {ork: }"),
        ("prefab", "cells: {}", "cells: {score: {}}"),
        ("prefab", "cells: {orc: {hp: 100}}", "cells: {orc: {hp: 101}}"),
        ("prefab", "cells: {orc: {mood: 1}}", "cells: {orc: {mood: clam}}"),
        ("prefab", "cells: {orc: {grid: [[1, 2], [3, 4]]}}", "cells: {orc: {grid: [[1, 2]]}}"),
        ("prefab", "cells: {sprite: {color: '#fff'}}", "cells: {sprite: {color: '#fffff'}}"),
        ("prefab", "children: [{prefab: foes/orc}, {prefab: orc}]", "children: [{prefab: troll}]"),
        ("prefab", "children: [{count: 2}]", "count: 2"),
        ("prefab", "overrides: {a/b: {orc: {hp: 1}}}", "overrides: {a/b: {orc: {hpp: 1}}}"),
        ("prefab", "x-mine: 1", "cell: {}"),
        ("game", "name: a", "tick_rate: 30"),
        ("game", "{name: a, systems: [Think, Movement]}", "{name: a, systems: [Thunk]}"),
        ("game", "{name: a, start: orc}", "{name: a, start: troll}"),
        ("game", "{name: a, view: {size: [8, 6]}}", "{name: a, view: {size: [8, 0]}}"),
        ("game", "{name: a, input: {actions: {go: [1, w]}}}", "{name: a, input: {actions: {go: spcae}}}"),
    ],
)
def test_a_mistake_is_marked(schemas, kind, right, wrong):
    assert [schemas[kind].is_valid(yaml.safe_load(text)) for text in (right, wrong)] == [True, False]


@pytest.mark.parametrize(
    ("text", "right", "wrong"),
    [
        ("net: {%s: 20}", "send_rate", "send_rat"),
        ("net: {smoothing: %s}", "0.5", "-1"),
        ("net: {avatar: %s}", "orc", "troll"),
        ("net: {replicate: {%s: all}}", "score", "roar"),
        ("net: {replicate: {orc: [mood, %s]}}", "hp", "hpp"),
        ("net: {replicate: {orc: [mood, {hp: %s}]}}", "u8", "byte"),
        ("net: {replicate: {orc: {mood: , hp: {%s: 2}}}}", "step", "stpe"),
        ("net: {view: {%s: 9}}", "radius", "raduis"),
        ("net: {from_prefab: %s}", "sprite", "score"),
        ("net: {commands: [%s]}", "roar", "orc"),
        ("net: {commands: {roar: {visible: %s}}}", "at", "to"),
        ("net: {events: {roar: %s}}", "near", "far"),
        ("net: {messages: [%s]}", "roar", "orc"),
        ("net: {limits: {clients: %s}}", "8", "0"),
        ("instances: {cave: {start: %s}, town: }", "orc", "troll"),
        ("instances: {cave: {without: %s}}", "Think", "Thunk"),
        ("instances: {cave: {systems: [{system: Think, with: {%s: 2}}]}}", "reach", "raech"),
        ("instances: {cave: {%s: true}}", "on_demand", "ondemand"),
    ],
)
def test_a_mistake_in_a_networked_game_is_marked(schemas, text, right, wrong):
    games = [yaml.safe_load(f"name: a\n{text % word}") for word in (right, wrong)]
    assert list(map(schemas["game"].is_valid, games)) == [True, False]


@pytest.mark.parametrize(
    ("given", "fits"),
    [
        ({"reach": 2, "tint": "#fff", "plan": {"pace": "slow", "at": [1, 2]}}, True),
        ({"raech": 2}, False),
        ({"reach": "far"}, False),
        ({"plan": {"pace": "fast"}}, False),
        ({"dt": 1}, False),
    ],
)
def test_a_systems_parameters_are_its_own(schemas, given, fits):
    assert schemas["game"].is_valid({"name": "a", "systems": [{"system": "Think", "with": given}]}) == fits
