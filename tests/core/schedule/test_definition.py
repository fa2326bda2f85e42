"""Mistakes in systems are found at load, with file, line and fix."""

import pytest

from cellengine import CellEngineError, CellEngineWarning


def system(*lines):
    return "class S(System):\n" + "".join(f"    {line}\n" for line in lines)


BOTH = "cells = ['transform', 'velocity']"
UPDATE = "def update(self): pass"


@pytest.mark.parametrize(
    ("lines", "line", "message"),
    [
        (["cells = ['helth']", "def update(self, health): pass"], 3, 'Did you mean "health"'),
        (["cells = ['log']", UPDATE], 3, "is a resource"),
        (["resources = ['health']", UPDATE], 3, "is a cell, not a resource"),
        (["cells = [1]", UPDATE], 3, "not a list of names"),
        (["cells = ['frozen']", "without = ['frozen']", UPDATE], 4, "both have and lack"),
        (["services = ['world']", UPDATE], 3, "would hide self.world"),
        ([BOTH, "def update(self, transform): pass"], 4, 'does not take "velocity"'),
        (
            [BOTH, "resources = ['log']", "def update(self, log, velocity): pass"],
            5,
            r"update\(self, transform, velocity, log\)",
        ),
        ([BOTH, "def update(self, transform, velocty): pass"], 4, '"velocty" is not one of its cells'),
        ([BOTH, "def update(self, transform, speed): pass"], 4, r"update\(self, transform, velocity\)"),
        ([BOTH, "def update(self, transform, health): pass"], 4, '"health" is not one of its cells'),
        ([BOTH, "def update(self, velocity, q): pass"], 4, '"q" is not one of its cells'),
        ([BOTH, "def update_all(self, transform, velocity, dt): pass"], 4, '"dt" is not one of its cells'),
        ([BOTH, "def update(self, transform, velocity): yield"], 4, "ordinary method"),
        ([BOTH, "def on_exit(self, transfrom): pass"], 4, '"transfrom" is not one of its cells'),
        (["def start(self, world): pass"], 3, r"start\(self\)"),
        ([UPDATE, "def update_all(self): pass"], 4, "not both"),
        (["def updat(self): pass"], 3, 'Did you mean "update"'),
        (["compiled = True", "def update_all(self): pass"], 3, "only an update can"),
        (["def update(self) pass"], 3, "expected ':'"),
    ],
)
def test_a_mistake_is_one_problem_at_its_line(game_with, lines, line, message):
    with pytest.raises(CellEngineError, match=message) as caught:
        game_with("[S]", system(*lines))
    (problem,) = caught.value.problems
    assert (problem.file[-14:], problem.line) == ("systems/all.py", line)


@pytest.mark.parametrize("parameters", ["velocity, transform", "t, v", "pos, vel", "transform, v, _"])
def test_parameters_go_by_name_or_else_in_order(game_with, parameters):
    names = parameters.split(", ")
    transform, velocity = names[::-1] if names[0] == "velocity" else names[:2]
    lines = (
        "cells = ['transform', 'velocity', 'frozen']",
        f"def update(self, {parameters}): {transform}.x = {velocity}.y",
    )
    world = game_with("[S]", system(*lines)).new_world()
    entity = world.spawn(transform={}, velocity={"y": 4}, frozen={})
    world.step()
    assert world.get(entity, "transform").x == 4


@pytest.mark.parametrize(
    ("given", "declared", "message"),
    [
        ("{range: far}", "range: float = 1", "game.yaml:2: S.range"),
        ("{rang: 3}", "range: float = 1", 'Did you mean "range"'),
        ("{}", "range: float", '"range" is missing'),
        ("{range: 3}", "range = 1", "has no annotation"),
        ("{range: 3}", "range: 'Unknown' = 1", "cannot be evaluated"),
    ],
)
def test_with_is_checked_against_annotations(game_with, given, declared, message):
    with pytest.raises(CellEngineError, match=message) as caught:
        game_with(f"[{{system: S, with: {given}}}]", system(declared, UPDATE))
    assert len(caught.value.problems) == 1


def test_parameters_are_converted_and_not_shared(game_with):
    source = system("range: 'float' = 1", "path: list[int] = []", UPDATE)
    game = game_with("[{system: S, with: {range: 200, path: [1]}}]", source)
    first, second = game.new_world().system("S"), game.new_world().system("S")
    first.path.append(2)
    assert (second.range, type(second.range), second.path) == (200, float, [1])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("health.hpp = 1", 'Did you mean "hp"'),
        ("health.eid = 1", "read-only"),
        ("self.log.totl += 1", 'Did you mean "total"'),
        ("other = self.get_cell('transform', 1); other.xx", 'no field "xx"'),
        ("self.world.get(1, 'helth')", 'Did you mean "health"'),
        ("self.add('velocity', speed=1)", 'no field "speed"'),
        ("self.spawn(transform={'scale': 2})", 'no field "scale"'),
        ("self.spawn('ghost')", 'prefab "ghost"'),
    ],
)
def test_names_in_code_warn_at_load_and_raise_when_run(game_with, line, message):
    source = system("cells, resources = ['health'], ['log']", "def update(self, health):", f"    {line}")
    with pytest.warns(CellEngineWarning, match=message):
        game = game_with("[S]", source)
    assert [(problem.line, problem.field) for problem in game.latent_problems] == [(5, "S.update")]
    world = game.new_world()
    world.spawn(health={}, transform={})
    with pytest.raises(CellEngineError, match=message):
        world.step()


@pytest.mark.parametrize("line", ["ai.state == 'chse'", "ai.state in ('idle', 'chse')", "ai.state = 'chse'"])
def test_a_misspelt_enum_value_is_found(game_with, line):
    cell = {"cells/ai.json": {"state": {"type": "enum", "values": ["idle", "chase"]}}}
    with pytest.warns(CellEngineWarning, match=r'all.py:4: S.update: .*Did you mean "chase"'):
        game_with("[S]", system("cells = ['ai']", f"def update(self, ai): {line}"), **cell)


def test_a_reused_name_is_not_mistaken_for_its_cell(game_with):
    source = system(
        "cells = ['health']", "def update(self, health):", "    health = 1.5", "    health.is_integer()"
    )
    assert game_with("[S]", source).latent_problems == ()


def test_every_problem_is_reported_at_once(game_with):
    source = system("cells = ['health', 'frozn']", "def update(self, health): health.hpp = 1")
    with pytest.raises(CellEngineError) as caught:
        game_with("[S, Movment]", source, **{"prefabs/orc.yaml": "cells: {helth: {}}"})
    fixes = sorted(problem.fix for problem in caught.value.problems)
    assert fixes == [f'Did you mean "{name}"?' for name in ("Movement", "frozen", "health", "hp")]
