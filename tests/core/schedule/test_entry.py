import dataclasses
import enum
from typing import Annotated, Any, Literal

import numpy as np
import pydantic
import pytest

from cellengine import Color
from cellengine.core.schedule.entry import read_parameters
from cellengine.plugin import SystemEntry
from cellengine.standard.plugins import load_data


class Switch(enum.Enum):
    ON = "on"
    OFF = "off"


@dataclasses.dataclass
class Wave:
    label: str
    size: int = 1


@pytest.fixture
def read(write_game):
    def read(text, annotations, required=()):
        problems = []
        folder = write_game({"game.yaml": f"name: a\nsystems:\n  - system: Think\n    with:\n      {text}"})
        (entry,) = load_data(folder, problems).config.systems
        return read_parameters(entry, annotations, required, problems), problems

    return read


@pytest.mark.parametrize(
    ("annotation", "text", "expected"),
    [
        (float, "200", 200.0),
        (int, "1e3", 1000),
        (int, "010", 10),
        (bool, "no", False),
        (str, "no", "no"),
        (str | None, "1.10", "1.10"),
        (str | None, "null", None),
        (int | float, "2.5", 2.5),
        (int | str, "7", 7),
        (int | str, "'7'", "7"),
        (float | list[float], "[1]", [1.0]),
        (list[str], "[on, 010]", ["on", "010"]),
        (tuple[str, int], "[010, 010]", ("010", 10)),
        (tuple[float, ...], "[1, 2]", (1.0, 2.0)),
        (dict[int, str], "{010: no}", {10: "no"}),
        (Literal["on", "off"], "on", "on"),
        (Literal[1, 2], "2", 2),
        (Switch, "off", Switch.OFF),
        (Color, "'#f00'", Color(255, 0, 0)),
        (list[Color], "[[1, 2, 3]]", [Color(1, 2, 3)]),
        (list[Wave], "[{label: 1.10, size: 1e1}]", [Wave("1.10", 10)]),
        (Annotated[int, pydantic.Field(gt=0), ["unhashable"]], "1", 1),
        (Any, "[1, no]", [1, "no"]),
    ],
)
def test_the_annotation_decides(read, annotation, text, expected):
    values, problems = read(f"p: {text}", {"p": annotation}, ["p"])
    assert (repr(values), problems) == (repr({"p": expected}), [])


@pytest.mark.parametrize(
    ("annotation", "text", "words"),
    [
        (float, "far", "not a number"),
        (float, "true", "not a number"),
        (float, "1,5", "decimal comma"),
        (int, "1.5", "not a whole number"),
        (int | float, "far", "not a number"),
        (Color, "#ff0000", "as a comment"),
        (Color | None, "#ff0000", "as a comment"),
        (Literal["fast", "slow"], "fats", 'Did you mean "fast"?'),
        (list[int], "3", "valid list"),
        (dict[int, int], "{1: 1, 01: 2}", "duplicate key"),
        (Wave, "{label: a, szie: 2}", 'Did you mean "size"?'),
        (Wave, "{size: 2}", 'lacks "label"'),
        (Annotated[int, pydantic.Field(gt=0)], "0", "greater than 0"),
        (np.ndarray, "[1]", "cannot give a value of the type ndarray"),
    ],
)
def test_a_wrong_value(read, annotation, text, words):
    values, (problem,) = read(f"p: {text}", {"p": annotation}, ["p"])
    assert (values, problem.line, problem.field.split(".")[:2]) == ({}, 5, ["Think", "p"])
    assert words in str(problem)


def test_a_misspelt_parameter_is_not_also_missing(read):
    _, problems = read("rnage: 1", {"range": float, "mode": str}, ["range", "mode"])
    assert [(problem.line, problem.cause) for problem in problems] == [
        (5, 'parameter "rnage" is unknown'),
        (3, 'parameter "mode" is missing'),
    ]


def test_an_entry_that_no_file_wrote():
    problems = []
    assert read_parameters(SystemEntry("Render"), {"layer": int}, (), problems) == {}
    assert problems == []
